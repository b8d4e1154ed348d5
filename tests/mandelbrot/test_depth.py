"""Deep frames against arbitrary precision, and the oracle against planted bugs."""

from decimal import Decimal, localcontext

import numpy as np
import pytest

from simloupe.scenes.errors import InputError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.mandelbrot import orbit, reference
from simloupe.scenes.mandelbrot.simulation import MandelbrotSimulation
from simloupe.scenes.oracle import Evidence
from simloupe.verify.sampling import sampled_cells
from support import computed, whole_verdict


def view(**settings):
    return open_scene("mandelbrot_abyss", {"frames": 1, "width": 10, "height": 6, "iterations": 4000} | settings)


VIEWS = {
    "spirals": view(zoom="1e30", rotation=25, mirrored=True),
    "past float64's range": view(re="0", im="1", zoom="1e400"),
    "the tip, where Z + δ rounds to 2": view(re="-2", im="0", zoom="1e100"),
    "a column on the edge of the tip": view(re="-2", im="0", zoom="1e700", width=11, height=4),
    "far from the set": view(re="-0.75", im="0.1", zoom="1e12"),
    "the needle": view(re="-1." + "9" * 60, im="1e-91", zoom="1e90"),
    "a minibrot": view(width=6, height=4, zoom="4e101", iterations=40_000),
    "an offset reference": view(re="0", im="1", zoom="1e50", reference=["7e-50", "1"]),
}


@pytest.mark.parametrize("tier", ["exact", "fast"])
@pytest.mark.parametrize("name", VIEWS)
def test_deep_frames_match_direct_iteration(name, tier):
    runner = computed(VIEWS[name], 0, tier)
    verdict = whole_verdict(VIEWS[name], runner)
    assert verdict.passed, verdict.reason
    assert verdict.excluded <= verdict.checked * (0.1 if tier == "exact" else 0.45)
    assert name == "far from the set" or len(np.unique(runner.read("count"))) > 2


def test_the_oracle_counts_as_plain_decimals_do():
    scene = view(re="0", im="1", zoom="1e40", width=2, height=1)

    def count(cx, cy):
        x, y = cx, cy
        for step in range(1, 4000):
            x, y = x * x - y * y + cx, 2 * x * y + cy
            if x * x + y * y >= 4:
                return step

    with localcontext(prec=90):
        counts = [count(Decimal(cx), Decimal(1)) for cx in ("-2e-40", "2e-40")]
    assert scene.oracle().expect(Evidence(0, "exact", np.arange(2), {"count": None}))["count"].values.tolist() == counts


@pytest.mark.parametrize("tier", ["exact", "fast"])
@pytest.mark.parametrize("bug", ["skips too far", "a short orbit", "unmirrored", "half a pixel off"])
def test_planted_bugs_are_rejected(bug, tier, monkeypatch):
    scene = made = VIEWS["spirals"]
    if bug == "skips too far":
        monkeypatch.setitem(reference.PRECISIONS, tier, reference.PRECISIONS[tier]._replace(reach=2))
    elif bug == "a short orbit":
        monkeypatch.setattr(reference, "bits_for", lambda _: 100)
    elif bug == "unmirrored":
        made = scene.with_settings({"mirrored": False})
    else:
        with localcontext(prec=200):
            made = scene.with_settings({"re": str(scene.parameters.centre[0] + Decimal("3e-31"))})
    assert not whole_verdict(scene, computed(made, 0, tier)).passed


@pytest.mark.parametrize(("tier", "zoom"), [("exact", 1e11), ("fast", 1e11), ("fast", 200), ("exact", 2**21 / 36)])
def test_nothing_jumps_where_the_number_type_changes(tier, zoom):
    sides = [view(zoom=repr(zoom * factor), width=64, height=36) for factor in (1 - 1e-12, 1 + 1e-12)]
    before, after = (computed(scene, 0, tier) for scene in sides)
    clear = after.read("distance") > 0.5
    assert clear.mean() > 0.3
    assert np.abs(before.read("smooth") - after.read("smooth"))[clear].max() < 0.2


def test_skipping_changes_no_well_conditioned_count():
    scene = view(zoom="1e70", width=40, height=24, iterations=20_000)
    skipped, plain = computed(scene, 0), scene.runner("exact", scene.parameters.channels)
    plain.simulation.skipping = False
    plain.seek(0)
    clear = plain.read("distance") > 1e-6
    assert clear.mean() > 0.8
    assert np.array_equal(skipped.read("count")[clear], plain.read("count")[clear])


def test_skips_stay_accurate_through_the_slow_passage_by_the_cusp(monkeypatch):
    scene = view(re="0.250020025555556", im="0.000000146666667", zoom="1e10", width=32, height=18, iterations=30_000)
    exact = computed(scene, 0)
    monkeypatch.setattr(MandelbrotSimulation, "is_perturbed", lambda *_: True)
    error = np.abs(computed(scene, 0, "fast").read("smooth") - exact.read("smooth"))
    clear = exact.read("distance") > 0.05
    assert clear.mean() > 0.2
    assert ((error - 1e-3) * exact.read("distance"))[clear].max() < 18 * 2**-15  # as a shift, in pixels


def test_a_long_orbit_reports_can_be_dropped_and_survives_new_views(monkeypatch):
    monkeypatch.setattr(orbit, "SECONDS_BETWEEN_YIELDS", -1)
    scene = view(zoom="1e80", iterations=20_000)
    orbit.orbit_of.cache_clear()
    expected = computed(scene, 0).read("smooth")
    orbit.orbit_of.cache_clear()
    runner = scene.runner("exact", scene.parameters.channels)
    work = runner.compute(0)
    next(work)
    assert runner.simulation.activity.startswith("Reference orbit")
    work.close()
    assert runner.simulation.activity == ""
    for settings in ({"iterations": 5000}, {"width": 31}, {"iterations": 70_000}, {"zoom": "2e79"}, {}):
        assert runner.adopt(scene.with_settings(settings).parameters)
        runner.seek(0)
    assert orbit.orbit_of.cache_info().misses == 1
    assert runner.read("smooth").tobytes() == expected.tobytes()


@pytest.mark.parametrize(("zoom", "limit"), [("50", 2**24), ("1e7", 2**24), ("1e30", 9000)])
def test_the_inside_reaches_the_limit(zoom, limit):
    scene = view(re="-0.12", im="0.74", zoom=zoom, iterations=limit, width=2, height=2)
    runner = computed(scene, 0)
    assert (runner.read("count") == scene.parameters.iterations).all()
    assert whole_verdict(scene, runner).passed


@pytest.mark.parametrize("zoom", ["300", "1e9"])
def test_float32_perturbation_passes_where_a_card_uses_it_for_float64(zoom, monkeypatch):
    monkeypatch.setattr(MandelbrotSimulation, "is_perturbed", lambda *_: True)
    scene = view(zoom=zoom, width=64, height=36, iterations=1200)
    verdict = whole_verdict(scene, computed(scene, 0, "fast"))
    assert verdict.passed, verdict.reason
    assert verdict.excluded < 0.15 * verdict.checked


def test_a_deep_check_keeps_to_its_budget():
    cheap, costly = (view(width=640, height=360, zoom="1e500", iterations=limit) for limit in (1000, 10_000_000))
    assert len(sampled_cells(cheap.parameters, 0)) > 500
    assert 0 < len(sampled_cells(costly.parameters, 0)) < 10


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"zoom": "1.1e10000"}, "1e\\+10000"),
        ({"iterations": 2**24 + 1}, "16777216"),
        ({"re": "0." + "3" * 20_000}, "20,000 digits"),
        ({"reference": ["0"]}, "real and an imaginary"),
    ],
)
def test_limits_are_enforced(settings, message):
    with pytest.raises(InputError, match=message):
        view(**settings)
