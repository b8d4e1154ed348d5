"""Elementary functions for either tier.

Every system's maths library rounds these differently. The exact tier builds them from exact float64 operations, so
they give the same bits everywhere; float32 results are those rounded once more. The fast tier uses what is quickest.
"""

import math
from collections.abc import Sequence

import taichi as ti

from simloupe.kernels import device
from simloupe.kernels.annotations import Value, traced
from simloupe.kernels.arithmetic import EXACT, Tier
from simloupe.kernels.values import each, held, number, type_of

# Constants in short pieces, so that a piece times a whole number of turns or octaves is exact.
_HALF_PI = tuple(map(float.fromhex, ("0x1.921fb54p+0", "0x1.10b4611p-30", "0x1.4c4c662p-59", "0x1.1701b839a252p-88")))
_HALF_PI_SINGLE = (1.5703125, 4.837512969970703e-4, 7.549789954891882e-8)
_LN2 = tuple(map(float.fromhex, ("0x1.62e42feep-1", "0x1.a39ef35793c76p-33")))
_EXP_RANGE = 750.0  # beyond it a float64 result is zero or infinite
_TANH_RANGE = 20.0  # beyond it a float64 result is ±1


@traced
def for_lanes(tier: Tier) -> Tier:
    """The tier whose exp is quickest on vectors: the CPU's library takes lanes one at a time."""
    return tier if device.current().is_cuda else EXACT


def polynomial(tier: Tier, x: Value, coefficients: Sequence[float]) -> Value:
    """The constant term comes first."""
    kind = type_of(x)
    total = number(coefficients[-1], kind)
    for coefficient in reversed(coefficients[:-1]):
        total = held(tier.mul(total, x) + number(coefficient, kind))
    return total


def _reduced(tier: Tier, x: Value, period: Sequence[float]) -> tuple[Value, Value]:
    """The nearest whole number of periods in x, and what is left."""
    kind = type_of(x)
    periods = held(ti.floor(tier.mul(x, number(1 / sum(period), kind)) + 0.5))
    for piece in period:
        x = held(x - tier.mul(periods, number(piece, kind)))
    return held(ti.cast(periods, ti.i32)), x


@traced
def sincos(tier: Tier, angle: Value) -> tuple[Value, Value]:
    """Exact: for |angle| ≤ 1e7. Fast: for a few turns."""
    angle = held(angle)
    kind = type_of(angle)
    if tier.exact:
        quadrant, rest = _reduced(tier, held(ti.cast(angle, ti.f64)), _HALF_PI)
        terms = 8 if kind == ti.f64 else 7
    elif device.current().is_cuda or kind == ti.f64:
        return ti.sin(angle), ti.cos(angle)
    else:  # the CPU's library would take the lanes one at a time
        quadrant, rest = _reduced(tier, angle, _HALF_PI_SINGLE)
        terms = 4
    square = held(tier.mul(rest, rest))
    odd, even = ([(-1) ** k / math.factorial(2 * k + shift) for k in range(1, terms + 1)] for shift in (1, 0))
    sine = held(ti.cast(rest + tier.mul(tier.mul(rest, square), polynomial(tier, square, odd)), kind))
    cosine = held(ti.cast(1 + tier.mul(square, polynomial(tier, square, even)), kind))
    sine, cosine = held(ti.select(quadrant & 1, cosine, sine)), held(ti.select(quadrant & 1, sine, cosine))
    return ti.select(quadrant & 2, -sine, sine), ti.select((quadrant + 1) & 2, -cosine, cosine)


def _power_of_two(exponent: Value) -> Value:
    return each(lambda one: ti.bit_cast(ti.cast(one + 1023, ti.i64) << 52, ti.f64), exponent)


def _split_exp(x: Value) -> tuple[Value, Value]:
    """k and m such that eˣ = 2ᵏ·(1 + m)."""
    octaves, rest = _reduced(EXACT, held(ti.min(ti.max(x, -_EXP_RANGE), _EXP_RANGE)), _LN2)
    tail = polynomial(EXACT, rest, [1 / math.factorial(k) for k in range(2, 15)])
    return octaves, held(rest + EXACT.mul(EXACT.mul(rest, rest), tail))


def _wide_exp(x: Value) -> Value:
    octaves, excess = _split_exp(x)
    half = held(octaves >> 1)  # two factors, since 2ᵏ alone may be out of range
    return EXACT.mul(EXACT.mul(1 + excess, _power_of_two(half)), _power_of_two(octaves - half))


def _wide_log(x: Value) -> Value:
    bits = each(lambda one: ti.bit_cast(one, ti.i64), x)
    octaves = held((bits - number(0x3FE6A09E667F3BCD, ti.i64)) >> 52)  # leaves a mantissa between √½ and √2
    excess = held(each(lambda one: ti.bit_cast(one, ti.f64), bits - (octaves << 52)) - 1)
    ratio = held(EXACT.div(excess, 2 + excess))  # ln(1 + m) = 2 atanh(m / (2 + m))
    square = held(EXACT.mul(ratio, ratio))
    tail = EXACT.mul(square, polynomial(EXACT, square, [2 / (2 * k + 1) for k in range(1, 12)]))
    high, low = (EXACT.mul(ti.cast(octaves, ti.f64), number(piece)) for piece in _LN2)
    return high + (excess - (EXACT.mul(ratio, excess - tail) - low))


@traced
def exp(tier: Tier, x: Value) -> Value:
    return ti.cast(_wide_exp(ti.cast(x, ti.f64)), type_of(x)) if tier.exact else ti.exp(x)


@traced
def log(tier: Tier, x: Value) -> Value:
    """For positive, finite x."""
    return ti.cast(_wide_log(ti.cast(x, ti.f64)), type_of(x)) if tier.exact else ti.log(x)


@traced
def power(tier: Tier, base: Value, exponent: Value) -> Value:
    """For a positive, finite base. In float64 the exact tier's error grows with |exponent · ln base|."""
    if not tier.exact:
        return ti.pow(base, exponent)
    return ti.cast(_wide_exp(tier.mul(ti.cast(exponent, ti.f64), _wide_log(ti.cast(base, ti.f64)))), type_of(base))


@traced
def tanh(tier: Tier, x: Value) -> Value:
    if not tier.exact:
        return ti.tanh(x)
    x = held(x)
    size = held(ti.min(ti.abs(ti.cast(x, ti.f64)), _TANH_RANGE))
    octaves, excess = _split_exp(size + size)
    scale = _power_of_two(octaves)
    growth = held(tier.mul(scale, excess) + (scale - 1))  # e²ˣ − 1, without cancelling near zero
    result = held(ti.cast(tier.div(growth, growth + 2), type_of(x)))
    return ti.select(x < 0, -result, result)
