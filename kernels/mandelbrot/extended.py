"""Complex numbers with an exponent of their own, (x + iy)·2^e, which reach far below the range of a float."""

from typing import Any

import taichi as ti

from simloupe.kernels.annotations import Value, traced
from simloupe.kernels.tiers import Tier
from simloupe.kernels.values import held, number, type_of

Extended = tuple[Value, Value, Value]
NOTHING = -(1 << 28)  # the exponent of zero


def _layout(real: Any) -> tuple[Any, int, int]:
    """The integer type of the same width, the bits of fraction, and the exponent's bias."""
    return (ti.i64, 52, 1023) if real == ti.f64 else (ti.i32, 23, 127)


def _from_biased(real: Any, biased: Value) -> Value:
    whole, fraction, _ = _layout(real)
    return held(ti.bit_cast(ti.cast(biased, whole) << fraction, real))


@traced
def power_of_two(real: Any, exponent: Value) -> Value:
    """Products with it are exact, so they need no tier. It is 0 before subnormals, on which back ends differ."""
    _, fraction, bias = _layout(real)
    biased = held(exponent + bias)
    return _from_biased(real, ti.select(biased < fraction // 2, 0, ti.min(biased, 2 * bias)))


@traced
def size(x: Value, y: Value) -> Value:
    return held(ti.max(ti.abs(x), ti.abs(y)))


@traced
def normalised(x: Value, y: Value, exponent: Value) -> Extended:
    """With the larger part between 1 and 2."""
    x, y = held(x), held(y)
    whole, fraction, bias = _layout(type_of(x))
    biased = held(ti.cast(ti.bit_cast(size(x, y), whole) >> fraction, ti.i32) & (2 * bias + 1))
    scale = _from_biased(type_of(x), ti.max(2 * bias - biased, 1))
    return held(x * scale), held(y * scale), held(ti.select(biased == 0, NOTHING, exponent + (biased - bias)))


@traced
def plain(a: Extended) -> tuple[Value, Value]:
    scale = power_of_two(type_of(a[0]), a[2])
    return held(a[0] * scale), held(a[1] * scale)


@traced
def product(tier: Tier, a: Extended, b: Extended) -> Extended:
    return *tier.complex_mul(a, b), held(a[2] + b[2])


@traced
def total(a: Extended, b: Extended) -> Extended:
    exponent = held(ti.max(a[2], b[2]))
    (ax, ay), (bx, by) = plain((a[0], a[1], a[2] - exponent)), plain((b[0], b[1], b[2] - exponent))
    return normalised(ax + bx, ay + by, exponent)


@traced
def real_number(value: Value, exponent: Value) -> Extended:
    return normalised(value, number(0.0, type_of(value)), exponent)
