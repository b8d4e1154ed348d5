"""The work that kernels are said to have done, against counts that are made another way."""

import json

import numpy as np
import pytest

from simloupe.kernels import counting, timing
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.mandelbrot import direct
from simloupe.kernels.pacing import Slicer
from simloupe.kernels.timing import Limits
from support import DISK, MANDELBROT, RAYMARCH, SMALL, WALKS, computed, small, small_arguments

EVERY_CELL = 1 << 20


def counted(scene, samples=EVERY_CELL):
    """Frame 1's runner, and the flops of the kernel that did the most."""
    computed(scene, 1)  # a launch that compiles is not counted
    runner = computed(scene, 0)
    with timing.recording(timing.Timings(samples=samples)) as spent:
        runner.seek(1)
    return runner, max((flops for flops, _ in spent.work.values()), default=0)


def iterations(scene, skipped):
    grid, limit = scene.parameters.grid(1), scene.parameters.iterations
    row, column = np.divmod(np.arange(grid.cells), grid.columns)
    c = grid.origin + column * grid.by_column + row * grid.by_row
    z, taken, going = c.copy(), np.zeros(len(c)), np.arange(len(c))
    for _ in range(limit):
        z[going], taken[going] = z[going] ** 2 + c[going], taken[going] + 1
        going = going[abs(z[going]) < 2]
    return taken[~skipped(c, taken == limit)].sum()


def with_an_attracting_point_or_pair(c, _):
    return (abs(1 - np.sqrt(1 - 4 * c)) < 1) | (abs(4 * (c + 1)) < 1)


@pytest.mark.parametrize("size", [10**9, 997])
@pytest.mark.parametrize(
    ("name", "skipped"), [(MANDELBROT, with_an_attracting_point_or_pair), ("mandelbrot_seahorse", lambda _, stay: stay)]
)
def test_iterations(name, skipped, size, monkeypatch):
    monkeypatch.setattr(Slicer, "size", lambda *_: size)
    scene = small(name)
    assert counted(scene)[1] == pytest.approx(8 * iterations(scene, skipped), rel=0.02)


def test_charging_for_the_points_that_are_skipped_is_caught(monkeypatch):
    monkeypatch.setattr(direct, "in_the_main_bulbs", lambda x, y: False)
    scene = small(MANDELBROT)
    assert counted(scene)[1] > 1.5 * 8 * iterations(scene, with_an_attracting_point_or_pair)


@pytest.mark.parametrize("size", [10**9, 97])
def test_steps_of_a_march(size, monkeypatch):
    """The kernel is its own witness: a ray took another step if allowing one more changes its depth."""
    scene = small(RAYMARCH, steps=12)
    depths = [computed(scene.with_settings({"steps": steps}), 1).read("depth") for steps in range(1, 13)]
    steps = np.count_nonzero(np.diff(depths, axis=0, prepend=0))
    monkeypatch.setattr(Slicer, "size", lambda *_: size)
    assert counted(scene)[1] == pytest.approx(6 * (len(scene.parameters.balls_at(1).balls) + 1) * steps, rel=0.005)


@pytest.mark.parametrize("name", [WALKS, "sculpt"])
def test_steps_that_a_frame_holds(name, monkeypatch):
    monkeypatch.setattr(Slicer, "size", lambda *_: 97)
    runner, flops = counted(small(name))
    assert flops == pytest.approx(12 * runner.read("steps").sum(dtype=float))


@pytest.mark.parametrize(("name", "settings"), [("wos_disk", {}), ("wos_heat_sink", {"mean_value_cache": False})])
def test_only_a_frames_own_walks_are_counted(name, settings):
    scene = small(name, **settings)
    runner, flops = counted(scene)
    before, after = (np.nansum(one.read("steps"), dtype=float) for one in (computed(scene, 0), runner))
    assert flops == pytest.approx(12 * scene.parameters.walks_per_frame * (2 * after - before), rel=1e-4)


@pytest.mark.parametrize(("name", "bodies"), [(DISK, 301), ("nbody_figure_eight", 3)])
def test_interactions(name, bodies):
    assert counted(small(name, substeps=5, integrator="leapfrog"))[1] == 20 * bodies**2 * 5


def test_a_sample_is_close_and_no_sample_reads_nothing(monkeypatch):
    scene = small(MANDELBROT)
    assert counted(scene, 1024)[1] == pytest.approx(counted(scene)[1], rel=0.15)
    monkeypatch.setattr(counting, "_sampler", None)
    assert counted(scene, 0)[1] == 0


@pytest.mark.parametrize("name", SMALL)
def test_every_kernel_that_a_frame_launches_counts_some_work(name):
    scene, canvas = small(name), DeviceArray(64 * 48, np.uint32)
    for _ in range(2):  # the first time, it may only compile
        with timing.recording(timing.Timings(samples=64)) as spent:
            runner = computed(scene, 1)
            runner.simulation.paint(scene.channel(None), canvas, 64, 48)
            runner.diagnostics(), runner.evidence(np.arange(3))
    assert set(spent.work) == set(spent.totals()) - {timing.COPIES, timing.COMPILE} != set()
    assert all(min(work) >= 0 and np.isfinite(work).all() for work in spent.work.values()), spent.work


def test_bench_keeps_the_nominal_count_beside_the_true_one(cli):
    row = json.loads(cli("bench", *small_arguments(WALKS)).out.splitlines()[1])
    assert row["counted_flops"] == row["flops"]
    row = json.loads(cli("bench", *small_arguments(MANDELBROT)).out.splitlines()[1])
    assert 0 < row["counted_flops"] < row["flops"] / 4 and row["counted_bytes"] == row["moved_bytes"]


@pytest.mark.parametrize(
    ("flops", "moved", "words"),
    [(50, 1, "50%"), (0, 3, "0.3%"), (0, 0.4, "0.04%"), (0, 0.01, "<0.01%"), (9, 2000, "cached"), (130, 1100, "130%")],
)
def test_a_share_is_never_rounded_to_nothing_or_clamped(flops, moved, words):
    assert Limits(100, 1000).share_in_words(flops, moved, 1) == words
