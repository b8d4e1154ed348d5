"""An estimate of each body's error, added up over every step, so that no close pass can fall between two checks."""

import numpy as np
import taichi as ti
from numpy.typing import NDArray

from simloupe.kernels.annotations import Array, Double, Int, Static, Value
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.internals import type_of
from simloupe.kernels.lanes import load, store
from simloupe.kernels.launch import costing
from simloupe.kernels.nbody.state import ACCELERATION, PLANES, VELOCITY
from simloupe.kernels.tiers import FAST

_LAST_PULL, _TOTAL, _WORST, _WORST_STEP, _PLANES = 0, 3, 4, 5, 6


@ti.func
def speed_through(speeds: Static, velocity: Value) -> Value:
    return (velocity - load(speeds, 0, 3)).norm() + speeds[3]


@ti.func
def note_errors(record: Static, bodies: Value, body: Value, added: Value, worst: Value, step: Value) -> None:
    """Adds to a body's total. `worst` is the greatest part of that, and `step` is when it came."""
    real, total = type_of(record[0]), _TOTAL * bodies + body
    record[total] = record[total] + added  # `+=` would be atomic
    if worst > record[_WORST * bodies + body]:
        record[_WORST * bodies + body], record[_WORST_STEP * bodies + body] = worst, ti.cast(step, real)


@ti.func
def add_error(
    order: Static, state: Static, record: Static, speeds: Static, bodies: Value, body: Value, dt: Value, step: Value
) -> None:
    """A step misses about (Δa/a)ᵖ of its kick. That counts as a share of the body's speed through the system."""
    pull, last = load(state, ACCELERATION * bodies + body, 3, bodies), load(record, body, 3, bodies)
    speed = speed_through(speeds, load(state, VELOCITY * bodies + body, 3, bodies))
    size, change = ti.max(pull.norm(), last.norm()), (pull - last).norm()
    store(record, _LAST_PULL * bodies + body, pull, bodies)
    if change > 0 and step > 0:
        error = (change / size) ** order * size * ti.cast(dt, type_of(size)) / speed
        note_errors(record, bodies, body, error, error, step)


@costing(lambda state, bodies: (0, 6 * state.dtype.itemsize * bodies))
@ti.kernel
def _add_step(order: Static, state: Array, record: Array, speeds: Array, bodies: Int, dt: Double, step: Double) -> None:
    ti.loop_config(block_dim=256)
    for body in range(bodies):
        add_error(order, state, record, speeds, bodies, body, dt, step)


class StepErrors:
    """`speeds` holds the velocity of the centre of mass, and a small speed that stands in for a body at rest."""

    def __init__(self, state: DeviceArray, dt: float, order: int, speeds: NDArray[np.floating]) -> None:
        self._state, self._bodies, self.dt = state, state.size // PLANES, dt
        self.order = max(order, 2)  # symplectic Euler is leapfrog with its velocities half a step late
        self.speeds = DeviceArray.of(speeds.astype(state.dtype))
        self.record = DeviceArray(_PLANES * self._bodies, state.dtype)

    def clear(self, keeping_pulls: bool = False) -> None:
        first = _TOTAL * self._bodies * keeping_pulls
        self.record.write(np.zeros(self.record.size - first), first)

    def begin(self) -> None:
        self.clear()
        self.add(0)

    def add(self, step: int) -> None:
        FAST.launch(_add_step, self.order, self._state, self.record, self.speeds, self._bodies, self.dt, step)

    def worst(self, in_one_step: bool = False) -> tuple[int, float, float]:
        """The body with the greatest error, that error, and the time of its worst step."""
        totals = self.record.read(self._bodies, (_WORST if in_one_step else _TOTAL) * self._bodies)
        body = int(totals.argmax())
        return body, float(totals[body]), self.dt * float(self.record.read(1, _WORST_STEP * self._bodies + body)[0])
