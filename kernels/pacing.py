"""Sizing launches by measured time, so that work can be dropped and no launch nears a display's watchdog.

Work is counted in nominal steps, which say only how launches of one kernel compare. The clock says how long they take.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from time import perf_counter
from typing import NamedTuple

from simloupe.kernels import device, driver, launch, limits, timing
from simloupe.kernels.timing import Speed

Launch = Callable[[int, int], None]  # computes a range of items
SECONDS = 0.1  # that a launch should take
_PATIENCE = 5  # it may take so many times as long, where a shorter one would leave the device part empty
_GROWTH = 4
_SECONDS_TRUSTED = 0.25  # after which a quick launch is timed again
_REFERENCE_FLOPS, _REFERENCE_FLOAT64_SLOWDOWN, _REFERENCE_THREADS = 6e13, 2, 1 << 18  # an H100's
_SHARE_WITH_NO_ROOM = 0.02  # a card that is too full to be measured is taken for a slow one
_FEWEST_CPU_SLICES = 32


class Capacity(NamedTuple):
    most_steps: float  # in a launch, however cheap earlier items were: the next ones may cost all that they can
    full: int  # threads that keep the device busy
    least: int  # with fewer, a launch would only wait for its slowest
    has_a_watchdog: bool


@cache
def speed() -> Speed:
    """Of the card. It is measured once, when it is first needed."""
    began = perf_counter()
    share = _SHARE_WITH_NO_ROOM
    with suppress(MemoryError), timing.recording(timing.Timings(whole=False)):
        share = limits.flops_of_the_card(briefly=True) / _REFERENCE_FLOPS
    if timing.active:  # like compiling, it is no part of a frame's own cost
        timing.active.add(timing.COMPILE, began)
    return Speed(share, share * _REFERENCE_FLOAT64_SLOWDOWN / driver.float64_slowdown())


def capacity(float64: bool) -> Capacity:
    if not (running := device.current()).is_cuda:
        return Capacity(4e8 * running.threads, 64 * running.threads, 4 * running.threads, has_a_watchdog=False)
    if running.quick_float64 and not running.has_a_watchdog:  # a data centre's card, which need not be measured
        return Capacity(math.inf, _REFERENCE_THREADS, _REFERENCE_THREADS, has_a_watchdog=False)
    share = speed().float64 if float64 else speed().float32
    full = max(int(share * _REFERENCE_THREADS), 4096)
    return Capacity(share * 2e11, full, full // 4, has_a_watchdog=True)


def first_steps() -> float:
    """So few that the slowest device is soon done with them."""
    return 1e8 if device.on_cuda() else 1e7 * device.current().threads


class Pace:
    """The work that fits in one launch of a kernel. It starts small, and grows or shrinks by the clock."""

    def __init__(self, first: float) -> None:
        self.allowed = first
        self._seconds_each = self._timed_at = 0.0  # of the last launch that was timed
        self._queued = 0.0  # the seconds of work that have been launched since, of which a card may have done none
        self._trusted = False

    def timed(self, work: float, do: Callable[[], object], whole: bool = False) -> None:
        """Timing waits for the device. So a `whole` job that was quick a moment ago is left to run while we go on."""
        recent = self._trusted and max(perf_counter() - self._timed_at, self._queued) < _SECONDS_TRUSTED
        if whole and recent and (expected := work * self._seconds_each) < SECONDS / 2:
            self._queued += expected
            do()
        elif seconds := _seconds_of(do):
            self._learn(work, seconds)

    def spend(self, do: Callable[[], object], ran_out: Callable[[], bool]) -> None:
        """For a kernel that is given all that is `allowed`, and stops by itself if that runs out."""
        if (seconds := _seconds_of(do)) and (seconds > SECONDS or ran_out()):
            self._learn(self.allowed, seconds)

    def repeats(self, items: int, steps_each: float) -> int:
        """How many turns every item can take in one launch, and at least one."""
        return max(int(self._most_steps() / max(items * steps_each, 1)), 1)

    def _most_steps(self) -> float:
        return self.allowed

    def _learn(self, work: float, seconds: float) -> None:
        work = max(work, 1.0)
        self.allowed = max(self.allowed, _GROWTH * work)
        if seconds > SECONDS / _GROWTH:  # a shorter time may be mostly the cost of launching
            self.allowed = max(min(self.allowed, work * SECONDS / seconds), 1.0)
        self._seconds_each, self._timed_at, self._queued, self._trusted = seconds / work, perf_counter(), 0.0, True


class Slicer(Pace):
    """Cuts items that are computed side by side into ranges. Each item takes so many `threads`."""

    def __init__(self, threads: int = 1, float64: bool = False) -> None:
        super().__init__(first_steps())
        self._threads, self._float64 = threads, float64

    def run(self, compute: Launch, items: int, steps_each: float, done: int = 0) -> Iterator[None]:
        """It yields after each launch."""
        while done < items:
            done = self.take(compute, items, steps_each, done)
            yield

    def take(self, compute: Launch, items: int, steps_each: float, done: int) -> int:
        """Launches the next range, and gives its end."""
        left = items - done
        count = math.ceil(left / math.ceil(left / self.size(items, steps_each)))  # a small remainder would time badly
        self.timed(count * steps_each, lambda: compute(done, done + count), whole=count == items)
        return done + count

    def size(self, items: int, steps_each: float) -> int:
        """The most of those items for one launch."""
        if items * steps_each <= min(self.allowed, first_steps()):  # so a first picture need not wait for `speed`
            return items
        room, affordable = capacity(self._float64), self.allowed / steps_each
        full = room.full / self._threads
        most = max(room.most_steps / steps_each, full, 0 if room.has_a_watchdog else items / _FEWEST_CPU_SLICES)
        wanted = max(min(affordable, most), min(_PATIENCE * affordable, full), room.least / self._threads)
        return math.ceil(wanted)

    def _most_steps(self) -> float:
        return min(self.allowed, capacity(self._float64).most_steps) if self.allowed > first_steps() else self.allowed

    def longest_repeats(self, items: int, steps_each: float) -> int:
        """As `repeats`, for only the items that fill the device. Some kernels gain from many turns in a launch."""
        return self.repeats(min(items, capacity(self._float64).full // self._threads), steps_each / _PATIENCE)


def _seconds_of(do: Callable[[], object]) -> float | None:
    """None if it had a kernel to compile."""
    device.synchronise()
    compiled, began = launch.compilations, perf_counter()
    do()
    device.synchronise()
    return perf_counter() - began if launch.compilations == compiled else None
