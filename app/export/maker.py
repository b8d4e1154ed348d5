"""Making all that an export needs of one frame."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simloupe.export.job import Cancelled, Job
from simloupe.export.painter import Painter
from simloupe.kernels import device
from simloupe.scenes.oracle import Evidence, Numbers
from simloupe.verify.sampling import sampled_cells
from simloupe.verify.verdict import Verdict, judge


@dataclass(frozen=True)
class Made:
    index: int
    device: device.Device
    values: Numbers | None
    picture: NDArray[np.uint8] | None
    diagnostics: dict[str, Any]
    evidence: Evidence | None
    failed_step: Verdict | None


class FrameMaker:
    def __init__(self, job: Job) -> None:
        self._job = job
        self.device = device.start(job.backend)
        scene, pictures = job.scene, job.pictures
        self._shown = pictures.channel or scene.parameters.picture_channel
        self._painter = Painter(pictures.size_for(scene), pictures.supersample) if pictures.wanted else None
        if job.checked_scene == job.pictured_scene:
            channels = [job.channel] * bool(job.directory) + [self._shown] * pictures.wanted
            self.simulation = self._pictured = job.checked_scene.simulation(job.tier, channels)
        else:
            self.simulation = scene.simulation(job.tier, [job.channel])
            self._pictured = job.pictured_scene.simulation(job.tier, [self._shown])
        self._failed_step: Verdict | None = None
        if job.verify == "steps":
            self._oracle = job.checked_scene.oracle()
            self.simulation.after_step = self._check_step

    def make(self, index: int, cancelled: Cancelled = lambda: False) -> Made | None:
        job, simulation = self._job, self.simulation
        self._failed_step = None
        for one in (simulation, self._pictured):
            if cancelled() or any(cancelled() for _ in one.compute(index)):
                return None
        return Made(
            index,
            self.device,
            values=simulation.read(job.channel) if job.directory else None,
            picture=self._painter.paint(self._pictured, self._shown) if self._painter else None,
            diagnostics=simulation.diagnostics(),
            evidence=simulation.evidence(sampled_cells(simulation.parameters, index)) if job.verify != "off" else None,
            failed_step=self._failed_step,
        )

    def _check_step(self, index: int) -> None:
        cells = sampled_cells(self.simulation.parameters, index)
        verdict = judge(self._oracle, self.simulation.evidence(cells, index))
        if not verdict.passed and self._failed_step is None:
            self._failed_step = verdict
