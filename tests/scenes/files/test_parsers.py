"""Seeded properties of every reader: how a file was saved changes nothing, and damage gives a message."""

import gzip
import io
import json
import random
import re
import struct
from itertools import chain

import h5py
import numpy as np
import pytest

import simloupe
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.files.registry import presets
from simloupe.scenes.files.saving import scene_text
from simloupe.scenes.nbody.files import particles, tables
from simloupe.scenes.settings.declared import declared
from simloupe.scenes.settings.parsing import parse_settings
from support import SMALL, WALKS, small, small_arguments

ROUNDS = 40
ODDITIES = ("", " ", "\n", "\0", '"', "'", ",", ";", "=", "[", "]", "{", "<", "#", "\\", "-", "é", "0", "-1", "1e999")
ODDITIES += ("nan", "inf", "1e-320", "9" * 30, "true", "[[]]", "{a=1}", "[" * 2000)


def star(chance):
    """A simple polygon."""
    count = chance.randint(3, 9)
    angles = (np.arange(count) + [chance.uniform(0, 0.4) for _ in range(count)]) * 2 * np.pi / count
    return (np.column_stack([np.cos(angles), np.sin(angles)]) * [[chance.uniform(1, 3)] for _ in angles]).round(5)


def bodies(chance):
    rows = np.array([[chance.uniform(-2, 2) for _ in range(7)] for _ in range(chance.randint(2, 9))]).round(5)
    return np.column_stack([np.abs(rows[:, 0]), rows[:, 1:]])


class Habits:
    """One person's way of saving text. With no chance, the clean way."""

    def __init__(self, chance=None):
        self.pick = chance.choice if chance else lambda choices: choices[0]
        self.point, self.case = self.pick(".,"), self.pick([str, str.upper, str.title])
        self.gap, self._form = self.pick([" ", "\t", "   "]), self.pick(["{:.5f}", "{:.8e}", "{:+.6f}"])

    def number(self, value, point=None):
        return self._form.format(value).replace(".", point or self.point)

    def saved(self, lines, title="# Saved by someone"):
        lines = [title] * self.pick([0, 1]) + [one for line in lines for one in [line, *[""] * self.pick([0, 0, 1])]]
        ending, margin = self.pick(["\n", "\r\n"]), self.pick(["", " "])
        return (self.pick(["", "\ufeff"]) + (margin + ending).join(lines) + self.pick([ending, ""])).encode()


def table(chance, habits):
    separator = habits.pick([habits.gap, ";", "|", *[",", ", "] * (habits.point == ".")])
    rows = [
        map(habits.case, ["mass", "x", "y", "z", "vx", "vy", "vz"]),
        *(map(habits.number, r) for r in bodies(chance)),
    ]
    return habits.saved(map(separator.join, rows), habits.pick(["# A cluster", "My cluster"]))


def kfr(chance, habits):
    keys = {key: habits.number(round(chance.uniform(0.2, 2), 5)) for key in ("Re", "Im", "Zoom", "RotateAngle")}
    keys["Iterations"] = chance.randint(1, 10**6)
    return habits.saved((f"{habits.case(key)}:{habits.gap}{value}" for key, value in keys.items()), "A location")


def fraktaler(chance, habits):
    place = [(key, habits.number(round(chance.uniform(0.2, 2), 5))) for key in ("real", "imag", "zoom")]
    lines = [f'{habits.case(key)}{habits.gap}= "{value}"' for key, value in place]
    return habits.saved(
        [habits.case(f"bailout.iterations = {chance.randint(1, 999)}"), habits.case("[location]"), *lines]
    )


def scene_file(chance, habits):
    words = {"kind": "nbody", "model": "plummer", "integrator": chance.choice(["euler", "yoshida4"])}
    lines = [f'{habits.case(key)} = "{habits.case(word)}"' for key, word in words.items()]
    for key in ("G", "dt", "camera.fov"):
        value = round(chance.uniform(1, 9), 5)
        text = habits.pick([habits.number(value, "."), f'"{habits.number(value)}"'])
        lines.append(f"{habits.pick([key, key.swapcase()])}{habits.gap}= {text}")
    return habits.saved([*lines, "bodies = " + habits.pick(["2000", "2e3", "2_000", '"2,000"'])])


def obj(chance, habits):
    corners = star(chance)
    placed = habits.pick([lambda x, y: (x, y, 0), lambda x, y: (x, 0, -y)])  # the second is Blender's way
    rows = [[habits.case("v"), *map(habits.number, placed(*corner))] for corner in corners]
    rows.append([habits.case("l"), *map(str, [*range(1, len(corners) + 1), 1])])
    return habits.saved(map(habits.gap.join, rows))


def poly(chance, habits):
    count = len(corners := star(chance))
    rows = [[count, 2, 0, 0], *([at, *map(habits.number, corner)] for at, corner in enumerate(corners, 1)), [count, 0]]
    rows += [*([at, at, at % count + 1] for at in range(1, count + 1)), [0]]
    return habits.saved(habits.gap.join(map(str, row)) for row in rows)


def svg(chance, habits):
    points = habits.gap.join(habits.pick(", ").join(habits.number(x, ".") for x in corner) for corner in star(chance))
    star_ = habits.pick([f'<path d="M {points} Z"/>', f"<polygon points='{points}'/>", f'<path d="M{points}z"></path>'])
    css = f"{habits.case('transform')}:{habits.gap}{habits.case('translate(9px, 0)')}"
    moved = habits.pick(
        ['transform="translate(9 0)"', 'transform="matrix(1,0,0,1,9,0)"', f'style="{css}"', 'class="m"']
    )
    radius = habits.pick(["3", "3px", "2.25pt", ".1875em", "3E0"])
    hidden = habits.pick(['display="none"', 'id="h"', 'style="fill:none"', 'opacity="0"', 'clip-path="url(#c)"'])
    shapes = [star_, f'<g {moved}><circle cx="0" cy="0" r="{radius}"/></g>', f'<use href="#r" x="8" {hidden}/>']
    sheet = f"<style>.m{habits.gap}{{ {css} }} #h {{ visibility: hidden }}</style>"
    defined = '<defs><rect id="r" width="1" height="1" rx=".2"/><clipPath id="c"/></defs>'
    lines = ['<svg xmlns="http://www.w3.org/2000/svg">', *habits.pick([[sheet, *shapes], [*shapes, sheet]]), defined]
    return habits.saved([*lines, "</svg>"], "<!-- A drawing -->")


def svgz(chance, habits):
    return gzip.compress(svg(chance, habits), habits.pick([9, 1]), mtime=0)


def dxf(chance, habits):
    corners = [[(10, habits.number(x, ".")), (20, habits.number(y, "."))] for x, y in star(chance)]
    marks = habits.pick([[], [(100, "AcDbEntity"), (8, "Maß"), (100, "AcDbPolyline")]])
    light = [(0, "LWPOLYLINE"), *marks, (90, len(corners)), (70, 1), *chain(*corners)]
    old = [(0, "POLYLINE"), (66, 1), (70, 1), *chain(*([(0, "VERTEX"), *one] for one in corners)), (0, "SEQEND")]
    ends = [[(code + 1, value) for code, value in one] for one in corners[1:] + corners[:1]]
    lines = [tag for start, end in zip(corners, ends, strict=True) for tag in [(0, "LINE"), *start, *end]]
    tags = [
        (0, "SECTION"),
        (2, "ENTITIES"),
        *habits.pick([light, old, lines]),
        (0, "CIRCLE"),
        (10, 9),
        (20, 0),
        (40, 2),
    ]
    tags = [(999, "A drawing")] * habits.pick([0, 1]) + [*tags, (0, "ENDSEC"), (0, "EOF")]
    form = habits.pick(["{:3}\n{}\n", "{}\r\n{}\r\n", "{}\n{} \n"])
    return "".join(form.format(*tag) for tag in tags).encode(habits.pick(["utf-8", "utf-8-sig", "cp1252"]))


def npy(chance, habits):
    np.save(file := io.BytesIO(), np.array(bodies(chance), habits.pick(["<f8", ">f8"]), order=habits.pick("CF")))
    return file.getvalue()


def tipsy(chance, habits):
    rows, order = bodies(chance), habits.pick("><")
    header = struct.pack(f"{order}d5i", 0, len(rows), 3, 0, len(rows), 0) + habits.pick([bytes(4), b""])
    return header + np.column_stack([rows, np.full((len(rows), 2), 0.1)]).astype(f"{order}f4").tobytes()


def hdf5(chance, habits):
    rows = bodies(chance).astype(habits.pick(["<f8", ">f8"]))
    with h5py.File(content := io.BytesIO(), "w") as file:
        names = (habits.pick(["Masses", "Mass"]), "Coordinates", habits.pick(["Velocities", "Velocity"]))
        file.create_group("PartType1").update(zip(names, (rows[:, 0], rows[:, 1:4], rows[:, 4:]), strict=True))
    return content.getvalue()


WRITERS = {table: "txt", kfr: "kfr", fraktaler: "toml", scene_file: "toml", obj: "obj", poly: "poly", svg: "svg"}
WRITERS |= {svgz: "svgz", dxf: "dxf", npy: "npy", tipsy: "std", hdf5: "hdf5"}
each_writer = pytest.mark.parametrize("write", WRITERS, ids=lambda write: write.__name__)


def meaning(path):
    scene = open_scene(path).parameters
    if hasattr(scene, "file"):
        return [part.tolist() for part in (scene.start().mass, scene.start().position, scene.start().velocity)]
    if hasattr(scene, "outline"):
        return [loop.tolist() for loop in scene.boundary.outline.loops]
    if hasattr(scene, "zoom"):
        return scene.centre, scene.decimal_zoom(0), scene.iterations, scene.rotation
    return scene


@each_writer
def test_how_a_file_was_saved_changes_nothing(tmp_path, write):
    meanings = []
    for seed in range(ROUNDS):
        clean, usual = tmp_path / f"{seed}.{WRITERS[write]}", tmp_path / f"My {seed}.{WRITERS[write].upper()}"
        clean.write_bytes(write(random.Random(seed), Habits()))
        usual.write_bytes(write(random.Random(seed), Habits(random.Random(-seed))))
        meanings.append(meaning(clean))
        assert meaning(usual) == meanings[-1], usual.read_bytes()
    assert meanings[0] != meanings[1]


def damaged(content, chance):
    """Cut short, or with a word or a byte lost, doubled or replaced."""
    spans = [found.span() for found in re.finditer(rb"[\w.+-]+|[^\0]", content)]
    start, end = chance.choice(spans)
    if chance.random() < 0.1:
        return content[:start]
    return content[:start] + chance.choice([content[start:end] * 2, *map(str.encode, ODDITIES)]) + content[end:]


def refusals(attempts):
    """Any other exception, or a warning from NumPy, fails the test."""
    count = 0
    for attempt in attempts:
        try:
            attempt()
        except InputError as error:
            count += 1
            assert "\n" not in str(error)
    return count


@each_writer
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_damaged_file_opens_or_gives_one_line(tmp_path, write):
    def attempt(seed):
        chance, path = random.Random(seed), tmp_path / f"{seed}.{WRITERS[write]}"
        path.write_bytes(damaged(write(chance, Habits()), chance))
        return lambda: meaning(path)

    assert refusals(map(attempt, range(4 * ROUNDS))) > ROUNDS


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_damaged_preset_opens_or_gives_one_line(tmp_path):
    def attempt(seed):
        chance, path = random.Random(seed), tmp_path / f"{seed}.toml"
        path.write_bytes(damaged(scene_text(chance.choice([*presets().values()])).encode(), chance))
        return lambda: open_scene(path)

    assert refusals(map(attempt, range(10 * ROUNDS))) > ROUNDS


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", SMALL)
def test_any_setting_is_taken_or_gives_one_line(name):
    chance, keys = random.Random(name), [entry.key for entry in declared(small(name).parameters)]
    keys += {key.partition(".")[0] for key in keys} - set(keys)
    texts = [f"{key}={value}" for key in sorted(keys) for value in chance.sample(ODDITIES, ROUNDS // 8)]
    assert refusals(lambda text=text: open_scene(name, parse_settings([text])) for text in texts) > len(texts) / 3


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_damaged_metadata_opens_or_gives_one_line(cli, tmp_path):
    cli("dump", *small_arguments(WALKS), "--dir", tmp_path)
    ours = (path := tmp_path / f"{WALKS}.json").read_bytes()
    theirs = json.dumps(dict(list(json.loads(ours).items())[:8])).encode()

    def attempt(seed):
        path.write_bytes(damaged(ours if seed % 2 else theirs, random.Random(seed)))
        return lambda: simloupe.load(tmp_path)[0]

    assert refusals(map(attempt, range(10 * ROUNDS))) > ROUNDS


@pytest.mark.parametrize(
    ("text", "key", "meant"),
    [
        *((f"bodies={count}", "bodies", 100_000) for count in ("100,000", "100 000", "1e5", "100_000")),
        ("Bodies=1.000.000", "bodies", 1_000_000),
        ("dt=0,125", "dt", 0.125),
        ("g=2,5E-3", "G", 0.0025),
        ("SOLVER=Tree", "solver", "tree"),
    ],
)
def test_settings_are_read_as_people_type_them(text, key, meant):
    assert getattr(open_scene("plummer", parse_settings([text])).parameters, key) == meant


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["bodies=1.000"], "two ways"),
        (["dt=1,500"], "two ways"),
        (["dt=1", "DT=2"], "twice"),
        (["bodies=1,5"], "integer"),
    ],
)
def test_an_ambiguous_setting_is_refused(texts, message):
    with pytest.raises(InputError, match=message):
        open_scene("plummer", parse_settings(texts))


def test_a_table_past_the_limit_is_refused_before_it_is_parsed(tmp_path, monkeypatch):
    for module in (tables, particles):
        monkeypatch.setattr(module, "MAX_BODIES", 3000)
    (path := tmp_path / "fits.txt").write_text("# a note\n" * 1000 + "1 2 3 4 5 6 7\n\n" * 3000)
    assert tables.read_table(path, "").rows.shape == (7, 3000)
    monkeypatch.setattr(tables, "_parsed", None)
    path.write_text("1 2 3 4 5 6 7\n" * 6000)
    with pytest.raises(InputError, match="more than the 3,000 bodies"):
        tables.read_table(path, "")


@pytest.mark.parametrize(
    ("write", "slow_part"),
    [
        (obj, "wos.outlines.segment_files._corners"),
        (poly, "wos.outlines.segment_files._vertices"),
        (svg, "geometry.svg.paths.subpaths"),
    ],
)
def test_an_outline_past_the_limit_is_refused_before_it_is_parsed(tmp_path, monkeypatch, write, slow_part):
    monkeypatch.setattr("simloupe.scenes.geometry.loops.MAX_SEGMENTS", 1)
    monkeypatch.setattr(f"simloupe.scenes.{slow_part}", None)
    (path := tmp_path / f"a.{WRITERS[write]}").write_bytes(write(random.Random(0), Habits()))
    with pytest.raises(InputError, match="over 1 segments"):
        open_scene(path)


def test_a_file_with_no_lines_is_not_read_whole(tmp_path):
    (path := tmp_path / "disk.dat").write_bytes(bytes(200_000) + b"\xff")
    with pytest.raises(InputError, match="Line 1 has over 100,000 characters"):
        open_scene(path)


def test_settings_may_be_numpys():
    scene = open_scene("plummer", {"bodies": np.int64(64), "camera.position": np.array([1.0, 2, 3])}).parameters
    assert (scene.bodies, scene.camera.position) == (64, (1, 2, 3))
