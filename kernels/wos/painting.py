"""A field at the canvas's own resolution: interpolated, cut to its outline, and with contour lines."""

import math

import taichi as ti
from taichi.math import clamp, mix

from simloupe.kernels.annotations import Array, Float, Int, Int2, Static, Value, Vec2
from simloupe.kernels.colour import BACKDROP, FAULT, bytes_of, from_palette, packed
from simloupe.kernels.lanes import is_finite, quotient
from simloupe.kernels.launch import costing


@ti.dataclass
class Framing:
    """A frame whose values begin at `first`. Canvas point p shows its point corner + p·step."""

    first: Int
    frame: Int2
    canvas: Int2
    corner: Vec2
    step: Float


@ti.dataclass
class Style:
    """The palette runs from `low` over `span`. Contours are `spacing` apart, `ink` opaque and `pen` pixels wide."""

    low: Float
    span: Float
    spacing: Float
    ink: Float
    pen: Float


@ti.func
def _sample(values: Static, start_of: Static, view: Static, column: Value, row: Value) -> Value:
    """A cell's value, and 1; or zeros outside the domain."""
    cell = clamp(row, 0, view.frame.y - 1) * view.frame.x + clamp(column, 0, view.frame.x - 1)
    return ti.select(start_of[cell] >= 0, ti.Vector([values[view.first + cell], 1.0]), 0.0)


@ti.func
def coloured(
    values: Static, start_of: Static, view: Static, palette: Static, style: Static, place: Value, steps: Value
) -> Value:
    """The field's colour at a place in the frame. The rows of `steps` are what one pixel across and down add to it."""
    column, row = ti.floor(place - 0.5, ti.i32)
    across, down = place.x - 0.5 - column, place.y - 0.5 - row
    corners = [_sample(values, start_of, view, column + k % 2, row + k // 2) for k in ti.static(range(4))]
    around = corners[0] + corners[1] + corners[2] + corners[3]
    if around[1] == 0:  # a tip or a neck, narrower than a cell
        for near in range(16):
            around += _sample(values, start_of, view, column - 1 + (near & 3), row - 1 + (near >> 2))
    usual = around[0] / max(around[1], 1.0)
    a, b, c, d = [one[0] + (1 - one[1]) * usual for one in ti.static(corners)]
    upper, lower = a + (b - a) * across, c + (d - c) * across
    value = upper + (lower - upper) * down
    colour = from_palette(palette, (value - style.low) / style.span)
    if style.ink > 0:
        band, slope = value / style.spacing, ti.Vector([mix(b - a, d - c, down), lower - upper]) / style.spacing
        rate = (steps @ slope).norm()  # bands in a pixel
        cover = clamp(0.5 * style.pen + 0.5 - (abs(band - ti.round(band)) + 1e-9) / (rate + 1e-12), 0.0, 1.0)
        cover *= style.ink * clamp(1.4 - 3 * style.pen * rate, 0.0, 1.0)  # lines too close to tell apart fade
        colour += (ti.select(colour.dot(ti.Vector([0.3, 0.6, 0.1])) > 0.55, 0.1, 1.0) - colour) * cover
    if around[1] == 0:
        colour = ti.Vector([0.2, 0.2, 0.22])
    return ti.select(is_finite(value), colour, bytes_of(ti.u32(FAULT)) / 255)


@costing(lambda view: (0, 5 * math.prod(view["canvas"])))
@ti.kernel
def field(
    values: Array, start_of: Array, covered: Array, canvas: Array, view: Framing, palette: Array, style: Style
) -> None:
    ti.loop_config(block_dim=256)
    for at in range(view.canvas.x * view.canvas.y):
        pixel = ti.u32(BACKDROP)
        if covered[at]:
            line = quotient(at, view.canvas.x)
            place = view.corner + (ti.Vector([at - line * view.canvas.x, line]) + 0.5) * view.step
            pixel = packed(coloured(values, start_of, view, palette, style, place, ti.Matrix.diag(2, 1.0) * view.step))
        canvas[at] = pixel
