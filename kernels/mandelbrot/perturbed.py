"""Escape times at any depth. A pixel's orbit is z = Z + δ, where Z is a reference orbit: δ ← (2Z + δ)·δ + δc.

While δ is tiny beside Z, a run of steps comes to δ ← A·δ + C·δ² + B·δc, and is skipped at once. When z is no longer
much larger than δ, the pixel is rebased: δ becomes z, and the reference starts again. So one reference serves them all.
"""

import taichi as ti

from simloupe.kernels.annotations import Array, Double, Int, Static, Value, func, traced
from simloupe.kernels.launch import Kernel
from simloupe.kernels.mandelbrot.direct import past_escape
from simloupe.kernels.mandelbrot.extended import (
    Extended,
    normalised,
    plain,
    power_of_two,
    product,
    real_number,
    size,
    total,
)
from simloupe.kernels.mandelbrot.ring import cell_at
from simloupe.kernels.threads import LaunchShape, shape_for

# Each step of the reference has a row in two tables, one of reals and one of integers. They hold Z, the margin
# 4 − |Z|², and the skip whose middle that step is. A skip holds while δ and δc have exponents under its two limits.
POINT_COLUMNS, SKIP_COLUMNS, EXPONENT_COLUMNS = 3, 6, 7
Z_EXPONENT, MARGIN_EXPONENT, A_EXPONENT, B_EXPONENT, C_EXPONENT, DELTA_LIMIT, OFFSET_LIMIT = range(EXPONENT_COLUMNS)
LONGEST_SKIP = 4096
_PAYING_SKIP = 16  # shorter ones cost more than plain steps
_FIRST_LAP = 64


def tuned_block() -> int:
    return shape_for(cuda=LaunchShape(1, 128), cpu=LaunchShape(1, 16)).block


@func
def _longest_skip(exponents: Static, step: Value, most: Value, delta: Value, offset: Value) -> Value:
    """A skip of length 2ᵏ starts where step − 1 is a multiple of it. Longer ones have tighter limits."""
    length = 1
    while step > 0 and (step - 1) & length == 0 and 2 * length <= most:
        row = (step - 1 + length) * EXPONENT_COLUMNS
        if delta >= exponents[row + DELTA_LIMIT] or offset >= exponents[row + OFFSET_LIMIT]:
            break
        length *= 2
    return length


@traced
def _reaches(a: Extended, b: Extended) -> Value:
    """Whether one real number is at least another."""
    return total(a, (-b[0], b[1], b[2]))[0] >= 0


@Kernel
def perturbed(
    tier: Static,
    block: Static,
    real: Static,
    derivative: Static,
    out: Array,
    fractions: Array,
    points: Array,
    skips: Array,
    exponents: Array,
    last_step: Int,
    longest: Int,
    floor: Int,
    planes: Int,
    cells: Int,
    columns: Int,
    hole: Int,
    first: Int,
    end: Int,
    limit: Int,
    x0: Double,
    y0: Double,
    x_by_column: Double,
    y_by_column: Double,
    x_by_row: Double,
    y_by_row: Double,
    pixel: Double,
    scale: Int,
) -> None:
    """The grid gives δc in units of 2^scale. δ can be a plain float from 2^floor up.

    `fractions` gets `smooth` less `count`, most of which float32 loses from their sum at a million iterations.
    """
    ti.loop_config(block_dim=block)
    for thread in range(end - first):
        cell = cell_at(first + thread, hole, columns, cells)
        place = (ti.cast(cell % columns, ti.f64), ti.cast(cell // columns, ti.f64))
        across = ti.cast(tier.dot(place, (x_by_column, x_by_row), x0), real)
        up = ti.cast(tier.dot(place, (y_by_column, y_by_row), y0), real)
        ox, oy, oe = normalised(across, up, scale)
        px, py, pe = real_number(ti.cast(pixel, real), scale)
        x, y, e = ox, oy, oe  # δ
        dx, dy, de = px, py, pe  # dz/dc, in pixels
        step, count, escaped = 1, 0, False
        # A state that comes round again never escapes. It is compared with one kept at ever longer laps.
        kept_x, kept_y, kept_e, kept_step, lap = x, y, e, -1, _FIRST_LAP
        while True:
            length = _longest_skip(exponents, step, ti.min(longest, last_step - step, limit - count), e, oe)
            if (length < _PAYING_SKIP) & (e >= floor):
                x, y = plain((x, y, e))
                dx, dy = plain((dx, dy, de))
                cx, cy = plain((ox, oy, oe))
                unit, _ = plain((px, py, pe))
                again, _again = plain((kept_x, kept_y, kept_e))
                least = power_of_two(real, floor)
                while True:
                    rx, ry = points[step * POINT_COLUMNS], points[step * POINT_COLUMNS + 1]
                    wx, wy = (rx + rx) + x, (ry + ry) + y
                    # |z|² − |Z|² against the margin, since near c = −2 the sum Z + δ would round the answer away.
                    escaped = (tier.dot((wx, wy), (x, y)) >= points[step * POINT_COLUMNS + 2]) & (count > 0)
                    if escaped | (count == limit):
                        count += ti.select(escaped, 0, 1)
                        break
                    zx, zy, near = rx + x, ry + y, size(x, y)
                    if (size(zx, zy) < near + near) | (step == last_step):
                        x, y, wx, wy, step = zx, zy, zx, zy, 0
                    if ti.static(derivative):
                        dx, dy = tier.complex_mul((zx + zx, zy + zy), (dx, dy))
                        dx += unit
                    x, y = tier.complex_mul((wx, wy), (x, y))
                    x, y, step, count = x + cx, y + cy, step + 1, count + 1
                    if (size(x, y) < least) | (count >= lap) | (x == again):
                        break
                    if (step & (_PAYING_SKIP - 1) == 1) & (ti.min(longest, last_step - step) >= _PAYING_SKIP):
                        row = (step - 1 + _PAYING_SKIP // 2) * EXPONENT_COLUMNS
                        reach = power_of_two(real, exponents[row + DELTA_LIMIT])
                        if (size(x, y) < reach) & (oe < exponents[row + OFFSET_LIMIT]):
                            break
                x, y, e = normalised(x, y, 0)
                dx, dy, de = normalised(dx, dy, 0)
            else:
                ax, ay, ae, bx, by, be = x, y, e, ti.cast(1, real), ti.cast(0, real), 0
                gx, gy, ge = x, y, e  # what multiplies the derivative
                if length > 1:
                    row = step - 1 + length // 2
                    at, powers = row * SKIP_COLUMNS, row * EXPONENT_COLUMNS
                    ax, ay, ae = skips[at], skips[at + 1], exponents[powers + A_EXPONENT]
                    bx, by, be = skips[at + 2], skips[at + 3], exponents[powers + B_EXPONENT]
                    bend = product(tier, (skips[at + 4], skips[at + 5], exponents[powers + C_EXPONENT]), (x, y, e))
                    bend_x, bend_y = plain((bend[0], bend[1], bend[2] - ae))
                    ax, ay = ax + bend_x, ay + bend_y
                    gx, gy, ge = ax + bend_x, ay + bend_y, ae
                else:
                    at, powers = step * POINT_COLUMNS, step * EXPONENT_COLUMNS
                    rx, ry, re = normalised(points[at], points[at + 1], exponents[powers + Z_EXPONENT])
                    ax, ay, ae = total((rx, ry, re + 1), (x, y, e))
                    gain = real_number(tier.dot((ax, ay), (x, y)), ae + e)
                    margin = real_number(points[at + 2], exponents[powers + MARGIN_EXPONENT])
                    escaped = _reaches(gain, margin) & (count > 0)
                    if escaped | (count == limit):
                        break
                    gx, gy, ge = total((rx, ry, re), (x, y, e))
                    if (ge <= e + 1) | (step == last_step):
                        x, y, e, ax, ay, ae, step = gx, gy, ge, gx, gy, ge, 0
                    ge += 1
                if ti.static(derivative):
                    moved = product(tier, (bx, by, be), (px, py, pe))
                    dx, dy, de = total(product(tier, (gx, gy, ge), (dx, dy, de)), moved)
                x, y, e = total(product(tier, (ax, ay, ae), (x, y, e)), product(tier, (bx, by, be), (ox, oy, oe)))
                step, count = step + length, count + length
            if escaped | (count > limit) | ((step == kept_step) & (e == kept_e) & (x == kept_x) & (y == kept_y)):
                break
            if count >= lap:
                kept_x, kept_y, kept_e, kept_step, lap = x, y, e, step, count + count // 2
        fraction, distance = 0.0, 0.0
        if escaped:
            x, y = plain((x, y, e))
            dx, dy = plain((dx, dy, de))
            cx, cy = plain((ox, oy, oe))
            unit, _ = plain((px, py, pe))
            z = ti.Vector([points[step * POINT_COLUMNS] + x, points[step * POINT_COLUMNS + 1] + y, dx, dy])
            c = (points[POINT_COLUMNS] + cx, points[POINT_COLUMNS + 1] + cy)
            fraction, distance = past_escape(tier, ti.static(3 if derivative else 2), z, c[0], c[1], unit)
        whole = ti.cast(ti.select(escaped, count, limit), ti.f32)
        out[cell] = whole
        if planes > 1:
            out[cells + cell] = whole + fraction
            fractions[cell] = fraction
        if ti.static(derivative):
            out[2 * cells + cell] = distance
