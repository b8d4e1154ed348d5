"""Colouring grids of values, and fitting the result to a canvas."""

from collections.abc import Mapping
from typing import Any

import taichi as ti

from simloupe.kernels.annotations import Array, Float, Int, Static, Value, Vec2
from simloupe.kernels.colour import BACKDROP, FAULT, bytes_of, from_palette, packed
from simloupe.kernels.lanes import is_finite, quotient
from simloupe.kernels.launch import costing

_BLOCK = 512


@ti.dataclass
class Ramp:
    """Maps `low` to `high` over a palette, shaded in that many contour bands."""

    low: Float
    high: Float
    contours: Float
    blank_nan: Int


@ti.func
def ramped(value: Value, palette: Static, ramp: Value) -> Value:
    pixel = ti.select(ramp.blank_nan, ti.u32(BACKDROP), ti.u32(FAULT))
    if is_finite(value):
        place = (value - ramp.low) / (ramp.high - ramp.low)
        colour = from_palette(palette, place)
        if ramp.contours > 0:
            colour *= 0.8 + 0.2 * ti.sqrt(ti.math.fract(place * ramp.contours))
        pixel = packed(colour)
    return pixel


@costing(lambda count: (0, 8 * count))
@ti.kernel
def colour_ramp(values: Array, first: Int, count: Int, palette: Array, ramp: Ramp, image: Array) -> None:
    ti.loop_config(block_dim=_BLOCK)
    for cell in range(count):
        image[cell] = ramped(values[first + cell], palette, ramp)


@ti.dataclass
class Crop:
    """Canvas point p shows image point corner + p·step. A pixel averages taps × taps of them."""

    corner: Vec2
    step: Vec2
    taps: Int


def _resize_cost(columns: int, rows: int, width: int, height: int, crop: Mapping[str, Any]) -> tuple[float, float]:
    """A magnified image is read only in part."""
    across, down = (min(abs(step), crop["taps"]) for step in crop["step"])
    return 0, 4 * (min(width * across, columns) * min(height * down, rows) + width * height)


@costing(_resize_cost)
@ti.kernel
def resize(image: Array, columns: Int, rows: Int, canvas: Array, width: Int, height: Int, crop: Crop) -> None:
    ti.loop_config(block_dim=_BLOCK)
    for at in range(width * height):
        y, share, total = quotient(at, width), 1 / crop.taps, ti.Vector([0, 0, 0])
        for down in range(crop.taps):
            row = crop.corner.y + (y + (down + 0.5) * share) * crop.step.y
            for across in range(crop.taps):
                column = crop.corner.x + (at - y * width + (across + 0.5) * share) * crop.step.x
                pixel = ti.u32(BACKDROP)
                if row >= 0 and row < rows and column >= 0 and column < columns:
                    pixel = image[int(row) * columns + int(column)]
                total += bytes_of(pixel)
        canvas[at] = packed(total * (share * share / 255))
