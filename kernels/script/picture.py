"""Packing what a script drew, and colouring its fields."""

import taichi as ti

from simloupe.kernels.annotations import Array, Int
from simloupe.kernels.colour import BACKDROP, FAULT, packed
from simloupe.kernels.lanes import is_finite, load, quotient, store
from simloupe.kernels.launch import costing
from simloupe.kernels.picture import Ramp, ramped

_STRIP = 32  # columns that are turned together, so that their cache lines serve the next rows too


@costing(lambda rows, columns: (0, 24 * rows * columns))
@ti.kernel
def turn_canvas(canvas: Array, rows: Int, columns: Int, values: Array) -> None:
    """Taichi's canvas holds columns of RGBA from the bottom up, and a picture holds rows of RGB from the top down."""
    for strip in range((columns + _STRIP - 1) // _STRIP * rows):
        band = quotient(strip, rows)
        row = strip - band * rows
        for column in range(band * _STRIP, ti.min((band + 1) * _STRIP, columns)):
            store(values, 3 * (row * columns + column), load(canvas, 4 * ((column + 1) * rows - 1 - row), 3))


@costing(lambda pixels: (0, 16 * pixels))
@ti.kernel
def colour_picture(values: Array, pixels: Int, image: Array) -> None:
    for at in range(pixels):
        colour = load(values, 3 * at, 3)
        image[at] = ti.select(is_finite(colour.sum()), packed(colour), ti.u32(FAULT))


@costing(lambda pixels: (0, 8 * pixels))
@ti.kernel
def colour_cells(values: Array, cells: Array, pixels: Int, palette: Array, ramp: Ramp, image: Array) -> None:
    """A pixel whose cell is negative has none."""
    for at in range(pixels):
        pixel = ti.u32(BACKDROP)
        if cells[at] >= 0:
            pixel = ramped(values[cells[at]], palette, ramp)
        image[at] = pixel
