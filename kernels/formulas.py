"""Users' formulas in kernels, in float32.

Where an operation is undefined the exact tier gives NaN, as NumPy does. The fast tier may give anything there.
"""

import operator
from collections.abc import Callable
from typing import Any

import taichi as ti

from simloupe.kernels import elementary
from simloupe.kernels.annotations import Array, Static, Value
from simloupe.kernels.device import on_cuda
from simloupe.kernels.elementary import is_small_power, small_power
from simloupe.kernels.internals import compile_time, held
from simloupe.kernels.lanes import nan_unless
from simloupe.kernels.noise import lattice_hash, noise
from simloupe.kernels.tiers import is_exact

_INFINITY, _MAGNITUDE = 0x7F800000, 0x7FFFFFFF
OPERATIONS: dict[str, Callable[..., Value]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "pow")},
    **{name: getattr(ti, name) for name in ("abs", "min", "max", "floor", "sqrt")},
    **{name: getattr(ti, name) for name in ("sin", "cos", "exp", "log", "tanh", "atan2")},
    "div": operator.truediv,
    "less": lambda a, b: ti.select(a < b, 1.0, 0.0),
    "at_most": lambda a, b: ti.select(a <= b, 1.0, 0.0),
    "equal": lambda a, b: ti.select(a == b, 1.0, 0.0),
    "choose": lambda condition, a, b: ti.select(condition == 0, b, a),
    "hash": lattice_hash,
    "noise2": noise,
    "noise3": noise,
}
_SERIES = {"exp": elementary.exp, "log": elementary.quick_log, "tanh": elementary.tanh, "pow": elementary.power}


@compile_time
def in_lanes(name: str, *operands: Value) -> Value:
    """An operation in a loop over lanes. The fast tier would call the CPU's library, one lane at a time."""
    if on_cuda() or is_exact() or name not in _SERIES:
        return OPERATIONS[name](*operands)
    return _SERIES[name](*operands)


@ti.func
def _number(numbers: Static, at: Value) -> Value:
    return numbers[at]


@ti.func
def _power(base: Value, exponent: Value) -> Value:
    """The usual exponents skip the logarithm."""
    result = small_power(base, exponent)
    if not is_small_power(exponent):
        result = base**exponent
    return result


@ti.func
def _canonical(value: Value) -> Value:
    """Back ends differ in the sign of a zero from min or max, and in the bits of a NaN."""
    size = ti.bit_cast(value, ti.i32) & _MAGNITUDE
    return nan_unless(size <= _INFINITY, ti.select(size == 0, 0.0, value))


@compile_time
def evaluate(steps: tuple[tuple[Any, ...], ...], numbers: Array, first: Value, *variables: Value) -> Value:
    """Compiles a formula whose numbers start at `numbers[first]`."""
    values: list[Value] = []
    for name, *places in steps:
        if name == "number":
            value = _number(numbers, first + places[0])
        elif name == "variable":
            value = variables[places[0]]
        else:
            value = (_power if name == "pow" else OPERATIONS[name])(*[values[place] for place in places])
        values.append(held(value))
    return _canonical(values[-1])
