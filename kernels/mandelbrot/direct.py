"""Escape-time iteration of z² + c."""

import math

import taichi as ti

from simloupe.kernels.annotations import Array, Double, Int, Static, Value, func
from simloupe.kernels.launch import Kernel
from simloupe.kernels.mandelbrot.ring import cell_at
from simloupe.kernels.threads import LaunchShape, shape_for, threads
from simloupe.kernels.values import filled, lane_numbers, quotient

# The planes of the output, in order. A launch fills the first few; each further one costs time.
CHANNELS = ("count", "smooth", "distance")
SINGLE, DOUBLE = ti.f32, ti.f64
_STEPS_BETWEEN_EXITS = 8
_STEPS_PAST_ESCAPE = 4
_MARGIN = 2e-4
_LOG2_E = 1 / math.log(2)


def tuned_shape() -> LaunchShape:
    return shape_for(cuda=LaunchShape(2, 256), cpu=LaunchShape(16, 64))


@func
def _squared_plus(tier: Static, x: Value, y: Value, cx: Value, cy: Value) -> Value:
    return (tier.mul(x, x) - tier.mul(y, y)) + cx, tier.mul(x + x, y) + cy


@func
def _derivative(tier: Static, x: Value, y: Value, dx: Value, dy: Value, pixel: Value) -> Value:
    """The next dz/dc, in units of a pixel so that it stays in range."""
    real, imaginary = tier.complex_mul((x, y), (dx, dy))
    return (real + real) + pixel, imaginary + imaginary


@func
def _in_cardioid_or_bulb(cx: Value, cy: Value) -> Value:
    """Well inside the two largest parts of the set, by a margin that leaves rounding no say in any count."""
    x, square = cx - 0.25, cy * cy
    q = x * x + square
    cardioid, bulb = q * (q + x) - 0.25 * square, (cx + 1) * (cx + 1) + square - 0.0625
    return ti.select(ti.min(cardioid, bulb) < -_MARGIN, -1, 0)


@func
def _iterate(
    tier: Static, lanes: Static, planes: Static, long: Static, cx: Value, cy: Value, pixel: Value, limit: Value
) -> Value:
    """The count, whether the point stayed, and z and dz/dc as it left. Lanes that have left run on, ignored.

    A `long` iteration also stops at a z that it has had before, bit for bit, since that orbit can never leave.
    """
    x, y = cx, cy
    dx, dy = filled(lanes, pixel), filled(lanes, pixel - pixel)
    last_x, last_y, last_dx, last_dy = x, y, dx, dy
    count, cyclic = filled(lanes, 0), _in_cardioid_or_bulb(cx, cy)
    inside = ~cyclic
    left = limit
    kept_x, kept_y, lap = x, y, _STEPS_BETWEEN_EXITS
    while left > 0 and inside.sum() != 0:
        steps = ti.min(left, _STEPS_BETWEEN_EXITS)
        left -= steps
        for _ in range(steps):
            if ti.static(planes > 2):
                dx, dy = _derivative(tier, x, y, dx, dy, pixel)
                last_dx, last_dy = ti.select(inside, dx, last_dx), ti.select(inside, dy, last_dy)
            x, y = _squared_plus(tier, x, y, cx, cy)
            if ti.static(planes > 1):
                last_x, last_y = ti.select(inside, x, last_x), ti.select(inside, y, last_y)
            count = count - inside
            inside = ti.select(tier.dot((x, y), (x, y)) < 4, inside, 0)
        if ti.static(long):
            cyclic |= ti.select((x == kept_x) & (y == kept_y), inside, 0)
            inside &= ~cyclic
            if limit - left >= lap:
                kept_x, kept_y, lap = x, y, lap + lap // 2
    return ti.select(cyclic, limit, count), inside | cyclic, (last_x, last_y, last_dx, last_dy)


@func
def past_escape(tier: Static, planes: Static, z: Value, cx: Value, cy: Value, pixel: Value) -> Value:
    """The fraction that smooths the count, and the distance to the set in pixels, from a few steps further out."""
    x, y, dx, dy = z[0], z[1], z[2], z[3]
    steps = 0
    while steps < _STEPS_PAST_ESCAPE and tier.dot((x, y), (x, y)) < 1e6:
        if ti.static(planes > 2):
            dx, dy = _derivative(tier, x, y, dx, dy, pixel)
        x, y = _squared_plus(tier, x, y, cx, cy)
        steps += 1
    square = ti.max(ti.cast(tier.dot((x, y), (x, y)), ti.f32), 2.0)
    logarithm = ti.log(square)
    fraction = (steps + 2) - tier.mul(ti.log(logarithm), _LOG2_E)
    distance = 0.0
    if ti.static(planes > 2):
        slope = ti.cast(tier.dot((dx, dy), (dx, dy)), ti.f32)
        if ti.bit_cast(slope, ti.u32) < ti.u32(0x7F800000):  # it overflows only on the boundary itself
            distance = tier.mul(tier.mul(tier.sqrt(tier.div(square, ti.max(slope, 1e-24))), logarithm), 0.5)
    return fraction, distance


@Kernel
def mandelbrot(
    tier: Static,
    shape: Static,
    real: Static,
    planes: Static,
    long: Static,
    out: Array,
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
) -> None:
    """Cells `first` to `end` of a grid on which c = (x0, y0) + column·(…) + row·(…). Only `long` has a hole."""
    ti.loop_config(block_dim=shape.block)
    for thread in range(threads(shape, (end - first + shape.lanes - 1) // shape.lanes)):
        item = thread
        while item < (end - first + shape.lanes - 1) // shape.lanes:
            cell = ti.min(first + item * shape.lanes + lane_numbers(shape.lanes), end - 1)
            if ti.static(long):
                if hole < cells:
                    cell = cell_at(cell, hole, columns, cells)
            whole_row = quotient(cell, columns)
            place = (ti.cast(cell - whole_row * columns, real), ti.cast(whole_row, real))
            cx = tier.dot(place, (ti.cast(x_by_column, real), ti.cast(x_by_row, real)), ti.cast(x0, real))
            cy = tier.dot(place, (ti.cast(y_by_column, real), ti.cast(y_by_row, real)), ti.cast(y0, real))
            count, inside, z = _iterate(tier, shape.lanes, planes, long, cx, cy, ti.cast(pixel, real), limit)
            for lane in ti.static(range(shape.lanes)):
                out[cell[lane]] = count[lane]
            if ti.static(planes > 1):
                # Copies, since indexing a vector at run time moves it out of registers.
                table = ti.Matrix.rows([z[0], z[1], z[2], z[3], cx, cy, ti.cast(count, real), ti.cast(inside, real)])
                for lane in range(shape.lanes):
                    fraction, distance = 0.0, 0.0
                    if table[7, lane] == 0:
                        escape = ti.Vector([table[part, lane] for part in ti.static(range(4))])
                        fraction, distance = past_escape(
                            tier, planes, escape, table[4, lane], table[5, lane], ti.cast(pixel, real)
                        )
                    at = ti.min(first + item * shape.lanes + lane, end - 1)
                    if ti.static(long):
                        if hole < cells:
                            at = cell_at(at, hole, columns, cells)
                    out[cells + at] = ti.cast(table[6, lane], ti.f32) + fraction
                    if ti.static(planes > 2):
                        out[2 * cells + at] = distance
            item += shape.stride
