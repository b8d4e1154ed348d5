"""A simulation that can be scrubbed."""

from collections.abc import Iterator
from typing import Any

from simloupe.scenes.core.protocols import Snapshot
from simloupe.scenes.core.runner import Runner

_KEYFRAME_BYTES = 256 << 20
_BYTES_FOR_A_FRAME = 1 << 19  # reading a large state back makes a frame late, so it is done seldom


class Timeline:
    """Keeps keyframes of a run with state, so that going back need not start again. They thin out as memory fills."""

    def __init__(self, runner: Runner[Any]) -> None:
        self.runner = runner
        self._keyframes: dict[int, tuple[str, Snapshot]] = {}
        self._spacing = 32
        self._reached = -1

    def begin_at(self, other: Runner[Any]) -> bool:
        """Takes over another simulation's state, if that can be kept."""
        if other.index is None or not (snapshot := other.snapshot()):
            return False
        self._keyframes[other.index] = (other.made_with, snapshot)
        return True

    def resumes_at(self, index: int) -> int:
        """The frame that the way to this one starts from."""
        nearest = max((at for at in self._keyframes if at <= index), default=0)
        return self._reached if nearest <= self._reached <= index else nearest

    def compute(self, index: int) -> Iterator[None]:
        runner = self.runner
        if not runner.parameters.stateful or runner.index == index:
            yield from runner.compute(index)
            return
        # What lies ahead was made in another tier, and is no longer this run's future.
        if runner.made_with != runner.tier:
            self._keyframes = {at: kept for at, kept in self._keyframes.items() if at <= self._reached}
        nearest = max((at for at in self._keyframes if at <= index), default=-1)
        if nearest >= 0 and not nearest <= self._reached <= index:
            runner.made_with, snapshot = self._keyframes[nearest]
            runner.restore(nearest, snapshot)
        self._reached = index
        yield from runner.compute(index)
        if index - nearest >= self._spacing:
            self._keep(index)

    def _keep(self, index: int) -> None:
        if not (snapshot := self.runner.snapshot()):
            return
        self._keyframes[index] = (self.runner.made_with, snapshot)
        size = sum(array.nbytes for array in snapshot.values())
        self._spacing = max(self._spacing, size // _BYTES_FOR_A_FRAME)
        if len(self._keyframes) * size > _KEYFRAME_BYTES:
            self._keyframes = dict(sorted(self._keyframes.items())[1::2])
            self._spacing *= 2
