"""Packing what a script drew."""

import taichi as ti

from simloupe.kernels.annotations import Array, Int
from simloupe.kernels.colour import FAULT, packed
from simloupe.kernels.lanes import is_finite


@ti.kernel
def colour_picture(values: Array, pixels: Int, image: Array) -> None:
    for at in range(pixels):
        colour = ti.Vector([values[3 * at], values[3 * at + 1], values[3 * at + 2]])
        image[at] = ti.select(is_finite(colour.sum()), packed(colour), ti.u32(FAULT))
