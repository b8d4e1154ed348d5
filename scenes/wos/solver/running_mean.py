"""A picture that is the mean of more walks with every frame, whichever kernel takes them."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.tiers import EXACT, Tier
from simloupe.kernels.wos import estimates
from simloupe.scenes.core.arithmetic import Arithmetic
from simloupe.scenes.core.grid import GridSimulation
from simloupe.scenes.core.protocols import Snapshot
from simloupe.scenes.core.simulation import sample
from simloupe.scenes.oracle import Cells, Evidence, Numbers
from simloupe.scenes.wos.parameters import WalkPicture
from simloupe.scenes.wos.solver.pixels import Pixels

_P = TypeVar("_P", bound=WalkPicture)


class RunningMean(GridSimulation[_P]):
    """A frame writes new totals beside the last ones, so it can be abandoned, and its walks checked alone."""

    totalled: ClassVar[tuple[str, ...]]  # the planes of the totals

    def __init__(self, parameters: _P, tier: Tier, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        self._batches = 0  # fewer than the frames, once the target has been reached
        self._least_earlier = math.inf  # of the errors on which the run could have stopped, and did not
        self._checkable = False  # whether the totals before the last batch are intact
        self.error = math.inf

    @property
    @abstractmethod
    def pixels(self) -> Pixels: ...

    @abstractmethod
    def walk(self, totals: Sequence[DeviceArray], numbers: range) -> Iterator[None]:
        """Sets the second totals to the first plus each pixel's walks with those numbers."""

    @property
    def target(self) -> float:
        """Frames add no walks once `error`, which `estimate` may set, is below it."""
        return 0.0

    @cached_property
    def totals(self) -> list[DeviceArray]:
        """The latest, and those before."""
        return [DeviceArray(len(self.totalled) * max(self.pixels.count, 1), np.float64) for _ in range(2)]

    @property
    def walks(self) -> int:
        return self._batches * self.parameters.walks_per_frame

    def forget(self) -> None:
        """The next frame starts from no walks."""
        self._batches, self._least_earlier, self.error = 0, math.inf, math.inf

    def _gives(self, index: int) -> bool:
        """Whether the totals are those of that frame. The target may have changed since they were made."""
        return self._least_earlier >= self.target and (self._batches > index or self.error < self.target)

    def compute(self, index: int) -> Iterator[None]:
        too_far = self._batches > index + 1 or self._least_earlier < self.target
        if too_far or (self._gives(index) and not self._checkable):
            self.forget()
        elif self._gives(index):
            self.estimate(self.values)
        while not self._gives(index):
            self._checkable = False
            yield from self.walk(self.totals, range(self.walks, self.walks + self.parameters.walks_per_frame))
            self.totals.reverse()
            self._checkable = True
            self._least_earlier, self._batches = min(self._least_earlier, self.error), self._batches + 1
            self.estimate(self.values)

    def estimate(self, out: DeviceArray) -> None:
        sizes = self.parameters.cells, self.pixels.count, self.walks
        EXACT.launch(estimates.means, self.totals[0], self.pixels.starts_on_device, out, *sizes)

    def arithmetic(self, tier: str, index: int) -> Arithmetic:
        return Arithmetic("float32", "Each pixel's walks are summed in float64.")

    def snapshot(self) -> Snapshot:
        progress = np.array([self._batches, self._least_earlier])
        return {"totals": self.totals[0].read(), "earlier": self.totals[1].read(), "progress": progress}

    def restore(self, index: int, snapshot: Snapshot) -> bool:
        for array, name in zip(self.totals, ("totals", "earlier"), strict=True):
            array.write(snapshot[name])
        batches, self._least_earlier = map(float, snapshot.get("progress", (index + 1, math.inf)))
        self._batches, self._checkable = int(batches), True
        self.estimate(self.values)
        return self._gives(index)

    def totals_at(self, totals: DeviceArray, cells: Cells) -> Numbers:
        places = np.arange(3)[:, None] * self.pixels.count + np.maximum(self.pixels.start_of[cells], 0)
        return sample(totals, places.ravel()).reshape(places.shape) if len(cells) else places

    def context(self, evidence: Evidence) -> dict[str, Any]:
        return {"earlier": self.totals_at(self.totals[1], evidence.cells) * (self._batches > 1), "walks": self.walks}
