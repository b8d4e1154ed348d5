"""A system's initial conditions, and the sums that its motion conserves."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from simloupe.scenes.oracle import Numbers
from simloupe.scenes.start_cache import kept_for_the_scene

MAX_BODIES = 10 << 20


@dataclass(frozen=True)
class Conserved:
    """A sum of vectors, and the sum of the most that each could be long, against which a change is measured."""

    total: Numbers
    scale: float

    def drift_from(self, first: "Conserved", peak: float = 0.0) -> float:
        """`peak` is the most that the scale has been in between, where that is known."""
        return math.dist(self.total, first.total) / (max(self.scale, first.scale, peak) + 1e-300)


@dataclass(frozen=True)
class Totals:
    """The energies and momenta of all the bodies."""

    kinetic: float
    potential: float
    momentum: Conserved
    spin: Conserved
    outside: float = 0.0  # the energy in an outside potential
    outside_scale: float | None = None  # Σ m·|x|·|∇Φ|, which unlike that energy has a natural zero

    @property
    def energy(self) -> float:
        return self.kinetic + self.potential + self.outside

    def energy_scale(self, first_energy: float, start: "Bodies") -> float:
        """|E| about the centre of mass or, where its two parts all but cancel, a hundredth of them."""
        if self.outside_scale is not None:
            return max((self.kinetic + abs(self.potential) + self.outside_scale) / 3, 1e-300)
        coasting = float(start.momenta[0].total @ start.drift) / 2
        return max(abs(first_energy - coasting), (self.kinetic - coasting + abs(self.potential)) / 100, 1e-300)

    def momentum_drifts(self, start: "Bodies") -> tuple[float, float]:
        """Linear and angular."""
        return self.momentum.drift_from(start.momenta[0]), self.spin.drift_from(start.momenta[1])


@dataclass(frozen=True, eq=False)
class Bodies:
    """The bodies that a run starts from."""

    position: Numbers  # rows x, y and z
    velocity: Numbers
    mass: Numbers
    lights: NDArray[np.float32]  # a row each: red, green, blue and size, which is 0 for dark matter
    names: tuple[str, ...] = ()
    # The camera's coordinates start at this centre, and are in units of this length.
    centre: tuple[float, ...] = (0.0, 0.0, 0.0)
    extent: float = 1.0

    @cached_property
    def total_mass(self) -> float:
        return float(self.mass.sum(dtype=float))

    @cached_property
    def has_a_sun(self) -> bool:
        return bool(self.mass.max() > 0.95 * self.mass.sum(dtype=float))

    @cached_property
    def sources(self) -> NDArray[np.int64]:
        """The bodies that pull. The others are test particles. If none has mass, the first stands in."""
        return np.flatnonzero(self.mass) if self.mass.any() else np.zeros(1, np.int64)

    @cached_property
    def drift(self) -> Numbers:
        """The velocity of the centre of mass."""
        return np.asarray(self.momenta[0].total / (self.mass.sum(dtype=float) or 1))

    @cached_property
    def momenta(self) -> tuple[Conserved, Conserved]:
        """Linear and angular."""
        position, momenta = self.position.astype(float), self.velocity * self.mass.astype(float)
        lengths = np.linalg.norm(momenta, axis=0)
        spin = np.cross(position, momenta, axis=0).sum(axis=1)
        most_spin = (np.linalg.norm(position, axis=0) * lengths).sum()
        return Conserved(momenta.sum(axis=1), float(lengths.sum())), Conserved(spin, float(most_spin))


@kept_for_the_scene
def rounded(bodies: Bodies, real: np.dtype[np.floating]) -> Bodies:
    if bodies.position.dtype == real:
        return bodies
    position, velocity, mass = (array.astype(real) for array in (bodies.position, bodies.velocity, bodies.mass))
    return replace(bodies, position=position, velocity=velocity, mass=mass)
