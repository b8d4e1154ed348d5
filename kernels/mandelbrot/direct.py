"""Escape times, by iterating each point itself."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import taichi as ti
from numpy.typing import NDArray

from simloupe.kernels.annotations import Array, Double, Double2, Int, Static, Value
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.counting import Items, read, summed, tallying
from simloupe.kernels.lanes import filled, is_finite, lane_numbers, quotient
from simloupe.kernels.mandelbrot.formula import EscapeFormula, in_the_main_bulbs
from simloupe.kernels.mandelbrot.ring import cell_at
from simloupe.kernels.threads import LaunchShape, shape_for

# The planes of the output, in order. A launch fills the first few; each further one costs time.
CHANNELS = ("count", "smooth", "distance")
SINGLE, DOUBLE = ti.f32, ti.f64
_STEPS_BETWEEN_EXITS = 8
_FLOPS_IN_AN_ITERATION = 8  # of z² + c and its test. Other formulas and distances take more
_LARGEST_SQUARE = 1e12  # of a z that is taken past escape


def tuned_shape() -> LaunchShape:
    return shape_for(cuda=LaunchShape(2, 256), cpu=LaunchShape(16, 64))


class EscapeForm(NamedTuple):
    """What a kernel is compiled for."""

    formula: EscapeFormula
    real: Any
    planes: int
    long: bool = True  # it looks for cycles, may leave a hole, and may be a Julia set
    skewed: bool = False  # a step across a pixel and a step down need a slope each


@ti.dataclass
class PixelGrid:
    """A grid of points, origin + column·by_column + row·by_row. Each is a first z."""

    origin: Double2
    by_column: Double2
    by_row: Double2
    pixel: Double
    columns: Int
    cells: Int
    hole: Int
    limit: Int


@ti.dataclass
class Orbits:
    """A point is its own c, unless `julia`."""

    past: Int  # the most steps that are taken after escape
    julia: Int
    c: Double2


@ti.func
def pixel_steps(form: Static, view: Static) -> Value:
    """The slope of a first z. Slopes are in units of a pixel, so that they stay in range."""
    if ti.static(form.skewed):
        return ti.cast(ti.Vector([view.by_column.x, view.by_column.y, view.by_row.x, view.by_row.y]), form.real)
    else:
        return ti.cast(ti.Vector([view.pixel, 0]), form.real)


@ti.func
def _derivative(formula: Static, x: Value, y: Value, dx: Value, dy: Value, of_c: Value) -> Value:
    real, imaginary = formula.slope(x, y)
    across, up = formula.reflected(x, y, dx, dy)
    return real * across - imaginary * up + of_c.x, real * up + imaginary * across + of_c.y


@ti.func
def _iterate(
    form: Static, view: Static, orbits: Static, x: Value, y: Value, cx: Value, cy: Value, of_c: Value
) -> Value:
    """The count, whether the point stayed, and z and its slopes as it left. Lanes that have left run on, ignored.

    A `long` iteration also stops at a z that it has had before, bit for bit, since that orbit can never leave.
    """
    first, limit = pixel_steps(form, view), view.limit
    dx, dy, ex, ey = [filled(x.n, first[at % first.n]) for at in ti.static(range(4))]
    last_x, last_y, last_dx, last_dy, last_ex, last_ey = x, y, dx, dy, ex, ey
    count, cyclic = filled(cx.n, 0), ti.select(form.formula.known_inside(cx, cy), -1, 0)
    if ti.static(form.long):
        cyclic *= 1 - orbits.julia
    inside, left = ~cyclic, limit
    kept_x, kept_y, lap = x, y, _STEPS_BETWEEN_EXITS
    while left > 0 and inside.sum() != 0:
        steps = ti.min(left, _STEPS_BETWEEN_EXITS)
        left -= steps
        for _ in range(steps):
            if ti.static(form.planes > 2):
                dx, dy = _derivative(form.formula, x, y, dx, dy, of_c[0:2])
                last_dx, last_dy = ti.select(inside, dx, last_dx), ti.select(inside, dy, last_dy)
            if ti.static(form.planes > 2 and form.skewed):
                ex, ey = _derivative(form.formula, x, y, ex, ey, of_c[2:4])
                last_ex, last_ey = ti.select(inside, ex, last_ex), ti.select(inside, ey, last_ey)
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
    return ti.select(cyclic, limit, count), inside | cyclic, (last_x, last_y, last_dx, last_dy, last_ex, last_ey)


@ti.func
def past_escape(form: Static, z: Value, slope: Value, c: Value, of_c: Value, most: Value) -> Value:
    """The fraction that smooths the count, and the distance to the set in pixels, from some steps further out."""
    steps = 0
    while steps < most and z.norm_sqr() < ti.static(round(_LARGEST_SQUARE ** (1 / form.formula.power))):
        if ti.static(form.planes > 2):
            slope = form.formula.carried(z, slope) + of_c
        z = ti.Vector(form.formula.of(z.x, z.y)) + c
        steps += 1
    square, steepness, distance = float(z.norm_sqr()), float(slope.norm_sqr()), 0.0
    square = ti.select(is_finite(square), ti.max(square, 2.0), 1e38)  # a high power of a far point overflows
    logarithm = ti.log(square)
    if ti.static(form.planes > 2):
        if ti.static(form.skewed):
            outward = float(z) / ti.sqrt(square)
            steepness = ti.Vector([outward.dot(float(slope[0:2])), outward.dot(float(slope[2:4]))]).norm_sqr()
        if is_finite(steepness):  # it overflows only on the boundary itself
            distance = ti.sqrt(square / ti.max(steepness, 1e-24)) * logarithm * 0.5
    return (steps + 2) - ti.log(logarithm) * ti.static(1 / math.log(form.formula.power)), distance


@ti.func
def _cell(form: Static, view: Static, place: Value) -> Value:
    if ti.static(form.long):
        if view.hole < view.cells:
            place = cell_at(place, view.hole, view.columns, view.cells)
    return place


@ti.func
def _fill(shape: Static, form: Static, out: Static, view: Static, orbits: Static, first: Static, end: Static) -> None:
    lanes = ti.static(shape.lanes)
    ti.loop_config(block_dim=shape.block)
    for item in range((end - first + lanes - 1) // lanes):
        cell = _cell(form, view, ti.min(first + item * lanes + lane_numbers(lanes), end - 1))
        row = quotient(cell, view.columns)
        column = cell - row * view.columns
        origin = ti.cast(view.origin, form.real)
        across, down = ti.cast(view.by_column, form.real), ti.cast(view.by_row, form.real)
        x, y = origin.x + column * across.x + row * down.x, origin.y + column * across.y + row * down.y
        cx, cy, of_c = x, y, pixel_steps(form, view)
        if ti.static(form.long):
            if orbits.julia:
                fixed = ti.cast(orbits.c, form.real)
                cx, cy, of_c = filled(lanes, fixed.x), filled(lanes, fixed.y), 0 * of_c
        count, inside, last = _iterate(form, view, orbits, x, y, cx, cy, of_c)
        for lane in ti.static(range(lanes)):
            out[cell[lane]] = count[lane]
        if ti.static(form.planes > 1):
            # Copies, since indexing a vector at run time moves it out of registers.
            x, y, dx, dy, ex, ey = last
            ends = ti.cast(count, form.real), ti.cast(inside, form.real)
            table = ti.Matrix.rows([x, y, cx, cy, ends[0], ends[1], dx, dy, ex, ey])
            for lane in range(lanes):
                own, fraction, distance = table[:, lane], 0.0, 0.0
                if own[5] == 0:
                    slope = ti.Vector([own[6 + at] for at in ti.static(range(of_c.n))])
                    fraction, distance = past_escape(form, own[0:2], slope, own[2:4], of_c, orbits.past)
                at = _cell(form, view, ti.min(first + item * lanes + lane, end - 1))
                out[view.cells + at] = float(own[4]) + fraction
                if ti.static(form.planes > 2):
                    out[2 * view.cells + at] = distance


def _tally(form: EscapeForm, out: DeviceArray, view: Mapping[str, Any], first: int, end: int) -> tuple[float, float]:
    """A point that stays has the limit for its count, even if it was known to stay, or was found in a cycle."""

    def iterations(cells: Items) -> NDArray[Any]:
        counts, (row, column) = read(out, cells), np.divmod(cells, view["columns"])
        x, y = np.c_[[*view["origin"]]] + np.outer(view["by_column"], column) + np.outer(view["by_row"], row)
        return np.where(counts == view["limit"] if form.long else in_the_main_bulbs(x, y), 0, counts)

    whole = view["hole"] >= view["cells"]  # only a movie has rings, and its launches are not timed
    return _FLOPS_IN_AN_ITERATION * summed(first, end, iterations) * whole, 4 * form.planes * (end - first)


@tallying(_tally)
@ti.kernel
def mandelbrot(shape: Static, form: Static, out: Array, view: PixelGrid, orbits: Orbits, first: Int, end: Int) -> None:
    _fill(shape, form, out, view, orbits, first, end)


@tallying(_tally)
@ti.kernel
def classic_mandelbrot(
    shape: Static, form: Static, past: Static, out: Array, view: PixelGrid, first: Int, end: Int
) -> None:
    """For the classic frame, which is so quick that each number in a launch's arguments counts."""
    orbits = Orbits(past=past)
    _fill(shape, form, out, view, orbits, first, end)


@ti.kernel
def plain_mandelbrot(out: Array, view: PixelGrid) -> None:
    """The obvious loop, which `bench --plain` times."""
    for row, column in ti.ndrange(view.cells // view.columns, view.columns):
        c = float(view.origin) + column * float(view.by_column) + row * float(view.by_row)
        z, count = c, 0
        while count < view.limit and (count == 0 or z.norm_sqr() < 4):
            z, count = ti.math.cmul(z, z) + c, count + 1
        out[row * view.columns + column] = count
