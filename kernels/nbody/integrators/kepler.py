"""Motion on a Kepler orbit of any shape, in universal variables (Danby, Fundamentals of Celestial Mechanics, 6.9).

It works on float64 scalars or lanes. A lane's bytes do not depend on its neighbours.
"""

import math

import taichi as ti

from simloupe.kernels.annotations import Value
from simloupe.kernels.elementary import polynomial
from simloupe.kernels.internals import is_vector

_C2, _C3 = (tuple((-1) ** k / math.factorial(2 * k + first) for k in range(8)) for first in (2, 3))
_SERIES_RANGE = 0.5
_NEAR = 1e-7  # Halley's method triples the digits, so a correction this small is the last
_MOST_TRIES, _MOST_QUARTERINGS = 200, 40


@ti.func
def _any(flags: Value) -> Value:
    if ti.static(is_vector(flags)):
        return flags.any()
    else:
        return flags


@ti.func
def _stumpff(z: Value) -> Value:
    """c₂ and c₃: by series at a small enough quarter of z, and then by doubling the angle."""
    small, quarterings = z, 0
    while _any(ti.abs(small) > _SERIES_RANGE) and quarterings < _MOST_QUARTERINGS:
        small = ti.select(ti.abs(small) > _SERIES_RANGE, small / 4, small)
        quarterings += 1
    c2, c3 = polynomial(small, _C2), polynomial(small, _C3)
    for _ in range(quarterings):
        due, c0, c1 = small != z, 1 - small * c2, 1 - small * c3
        c2, c3 = ti.select(due, c1 * c1 / 2, c2), ti.select(due, (c2 + c0 * c3) / 4, c3)
        small = ti.select(due, small * 4, small)
    return c2, c3


@ti.func
def drift_factors(square: Value, outward: Value, speed2: Value, gm: Value, duration: Value) -> Value:
    """From x·x, x·v and v·v: f − 1, g, ḟ and ġ − 1, by which x gains (f − 1)·x + g·v and v gains ḟ·x + (ġ − 1)·v.

    Going back is going on with the velocity reversed.
    """
    way = ti.select(duration < 0, ti.f64(-1.0), ti.f64(1.0))
    f, g, f_rate, g_rate = _forward_factors(square, outward * way, speed2, gm, duration * way)
    return f, g * way, f_rate * way, g_rate


@ti.func
def _forward_factors(square: Value, outward: Value, speed2: Value, gm: Value, duration: Value) -> Value:
    """Time grows with the universal anomaly s, so a bracket catches any wild guess."""
    radius = ti.sqrt(square)
    inverse = 1 / radius
    binding, first = 2 * gm * inverse - speed2, duration * inverse
    s = ti.min(first * ti.max(1 - outward * first * inverse / 2, 0.5), 4 / ti.sqrt(ti.abs(binding)))
    low, high, last_move = 0 * s, 0 * s, 4 * s  # a `high` of 0 is not yet known
    g0, g1, g2, g3, move = s, s, s, s, s
    for _ in range(_MOST_TRIES):
        c2, c3 = _stumpff(binding * s * s)
        g2, g3 = c2 * s * s, c3 * s * s * s
        g0, g1 = 1 - binding * g2, s - binding * g3
        late, rate = radius * g1 + outward * g2 + gm * g3 - duration, radius * g0 + outward * g1 + gm * g2
        bend = outward * g0 + (gm - binding * radius) * g1
        move = -late * rate / ti.max(rate * rate - late * bend / 2, rate * rate / 4)
        due = ti.abs(move) > s * ti.f64(_NEAR)
        if not _any(due):
            break
        low, high = ti.select(late < 0, s, low), ti.select(late < 0, high, s)
        top = ti.select(high > 0, high, 3 * s)
        trusted = (s + move > low) & (s + move < top) & (2 * ti.abs(move) < last_move)
        later = ti.select(due, ti.select(trusted, s + move, (low + top) / 2), s)
        last_move, s = ti.abs(later - s), later
    half = move * move / 2
    g1, g2, g3 = g1 + (move * g0 - half * binding * g1), g2 + (move * g1 + half * g0), g3 + (move * g2 + half * g1)
    over_radius = gm / (radius + outward * g1 + (gm - binding * radius) * g2)
    return -gm * inverse * g2, duration - gm * g3, -over_radius * inverse * g1, -over_radius * g2


@ti.func
def drifted(x: Value, v: Value, gm: Value, duration: Value) -> Value:
    """A position and a velocity about a mass at the origin, after that time."""
    f, g, f_rate, g_rate = drift_factors(x.norm_sqr(), x.dot(v), v.norm_sqr(), gm, duration)
    return x + (f * x + g * v), v + (f_rate * x + g_rate * v)
