"""A simulation that can be scrubbed."""

from collections.abc import Iterator
from typing import Any

from simloupe.scenes.oracle import Numbers
from simloupe.scenes.simulation import Simulation

_KEYFRAME_BYTES = 256 << 20


class Timeline:
    """Keeps keyframes of a run with state, so that going back need not start again. They thin out as memory fills."""

    def __init__(self, simulation: Simulation[Any]) -> None:
        self.simulation = simulation
        self._keyframes: dict[int, tuple[str, dict[str, Numbers]]] = {}
        self._spacing = 32
        self._reached = -1

    def begin_at(self, other: Simulation[Any]) -> None:
        """Takes over another simulation's state."""
        if other.index is not None and other.parameters.stateful:
            self._keyframes[other.index] = (other.made_with, other.snapshot())

    def compute(self, index: int) -> Iterator[None]:
        simulation = self.simulation
        if not simulation.parameters.stateful or simulation.index == index:
            yield from simulation.compute(index)
            return
        # What lies ahead was made in another tier, and is no longer this run's future.
        if simulation.made_with != simulation.tier:
            self._keyframes = {at: kept for at, kept in self._keyframes.items() if at <= self._reached}
        nearest = max((at for at in self._keyframes if at <= index), default=-1)
        if nearest >= 0 and not nearest <= self._reached < index:
            simulation.made_with, snapshot = self._keyframes[nearest]
            simulation.restore(nearest, snapshot)
        self._reached = index
        yield from simulation.compute(index)
        if index - nearest >= self._spacing:
            self._keep(index)

    def _keep(self, index: int) -> None:
        snapshot = self.simulation.snapshot()
        self._keyframes[index] = (self.simulation.made_with, snapshot)
        if len(self._keyframes) * sum(array.nbytes for array in snapshot.values()) > _KEYFRAME_BYTES:
            self._keyframes = dict(sorted(self._keyframes.items())[1::2])
            self._spacing *= 2
