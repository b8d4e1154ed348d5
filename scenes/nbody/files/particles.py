"""Bodies as a file gives them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from simloupe.scenes.errors import InputError
from simloupe.scenes.nbody.mechanics.bodies import MAX_BODIES
from simloupe.scenes.oracle import Numbers

USUAL = ("m", "x", "y", "z", "vx", "vy", "vz")
MOST_NAMES = 256
_LARGEST = 1e90  # float64 must hold a product of three


class OrbitalElements(NamedTuple):
    """Each body's elements, with angles in radians, and the body that it orbits. The central one orbits itself."""

    elements: Mapping[str, Numbers]
    primaries: Numbers


@dataclass(frozen=True, eq=False)
class Particles:
    """The bodies in a file, as they were read."""

    rows: Numbers  # float64: m, x, y, z, vx, vy and vz, with a column for each body
    notes: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    types: Numbers | None = None  # as GADGET numbers them. Typed particles sample a fluid, and so need softening
    lights: Numbers | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)  # those that the file records
    units: str = ""  # as the file states them
    orbits: OrbitalElements | None = None  # if it gave elements. The velocities are then those for G = 1
    holds_gm: bool = False  # in place of masses, which are then those for G = 1
    gravity_source: str = ""  # how a snapshot gives the G of its `settings`


@lru_cache(maxsize=2)
def under_gravity(particles: Particles, gravity: float) -> Particles:
    if particles.holds_gm:
        return replace(particles, rows=np.vstack([particles.rows[:1] / (gravity or 1), particles.rows[1:]]))
    if not particles.orbits:
        return particles
    return replace(particles, rows=np.vstack([particles.rows[:4], particles.rows[4:] * math.sqrt(gravity)]))


def check_count(count: int) -> None:
    if not count:
        raise InputError("It holds no bodies.")
    if count > MAX_BODIES:
        raise InputError(f"It holds more than the {MAX_BODIES:,} bodies that can be run. Keep a sample of them.")


def checked_rows(rows: Numbers, place_of: Callable[[int], str]) -> Numbers:
    """`place_of` says where a body is in its file."""
    wrong = ~(np.abs(rows) < _LARGEST)
    wrong[0] |= rows[0] < 0
    if wrong.any():
        body = int(wrong.any(axis=0).argmax())
        row = int(wrong[:, body].argmax())
        rule = (
            "A mass must not be negative"
            if abs(rows[row, body]) < _LARGEST
            else "It must be a finite number, under 1e90"
        )
        raise InputError(f"{place_of(body)} has {USUAL[row]} = {rows[row, body]:g}. {rule}: mend or remove that body.")
    return rows


def rows_from_columns(count: int, columns: Mapping[str, Numbers]) -> Numbers:
    """What is not given is zero, but for masses, which share a total of 1."""
    rows = np.zeros((len(USUAL), count))
    rows[0] = 1 / count
    for name, values in columns.items():
        rows[USUAL.index(name)] = values
    return rows
