"""The values of single walks on stars, in NumPy: what each step of a path adds, and how sure that is."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from simloupe.scenes.geometry.vectors import dot, norm
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.portable import uniform
from simloupe.scenes.wos.equation import BoundaryValueProblem
from simloupe.scenes.wos.oracle.paths import CHORD, SPOTS, Reader, ReferencePaths, Stars, Walkers
from simloupe.scenes.wos.oracle.rounding import ROUNDING, Bounded, value_and_bound
from simloupe.scenes.wos.spots import spots_of

_STARS_AT_ONCE = 8192
_LONGEST_DRAWN = 600  # steps


class Walks(NamedTuple):
    """How each of some walks ended."""

    value: Numbers
    doubt: Numbers  # that the rounding of formulas leaves in the value
    steps: Numbers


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


def _gathered(steps: Iterator[Stars]) -> Iterator[Stars]:
    while some := list(islice(steps, 1)):
        some += islice(steps, _STARS_AT_ONCE // max(len(some[0].radius), 1))
        at, *rest = zip(*some, strict=True)
        yield Stars(Walkers.joined(list(at)), *(np.concatenate(parts, axis=-1) for parts in rest))


class ReferenceWalker(ReferencePaths):
    """Takes a kernel's walks again on the host."""

    def __init__(self, problem: BoundaryValueProblem, exact: bool = True) -> None:
        super().__init__(problem, exact)
        self._values, self._source = problem.conditions("dirichlet"), problem.local(problem.source)
        self._centre = (problem.boundary.outline.centre - problem.boundary.origin).astype(np.float32)[:, None]
        self._spots = spots_of(problem)[..., None]

    @np.errstate(all="ignore")
    def paths(self, start: Numbers, stream: int, count: int) -> list[Numbers]:
        """The first walks of a probe: a row of the point and the radius for each step."""
        names, ended = np.arange(count), list[Walkers]()
        going = self.starting(np.repeat(start[:, None], count, axis=1), 0 * names, names, stream)
        stars = self.stars(going, min(self.problem.cap, _LONGEST_DRAWN), ended)
        steps = [(one.at.walk, *one.at.points, one.radius) for one in stars]
        rows = np.concatenate([*steps, *((one.walk, *one.points, 0 * one.walk) for one in ended)], axis=1).T
        return [rows[rows[:, 0] == walk, 1:] for walk in range(count)]

    @np.errstate(all="ignore")
    def walk(self, points: Numbers, numbers: Cells, names: Cells, stream: int, read: Reader | None = None) -> Walks:
        """Walk `numbers[i]` of the start called `names[i]`, which is at `points[:, i]`."""
        sums, going = _Sums(len(numbers)), self.starting(points, numbers, names, stream)
        ended, steps = [going[:0]], np.zeros(len(numbers))
        # What a star adds does not steer the walk, so many are worked out at once.
        for stars in _gathered(self.stars(going, self.problem.cap, ended, read)):
            at, terms, sides = stars.at, np.zeros((2, len(stars.radius), 5)), stars.at.normals.any(axis=0)
            terms[0, :, 0], terms[..., 4] = stars.paid[2], stars.paid[:2]
            if self._source.constant != 0:
                terms[..., 1] = self._along_the_ray(stars)
            if len(self._spots):
                area = np.where(sides, 2 * self.unit, self.unit) * self.unit
                terms[..., 2] = _scaled(area * (at.weight / at.conductivity), self._from_spots(stars))
            if self.fluxes:
                terms[..., 3] = _scaled(np.where(sides, self.unit, self.unit / 2) * at.weight, self._flux(stars))
            sums.add(at.walk.repeat(5), (terms[0].astype(np.float32).ravel(), terms[1].ravel()))
        ends = Walkers.joined(ended)
        steps[ends.walk], ends = ends.step, ends[(ends.weight != 0) & (self.dirichlet.count > 0)]
        nearest = self.dirichlet.closest(ends.points)[1]
        spot = self.dirichlet.share_nearest(ends.points, nearest)
        sums.add(ends.walk, _scaled(ends.weight, self.condition(self.dirichlet, self._values, nearest, spot)))
        return Walks(sums.value, sums.doubt, steps)

    def _source_at(self, points: Numbers) -> Bounded:
        return value_and_bound(self._source, points * self.unit + self._centre, self.exact)

    def _in_sight(self, points: Numbers, sight: Numbers) -> Numbers:
        way = np.maximum(norm(sight), 1e-12)
        return np.asarray(self.walls.first_hit(points, sight / way, 0 * way, way)[1] < 0)

    def _along_the_ray(self, stars: Stars) -> Bounded:
        share, radius = self.ball.source_share(stars.words), stars.radius
        green, unscreened, _ = self.ball.green(share, self.rim(radius))
        weight = stars.at.weight / stars.at.conductivity
        heft = self.ball.exit_time(radius) * self.unit * self.unit * weight * (green / unscreened)
        points = stars.at.points + share * radius * stars.direction
        for low, sides in self._spots:
            heft[(sides.max() < radius) & ((points >= low) & (points - low < sides)).all(axis=0)] = 0
        (value, doubt), seen = _scaled(heft, self._source_at(points)), (share * radius < stars.reached) & (radius > 0)
        return np.where(seen, value, 0), np.where(seen, doubt, 0)

    def _from_spots(self, stars: Stars) -> Bounded:
        at, radius, total = stars.at, stars.radius, _Sums(len(stars.radius))
        place = uniform(self.random(at, SPOTS)[: len(at.points)])
        for low, sides in self._spots:
            points = low + place * sides
            way = np.maximum(norm(sight := points - at.points), 1e-12)
            seen = np.flatnonzero((sides.max() < radius) & (way < radius) & (dot(sight, at.normals) >= 0))
            seen = seen[self._in_sight(at.points[:, seen], sight[:, seen])]
            heft = self.ball.green((way / radius)[seen], self.rim(radius[seen]))[0] / self.ball.girth(radius[seen])
            for side in sides:
                heft = heft * side
            total.add(seen, _scaled(heft, self._source_at(points[:, seen])))
        return total.value, total.doubt

    def _flux(self, stars: Stars) -> Bounded:
        """Over the plain Neumann walls that a random chord of each ball crosses, and that its centre can see."""
        points, radius, walls = stars.at.points, stars.radius, self.walls
        middle, direction, offset = self.ball.chord(points, radius, self.random(stars.at, CHORD))
        half = np.sqrt((radius - offset) * (radius + offset))
        total, going = _Sums(len(radius)), np.flatnonzero(radius)
        after = -half[going]
        while len(going):
            after, wall = walls.first_hit(middle[:, going], direction[:, going], after, half[going], True)
            going, after, wall = going[wall >= 0], after[wall >= 0], wall[wall >= 0]
            spot = walls.crossing(middle[:, going], direction[:, going], wall)[1]
            flux, doubt = self.condition(walls, self.fluxes, wall, spot)
            met, normal = walls.just_inside(wall, spot, self.lift)
            sight = met - points[:, going]
            facing = (dot(sight, normal) < 2 * self.lift) & (walls.robin[wall] == 0)
            seen = np.flatnonzero(((flux != 0) | (doubt > 0)) & facing)
            seen = seen[self._in_sight(points[:, going[seen]], sight[:, seen])]
            ball = going[seen]
            share = norm(np.stack([offset[ball], after[seen]])) / radius[ball]
            total.add(ball, _scaled(self.ball.green(share, self.rim(radius[ball]))[0], (flux[seen], doubt[seen])))
        return _scaled(self.ball.chord_weight(radius, offset), (total.value, total.doubt))
