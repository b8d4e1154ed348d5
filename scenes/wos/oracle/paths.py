"""The paths of walks on stars in NumPy. They follow a kernel's step for step, and share none of its code."""

import pkgutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from simloupe.scenes.expressions import Formula
from simloupe.scenes.geometry.vectors import dot, norm
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.portable import philox, uniform
from simloupe.scenes.wos.equation import BoundaryValueProblem
from simloupe.scenes.wos.oracle.rounding import Bounded, exact_tier_value, value_and_bound
from simloupe.scenes.wos.oracle.segments import ReferenceInterfaces

STEP, CHORD, SPOTS, READING = 0, 1, 1 << 28, (1 << 28) + 1  # a step's draws
_LIGHTEST = np.float32(0.25)


@dataclass
class Walkers:
    """Walks under way, along the last axis."""

    walk: Cells
    number: Cells
    name: Cells
    stream: Cells
    step: Cells
    points: Numbers
    normals: Numbers  # of the wall that it stands on, or zeros
    weight: Numbers
    hopping: Numbers
    wall: Numbers  # rows of the robin and the flux to hop with, and the flux's doubt
    conductivity: Numbers

    @classmethod
    def at(cls, points: Numbers, numbers: Cells, names: Cells, stream: int, conductivity: Numbers) -> "Walkers":
        each, points = np.arange(len(numbers)), points.astype(np.float32)
        state = 0 * points, np.ones(len(each), np.float32), each < 0, np.zeros((3, len(each)), np.float32)
        return cls(
            each, numbers, names, np.full(len(each), stream), 0 * each, points, *state, conductivity.astype(np.float32)
        )

    def __getitem__(self, among: Any) -> "Walkers":
        return Walkers(*(part[..., among] for part in vars(self).values()))

    @classmethod
    def joined(cls, some: list["Walkers"]) -> "Walkers":
        parts = zip(*(vars(one).values() for one in some), strict=True)
        return some[0] if len(some) == 1 else cls(*(np.concatenate(part, axis=-1) for part in parts))


class Stars(NamedTuple):
    """Steps of any walks, and all that decides what they add."""

    at: Walkers
    radius: Numbers  # or 0, for a step that gathers nothing round it
    direction: Numbers
    reached: Numbers  # along the direction: a wall, or infinity
    words: Numbers
    paid: Numbers  # rows of what a Robin wall adds last and its doubt, and of what a cache adds first


# Given walks, their radii and which are free to: which end at a cache, their last steps, and radii for the others.
Reader = Callable[[Walkers, Numbers, Numbers], tuple[Numbers, Stars, Numbers]]


def geometry_for(problem: BoundaryValueProblem, among: slice) -> Any:
    """Queries of some of the boundary's primitives."""
    return pkgutil.resolve_name(problem.queries)(problem.boundary, among, problem.robin_bounds)


class ReferencePaths:
    """Takes the steps of walks. A Robin coefficient steers a walk, so a kernel evaluates it in the exact tier."""

    def __init__(self, problem: BoundaryValueProblem, exact: bool = True) -> None:
        self.problem, self.exact, split = problem, exact, problem.boundary.dirichlet_count
        self.dirichlet, self.walls = geometry_for(problem, slice(split)), geometry_for(problem, slice(split, None))
        self.ball, self.lift, self._robins = self.walls.ball, self.walls.lift, problem.conditions("robin")
        self.fluxes = {rule: one for rule, one in problem.conditions("neumann").items() if one.constant != 0}
        self.unit, self.screening = np.float32(problem.boundary.outline.unit), np.float32(problem.screening)
        self._shell, self._widest, self._hop, self._horizon = map(
            np.float32, (problem.shell, problem.widest, problem.hop, problem.horizon)
        )
        self.interfaces = ReferenceInterfaces(problem.interfaces) if problem.interfaces else None

    def starting(self, points: Numbers, numbers: Cells, names: Cells, stream: int) -> Walkers:
        return Walkers.at(points, numbers, names, stream, self.problem.conductivity_at(points.T))

    def random(self, at: Walkers, draw: int) -> Numbers:
        return np.stack(philox((2 * at.step + draw, at.number, at.name, at.stream), self.problem.key))

    def rim(self, radius: Numbers) -> Numbers:
        return np.asarray(self.ball.exit_time(radius) * self.screening)

    def condition(self, geometry: Any, formulas: Mapping[int, Formula], at: Cells, spot: Numbers) -> Bounded:
        values, doubts, places = np.zeros(len(at), np.float32), np.zeros(len(at)), geometry.own_place(at, spot)
        for rule, formula in formulas.items():
            if (served := geometry.rules[at] == rule).any():
                values[served], doubts[served] = value_and_bound(formula, places[:, served], self.exact)
        return values, doubts

    def stars(self, going: Walkers, cap: int, ended: list[Walkers], read: Reader | None = None) -> Iterator[Stars]:
        """Adds walks to `ended` as they end."""
        for step in range(cap + 1):
            going.step, distance = np.full(len(going.walk), step), self.dirichlet.closest(going.points)[0]
            escaped = (np.abs(going.points).max(axis=0) > 1.001) & (not self.problem.exterior)
            if (ending := (distance <= self._shell) | (going.weight == 0) | escaped | (step == cap)).any():
                ended.append(going[ending])
                going, distance = going[~ending], distance[~ending]
            if not len(distance):
                return
            radius, moved = np.minimum(distance, self._widest), []
            if self.problem.exterior and (far := norm(going.points) > 1.25 * self._horizon).any():
                moved.append(self._from_afar(going[far]))
                going, radius = going[~far], radius[~far]
            crossed = np.full(len(radius), -1)
            if self.interfaces:
                crossed, radius = self._onto(self.interfaces, going, radius)
            if read:
                done, star, radius = read(going, radius, crossed < 0)
                yield star
                moved.append(going[done])
                moved[-1].weight, going, radius = 0 * moved[-1].weight, going[~done], radius[~done]
                crossed = crossed[~done]
            star, going = self._stepped(going, radius)
            if self.interfaces and (crossed >= 0).any():
                self._across(self.interfaces, star.at, going, crossed)
            yield star
            going = Walkers.joined([going, *moved])

    def _onto(self, interfaces: ReferenceInterfaces, at: Walkers, radius: Numbers) -> tuple[Cells, Numbers]:
        """Moves those within the shell onto their interfaces. Gives each one's interface or −1, and its radius."""
        gap, nearest = interfaces.closest(at.points)
        crossing, radii = (gap <= self._shell) & ~at.hopping, np.minimum(radius, np.maximum(gap, self._shell))
        points, own, problem = at.points[:, crossing], nearest[crossing], self.problem
        foot = interfaces.just_inside(own, interfaces.share_nearest(points, own), self.lift)[0]
        clear = interfaces.widest(own, foot, radius[crossing], problem.turn, problem.turning_reach)
        clear = np.minimum(clear, self.walls.closest(foot)[0])
        at.points[:, crossing] = np.where(clear > 2 * self._shell, foot, points)
        at.conductivity[crossing] = interfaces.sides[interfaces.rules[own], 0]
        radii[crossing] = np.minimum(np.maximum(clear, 2 * self._shell), radius[crossing])
        return np.where(crossing, nearest, -1), radii

    def _across(self, interfaces: ReferenceInterfaces, at: Walkers, then: Walkers, crossed: Cells) -> None:
        among = np.flatnonzero(crossed >= 0)
        then.conductivity[among] = interfaces.conductivity_at(
            then.points[:, among], crossed[among], at.points[:, among]
        )
        undone = among[uniform(self.random(at[among], READING)[0]) * at.conductivity[among] >= then.conductivity[among]]
        then.points[:, undone], then.normals[:, undone] = at.points[:, undone], at.normals[:, undone]
        then.hopping[undone] = False

    def _stepped(self, at: Walkers, radius: Numbers) -> tuple[Stars, Walkers]:
        words, walls, hopping = self.random(at, STEP), self.walls, at.hopping
        radius = np.minimum(np.maximum(walls.silhouette(at.points, radius), self._shell), radius)
        if self._robins:
            radius = np.where(hopping, np.minimum(radius, 2 * self._hop), walls.robin_radius(at.points, radius))
        direction = np.where(hopping, at.normals, self.ball.direction(words))
        direction = np.where(dot(direction, at.normals) < 0, -direction, direction)
        reached, wall = walls.first_hit(at.points, direction, np.full_like(radius, -self.lift / 2), radius + self.lift)
        hit, length = (wall >= 0) & ~hopping, np.where(hopping, np.maximum(reached, 0) / 2, radius)
        then = at[np.arange(len(radius))]  # a copy
        then.points, then.normals = at.points + length * direction, np.zeros_like(at.normals)
        if self.problem.absorption:
            rim = self.rim(radius)
            arriving = self.ball.green(reached / radius, rim)[2]
            then.weight = np.where(hit, at.weight * arriving, at.weight / self.ball.attenuation(rim))
        if hit.any():
            spot = walls.crossing(at.points[:, hit], direction[:, hit], wall[hit])[1]
            then.points[:, hit], then.normals[:, hit] = walls.just_inside(wall[hit], spot, self.lift)
        paid = np.zeros((3, len(radius)), np.float32)
        if self._robins:
            then.weight = np.where(hopping, at.weight / (1 + at.wall[0] * length), then.weight)
            paid[:2] = np.where(hopping, then.weight * length * at.wall[1:], 0)
            then.hopping, then.wall = hit & (walls.robin[wall] > 0), np.zeros_like(at.wall)
            if (met := then.hopping).any():
                then.wall[:, met] = self._wall(wall[met], spot[..., met[hit]])
                cosine = -dot(direction, then.normals)[met]
                length = np.minimum(self._exposure(radius[met], reached[met], cosine), 1 / walls.robin[wall[met]])
                paid[:2, met] = then.weight[met] * length * then.wall[1:, met]
                then.weight[met] *= 1 - then.wall[0, met] * length
        if self.problem.absorption or self._robins:
            then.weight = _after_roulette(then.weight, words)
        return Stars(at, radius * ~hopping, direction, np.where(hit, reached, np.inf), words, paid), then

    def _wall(self, wall: Cells, spot: Numbers) -> Numbers:
        robin, places = np.zeros(len(wall), np.float32), self.walls.own_place(wall, spot)
        for rule, formula in self._robins.items():
            served = self.walls.rules[wall] == rule
            robin[served] = exact_tier_value(formula, places[:, served])
        flux, doubt = self.condition(self.walls, self.fluxes, wall, spot)
        return np.array([robin, flux, doubt], np.float32) * np.float32(self.unit)

    def _exposure(self, radius: Numbers, reached: Numbers, cosine: Numbers) -> Numbers:
        share = np.maximum(reached, 0) / radius
        green, _, arriving = self.ball.green(share, self.rim(radius))
        lengths = np.maximum(radius * green * self.ball.shrinkage(share), 0) / np.maximum(cosine * arriving, 1e-12)
        return np.asarray(lengths)

    def _from_afar(self, at: Walkers) -> Walkers:
        words, distance, horizon = self.random(at, STEP), norm(at.points), self._horizon
        direction = self.ball.direction(words)
        if self.problem.absorption:
            radius = np.minimum(distance - horizon, self._widest)
            at.points, weight = at.points + radius * direction, at.weight / self.ball.attenuation(self.rim(radius))
        else:
            image = at.points * np.square(horizon / distance)
            middle = -dot(image, direction)
            half = np.sqrt(middle * middle + (horizon * horizon - dot(image, image)))
            ahead = uniform(self.random(at, CHORD)[0]) * (2 * half) < half - middle
            at.points = image + (middle + np.where(ahead, half, -half)) * direction
            weight = at.weight * self.ball.return_odds(horizon, distance)
        at.weight = _after_roulette(weight, words)
        return at


def _after_roulette(weight: Numbers, words: Numbers) -> Numbers:
    return np.asarray(np.where(weight < _LIGHTEST, (uniform(words[3]) * _LIGHTEST < weight) * _LIGHTEST, weight))
