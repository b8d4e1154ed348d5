"""Complex numbers as vectors, and with an exponent of their own, which reaches far below the range of a float."""

from typing import Any

import taichi as ti

from simloupe.kernels.annotations import Static, Value
from simloupe.kernels.internals import compile_time, type_of

NOTHING = -(1 << 28)  # the exponent of zero


def _layout(real: Any) -> tuple[Any, int, int]:
    """The integer type of the same width, the bits of fraction, and the exponent's bias."""
    return (ti.i64, 52, 1023) if real == ti.f64 else (ti.i32, 23, 127)


# These three are Python that builds an expression. As `ti.func`s, parsed at each of fifty uses, they slow every start.
@compile_time
def power_of_two(real: Any, exponent: Value, least: int | None = None) -> Value:
    """It is 0 before subnormal numbers, on which back ends differ, unless the biased exponent has a `least`."""
    whole, fraction, bias = _layout(real)
    biased = exponent + bias
    biased = ti.max(biased, least) if least else ti.select(biased < fraction // 2, 0, ti.min(biased, 2 * bias))
    return ti.bit_cast(ti.cast(biased, whole) << fraction, real)


@compile_time
def _exponent_of(value: Value) -> Value:
    whole, fraction, bias = _layout(type_of(value))
    return (ti.cast(ti.bit_cast(value, whole) >> fraction, ti.i32) & 2 * bias + 1) - bias


@compile_time
def plain(a: Value, shift: Value = 0) -> Value:
    """a·2^shift as floats."""
    return a.m * power_of_two(type_of(a.m), a.e + shift)


@ti.func
def times(a: Value, b: Value) -> Value:
    """`b` may be two numbers end to end, as may whatever else has an exponent here."""
    if ti.static(b.n == 2):
        return ti.Vector([a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x])
    else:
        return a.x * b + a.y * ti.Vector([-b[1], b[0], -b[3], b[2]])


@ti.func
def conjugate(z: Value, chosen: Value) -> Value:
    """Only if it is `chosen`."""
    result = z
    for at in ti.static(range(1, z.n, 2)):
        result[at] = ti.select(chosen, -z[at], z[at])
    return result


@ti.func
def size(z: Value) -> Value:
    return abs(z).max()


@ti.func
def number(mantissa: Value, exponent: Value) -> Value:
    """mantissa·2^exponent, with the mantissa's larger part between 1 and 2."""
    own, nothing = _exponent_of(size(mantissa)), _exponent_of(type_of(mantissa)(0.0))
    scale = power_of_two(type_of(mantissa), -own, 1)
    return ti.Struct(m=mantissa * scale, e=ti.select(own == nothing, NOTHING, exponent + own))


@ti.func
def real_number(value: Value, exponent: Value) -> Value:
    return number(ti.Vector([value, 0]), exponent)


@ti.func
def doubled(a: Static) -> Value:
    return ti.Struct(m=a.m, e=a.e + 1)


@ti.func
def product(a: Static, b: Static) -> Value:
    return ti.Struct(m=times(a.m, b.m), e=a.e + b.e)


@ti.func
def total(a: Static, b: Static) -> Value:
    exponent = ti.max(a.e, b.e)
    return number(plain(a, -exponent) + plain(b, -exponent), exponent)
