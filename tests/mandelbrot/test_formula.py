"""Powers, folds and Julia sets, against plain decimals and against the oracle."""

import tomllib
from decimal import Decimal, localcontext
from pathlib import Path

import numpy as np
import pytest

from simloupe.scenes.errors import InputError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.mandelbrot.oracle import arbitrary, second_orbit
from simloupe.scenes.mandelbrot.simulation import MandelbrotSimulation
from support import computed, whole_verdict

PLACES = tomllib.loads((Path(__file__).parents[1] / "data" / "formulas.toml").read_text())
SHIP = {"formula": "burning_ship"}
ABYSS = open_scene("mandelbrot_abyss").parameters


def view(settings, **more):
    return open_scene("mandelbrot_abyss", {"frames": 1, "width": 10, "height": 7, "iterations": 3000} | settings | more)


def plain_count(scene, row, column):
    """As the manual defines it."""
    pixel = 4 / Decimal(scene.zoom) / scene.height
    x = Decimal(scene.re) + (column + Decimal(1 - scene.width) / 2) * pixel
    y = Decimal(scene.im) - (row + Decimal(1 - scene.height) / 2) * pixel
    cx, cy = map(Decimal, scene.julia) if scene.julia else (x, y)
    for step in range(1, scene.iterations):
        a, b = {"mandelbrot": (x, y), "burning_ship": (abs(x), abs(y)), "tricorn": (x, -y)}[scene.formula]
        x, y = a, b
        for _ in range(scene.power - 1):
            x, y = x * a - y * b, x * b + y * a
        x, y = x + cx, y + cy
        if x * x + y * y >= 4:
            return step
    return scene.iterations


@pytest.mark.parametrize("zoom", ["30", "1e30", "1e300"])
@pytest.mark.parametrize("name", PLACES)
def test_counts_are_those_of_plain_decimals(name, zoom):
    scene = view(PLACES[name], zoom=zoom, stretch=1, width=6, height=4, iterations=100 if zoom == "30" else 3000)
    with localcontext(prec=360):
        true = np.array([[plain_count(scene.parameters, row, column) for column in range(6)] for row in range(4)])
    assert len(np.unique(true)) > 2 and np.sum(computed(scene, 0).read("count") != true) <= 1


@pytest.mark.parametrize("tier", ["exact", "fast"])
@pytest.mark.parametrize("zoom", ["3", "1e8", "1e30", "1e300"])
@pytest.mark.parametrize("name", PLACES)
def test_every_channel_passes_at_every_depth(name, zoom, tier):
    scene = view(PLACES[name], zoom=zoom, rotation=20, **({"iterations": 60} if zoom == "3" else {}))
    verdict = whole_verdict(scene, computed(scene, 0, tier))
    assert verdict.status == "passed", verdict.reason
    assert verdict.excluded <= verdict.checked * (0.1 if tier == "exact" else 0.4)


EDGES = {
    "the ship's mast, far thinner than float64 reaches": view(SHIP, re="-1.9", im="-3e-400", zoom="1e400"),
    "the ship's tip": view(SHIP, re="-2", im="0", zoom="1e30", height=6),
    "a Julia set at 0, which squares the view": view(
        {"julia": [ABYSS.re, ABYSS.im], "re": "0", "im": "0", "zoom": "1e15", "iterations": 20_000}
    ),
    "the same where float64 tells its pixels apart": view(
        {"julia": [ABYSS.re, ABYSS.im], "re": "0", "im": "0", "zoom": "1e9", "iterations": 20_000}
    ),
    "a dendrite at 0": view({"julia": ["0", "1"], "re": "0", "im": "0", "zoom": "1e200"}),
    "a stretched Mandelbrot set": view({"zoom": "1e30", "stretch": 7, "stretch_angle": 33, "mirrored": True}),
}


@pytest.mark.parametrize("name", EDGES)
def test_awkward_views_pass(name):
    runner = computed(EDGES[name], 0)
    verdict = whole_verdict(EDGES[name], runner)
    assert verdict.status == "passed", verdict.reason
    assert verdict.excluded <= verdict.checked * 0.1 and len(np.unique(runner.read("count"))) > 2


def test_a_julia_set_that_is_a_disc_has_its_edge_in_the_right_place():
    scene = view({"julia": ["0", "0"], "power": 8, "re": "0.6", "im": "0.8", "zoom": "1e40", "width": 9})
    outward = 0.6 * (np.arange(9) - 4) + 0.8 * (3 - np.arange(7))[:, None]
    clear = np.abs(outward) > 0.1
    for tier in ("exact", "fast"):
        assert np.array_equal((computed(scene, 0, tier).read("count") < 3000)[clear], outward[clear] > 0)


@pytest.mark.parametrize("name", PLACES)
def test_skips_change_no_count_and_shallow_perturbation_passes(name, monkeypatch):
    scene = view(PLACES[name], zoom="1e300")
    skipped, plain = computed(scene, 0), scene.runner("exact", scene.parameters.channels)
    plain.simulation.skipping = False
    plain.seek(0)
    clear = plain.read("distance") > 1e-6
    assert clear.mean() > 0.6 and np.array_equal(skipped.read("count")[clear], plain.read("count")[clear])
    monkeypatch.setattr(MandelbrotSimulation, "is_perturbed", lambda *_: True)  # as on a consumer card
    scene = view(PLACES[name], zoom="1e4", width=32, height=20)
    assert whole_verdict(scene, computed(scene, 0, "fast")).status == "passed"


def test_a_julia_frame_does_not_depend_on_the_limits_before_it():
    scene = view({"julia": [ABYSS.re, ABYSS.im], "re": "0", "im": "0", "zoom": "1e25", "iterations": 12_000})
    runner = computed(scene.with_settings({"iterations": 100}), 0)
    for limit in (5000, 30_000, 12_000):
        runner.adopt(scene.with_settings({"iterations": limit}).parameters)
        runner.seek(0)
    assert runner.read("smooth").tobytes() == computed(scene, 0).read("smooth").tobytes()


@pytest.mark.parametrize("name", PLACES)
def test_the_oracles_two_ways_agree_with_a_difference_of_orbits(name):
    scene = view(PLACES[name], zoom="1e30").parameters
    places, nudge = np.random.default_rng(1).uniform(-0.6, 0.6, (8, 2)) @ [1, 1j], 1e-11
    with np.errstate(all="ignore"):
        many = second_orbit.outcomes(scene, 0, places)
        one, right, above = (
            arbitrary.OrbitOutcome(*map(np.array, zip(*(arbitrary.outcome(scene, 0, at) for at in moved), strict=True)))
            for moved in ((places + way * nudge).tolist() for way in (0, 1, 1j))
        )
    sure = one.escaped & (np.maximum(one.sensitivity, one.crease) < 1e7)
    assert sure.sum() > 3 and np.array_equal(many.steps[sure], one.steps[sure])
    for field, moved in (("slope", right), ("upward_slope", above)):
        np.testing.assert_allclose(getattr(one, field)[sure], (moved.z - one.z)[sure] / nudge, 1e-2)
        np.testing.assert_allclose(getattr(many, field)[sure], getattr(one, field)[sure], 1e-5)


@pytest.mark.parametrize("zoom", ["300", "1e30"])
def test_a_stretch_shows_more_one_way_and_less_the_other(zoom):
    stretched = computed(view({"zoom": zoom, "width": 12, "height": 12, "stretch": 3, "stretch_angle": 90}), 0)
    tall = computed(view({"zoom": str(Decimal(zoom) / 3), "width": 12, "height": 108}), 0)
    assert np.mean(stretched.read("count") == tall.read("count")[4::9]) > 0.95


@pytest.mark.parametrize(("re", "zoom"), [("-1.99999911758738", "1e9"), ("-2", "1e60")])
def test_smooth_has_no_lobes_on_the_needle(re, zoom):
    """The potential is harmonic, so each value is nearly the mean of its neighbours'."""

    def roughness(**more):
        scene = view({"re": re, "im": f"{3 / Decimal(zoom)}", "zoom": zoom, "width": 40, "height": 24}, **more)
        runner = computed(scene, 0)
        assert whole_verdict(scene, runner).status == "passed"
        smooth = runner.read("smooth").astype(float)
        return np.abs(np.diff(2 ** (smooth.min() - smooth), 2, axis=1)).max(), runner.read("count")

    (far, counts), (near, old_counts) = roughness(), roughness(smoothing="near")
    assert far < 0.01 < near and np.array_equal(counts, old_counts)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"power": 9}, "at most 8"),
        ({"power": 2.5}, "power"),
        ({"formula": "celtic"}, "burning_ship"),
        ({"julia": "0.3"}, "real and an imaginary"),
        ({"stretch": 0.5}, "at least 1"),
    ],
)
def test_what_is_not_a_formula_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        view(settings)
