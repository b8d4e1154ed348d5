"""Making all that an export needs of one frame."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simloupe.export.job import Cancelled, Job
from simloupe.export.painter import Painter
from simloupe.kernels import device
from simloupe.scenes.core import protocols
from simloupe.scenes.oracle import Evidence, Numbers, Oracle
from simloupe.verify.sampling import routine_cells, sampled_cells
from simloupe.verify.verdict import Verdict, judge


@dataclass(frozen=True)
class ExportFrame:
    """One frame's values, picture and evidence, on their way to being written and checked."""

    index: int
    device: device.Device
    values: Numbers | None
    picture: NDArray[np.uint8] | None
    diagnostics: dict[str, Any]
    evidence: Evidence | None
    on_the_way: tuple[Verdict, ...]  # of its steps or keyframes, the first, and any that did not pass


class FrameMaker:
    def __init__(self, job: Job) -> None:
        self._job = job
        self.device = device.start(job.backend)
        scene, pictures = job.scene, job.pictures
        self._shown = pictures.channel or scene.parameters.picture_channel
        self._painter = Painter(pictures.size_for(scene), pictures.supersample) if pictures.wanted else None
        shown = pictures.frames_of(scene.parameters.frames)
        # A painter may keep what it chose for a run's first frame, such as a scale.
        self._painted = range(shown.stop) if scene.parameters.stateful else shown
        if job.checked_scene == job.pictured_scene:
            channels = [job.channel] * bool(job.directory) + [self._shown] * pictures.wanted or [job.channel]
            self.runner = self._pictured = job.checked_scene.runner(job.tier, channels)
        else:
            self.runner = scene.runner(job.tier, [job.channel])
            self._pictured = job.pictured_scene.runner(job.tier, [self._shown])
        self._on_the_way: list[Verdict] = []
        self._movie: protocols.KeyframeMovie | None = None
        pictured, whole_frames = self._pictured.simulation, job.directory or pictures.png or job.cluster
        if pictures.wanted and not whole_frames and isinstance(pictured, protocols.MakesMovies):
            self._movie = pictured.movie(self._shown, None if job.verify == "off" else self._check_keyframe)
        if job.verify == "steps" and isinstance(self.runner.simulation, protocols.ReportsSteps):
            self._oracle = job.checked_scene.oracle()
            self.runner.simulation.after_step = self._check_step

    def make(self, index: int, cancelled: Cancelled = lambda: False) -> ExportFrame | None:
        job, runner = self._job, self.runner
        self._on_the_way, painter = [], self._painter if index in self._painted else None
        for one in [self._movie] if self._movie else [runner, self._pictured] if painter else [runner]:
            if cancelled() or any(cancelled() for _ in one.compute(index)):
                return None
        runner.stop_at_a_fault()
        pictured = painter and self._pictured.simulation
        if isinstance(pictured, protocols.Converging) and any(cancelled() for _ in pictured.converge(self._shown)):
            return None
        if self._movie and self._painter:
            picture = self._painter.paint(self._movie, self._shown)
            return ExportFrame(index, self.device, None, picture, {}, None, tuple(self._on_the_way))
        return ExportFrame(
            index,
            self.device,
            values=runner.read(job.channel) if job.directory else None,
            picture=painter.paint(self._pictured.simulation, self._shown) if painter else None,
            diagnostics=runner.diagnostics(),
            evidence=runner.evidence(routine_cells(job.checked_scene, index)) if job.verify != "off" else None,
            on_the_way=tuple(self._on_the_way),
        )

    def _check_step(self, index: int) -> None:
        cells = sampled_cells(self.runner.parameters, index)
        self._check(self._oracle, self.runner.evidence(cells, index))

    def _check_keyframe(self, evidence: Evidence) -> None:
        assert self._movie
        self._check(self._movie.oracle, evidence)

    def _check(self, oracle: Oracle[Any], evidence: Evidence) -> None:
        verdict = judge(oracle, evidence)
        if verdict.status != "passed" or not self._on_the_way:
            self._on_the_way.append(verdict)
