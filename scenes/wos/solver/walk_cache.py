"""A lattice's estimates on the device. Walk number n of a pixel reads set number n."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from simloupe.kernels import device
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.tiers import Tier
from simloupe.kernels.wos import stars
from simloupe.scenes.errors import InputError
from simloupe.scenes.wos.lattice import NARROWEST, PASSES, STRIDE, WIDEST, lattice_of, stream_of
from simloupe.scenes.wos.problem import Problem
from simloupe.scenes.wos.solver.walker import CacheLookup, Starts, Walker, on_device

_ENOUGH_FOR_A_CARD = 200_000  # walks at once. With fewer it only waits for the longest
_MOST_FRAMES_AHEAD = 24
_MOST_AT_ONCE = 1 << 23  # of 120 bytes each


class WalkCache:
    """Holds the sets of one or more frames. They follow from their numbers alone, so nothing need be saved."""

    def __init__(self, problem: Problem, walker: Walker, tier: Tier) -> None:
        self._walker, self._tier, lattice = walker, tier, lattice_of(problem)
        self.count, batch = lattice.points.shape[1], problem.walks_per_frame
        if self.count * batch > _MOST_AT_ONCE:
            raise InputError(
                f"A frame would hold {batch} sets of {self.count:,} estimates, and {_MOST_AT_ONCE:,} estimates are "
                "allowed. Lower walks_per_frame or cache_points, and take more frames."
            )
        frames = min(_ENOUGH_FOR_A_CARD * device.on_cuda() // max(self.count * batch, 1), _MOST_FRAMES_AHEAD)
        self._sets = batch * max(frames, 1)
        names, self._held = np.tile(np.arange(self.count), self._sets), range(0)
        self._starts = Starts.of(np.tile(lattice.points, self._sets), names, problem)._replace(turn=max(self.count, 1))
        self._whole, self._before, self._last = (
            DeviceArray(len(stars.TOTALS) * max(len(names), 1), np.float64) for _ in range(3)
        )
        self._numbers, self._lost = on_device(lattice.numbers, np.int32), np.zeros((2, self._sets))
        self._totals, self._totalled = np.zeros((2, self.count)), range(0)  # of whole walks, for the laws
        self._lattice = {
            "corner": lattice.corner.tolist(),
            "spacing": lattice.spacing,
            "columns": lattice.inside.shape[1],
            "half": lattice.half.tolist(),
            "narrowest": NARROWEST * lattice.spacing,
            "widest": WIDEST * lattice.spacing,
            "stride": STRIDE * lattice.spacing,
            "count": self.count,
        }

    def fill(self, numbers: range) -> Iterator[None]:
        if numbers.start in self._held:
            return
        first, among, self._held = numbers.start - numbers.start % self._sets, range(self.count * self._sets), range(0)
        self._lattice["first"] = first
        reading, totals = (
            CacheLookup(self._lattice | {"widest": 0.0, "stride": 1e9}, self._numbers, self._last),
            self._whole,
        )
        for turn in range(PASSES + 1):
            walks = self._starts, (None, totals), stream_of(turn), among, range(first, first + 1), reading
            yield from self._walker.walk(self._tier, *walks)
            reading = CacheLookup(self._lattice, self._numbers, totals)
            totals = self._last if (PASSES - turn) % 2 else self._before
        self._lost = self._whole.read(2 * len(among), 3 * len(among)).reshape(2, self._sets, self.count).sum(axis=2)
        self._held = range(first, first + self._sets)
        running = first == self._totalled.stop
        more = self._whole.read(2 * len(among)).reshape(2, self._sets, self.count).sum(axis=1)
        self._totals = self._totals + more if running else more
        self._totalled = range(self._totalled.start if running else first, self._held.stop)

    @property
    def reading(self) -> CacheLookup:
        return CacheLookup(self._lattice, self._numbers, self._last)

    def lost(self, numbers: range) -> tuple[int, int, int]:
        """The whole walks of those sets that were capped, that escaped, and in all."""
        capped, escaped = self._lost[:, numbers.start - self._held.start :][:, : len(numbers)].sum(axis=1)
        return int(capped), int(escaped), self.count * len(numbers)

    def context(self, numbers: range) -> dict[str, Any]:
        """Those sets' whole walks, and their estimates before the last pass and after it."""
        place = self.count * len(numbers), self.count * (numbers.start - self._held.start)
        stages = [one.read(*place).reshape(len(numbers), self.count) for one in (self._whole, self._before, self._last)]
        totals = self._totals, len(self._totalled)
        return {"cache": np.array(stages, np.float32), "cache_lost": self.lost(numbers), "cache_totals": totals}
