"""The same bodies, as astronomers and their tools write them. Every way is drawn from a seed."""

import math
import random
import re
import zipfile
from functools import partial

import h5py
import numpy as np
import pytest

from simloupe.scenes.errors import InputError, MissingSettingError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.files.saving import save_state
from simloupe.scenes.nbody.mechanics.elements import elements_of
from support import computed, small

ROUNDS = 150
NAMES = ("m", "x", "y", "z", "vx", "vy", "vz")
PARSECS = 4.300917e-3  # G in pc, km/s and solar masses
SUN = 0.01720209895**2  # and in AU and days


def opened(folder, content, name="bodies.txt", **settings):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return open_scene(folder / name, {"precision": "f64"} | settings)


def rows_of(scene):
    start = scene.parameters.start()
    return np.vstack([start.mass, start.position, start.velocity]).T


def drawn(chance):
    rows = np.array([[chance.uniform(-2, 2) for _ in NAMES] for _ in range(chance.randint(2, 6))]).round(4)
    return np.column_stack([np.abs(rows[:, 0]), rows[:, 1:]])


def numbered_lines(chance, titles, units):
    form = chance.choice(
        ["Column {}: {}", "col {} = {}", "{}. {}", "{}) {}", "({}) {}", "[{}] {}", "  {:2} {}", "{} - {}"]
    )
    first, words = chance.choice([0, 1]), chance.choice(["", "   as measured"])
    lines = [
        f"# {form.format(at, f'{one}{words} {unit}')}"
        for at, (one, unit) in enumerate(zip(titles, units, strict=True), first)
    ]
    return chance.sample(lines, len(lines)) if chance.random() < 0.3 else lines


def numbered_line(chance, titles, units):
    form = chance.choice(["{0}:{1}", "{0}.{1}", "({0}){1}", "[{0}]={1}", "${0}={1}", "{1}({0})", "{0} {1}"])
    return [
        "# "
        + " ".join(form.format(at, one) + unit for at, (one, unit) in enumerate(zip(titles, units, strict=True), 1))
    ]


def described_lines(chance, titles, units):
    return ["# Columns:", *(f"# {one} {unit}: as measured" for one, unit in zip(titles, units, strict=True)), "# ..."]


def quoted(chance, titles, units):
    return [" ".join(f'"{one} {unit}"' for one, unit in zip(titles, units, strict=True))]


def plain(chance, titles, units):
    gap = chance.choice(["", " "])
    return [
        chance.choice(["", "# ", "% "]) + " ".join(one + gap + unit for one, unit in zip(titles, units, strict=True))
    ]


def two_rows(chance, titles, units):
    return ["|".join(["", *row, ""]) for row in (titles, ["double"] * len(titles), [unit[1:-1] for unit in units])]


def ecsv(chance, titles, units):
    listed = (
        f"# - {{name: {one}, unit: '{unit[1:-1]}', datatype: float64}}" for one, unit in zip(titles, units, strict=True)
    )
    return [
        "# %ECSV 1.0",
        "# ---",
        "# datatype:",
        *listed,
        "# meta: !!omap",
        "# - {a: !astropy.units.Unit {unit: m}}",
        " ".join(titles),
    ]


def table(chance):
    """Its text, the rows that it means, and G."""
    rows, order = drawn(chance), chance.sample(range(8), 8)
    speed, place = chance.choice(["v{}", "v_{}", "V{}", "vel_{}"]), chance.choice(["{}", "pos_{}"])
    titles = [chance.choice(["m", "mass", "Mass"]), *map(place.format, "xyz"), *map(speed.format, "xyz"), "radius"]
    sun, kms = chance.choice(["Msun", "solMass", "M_sun"]), chance.choice(["km/s", "km / s", "km s-1", "km.s-1"])
    units = [f"[{sun}]", *["[pc]"] * 3, *[f"[{kms}]"] * 3, "[Rsun]"] if chance.random() < 0.6 else [""] * 8
    write = chance.choice([numbered_lines, numbered_line, described_lines, quoted, plain, two_rows, ecsv])
    lines = write(chance, [titles[at] for at in order], [units[at] for at in order])
    named = write in (quoted, plain) and chance.random() < 0.5
    lines += [f"star{body} " * named + " ".join(str([*row, 1.5][at]) for at in order) for body, row in enumerate(rows)]
    return "\n".join(lines), rows, PARSECS if units[0] else 1


def test_every_header_gives_the_same_bodies(tmp_path):
    for seed in range(2 * ROUNDS):
        text, rows, gravity = table(random.Random(seed))
        scene = opened(tmp_path, text, f"{seed}.txt")
        assert rows_of(scene).tolist() == rows.tolist() and pytest.approx(gravity) == scene.parameters.G, text


@pytest.mark.parametrize(
    "header",
    [
        "".join(f"# Column {at}: {name}\n" for at, name in enumerate(["x", "y", "z", "vx", "vy", "vz", "mass"], 1)),
        "# 1:x 2:y 3:z 4:vx 5:vy 6:vz 7:mass\n",
        "# Columns 1-3: position\n# Columns 4-6: velocity\n# Column 7: particle mass\n",
        "# x position\n# y position\n# z position\n# x velocity\n# y velocity\n# z velocity\n# mass\n",
        "# [ 01 x ] [ 02 y ] [ 03 z ] [ 04 vx ] [ 05 vy ] [ 06 vz ] [ 07 mass ]\n",
        "'x' 'y' 'z' 'vx' 'vy' 'vz' 'm'\n----------------\n",
        "".join(f" {at}- {at}  F3.1  ---  {name}  Words\n" for at, name in enumerate([*NAMES[1:], "m"], 1)),
    ],
)
def test_the_mass_may_come_last(tmp_path, header):
    assert rows_of(opened(tmp_path, header + "1 0 0 0 0.5 0 2\n3 0 0 0 -0.5 0 4\n"))[0].tolist() == [
        2,
        1,
        0,
        0,
        0,
        0.5,
        0,
    ]


def test_what_was_assumed_is_said(tmp_path):
    scene = opened(tmp_path, "  2  0.02  1.0  4.0  0.04\n0.5 -1 0 0 0 -0.3 0\n0.3 1 0 0 0 0.5 0\n")
    assert rows_of(scene)[:, 0].tolist() == [0.5, 0.3]
    assert "taken as m x y z vx vy vz" in scene.notes[0] and "Line 1 is taken as the count" in scene.notes[1]
    scene = opened(tmp_path, "Alpha Cen A 1.1 0 0 0 0 0 0\nProxima 0.1 1 0 0 0 1 0\n")
    assert scene.parameters.start().names == ("Alpha Cen A", "Proxima") and "as name m x y" in scene.notes[0]


def advice_in(error):
    return re.search('columns="(.*?)"', str(error))[1]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("0\t0\t0\t0\t0\t0\n1\t0\t0\t0\t1\t0\n", "x y z vx vy vz"),
        ("# mass radius velocity position\n1 2 3 4 5 6 7 8\n", "m skip vx vy vz x y z"),
        ("# position\n# velocity\n# and then the masses\n-1 2 3 4 5 6 7\n", "x y z vx vy vz m"),
        ("source_id,X,Y,Z,U,V,W,weight\n17,1,2,3,4,5,6,7\n", "skip x y z vx vy vz m"),
        ("M a e inc node peri\n1 0 0 0 0 0\n0.1 1 0.1 0 0 1\n", "m a e inc Omega omega"),
        ("m a e inc omega omega m\n1 0 0 0 0 0 0\n0.1 1 0.1 0 0 1 2\n", "m a e inc Omega omega M"),
    ],
)
def test_advice_is_the_likeliest_reading(tmp_path, text, advice):
    with pytest.raises(MissingSettingError) as raised:
        opened(tmp_path, text)
    assert advice_in(raised.value) == advice and opened(tmp_path, text, columns=advice)


def test_advice_works_when_it_is_followed(tmp_path):
    asked = 0
    for seed in range(ROUNDS):
        chance, width = random.Random(seed), seed % 9 + 2
        kinds = chance.choices([partial(chance.uniform, -1, 1), chance.random, partial(chance.randint, 0, 99)], k=width)
        rows = [["Vega"] * (seed % 4 == 0) + [kind() for kind in kinds] for _ in range(5)]
        rows[:0] = [chance.choices([*NAMES, "r", "t", "x", "y"], k=width + chance.choice([0, 0, 1]))] * (seed % 2)
        text = "\n".join(",".join(map(str, row)) for row in rows)
        try:
            opened(tmp_path, text)
        except MissingSettingError as error:
            asked += bool(opened(tmp_path, text, columns=advice_in(error)))
        except InputError as error:
            assert "must not be negative" in str(error) and "m" in rows[0]
    assert asked > ROUNDS / 2


def test_a_headers_units_hold_when_the_columns_are_named(tmp_path):
    text = "source_id,X [pc],Y [pc],Z [pc],U [km/s],V [km/s],W [km/s],Mass [Msun]\n1000000000000000001,1,2,3,4,5,6,7\n"
    for settings in ({}, {"columns": "skip x y z vx vy vz m"}):
        scene = opened(tmp_path, text, **settings)
        assert rows_of(scene).tolist() == [[7, 1, 2, 3, 4, 5, 6]] and scene.parameters.units == "pc km/s Msun"


@pytest.mark.parametrize(
    ("titles", "gm", "settings"),
    [
        ("GM,x,y,z,vx,vy,vz", SUN, {}),
        ("GM,x,y,z,vx,vy,vz", SUN, {"units": "AU day kg"}),
        ("gm,x [AU],y [AU],z [AU],vx [AU/d],vy [AU/d],vz [AU/d]", SUN, {}),
        ("GM [km^3/s^2],x_au,y_au,z_au,vx_au_d,vy_au_d,vz_au_d", 1.3271244e11, {}),
    ],
)
def test_gm_is_g_times_the_mass_whatever_g_is(tmp_path, titles, gm, settings):
    scene = opened(tmp_path, f"{titles}\n{gm},0,0,0,0,0,0\n0,1,0,0,0,0.0172,0\n", **settings)
    assert scene.parameters.G * rows_of(scene)[0, 0] == pytest.approx(SUN, rel=1e-8) and rows_of(scene)[1, 5] == 0.0172


def test_every_table_of_elements_gives_the_same_orbit(tmp_path):
    for seed in range(ROUNDS // 3):
        chance = random.Random(seed)
        orbit = {"a": chance.uniform(1, 5)} | {
            name: chance.uniform(0.1, 0.9) for name in ("e", "inc", "Omega", "omega", "M")
        }
        titles = chance.choice(
            ["a e inc Omega omega M", "a e i om w ma", "sma ecc incl node peri mean_anomaly"]
        ).split()
        mark, turn = chance.choice([("", 1), ("_deg", 180 / math.pi), (" [deg]", 180 / math.pi)])
        given = {
            one + mark * (at > 1): value * turn ** (at > 1)
            for at, (one, value) in enumerate(zip(titles, orbit.values(), strict=True))
        }
        mass = chance.choice(["m", "GM", None])
        rows = (
            [[*given, mass], [*[chance.choice(["0", ""])] * 6, 1], [*given.values(), 0]]
            if mass
            else [[*given], [*given.values()]]
        )
        order = chance.sample(range(7), 7) if mass else [0, *chance.sample(range(1, 6), 5)]
        text = "\n".join(",".join(str(row[at]) for at in order) for row in rows)
        apart = np.diff(rows_of(opened(tmp_path, text)), axis=0).T
        found = elements_of(apart[1:4], apart[4:], 1.0)
        assert {name: found[name][0] for name in orbit} == pytest.approx(orbit), text


TARGETS = {"Sun (10)": 1, "Jupiter Barycenter (5)": 1 / 1047.3486, "Earth (399)": 1 / 332946.05, "Probe (-999)": 0}


def horizons_text(chance, targets, motions):
    text, style, stars = "", chance.choice(["csv", "labelled", "bare"]), "*" * 40 + "\n"
    for target, motion in zip(targets, motions, strict=True):
        text += f"{stars}Target body name: {target}  {{source: DE441}}\n"
        text += "Center body name: Sun (10)\nOutput units    : AU-D\n"
        text += "  X= 9.0E+00  Y= 9.0E+00  Z= 9.0E+00\n  VX= 9.0E+00\n" + stars
        text += "JDTDB, Calendar Date (TDB), X, Y, Z, VX, VY, VZ,\n" if style == "csv" else "JDTDB\n X Y Z\n VX VY VZ\n"
        text += f"{stars}$$SOE\n"
        for day in range(chance.randint(1, 3)):
            numbers, date = [f"{value + day: .15E}" for value in motion], f"246000{day}.500000000"
            if style == "csv":
                text += ", ".join([date, "A.D. 2023-Feb-25 00:00:00.0000", *numbers, "\n"])
            else:
                form = " X ={} Y ={} Z ={}\n VX={} VY={} VZ={}\n" if style == "labelled" else " {} {} {}\n {} {} {}\n"
                text += f"{date} = A.D. 2023-Feb-25 00:00:00.0000 TDB\n{form.format(*numbers)}"
        text += f"$$EOE\n{stars}Symbol meaning: X is a component of position\n"
    return text


def astroquery_text(chance, targets, motions):
    lines = ["targetname,datetime_jd,datetime_str,H,x,y,z,vx,vy,vz,lighttime,range,range_rate"]
    for day in range(chance.randint(1, 2)):
        lines += [
            f"{one},246000{day}.5,A.D. 2023-Feb-25,,{','.join(map(str, motion + day))},0,0,0"
            for one, motion in zip(targets, motions, strict=True)
        ]
    return "\n".join(lines)


def test_horizons_gives_each_bodys_first_vector_and_its_mass(tmp_path):
    for seed in range(ROUNDS // 3):
        chance = random.Random(seed)
        motions = drawn(chance)[: chance.randint(1, 4), 1:]
        targets = chance.sample([*TARGETS], len(motions))
        scene = opened(tmp_path, chance.choice([horizons_text, astroquery_text])(chance, targets, motions))
        assert rows_of(scene) == pytest.approx(np.column_stack([[TARGETS[one] for one in targets], motions]), rel=1e-6)
        assert pytest.approx(SUN) == scene.parameters.G and ("potential" in str(scene.notes)) != ("Sun (10)" in targets)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("X, Y, Z, VX, VY, VZ", "EC, QR, IN, OM, W, Tp", "Vector Table"),
        ("2460000.5", "2460007.5", "the same date"),
        ("AU-D", "KM-S", "another output units"),
        ("Sun (10)\nOut", "Earth (399)\nOut", "another center body"),
        ("Probe (-999)", "Earth-Moon Barycenter (3)", "barycentre"),
    ],
)
def test_ephemerides_that_do_not_belong_together_are_refused(tmp_path, old, new, message):
    text = horizons_text(random.Random(1), ["Probe (-999)", "Earth (399)"], np.ones((2, 6)))
    with pytest.raises(InputError, match=message):
        opened(tmp_path, text.replace(old, new, 1))


def test_stars_on_the_sky(tmp_path):
    spellings = ["ra dec parallax pmra pmdec radial_velocity mass_flame", "RA_ICRS DE_ICRS Plx pmRA pmDE RV Mass"]
    stars = [[90, 0, 100, 100, -200, 30, 0.5], [0, 90, 50, 0, 0, -5, ""], [10, 10, 5, 1, 1, "", 1]]
    for seed in range(ROUNDS // 10):
        chance = random.Random(seed)
        units = chance.choice(
            [[""] * 7, [" [deg]", " [deg]", " [mas]", " [mas / yr]", " [mas.yr-1]", " [km/s]", " [solMass]"]]
        )
        rows = [
            ["source_id", "flag", *map(str.__add__, chance.choice(spellings).split(), units)],
            *([7, "NONE", *star] for star in stars),
        ]
        order = chance.sample(range(9), 9)
        scene = opened(tmp_path, "\n".join(",".join(str(row[at]) for at in order) for row in rows))
        expected = np.array([[0.5, 0, 10, 0, -4.74047, 30, -9.48094], [1, 0, 0, 20, 0, 0, -5]])
        assert rows_of(scene) == pytest.approx(expected, abs=1e-5) and "1 of 3 stars" in scene.notes[1]
    with pytest.raises(InputError, match="gives parallax in arcsec"):
        opened(tmp_path, "ra,dec,parallax [arcsec],pmra,pmdec,rv\n1,2,3,4,5,6")


def test_rebounds_status(tmp_path):
    rows = drawn(random.Random(0))
    lines = [" ".join(f"{name}={value}" for name, value in zip(NAMES, row, strict=True)) for row in rows]
    text = "Number of particles: \t3\n" + "".join(
        f"<rebound.particle.Particle object at 0x7f36, {one}>\n" for one in lines
    )
    assert rows_of(opened(tmp_path, text)).tolist() == rows.tolist()


GADGETS = {"UnitLength_in_cm": 3.085678e21, "UnitMass_in_g": 1.989e43, "UnitVelocity_in_cm_per_s": 1e5}
GIZMOS = {"UnitLength_In_CGS": 3.085678e18, "UnitMass_In_CGS": 1.989e33, "UnitVelocity_In_CGS": 1e5}
SWIFTS = {
    "Unit length in cgs (U_L)": [3.085678e24],
    "Unit mass in cgs (U_M)": [1.989e43],
    "Unit time in cgs (U_t)": [3.085678e19],
}


@pytest.mark.parametrize(
    ("groups", "gravity", "units", "comoving"),
    [
        ({"Header": {"Time": 1.0, "Redshift": 0.0}}, 1, "", False),
        ({"Parameters": GADGETS | {"GravityConstantInternal": 0.0}}, 43022, "kpc km/s 1e10Msun", False),
        ({"Parameters": GADGETS | {"GravityConstantInternal": 1.0, "ComovingIntegrationOn": 1}}, 1, "", True),
        (
            {"Header": GIZMOS | {"ComovingIntegrationOn": 0, "Redshift": 1, "Time": 0.5}},
            4.3022e-3,
            "pc km/s Msun",
            False,
        ),
        ({"Header": GIZMOS | {"Gravitational_Constant_In_Code_Inits": 2.5}}, 2.5, "", False),
        ({"Units": SWIFTS, "Cosmology": {"Cosmological run": [1]}}, 43.022, "Mpc km/s 1e10Msun", True),
        (
            {"Header": {"Redshift": 3.0, "Time": 0.25}, "PhysicalConstants/InternalUnits": {"newton_G": [7.0]}},
            7,
            "",
            True,
        ),
    ],
)
def test_a_snapshot_gives_its_own_g_in_one_note(tmp_path, groups, gravity, units, comoving):
    with h5py.File(path := tmp_path / "snapshot.hdf5", "w") as file:
        file.create_group("PartType1").update(Coordinates=np.eye(3), Velocities=900 * np.eye(3), Masses=np.ones(3))
        for name, attributes in groups.items():
            file.create_group(name).attrs.update(attributes)
    scene = open_scene(path)
    assert (pytest.approx(gravity, rel=1e-4), units) == (scene.parameters.G, scene.parameters.units)
    assert sum("G = " in note for note in scene.notes) == 1 and ("comoving" in str(scene.notes)) == comoving
    assert open_scene(path, {"G": 3}).parameters.G == 3 and open_scene(path, {"units": "SI"}).parameters.G < 1e-10


def test_a_saved_snapshot_says_that_it_is_isolated_and_in_which_units(tmp_path):
    scene = small("nbody_planets", units="AU yr Msun")
    save_state(scene, computed(scene, 0), path := tmp_path / "planets.hdf5")
    with h5py.File(path, "a") as file:
        assert file["Parameters"].attrs["ComovingIntegrationOn"] == 0 and "HubbleParam" not in file["Parameters"].attrs
        assert file["Parameters"].attrs["UnitMass_in_g"] == pytest.approx(1.98841e33, rel=1e-5)
        del file["Simloupe"], file["Parameters"].attrs["GravityConstantInternal"]
    assert open_scene(path).parameters.units == "AU yr Msun"


STRANGERS = {
    "place.xpf": "(initstate)\n(view -0.75 0 2.5 2.5)\n(maxiter 170)\n",
    "colours.map": "0 0 0\n255 0 12\n",
    "drawing.unknown": "0\nSECTION\n2\nENTITIES\n10\n1.5 2.5\n0\nEOF\n",
    "model.unknown": "solid a\n facet normal 0 0 1\n  outer loop\n   vertex 0 0 0\n   vertex 1 0 0\n  endloop\n",
    "letter.doc": b"\xd0\xcf\x11\xe0 words",
    "bodies.csv.gz": b"\x1f\x8b\x08\0",
}


@pytest.mark.parametrize("name", [*STRANGERS, "files.zip"])
def test_what_is_no_table_gets_no_advice_about_tables(tmp_path, name):
    zipfile.ZipFile(tmp_path / "made.zip", "w").writestr("a.txt", "1 2 3")
    with pytest.raises(InputError, match="It is") as raised:
        opened(tmp_path, STRANGERS.get(name) or (tmp_path / "made.zip").read_bytes(), name)
    assert not re.search("table|column|row|bodies", str(raised.value).partition(": ")[2])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("dmup plummer --dir out", "Did you mean 'dump'"),
        ("Verify out", "Did you mean 'verify'"),
        ("export plummer", "Did you mean 'dump'"),
        ("--list", "Did you mean 'list'"),
        ("conformance-check", "Did you mean 'conformance'"),
        ("frobnicate plummer", "Choose from gui, list"),
    ],
)
def test_a_mistyped_command_is_told_the_nearest(cli, words, message):
    ran = cli(*words.split())
    assert ran.status == 2 and "There is no command" in ran.err and message in ran.err


def test_a_table_pasted_with_no_break_spaces_is_the_same(tmp_path):
    table = "m x y z vx vy vz\n2 1 0 0 0 0.5 0\n3 -1 0 0 0 -0.5 0\n"
    assert rows_of(opened(tmp_path, table.replace(" ", "\u00a0"), "pasted.txt")).tolist() == [
        [2, 1, 0, 0, 0, 0.5, 0],
        [3, -1, 0, 0, 0, -0.5, 0],
    ]
