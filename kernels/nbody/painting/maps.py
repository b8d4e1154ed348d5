"""Colouring a map of systems."""

import taichi as ti
from taichi.math import clamp, mix

from simloupe.kernels.annotations import Array, Int, Value, Vec2
from simloupe.kernels.colour import FAULT, from_palette, packed
from simloupe.kernels.lanes import is_finite, load
from simloupe.kernels.launch import costing

SHOWN = ("megno", "escape_time", "escaper", "loneliest", "glow")  # the planes of a frame
_MEGNO, _ESCAPER, _PLANES = SHOWN.index("megno"), SHOWN.index("escaper"), len(SHOWN)
_NIGHT = (0.03, 0.035, 0.1)


@ti.dataclass
class MapShading:
    cells: Int
    channel: Int
    alone: Int  # the other planes hold nothing, as in a stored frame
    megnos: Vec2  # the ends of logarithmic scales
    times: Vec2


@ti.func
def _place(value: Value, ends: Value) -> Value:
    return clamp(ti.log(ti.max(value, 1e-30) / ends[0]) / ti.log(ends[1] / ends[0]), 0, 1)


@ti.func
def _lit(hue: Value, light: Value) -> Value:
    """From night, through the hue, to nearly white. Shadows lean to blue."""
    deep = hue ** (3.2 - 2.5 * light) * light ** ti.Vector([0.9, 1.1, 0.8]) + ti.Vector(_NIGHT) * (1 - light)
    return mix(deep, ti.Vector([1.0, 0.96, 0.82]), 4 * ti.max(light - 0.55, 0) ** 2)


@ti.func
def _chaos(megno: Value, ends: Value) -> Value:
    """A place in the palette. It is stretched about 2, so that a thin separatrix shows."""
    regular = _place(2.0, ends)
    room = ti.select(megno > 2, 1 - regular, -regular)
    return regular + room * ti.max((_place(megno, ends) - regular) / room, 0) ** 0.62


@costing(lambda shading: (0, 8 * shading["cells"]))
@ti.kernel
def colour_map(values: Array, palette: Array, embers: Array, hues: Array, shading: MapShading, image: Array) -> None:
    """The glow is a body's share of the way out or, once it has left, its speed over the system's own."""
    ti.loop_config(block_dim=256)
    for cell in range(shading.cells):
        megno, time, escaper, loneliest, glow = load(values, cell, _PLANES, shading.cells)
        lateness = _place(time, shading.times)
        if shading.alone and shading.channel == _ESCAPER:
            glow, loneliest = 0.6, escaper
        colour = from_palette(palette, lateness)
        if shading.channel == _MEGNO:
            colour = from_palette(palette, _chaos(megno, shading.megnos))
            if escaper != -1 and not shading.alone:
                colour = from_palette(embers, 0.1 + 0.46 * lateness)
        elif shading.channel == _ESCAPER or (escaper == -1 and not shading.alone):
            hue = load(hues, 3 * clamp(int(loneliest), 0, hues.shape[0] // 3 - 1), 3)
            light = ti.tanh(1.45 * glow) * (0.95 + 0.05 * ti.cos(70 * glow))  # banded, to show its slope
            colour = _lit(hue, 0.4 * ti.sqrt(glow) * (1.2 - glow) if escaper == -1 else 0.1 + 0.9 * light)
            colour = ti.select(escaper < -1, 0.5, colour)
        image[cell] = packed(colour) if is_finite(values[shading.channel * shading.cells + cell]) else ti.u32(FAULT)
