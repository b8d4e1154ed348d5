"""The integrators' kicks and drifts, the watch for numbers that are not finite, and the conserved sums."""

import numpy as np
import taichi as ti
from numpy.typing import NDArray

from simloupe.kernels.annotations import Array, Double, Int, Static, Value
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.internals import type_of
from simloupe.kernels.lanes import is_finite, load, store
from simloupe.kernels.launch import costing
from simloupe.kernels.nbody.state import ACCELERATION, EARLIER_POSITION, EARLIER_VELOCITY, POSITION, POTENTIAL, VELOCITY
from simloupe.kernels.tiers import EXACT

_BLOCK = 1024
_CELL_BITS = 28
_SOUND = np.iinfo(np.int64).max
_SUMMERS, _SUMS = 4096, 10
_Sums = ti.types.vector(_SUMS, ti.f64)


@ti.func
def _watch(value: Value, cell: Value, step: Value, fault: Static) -> None:
    """Keeps the first fault of the earliest step."""
    if not is_finite(value):
        ti.atomic_min(fault[0], ti.cast(step, ti.i64) << _CELL_BITS | cell)


@ti.func
def kick_and_drift(
    state: Static, bodies: Value, at: Value, kick: Value, drift: Value, step: Value, fault: Static
) -> None:
    """Of one coordinate. The state before is kept, so that the step can be checked."""
    x, v, a = state[POSITION * bodies + at], state[VELOCITY * bodies + at], state[ACCELERATION * bodies + at]
    state[EARLIER_POSITION * bodies + at], state[EARLIER_VELOCITY * bodies + at] = x, v
    v += a * ti.cast(kick, type_of(a))
    x += v * ti.cast(drift, type_of(a))
    state[POSITION * bodies + at], state[VELOCITY * bodies + at] = x, v
    _watch(a, ACCELERATION * bodies + at, step - 1, fault)
    _watch(x, POSITION * bodies + at, step, fault)


@ti.func
def kick_only(state: Static, bodies: Value, at: Value, duration: Value) -> None:
    v, a = state[VELOCITY * bodies + at], state[ACCELERATION * bodies + at]
    state[VELOCITY * bodies + at] = v + a * ti.cast(duration, type_of(a))


@costing(lambda state, bodies: (12 * bodies, 21 * state.dtype.itemsize * bodies))
@ti.kernel
def kick_drift(state: Array, bodies: Int, kick: Double, drift: Double, step: Double, fault: Array) -> None:
    ti.loop_config(block_dim=_BLOCK)
    for at in range(3 * bodies):
        kick_and_drift(state, bodies, at, kick, drift, step, fault)


@costing(lambda state, bodies: (6 * bodies, 9 * state.dtype.itemsize * bodies))
@ti.kernel
def kick(state: Array, bodies: Int, duration: Double) -> None:
    ti.loop_config(block_dim=_BLOCK)
    for at in range(3 * bodies):
        kick_only(state, bodies, at, duration)


@costing(lambda state, bodies: (0, 4 * state.dtype.itemsize * bodies))
@ti.kernel
def _watch_forces(state: Array, bodies: Int, step: Double, fault: Array) -> None:
    ti.loop_config(block_dim=_BLOCK)
    for cell in range(ACCELERATION * bodies, (POTENTIAL + 1) * bodies):
        _watch(state[cell], cell, step, fault)


class FiniteWatch:
    """Remembers when the state first held a number that is not finite. `kick_drift` reports to its `fault`."""

    def __init__(self) -> None:
        self.fault = DeviceArray(1, np.int64)
        self.reset()

    def reset(self) -> None:
        self.fault.write(np.array([_SOUND]))

    def look_at_forces(self, state: DeviceArray, bodies: int, step: int) -> None:
        EXACT.launch(_watch_forces, state, bodies, step, self.fault)

    def first_fault(self) -> tuple[int, int] | None:
        """The step, and the cell of the state."""
        fault = int(self.fault.read()[0])
        return None if fault == _SOUND else divmod(fault, 1 << _CELL_BITS)


@costing(lambda state, bodies: (40 * bodies, 8 * state.dtype.itemsize * bodies))
@ti.kernel
def _partial_sums(state: Array, masses: Array, bodies: Int, run: Int, out: Array) -> None:
    ti.loop_config(block_dim=32)
    for thread in range((bodies + run - 1) // run):
        sums = _Sums(0)
        for body in range(thread * run, ti.min((thread + 1) * run, bodies)):
            x = ti.cast(load(state, POSITION * bodies + body, 3, bodies), ti.f64)
            v = ti.cast(load(state, VELOCITY * bodies + body, 3, bodies), ti.f64)
            depth, spin, most_spin = state[POTENTIAL * bodies + body], x.cross(v), ti.sqrt(v.dot(v) * x.dot(x))
            sums += _Sums(v.dot(v), depth, v, v.norm(), spin, most_spin) * masses[body]
        store(out, thread * _SUMS, sums)


class ConservedSums:
    """Float64 sums over the bodies, in a fixed order, of mass times: v², depth, v, |v|, x × v and |x|·|v|."""

    def __init__(self, state: DeviceArray, masses: NDArray[np.floating]) -> None:
        self._state, self._masses = state, DeviceArray.of(masses)
        self._run = max(-(-len(masses) // _SUMMERS), 16)
        self._partial = DeviceArray(_SUMS * -(-len(masses) // self._run), np.float64)

    def __call__(self) -> NDArray[np.float64]:
        EXACT.launch(_partial_sums, self._state, self._masses, self._masses.size, self._run, self._partial)
        return np.asarray(self._partial.read().reshape(-1, _SUMS).sum(axis=0))
