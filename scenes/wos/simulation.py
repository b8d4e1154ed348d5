"""A problem's running mean, pixel by pixel."""

import math
from collections.abc import Generator, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from simloupe.kernels import device
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.tiers import Tier
from simloupe.kernels.wos import stars
from simloupe.scenes.core.simulation import sample
from simloupe.scenes.oracle import Evidence
from simloupe.scenes.viewing.marks import Label, Mark
from simloupe.scenes.viewing.projection import Projection
from simloupe.scenes.viewing.tools import ToolEffect, ToolUse
from simloupe.scenes.wos.oracle.extremes import extremes_of
from simloupe.scenes.wos.oracle.walks import ReferenceWalker
from simloupe.scenes.wos.pictures import editing
from simloupe.scenes.wos.pictures.annotations import (
    ProbeResult,
    Viewport,
    arrow_marks,
    in_words,
    outline_marks,
    probe_marks,
)
from simloupe.scenes.wos.pictures.colouring import SolutionPainter
from simloupe.scenes.wos.problem import PROBE, Problem
from simloupe.scenes.wos.solver.pixels import MeanValueCache, ProblemPixels
from simloupe.scenes.wos.solver.probes import MISSED, estimated, probe_at, probed
from simloupe.scenes.wos.solver.running_mean import RunningMean
from simloupe.scenes.wos.solver.walker import Walker

_FEWEST_TO_STOP_ON = 16  # walks; with fewer, a standard error is itself too unsure
_WALKS_DRAWN = 4
_SURVEYED = 8192  # pixels, whose totals the laws are given


class ProblemSimulation(RunningMean[Problem]):
    totalled = stars.TOTALS

    def __init__(self, parameters: Problem, tier: Tier, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        self._run_settings = parameters.run_settings()  # kept, since the outline's file may change
        self._figures: dict[str, float] = {}
        self._solution = ""  # that the figures compare with
        self._probed: ProbeResult | None = None

    @cached_property
    def pixels(self) -> ProblemPixels:
        return ProblemPixels(self.parameters)

    @cached_property
    def _walker(self) -> Walker:
        return Walker(self.parameters)

    @cached_property
    def _cache(self) -> MeanValueCache | None:
        return MeanValueCache(self.parameters, self.pixels, self._walker) if self.parameters.mean_value_cache else None

    @cached_property
    def _painter(self) -> SolutionPainter:
        return SolutionPainter(self.values, self.pixels)

    @property
    def target(self) -> float:
        return self.parameters.target_error

    def walk(self, totals: Sequence[DeviceArray], numbers: range) -> Iterator[None]:
        earlier = totals[0] if numbers.start else None
        return self._walker.walk(
            self.tier, self.pixels.starts, (earlier, totals[1]), 0, range(self.pixels.count), numbers
        )

    def estimate(self, out: DeviceArray) -> None:
        super().estimate(self._cache.own if self._cache else out)
        if self._cache:
            self._cache.share(out)
        self._figures = self.pixels.figures(out, self.totals[0], self.walks, self.parameters.solution)
        self._solution = self.parameters.solution
        self.error = self._trusted(self._figures["rms_stderr"]) if self.walks >= _FEWEST_TO_STOP_ON else math.inf

    def _trusted(self, stderr: float) -> float:
        return max(stderr, self._unseen / self.walks) if self.parameters.stopping == "bounded" else stderr or math.inf

    @cached_property
    def _unseen(self) -> float:
        """The RMS error of one walk from each pixel, if a few of them met the most that a walk can."""
        return extremes_of(self.parameters).swing * math.sqrt(MISSED / max(self.pixels.count, 1))

    def adapt(self, parameters: Problem) -> bool:
        """A new target keeps the walks that have been taken."""
        return parameters.run_settings() == self._run_settings

    def diagnostics(self, index: int) -> dict[str, float]:
        if self._solution != self.parameters.solution:
            self.estimate(self.values)
        return dict(self._figures)

    def conclusion(self) -> str:
        walks = f"after {self.walks:,} walks from each pixel"
        return f"The standard error is {self.error:.3g}, below {self.target:g}, {walks}." * (self.error < self.target)

    def context(self, evidence: Evidence) -> dict[str, Any]:
        survey = self.pixels.scattered(_SURVEYED)
        context = super().context(evidence) | {"survey": (survey, self.totals_at(self.totals[0], survey))}
        context["lost"] = self._figures["capped_walks"], self._figures["escaped_walks"], self.walks * self.pixels.count
        if self._cache:
            around = self._cache.around(evidence.cells)
            own = sample(self._cache.own, np.concatenate([around, around + self.parameters.cells]))
            context |= {"around": around, "own": own.reshape(2, -1)}
        return context

    def projection(self, channel: str, aspect: float) -> Projection:
        return Viewport(self.parameters, aspect).fit

    def paint(self, channel: str, canvas: DeviceArray, width: int, height: int) -> None:
        self._painter.paint(self.parameters, channel, self.values_of(channel).first, canvas, width, height)

    def marks(self, channel: str, aspect: float) -> Sequence[Mark]:
        viewport = Viewport(self.parameters, aspect)
        marks = list(outline_marks(viewport))
        if channel == "value" and self.parameters.look.arrows:
            marks += arrow_marks(viewport, self.values_of("value").at)
        if self._probed:
            marks += probe_marks(viewport, self._probed)
        lost = [f"{count:,} {how}" for how in ("capped", "escaped") if (count := self._figures.get(f"{how}_walks"))]
        if lost:
            marks.append(Label((0.02, 0.08), f"Of {self.walks * self.pixels.count:,} walks, {' and '.join(lost)}"))
        return [*marks, self._painter.bar(self.parameters, channel, self.values_of(channel).first)]

    def use(self, use: ToolUse, index: int, aspect: float) -> Generator[None, None, ToolEffect]:
        scene, viewport = self.parameters, Viewport(self.parameters, aspect)
        if use.tool != PROBE:
            return editing.edited(viewport, use)
        self._probed = None
        probe = probe_at(scene, viewport.point_at(use.places[0]))
        walks = 1 << 20 if device.on_cuda() else 4096 if scene.boundary.mixed else 32768
        result = yield from estimated(self._walker, self.tier, probe, walks, 0.0)
        paths = ReferenceWalker(scene).paths(probe.start, probe.stream, _WALKS_DRAWN) if probe.known is None else []
        self._probed = ProbeResult(probe.start, result, paths)
        return ToolEffect(in_words(result))

    def probe(self, points: Sequence[tuple[float, ...]], walks: int, error: float) -> Iterator[dict[str, Any]]:
        return probed(self.parameters, self.tier, points, walks, error)
