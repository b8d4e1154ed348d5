"""Every oracle passes right frames and rejects planted errors."""

from dataclasses import replace

import numpy as np
import pytest

from simloupe.scenes.files.opening import open_scene
from simloupe.verify.sampling import sampled_cells
from simloupe.verify.verdict import Comparison, judge
from support import DISK, MANDELBROT, RAYMARCH, SMALL, WALKS, computed, like_channels, small, whole_verdict

tiers = pytest.mark.parametrize("tier", ["exact", "fast"])


@tiers
@pytest.mark.parametrize("name", SMALL)
def test_right_frames_pass_with_few_cells_left_out(name, tier):
    scene = small(name)
    for index in (0, 1, 7):
        verdict = whole_verdict(scene, computed(scene, index, tier))
        assert verdict.passed, verdict.reason
        mirrored = tier == "exact" and name != "sculpt"  # whose oracle works in float64 in both tiers
        assert verdict.excluded <= (0 if mirrored else 0.12 * verdict.checked)


@pytest.mark.parametrize("name", [MANDELBROT, RAYMARCH, WALKS, "raymarch_carousel", "wos_disk"])
def test_exact_frames_equal_numpys_bit_for_bit(name):
    scene = small(name)
    assert whole_verdict(scene, computed(scene, 3)).worst_error == 0


@tiers
@pytest.mark.parametrize("name", SMALL)
def test_one_wrong_cell_or_one_nan_is_found_in_every_channel(name, tier):
    scene = small(name)
    runner = computed(scene, 2, tier)
    cell = scene.parameters.cells * 43 // 60
    for channel in like_channels(scene):
        for spoil in (lambda value: value * 1.01 + 0.02, lambda value: np.nan):
            frame = runner.read(channel)
            frame.flat[cell] = spoil(frame.flat[cell])
            verdict = whole_verdict(scene, runner, **{channel: frame})
            assert (verdict.wrong, verdict.worst.cell, verdict.worst.channel) == (1, cell, channel)


@tiers
@pytest.mark.parametrize("fault", ["shifted across", "shifted down", "transposed", "stale"])
@pytest.mark.parametrize(("name", "channel"), [(MANDELBROT, "count"), (RAYMARCH, "depth"), (RAYMARCH, "shade")])
def test_a_misplaced_picture_fails_whole_and_sampled(name, channel, fault, tier):
    scene = small(name)
    stale = computed(scene, 4, tier).read(channel)
    runner = computed(scene, 5, tier)
    frame = runner.read(channel)
    shifts = {"shifted across": np.roll(frame, 1, 1), "shifted down": np.roll(frame, 1, 0)}
    runner.write(channel, (shifts | {"transposed": frame.T, "stale": stale})[fault])
    assert not whole_verdict(scene, runner).passed
    assert not judge(scene.oracle(), runner.evidence(sampled_cells(scene.parameters, 5))).passed


@tiers
@pytest.mark.parametrize(("name", "channel"), [(DISK, "position"), ("nbody_galaxy", "position"), ("wos_disk", "value")])
def test_a_stale_frame_of_a_run_with_state_fails(name, channel, tier):
    scene = small(name)
    stale = computed(scene, 4, tier).read(channel)
    assert not whole_verdict(scene, computed(scene, 5, tier), **{channel: stale}).passed


def test_every_fast_frame_of_the_classic_zoom_passes():
    scene = small(MANDELBROT, width=203, height=203)
    runner = scene.runner("fast", ["count"])
    for index in range(120):
        runner.seek(index)
        verdict = whole_verdict(scene, runner)
        assert verdict.passed, verdict.reason


def test_a_fused_mandelbrot_passes_as_fast_and_fails_as_exact():
    scene = open_scene(MANDELBROT).with_settings({"width": 1024, "height": 1024})
    row, column = np.mgrid[:1024, :1024]
    c = (-2 + column * 2.5 / 1024) + 1j * (-1.25 + row * 2.5 / 1024)
    z, count, inside = c, np.zeros(c.shape, np.float32), np.ones(c.shape, bool)
    for _ in range(64):  # rounded once a step, as fused arithmetic nearly does
        z = np.where(inside, z * z + c, 0).astype(np.complex64).astype(complex)
        count, inside = count + inside, inside & (np.abs(z) < 2)
    assert whole_verdict(scene, computed(scene, 0, "fast", ["count"]), count=count).passed
    assert not whole_verdict(scene, computed(scene, 0, "exact", ["count"]), count=count).passed


def test_what_is_left_out_does_not_depend_on_the_result():
    scene = small(MANDELBROT)
    runner = computed(scene, 0, "fast", ["count"])
    right, wrong = (
        whole_verdict(scene, runner),
        whole_verdict(scene, runner, count=runner.read("count") + 9),
    )
    assert right.excluded == wrong.excluded > 0
    assert wrong.wrong == wrong.checked - wrong.excluded


def test_a_check_that_leaves_out_every_cell_is_not_conclusive():
    scene = small(MANDELBROT)
    runner, oracle = computed(scene, 0, "fast", ["count"]), scene.oracle()
    everything = runner.evidence(np.arange(scene.parameters.cells))
    doubtful = np.flatnonzero(oracle.expect(everything)["count"].excluded)
    assert judge(oracle, everything).conclusive and not judge(oracle, runner.evidence(doubtful)).conclusive


def test_one_nan_in_a_full_size_frame_shows_on_a_small_error_map():
    scene = open_scene(MANDELBROT)
    runner = computed(scene, 0, channels=["count"])
    frame = runner.read("count")
    frame[1537, 515] = np.nan
    runner.write("count", frame)
    levels = Comparison(scene.oracle(), runner.evidence(np.arange(frame.size))).error_map()
    image = runner.simulation.projection("count", 1.0).rasterise(levels, 100, 100)
    assert np.argwhere(image).tolist() == [[24, 25]]  # the imaginary axis points up
    assert image.max() == 255


@pytest.mark.parametrize("setting", [{"G": 1.001}, {"softening": 0.0318}, {"dt": 2.002e-4}, {"integrator": "leapfrog"}])
def test_bodies_under_slightly_other_physics_fail(setting):
    assert not whole_verdict(small(DISK), computed(small(DISK, **setting), 1)).passed


def test_laws_catch_a_kick_that_the_last_step_cannot_see():
    scene = small(DISK)
    runner = computed(scene, 1)
    runner.write("velocity", runner.read("velocity") * np.float32([[1.3], [1], [1.3]]) + np.float32(0.01))
    runner.seek(2)
    verdict = whole_verdict(scene, runner)
    assert verdict.wrong == 0
    (energy,) = (law for law in verdict.accuracy.laws if law.name == "energy drift")
    assert [law.holds for law in (*verdict.laws, energy)] == [False, False, False]


@pytest.mark.parametrize(("factor", "broken"), [(0.85, "bias"), (1.6, "RMS error")])
def test_statistics_catch_walks_that_miss_the_true_solution(factor, broken):
    scene = small(WALKS, walks=50_000)
    runner = computed(scene, 0)
    evidence = runner.evidence(np.arange(50_000))
    laws = scene.oracle().laws(replace(evidence, values={"value": evidence.values["value"] * factor}))
    assert any(law.name.startswith(broken) and not law.holds for law in laws)


def test_capped_walks_are_counted():
    free, capped = (computed(small(WALKS, cap=cap), 0) for cap in (4096, 5))
    assert capped.diagnostics()["capped_walks"] == (free.read("steps") > 5).sum() > 0
