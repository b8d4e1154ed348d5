"""The integrators' kicks and drifts, the watch for numbers that are not finite, and the conserved sums."""

import numpy as np
import taichi as ti
from numpy.typing import NDArray

from simloupe.kernels.annotations import Array, Double, Int, Static, Value, func
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.launch import Kernel
from simloupe.kernels.nbody.direct import (
    ACCELERATION,
    EARLIER_POSITION,
    EARLIER_VELOCITY,
    POSITION,
    POTENTIAL,
    VELOCITY,
)
from simloupe.kernels.tiers import EXACT
from simloupe.kernels.values import filled, triple, type_of

_BLOCK = 1024
_SOUND = np.iinfo(np.int64).max
_SUMMERS, _SUMS = 4096, 10


@func
def _watch(value: Value, cell: Value, step: Value, fault: Static) -> None:
    """Keeps the first fault of the earliest step. It reads the bits, since fast math assumes that all is finite."""
    broken = False
    if ti.static(type_of(value) == ti.f64):
        broken = ti.bit_cast(value, ti.u64) >> 52 & 0x7FF == 0x7FF
    else:
        broken = ti.bit_cast(value, ti.u32) >> 23 & 0xFF == 0xFF
    if broken:
        ti.atomic_min(fault[0], ti.cast(step, ti.i64) << 32 | cell)


@Kernel
def kick_drift(tier: Static, state: Array, bodies: Int, kick: Double, drift: Double, step: Int, fault: Array) -> None:
    """v += a·kick, then x += v·drift. The state before is kept, so that the step can be checked."""
    ti.loop_config(block_dim=_BLOCK)
    for at in range(3 * bodies):
        position, velocity = state[POSITION * bodies + at], state[VELOCITY * bodies + at]
        state[EARLIER_POSITION * bodies + at] = position
        state[EARLIER_VELOCITY * bodies + at] = velocity
        pull = state[ACCELERATION * bodies + at]
        velocity = velocity + tier.mul(pull, ti.cast(kick, type_of(pull)))
        position = position + tier.mul(velocity, ti.cast(drift, type_of(pull)))
        state[VELOCITY * bodies + at], state[POSITION * bodies + at] = velocity, position
        _watch(pull, ACCELERATION * bodies + at, step - 1, fault)
        _watch(position, POSITION * bodies + at, step, fault)


@Kernel
def kick(tier: Static, state: Array, bodies: Int, duration: Double) -> None:
    ti.loop_config(block_dim=_BLOCK)
    for at in range(3 * bodies):
        pull = state[ACCELERATION * bodies + at]
        change = tier.mul(pull, ti.cast(duration, type_of(pull)))
        state[VELOCITY * bodies + at] = state[VELOCITY * bodies + at] + change


@Kernel
def _watch_forces(state: Array, bodies: Int, step: Int, fault: Array) -> None:
    ti.loop_config(block_dim=_BLOCK)
    for cell in range(ACCELERATION * bodies, (POTENTIAL + 1) * bodies):
        _watch(state[cell], cell, step, fault)


class Watch:
    """Remembers when the state first held a number that is not finite. `kick_drift` reports to its `fault`."""

    def __init__(self) -> None:
        self.fault = DeviceArray(1, np.int64)
        self.reset()

    def reset(self) -> None:
        self.fault.write(np.array([_SOUND]))

    def look_at_forces(self, state: DeviceArray, bodies: int, step: int) -> None:
        _watch_forces(state, bodies, step, self.fault)

    def first_fault(self) -> tuple[int, int] | None:
        """The step, and the cell of the state."""
        fault = int(self.fault.read()[0])
        return None if fault == _SOUND else divmod(fault, 1 << 32)


@Kernel
def _partial_sums(state: Array, masses: Array, bodies: Int, run: Int, out: Array) -> None:
    ti.loop_config(block_dim=32)
    for thread in range((bodies + run - 1) // run):
        sums = filled(_SUMS, ti.f64(0.0))
        for body in range(thread * run, ti.min((thread + 1) * run, bodies)):
            x, y, z = ti.cast(triple(state, POSITION * bodies + body, bodies), ti.f64)
            u, v, w = ti.cast(triple(state, VELOCITY * bodies + body, bodies), ti.f64)
            speed2, depth = EXACT.dot((u, v, w), (u, v, w)), ti.cast(state[POTENTIAL * bodies + body], ti.f64)
            spin = [EXACT.dot((y, -z), (w, v)), EXACT.dot((z, -x), (u, w)), EXACT.dot((x, -y), (v, u))]
            most_spin = ti.sqrt(EXACT.mul(speed2, EXACT.dot((x, y, z), (x, y, z))))
            terms = ti.Vector([speed2, depth, u, v, w, ti.sqrt(speed2), spin[0], spin[1], spin[2], most_spin])
            sums = sums + EXACT.mul(terms, ti.cast(masses[body], ti.f64))
        for which in ti.static(range(_SUMS)):
            out[thread * _SUMS + which] = sums[which]


class ConservedSums:
    """Float64 sums over the bodies, in a fixed order, of mass times: v², depth, v, |v|, x × v and |x|·|v|."""

    def __init__(self, state: DeviceArray, masses: NDArray[np.floating]) -> None:
        self._state, self._masses = state, DeviceArray.of(masses)
        self._run = max(-(-len(masses) // _SUMMERS), 16)
        self._partial = DeviceArray(_SUMS * -(-len(masses) // self._run), np.float64)

    def __call__(self) -> NDArray[np.float64]:
        _partial_sums(self._state, self._masses, self._masses.size, self._run, self._partial)
        return np.asarray(self._partial.read().reshape(-1, _SUMS).sum(axis=0))
