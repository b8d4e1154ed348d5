"""A field at the canvas's own resolution: interpolated, cut to its outline, and with contour lines."""

import taichi as ti

from simloupe.kernels.annotations import Array, Float, Int, Static, Value, func
from simloupe.kernels.colour import BACKDROP, FAULT, from_palette, packed
from simloupe.kernels.launch import Kernel
from simloupe.kernels.values import is_finite, quotient


@func
def _sample(frame: Static, column: Value, row: Value) -> Value:
    """A cell's value, and 1; or zeros outside the domain."""
    values, slots, first, columns, rows = ti.static(frame)
    cell = ti.min(ti.max(row, 0), rows - 1) * columns + ti.min(ti.max(column, 0), columns - 1)
    return ti.Vector([ti.select(slots[cell] >= 0, values[first + cell], 0.0), ti.select(slots[cell] >= 0, 1.0, 0.0)])


@Kernel
def field(
    tier: Static,
    values: Array,
    slots: Array,
    first: Int,
    columns: Int,
    rows: Int,
    covered: Array,
    canvas: Array,
    width: Int,
    height: Int,
    left: Float,
    top: Float,
    step: Float,
    palette: Array,
    low: Float,
    span: Float,
    spacing: Float,
    ink: Float,
    pen: Float,
) -> None:
    """Canvas point (x, y) shows the frame at (left + x·step, top + y·step). Contours are `pen` pixels wide."""
    ti.loop_config(block_dim=256)
    for at in range(width * height):
        pixel = ti.u32(BACKDROP)
        if covered[at]:
            frame = ti.static((values, slots, first, columns, rows))
            line = quotient(at, width)
            x, y = left + (at - line * width + 0.5) * step - 0.5, top + (line + 0.5) * step - 0.5
            column, row = ti.floor(x, ti.i32), ti.floor(y, ti.i32)
            across, down = x - column, y - row
            a, b = _sample(frame, column, row), _sample(frame, column + 1, row)
            c, d = _sample(frame, column, row + 1), _sample(frame, column + 1, row + 1)
            around = a + b + c + d
            if around[1] == 0:  # a tip or a neck, narrower than a cell
                for near in range(16):
                    around += _sample(frame, column - 1 + (near & 3), row - 1 + (near >> 2))
            usual = around[0] / ti.max(around[1], 1.0)
            va, vb, vc, vd = [one[0] + (1 - one[1]) * usual for one in ti.static((a, b, c, d))]
            upper, lower = va + (vb - va) * across, vc + (vd - vc) * across
            value = upper + (lower - upper) * down
            colour = from_palette(palette, (value - low) / span)
            if ink > 0:
                band = value / spacing
                slope = ti.Vector([(vb - va) * (1 - down) + (vd - vc) * down, lower - upper]) / spacing
                rate = tier.sqrt(slope.dot(slope)) * step  # bands in a pixel
                cover = ti.min(
                    ti.max(0.5 * pen + 0.5 - (ti.abs(band - ti.round(band)) + 1e-9) / (rate + 1e-12), 0.0), 1.0
                )
                cover *= ink * ti.min(ti.max(1.4 - 3 * pen * rate, 0.0), 1.0)  # lines too close to tell apart fade
                brightness = colour.dot(ti.Vector([0.3, 0.6, 0.1]))
                colour += (ti.select(brightness > 0.55, 0.1, 1.0) - colour) * cover
            if around[1] == 0:
                colour = ti.Vector([0.2, 0.2, 0.22])
            pixel = ti.select(is_finite(value), packed(colour), ti.u32(FAULT))
        canvas[at] = pixel
