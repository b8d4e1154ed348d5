"""Depths of written shapes, against closed forms and the oracle."""

import random
from dataclasses import replace

import numpy as np
import pytest

from simloupe.kernels.raymarch import fields, interpreter
from simloupe.scenes.errors import RunError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.files.registry import presets
from simloupe.scenes.raymarch.compiler import bounds
from simloupe.scenes.raymarch.language import formulas, shapes
from simloupe.verify.verdict import judge
from support import computed, whole_verdict

SIZE = {"width": 64, "height": 40}
DOWN_THE_Z_AXIS = {"width": 1, "height": 1, "camera.position": (0, 0, 10), "camera.target": (0, 0, 0)}
PRESETS = [name for name in presets() if name.startswith("sculpt")]
BUMPY_TORUS = "torus(1, 0.4).displace(0.045*sin(20*x)*sin(20*y)*sin(20*z))"
# How far from the origin each shape's surface is, along z.
SURFACES = {
    "box(1, 2, 3)": 1.5,
    "box(2, 2, 2) - sphere(1.3).move(0, 0, 1)": -0.3,
    "box(2, 2, 2) & sphere(1).move(0.6, 0, 0)": 0.8,
    "rounded_box(2, 2, 2, 0.5).rotate(y=45)": 0.5 * 2**0.5 + 0.5,
    "torus(2, 0.25)": 2.25,
    "cylinder(0.7, 3)": 0.7,
    "cylinder(0.7, 3).rotate(x=90)": 1.5,
    "capsule(0.5, 2).rotate(90, 0, 0)": 1.5,
    "cone(1, 2)": 0.5,
    "cone(1, 2, top=0.5).move(0, 0.5, 0)": 0.875,
    "plane(2).rotate(x=90)": 2,
    "sphere(1).move(3, 0, 0).rotate(y=-90)": 4,
    "sphere(1).move(3, 0, 0).rotate(z=90).rotate(x=90)": 4,
    "sphere(1).move(0, 0, 1).scale(2)": 4,
    "sphere(1).scale(1, 2, 3)": 3,
    "box(4, 9, 1).twist(90).move(0, -1, 0)": 2,
    "box(4, 9, 0.5).move(2, 0, 0).twist(-90).move(0, -1, 0)": 4,
    "sphere(1).shell(0.2) - plane(-0.5).rotate(x=-90)": -0.9,
    "sphere(1).displace(0.25*z)": 0.8,
    "sphere(1).displace(0.25*z).scale(2)": 1.6,
    "sphere(2).displace(0.5*sqrt(1 + x*x))": 1.5,
    "sphere(3).displace(0.5*hypot(x, y, z))": 2,
    "sphere(0.5).repeat(z=3)": 9.5,
    "sphere(0.5).move(0, 0, 1.25).repeat(z=4)": 9.75,
    "sphere(0.5).copies(4, z=2)": 3.5,
    "sphere(0.5).move(2, 0, 0).ring(4)": 2.5,
    "union(sphere(1), sphere(1), smooth=0.4)": 1.1,
    "intersection(sphere(1), sphere(1), smooth=0.4)": 0.9,
    "menger(3, 1).move(1, 0, 0)": 0.5 + 1,
    "menger(3, 1).rotate(y=90).move(1, 0, 0) - box(9, 9, 2).move(0, 0, 1.2)": -0.5,
    "sphere(1 + t).move(0, 0, 2*t)": 2.5,
}


def sculpt(shape, **settings):
    return open_scene("sculpt", SIZE | {"shape": shape} | settings)


def rays_of(scene):
    """Written from the camera's definition alone."""
    camera, width, height = scene.camera, scene.width, scene.height
    forward = np.subtract(camera.target, camera.position)
    right = np.cross(forward, (0, 1, 0))
    forward, right, up = (axis / np.linalg.norm(axis) for axis in (forward, right, np.cross(right, forward)))
    row, column = np.mgrid[:height, :width][..., None] + 0.5
    pixel = 2 * np.tan(np.radians(camera.fov / 2)) / height
    rays = forward + (column - width / 2) * pixel * right + (height / 2 - row) * pixel * up
    return np.array(camera.position), rays / np.linalg.norm(rays, axis=-1, keepdims=True)


def agreeing(scene, index=0, tier="fast"):
    runner = computed(scene, index, tier, ["depth", "shade"])
    verdict = whole_verdict(scene, runner)
    assert verdict.status == "passed", f"{scene.parameters.shape}: {verdict.reason}"
    assert verdict.excluded < 0.03 * verdict.checked
    return runner


@pytest.mark.parametrize("shape", SURFACES)
def test_shapes_are_where_their_definitions_put_them(shape):
    scene = sculpt(shape, **DOWN_THE_Z_AXIS, dt=0.25)
    assert 10 - agreeing(scene, 2, "exact").read("depth")[0, 0] == pytest.approx(SURFACES[shape], abs=1e-5)


@pytest.mark.parametrize("tier", ["exact", "fast"])
def test_depth_matches_closed_forms_at_grazing_angles_and_sky_is_far(tier):
    camera = {"camera.position": (0, 0.05, 6), "camera.target": (0, 0.05, 0), "camera.fov": 25}
    scene = sculpt("plane() | sphere(1).move(0.5, 0.3, 0)", **camera, height=400, width=200, far=500)
    eye, rays = rays_of(scene.parameters)
    offset = eye - (0.5, 0.3, 0)
    chord = (rays @ offset) ** 2 - offset @ offset + 1
    ball = np.where(chord > 0, -(rays @ offset) - np.sqrt(np.abs(chord)), 500)
    expected = np.minimum(ball, np.where(rays[..., 1] < 0, 0.05 / -rays[..., 1], 500))
    runner, plain = computed(scene, 0, tier), np.abs(chord) > 1e-4
    np.testing.assert_allclose(runner.read("depth")[plain], expected[plain], rtol=2e-4)
    shade, sky = runner.read("shade"), runner.read("depth") == 500
    assert sky.any() and (shade[sky] == 0).all() and ((shade[~sky] > 0) & (shade[~sky] <= 1)).all()


@pytest.mark.parametrize("name", PRESETS)
def test_presets_agree_with_the_oracle_and_loop_without_a_jump(name):
    scene = open_scene(name, SIZE)
    assert agreeing(scene, 97, "exact").diagnostics()["exhausted_rays"] == 0
    if scene.parameters.frames == 1:
        return
    first, second, again = (computed(scene, index).read("depth") for index in (0, 10, scene.parameters.frames))
    assert np.mean(np.abs(again - first) > 1e-3) < 0.005 < np.mean(np.abs(second - first) > 1e-3)


@pytest.mark.parametrize("settings", [{}, {"bounds": False}, {"relaxed": False}], ids=str)
@pytest.mark.parametrize(
    "shape",
    [
        BUMPY_TORUS,
        "box(2.4, 2, 0.1).twist(400) | plane(-1).rotate(x=4)",
        "cone(0.3, 0.7).move(0.2, 0, 0).rotate(z=25).repeat(1.5, 0, 1.5)",
        "plane(-1).displace(-0.8*exp(-x*x - 2*z*z) + 0.05*sin(6*sqrt(x^2 + 3*z*z)))",
        "sphere(1).displace(0.1*sin(5*atan2(x, z))*min(x*x + z*z, 1), slope=1)",
        "mandelbulb(2, 4).scale(0.7)",
    ],
)
def test_steep_and_torn_fields_leave_no_holes(shape, settings):
    agreeing(sculpt(shape, **settings))


def random_shape(chance, depth):
    def size():
        return round(chance.uniform(0.3, 1.2), 2)

    def wave():
        return chance.choice(["sin(4*x + t)", "cos(3*y)*sin(2*z)", "tanh(x*y)", "abs(z) - min(x, 0)", "1/(1 + y^2)"])

    if depth == 0:
        solids = [
            "sphere({})",
            "box({}, {}, {})",
            "torus({}, {}/3)",
            "cylinder({}, {})",
            "cone({}, {})",
            "menger({}, 1)",
        ]
        return chance.choice([*solids, "(gyroid({}, 0.1) & sphere({}))"]).format(size(), size(), size())
    forms = ["{a}.move({0} - 0.7, {1} - 0.7, t)", "{a}.rotate(90*{0}, 90*{1}, 40)", "{a}.scale({0}, {1}, 1.4)"]
    forms += ["{a}.twist(90*{0})", "{a}.shell({0}/9)", "{a}.displace({0}/9*({wave}))", "({a} | {b})"]
    forms += ["({a} - {b}.move(0.4))", "{a}.union({b}.move({0}), smooth={1})", "{a}.difference({b}, smooth={0}/4)"]
    inner = {name: random_shape(chance, depth - 1) for name in "ab"}
    return chance.choice(forms).format(size(), size(), wave=wave(), **inner)


def test_random_shapes_agree_with_the_oracle():
    chance, seen = random.Random(8), 0
    for _ in range(30):
        seen += agreeing(sculpt(random_shape(chance, 4), **{"camera.fov": 20}), 9).read("shade").any()
    assert seen > 24


def test_every_operation_of_a_formula_runs_in_the_interpreter():
    amount = (
        "u = sin(3*x); v = cos(2*y) + sin(z); w = u*v\n"
        "sphere(1.2).displace(0.03*(w/(2 + u) - max(u, v) + min(w, -v) + log(2 - u)*exp(v) + abs(w)^1.5 + 2^u"
        " + atan2(u, 2 + x)*sqrt(4 + w) + (1 - tanh(w)) + (u if t > 1 else v) + w*floor(x/99 + 1.5)"
        " + (x < 9)*u + (y <= 9)*v + (z == 9) + where(x > 9, 1, w)), slope=1.5)"
    )
    agreeing(sculpt(amount), tier="exact")


def test_the_deepest_shape_that_is_allowed_fits_the_interpreters_memory():
    assert shapes.MAX_HELD * (1 + fields.MATERIAL) + 3 + formulas.MAX_WAITING <= interpreter.ROWS
    waves = [f"w{k}" for k in range(formulas.MAX_WAITING - 1)]
    shape = "".join(f"{wave} = sin({k}*x + 1); " for k, wave in enumerate(waves))
    shape += f"a = sphere(0.2).displace(0.001*({' + '.join(waves)} + max({', '.join(waves)})))"
    for level in range(shapes.MAX_HELD):
        shape += f"; a = sphere({0.3 + level / 10}).move(z={level / 9}) - a"
    agreeing(sculpt(shape))


def test_a_camera_inside_a_solid_sees_it_at_no_depth():
    assert not agreeing(sculpt("sphere(20)")).read("depth").any()


@pytest.mark.parametrize("shape", ["sphere(1).scale(t)", "sphere(t - 1)", "box(1, 1, 1) & sphere(1).move(5)"])
def test_a_shape_may_be_empty(shape):
    assert not agreeing(sculpt(shape)).read("shade").any()


def test_a_number_that_becomes_undefined_stops_the_run_and_says_when():
    scene = sculpt("sphere(1).move(sqrt(1 - t), 0, 0)", dt=1)
    agreeing(scene, 1)
    with pytest.raises(RunError, match="t = 2"):
        computed(scene, 2)


def test_rays_that_run_out_of_steps_are_counted_and_fail_the_check():
    scene = sculpt(BUMPY_TORUS, steps=6)
    runner = computed(scene, 0)
    wrong = whole_verdict(scene, runner).wrong
    assert 0.9 * runner.diagnostics()["exhausted_rays"] < wrong <= runner.diagnostics()["exhausted_rays"]


def test_bounds_and_relaxation_each_save_steps():
    def steps(**settings):
        return computed(open_scene("sculpt_crowd", SIZE | settings), 0, "fast").diagnostics()["mean_steps"]

    assert steps() < steps(relaxed=False) < steps(bounds=False) / 2


@pytest.mark.parametrize(
    ("name", "planted"),
    [
        ("slope", lambda right: lambda *_: 1.0),
        ("extent", lambda right: lambda self, node, zone, level=0.0: right(self, node, zone, 0.0)),
    ],
)
def test_the_oracle_catches_bounds_that_ignore_a_displacement(name, planted, monkeypatch):
    monkeypatch.setattr(bounds.Bounds, name, planted(getattr(bounds.Bounds, name)))
    scene = sculpt("box(2, 2, 2).displace(0.1*sin(20*x)*sin(20*y))")
    assert not whole_verdict(scene, computed(scene, 0)).passed


@pytest.mark.parametrize(
    "wrong", [{"shape": "box(2, 2, 2) - sphere(1.302)"}, {"camera.fov": 34.02}, {"sun": (-0.5, 0.75, 0.58)}], ids=str
)
def test_the_oracle_catches_a_slightly_different_scene_from_a_sample(wrong):
    scene = sculpt("box(2, 2, 2) - sphere(1.3)")
    evidence = computed(scene.with_settings(wrong), 0).evidence(np.arange(0, scene.parameters.cells, 7))
    assert not judge(scene.oracle(), replace(evidence, tier="fast")).passed
