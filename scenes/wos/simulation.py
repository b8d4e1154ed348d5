"""The picture of a problem in the plane."""

from collections.abc import Generator, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.scenes.core.simulation import sample
from simloupe.scenes.oracle import Evidence, Numbers
from simloupe.scenes.viewing.axes import Axes
from simloupe.scenes.viewing.marks import Lines, Mark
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
from simloupe.scenes.wos.problem import FLUXES, PROBE, PROFILE, Problem
from simloupe.scenes.wos.solver.pixels import MeanValueCache
from simloupe.scenes.wos.solver.probes import probe_at
from simloupe.scenes.wos.solver.surveys import along_line, collect_lines
from simloupe.scenes.wos.solver.walk_cache import WalkCache
from simloupe.scenes.wos.solver.walker import CacheLookup

_WALKS_DRAWN, _POINTS_IN_A_PROFILE = 4, 65
_SURVEYED = 8192  # pixels, whose totals the laws are given


class ProblemSimulation(FieldSimulation[Problem]):
    _probed: ProbeResult | None = None
    _line: Numbers | None = None  # a profile's ends

    @cached_property
    def _cache(self) -> MeanValueCache | None:
        wanted = self.parameters.mean_value_cache and not self.parameters.cached
        return MeanValueCache(self.parameters, self.pixels, self.walker) if wanted else None

    @cached_property
    def _lattice(self) -> WalkCache | None:
        return WalkCache(self.parameters, self.walker, self.tier) if self.parameters.cached else None

    @property
    def _independent(self) -> int:
        return self._lattice.count if self._lattice else self.pixels.count

    def walk(self, totals: Sequence[DeviceArray], numbers: range, reading: CacheLookup | None = None) -> Iterator[None]:
        if self._lattice:
            yield from self._lattice.fill(numbers)
        yield from super().walk(totals, numbers, self._lattice.reading if self._lattice else None)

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
        if self._lattice:
            numbers = range(self.walks - self.parameters.walks_per_frame, self.walks)
            list(self._lattice.fill(numbers))  # as after a restore
            context |= self._lattice.context(numbers)
        return context

    def projection(self, channel: str, aspect: float) -> Projection:
        return Viewport(self.parameters, aspect).fit

    def axes(self, channel: str, index: int, aspect: float) -> Axes:
        return Viewport(self.parameters, aspect).axes()

    def marks(self, channel: str, aspect: float) -> Sequence[Mark]:
        viewport = Viewport(self.parameters, aspect)
        marks = list(outline_marks(viewport))
        if channel == "value" and self.parameters.look.arrows:
            marks += arrow_marks(viewport, self.values_of("value").at)
        if self._line is not None:
            marks.append(Lines(viewport.places(self._line), "#7df9ff", 2))
        if self._probed:
            marks += probe_marks(viewport, self._probed)
        return [*marks, *super().marks(channel, aspect)]

    def use(self, use: ToolUse, index: int, aspect: float) -> Generator[None, None, ToolEffect]:
        scene, viewport = self.parameters, Viewport(self.parameters, aspect)
        if use.tool == FLUXES:
            return (yield from self._show_fluxes())
        if use.tool == PROFILE:
            ends, walks = [viewport.point_at(place) for place in use.places], self._walks_for_a_click // 8
            profile = yield from collect_lines(
                along_line(self.walker, self.tier, ends, _POINTS_IN_A_PROFILE, walks, 0.0, False)
            )
            self._line = scene.boundary.outline.framed(np.array(ends))
            return ToolEffect(f"The profile has {len(profile)} points, of {walks:,} walks each.", profile=profile)
        if use.tool != PROBE:
            return editing.edited(viewport, use)
        self._probed = None
        probe = probe_at(scene, viewport.point_at(use.places[0]))
        result = yield from self._clicked(probe)
        paths = ReferenceWalker(scene).paths(probe.start, probe.stream, _WALKS_DRAWN) if probe.known is None else []
        self._probed = ProbeResult(probe.start, result, paths)
        return ToolEffect(in_words(result))
