"""An outside potential in kernels. It is worked out in float64, whatever the precision of the state."""

from typing import Any, NamedTuple, Protocol

import numpy as np
import taichi as ti
from numpy.typing import NDArray

from simloupe.kernels.annotations import Array, Double, Int, Static, Value
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.formulas import OPERATIONS
from simloupe.kernels.internals import compile_time, double, held, local_object, type_of
from simloupe.kernels.lanes import load, store
from simloupe.kernels.launch import costing
from simloupe.kernels.nbody.state import ACCELERATION, POSITION
from simloupe.kernels.tiers import EXACT

_SUMMERS = 4096


class _Formula(Protocol):
    @property
    def steps(self) -> tuple[tuple[Any, ...], ...]: ...

    @property
    def numbers(self) -> tuple[float, ...]: ...


@compile_time
def _evaluated(formulas: tuple[_Formula, ...], variables: list[Value]) -> Value:
    """A vector of their values. What they have in common is compiled once."""
    places: dict[tuple[Any, ...], int] = {}
    values, results = list[Value](), []
    for formula in formulas:
        own: list[int] = []
        for name, *parts in formula.steps:
            if name == "number":
                key, value = (name, formula.numbers[parts[0]]), formula.numbers[parts[0]]
            elif name == "variable":
                key, value = (name, *parts), variables[parts[0]]
            else:
                key = (name, *(own[part] for part in parts))
                value = None if key in places else _applied(name, [values[place] for place in key[1:]])
            if key not in places:
                places[key] = len(values)
                values.append(value)
            own.append(places[key])
        results.append(_wide(values[own[-1]]))
    return held(ti.Vector(results))


def _wide(value: Value) -> Value:
    return held(double(value) if isinstance(value, float) else ti.cast(value, ti.f64))


def _applied(name: str, operands: list[Value]) -> Value:
    """Whole and half powers are multiplied out."""
    if name == "pow" and isinstance(operands[1], float) and (twice := 2 * operands[1]) in range(-32, 33):
        return _wide(held(ti.sqrt(operands[0])) ** int(twice) if twice % 2 else operands[0] ** (int(twice) // 2))
    # The exact tier keeps a product with zero only if it sees the number itself.
    bare = [name == "mul" and isinstance(one, float) and not one for one in operands]
    return _wide(OPERATIONS[name](*[one if zero else _wide(one) for one, zero in zip(operands, bare, strict=True)]))


@local_object
class Outside(NamedTuple):
    """A kernel's static argument. Its formulas are in x, y, z, t and G, and the jerk's in a velocity too."""

    gravity: float
    value: _Formula
    pull: tuple[_Formula, ...]
    jerk: tuple[_Formula, ...]

    @ti.func
    def __call__(self, x: Value, time: Value) -> Value:
        """The acceleration."""
        return self._of(self.pull, x, time, x)

    @ti.func
    def change(self, x: Value, v: Value, time: Value) -> Value:
        """The jerk."""
        return self._of(self.jerk, x, time, v)

    @ti.func
    def potential(self, x: Value, time: Value) -> Value:
        return self._of(ti.static((self.value,)), x, time, x)[0]

    @ti.func
    def _of(self, formulas: Static, place: Value, time: Value, velocity: Value) -> Value:
        x, t, v = ti.cast(place, ti.f64), ti.cast(time, ti.f64), ti.cast(velocity, ti.f64)
        gravity = ti.f64(self.gravity)
        return _evaluated(formulas, [x[0], x[1], x[2], t, gravity, v[0], v[1], v[2]])


@ti.func
def add_pull(outside: Static, state: Static, bodies: Value, body: Value, time: Value) -> None:
    pull = load(state, ACCELERATION * bodies + body, 3, bodies)
    total = pull + outside(load(state, POSITION * bodies + body, 3, bodies), time)
    store(state, ACCELERATION * bodies + body, ti.cast(total, type_of(pull)), bodies)


@costing(lambda state, bodies: (0, 9 * state.dtype.itemsize * bodies))
@ti.kernel
def outside_pulls(outside: Static, state: Array, bodies: Int, time: Double) -> None:
    ti.loop_config(block_dim=256)
    for body in range(bodies):
        add_pull(outside, state, bodies, body, time)


@costing(lambda state, bodies: (0, 4 * state.dtype.itemsize * bodies))
@ti.kernel
def _outside_sums(outside: Static, state: Array, masses: Array, bodies: Int, time: Double, out: Array) -> None:
    ti.loop_config(block_dim=32)
    for thread in range(out.shape[0] // 2):
        sums, body = ti.Vector.zero(ti.f64, 2), thread
        while body < bodies:
            x = ti.cast(load(state, POSITION * bodies + body, 3, bodies), ti.f64)
            sums += ti.Vector([outside.potential(x, time), x.norm() * outside(x, time).norm()]) * masses[body]
            body += out.shape[0] // 2
        store(out, 2 * thread, sums)


class OutsideSums:
    """Float64 sums over the bodies, in a fixed order, of mass times Φ and of mass times |x|·|∇Φ|."""

    def __init__(self, outside: Outside, state: DeviceArray, masses: NDArray[np.floating]) -> None:
        self._given = outside, state, DeviceArray.of(masses), masses.size
        self._partial = DeviceArray(2 * min(masses.size, _SUMMERS), np.float64)

    def __call__(self, time: float) -> list[float]:
        EXACT.launch(_outside_sums, *self._given, time, self._partial)
        return list(map(float, self._partial.read().reshape(-1, 2).sum(axis=0)))
