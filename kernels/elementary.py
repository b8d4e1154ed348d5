"""Elementary functions with the same bits everywhere, for scalars or vectors. Tiers put them in place of Taichi's.

They are series of + − × ÷ in float64, so a float32 result is within 0.501 ulp. Where one is undefined it gives NaN.
"""

import math

import taichi as ti

from simloupe.kernels.annotations import Static, Value
from simloupe.kernels.internals import type_of
from simloupe.kernels.lanes import reinterpreted

# Constants in short pieces, so that a piece times a whole number of turns or octaves is exact.
_HALF_PI = tuple(map(float.fromhex, ("0x1.921fb54p+0", "0x1.10b4611p-30", "0x1.4c4c662p-59", "0x1.1701b839a252p-88")))
_HALF_PI_SINGLE = (1.5703125, 4.837512969970703e-4, 7.549789954891882e-8)
_LN2 = tuple(map(float.fromhex, ("0x1.62e42feep-1", "0x1.a39ef35793c76p-33")))
_ROOT_HALF_BITS, _ROOT_HALF_SINGLE_BITS = 0x3FE6A09E667F3BCD, 0x3F3504F3
_WIDEST_ANGLE = 1e7  # for which those pieces suffice
_EXP_RANGE = 750.0  # beyond it a float64 result is zero or infinite
_TANH_RANGE = 20.0  # beyond it a float64 result is ±1
# Each series without its first terms.
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(1, 9))
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in range(1, 9))
_EXPONENTIAL = tuple(1 / math.factorial(k) for k in range(2, 15))
_TWICE_ATANH = tuple(2 / (2 * k + 1) for k in range(1, 12))
_ARCTANGENT = tuple((-1) ** k / (2 * k + 1) for k in range(1, 21))


@ti.func
def polynomial(x: Value, coefficients: Static) -> Value:
    """The constant term comes first."""
    real = type_of(x)
    total = real(coefficients[-1]) * x + real(coefficients[-2])
    for coefficient in ti.static(coefficients[-3::-1] if len(coefficients) > 2 else ()):
        total = total * x + real(coefficient)
    return total


@ti.func
def _reduced(x: Value, period: Static) -> Value:
    """The nearest whole number of periods in x, and what is left."""
    real = type_of(x)
    periods = ti.floor(x * real(ti.static(1 / sum(period))) + 0.5)
    for piece in ti.static(period):
        x = x - periods * real(piece)
    return ti.cast(periods, ti.i32), x


@ti.func
def _sincos(angle: Value, right_angle: Static, terms: Static, real: Static) -> Value:
    quadrant, rest = _reduced(angle, right_angle)
    square = rest * rest
    sine = ti.cast(rest + rest * square * polynomial(square, _SINE[:terms]), real)
    cosine = ti.cast(1 + square * polynomial(square, _COSINE[:terms]), real)
    sine, cosine = ti.select(quadrant & 1, cosine, sine), ti.select(quadrant & 1, sine, cosine)
    return ti.select(quadrant & 2, -sine, sine), ti.select((quadrant + 1) & 2, -cosine, cosine)


@ti.func
def sincos(angle: Value) -> Value:
    """NaN beyond ±1e7."""
    wide = ti.cast(ti.select(abs(angle) <= _WIDEST_ANGLE, angle, math.nan), ti.f64)
    return _sincos(wide, _HALF_PI, ti.static(8 if type_of(angle) == ti.f64 else 7), type_of(angle))


@ti.func
def quick_sincos(angle: Value) -> Value:
    """In float32, for a few turns."""
    return _sincos(angle, _HALF_PI_SINGLE, 4, ti.f32)


@ti.func
def tan(angle: Value) -> Value:
    sine, cosine = sincos(ti.cast(angle, ti.f64))
    return ti.cast(sine / cosine, type_of(angle))


@ti.func
def atan2(y: Value, x: Value) -> Value:
    """In its arguments' own type, and so within 3 ulp. The sign of a zero is ignored."""
    real = type_of(x)
    rise, run = ti.min(abs(y), abs(x)), ti.max(abs(y), abs(x))
    steep = rise > run * real(ti.static(math.sqrt(2) - 1))  # then the angle is measured from 45°
    slope = ti.select(steep, rise - run, rise) / ti.select(steep, rise + run, ti.select(run == 0, 1.0, run))
    square = slope * slope
    angle = slope + slope * (square * polynomial(square, _ARCTANGENT[: ti.static(7 if real == ti.f32 else 20)]))
    angle = ti.select(steep, angle + real(math.pi / 4), angle)
    angle = ti.select(abs(y) > abs(x), real(math.pi / 2) - angle, angle)
    angle = ti.select(x < 0, real(math.pi) - angle, angle)
    return ti.select((x == x) & (y == y), ti.select(y < 0, -angle, angle), math.nan)


@ti.func
def asin(x: Value) -> Value:
    wide = ti.cast(x, ti.f64)
    return ti.cast(atan2(wide, ti.sqrt((1 - wide) * (1 + wide))), type_of(x))


@ti.func
def acos(x: Value) -> Value:
    wide = ti.cast(x, ti.f64)
    return ti.cast(atan2(ti.sqrt((1 - wide) * (1 + wide)), wide), type_of(x))


@ti.func
def _power_of_two(exponent: Value) -> Value:
    return reinterpreted(ti.cast(exponent + 1023, ti.i64) << 52, ti.f64)


@ti.func
def _split_exp(x: Value) -> Value:
    """k and m such that eˣ = 2ᵏ·(1 + m)."""
    octaves, rest = _reduced(x, _LN2)
    return octaves, rest + rest * rest * polynomial(rest, _EXPONENTIAL)


@ti.func
def exp(x: Value) -> Value:
    octaves, excess = _split_exp(ti.math.clamp(ti.cast(x, ti.f64), -_EXP_RANGE, _EXP_RANGE))
    half = octaves >> 1  # two factors, since 2ᵏ alone may be out of range
    result = ti.cast((1 + excess) * _power_of_two(half) * _power_of_two(octaves - half), type_of(x))
    return ti.select(x == x, result, x)  # the clamp drops a NaN


@ti.func
def tanh(x: Value) -> Value:
    size = ti.cast(ti.select(abs(x) > _TANH_RANGE, _TANH_RANGE, abs(x)), ti.f64)
    octaves, excess = _split_exp(size + size)
    scale = _power_of_two(octaves)
    growth = scale * excess + (scale - 1)  # e²ˣ − 1, without cancelling near zero
    result = ti.cast(growth / (growth + 2), type_of(x))
    return ti.select(x < 0, -result, result)


@ti.func
def log(x: Value) -> Value:
    bits = reinterpreted(ti.cast(x, ti.f64), ti.i64)
    octaves = (bits - ti.i64(_ROOT_HALF_BITS)) >> 52  # leaves a mantissa between √½ and √2
    excess = reinterpreted(bits - (octaves << 52), ti.f64) - 1
    ratio = excess / (2 + excess)  # ln(1 + m) = 2 atanh(m / (2 + m))
    square = ratio * ratio
    tail = square * polynomial(square, _TWICE_ATANH)
    high, low = ti.cast(octaves, ti.f64) * ti.f64(_LN2[0]), ti.cast(octaves, ti.f64) * ti.f64(_LN2[1])
    result = ti.cast(high + (excess - (ratio * (excess - tail) - low)), type_of(x))
    return ti.select((x > 0) & (x < math.inf), result, ti.select(x == 0, -math.inf, ti.select(x < 0, math.nan, x)))


@ti.func
def quick_log(x: Value) -> Value:
    """In float32, of a positive number."""
    bits = reinterpreted(x, ti.i32)
    octaves = (bits - _ROOT_HALF_SINGLE_BITS) >> 23
    excess = reinterpreted(bits - (octaves << 23), ti.f32) - 1
    ratio = excess / (2 + excess)
    square = ratio * ratio
    return ti.cast(octaves, ti.f32) * _LN2[0] + ratio * (2 + square * polynomial(square, _TWICE_ATANH[:4]))


@ti.func
def whole_power(base: Value, exponent: Static) -> Value:
    """By squaring, in the base's own type."""
    if ti.static(exponent < 0):
        return 1 / whole_power(base, -exponent)
    elif ti.static(exponent < 2):
        return base if ti.static(exponent) else ti.select(base == base, type_of(base)(1.0), 1.0)
    elif ti.static(exponent % 2):
        return whole_power(base, exponent - 1) * base
    else:
        root = whole_power(base, exponent // 2)
        return root * root


@ti.func
def is_small_power(exponent: Value) -> Value:
    return (exponent == 2) | (exponent == 3) | (exponent == 4)


@ti.func
def small_power(base: Value, exponent: Value) -> Value:
    square = base * base
    return square * ti.select(exponent == 2, 1.0, ti.select(exponent == 3, base, square))


@ti.func
def power(base: Value, exponent: Value) -> Value:
    """In float64 the error grows with |exponent · ln base|."""
    size = ti.cast(exp(ti.cast(exponent, ti.f64) * log(ti.cast(abs(base), ti.f64))), type_of(base))
    half = exponent * 0.5
    negated = ti.select(ti.floor(exponent) == exponent, ti.select(ti.floor(half) == half, size, -size), math.nan)
    is_one = (exponent == 0) | (abs(base) == 1) & (abs(exponent) == math.inf)
    result = ti.select(is_one, 1.0, ti.select(base < 0, negated, size))
    return ti.select(is_small_power(exponent), small_power(base, exponent), result)
