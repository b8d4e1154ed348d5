"""The picture of a problem in the plane."""

from collections.abc import Generator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.scenes.core.simulation import sample
from simloupe.scenes.oracle import Evidence
from simloupe.scenes.viewing.marks import Mark
from simloupe.scenes.viewing.projection import Projection
from simloupe.scenes.viewing.tools import ToolEffect, ToolUse
from simloupe.scenes.wos.field import FieldSimulation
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
from simloupe.scenes.wos.solver.pixels import MeanValueCache
from simloupe.scenes.wos.solver.probes import probe_at

_WALKS_DRAWN = 4
_SURVEYED = 8192  # pixels, whose totals the laws are given


class ProblemSimulation(FieldSimulation[Problem]):
    _probed: ProbeResult | None = None

    @cached_property
    def _cache(self) -> MeanValueCache | None:
        return MeanValueCache(self.parameters, self.pixels, self._walker) if self.parameters.mean_value_cache else None

    @cached_property
    def _painter(self) -> SolutionPainter:
        return SolutionPainter(self.values, self.pixels)

    def _means(self, out: DeviceArray) -> None:
        super()._means(self._cache.own if self._cache else out)
        if self._cache:
            self._cache.share(out)

    def context(self, evidence: Evidence) -> dict[str, Any]:
        survey = self.pixels.scattered(_SURVEYED)
        context = super().context(evidence) | {"survey": (survey, self.totals_at(self.totals[0], survey))}
        if self._cache:
            around = self._cache.around(evidence.cells)
            own = sample(self._cache.own, np.concatenate([around, around + self.parameters.cells]))
            context |= {"around": around, "own": own.reshape(2, -1)}
        return context

    def projection(self, channel: str, aspect: float) -> Projection:
        return Viewport(self.parameters, aspect).fit

    def marks(self, channel: str, aspect: float) -> Sequence[Mark]:
        viewport = Viewport(self.parameters, aspect)
        marks = list(outline_marks(viewport))
        if channel == "value" and self.parameters.look.arrows:
            marks += arrow_marks(viewport, self.values_of("value").at)
        if self._probed:
            marks += probe_marks(viewport, self._probed)
        return [*marks, *super().marks(channel, aspect)]

    def use(self, use: ToolUse, index: int, aspect: float) -> Generator[None, None, ToolEffect]:
        scene, viewport = self.parameters, Viewport(self.parameters, aspect)
        if use.tool != PROBE:
            return editing.edited(viewport, use)
        self._probed = None
        probe = probe_at(scene, viewport.point_at(use.places[0]))
        result = yield from self._clicked(probe)
        paths = ReferenceWalker(scene).paths(probe.start, probe.stream, _WALKS_DRAWN) if probe.known is None else []
        self._probed = ProbeResult(probe.start, result, paths)
        return ToolEffect(in_words(result))
