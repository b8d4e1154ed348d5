"""What a step needs of its ball: a direction, and the Green's function under absorption. All are exact."""

import math

import taichi as ti

from simloupe.kernels import elementary
from simloupe.kernels.annotations import Value, traced
from simloupe.kernels.philox import uniform
from simloupe.kernels.tiers import EXACT
from simloupe.kernels.values import held

_TERMS = 7  # of Bessel functions' series, which is enough while radius²·screening ≤ 4


@traced
def direction(word: Value) -> tuple[Value, Value]:
    """From float32 series over an eighth of a turn each way, which cost a consumer card far less than float64."""
    angle = held(EXACT.mul(uniform(word << 2) - 0.5, math.pi / 2))
    square = held(EXACT.mul(angle, angle))
    cosine, sine = (
        elementary.polynomial(square, [(-1) ** k / math.factorial(2 * k + odd) for k in range(5)]) for odd in (0, 1)
    )
    sine, quarter = held(EXACT.mul(sine, angle)), held(ti.cast(word >> 30, ti.i32))
    x, y = ti.select(quarter & 1, -sine, cosine), ti.select(quarter & 1, cosine, sine)
    return held(ti.select(quarter & 2, -x, x)), held(ti.select(quarter & 2, -y, y))


@traced
def bessel(q: Value, regular: bool, slope: bool = False) -> Value:
    """With q = screening·r²/4: I₀, or the part of K₀ that has no logarithm. `slope` gives r times the derivative."""
    harmonic = [sum(1 / j for j in range(1, k + 1)) if regular else 1 for k in range(_TERMS)]
    return elementary.polynomial(
        q, [harmonic[k] * (2 * k if slope else 1) / math.factorial(k) ** 2 for k in range(_TERMS)]
    )


@traced
def green_function(screened: bool, share: Value, rim: Value) -> tuple[Value, Value, Value]:
    """At a share of a ball's radius: ln(R/r), 2π times its Green's function, and the weight that reaches there."""
    logarithm = held(-ti.log(ti.min(ti.max(share, 1e-9), 1 - 2.0**-20)))
    if not screened:
        return logarithm, logarithm, 1.0
    q = held(EXACT.mul(EXACT.mul(share, share), rim))
    factor = held(logarithm - EXACT.div(bessel(rim, True), bessel(rim, False)))
    first_kind = bessel(q, False)
    weight = (first_kind - EXACT.mul(bessel(q, False, True), factor)) - bessel(q, True, True)
    return logarithm, held(EXACT.mul(first_kind, factor) + bessel(q, True)), held(weight)
