"""Launches on a device that is slowed by a fake clock. No test here reads the real one."""

import math

import pytest

from simloupe.kernels import device, driver, launch, pacing
from simloupe.kernels.pacing import Capacity, Pace, Slicer
from simloupe.kernels.timing import Speed
from simloupe.scenes.nbody.steppers.hermite import Hermite
from simloupe.scenes.nbody.steppers.stepper import Stepper
from support import DISK, MANDELBROT, RAYMARCH, WALKS, computed, like_channels, small

PIXELS = 1920 * 1080
H100_STEPS = 5e11  # in a second


class Clock:
    def __init__(self):
        self.now, self.launches, self.waits = 0.0, [], 0

    def launch(self, seconds):
        self.launches.append(seconds)
        self.now += seconds

    def wait(self):
        self.waits += 1


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(pacing, "perf_counter", lambda: clock.now)
    return clock


@pytest.fixture
def card(clock, monkeypatch):
    """Pretends to a card with that share of an H100's speed, and gives a way to run jobs on it."""

    def make(share, threads=1, has_a_watchdog=True):
        monkeypatch.setattr(device, "_running", device.Device("cuda", "pretended", 2, has_a_watchdog=has_a_watchdog))
        monkeypatch.setattr(device, "synchronise", clock.wait)
        monkeypatch.setattr(pacing, "speed", lambda: Speed(share, share))
        slicer = Slicer(threads)

        def run(items, nominal, true_steps=None, least_seconds=2e-5):
            def compute(first, end):
                steps = true_steps(first, end) if true_steps else nominal * (end - first)
                ranges.append((first, end))
                clock.launch(max(steps / (H100_STEPS * share), least_seconds))

            clock.launches, ranges = [], []
            list(slicer.run(compute, items, nominal))
            assert [first for first, _ in ranges] + [items] == [0] + [end for _, end in ranges]
            return clock.launches

        return run

    return make


def dear_below_the_sky(first, end):
    """The top half of the picture costs nothing, and the rest runs to a limit of 100,000."""
    return 1e5 * max(end - max(first, PIXELS // 2), 0)


@pytest.mark.parametrize("share", [1, 0.2, 0.02])
@pytest.mark.parametrize(
    ("items", "nominal", "true_steps", "threads"),
    [
        pytest.param(PIXELS, 5e4, dear_below_the_sky, 1, id="a fractal whose cost jumps"),
        pytest.param(PIXELS // 32, 32 * 32 * 2800, None, 32, id="a path-traced pass"),
        pytest.param(10**6, 10**6, None, 1, id="direct forces"),
        pytest.param(10**6, 4e4, lambda first, end: 4e5 * (end - first), 1, id="walks ten times dearer than thought"),
    ],
)
def test_no_launch_nears_the_watchdog(card, share, items, nominal, true_steps, threads):
    run = card(share, threads)
    assert max(max(run(items, nominal, true_steps)) for _ in range(3)) < 1


def test_without_its_ceiling_a_jump_in_cost_would_meet_the_watchdog(card, monkeypatch):
    run, true = card(0.02), pacing.capacity
    monkeypatch.setattr(pacing, "capacity", lambda float64: true(float64)._replace(most_steps=math.inf))
    assert max(run(PIXELS, 5e4, dear_below_the_sky)) > 2


@pytest.mark.parametrize(
    ("items", "nominal", "threads", "most"),
    [(2048**2, 32, 1, 1), (PIXELS, 600, 1, 1), (10**6 // 32, 32 * 3900, 32, 1), (262_144, 262_144, 1, 2)],
)
def test_a_fast_card_soon_takes_a_frame_in_few_launches(card, items, nominal, threads, most):
    run = card(1, threads)
    assert len(run(items, nominal)) <= 6
    run(items, nominal)
    assert len(run(items, nominal)) <= most


def test_quick_frames_seldom_wait_for_the_card_but_a_slowing_is_noticed(card, clock):
    run = card(1)
    for _ in range(1000):
        run(PIXELS, 250)
    assert clock.waits < 30  # in a second of frames
    slowed = [max(run(PIXELS, 250, lambda first, end: 2e5 * (end - first))) for _ in range(3)]
    assert slowed[0] > 0.8 and slowed[2] < 0.15


def test_the_host_never_runs_far_ahead_of_the_card(card, clock, monkeypatch):
    """A launch returns at once, and what has been queued cannot be dropped."""
    card(1)
    slicer, backlog = Slicer(), [0.0]

    def wait():
        clock.now += backlog[-1]
        backlog.append(0.0)

    def launch(first, end):
        clock.now += 1e-4
        backlog.append(backlog[-1] + 0.04 * (end - first) / 1000)

    monkeypatch.setattr(device, "synchronise", wait)
    for _ in range(500):
        list(slicer.run(launch, 1000, 1))
    assert 0.1 < max(backlog) < 0.4


def test_a_launch_that_waits_for_its_slowest_item_is_not_cut_ever_smaller(card):
    run = card(1)
    run(PIXELS, 500, least_seconds=0.2)
    assert len(run(PIXELS, 500, least_seconds=0.2)) <= 8


@pytest.mark.parametrize(("has_a_watchdog", "most"), [(True, 32), (False, 8)])
def test_nor_is_one_whose_slowest_item_takes_a_second(card, has_a_watchdog, most):
    run = card(1, has_a_watchdog=has_a_watchdog)
    assert max(len(run(PIXELS, 5e6, lambda *_: 0, least_seconds=1)) for _ in range(3)) <= most


def test_a_data_centres_card_is_not_measured_and_takes_a_cheap_deep_zoom_whole(card, monkeypatch):
    run = card(1, has_a_watchdog=False)
    monkeypatch.setattr(pacing, "speed", None)
    assert [len(run(PIXELS, 5e5, lambda first, end: 2000 * (end - first))) for _ in range(2)] == [3, 1]


def test_a_card_with_no_room_to_be_measured_is_taken_for_a_slow_one(monkeypatch):
    monkeypatch.setenv(device.MEMORY_CAP, "1")
    monkeypatch.setattr(driver, "float64_slowdown", lambda: 64)
    speed = pacing.speed.__wrapped__()
    assert 0 < 32 * speed.float64 == speed.float32 < 0.1


def test_compiling_is_not_taken_for_a_slow_device(clock, monkeypatch):
    def compile_and_launch():
        monkeypatch.setattr(launch, "compilations", launch.compilations + 1)
        clock.launch(5)

    pace = Pace(1000)
    pace.timed(1000, compile_and_launch)
    assert pace.allowed == 1000
    pace.timed(1000, lambda: clock.launch(5))
    assert pace.allowed == pytest.approx(20)


def between(first, end):
    return lambda given: given[end] - given[first]


def within(name, turns=lambda part: 1):
    return lambda given: (given[name]["end"] - given[name]["first"]) * turns(given[name])


def span(given):
    first, end = given["span"]
    start, stop = given["tracing"]["samples"] if "tracing" in given else (0, 1)
    return (end - first) * (stop - start)


def until_spent(given):
    return given["run"]["work"]


DIRECT = ("direct forces", "tiled forces")
PLANETS = {"substeps": 200}
LIT = {"width": 24, "height": 16, "light.samples": 12}
# A scene, the kernels that are to be slow, and the items in one of their launches.
SLOWED = {
    "classic fractal": (MANDELBROT, {}, "classic mandelbrot", between("first", "end")),
    "fractal": ("mandelbrot_seahorse", {}, "mandelbrot", between("first", "end")),
    "deep fractal": ("mandelbrot_abyss", {}, "perturbed", within("job")),
    "balls": (RAYMARCH, {}, "march", between("first", "end")),
    "shape": ("sculpt", {}, "trace", span),
    "paths": ("sculpt", LIT, "trace paths", span),
    "walks": (WALKS, {}, "d walks", lambda given: within("walks" if "walks" in given else "given")(given)),
    "disk": ("wos_disk", {}, "pixel walks", within("walks")),
    "stars": ("wos_heat_sink", {"mean_value_cache": False}, "stars walks", within("batch", lambda one: one["more"])),
    "direct": (DISK, {"substeps": 1}, DIRECT, within("share")),
    "tree": ("plummer", {"bodies": 2000, "solver": "tree", "substeps": 1}, "tree walk", within("share")),
    "few": ("nbody_planets", PLANETS | {"integrator": "leapfrog"}, "many steps", lambda given: given["count"]),
    "map": ("nbody_planets", PLANETS | {"integrator": "wisdom_holman"}, "planet steps", within("run")),
    "radau": ("nbody_planets", PLANETS | {"integrator": "radau15"}, "radau steps", until_spent),
    "hermite": ("nbody_planets", PLANETS | {"integrator": "hermite4"}, "hermite steps", until_spent),
    "ensemble": ("ensemble_jupiter", {}, "systems", lambda given: (given["end"] - given["first"]) * given["turns"]),
}


@pytest.mark.parametrize("case", SLOWED)
def test_a_slow_device_gets_short_launches_and_the_same_bytes(case, clock, monkeypatch):
    name, settings, kernel, items = SLOWED[case]
    scene = small(name, **settings)
    scene, channels = (
        (scene.for_channel("radiance"), ["radiance"]) if case == "paths" else (scene, like_channels(scene))
    )
    call, seconds_each = launch.Launcher.__call__, 1e-12

    def slowed(launcher, compiling, arguments):
        call(launcher, compiling, arguments)
        if launcher.name.endswith(kernel):
            clock.launch(seconds_each * items(dict(zip(launcher.parameters, arguments, strict=True))))

    monkeypatch.setattr(launch.Launcher, "__call__", slowed)
    usual = computed(scene, 1, channels=channels)
    # The longest of those launches is now to take 3 s, on a device that is as small as the scene.
    seconds_each, clock.launches = seconds_each * 3 / max(clock.launches), []
    if items is until_spent:
        seconds_each = 1e-4
    monkeypatch.setattr(pacing, "capacity", lambda _: Capacity(math.inf, 1, 1, has_a_watchdog=True))
    monkeypatch.setattr(pacing, "first_steps", lambda: 1)
    for stepper in (Stepper, Hermite):
        monkeypatch.setattr(stepper, "first_pairs", (1, 1))
    slow = computed(scene, 1, channels=channels)
    assert pacing.SECONDS / 2 < max(clock.launches) < 0.6
    assert len(clock.launches) < 30 + 4 * clock.now / pacing.SECONDS  # they have grown from their small start
    for channel in channels:
        assert slow.read_unrounded(channel).tobytes() == usual.read_unrounded(channel).tobytes()
