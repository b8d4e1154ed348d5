"""Grids that advance by steps of time."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import TypeVar

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.tiers import Tier
from simloupe.scenes.core.grid import GridSimulation
from simloupe.scenes.core.protocols import Snapshot
from simloupe.scenes.settings.parameters import SteppedParameters

S = TypeVar("S", bound=SteppedParameters)


class SteppedSimulation(GridSimulation[S]):
    """Its author writes `step`. Starting, going back, abandoning a frame and resuming are done here."""

    def __init__(self, parameters: S, tier: Tier, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        self._spare = DeviceArray(self.values.size)
        self._steps: int | None = None  # that `values` has taken

    @abstractmethod
    def step(self, before: DeviceArray, after: DeviceArray) -> None:
        """Writes every cell of `after`. Each array holds one plane after another, row by row."""

    def compute(self, index: int) -> Iterator[None]:
        wanted = index * self.parameters.substeps
        if self._steps is None or self._steps > wanted:
            self.values.write(self.parameters.start())
            self._steps = 0
        while self._steps < wanted:
            self.step(self.values, self._spare)
            self.values, self._spare, self._steps = self._spare, self.values, self._steps + 1
            yield

    def snapshot(self) -> Snapshot:
        return {"values": self.values.read()}

    def restore(self, index: int, snapshot: Snapshot) -> bool:
        self.values.write(snapshot["values"])
        self._steps = index * self.parameters.substeps
        return True
