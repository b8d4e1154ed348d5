"""The systems of a map: a table of bodies, with some of its values changed. All of it is portable maths."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from simloupe.scenes.errors import InputError, suggestion
from simloupe.scenes.nbody.defaults import scales
from simloupe.scenes.nbody.files.particles import USUAL, Particles, under_gravity
from simloupe.scenes.nbody.mechanics.bodies import Bodies
from simloupe.scenes.nbody.mechanics.elements import ANGLES, ELEMENTS, STAND_INS, elements_of, motion_from
from simloupe.scenes.nbody.mechanics.naming import bodies_named, name_of
from simloupe.scenes.nbody.mechanics.potential import Potential
from simloupe.scenes.oracle import Numbers

MOST_BODIES = 16
_IN_DEGREES = "_deg"
_VALUES = (*USUAL, *ELEMENTS, *STAND_INS, *(name + _IN_DEGREES for name in ANGLES))


class VariedValue(NamedTuple):
    """One value of one body."""

    body: int
    name: str
    degrees: bool = False


@dataclass(frozen=True, eq=False)
class BaseSystem:
    """The table's own system, from which the others are made."""

    particles: Particles
    gravity: float
    outside: Potential | None

    def __post_init__(self) -> None:
        if not 2 - bool(self.outside) <= (count := self.particles.rows.shape[1]) <= MOST_BODIES:
            raise InputError(
                f"A map takes from 2 to {MOST_BODIES} bodies, or one in a potential, and there are {count:,}."
            )

    @cached_property
    def bodies(self) -> Bodies:
        return scales.bodies_of(under_gravity(self.particles, self.gravity), bool(self.outside))

    def varied(self, key: str, text: str) -> VariedValue:
        """From text such as "Saturn.a" or "2.vx"."""
        body, _, name = (part.strip() for part in text.rpartition("."))
        if not body or name not in _VALUES:
            advice = suggestion(name, _VALUES) if body else f"The values are {', '.join(_VALUES)}."
            example = f"{name_of(len(self.bodies.mass) - 1, self.bodies).removeprefix('body ')}.vx"
            raise InputError(
                f'{key} = "{text:.80}" cannot be used. Name a body and a value, as in "{example}". {advice}'
            )
        if len(found := bodies_named(key, body, self.bodies)) > 1:
            raise InputError(f'{key} = "{text:.80}" cannot be used. Name one body.')
        if name not in USUAL and self._primaries[found[0]] == found[0]:
            raise InputError(f"{key} cannot be used: {body} is the central body, and has no orbit. Vary another.")
        return VariedValue(found[0], name.removesuffix(_IN_DEGREES), name.endswith(_IN_DEGREES))

    @cached_property
    def _primaries(self) -> Numbers:
        orbits, mass = self.particles.orbits, self.bodies.mass
        return orbits.primaries if orbits else np.full(len(mass), mass.argmax())

    def _elements(self, body: int) -> dict[str, Numbers | float]:
        if orbits := self.particles.orbits:
            return {name: column[body] for name, column in orbits.elements.items()}
        pair = self.particles.rows[:, [self._primaries[body], body]]
        found = elements_of(np.diff(pair[1:4]), np.diff(pair[4:]), self.gravity * pair[0].sum())
        # Maths libraries differ in the last bit.
        return {name: float(f"{found[name][0]:.12g}" if name == "a" else f"{found[name][0]:.12f}") for name in ELEMENTS}

    def systems(self, changes: Mapping[VariedValue, Numbers]) -> Numbers:
        """Rows m, x, y, z, vx, vy and vz of each body of each system. What is no system is not finite."""
        count = len(next(iter(changes.values())))
        rows = np.repeat(under_gravity(self.particles, self.gravity).rows[..., None], count, axis=2)
        own = [dict[str, Numbers]() for _ in self._primaries]
        for varied, values in changes.items():
            own[varied.body][varied.name] = values * (math.pi / 180) if varied.degrees else values
        for body, given in enumerate(own):
            rows[0, body] = np.where((mass := given.get("m", rows[0, body])) >= 0, mass, np.nan)
        for body in sorted(range(len(own)), key=self._depth):
            changed, primary = {name: own[body][name] for name in own[body] if name not in USUAL}, self._primaries[body]
            if body != primary and (changed or self.particles.orbits):
                kept = {
                    name: value
                    for name, value in self._elements(body).items()
                    if _kind(name) not in map(_kind, changed)
                }
                gm = self.gravity * (rows[0, body] + rows[0, primary])
                move = rows[1:, primary] + np.vstack(motion_from(kept | changed, gm)) - rows[1:, body]
                rows[1:, body] += move
                if not self.particles.orbits:  # the pair's centre of mass stays where the table has it
                    rows[1:, [primary, body]] -= (move * (self.gravity * rows[0, body] / gm))[:, None]
            for name in own[body].keys() & USUAL[1:]:
                rows[USUAL.index(name), body] = own[body][name]
        if not self.outside:
            total = sum(rows[0])
            rows[1:] -= (sum((rows[1:] * rows[0]).swapaxes(0, 1)) / np.where(total > 0, total, 1))[:, None]
        return rows

    def _depth(self, body: int) -> int:
        return 0 if self._primaries[body] == body else 1 + self._depth(self._primaries[body])

    @cached_property
    def _spans(self) -> tuple[Numbers, Numbers]:
        """Of each pair, and of each body and the origin of a potential: the distance, and the speed of a circle."""
        position, mass = self.bodies.position, self.bodies.mass
        first, second = np.triu_indices(len(mass), 1)
        distance = np.sqrt(sum(np.square(position[:, first] - position[:, second])))
        with np.errstate(all="ignore"):
            square = self.gravity * (mass[first] + mass[second]) / distance
            if self.outside:
                radius = np.sqrt(sum(np.square(position)))
                pull = np.sqrt(sum(np.square(self.outside.pull_at_first(position))))
                distance, square = np.append(distance, radius), np.append(square, radius * pull)
        usable = (square > 0) & (square < np.inf)
        return (distance[usable], np.sqrt(square[usable])) if usable.any() else (np.ones(1), np.ones(1))

    @property
    def size(self) -> float:
        return float(self._spans[0].max())

    @property
    def speed(self) -> float:
        return float(self._spans[1].max())

    @property
    def shortest_period(self) -> float:
        return math.tau * float((self._spans[0] / self._spans[1]).min())


def _kind(name: str) -> str:
    """An element and those that stand in for it are of one kind, and only one of them can be given."""
    return STAND_INS.get(name, name)


def are_alike(one: VariedValue, other: VariedValue) -> bool:
    return one.body == other.body and _kind(one.name) == _kind(other.name)


family_of = lru_cache(maxsize=4)(BaseSystem)
