"""A problem's frame is judged by the walks that it added, taken again on the host, and by a known solution."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from simloupe.scenes.geometry.vectors import norm
from simloupe.scenes.oracle import Accuracy, Cells, Evidence, Expectation, Law, Numbers, Oracle
from simloupe.scenes.wos.equation import BoundaryValueProblem
from simloupe.scenes.wos.oracle.balance import flux_balance
from simloupe.scenes.wos.oracle.laws import maximum_principle
from simloupe.scenes.wos.oracle.paths import Reader
from simloupe.scenes.wos.oracle.rounding import ROUNDING
from simloupe.scenes.wos.oracle.statistics import (
    STANDARD_ERRORS,
    earlier_totals,
    finished_walks,
    mean_and_variance,
    small_bias,
)
from simloupe.scenes.wos.oracle.walks import ReferenceWalker

_WALKS_AT_ONCE = 8192
_FEWEST_WALKS, _FEWEST_CELLS = 16, 32  # for statistics
_P = TypeVar("_P", bound=BoundaryValueProblem)


class FieldOracle(Oracle[_P]):
    """What the oracles of a problem in the plane and in space share."""

    def seconds_for_a_cell(self, tier: str) -> float:
        boundary = self.parameters.boundary
        return self.parameters.walks_per_frame * (1 + 12 * boundary.mixed) * (1e-5 + 2e-6 * math.sqrt(boundary.count))

    def expect(self, evidence: Evidence) -> Mapping[str, Expectation]:
        earlier = earlier_totals(evidence)
        walker, points = (
            ReferenceWalker(self.parameters, evidence.tier == "exact"),
            self.parameters.points_of(evidence.cells),
        )
        enclosed, undecided = self._enclosed(walker, points)
        inside = np.flatnonzero(enclosed & ~undecided)
        expected, allowed = np.full((3, len(evidence.cells)), np.nan), np.zeros((3, len(evidence.cells)))
        together = max(_WALKS_AT_ONCE // self.parameters.walks_per_frame, 1)
        for among in (inside[at : at + together] for at in range(0, len(inside), together)):
            expected[:, among], allowed[:, among] = self._estimates(walker, evidence, among, earlier[:, among])
        return {
            channel: Expectation.of(values.astype(np.float32), doubts, undecided)
            for channel, values, doubts in zip(self.parameters.channels, expected, allowed, strict=True)
        }

    @abstractmethod
    def _enclosed(self, walker: ReferenceWalker, points: Numbers) -> tuple[Numbers, Numbers]:
        """Whether each point is in the domain, and whether rounding decides that."""

    def _reader(self, walker: ReferenceWalker, evidence: Evidence, first: int) -> Reader | None:
        """Of a cache at which the frame's walks may end."""
        return None

    def _estimates(
        self, walker: ReferenceWalker, evidence: Evidence, among: Cells, sums: Numbers
    ) -> tuple[Numbers, Numbers]:
        """Adds the frame's own walks to the totals that it started from."""
        scene, cells = self.parameters, evidence.cells[among]
        batch, count = scene.walks_per_frame, (evidence.index + 1) * scene.walks_per_frame
        count = min(count, evidence.context["walks"]) if scene.target_error else count
        numbers = np.arange(count - batch, count).repeat(len(cells))
        points, read = np.tile(scene.points_of(cells), batch), self._reader(walker, evidence, count - batch)
        walks = walker.walk(points, numbers, np.tile(cells, batch), 0, read)
        value, doubt = walks.value.astype(float).reshape(batch, -1), walks.doubt.reshape(batch, -1)
        for terms in np.stack([value, value * value, walks.steps.reshape(batch, -1)], axis=1):
            sums = sums + terms
        mean, variance = mean_and_variance(sums, count)
        stderr, pairs, unsure = np.sqrt(variance), count * max(count - 1, 1), doubt.any(axis=0)
        in_mean = doubt.sum(axis=0) / count + unsure * ROUNDING * np.abs(mean)
        in_stderr = np.sqrt(((doubt**2).sum(axis=0) + unsure * 1e-14 * sums[1]) / pairs) + unsure * ROUNDING * stderr
        return np.stack([mean, stderr, sums[2] / count]), np.stack([in_mean, in_stderr, 0 * mean])

    def laws(self, evidence: Evidence) -> list[Law]:
        values = evidence.values.get("value")
        laws = [] if values is None else maximum_principle(self.parameters, values)
        return laws + flux_balance(evidence.context.get("fluxes", ()), self.parameters.epsilon)

    def accuracy(self, evidence: Evidence) -> Accuracy:
        counts = (evidence.context[key] for key in ("lost", "cache_lost") if key in evidence.context)
        finished = finished_walks(self.parameters, *max(counts, key=lambda lost: sum(lost[:2]) / max(lost[2], 1)))
        if not finished.laws[0].holds or not (known := self._against_the_solution(evidence)):
            return finished
        remedy = "check that `solution` solves this problem; if it does, lower epsilon"
        remedy += " and turn mean_value_cache off" * getattr(self.parameters, "mean_value_cache", False)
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
        outline, known = scene.boundary.outline, scene.formula(scene.solution)
        places = outline.placed(self.parameters.points_of(evidence.cells).T).T
        truth = known(*places)
        if (usable := np.isfinite(values) & np.isfinite(truth)).sum() < _FEWEST_CELLS:
            return ()
        error = (values - truth)[usable]
        variance = mean_and_variance(context["earlier"][:, usable], earlier)[1] * earlier / context["walks"]
        # A walk that stops short of the boundary is biased by about as much as the solution changes over epsilon.
        shell = (scene.epsilon + scene.straying) * outline.size
        slopes = norm(np.array([known(*(places + step[:, None])) - truth for step in shell * np.eye(len(places))]))[
            usable
        ]
        slopes, rounding = np.nan_to_num(slopes), 1e-6 * float(np.abs(truth[usable]).max())
        bias = 2 * float(slopes.max()) + rounding
        typical = math.sqrt(variance.mean()) + 1e-30
        # The noise may lie in only a few of the cells.
        carriers = variance.sum() ** 2 / (np.square(variance).sum() + 1e-300)
        # Pixels that read one cache may all err together.
        carriers, apart = (1, 1) if "cache" in context else (carriers, len(error))
        rms, most_noise = math.sqrt(np.mean(error**2)), (1 + STANDARD_ERRORS / math.sqrt(max(carriers, 1))) * typical
        # A slice or a magnified view may show little of the range, so the usual slope across the domain counts too.
        span = max(float(np.ptp(truth[usable])), float(np.median(slopes)) * outline.size / shell, 1e-30)
        return (
            Law(
                "RMS error against the known solution, in standard errors", rms / typical, (most_noise + bias) / typical
            ),
            Law(
                "mean error against the known solution, in standard errors",
                abs(error.mean()) * math.sqrt(apart) / typical,
                STANDARD_ERRORS + bias * math.sqrt(apart) / typical,
            ),
            small_bias(rms, most_noise + rounding, span),
        )
