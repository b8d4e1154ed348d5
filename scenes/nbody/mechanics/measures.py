"""What people measure of a frame's bodies, and the plots that show it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from simloupe.scenes.nbody.mechanics.bodies import Bodies, Totals
from simloupe.scenes.nbody.mechanics.elements import ANGLES, ELEMENTS, elements_of
from simloupe.scenes.nbody.mechanics.units import Units
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.viewing.tools import Plot

_SHARES = {"radius_10": 0.1, "radius_50": 0.5, "radius_90": 0.9}
_FEW_MASSES = 32


def orbit(position: Numbers, velocity: Numbers, gm: Numbers) -> dict[str, float]:
    """The elements of the first of two bodies about the second, with angles in degrees."""
    found = elements_of(position[:, :1] - position[:, 1:], velocity[:, :1] - velocity[:, 1:], gm.sum())
    return {
        f"{name}_deg" if name in ANGLES else name: float(
            (np.degrees(found[name]) if name in ANGLES else found[name])[0]
        )
        for name in ELEMENTS
    }


def _closest_pair(position: Numbers, massive: Numbers) -> tuple[int, int]:
    """Of which one at least has a mass. Among many, only neighbours along the longest axis need be tried."""
    if len(sources := np.flatnonzero(massive)) <= _FEW_MASSES:
        squares = np.square(position[:, sources, None] - position[:, None]).sum(axis=0)
        squares[np.arange(len(sources)), sources] = np.inf
        source, other = divmod(int(squares.argmin()), len(massive))
        return int(sources[source]), other
    axis = int(position.std(axis=1).argmax())
    order = position[axis].argsort()
    position, massive, first = position[:, order], massive[order], np.arange(len(order) - 1)
    best, apart = (math.inf, 0, 1), 1
    while len(first):
        gaps = position[:, first + apart] - position[:, first]
        squares = np.where(massive[first] | massive[first + apart], (gaps * gaps).sum(axis=0), np.inf)
        at = int(first[squares.argmin()])
        best, apart = min(best, (float(squares.min()), at, at + apart)), apart + 1
        first = first[(gaps[axis] ** 2 < best[0]) & (first + apart < len(order))]
    return int(order[best[1]]), int(order[best[2]])


def closest_approach(position: Numbers, velocity: Numbers, gm: Numbers, body: int | None) -> dict[str, float]:
    """The closest pair, or a body and its nearest neighbour, and how near the two would come if they were alone."""
    if body is None:
        pair = sorted(_closest_pair(position, gm > 0))
    else:
        squares = np.where((gm > 0) | (gm[body] > 0), np.square(position - position[:, [body]]).sum(axis=0), np.inf)
        squares[body] = np.inf
        pair = [body, int(squares.argmin())]
    apart, closing = (np.diff(part[:, pair]) for part in (position, velocity))
    return {
        "closest_distance": float(np.linalg.norm(apart)),
        "closest_pericentre": float(elements_of(apart, closing, gm[pair].sum())["q"][0]),
        "closest_body": pair[0],
        "closest_partner": pair[1],
    }


def lagrangian_radii(position: Numbers, mass: Numbers) -> dict[str, float]:
    """About the centre of the inner nine tenths of the mass, which a body that has escaped cannot drag along."""
    weights = mass
    for _ in range(3):
        centre = position @ weights / weights.sum()
        distances = np.sqrt(np.square(position - centre[:, None]).sum(axis=0))
        order = distances.argsort()
        within = mass[order].cumsum()
        radii = distances[order[within.searchsorted(np.array([*_SHARES.values()]) * within[-1] * (1 - 1e-12))]]
        weights = mass * (distances <= radii[-1])
    return dict(zip(_SHARES, radii.tolist(), strict=True))


@dataclass(frozen=True)
class Measures:
    """Which of them a scene takes."""

    units: Units
    watched: tuple[int, ...]  # a body and its primary, or neither
    name: str  # of that body
    closest: bool
    radii: bool
    virial: bool

    @property
    def plots(self) -> tuple[Plot, ...]:
        def plot(title: str, *series: str, unit: str = "", log: bool = False, beside: tuple[str, ...] = ()) -> Plot:
            return Plot(title, "time", series, log_y=log, x_unit=self.units.time, unit=unit, beside=beside)

        length, pair = self.units.length, ("closest_body", "closest_partner")
        elements = (
            plot(f"Semi-major axis of {self.name}", "a", unit=length),
            plot(f"Eccentricity of {self.name}", "e"),
            plot(f"Inclination of {self.name}", "inc_deg"),
            plot(f"Node and pericentre of {self.name}", "Omega_deg", "omega_deg", beside=("M_deg",)),
        )
        title = f"Closest approach to {self.name}" if self.watched else "Closest approach"
        return (
            elements * bool(self.watched)
            + (plot(title, "closest_distance", "closest_pericentre", unit=length, log=True, beside=pair),)
            * self.closest
            + (plot("Lagrangian radii", *_SHARES, unit=length, log=True),) * self.radii
            + (plot("Virial ratio", "virial_ratio"),) * self.virial
        )

    def of(
        self, start: Bodies, gravity: float, totals: Totals, motion: Callable[[], tuple[Numbers, Numbers]]
    ) -> dict[str, float]:
        """What has no value, such as the plane of a straight fall, is left out."""
        found, mass = dict[str, float](), start.mass
        if self.watched or self.closest or self.radii:
            position, velocity, mass = (part.astype(float) for part in (*motion(), mass))
        if self.watched:
            found |= orbit(position[:, self.watched], velocity[:, self.watched], gravity * mass[list(self.watched)])
        if self.closest and gravity * mass.max():
            found |= closest_approach(position, velocity, gravity * mass, self.watched[0] if self.watched else None)
        if self.radii and mass.any():
            found |= lagrangian_radii(position, mass)
        if self.virial and totals.potential < 0:
            coasting = float(totals.momentum.total @ totals.momentum.total) / (2 * start.total_mass)
            found["virial_ratio"] = (totals.kinetic - coasting) / -totals.potential
        return {name: value for name, value in found.items() if math.isfinite(value)}
