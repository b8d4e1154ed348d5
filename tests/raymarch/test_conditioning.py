"""Scenes that strain float32: each is drawn and checked as any other, or is called unconfirmed with its cause."""

import numpy as np
import pytest

from simloupe.scenes.files.opening import open_scene
from simloupe.verify.verdict import judge
from support import computed, whole_verdict

TIERS = ["exact", "fast"]
HASHED_TERRAIN = """
hash(a, b) = fract(sin(a*127.1 + b*311.7)*43758.5453)
ease(f) = f*f*(3 - 2*f)
row(a, b) = mix(hash(floor(a), b), hash(floor(a) + 1, b), ease(fract(a)))
plane(-3).displace(-2*mix(row(x/2, floor(z/2)), row(x/2, floor(z/2) + 1), ease(fract(z/2))), slope=6)
"""


def seen(shape, position=(0, 0, 5), target=(0, 0, 0), **settings):
    camera = {"camera.position": position, "camera.target": target}
    return open_scene("sculpt", {"shape": shape, "width": 40, "height": 30} | camera | settings)


def confirmed(scene, tier):
    runner = computed(scene, 0, tier)
    verdict = whole_verdict(scene, runner)
    assert verdict.status == "passed" and verdict.excluded < 24, verdict.reason or verdict.doubt
    assert whole_verdict(scene, runner, shade=0 * runner.read("shade")).status == "failed"
    return np.array([runner.read("depth"), runner.read("shade")])


@pytest.mark.parametrize("tier", TIERS)
@pytest.mark.parametrize(
    "shape",
    [
        "sphere(1).move({far})",
        "torus(1, 0.4).displace(0.04*sin(9*x)*sin(9*y)).rotate(40).move({far}) | plane(-1)",
        "sphere(1).move({far}).displace(0.1*sin(5*(x - {far})))",
        "sphere(0.5).repeat(x=2, y=2)",
        "sphere(0.4).move({far}).repeat(y=1)",
        "gyroid(0.8, 0.1) & sphere(1).move({far})",
        "box(1, 3, 1).move(y={far}).twist(90).rotate(z=-90)",
    ],
)
def test_a_shape_far_from_the_origin_is_drawn_and_checked_as_it_is_there(shape, tier):
    near, *others = (
        confirmed(seen(shape.format(far=far), (far, 0, 4), (far, 0, 0)), tier) for far in (0, 100, 1e3, 1e4, 1e6)
    )
    np.testing.assert_allclose(others, [near] * len(others), atol=2e-3)


@pytest.mark.parametrize("shape", ["box(1, 3, 0.3).twist(70)", "(gyroid(0.7, 0.1) & sphere(1)).repeat(2.3, 0, 3.1)"])
def test_centring_moves_no_pattern_and_costs_few_steps(shape):
    steps = [computed(seen(shape, (9, 7, 5), centred=way), 0).diagnostics()["mean_steps"] for way in (True, False)]
    assert steps[0] < 1.1 * steps[1]
    about_the_eye, plain = (confirmed(seen(shape, (9, 7, 5), centred=way), "exact") for way in (True, False))
    assert np.mean(np.abs(about_the_eye[0] - plain[0]) > 2e-3) < 0.005


@pytest.mark.parametrize("tier", TIERS)
def test_a_far_target_changes_nothing(tier):
    near, *others = (confirmed(seen("box(2, 2, 0.01)", target=(0, 0, z)), tier) for z in (0, -1000, -1e6))
    assert np.count_nonzero(near[1]) == 400 and (np.array(others) == near).all()


def test_a_recipe_of_format_1_that_misses_its_shape_is_unconfirmed_and_told_the_remedy():
    scene = seen("box(2, 2, 0.01)", target=(0, 0, -1000), centred=False)
    verdict = whole_verdict(scene, computed(scene, 0))
    assert verdict.status == "unconfirmed" and "centred=true" in verdict.doubt


def test_a_zeroed_frame_of_format_1_fails_far_from_the_origin():
    scene = seen("sphere(1).move(100)", (100, 0, 4), (100, 0, 0), centred=False)
    runner = computed(scene, 0)
    assert whole_verdict(scene, runner).status == "passed"
    assert whole_verdict(scene, runner, shade=0 * runner.read("shade")).status == "failed"


@pytest.mark.parametrize("tier", TIERS)
@pytest.mark.parametrize("shape", [HASHED_TERRAIN, "plane(-1).displace(0.1*sin(3*x + 1e6))"], ids=["hash", "phase"])
def test_an_ill_conditioned_formula_is_called_that_whatever_the_frame_holds(shape, tier):
    scene = seen(shape, (0, 2.5, 8), (0, -1, 0))
    runner = computed(scene, 0, tier)
    for verdict in (whole_verdict(scene, runner), whole_verdict(scene, runner, depth=runner.read("depth") + 1e-4)):
        assert verdict.status == "unconfirmed" and "formula is ill-conditioned" in verdict.doubt


@pytest.mark.parametrize(
    "shape",
    [
        "sphere(1).displace(0.1*mod(floor(x), 2)*sin(pi*x)^2, slope=1)",
        "box(1e4, 1, 1e4).move(3000, -1.5, 0)",
        "sphere(300).move(y=-301)",
    ],
)
def test_whole_numbers_and_large_solids_are_not_taken_for_ill_conditioning(shape):
    confirmed(seen(shape, (3, 2, 5)), "fast")


@pytest.mark.parametrize(("index", "cell"), [(546, 13 * 128 + 62), (711, 64 * 128 + 57)])
def test_a_ray_that_nicks_one_bud_before_the_next_raises_no_alarm(index, cell):
    scene = open_scene("sculpt_bulb", {"width": 128, "height": 72})
    verdict = judge(scene.oracle(), computed(scene, index).evidence(np.arange(cell - 10, cell + 10)))
    assert verdict.status == "passed" and verdict.excluded < 5
