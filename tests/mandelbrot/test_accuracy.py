"""Exact counts against the true ones, and what the checks say when they cannot be had."""

import json
import re

import gmpy2
import numpy as np
import pytest

from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.mandelbrot.oracle import arbitrary, second_orbit
from support import computed, whole_verdict

SEAHORSE, ABYSS = "mandelbrot_seahorse", "mandelbrot_abyss"
SIEGEL = {"re": "-0.39054087", "im": "0.58678791", "zoom": "1e4", "iterations": 20_000}


def view(name, **settings):
    return open_scene(name, {"frames": 1, "width": 40, "height": 26} | settings)


def true_counts(scene):
    def count(row, column):
        pixel = 4 / gmpy2.mpfr(scene.zoom) / scene.height
        offset = gmpy2.mpc(column + (1 - scene.width) / 2, (scene.height - 1) / 2 - row) * pixel
        z = c = gmpy2.mpc(gmpy2.mpfr(scene.re), gmpy2.mpfr(scene.im)) + offset
        for step in range(1, scene.iterations):
            if gmpy2.norm(z := z * z + c) >= 4:
                return step
        return scene.iterations

    with gmpy2.context(precision=160):
        return np.array([[count(row, column) for column in range(scene.width)] for row in range(scene.height)])


@pytest.mark.parametrize(
    "scene",
    [view(SEAHORSE, zoom="200"), view(SEAHORSE, zoom="3000"), view(ABYSS, zoom="1e11", iterations=3000)],
    ids=["float32 would blur it", "float32 tells its pixels apart", "float64 does"],
)
def test_exact_counts_are_the_true_ones_where_the_rule_of_format_1_missed_them(scene):
    true = true_counts(scene.parameters)
    runs = {"exact": (scene, "exact"), "fast": (scene, "fast"), "old": (scene.with_settings({"precision": "coarse"}),)}
    off = {name: np.mean(abs(computed(one, 0, *tier).read("count") - true) > 1) for name, (one, *tier) in runs.items()}
    assert off["exact"] <= 0.01 < off["old"] and off["exact"] <= off["fast"] + 0.002
    assert whole_verdict(scene, computed(scene, 0)).accurate


def test_a_frame_that_should_have_been_perturbed_is_called_inaccurate(monkeypatch):
    monkeypatch.setattr("simloupe.scenes.mandelbrot.simulation.too_far_apart", lambda *_: False)
    scene = view(ABYSS, zoom="1e11", iterations=3000, width=96, height=64)
    verdict = whole_verdict(scene, computed(scene, 0))
    assert verdict.as_written and verdict.accurate is False


def test_a_view_beyond_float64_says_so_and_its_remedy_works(cli, tmp_path):
    arguments = ["dump", SEAHORSE, "--frames=1", "--size=40x26", *(f"--set={k}={v}" for k, v in SIEGEL.items())]
    ran = cli(*arguments, "--dir", tmp_path)
    assert ran.status == 1 and (tmp_path / f"{SEAHORSE}-f0000.f32").exists()
    limit = re.search(r"lower iterations to (\d+)", ran.err)[1]
    assert cli(*arguments, f"--set=iterations={limit}", "--dir", tmp_path, "--overwrite").status == 0
    assert json.loads(cli("verify", tmp_path, "--json").out)["accurate"] is True


def test_a_dump_begun_under_the_old_rule_is_resumed_under_it(cli, tmp_path):
    arguments = ["dump", SEAHORSE, "--frames=3", "--size=40x26", "--set=zoom=3000", "--dir", tmp_path]
    cli(*arguments, "--set=precision=coarse")
    record, last = json.loads((tmp_path / f"{SEAHORSE}.json").read_text()), tmp_path / f"{SEAHORSE}-f0002.f32"
    record["scene"] = {key: value for key, value in record["scene"].items() if key != "precision"} | {"version": 1}
    (tmp_path / f"{SEAHORSE}.json").write_text(json.dumps(record))
    before = last.read_bytes()
    last.unlink()
    assert cli(*arguments, "--resume").status == 0 and last.read_bytes() == before
    assert cli(*arguments, "--overwrite").status == 0 and last.read_bytes() != before


@pytest.mark.parametrize(
    "settings",
    [{"zoom": "1e30"}, {"zoom": "4e101", "iterations": 40_000}, {"re": "0", "im": "1", "zoom": "1e400"}],
    ids=["spirals", "a minibrot", "past float64's range"],
)
def test_the_second_orbit_agrees_with_arbitrary_precision(settings):
    scene = view(ABYSS, **{"iterations": 4000} | settings).parameters
    if not second_orbit.real_for(scene, 0):
        pytest.skip("this machine's long double is a double")
    places = np.random.default_rng(1).uniform(-0.6, 0.6, (12, 2)) @ [1, 1j]
    with np.errstate(all="ignore"):
        many = second_orbit.outcomes(scene, 0, places)
        one = arbitrary.OrbitOutcome(
            *map(np.array, zip(*(arbitrary.outcome(scene, 0, at) for at in places.tolist()), strict=True))
        )
    sure = one.sensitivity < 1e9
    assert sure.sum() > 8 and np.array_equal(many.steps[sure], one.steps[sure])
    for name in ("z", "slope", "sensitivity", "noise"):
        np.testing.assert_allclose(
            getattr(many, name)[sure & one.escaped], getattr(one, name)[sure & one.escaped], 1e-3
        )


def test_a_wrong_tile_in_a_deep_frame_is_caught(cli, tmp_path):
    made = cli("dump", ABYSS, "--frames=1", "--size=320x180", "--set=zoom=1e40", "--verify=off", "--dir", tmp_path)
    frame = np.memmap(tmp_path / f"{ABYSS}-f0000.f32", "<f4", shape=(180, 320))
    frame[91:107, 170:186] = 0
    frame.flush()
    record = json.loads((tmp_path / f"{ABYSS}.json").read_text())
    (tmp_path / f"{ABYSS}.json").write_text(json.dumps(record | {"checksums": []}))
    verdict = json.loads(cli("verify", tmp_path, "--json", "--seconds=2").out)
    assert made.status == 0 and verdict["verdict"] == "failed" and verdict["wrong"] > 8
