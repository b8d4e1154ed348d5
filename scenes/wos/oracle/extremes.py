"""The least and the most that a problem's formulas reach. No number of walks can show that, so intervals do."""

import math
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from simloupe.scenes.expressions import Formula
from simloupe.scenes.expressions.intervals import enclosure
from simloupe.scenes.geometry.vectors import norm
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.wos.boundary import halved
from simloupe.scenes.wos.equation import BoundaryValueProblem, Kind, kept_for_the_problem
from simloupe.scenes.wos.oracle.paths import geometry_for
from simloupe.scenes.wos.spots import spots_of

_HALVINGS, _MOST_CELLS = 20, 1024
_CLOSE_ENOUGH = 0.1  # of the spread of the values that were met
_ROUNDING = 2.0**-20  # of the outline's size, by which a kernel may misplace a point
_Judge = Callable[[Numbers], Numbers]


class ValueRange(NamedTuple):
    """The least and the most that a formula reaches."""

    low: float = math.inf
    high: float = -math.inf
    proven: bool = True  # or else the formula may be singular, and these are the most that was found

    def joined(self, other: "ValueRange") -> "ValueRange":
        return ValueRange(min(self.low, other.low), max(self.high, other.high), self.proven and other.proven)

    @property
    def largest(self) -> float:
        return max(-self.low, self.high, 0.0)


def _span(values: Numbers) -> ValueRange:
    finite = values[np.isfinite(values)]
    return ValueRange(float(finite.min(initial=np.inf)), float(finite.max(initial=-np.inf)), not np.isinf(values).any())


def _refined(judge: _Judge, cells: Numbers, split: Callable[[Numbers], Numbers]) -> ValueRange:
    """Branch and bound, over cells' corners. `judge` gives rows of their least, most and middle values, or NaN."""
    settled = met = ValueRange()
    for halving in range(_HALVINGS + 1):
        judged = judge(cells)
        met = met.joined(_span(judged[2]))
        slack = _CLOSE_ENOUGH * max(met.high - met.low, 0)
        loose = (judged[0] < met.low - slack) | (judged[1] > met.high + slack)
        loose &= halving < _HALVINGS and loose.sum() <= _MOST_CELLS
        settled = settled.joined(_span(judged[:2, ~loose]))
        if not loose.any():
            break
        cells = split(cells[loose])
    return settled.joined(met)


def _subdivided(boxes: Numbers) -> Numbers:
    halves = (boxes[:, 1:] - boxes[:, :1]) / 2
    lows = boxes[:, :1] + halves * list(product((0, 1), repeat=boxes.shape[2]))
    return np.stack([lows, lows + halves], axis=2).reshape(-1, *boxes.shape[1:])


def _judged(problem: BoundaryValueProblem, formula: Formula, cells: Numbers) -> Numbers:
    spare = _ROUNDING * problem.boundary.outline.size
    bounds = enclosure(formula, cells.min(axis=1) - spare, cells.max(axis=1) + spare)
    return np.vstack([bounds, formula(*cells.mean(axis=1).T, portable=True)])


def _on_boundary(problem: BoundaryValueProblem, kind: Kind) -> ValueRange:
    boundary, span = problem.boundary, ValueRange()
    for rule, formula in problem.conditions(kind).items():
        if formula.constant is None:
            corners = boundary.tips[boundary.served(rule, walls=kind != "dirichlet")] - boundary.origin
            found = _refined(partial(_judged, problem, formula), corners, halved)
        else:
            found = ValueRange(formula.constant, formula.constant)
        span = span.joined(found)
    return span


def _in_domain(problem: BoundaryValueProblem, judge: _Judge) -> ValueRange:
    """Its cells are boxes in the frame."""
    boundary, geometry = problem.boundary, geometry_for(problem, slice(None))

    def within(boxes: Numbers) -> Numbers:
        touched, middles = (inside := boundary.encloses(boxes.mean(axis=1))).copy(), boxes[~inside].mean(axis=1)
        touched[~inside] = geometry.closest(middles.T)[0] <= norm((boxes[~inside, 1] - middles).T)
        return np.where([touched, touched, inside], judge(boxes), np.nan)

    half = 1.25 * problem.horizon if problem.exterior else boundary.outline.size / boundary.outline.unit / 2
    return _refined(within, np.outer((-half, half), np.ones(len(problem.variables)))[None], _subdivided)


def _widest_ball(problem: BoundaryValueProblem) -> float:
    if not (count := problem.boundary.dirichlet_count):
        return min(problem.widest, 2.25 * problem.horizon) if problem.exterior else problem.widest
    geometry = geometry_for(problem, slice(count))

    def radii(boxes: Numbers) -> Numbers:
        distances = geometry.closest(boxes.mean(axis=1).T)[0]
        return np.stack([distances, distances + norm((boxes[:, 1] - boxes[:, 0]).T) / 2, distances])

    return min(_in_domain(problem, radii).high, problem.widest)


def _source_span(problem: BoundaryValueProblem, left_out: Numbers) -> ValueRange:
    """Outside some boxes."""
    boundary, formula = problem.boundary, problem.local(problem.source)

    def sources(boxes: Numbers) -> Numbers:
        low, high = left_out[:, 0], left_out.sum(axis=1)
        within = ((boxes[:, :1] >= low) & (boxes[:, 1:] <= high)).all(axis=2).any(axis=1)
        touching = ((boxes[:, 1:] > low) & (boxes[:, :1] < high)).all(axis=2).any(axis=1)
        judged = _judged(problem, formula, boundary.outline.placed(boxes) - boundary.origin)
        return np.where([within, within, touching], np.nan, judged)

    return _in_domain(problem, sources) if formula.constant is None else ValueRange(formula.constant, formula.constant)


class Extremes(NamedTuple):
    """The ranges of a problem's formulas, where each applies."""

    dirichlet: ValueRange  # with zero, if a walk may end with no weight
    neumann: ValueRange
    source: ValueRange
    swing: float  # how much one exit, or one step's source or flux, can change the value of a walk


@kept_for_the_problem
def extremes_of(problem: BoundaryValueProblem) -> Extremes:
    unit, spots, robin = problem.boundary.outline.unit, spots_of(problem).astype(float), problem.robin_bounds
    source, dirichlet = _source_span(problem, spots[:0]), _on_boundary(problem, "dirichlet")
    neumann, dirichlet = (
        _on_boundary(problem, "neumann"),
        dirichlet.joined(ValueRange(0, 0)) if problem.fading else dirichlet,
    )
    radius = _widest_ball(problem) * unit if source.largest or neumann.largest else 0.0
    plain = bool((robin[problem.boundary.dirichlet_count :] == 0).any())
    exposure = max(radius * plain, unit / float(robin[robin > 0].min(initial=np.inf)))
    sourced = radius * radius * (_source_span(problem, spots) if len(spots) else source).largest / 2
    sourced += source.largest * float(np.square(spots[:, 1] * unit).sum(axis=1).max(initial=0))
    sourced /= min(one for one, _ in problem.interfaces.borders) if problem.interfaces else 1.0
    swing = max(dirichlet.high - dirichlet.low, 0) + exposure * neumann.largest + sourced
    return Extremes(dirichlet, neumann, source, swing)
