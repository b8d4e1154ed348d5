"""The least and the most that a problem's formulas reach. No number of walks can show that, so intervals do."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from simloupe.scenes.expressions import Formula
from simloupe.scenes.expressions.intervals import enclosure
from simloupe.scenes.geometry.loops import dot, enclosed
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.wos.oracle.queries import ReferenceSegments
from simloupe.scenes.wos.problem import Problem, kept_for_the_problem

_HALVINGS, _MOST_CELLS = 20, 1024
_CLOSE_ENOUGH = 0.1  # of the spread of the values that were met
_ROUNDING = 2.0**-20  # of the outline's size, by which a kernel may misplace a point
_HALVES, _QUARTERS = np.array([[-1, -1], [1, 1]]), np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])


class Span(NamedTuple):
    low: float = math.inf
    high: float = -math.inf
    proven: bool = True  # or else the formula may be singular, and these are the most that was found

    def joined(self, other: "Span") -> "Span":
        return Span(min(self.low, other.low), max(self.high, other.high), self.proven and other.proven)

    @property
    def largest(self) -> float:
        return max(-self.low, self.high, 0.0)


def _span(values: Numbers) -> Span:
    finite = values[np.isfinite(values)]
    return Span(float(finite.min(initial=np.inf)), float(finite.max(initial=-np.inf)), not np.isinf(values).any())


def _refined(judge: Callable[[Numbers, Numbers], Numbers], middles: Numbers, halves: Numbers, parts: Numbers) -> Span:
    """Branch and bound. `judge` gives rows of cells' least, most and middle values, with NaN outside the domain."""
    settled = met = Span()
    for halving in range(_HALVINGS + 1):
        judged = judge(middles, np.abs(halves))
        met = met.joined(_span(judged[2]))
        slack = _CLOSE_ENOUGH * max(met.high - met.low, 0)
        loose = (judged[0] < met.low - slack) | (judged[1] > met.high + slack)
        loose &= halving < _HALVINGS and loose.sum() <= _MOST_CELLS
        settled = settled.joined(_span(judged[:2, ~loose]))
        if not loose.any():
            break
        middles = (middles[loose, None] + halves[loose, None] * parts / 2).reshape(-1, 2)
        halves = halves[loose].repeat(len(parts), axis=0) / 2
    return settled.joined(met)


def _judged(problem: Problem, formula: Formula, middles: Numbers, halves: Numbers) -> Numbers:
    halves = halves + _ROUNDING * problem.boundary.outline.size
    return np.vstack([enclosure(formula, middles - halves, middles + halves), formula(*middles.T, portable=True)])


def _on_boundary(problem: Problem, neumann: bool) -> Span:
    boundary, span = problem.boundary, Span()
    for rule, formula in problem.conditions(neumann).items():
        if formula.constant is None:
            served = (boundary.rules == rule) & ((np.arange(boundary.count) >= boundary.dirichlet_count) == neumann)
            starts, ends = (boundary.tips[served] - boundary.origin).swapaxes(0, 1)
            found = _refined(partial(_judged, problem, formula), (starts + ends) / 2, (ends - starts) / 2, _HALVES)
        else:
            found = Span(formula.constant, formula.constant)
        span = span.joined(found)
    return span


def _in_domain(problem: Problem, judge: Callable[[Numbers, Numbers], Numbers]) -> Span:
    """Its cells are in the frame."""
    boundary, segments = problem.boundary, ReferenceSegments(problem.boundary, slice(None))

    def within(middles: Numbers, halves: Numbers) -> Numbers:
        inside = enclosed(boundary.starts, boundary.ends, middles)
        touched = inside | (segments.closest(middles.T)[0] <= np.sqrt(dot(halves, halves)))
        return np.where([touched, touched, inside], judge(middles, halves), np.nan)

    half = boundary.outline.sides.max() / boundary.outline.unit / 2
    return _refined(within, np.zeros((1, 2)), np.full((1, 2), half), _QUARTERS)


def _widest_ball(problem: Problem) -> float:
    if not (count := problem.boundary.dirichlet_count):
        return problem.widest
    segments = ReferenceSegments(problem.boundary, slice(count))

    def radii(middles: Numbers, halves: Numbers) -> Numbers:
        distances = segments.closest(middles.T)[0]
        return np.stack([distances, distances + np.sqrt(dot(halves, halves)), distances])

    return min(_in_domain(problem, radii).high, problem.widest)


class Extremes(NamedTuple):
    """Of a problem's formulas, where each applies."""

    dirichlet: Span  # with zero under absorption, since a walk may end with no weight
    neumann: Span
    source: Span
    swing: float  # how much one exit, or one step's source or flux, can change the value of a walk


@kept_for_the_problem
def extremes_of(problem: Problem) -> Extremes:
    boundary = problem.boundary
    outline, formula = boundary.outline, problem.local(problem.source)

    def sources(middles: Numbers, halves: Numbers) -> Numbers:
        return _judged(problem, formula, outline.placed(middles) - boundary.origin, halves * outline.unit)

    source = _in_domain(problem, sources) if formula.constant is None else Span(formula.constant, formula.constant)
    dirichlet, neumann = _on_boundary(problem, False), _on_boundary(problem, True)
    dirichlet = dirichlet.joined(Span(0, 0)) if problem.absorption else dirichlet
    radius = _widest_ball(problem) * outline.unit if source.largest or neumann.largest else 0.0
    swing = max(dirichlet.high - dirichlet.low, 0) + radius * (neumann.largest + radius * source.largest / 2)
    return Extremes(dirichlet, neumann, source, swing)
