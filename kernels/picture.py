"""Colouring grids of values, and fitting the result to a canvas."""

import taichi as ti

from simloupe.kernels.annotations import Array, Float, Int, Static
from simloupe.kernels.colour import BACKDROP, FAULT, from_palette, packed
from simloupe.kernels.launch import Kernel, costing
from simloupe.kernels.values import is_finite, quotient

_BLOCK = 512


@costing(lambda count: (0, 8 * count))
@Kernel
def colour_ramp(
    tier: Static,
    values: Array,
    first: Int,
    count: Int,
    palette: Array,
    low: Float,
    high: Float,
    contours: Float,
    blank_nan: Int,
    image: Array,
) -> None:
    """Maps `low` to `high` over the palette, shaded in that many contour bands."""
    ti.loop_config(block_dim=_BLOCK)
    for cell in range(count):
        value = values[first + cell]
        pixel = ti.select(blank_nan, ti.u32(BACKDROP), ti.u32(FAULT))
        if is_finite(value):
            place = (value - low) / (high - low)
            colour = from_palette(palette, place)
            if contours > 0:
                band = place * contours
                colour *= 0.8 + 0.2 * tier.sqrt(band - ti.floor(band))
            pixel = packed(colour[0], colour[1], colour[2])
        image[cell] = pixel


@costing(lambda columns, rows, width, height: (0, 4 * (columns * rows + width * height)))
@Kernel
def resize(
    image: Array,
    columns: Int,
    rows: Int,
    canvas: Array,
    width: Int,
    height: Int,
    left: Float,
    top: Float,
    across: Float,
    down: Float,
    taps: Int,
) -> None:
    """Canvas point (x, y) shows image point (left + x·across, top + y·down); a pixel averages taps × taps of them."""
    ti.loop_config(block_dim=_BLOCK)
    for at in range(width * height):
        y = quotient(at, width)
        share = 1 / ti.cast(taps, ti.f32)
        total = ti.Vector([0, 0, 0])
        for tap_down in range(taps):
            row = top + (y + (tap_down + 0.5) * share) * down
            for tap_across in range(taps):
                column = left + (at - y * width + (tap_across + 0.5) * share) * across
                pixel = ti.u32(BACKDROP)
                if row >= 0 and row < rows and column >= 0 and column < columns:
                    pixel = image[ti.cast(row, ti.i32) * columns + ti.cast(column, ti.i32)]
                total += ti.Vector([ti.cast(pixel >> shift & 255, ti.i32) for shift in ti.static((0, 8, 16))])
        mean = total * (share * share / 255)
        canvas[at] = packed(mean[0], mean[1], mean[2])
