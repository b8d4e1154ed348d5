"""A problem's frame is judged by the walks that it added, taken again on the host, and by a known solution."""

import math
from collections.abc import Mapping

import numpy as np

from simloupe.scenes.expressions import formula
from simloupe.scenes.oracle import Accuracy, Cells, Evidence, Expectation, Law, Numbers, Oracle
from simloupe.scenes.wos import stencils
from simloupe.scenes.wos.oracle.laws import maximum_principle, mean_value_laws
from simloupe.scenes.wos.oracle.rounding import ROUNDING
from simloupe.scenes.wos.oracle.statistics import STANDARD_ERRORS, earlier_totals, finished_walks, mean_and_variance
from simloupe.scenes.wos.oracle.walks import ReferenceWalker
from simloupe.scenes.wos.problem import Problem

_WALKS_AT_ONCE = 8192
_FEWEST_WALKS, _FEWEST_CELLS = 16, 32  # for statistics


class ProblemOracle(Oracle[Problem]):
    def seconds_for_a_cell(self, tier: str) -> float:
        boundary = self.parameters.boundary
        return self.parameters.walks_per_frame * (1 + 12 * boundary.mixed) * (1e-5 + 2e-6 * math.sqrt(boundary.count))

    def caveat(self, tier: str, channel: str) -> str:
        return "each pixel's mean takes its neighbours' own estimates as given" * self.parameters.mean_value_cache

    def _centres(self, cells: Cells) -> Numbers:
        (x, y), (row, column) = self.parameters.centres(), np.divmod(cells, self.parameters.width)
        return np.stack([x[column], y[row]])

    def expect(self, evidence: Evidence) -> Mapping[str, Expectation]:
        earlier = earlier_totals(evidence)
        walker, points = ReferenceWalker(self.parameters, evidence.tier == "exact"), self._centres(evidence.cells)
        enclosed = walker.dirichlet.crossed_leftwards(points) ^ walker.walls.crossed_leftwards(points)
        inside = np.flatnonzero(enclosed ^ self.parameters.exterior)
        expected, allowed = np.full((3, len(evidence.cells)), np.nan), np.zeros((3, len(evidence.cells)))
        together = max(_WALKS_AT_ONCE // self.parameters.walks_per_frame, 1)
        for among in (inside[at : at + together] for at in range(0, len(inside), together)):
            means, doubts = self._own(walker, evidence, evidence.cells[among], earlier[:, among])
            if self.parameters.mean_value_cache:
                means[:2], doubts[:2] = self._shared(walker, evidence, among, means[:2], doubts[:2])
            expected[:, among], allowed[:, among] = means, doubts
        return {
            channel: Expectation.of(values.astype(np.float32), doubts)
            for channel, values, doubts in zip(Problem.channels, expected, allowed, strict=True)
        }

    def _own(self, walker: ReferenceWalker, evidence: Evidence, cells: Cells, sums: Numbers) -> tuple[Numbers, Numbers]:
        """Adds the frame's own walks to the totals that it started from."""
        scene = self.parameters
        batch, count = scene.walks_per_frame, (evidence.index + 1) * scene.walks_per_frame
        count = min(count, evidence.context["walks"]) if scene.target_error else count
        numbers = np.arange(count - batch, count).repeat(len(cells))
        walks = walker.walk(np.tile(self._centres(cells), batch), numbers, np.tile(cells, batch), 0)
        value, doubt = walks.value.astype(float).reshape(batch, -1), walks.doubt.reshape(batch, -1)
        for terms in np.stack([value, value * value, walks.steps.reshape(batch, -1)], axis=1):
            sums = sums + terms
        mean, variance = mean_and_variance(sums, count)
        stderr, pairs, unsure = np.sqrt(variance), count * max(count - 1, 1), doubt.any(axis=0)
        in_mean = doubt.sum(axis=0) / count + unsure * ROUNDING * np.abs(mean)
        in_stderr = np.sqrt(((doubt**2).sum(axis=0) + unsure * 1e-14 * sums[1]) / pairs) + unsure * ROUNDING * stderr
        return np.stack([mean, stderr, sums[2] / count]), np.stack([in_mean, in_stderr, 0 * mean])

    def _shared(
        self, walker: ReferenceWalker, evidence: Evidence, among: Cells, own: Numbers, doubts: Numbers
    ) -> tuple[Numbers, Numbers]:
        scene, cells = self.parameters, evidence.cells[among]
        points, decay = self._centres(cells).astype(np.float32), scene.screening * scene.pixel**2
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
        source = formula(scene.source)(*outline.placed(self._centres(others).T).T) * (scene.pixel * outline.unit) ** 2
        terms = np.concatenate([for_values * estimates[0], np.where(for_source, for_source * source, 0)], axis=1)
        stderr = np.sqrt(np.square(for_values * estimates[1]).sum(axis=1))
        rounding = ROUNDING * np.stack([np.abs(terms).sum(axis=1), stderr])
        return np.stack([terms.sum(axis=1), stderr]), doubts * for_values[:, others.shape[1] // 2] + rounding

    def laws(self, evidence: Evidence) -> list[Law]:
        values, (capped, escaped, walks) = evidence.values.get("value"), evidence.context["lost"]
        laws = [] if values is None else maximum_principle(self.parameters, values)
        cells, totals = evidence.context["survey"]
        lost = (capped + escaped) / max(walks, 1)
        return laws + mean_value_laws(self.parameters, self._centres(cells), totals, evidence.context["walks"], lost)

    def accuracy(self, evidence: Evidence) -> Accuracy:
        finished = finished_walks(self.parameters, *evidence.context["lost"])
        if not finished.laws[0].holds or not (known := self._against_the_solution(evidence)):
            return finished
        remedy = "check that `solution` solves this problem; if it does, lower epsilon and turn mean_value_cache off"
        return Accuracy(finished.laws + known, remedy, "judged against the known solution")

    def _against_the_solution(self, evidence: Evidence) -> tuple[Law, ...]:
        """In the standard errors of the cells' own totals."""
        scene, values, context = self.parameters, evidence.values.get("value"), evidence.context
        if (
            not scene.solution
            or values is None
            or (earlier := context.get("walks", 0) - scene.walks_per_frame) < _FEWEST_WALKS
        ):
            return ()
        outline, known = scene.boundary.outline, formula(scene.solution)
        places = outline.placed(self._centres(evidence.cells).T).T
        truth = known(*places)
        if (usable := np.isfinite(values) & np.isfinite(truth)).sum() < _FEWEST_CELLS:
            return ()
        error = (values - truth)[usable]
        variance = mean_and_variance(context["earlier"][:, usable], earlier)[1] * earlier / context["walks"]
        # A walk that stops short of the boundary is biased by about as much as the solution changes over epsilon.
        shell = (scene.epsilon + scene.curve_tolerance) * outline.size
        slopes = np.hypot(*(known(*(places + step[:, None])) - truth for step in shell * np.eye(2)))[usable]
        bias = 2 * float(np.nan_to_num(slopes).max()) + 1e-6 * float(np.abs(truth[usable]).max())
        typical = math.sqrt(variance.mean()) + 1e-30
        # The noise may lie in only a few of the cells.
        carriers = variance.sum() ** 2 / (np.square(variance).sum() + 1e-300)
        return (
            Law(
                "RMS error against the known solution, in standard errors",
                math.sqrt(np.mean(error**2)) / typical,
                1 + STANDARD_ERRORS / math.sqrt(max(carriers, 1)) + bias / typical,
            ),
            Law(
                "mean error against the known solution, in standard errors",
                abs(error.mean()) * math.sqrt(len(error)) / typical,
                STANDARD_ERRORS + bias * math.sqrt(len(error)) / typical,
            ),
        )
