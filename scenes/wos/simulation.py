"""A problem's running mean, pixel by pixel."""

import math
from collections.abc import Generator, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.tiers import Tier
from simloupe.kernels.wos import estimates, stars
from simloupe.scenes.core.protocols import Snapshot
from simloupe.scenes.core.simulation import DeviceSlice, Simulation, sample
from simloupe.scenes.oracle import Evidence
from simloupe.scenes.viewing.marks import Label, Mark
from simloupe.scenes.viewing.projection import Projection
from simloupe.scenes.viewing.tools import ToolEffect, ToolUse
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
from simloupe.scenes.wos.solver.pixels import MeanValueCache, Pixels
from simloupe.scenes.wos.solver.walker import Walker, probe_at, probed

_FEWEST_TO_STOP_ON = 16  # walks; with fewer, a standard error is itself too unsure
_WALKS_DRAWN = 4


class ProblemSimulation(Simulation[Problem]):
    def __init__(self, parameters: Problem, tier: Tier, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        self.values = DeviceArray(len(estimates.PLANES) * parameters.cells)
        self._run_settings = parameters.run_settings()  # kept, since the outline's file may change
        self._batches = 0  # fewer than the frames, once the target has been reached
        self._least_earlier = math.inf  # of the errors on which the run could have stopped, and did not
        self._checkable = False  # whether the totals before the last batch are intact
        self._figures: dict[str, float] = {}
        self._solution = ""  # that the figures compare with
        self._probed: ProbeResult | None = None

    @cached_property
    def _walker(self) -> Walker:
        return Walker(self.parameters)

    @cached_property
    def _pixels(self) -> Pixels:
        return Pixels(self.parameters)

    @cached_property
    def _cache(self) -> MeanValueCache | None:
        wanted = self.parameters.mean_value_cache
        return MeanValueCache(self.parameters, self._pixels, self._walker) if wanted else None

    @cached_property
    def _painter(self) -> SolutionPainter:
        return SolutionPainter(self.values, self._pixels)

    @cached_property
    def _totals(self) -> list[DeviceArray]:
        """A frame writes new totals beside the last ones, so it can be abandoned, and its walks checked alone."""
        return [DeviceArray(len(stars.TOTALS) * max(self._pixels.count, 1), np.float64) for _ in range(2)]

    @property
    def _walks(self) -> int:
        return self._batches * self.parameters.walks_per_frame

    @property
    def _error(self) -> float:
        """No spread at all may only mean that no walk has yet found a small hot spot."""
        return (self._figures["rms_stderr"] or math.inf) if self._walks >= _FEWEST_TO_STOP_ON else math.inf

    def values_of(self, channel: str) -> DeviceSlice:
        return DeviceSlice(self.values, estimates.PLANES.index(channel) * self.parameters.cells, self.parameters.cells)

    def compute(self, index: int) -> Iterator[None]:
        scene = self.parameters
        usable = self._figures and self._least_earlier >= scene.target_error and self._batches <= index + 1
        complete = usable and (self._batches > index or self._error < scene.target_error)
        if complete and self._checkable:
            self._estimate()
        elif complete or not usable:
            self._batches, self._least_earlier = 0, math.inf
        while self._batches <= index and not self._error < scene.target_error:
            (latest, spare), walks = self._totals, range(self._walks, self._walks + scene.walks_per_frame)
            starts = self._pixels.starts, (latest, spare), 0, range(self._pixels.count)
            self._checkable = False
            yield from self._walker.walk(self.tier, *starts, walks)
            self._totals.reverse()
            self._checkable = True
            self._least_earlier, self._batches = min(self._least_earlier, self._error), self._batches + 1
            self._estimate()

    def _estimate(self) -> None:
        scene, pixels, cache, self._figures = self.parameters, self._pixels, self._cache, {}
        own = cache.own if cache else self.values
        estimates.means(self._totals[0], pixels.slots, own, scene.cells, pixels.count, self._walks)
        if cache:
            cache.share(self.values)
        self._figures = pixels.figures(self.values, self._totals[0], self._walks, scene.solution)
        self._solution = scene.solution

    def adapt(self, parameters: Problem) -> bool:
        """A new target keeps the walks that have been taken."""
        return parameters.run_settings() == self._run_settings

    def diagnostics(self, index: int) -> dict[str, float]:
        if self._solution != self.parameters.solution:
            self._estimate()
        return dict(self._figures)

    def conclusion(self) -> str:
        if not self._figures or not self._error < self.parameters.target_error:
            return ""
        target = self.parameters.target_error
        return (
            f"The standard error is {self._error:.3g}, below {target:g}, after {self._walks:,} walks from each pixel."
        )

    def snapshot(self) -> Snapshot:
        progress = np.array([self._batches, self._least_earlier])
        return {"totals": self._totals[0].read(), "earlier": self._totals[1].read(), "progress": progress}

    def restore(self, index: int, snapshot: Snapshot) -> bool:
        for array, name in zip(self._totals, ("totals", "earlier"), strict=True):
            array.write(snapshot[name])
        batches, self._least_earlier = snapshot["progress"].tolist()
        self._batches, self._checkable = int(batches), True
        self._estimate()
        target = self.parameters.target_error  # which may have changed since
        return bool(self._least_earlier >= target and (batches > index or self._error < target))

    def forget(self) -> None:
        """The next frame starts from no walks."""
        self._figures = {}

    def context(self, evidence: Evidence) -> dict[str, Any]:
        planes = np.arange(3)[:, None] * self._pixels.count + np.maximum(self._pixels.start_of[evidence.cells], 0)
        earlier = sample(self._totals[1], planes.ravel()).reshape(planes.shape)
        context = {"earlier": earlier * (self._batches > 1), "walks": self._walks}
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
            marks.append(Label((0.02, 0.08), f"Of {self._walks * self._pixels.count:,} walks, {' and '.join(lost)}"))
        return [*marks, self._painter.bar(self.parameters, channel, self.values_of(channel).first)]

    def use(self, use: ToolUse, index: int, aspect: float) -> Generator[None, None, ToolEffect]:
        scene, viewport = self.parameters, Viewport(self.parameters, aspect)
        if use.tool != PROBE:
            return editing.edited(viewport, use)
        self._probed = None
        probe = probe_at(scene, viewport.point_at(use.places[0]))
        result = yield from self._walker.estimate(self.tier, probe, self._walker.walks_for_a_click, 0.0)
        paths = ReferenceWalker(scene).paths(probe.start, probe.stream, _WALKS_DRAWN) if probe.known is None else []
        self._probed = ProbeResult(probe.start, result, paths)
        return ToolEffect(in_words(result))

    def probe(self, points: Sequence[tuple[float, float]], walks: int, error: float) -> Iterator[dict[str, float]]:
        return probed(self.parameters, self.tier, points, walks, error)
