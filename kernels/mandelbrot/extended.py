"""Complex numbers as vectors, and with an exponent of their own, which reaches far below the range of a float."""

from typing import Any

import taichi as ti

from simloupe.kernels.annotations import Static, Value
from simloupe.kernels.internals import compile_time, type_of

NOTHING = -(1 << 28)  # the exponent of zero


@compile_time
def _layout(real: Any) -> tuple[int, int]:
    """The bits of fraction, and the exponent's bias."""
    return (52, 1023) if real == ti.f64 else (23, 127)


@ti.func
def _from_biased(real: Static, biased: Value) -> Value:
    return ti.bit_cast(ti.cast(biased, ti.i64) << 52 if ti.static(real == ti.f64) else biased << 23, real)


@ti.func
def times(a: Value, b: Value) -> Value:
    return ti.Vector([a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x])


@ti.func
def size(z: Value) -> Value:
    return ti.max(abs(z.x), abs(z.y))


@ti.func
def power_of_two(real: Static, exponent: Value) -> Value:
    """It is 0 before subnormal numbers, on which back ends differ."""
    fraction, bias = ti.static(_layout(real))
    return _from_biased(real, ti.select(exponent + bias < fraction // 2, 0, ti.min(exponent + bias, 2 * bias)))


@ti.func
def number(mantissa: Value, exponent: Value) -> Value:
    """mantissa·2^exponent, with the mantissa's larger part between 1 and 2."""
    fraction, bias = ti.static(_layout(type_of(mantissa)))
    biased = int(ti.bit_cast(size(mantissa), ti.i64 if ti.static(fraction > 32) else ti.i32) >> fraction) & 2 * bias + 1
    scale = _from_biased(type_of(mantissa), ti.max(2 * bias - biased, 1))
    return ti.Struct(m=mantissa * scale, e=ti.select(biased == 0, NOTHING, exponent + (biased - bias)))


@ti.func
def real_number(value: Value, exponent: Value) -> Value:
    return number(ti.Vector([value, 0]), exponent)


@ti.func
def plain(a: Static, shift: Value = 0) -> Value:
    """a·2^shift as floats."""
    return a.m * power_of_two(type_of(a.m), a.e + shift)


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
