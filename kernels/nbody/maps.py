"""Colouring a map of systems."""

import taichi as ti
from taichi.math import clamp, mix

from simloupe.kernels.annotations import Array, Float, Int, Value, Vec2
from simloupe.kernels.colour import FAULT, from_palette, packed
from simloupe.kernels.lanes import is_finite, load

SHOWN = ("megno", "escape_time", "escaper", "loneliest", "gap")  # the planes of a frame
_MEGNO, _ESCAPER, _PLANES = SHOWN.index("megno"), SHOWN.index("escaper"), len(SHOWN)
_NIGHT = (0.03, 0.035, 0.1)


@ti.dataclass
class Shading:
    cells: Int
    channel: Int
    alone: Int  # the other planes hold nothing, as in a stored frame
    megnos: Vec2  # the ends of logarithmic scales
    times: Vec2
    escape: Float


@ti.func
def _place(value: Value, ends: Value) -> Value:
    return clamp(ti.log(ti.max(value, 1e-30) / ends[0]) / ti.log(ends[1] / ends[0]), 0, 1)


@ti.func
def _lit(hue: Value, light: Value) -> Value:
    """From night, through the hue, to nearly white. Shadows lean to blue."""
    deep = hue**1.5 * light + ti.Vector(_NIGHT) * (1 + 2 * light) * (1 - light)
    return mix(deep, ti.Vector([1.0, 0.98, 0.92]), 0.7 * ti.max(light - 0.6, 0) ** 2 / 0.16)


@ti.kernel
def colour_map(values: Array, palette: Array, hues: Array, shading: Shading, image: Array) -> None:
    """A system that has ended is the brighter the sooner it did. A whole one glows as a body draws away."""
    ti.loop_config(block_dim=256)
    for cell in range(shading.cells):
        megno, time, escaper, loneliest, gap = load(values, cell, _PLANES, shading.cells)
        lateness, glow = _place(time, shading.times), ti.sqrt(ti.min(gap / shading.escape, 1))
        if shading.alone and shading.channel == _ESCAPER:
            lateness, glow, loneliest = 0.4, 0.0, escaper
        hue = load(hues, 3 * clamp(int(loneliest), 0, hues.shape[0] // 3 - 1), 3)
        colour = from_palette(palette, lateness)
        if shading.channel == _MEGNO:
            ended = escaper != -1 and not shading.alone
            colour = from_palette(palette, 1 - 0.4 * lateness if ended else _place(megno, shading.megnos))
        elif shading.channel == _ESCAPER:
            colour = _lit(
                hue if escaper > -2 else ti.Vector([0.6] * 3), 0.25 * glow if escaper == -1 else 1 - 0.75 * lateness
            )
        elif escaper == -1 and not shading.alone:
            colour *= 0.6 + 0.4 * glow
        image[cell] = packed(colour) if is_finite(values[shading.channel * shading.cells + cell]) else ti.u32(FAULT)
