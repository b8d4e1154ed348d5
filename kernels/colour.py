"""Pixels: RGBA bytes packed in a word, and the small functions that painters share."""

import taichi as ti
from taichi.math import clamp

from simloupe.kernels.annotations import Static, Value

PALETTE_SIZE = 1024
BACKDROP = 0xFF120D0B
FAULT = 0xFFFF00FF  # magenta, for a value that is not a finite number


@ti.func
def packed(colour: Value) -> Value:
    """From red, green and blue between 0 and 1."""
    red, green, blue = [int(clamp(colour[part], 0.0, 1.0) * 255 + 0.5) for part in ti.static(range(3))]
    return ti.cast(red | green << 8 | blue << 16, ti.u32) | ti.u32(0xFF000000)


@ti.func
def bytes_of(pixel: Value) -> Value:
    return int(pixel >> ti.Vector([0, 8, 16], ti.u32) & 255)


@ti.func
def from_palette(palette: Static, place: Value) -> Value:
    """The colour at a place between 0 and 1."""
    return bytes_of(palette[clamp(int(place * PALETTE_SIZE), 0, PALETTE_SIZE - 1)]) * (1 / 255)
