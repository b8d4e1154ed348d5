"""Traced light, against closed forms and against the oracle."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest

from simloupe.export.painter import Painter
from simloupe.kernels import internals
from simloupe.kernels.pacing import Slicer
from simloupe.kernels.raymarch.tracing.paths import trace_paths
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.raymarch.light.estimator import Estimator
from simloupe.verify.verdict import judge
from support import computed, whole_verdict

WHITE = ".colour(1, 1, 1)"
MATTE_FLOOR = f"plane(){WHITE}.material(gloss=0)"
PLAIN = {"look.sky": "white", "look.fog": 0, "far": 1000, "light.bounces": 64, "width": 8, "height": 8}
STILL_LIFE = {"width": 48, "height": 27, "light.samples": 32}


def along_one_ray(shape, eye, **settings):
    view = {"camera.position": eye, "camera.target": (0, 0, 0), "camera.fov": 1}
    return open_scene("sculpt", PLAIN | view | {"shape": shape} | settings)


def traced(scene):
    return computed(scene, 0, "fast", ["radiance"]).read("radiance")


def estimated(scene, paths=256):
    pixels = np.tile(np.arange(scene.parameters.pixels), paths)
    with np.errstate(all="ignore"):
        samples = Estimator(scene.parameters, 0).radiance(pixels)
    return samples.T.reshape(paths, scene.parameters.height, -1, 3).mean(axis=0)


both = pytest.mark.parametrize("radiance", [traced, estimated])


def eye_at(degrees, distance=5):
    return distance * math.sin(math.radians(degrees)), distance * math.cos(math.radians(degrees)), 0


@both
@pytest.mark.parametrize(
    "finish", ["material(gloss=0)", "material(roughness=0.4)", "material(metal=1, roughness=0.7)", "glass(1.5, 0.5)"]
)
def test_white_things_vanish_in_a_white_furnace(finish, radiance):
    scene = along_one_ray(f"(torus(1, 0.5) | sphere(0.7)){WHITE}.{finish}", (0, 3, 4), **{"camera.fov": 25})
    assert radiance(scene).mean() == pytest.approx(1, abs=0.01)


@both
def test_a_glowing_ball_lights_a_floor_by_its_solid_angle(radiance):
    ball = f"sphere(2).move(3, 4, 0){WHITE}.material(gloss=0, glow=5)"
    scene = along_one_ray(f"{ball} | {MATTE_FLOOR}", (-1, 1, 0), **{"light.sky": 0, "light.bounces": 1})
    assert radiance(scene).mean() == pytest.approx(5 * (2 / 5) ** 2 * (4 / 5), rel=0.01 if radiance is traced else 0.07)


@both
def test_a_square_lamp_lights_a_floor_by_its_form_factor(radiance):
    lamps = [{"position": (0, 1, 0), "size": (2, 2), "radiance": 3}]
    scene = along_one_ray(MATTE_FLOOR, (0.3, 0.5, 0), **{"light.sky": 0, "light.lamps": lamps})
    assert radiance(scene).mean() == pytest.approx(3 * 4 / math.pi * math.atan(0.5**0.5) * 0.5**0.5, rel=0.015)


@both
@pytest.mark.parametrize(("degrees", "share"), [(0, 0.04), (56.31, 0.07396), (80, 0.38770)])
def test_glass_reflects_by_fresnels_law(degrees, share, radiance):
    scene = along_one_ray("plane().glass(1.5).colour(0, 0, 0) | plane(-3).colour(0, 0, 0)", eye_at(degrees))
    assert radiance(scene).mean() == pytest.approx(share, rel=0.01 if radiance is traced else 0.08)


@both
@pytest.mark.parametrize(("drawn_for", "seen"), [(1.5, True), (1.4, False), (1.6, False)])
def test_glass_bends_by_snells_law_and_absorbs_by_beers(drawn_for, seen, radiance):
    bent = math.asin(math.sin(math.radians(60)) / drawn_for)
    bead = f"sphere(0.05).move({-2.05 * math.sin(bent)}, {-2.05 * math.cos(bent)}){WHITE}.material(gloss=0, glow=1)"
    scene = along_one_ray(f"plane().glass(1.5).colour(1, 0.8, 1) | {bead}", eye_at(60, 0.1), **{"light.sky": 0})
    green = (0.8**2 * (0.75 + 0.25 * 0.8)) ** 2  # of linear light, after two units
    expected = np.array([1, green, 1]) * (1 - 0.08919) * seen
    assert radiance(scene).mean(axis=(0, 1)) == pytest.approx(expected, abs=0.015)


@both
def test_a_lens_blurs_only_what_is_out_of_focus(radiance):
    def edge(focus):
        settings = {"light.sky": 0, "light.aperture": 0.5, "light.focus": focus, "width": 40, "height": 1}
        wall = f"box(9, 9, 0.01).move(4.5, 0, -0.005){WHITE}.material(gloss=0, glow=1)"
        return radiance(along_one_ray(wall, (0, 0, 2), **settings))[0, :, 0]

    across = np.clip((np.arange(40) - 19.5) * 4 * math.tan(math.radians(0.5)) / 0.25, -1, 1)  # in radii of the blur
    assert edge(0) == pytest.approx((across > 0) * 1.0, abs=0.03)  # the lens sees a little of the wall's side
    assert edge(4) == pytest.approx(0.5 + (np.arcsin(across) + across * np.sqrt(1 - across**2)) / math.pi, abs=0.09)


def test_light_passes_through_a_flush_cut():
    scene = along_one_ray("(cylinder(1, 1) - cylinder(0.7, 1)).colour(0, 0, 0)", (0, 5, 0))
    assert (traced(scene) == 1).all()


@pytest.fixture(scope="module")
def still_life():
    scene = open_scene("sculpt_glass", STILL_LIFE).for_channel("radiance")
    return scene, computed(scene, 0, "fast", ["radiance"]), scene.oracle()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda frame: frame * 1.3,
        lambda frame: frame[..., ::-1],
        lambda frame: frame[::-1],
        lambda frame: np.where(np.arange(3) == 1, 0.7, 1) * frame,
        lambda frame: np.where(frame == frame.max(), np.nan, frame),
    ],
    ids=["brighter", "red for blue", "upside down", "less green", "one NaN"],
)
def test_the_still_life_passes_and_a_spoiled_one_fails(still_life, spoil):
    scene, runner, oracle = still_life
    evidence = runner.evidence(np.arange(scene.parameters.cells))
    assert judge(oracle, evidence).status == "passed"
    assert not judge(oracle, replace(evidence, values={"radiance": spoil(runner.read("radiance")).ravel()})).passed


def test_a_check_too_weak_to_show_a_bias_confirms_nothing():
    spark = f"sphere(0.01).move(0, 1, 0){WHITE}.material(glow=100) | {MATTE_FLOOR}"
    scene = along_one_ray(spark, (3, 3, 0), **{"light.sky": 0, "width": 16, "height": 16}).for_channel("radiance")
    assert whole_verdict(scene, computed(scene, 0, "fast", ["radiance"])).status == "unconfirmed"


def test_a_picture_that_is_refined_in_pieces_ends_as_the_channel_and_is_judged(still_life, monkeypatch):
    scene, whole, _ = still_life
    monkeypatch.setattr(Slicer, "size", lambda *_: 13)
    runner = computed(scene.for_channel("shade"), 0, "fast", ["shade"])
    cells = np.arange(48 * 27)
    assert not runner.evidence(cells).context
    while runner.simulation.can_refine():
        next(runner.simulation.refine(), None)
    assert np.array_equal(runner.evidence(cells).context["radiance"], whole.read("radiance").ravel())
    runner.write("radiance", whole.read("radiance") * 1.3)
    assert "bias" in whole_verdict(scene.for_channel("shade"), runner).reason
    runner.write("radiance", whole.read("radiance"))
    painter = Painter((48, 27), 1)
    assert np.array_equal(painter.paint(runner.simulation, "shade"), painter.paint(whole.simulation, "radiance"))


def test_the_tracer_takes_only_numbers_that_a_kernel_compiled_in_the_background_can():
    assert {kind for *_, kind in internals.flat_parameters(trace_paths)} == {None, np.float32, np.int32}


def test_a_dump_of_radiance_has_three_cells_for_a_pixel_and_verifies(cli, tmp_path):
    options = ["--size", "24x16", "--frames", 1, "--math-tier", "fast", "--set", "light.samples=16"]
    assert cli("dump", "sculpt", "--channel", "radiance", "--dir", tmp_path, *options).status == 0
    header = json.loads((tmp_path / "sculpt.json").read_text())
    assert (header["m"], header["n"], header["layout"]) == (16, 72, "row-major rgb")
    assert cli("verify", tmp_path, "--strict").status == 0
    assert cli("encode", tmp_path, "--png", tmp_path / "again.png").status == 0


@pytest.mark.parametrize(
    ("lamp", "words"),
    [({"position": (0, 0, 0)}, "must differ"), ({"colour": "warm"}, "#ffeedd"), ({"size": 2}, "size")],
)
def test_a_bad_lamp_is_refused(lamp, words):
    with pytest.raises(InputError, match=words):
        open_scene("sculpt", {"light.lamps": [lamp]})
