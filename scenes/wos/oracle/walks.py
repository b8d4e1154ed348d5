"""Single walks on stars in NumPy. They take a kernel's path step for step, and share none of its code."""

import math
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np

from simloupe.scenes.expressions import Formula
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.portable import philox, uniform
from simloupe.scenes.wos.oracle.queries import ReferenceSegments, norm
from simloupe.scenes.wos.oracle.rounding import ROUNDING, Bounded, bounded
from simloupe.scenes.wos.problem import Problem

_LIFT = 2.0**-21
_LIGHTEST = 0.25
_BALLS_AT_ONCE = 8192
_LONGEST_DRAWN = 600  # steps
_COSINE, _SINE = ([(-1) ** k / math.factorial(2 * k + odd) for k in range(5)] for odd in (0, 1))
# In q = screening·r²/4: I₀, the part of K₀ that has no logarithm, and r times the derivative of each.
_I0 = [1 / math.factorial(k) ** 2 for k in range(7)]
_K0 = [sum(1 / j for j in range(1, k + 1)) * term for k, term in enumerate(_I0)]
_I0_SLOPE, _K0_SLOPE = ([2 * k * term for k, term in enumerate(series)] for series in (_I0, _K0))


class Walks(NamedTuple):
    """How each of some walks ended."""

    value: Numbers
    doubt: Numbers  # that the rounding of formulas leaves in the value
    steps: Numbers


class _Balls(NamedTuple):
    """Steps of any walks, along the last axis."""

    walk: Cells
    step: Cells
    points: Numbers
    normals: Numbers  # of the wall that it stands on, or zeros
    weight: Numbers
    radius: Numbers
    direction: Numbers
    reached: Numbers  # along the direction: a wall, or infinity
    words: Numbers


class _Sums:
    """Float32 sums in the order of their terms."""

    def __init__(self, count: int) -> None:
        self.value, self._bounds = np.zeros(count, np.float32), np.zeros((3, count))

    def add(self, among: Cells, terms: Bounded) -> None:
        np.add.at(self.value, among, terms[0])
        for bound, part in zip(self._bounds, (terms[1], np.abs(terms[0]), terms[0] != 0), strict=True):
            bound += np.bincount(among, part, len(bound))

    @property
    def doubt(self) -> Numbers:
        doubt, size, terms = self._bounds
        return np.where(doubt > 0, doubt + ROUNDING * size * terms, 0)


def _scaled(factor: Numbers, term: Bounded) -> Bounded:
    return factor * term[0], np.abs(factor) * term[1] + ROUNDING * np.abs(factor * term[0]) * (term[1] > 0)


def _horner(x: Numbers, coefficients: list[float]) -> Numbers:
    total = x * coefficients[-1] + coefficients[-2]
    for coefficient in coefficients[-3::-1]:
        total = x * total + coefficient
    return total


def _direction(words: Numbers) -> Numbers:
    angle = (uniform(words << 2 & 0xFFFFFFFF) - 0.5) * (math.pi / 2)
    cosine, sine = _horner(angle * angle, _COSINE), _horner(angle * angle, _SINE) * angle
    turned = np.where(words >> 30 & 1, np.stack([-sine, cosine]), np.stack([cosine, sine]))
    return np.where(words >> 31, -turned, turned)


def _green(share: Numbers, rim: Numbers) -> tuple[Numbers, Numbers, Numbers]:
    """ln(R/r), 2π times the ball's Green's function, and the weight that reaches r."""
    logarithm = -np.log(np.clip(share, 1e-9, 1 - 2.0**-20), dtype=float).astype(np.float32)
    if not rim.any():
        return logarithm, logarithm, np.ones_like(share)
    q, factor = share * share * rim, logarithm - _horner(rim, _K0) / _horner(rim, _I0)
    bessel = _horner(q, _I0)
    return (
        logarithm,
        bessel * factor + _horner(q, _K0),
        (bessel - _horner(q, _I0_SLOPE) * factor) - _horner(q, _K0_SLOPE),
    )


def _gathered(steps: Iterator[_Balls]) -> Iterator[_Balls]:
    while some := list(islice(steps, 1)):
        count = len(some[0].walk)
        some += islice(steps, _BALLS_AT_ONCE // count)
        yield _Balls(*(np.concatenate(parts, axis=-1) for parts in zip(*some, strict=True)))


class ReferenceWalker:
    """Takes a kernel's walks again on the host."""

    def __init__(self, problem: Problem, exact: bool = True) -> None:
        self._problem, self._exact, boundary = problem, exact, problem.boundary
        self.dirichlet_segments = ReferenceSegments(boundary, slice(boundary.dirichlet_count))
        self.neumann_segments = ReferenceSegments(boundary, slice(boundary.dirichlet_count, None))
        self._values, self._source = problem.conditions(neumann=False), problem.local(problem.source)
        self._fluxes = {rule: one for rule, one in problem.conditions(neumann=True).items() if one.constant != 0}
        self._unit, self._shell, self._screening, self._widest = map(
            np.float32, (boundary.outline.unit, problem.shell, problem.screening, problem.widest)
        )
        self._centre = (boundary.outline.centre - boundary.origin).astype(np.float32)[:, None]

    @np.errstate(all="ignore")
    def paths(self, start: Numbers, stream: int, count: int) -> list[Numbers]:
        """The first walks of a probe: a row of x, y and radius for each step."""
        names, cap = np.arange(count), min(self._problem.cap, _LONGEST_DRAWN)
        ends, points = np.zeros((4, count), np.float32), np.repeat(start[:, None], count, axis=1)
        steps = [
            (one.walk, *one.points, one.radius) for one in self._steps(points, 0 * names, names, stream, cap, ends)
        ]
        rows = np.concatenate([*steps, (names, *ends[:2], 0 * names)], axis=1).T
        return [rows[rows[:, 0] == walk, 1:] for walk in range(count)]

    @np.errstate(all="ignore")
    def walk(self, points: Numbers, numbers: Cells, names: Cells, stream: int) -> Walks:
        """Walk `numbers[i]` of the start called `names[i]`, which is at `points[:, i]`."""
        sums, ends = _Sums(len(numbers)), np.zeros((4, len(numbers)), np.float32)
        steps = self._steps(points, numbers, names, stream, self._problem.cap, ends)
        for balls in _gathered(steps):  # what a ball adds does not steer the walk, so many are worked out at once
            terms = np.zeros((2, len(balls.walk), 2))
            if self._source.constant != 0:
                terms[..., 0] = self._sourced(balls)
            if self._fluxes:
                words = philox((2 * balls.step + 1, numbers[balls.walk], names[balls.walk], stream), self._problem.key)
                sides = np.where(balls.normals.any(axis=0), self._unit, self._unit / 2)
                terms[..., 1] = _scaled(sides * balls.weight, self._flux(balls, words))
            sums.add(balls.walk.repeat(2), (terms[0].astype(np.float32).ravel(), terms[1].ravel()))
        paid = np.flatnonzero((ends[2] != 0) & (self.dirichlet_segments.count > 0))
        nearest = self.dirichlet_segments.closest(ends[:2, paid])[1]
        share = self.dirichlet_segments.share_nearest(ends[:2, paid], nearest)
        sums.add(paid, _scaled(ends[2, paid], self._condition(self.dirichlet_segments, self._values, nearest, share)))
        return Walks(sums.value, sums.doubt, ends[3].astype(float))

    def _steps(
        self, points: Numbers, numbers: Cells, names: Cells, stream: int, cap: int, ends: Numbers
    ) -> Iterator[_Balls]:
        """Fills `ends` with each walk's last x, y and weight, and its steps."""
        points, normals = points.astype(np.float32), np.zeros(points.shape, np.float32)
        going, weight = np.arange(len(numbers)), np.ones(len(numbers), np.float32)
        for step in range(cap + 1):
            distance = self.dirichlet_segments.closest(points)[0]
            ending = (distance <= self._shell) | (weight == 0) | (np.abs(points).max(axis=0) > 1.001) | (step == cap)
            if ending.any():
                ends[:2, going[ending]], ends[2, going[ending]] = points[:, ending], weight[ending]
                ends[3, going[ending]] = step
                going, weight, distance = going[~ending], weight[~ending], distance[~ending]
                points, normals = points[:, ~ending], normals[:, ~ending]
            if not len(going):
                return
            words = np.stack(philox((2 * step, numbers[going], names[going], stream), self._problem.key))
            radius, direction = np.minimum(distance, self._widest), _direction(words[0])
            radius = np.minimum(np.maximum(self.neumann_segments.silhouette(points, radius), self._shell), radius)
            direction = np.where((direction * normals).sum(axis=0) < 0, -direction, direction)
            reached, wall = self.neumann_segments.first_hit(
                points, direction, np.full_like(radius, -_LIFT / 2), radius + _LIFT
            )
            hit, steps = wall >= 0, np.full(len(going), step)
            yield _Balls(
                going, steps, points, normals, weight, radius, direction, np.where(hit, reached, np.inf), words
            )
            if self._problem.absorption:
                rim = self._rim(radius)
                weight = np.where(hit, weight * _green(reached / radius, rim)[2], weight / _horner(rim, _I0))
                survives = uniform(words[3]) * _LIGHTEST < weight
                weight = np.where(weight < _LIGHTEST, survives * np.float32(_LIGHTEST), weight)
            before, points, normals = points, points + radius * direction, np.zeros_like(normals)
            if hit.any():
                share = self.neumann_segments.crossing(before[:, hit], direction[:, hit], wall[hit])[1]
                points[:, hit], normals[:, hit] = self.neumann_segments.just_inside(wall[hit], share, _LIFT)

    def _rim(self, radius: Numbers) -> Numbers:
        rim: Numbers = radius * radius * 0.25 * self._screening
        return rim

    def _sourced(self, balls: _Balls) -> Bounded:
        share, radius = np.sqrt((1 - uniform(balls.words[1])) * (1 - uniform(balls.words[2]))), balls.radius
        logarithm, green, _ = _green(share, self._rim(radius))
        heft = radius * radius * 0.25 * self._unit * self._unit * balls.weight * (green / logarithm)
        places = (balls.points + share * radius * balls.direction) * self._unit + self._centre
        value, doubt = _scaled(heft, bounded(self._source, places, self._exact))
        return np.where(share * radius < balls.reached, value, 0), np.where(share * radius < balls.reached, doubt, 0)

    def _flux(self, balls: _Balls, words: tuple[Numbers, ...]) -> Bounded:
        """Over the walls that a random chord of each ball crosses, and that its centre can see."""
        points, radius, direction = balls.points, balls.radius, _direction(words[0])
        offset = radius * (2 * uniform(words[1]) - 1)
        half, middle = (
            np.sqrt((radius - offset) * (radius + offset)),
            points + offset * np.stack([-direction[1], direction[0]]),
        )
        total, going, after = _Sums(len(radius)), np.arange(len(radius)), -half
        while len(going):
            after, wall = self.neumann_segments.first_hit(
                middle[:, going], direction[:, going], after, half[going], True
            )
            going, after, wall = going[wall >= 0], after[wall >= 0], wall[wall >= 0]
            share = self.neumann_segments.crossing(middle[:, going], direction[:, going], wall)[1]
            flux, doubt = self._condition(self.neumann_segments, self._fluxes, wall, share)
            spot, normal = self.neumann_segments.just_inside(wall, share, _LIFT)
            sight = spot - points[:, going]
            seen = np.flatnonzero(((flux != 0) | (doubt > 0)) & ((sight * normal).sum(axis=0) < 2 * _LIFT))
            way = np.maximum(norm(sight[:, seen]), 1e-12)
            seen = seen[
                self.neumann_segments.first_hit(points[:, going[seen]], sight[:, seen] / way, 0 * way, way)[1] < 0
            ]
            ball = going[seen]
            green = _green(norm(np.stack([offset[ball], after[seen]])) / radius[ball], self._rim(radius[ball]))[1]
            total.add(ball, _scaled(green, (flux[seen], doubt[seen])))
        return _scaled(radius, (total.value, total.doubt))

    def _condition(
        self, segments: ReferenceSegments, formulas: Mapping[int, Formula], at: Cells, share: Numbers
    ) -> Bounded:
        values, doubts, places = np.zeros(len(at), np.float32), np.zeros(len(at)), segments.own_place(at, share)
        for rule, formula in formulas.items():
            if (served := segments.rules[at] == rule).any():
                values[served], doubts[served] = bounded(formula, places[:, served], self._exact)
        return values, doubts
