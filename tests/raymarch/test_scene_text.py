"""What users write: shapes, scene files, keyframes and grids."""

import contextlib
import random

import numpy as np
import pytest

from simloupe.scenes.errors import InputError, PlacedError, RunError
from simloupe.scenes.expressions import formula
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.raymarch.compiler.ranges import range_of
from simloupe.scenes.raymarch.language.reader import ShapeTree
from simloupe.scenes.viewing.navigation import Gesture
from support import computed, whole_verdict

SIZE = {"width": 48, "height": 32}
MISTAKES = [
    ("spere(1)", 1, 1, "Did you mean 'sphere'"),
    ("a = sphere(1)\n\na.mvoe(1, 0, 0)", 3, 3, "Did you mean 'move'"),
    ("box(1)", 1, 1, "box(x, y, z, rounding=0)"),
    ("sphere(1).move(w=1)", 1, 11, "move(x=0, y=0, z=0)"),
    ("move(sphere(1), 1)", 1, 1, "follows a shape"),
    ("sphere(1) + box(1, 1, 1)", 1, 11, "| (union)"),
    ("sphere(1) - 1", 1, 11, "only with shapes"),
    ("sphere(-1)", 1, 1, "radius must be zero or more"),
    ("sphere(x)", 1, 1, "t alone"),
    ("sphere(sphere(1))", 1, 1, "a number is needed"),
    ("sin(t)", 1, 1, "a shape such as"),
    ("sphere(1).scale(0)", 1, 11, "positive"),
    ("sphere(1).colour(255, 0, 0)", 1, 11, "from 0 to 1"),
    ("union(sphere(1), sphere(2), 0.2)", 1, 1, "smooth=0.2"),
    ("mandelbulb(2.5)", 1, 1, "whole number"),
    ("sphere(1).displace(0.1*floor(x))", 1, 11, "slope=2"),
    ("(sphere(1) | box(1, 1, 1)).ring(t)", 1, 28, "a slider"),
    ("sphere(1) |\n  grid(2)", 2, 3, ".npy"),
    ("sphere(1).ring(500).ring(500)", 1, 21, "512 solids"),
    ("sphere(1)" + ".shell(1)" * 200, 1, 902, "100 operations deep"),
    ("sphere(1)" + ".twist(1)" * 11, 1, 101, "more than 10 deep"),
]


@pytest.mark.parametrize(("shape", "line", "column", "hint"), MISTAKES, ids=[hint for *_, hint in MISTAKES])
def test_a_mistake_is_pointed_at(shape, line, column, hint):
    with pytest.raises(PlacedError) as caught:
        open_scene("sculpt", {"shape": shape})
    assert (caught.value.key, caught.value.line, caught.value.column) == ("shape", line, column)
    assert hint in caught.value.reason


def test_any_call_gives_a_frame_or_a_message():
    chance, made = random.Random(8), 0
    solids = "sphere box torus cylinder capsule cone plane gyroid menger union".split()  # noqa: SIM905
    methods = "move rotate scale twist repeat ring copies shell displace colour material difference".split()  # noqa: SIM905
    values = ["0", "1", "2", "0.5", "-1", "1e30", "1e-30", "t", "1/t", "x", "y/z", "'#ff0000'", "sphere(1)", "smooth=1"]

    def call(names):
        return f"{chance.choice(names)}({', '.join(chance.choices(values, k=chance.choice([0, 1, 1, 2, 3])))})"

    for _ in range(6000):
        shape = ".".join([call(solids), *(call(methods) for _ in range(chance.randrange(3)))])
        with contextlib.suppress(PlacedError, RunError):
            scene = open_scene("sculpt", {"shape": shape, "width": 2, "height": 2, "steps": 50})
            assert np.isfinite(computed(scene, 0, "fast").simulation.values.read()).all(), shape
            made += 1
    assert made > 300


@pytest.mark.parametrize(
    "amount",
    [
        "x*y*z",
        "sin(3*x)/(2 + y)",
        "exp(-2*x*x)*z",
        "hypot(x, 2*y - z)^3",
        "log(3 + x) - sqrt(2 - y)",
        "2^x - (2 + z)^-1.5",
        "atan(4*x*y)",
        "tanh(z)*abs(x) + max(x, y*y)",
        "smoothstep(0, 0.5, y)",
        "sqrt(1 + x*x)",
        "hypot(x, y, 2*z)",
        "sqrt(x*x + y*y + z^2 + (x - y)^2)",
    ],
)
def test_intervals_bound_a_formula_and_its_slopes(amount):
    tree = ShapeTree(f"plane().displace({amount})")
    found = range_of(tree.parts[0].numbers[0], tree.numbers_at({}), (-1, -0.5, 0, 1, 1, 1.5))
    points = np.random.default_rng(8).uniform((-1, -0.5, 0), (1, 1, 1.5), (5000, 3))
    here, *nearby = (formula(amount, ("x", "y", "z"))(*(points + 1e-7 * step).T) for step in np.eye(4, 3, -1))
    slopes = np.abs(np.array(nearby) - here).max(axis=1) / 1e-7
    assert found.low <= here.min() and here.max() <= found.high
    assert (slopes <= np.array(found.slopes) + 1e-6).all() and found.steepest < 6 * np.linalg.norm(slopes)


def test_a_scene_file_with_a_shape_is_sculpted(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_bytes(b'\xef\xbb\xbfkind = "raymarch"\r\nshape = """\r\nball = sphere(2)\r\nball\r\n"""\r\n')
    scene = open_scene(path, {"width": 1, "height": 1, "camera.position": (0, 0, 5)})
    assert computed(scene, 0).read("depth")[0, 0] == pytest.approx(3)


def keyframed(*positions):
    keys = [{"t": at, "position": position, "target": (0, 0, 0)} for at, position in enumerate(positions)]
    return open_scene("sculpt", {"keyframes": keys, "dt": 0.01}).parameters


def test_the_camera_passes_through_its_keyframes_and_stops_at_the_last():
    scene = keyframed((0, 0, 5), (4, 1, 0), (0, 3, -5))
    assert [scene.camera_at(index).position for index in (0, 100, 200, 900)] == [
        (0, 0, 5),
        (4, 1, 0),
        *[(0, 3, -5)] * 2,
    ]


def test_a_closed_path_repeats_with_no_jump_in_speed():
    scene = keyframed((0, 0, 5), (4, 1, 0), (0, 3, -5), (0, 0, 5))
    path = np.array([scene.camera_at(index).position for index in range(700)])
    np.testing.assert_allclose(path[300:600], path[:300], atol=1e-9)
    assert np.abs(np.diff(path, 2, axis=0)).max() < 0.01 < np.abs(path[301] - path[300]).max()


def test_a_drag_leaves_the_path_from_where_the_camera_is():
    scene = keyframed((0, 0, 5), (4, 1, 0))
    dragged, index = scene.navigated(Gesture(zoom=2), 100)
    assert index == 100 and dragged.camera_at(0).position == pytest.approx((2, 0.5, 0))


@pytest.fixture
def ball():
    """Off centre, in a grid 2 long with another size on each axis."""
    x, y, z = np.meshgrid(*[(np.arange(size) - (size - 1) / 2) / 20 for size in (41, 31, 35)], indexing="ij")
    return np.sqrt((x - 0.3) ** 2 + y**2 + (z - 0.1) ** 2) - 0.6


@pytest.mark.parametrize(
    "saved", [np.float32, lambda a: np.asfortranarray(a).astype(">f8"), lambda a: a[None] * 20, np.float16]
)
def test_a_grid_is_the_solid_that_it_samples_however_it_is_saved(tmp_path, ball, saved):
    np.save(tmp_path / "ball.npy", saved(ball))
    scene = open_scene("sculpt", SIZE | {"shape": "grid(2).scale(2)", "grid": tmp_path / "ball.npy"})
    runner = computed(scene, 0)
    assert whole_verdict(scene, runner).passed
    true = computed(scene.with_settings({"shape": "sphere(1.2).move(0.6, 0, 0.2)"}), 0)
    for channel, tolerance in (("depth", 0.01), ("shade", 0.05)):
        assert np.mean(np.abs(runner.read(channel) - true.read(channel)) > tolerance) < 0.02


@pytest.mark.parametrize(
    ("spoil", "hint"),
    [
        (lambda a: a[0], "three axes"),
        (lambda a: a < 0, "signed distances"),
        (np.abs, "no negative"),
        (lambda a: np.where(a > 1, np.nan, a), r"nan at \[0, 0, 0\]"),
        (lambda a: a.astype(object), "numpy.save"),
    ],
)
def test_an_unusable_grid_is_refused_with_its_cause(tmp_path, ball, spoil, hint):
    np.save(tmp_path / "ball.npy", spoil(ball))
    with pytest.raises(InputError, match=hint):
        open_scene("sculpt", {"shape": "grid()", "grid": tmp_path / "ball.npy"})


def test_a_grid_opens_as_a_scene_and_other_arrays_do_not(tmp_path, ball):
    np.save(path := tmp_path / "ball.npy", ball[None])
    scene = open_scene(path, SIZE)
    runner = computed(scene, 0)
    assert whole_verdict(scene, runner).passed
    true = computed(scene.with_settings({"shape": "sphere(0.9).move(0.45, 0, 0.15) | plane(-1.5)"}), 0)
    assert np.mean(np.abs(runner.read("depth") - true.read("depth")) > 0.01) < 0.02
    np.save(path, np.arange(70.0).reshape(10, 7) + 0.5)
    assert open_scene(path).model.kind == "nbody"
    np.save(path, np.ones((20, 10, 3)))
    with pytest.raises(InputError, match="row for each body"):
        open_scene(path)


def test_a_dump_keeps_its_grid_and_verifies(cli, tmp_path, ball):
    np.save(grid := tmp_path / "ball.npy", ball)
    settings = ["--set", "shape=grid().rotate(y=90*t)", "--set", f"grid={grid}", "--size", "48x32", "--frames", 2]
    assert cli("dump", "sculpt", "--dir", tmp_path / "out", *settings).status == 0
    grid.unlink()
    assert cli("verify", tmp_path / "out").status == 0
