"""Making a run with state on a cluster, whose workers each keep some of its rows."""

from collections.abc import Sequence
from typing import Any

from simloupe.export.job import Job
from simloupe.export.maker import ExportFrame, FrameMaker
from simloupe.scenes.core.protocols import Divisible, Snapshot
from simloupe.scenes.core.runner import Runner
from simloupe.verify.sampling import routine_cells


class RowMaker(FrameMaker):
    """A worker's maker, which steps some of a frame's rows and can join every worker's into the frame."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._parts: dict[tuple[int, int], Runner[Any]] = {}

    def share(self, index: int, part: int, parts: int, _earlier: object) -> Snapshot:
        """Its last argument makes it wait for the frame before. A part that is new here is made from the start."""
        job = self._job
        if (part, parts) not in self._parts:
            self._parts[part, parts] = job.scene.runner(job.tier, [job.channel])
            self._parts[part, parts].simulation.confine(part, parts)
        (runner := self._parts[part, parts]).seek(index)
        share: Snapshot = runner.simulation.share(routine_cells(job.scene, index))
        return share

    def join(self, index: int, shares: Sequence[Snapshot]) -> ExportFrame | None:
        assert isinstance(self.runner.simulation, Divisible)
        self.runner.simulation.join(index, shares)
        self.runner.index = index
        return self.make(index)
