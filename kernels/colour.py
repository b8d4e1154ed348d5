"""Pixels: RGBA bytes packed in a word, and the small functions that painters share."""

import taichi as ti
from taichi.math import clamp

from simloupe.kernels.annotations import Static, Value
from simloupe.kernels.internals import element_type

PALETTE_SIZE = 1024
BACKDROP = 0xFF120D0B
FAULT = 0xFFFF00FF  # magenta, for a value that is not a finite number


@ti.func
def packed(colour: Value) -> Value:
    """From red, green and blue between 0 and 1."""
    red, green, blue = [int(clamp(colour[part], 0.0, 1.0) * 255 + 0.5) for part in ti.static(range(3))]
    return ti.cast(red | green << 8 | blue << 16, ti.u32) | ti.u32(0xFF000000)


@ti.func
def packed_for(image: Static, colour: Value, sound: Value) -> Value:
    """With 16 bits for each colour if the image is of uint64. A pixel that is not `sound` is magenta."""
    colour = ti.select(sound, colour, ti.Vector([1.0, 0.0, 1.0]))
    if ti.static(element_type(image) == ti.u64):
        red, green, blue = ti.cast(clamp(colour, 0.0, 1.0) * 65535 + 0.5, ti.u64)
        return red | green << 16 | blue << 32 | ti.u64(0xFFFF << 48)
    else:
        return packed(colour)


@ti.func
def put(image: Static, cell: Value, colour: Value, sound: Value) -> None:
    image[cell] = packed_for(image, colour, sound)


@ti.func
def bytes_of(pixel: Value) -> Value:
    return int(pixel >> ti.Vector([0, 8, 16], ti.u32) & 255)


@ti.func
def from_palette(palette: Static, place: Value) -> Value:
    """The colour at a place between 0 and 1."""
    return bytes_of(palette[clamp(int(place * PALETTE_SIZE), 0, PALETTE_SIZE - 1)]) * (1 / 255)
