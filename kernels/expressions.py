"""Users' formulas in kernels, in float32, for scalars or lanes.

Where an operation is undefined the exact tier gives NaN, as NumPy does. The fast tier on CUDA may give anything there.
"""

import math
from collections.abc import Callable
from typing import Any

import taichi as ti

from simloupe.kernels import device, elementary
from simloupe.kernels.annotations import Array, Static, Value, func, traced
from simloupe.kernels.arithmetic import Tier
from simloupe.kernels.values import each, element, held, number

_WIDEST_ANGLE = 1e7
_NAN, _INFINITY, _MAGNITUDE = 0x7FC00000, 0x7F800000, 0x7FFFFFFF


def _from_bits(bits: int) -> Value:
    return ti.bit_cast(number(bits, ti.i32), ti.f32)


def _magnitude_bits(x: Value) -> Value:
    return each(lambda one: ti.bit_cast(one, ti.i32), x) & _MAGNITUDE


def _keeping_nan(x: Value, result: Value) -> Value:
    return ti.select(_magnitude_bits(x) > _INFINITY, x, result)


def _sincos(tier: Tier, angle: Value, which: int) -> Value:
    return ti.select(ti.abs(angle) <= _WIDEST_ANGLE, elementary.sincos(tier, angle)[which], _from_bits(_NAN))


def _log(tier: Tier, x: Value) -> Value:
    if not tier.exact:
        return ti.log(x)
    beyond = ti.select(x == 0, -_from_bits(_INFINITY), ti.select(x < 0, _from_bits(_NAN), x))
    return ti.select((x > 0) & (_magnitude_bits(x) < _INFINITY), elementary.log(tier, x), beyond)


def _atan2(tier: Tier, y: Value, x: Value) -> Value:
    """The optimiser cannot put a library's atan2 in lanes, and libraries differ, so both tiers use a series."""
    rise, run = held(ti.min(ti.abs(y), ti.abs(x))), held(ti.max(ti.abs(y), ti.abs(x)))
    steep = held(rise > tier.mul(run, math.sqrt(2) - 1))  # then the angle is measured from 45°
    slope = held(
        tier.div(ti.select(steep, rise - run, rise), ti.select(steep, rise + run, ti.select(run == 0, 1.0, run)))
    )
    square, tail = held(tier.mul(slope, slope)), 0.0
    for odd in range(15, 1, -2):
        tail = held(tier.mul(square, 1 / odd - tail))
    angle = held(slope - tier.mul(slope, tail))
    angle = held(ti.select(steep, angle + math.pi / 4, angle))
    angle = held(ti.select(ti.abs(y) > ti.abs(x), math.pi / 2 - angle, angle))
    angle = held(ti.select(x < 0, math.pi - angle, angle))
    return _keeping_nan(y, _keeping_nan(x, ti.select(y < 0, -angle, angle)))


@traced
def is_small_power(exponent: Value) -> Value:
    return (exponent == 2) | (exponent == 3) | (exponent == 4)


@traced
def small_power(tier: Tier, base: Value, exponent: Value) -> Value:
    square = held(tier.mul(base, base))
    return tier.mul(square, ti.select(exponent == 2, 1.0, ti.select(exponent == 3, base, square)))


@traced
def _any_power(tier: Tier, base: Value, exponent: Value) -> Value:
    size = held(ti.abs(base))
    ordinary = (size > 0) & (_magnitude_bits(size) < _INFINITY)
    extreme = _keeping_nan(base, ti.select((size == 0) == (exponent > 0), 0.0, _from_bits(_INFINITY)))
    size = held(ti.select(ordinary, elementary.power(tier, size, exponent), extreme))
    half = held(tier.mul(exponent, 0.5))
    negated = ti.select(
        ti.floor(exponent) == exponent, ti.select(ti.floor(half) == half, size, -size), _from_bits(_NAN)
    )
    result = ti.select(exponent == 0, 1.0, _keeping_nan(exponent, ti.select(base < 0, negated, size)))
    return ti.select(is_small_power(exponent), small_power(tier, base, exponent), result)


@func
def _one_power(tier: Static, base: Value, exponent: Value) -> Value:
    """Every lane has the same exponent, so the usual ones can skip the logarithm."""
    result = small_power(tier, base, exponent)
    if not is_small_power(exponent):
        result = _any_power(tier, base, exponent)
    return result


def _divide(tier: Tier, a: Value, b: Value) -> Value:
    """A true quotient where the CPU makes it as cheap, so that floor(6/3) is 2 in the fast tier too."""
    return tier.div(a, b) if tier.exact and device.current().is_cuda else a / b


OPERATIONS: dict[str, Callable[..., Value]] = {
    "add": lambda tier, a, b: a + b,
    "sub": lambda tier, a, b: a - b,
    "mul": Tier.mul,
    "div": _divide,
    "neg": lambda tier, a: -a,
    "abs": lambda tier, a: ti.abs(a),
    "min": lambda tier, a, b: ti.min(a, b),
    "max": lambda tier, a, b: ti.max(a, b),
    "floor": lambda tier, a: ti.floor(a),
    "sqrt": lambda tier, a: ti.sqrt(a),
    "less": lambda tier, a, b: ti.select(a < b, 1.0, 0.0),
    "at_most": lambda tier, a, b: ti.select(a <= b, 1.0, 0.0),
    "equal": lambda tier, a, b: ti.select(a == b, 1.0, 0.0),
    "choose": lambda tier, condition, a, b: ti.select(condition == 0, b, a),
    "sin": lambda tier, a: _sincos(tier, a, 0),
    "cos": lambda tier, a: _sincos(tier, a, 1),
    "exp": lambda tier, a: _keeping_nan(a, elementary.exp(tier, a)),
    "log": _log,
    "tanh": lambda tier, a: _keeping_nan(a, elementary.tanh(tier, a)),
    "pow": _any_power,
    "atan2": _atan2,
}


@traced
def evaluate(tier: Tier, steps: tuple[tuple[Any, ...], ...], numbers: Array, first: Value, *variables: Value) -> Value:
    """A formula whose numbers start at `numbers[first]`. The result has as many lanes as the variables."""
    given = [held(variable) for variable in variables]
    values: list[Value] = []
    for name, *places in steps:
        if name == "number":
            value = element(numbers, first + places[0])
        elif name == "variable":
            value = given[places[0]]
        else:
            operands = [values[place] for place in places]
            shared_exponent = name == "pow" and not operands[1].is_tensor()
            value = (_one_power if shared_exponent else OPERATIONS[name])(tier, *operands)
        values.append(held(value))
    # Back ends differ in the sign of a zero from min or max, and in the bits of a NaN.
    size = held(_magnitude_bits(values[-1]))
    result = held(ti.select(size > _INFINITY, _from_bits(_NAN), ti.select(size == 0, 0.0, values[-1])))
    return each(lambda _: result, given[0]) if given and not result.is_tensor() else result
