"""What is asked of a picture in the plane besides: its shared estimates, and the mean value property."""

from dataclasses import replace

import numpy as np

from simloupe.scenes.expressions import formula
from simloupe.scenes.oracle import Cells, Evidence, Law, Numbers
from simloupe.scenes.wos import stencils
from simloupe.scenes.wos.lattice import lattice_of
from simloupe.scenes.wos.oracle.field import FieldOracle
from simloupe.scenes.wos.oracle.laws import mean_value_laws
from simloupe.scenes.wos.oracle.paths import Reader
from simloupe.scenes.wos.oracle.rounding import ROUNDING
from simloupe.scenes.wos.oracle.walk_cache import ReferenceReader, cache_law
from simloupe.scenes.wos.oracle.walks import ReferenceWalker
from simloupe.scenes.wos.problem import Problem


class ProblemOracle(FieldOracle[Problem]):
    """The oracle of a problem in the plane."""

    def caveat(self, tier: str, channel: str) -> str:
        if self.parameters.cached:
            return "most of the cache's estimates are taken as given"
        return "each pixel's mean takes its neighbours' own estimates as given" * self.parameters.mean_value_cache

    def _reader(self, walker: ReferenceWalker, evidence: Evidence, first: int) -> Reader | None:
        return ReferenceReader(walker, evidence.context["cache"][2], first) if self.parameters.cached else None

    def _enclosed(self, walker: ReferenceWalker, points: Numbers) -> tuple[Numbers, Numbers]:
        odd = walker.dirichlet.crossed_leftwards(points) ^ walker.walls.crossed_leftwards(points)
        return odd ^ self.parameters.exterior, np.zeros_like(odd)

    def _estimates(
        self, walker: ReferenceWalker, evidence: Evidence, among: Cells, sums: Numbers
    ) -> tuple[Numbers, Numbers]:
        means, doubts = super()._estimates(walker, evidence, among, sums)
        if self.parameters.mean_value_cache and not self.parameters.cached:
            means[:2], doubts[:2] = self._shared(walker, evidence, among, means[:2], doubts[:2])
        return means, doubts

    def _shared(
        self, walker: ReferenceWalker, evidence: Evidence, among: Cells, own: Numbers, doubts: Numbers
    ) -> tuple[Numbers, Numbers]:
        scene, cells = self.parameters, evidence.cells[among]
        points, decay = self.parameters.points_of(cells).astype(np.float32), scene.screening * scene.pixel**2
        levels = stencils.levels(
            np.minimum(walker.dirichlet.closest(points)[0], walker.walls.closest(points)[0]),
            scene.pixel,
            decay,
        )
        for_values, for_source = (
            grids[levels].reshape(len(cells), -1).astype(float) for grids in stencils.stencils(decay)
        )
        steps = np.arange(-stencils.REACH, stencils.REACH + 1)
        others = cells[:, None] + (steps[:, None] * scene.width + steps).ravel()
        others = np.where((for_values != 0) | (for_source != 0), others, cells[:, None])
        estimates = evidence.context["own"][:, np.searchsorted(evidence.context["around"], others)].astype(float)
        estimates[:, :, others.shape[1] // 2] = own
        outline = scene.boundary.outline
        source = (
            formula(scene.source)(*outline.placed(self.parameters.points_of(others).T).T)
            * (scene.pixel * outline.unit) ** 2
        )
        terms = np.concatenate([for_values * estimates[0], np.where(for_source, for_source * source, 0)], axis=1)
        stderr = np.sqrt(np.square(for_values * estimates[1]).sum(axis=1))
        rounding = ROUNDING * np.stack([np.abs(terms).sum(axis=1), stderr])
        return np.stack([terms.sum(axis=1), stderr]), doubts * for_values[:, others.shape[1] // 2] + rounding

    def laws(self, evidence: Evidence) -> list[Law]:
        scene, context, laws = self.parameters, evidence.context, super().laws(evidence)
        (capped, escaped, walks), (cells, totals) = context.get("cache_lost", context["lost"]), context["survey"]
        lost = (capped + escaped) / max(walks, 1)
        laws += mean_value_laws(scene, scene.points_of(cells), totals, context["walks"], lost, scene.cached)
        if scene.cached:
            walker = ReferenceWalker(scene, evidence.tier == "exact")
            laws += cache_law(walker, context["cache"], context["walks"] - scene.walks_per_frame)
            totals, sets = context["cache_totals"]
            whole = mean_value_laws(scene, lattice_of(scene).points, totals, sets, lost)
            laws += [replace(law, name=f"in the cache, {law.name}") for law in whole]
        return laws
