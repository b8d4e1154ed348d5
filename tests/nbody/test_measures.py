"""Units, orbital elements, what is measured of a run, and the frames that it is watched from."""

import csv
import math

import numpy as np
import pytest

from simloupe.scenes.errors import InputError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.files.saving import save_scene, save_state
from simloupe.scenes.nbody.mechanics import measures
from simloupe.scenes.nbody.mechanics.elements import elements_of, motion_from
from simloupe.scenes.nbody.mechanics.moving_frame import MovingFrame
from support import computed

PLANET = "name,m,a,e,inc,Omega,omega,M\nSun,1,0,0,0,0,0,0\nb,0.001,2,0.3,0.1,0.4,0.5,1\n"
IN_DEGREES = ",".join(repr(math.degrees(angle)) for angle in (0.1, 0.4, 0.5, 1))


def opened(folder, content, **settings):
    (folder / "bodies.csv").write_text(content)
    return open_scene(folder / "bodies.csv", settings)


def gravity_of(scene):
    return scene.parameters.G


def motion_of(scene):
    return np.vstack([scene.parameters.start().position, scene.parameters.start().velocity])


@pytest.mark.parametrize(
    ("units", "gravity"),
    [
        ("AU yr Msun", 39.476926),
        ("solar masses, au, days", 0.01720209895**2),
        ("SI", 6.6743e-11),
        ("km s kg", 6.6743e-20),
        ("pc km / s M☉", 4.300917e-3),
        ("kpc km/s 1e10Msun", 43009.17),
        ("pc Myr Msun", 4.498502e-3),
    ],
)
def test_units_set_g(units, gravity):
    assert gravity_of(open_scene("plummer", {"units": units})) == pytest.approx(gravity, rel=2e-7, abs=0)


def test_units_and_g_must_agree(tmp_path):
    assert open_scene("plummer", {"units": "AU yr Msun", "G": 39.4784176}).parameters.G == 39.4784176
    with pytest.raises(InputError, match="G = 1 disagrees"):
        open_scene("plummer", {"units": "AU yr Msun", "G": 1})
    with pytest.raises(InputError, match="furlong is not known"):
        open_scene("plummer", {"units": "furlong yr Msun"})
    save_scene(open_scene("plummer"), tmp_path / "saved.toml")
    assert gravity_of(open_scene(tmp_path / "saved.toml", {"units": "SI"})) == pytest.approx(6.6743e-11)


def test_a_header_gives_the_units(tmp_path):
    suffixed = "mass_kg,x_km,y_km,z_km,vx_km_s,vy_km_s,vz_km_s\n2e30,0,0,0,0,0,0\n6e24,1.5e8,0,0,0,30,0\n"
    assert gravity_of(opened(tmp_path, suffixed)) == pytest.approx(6.6743e-20, rel=1e-12, abs=0)
    assert opened(tmp_path, suffixed, G=1).parameters.units == ""
    stars = "source_id,X [pc],Y [pc],Z [pc],U [km/s],V [km/s],W [km/s],Mass [Msun]\n7,1,2,3,4,5,6,2\n8,0,0,0,0,0,0,1\n"
    scene = opened(tmp_path, stars)
    assert scene.parameters.units == "pc km/s Msun" and motion_of(scene)[:, 0].tolist() == [1, 2, 3, 4, 5, 6]
    assert scene.parameters.plots[0].x_unit == "pc/(km/s)"


def test_the_planets_keep_their_orbits_in_other_units():
    in_days = {"units": "km day kg", "dt": 3.6525, "watch": "Jupiter"}
    own, other = (computed(open_scene("nbody_planets", one), 2).diagnostics() for one in ({"watch": 1}, in_days))
    assert own["a"] == pytest.approx(5.2, rel=0.01) and other["a"] == pytest.approx(own["a"] * 149597870.7)
    assert other["M_deg"] == pytest.approx(own["M_deg"])


@pytest.mark.parametrize(
    ("a", "e", "mean"), [(2, 0.3, 1), (1, 0.999, 6.28), (3, 1e-3, 4), (-2, 1.5, -30), (-1, 9, 0.1)]
)
def test_elements_obey_keplers_laws(a, e, mean):
    """The mean anomaly is a clock: the place changes with it at the velocity."""
    given = {"a": a, "e": e, "inc": 2.0, "Omega": 4.0, "omega": 5.0, "M": mean + np.array([0, -1e-9, 1e-9])}
    position, velocity = motion_from(given, 3.0)
    seconds = 2e-9 / math.sqrt(3 / abs(a) ** 3)
    assert (position[:, 2] - position[:, 1]) / seconds == pytest.approx(velocity[:, 0], rel=1e-4)
    spin = np.cross(position[:, 0], velocity[:, 0]) / math.sqrt(3 * a * (1 - e * e))
    assert spin == pytest.approx([math.sin(2) * math.sin(4), -math.sin(2) * math.cos(4), math.cos(2)])
    found = elements_of(position, velocity, 3.0)
    assert [found[name][0] for name in given] == pytest.approx([a, e, 2, 4, 5, mean], rel=1e-9)


@pytest.mark.parametrize(
    "content",
    [
        PLANET.replace("1,0,0,0,0,0,0", "1,,,,,,"),
        "# " + PLANET.replace(",", " "),
        PLANET.replace(",", ";").replace(".", ","),
        f"Mass,A,EC,i_deg,node,peri,MA\n1,0,0,0,0,0,0\n0.001,2,0.3,{IN_DEGREES}\n",
        "m q e inc Omega pomega lambda\n1 0 0 0 0 0 0\n0.001 1.4 0.3 0.1 0.4 0.9 1.9\n",
    ],
    ids=["blank", "comment", "decimal commas", "degrees", "longitudes"],
)
def test_every_table_of_elements_gives_the_same_bodies(tmp_path, content):
    assert motion_of(opened(tmp_path, content)) == pytest.approx(motion_of(opened(tmp_path, PLANET)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PLANET.replace("0.4,", "100,"), "Omega has no unit.*inc_deg"),
        (PLANET.replace("0.3", "1.2"), "Line 3 is no orbit"),
        (PLANET.replace("Sun,1,0", "Sun,1,3"), "no row with a = 0"),
        (PLANET.replace("Omega", "omega"), "omega twice"),
        (PLANET.replace("Omega", "twist"), "no Omega, and 'twist' is not known"),
        ("name,m,a,e,primary\nA,1,0,0,\nB,1,1,0,C\nC,1,1,0,B\n", "Line 3 has primaries that run in a circle"),
    ],
    ids=lambda value: value[:12],
)
def test_a_doubtful_table_of_elements_is_refused(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        opened(tmp_path, content)


def test_a_moon_orbits_its_primary(tmp_path):
    table = "name,m,a,e,primary\nMoon,4e-8,0.0026,0.05,Earth\nSun,1,0,0,\nEarth,3e-6,1,0.017,Sun\n"
    found = computed(opened(tmp_path, table, units="AU yr Msun", watch="moon, earth"), 0).diagnostics()
    assert (found["a"], found["e"], found["closest_partner"]) == pytest.approx((0.0026, 0.05, 2))


def test_a_run_keeps_its_elements_and_saves_them(tmp_path):
    scene = opened(tmp_path, PLANET, units="AU yr Msun", watch="b", integrator="yoshida4", dt=1e-3, substeps=100)
    found = (runner := computed(scene, 5)).diagnostics()
    mean = 1 + 0.5 * math.sqrt(scene.parameters.G * 1.001 / 8)
    angles = np.radians([found[f"{name}_deg"] for name in ("inc", "Omega", "omega", "M")])
    assert [found["a"], found["e"], *angles] == pytest.approx([2, 0.3, 0.1, 0.4, 0.5, mean], rel=1e-7)
    assert found["closest_pericentre"] == pytest.approx(1.4)
    for name in ("end.elements.csv", "end.csv"):
        save_state(scene, runner, tmp_path / name)
        assert motion_of(open_scene(tmp_path / name)) == pytest.approx(np.vstack(runner.simulation.motion()))
    assert (tmp_path / "end.elements.csv").read_text().startswith("m [Msun],a [AU],e,inc [deg]")


@pytest.mark.parametrize("massive", [3, 200])
def test_the_closest_pair_is_found(massive):
    position = np.random.default_rng(massive).normal(size=(3, 400))
    distances = np.linalg.norm(position[:, :massive, None] - position[:, None], axis=0)
    found = measures.closest_approach(position, position[::-1], 1.0 * (np.arange(400) < massive), None)
    assert found["closest_distance"] == pytest.approx(distances[distances > 0].min())


def test_a_plummer_sphere_has_its_known_radii_and_is_in_equilibrium():
    found = computed(open_scene("plummer", {"bodies": 2500}), 0).diagnostics()
    known = [3 * math.pi / 16 / math.sqrt(share ** (-2 / 3) - 1) for share in (0.1, 0.5, 0.9)]
    assert [found[f"radius_{share}"] for share in (10, 50, 90)] == pytest.approx(known, rel=0.08)
    assert found["virial_ratio"] == pytest.approx(0.5, abs=0.025)


def test_a_trojan_stands_still_in_the_frame_of_its_pair(tmp_path):
    triangle = "name m a e inc M\nSun 1 0 0 0 0\nplanet 0.01 1 0 0.3 0\nTrojan 0.01 1 0 0.3 1.0471975512\n"
    scene = opened(tmp_path, triangle, follow="Sun, planet", dt=0.01, substeps=20)
    runner, cells = computed(scene, 0), np.arange(3)
    before = np.array(runner.simulation.projection("position", 1.0).places(cells))
    trail = [computed(scene, index).simulation.motion()[0] for index in (8, 4, 0)]
    runner.seek(8)
    assert np.array(runner.simulation.projection("position", 1.0).places(cells)) == pytest.approx(before, abs=0.01)
    assert np.abs(trail[0] - trail[2]).max() > 1
    assert np.ptp(MovingFrame(scene.parameters.start(), (0, 1)).carried(np.array(trail)), axis=0).max() < 0.04
    with pytest.raises(InputError, match="no body 'Troyan'"):
        scene.with_settings({"follow": "Troyan"})


def test_plots_are_saved_whole_after_resuming_and_from_a_dump(cli, tmp_path):
    options = ("nbody_planets", "--set", "watch=Saturn", "--set", "units=AU yr Msun", "--dir", tmp_path / "out")
    assert cli("dump", *options, "--frames", 2).status == 0
    assert cli("dump", *options, "--frames", 4, "--resume", "--plots", tmp_path / "run.csv").status == 0
    assert cli("encode", tmp_path / "out", "--plots", tmp_path / "stored.csv").status == 0
    assert (tmp_path / "run.csv").read_text() == (tmp_path / "stored.csv").read_text()
    rows = list(csv.DictReader((tmp_path / "run.csv").read_text().splitlines()))
    assert [float(row["time [yr]"]) for row in rows] == pytest.approx([0, 0.2, 0.4, 0.6])
    assert float(rows[3]["a [AU]"]) == pytest.approx(9.55, rel=0.01)
    (table := tmp_path / "bodies.csv").write_text(PLANET)
    assert "is an input" in cli("dump", table, "--plots", table).err and table.read_text() == PLANET
