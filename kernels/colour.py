"""Pixels: RGBA bytes packed in a word, and the small functions that painters share."""

import taichi as ti

from simloupe.kernels.annotations import Static, Value, func

PALETTE_SIZE = 1024
BACKDROP = 0xFF120D0B
FAULT = 0xFFFF00FF  # magenta, for a value that is not a finite number


@func
def packed(red: Value, green: Value, blue: Value) -> Value:
    """From components between 0 and 1."""
    parts = [ti.cast(ti.min(ti.max(part, 0.0), 1.0) * 255 + 0.5, ti.i32) for part in ti.static((red, green, blue))]
    return ti.cast(parts[0] | parts[1] << 8 | parts[2] << 16, ti.u32) | ti.u32(0xFF000000)


@func
def unpacked(pixel: Value) -> Value:
    return ti.Vector([ti.cast(pixel >> shift & 255, ti.i32) for shift in ti.static((0, 8, 16))]) * (1 / 255)


@func
def from_palette(palette: Static, place: Value) -> Value:
    """The colour at a place between 0 and 1."""
    return unpacked(palette[ti.min(ti.max(ti.cast(place * PALETTE_SIZE, ti.i32), 0), PALETTE_SIZE - 1)])
