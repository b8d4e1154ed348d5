"""Escape times, by iterating c itself."""

import math
from typing import Any, NamedTuple

import taichi as ti

from simloupe.kernels.annotations import Array, Double, Double2, Int, Static, Value
from simloupe.kernels.lanes import filled, is_finite, lane_numbers, quotient
from simloupe.kernels.mandelbrot.formula import Quadratic
from simloupe.kernels.mandelbrot.ring import cell_at
from simloupe.kernels.threads import LaunchShape, shape_for, threads

# The planes of the output, in order. A launch fills the first few; each further one costs time.
CHANNELS = ("count", "smooth", "distance")
SINGLE, DOUBLE = ti.f32, ti.f64
_STEPS_BETWEEN_EXITS = 8
_STEPS_PAST_ESCAPE = 4


def tuned_shape() -> LaunchShape:
    return shape_for(cuda=LaunchShape(2, 256), cpu=LaunchShape(16, 64))


class Form(NamedTuple):
    """What a kernel is compiled for."""

    formula: Quadratic
    real: Any
    planes: int
    long: bool = True  # it looks for cycles, and may leave a hole


@ti.dataclass
class Lattice:
    """A grid on which c = origin + column·by_column + row·by_row."""

    origin: Double2
    by_column: Double2
    by_row: Double2
    pixel: Double
    columns: Int
    cells: Int
    hole: Int
    limit: Int


@ti.func
def _derivative(formula: Static, x: Value, y: Value, dx: Value, dy: Value, pixel: Value) -> Value:
    """The next dz/dc, in units of a pixel so that it stays in range."""
    real, imaginary = formula.slope(x, y)
    return real * dx - imaginary * dy + pixel, real * dy + imaginary * dx


@ti.func
def _iterate(form: Static, cx: Value, cy: Value, pixel: Value, limit: Value) -> Value:
    """The count, whether the point stayed, and z and dz/dc as it left. Lanes that have left run on, ignored.

    A `long` iteration also stops at a z that it has had before, bit for bit, since that orbit can never leave.
    """
    x, y = cx, cy
    dx, dy = filled(cx.n, pixel), filled(cx.n, form.real(0.0))
    last_x, last_y, last_dx, last_dy = x, y, dx, dy
    count, cyclic = filled(cx.n, 0), ti.select(form.formula.known_inside(cx, cy), -1, 0)
    inside, left = ~cyclic, limit
    kept_x, kept_y, lap = x, y, _STEPS_BETWEEN_EXITS
    while left > 0 and inside.sum() != 0:
        steps = ti.min(left, _STEPS_BETWEEN_EXITS)
        left -= steps
        for _ in range(steps):
            if ti.static(form.planes > 2):
                dx, dy = _derivative(form.formula, x, y, dx, dy, pixel)
                last_dx, last_dy = ti.select(inside, dx, last_dx), ti.select(inside, dy, last_dy)
            x, y = form.formula.of(x, y)
            x, y = x + cx, y + cy
            if ti.static(form.planes > 1):
                last_x, last_y = ti.select(inside, x, last_x), ti.select(inside, y, last_y)
            count -= inside
            inside = ti.select(x * x + y * y < 4, inside, 0)
        if ti.static(form.long):
            cyclic |= ti.select((x == kept_x) & (y == kept_y), inside, 0)
            inside &= ~cyclic
            if limit - left >= lap:
                kept_x, kept_y, lap = x, y, lap + lap // 2
    return ti.select(cyclic, limit, count), inside | cyclic, (last_x, last_y, last_dx, last_dy)


@ti.func
def past_escape(form: Static, z: Value, slope: Value, c: Value, pixel: Value) -> Value:
    """The fraction that smooths the count, and the distance to the set in pixels, from a few steps further out."""
    steps = 0
    while steps < _STEPS_PAST_ESCAPE and z.norm_sqr() < 1e6:
        if ti.static(form.planes > 2):
            slope = ti.Vector(_derivative(form.formula, z.x, z.y, slope.x, slope.y, pixel))
        z = ti.Vector(form.formula.of(z.x, z.y)) + c
        steps += 1
    square, steepness, distance = ti.max(float(z.norm_sqr()), 2.0), float(slope.norm_sqr()), 0.0
    logarithm = ti.log(square)
    if ti.static(form.planes > 2):
        if is_finite(steepness):  # it overflows only on the boundary itself
            distance = ti.sqrt(square / ti.max(steepness, 1e-24)) * logarithm * 0.5
    return (steps + 2) - ti.log(logarithm) * ti.static(1 / math.log(form.formula.power)), distance


@ti.func
def _cell(form: Static, view: Static, place: Value) -> Value:
    if ti.static(form.long):
        if view.hole < view.cells:
            place = cell_at(place, view.hole, view.columns, view.cells)
    return place


@ti.kernel
def mandelbrot(shape: Static, form: Static, out: Array, view: Lattice, first: Int, end: Int) -> None:
    lanes = ti.static(shape.lanes)
    ti.loop_config(block_dim=shape.block)
    for thread in range(threads(shape, (end - first + lanes - 1) // lanes)):
        item = thread
        while item < (end - first + lanes - 1) // lanes:
            cell = _cell(form, view, ti.min(first + item * lanes + lane_numbers(lanes), end - 1))
            row, pixel = quotient(cell, view.columns), ti.cast(view.pixel, form.real)
            column = cell - row * view.columns
            origin = ti.cast(view.origin, form.real)
            across, down = ti.cast(view.by_column, form.real), ti.cast(view.by_row, form.real)
            cx, cy = origin.x + column * across.x + row * down.x, origin.y + column * across.y + row * down.y
            count, inside, last = _iterate(form, cx, cy, pixel, view.limit)
            for lane in ti.static(range(lanes)):
                out[cell[lane]] = count[lane]
            if ti.static(form.planes > 1):
                # Copies, since indexing a vector at run time moves it out of registers.
                x, y, dx, dy = last
                table = ti.Matrix.rows([x, y, dx, dy, cx, cy, ti.cast(count, form.real), ti.cast(inside, form.real)])
                for lane in range(lanes):
                    own, fraction, distance = table[:, lane], 0.0, 0.0
                    if own[7] == 0:
                        fraction, distance = past_escape(form, own[0:2], own[2:4], own[4:6], pixel)
                    at = _cell(form, view, ti.min(first + item * lanes + lane, end - 1))
                    out[view.cells + at] = float(own[6]) + fraction
                    if ti.static(form.planes > 2):
                        out[2 * view.cells + at] = distance
            item += shape.stride


@ti.kernel
def plain_mandelbrot(out: Array, view: Lattice) -> None:
    """The obvious loop, which `bench --plain` times."""
    for row, column in ti.ndrange(view.cells // view.columns, view.columns):
        c = float(view.origin) + column * float(view.by_column) + row * float(view.by_row)
        z, count = c, 0
        while count < view.limit and (count == 0 or z.norm_sqr() < 4):
            z, count = ti.math.cmul(z, z) + c, count + 1
        out[row * view.columns + column] = count
