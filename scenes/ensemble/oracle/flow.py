"""Moving many systems at once in NumPy, each by steps of its own.

Arrays have the systems first, and end in x to z and the bodies. A tiny imaginary part is carried along as a tangent.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from numpy.polynomial import legendre

from simloupe.scenes.ensemble.parameters import CLOSEST
from simloupe.scenes.nbody.mechanics.potential import Potential
from simloupe.scenes.nbody.oracle.outside import outside_pulls
from simloupe.scenes.nbody.oracle.reference import collocation
from simloupe.scenes.oracle import Numbers

# Accelerations, from positions at a step's nodes, G·mass and the nodes' times.
Field = Callable[[Numbers, Numbers, Numbers], Numbers]
_PLACES, _ONCE, _TWICE, _HIGHEST = collocation(legendre.leggauss(10)[0])
_MOST_SWEEPS, _SETTLED = 14, 1e-15
_AIMED_TAIL, _WORST_TAIL = 1e-8, 1e-7  # a pull's last Legendre coefficient. A step's error is about its square


pairs = cache(partial(np.triu_indices, k=1))


def _over_cube(square: Numbers) -> Numbers:
    """To first order in the imaginary part, which is exact here and far quicker."""
    real = 1 / (square.real * np.sqrt(square.real))
    return np.asarray(real - 1.5j * (real * square.imag / square.real) if np.iscomplexobj(square) else real)


def _weighted(weights: Numbers, values: Numbers) -> Numbers:
    """Over the nodes, which come first. Real and imaginary parts go through as real numbers."""
    flat = np.ascontiguousarray(values).reshape(len(values), -1).view(float)
    return np.asarray((weights @ flat).view(values.dtype).reshape(weights.shape[:-1] + values.shape[1:]))


@dataclass(frozen=True)
class Gravity:
    """The accelerations of the bodies of many systems at once."""

    softening2: float
    outside: Potential | None

    def __call__(self, x: Numbers, gm: Numbers, time: Numbers) -> Numbers:
        first, second = pairs(x.shape[-1])
        apart, sides = x[..., second] - x[..., first], np.eye(x.shape[-1])
        square = (apart * apart).sum(axis=-2, keepdims=True) + self.softening2
        pull = apart * _over_cube(np.where(square.real > 0, square, 1))
        pulls = (pull * gm[:, None, second]) @ sides[first] - (pull * gm[:, None, first]) @ sides[second]
        return np.asarray(
            pulls + outside_pulls(self.outside, x, time[..., None, None, None]) if self.outside else pulls
        )


def kepler(x: Numbers, gm: Numbers, time: Numbers) -> Numbers:
    """Each body about a mass of its own at the origin."""
    return np.asarray(-x * (gm[:, None] * _over_cube((x * x).sum(axis=-2, keepdims=True))))


class Flow:
    """Gauss-Legendre collocation of order 20. A system that uses up its steps is `lost`, and stays where it is."""

    def __init__(self, field: Field, gm: Numbers, most_steps: int) -> None:
        self._field, self._gm = field, gm
        self.stopped = np.full(len(gm), np.inf)  # it stops none
        self._next, self._spare = np.full(len(gm), np.inf), np.full(len(gm), most_steps)

    @property
    def lost(self) -> Numbers:
        return self._spare <= 0

    def __call__(self, motion: Numbers, time: float, duration: float, moving: Numbers) -> Numbers:
        motion, left = motion.copy(), duration * moving
        while len(on := np.flatnonzero((left > 0) & ~self.lost)):
            step = left[on] / np.ceil(left[on] / np.minimum(self._next[on], duration))
            moved, tail = self._step(motion[on], self._gm[on], time + duration - left[on], step)
            sound = tail < _WORST_TAIL
            motion[on[sound]], left[on[sound]] = moved[sound], (left[on] - step)[sound]
            self._next[on] = step * np.fmin(np.fmax((_AIMED_TAIL / (tail + 1e-30)) ** (1 / 9), 0.2), 3)
            self._spare[on] -= 1
        return motion

    def _step(self, motion: Numbers, gm: Numbers, time: Numbers, step: Numbers) -> tuple[Numbers, Numbers]:
        (x, v), span = motion.swapaxes(0, 1), step[:, None, None]
        coasted, times = x + np.multiply.outer(_PLACES, span * v), time + np.multiply.outer(_PLACES[:-1], step)
        fallen = np.multiply.outer(_PLACES**2 / 2, self._field(x, gm, time) * (span * span))
        size = np.abs(coasted.real).max(axis=(0, 2, 3)) + 1e-300
        for _ in range(_MOST_SWEEPS):
            pulls = self._field((coasted + fallen)[:-1], gm, times)
            fallen, before = _weighted(_TWICE, pulls) * (span * span), fallen
            change = np.abs((fallen - before).real).max(axis=(0, 2, 3)) / size
            if not (change > _SETTLED).any():
                break
        sizes = np.abs(pulls.real).max(axis=(0, 2))
        tail = np.abs(_weighted(_HIGHEST, pulls).real).max(axis=1) / (
            sizes + 1e-3 * sizes.max(axis=1)[:, None] + 1e-300
        )
        tail = np.maximum(tail.max(axis=1), np.where(change > 10 * _SETTLED, 10 * _WORST_TAIL, 0))
        return np.stack([coasted[-1] + fallen[-1], v + span * _weighted(_ONCE[-1], pulls)], axis=1), tail


class Splitting:
    """Wisdom and Holman's steps, with Jacobi coordinates as a matrix, and drifts that are integrated and not solved."""

    def __init__(self, gravity: Gravity, gm: Numbers, steps: int, most_steps: int) -> None:
        self._gravity, self._gm, self._steps = gravity, gm, steps
        self._inner, count = gm.cumsum(axis=1), gm.shape[1]
        centres = np.tri(count) * gm[:, None] / self._inner[..., None]  # row k is that of bodies 0 to k
        rows = np.concatenate([centres[:, -1:], np.eye(count)[1:] - centres[:, :-1]], axis=1)
        self._to_jacobi = rows.swapaxes(1, 2)
        self._from_jacobi = np.linalg.inv(np.where(np.isfinite(self._to_jacobi), self._to_jacobi, np.eye(count)))
        self.stopped = np.full(len(gm), np.inf)  # when two of its planets first came too close
        self._drift = Flow(kepler, self._inner[:, 1:], most_steps)

    @property
    def lost(self) -> Numbers:
        return self._drift.lost

    def __call__(self, motion: Numbers, time: float, duration: float, moving: Numbers) -> Numbers:
        jacobi, dt = motion @ self._to_jacobi[:, None], duration / self._steps
        for step in range(self._steps + 1):
            drift = dt if 0 < step < self._steps else dt / 2
            jacobi[..., 1:] = self._drift(jacobi[..., 1:], 0, drift, moving)
            jacobi[:, 0, :, 0] += drift * jacobi[:, 1, :, 0]
            if step < self._steps:
                now = np.full(len(motion), time + (step + 0.5) * dt)
                x = jacobi[:, 0] @ self._from_jacobi
                close = moving & (self._tides(x.real) * dt * dt > CLOSEST)
                self.stopped = np.where(close, np.minimum(self.stopped, now), self.stopped)
                kick = self._gravity(x, self._gm, now) @ self._to_jacobi
                kick[..., 1:] -= kepler(jacobi[:, 0, :, 1:], self._inner[:, 1:], now)
                jacobi[:, 1] += dt * kick
        return np.where(moving[:, None, None, None], jacobi @ self._from_jacobi[:, None], motion)

    def _tides(self, x: Numbers) -> Numbers:
        """The greatest G·m/r³ between two planets."""
        first, second = (index + 1 for index in pairs(x.shape[-1] - 1))
        distance = np.sqrt(np.square(x[..., first] - x[..., second]).sum(axis=1) + self._gravity.softening2)
        return np.asarray(((self._gm[:, first] + self._gm[:, second]) / distance**3).max(axis=1, initial=0))
