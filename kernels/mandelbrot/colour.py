"""Escape times as a lit landscape, for a frame or for a picture put together from a zoom's rings."""

import math

import taichi as ti
from taichi.math import clamp, fract

from simloupe.kernels.annotations import Array, Float, Int, Int2, Static, Value
from simloupe.kernels.colour import from_palette, packed, put
from simloupe.kernels.lanes import gathered, is_finite, load, store
from simloupe.kernels.mandelbrot.ring import cell_at, place_of

SAMPLE_COLUMNS = 3  # a ring keeps each cell's value, or −1 inside the set, and its slopes across and down
NEAREST_PIXEL = 0.5  # to the centre, as far as choosing a ring goes
_WIDEST_SPREAD = 2.5  # of a pixel's taps, which must stay within a ring's overlap with the next
_BLOCK = 256
_LN_2 = math.log(2)
_TAPS = ((-0.375, -0.125), (0.125, -0.375), (0.375, 0.125), (-0.125, 0.375))  # no two share a row or a column
_TAP_SHARE = 1 / len(_TAPS)


@ti.dataclass
class Landscape:
    """Where a frame's values lie. If `split`, a value is its count plus its fraction."""

    first: Int
    split: Int
    size: Int2
    limit: Float


@ti.dataclass
class Shading:
    cycles: Float
    offset: Float
    relief: Float
    outline: Float


@ti.dataclass
class Dive:
    """A view that is `beyond` keyframes deeper than the `outermost`, and how the rings are kept.

    Keyframe k lies in slot k % `slots`, except the `last`, which is whole and lies after them.
    """

    size: Int2
    corner: Int2  # of the hole
    ring_cells: Int
    slots: Int
    outermost: Int
    innermost: Int
    last: Int
    beyond: Float
    log_ratio: Float


@ti.func
def _sample(values: Static, fractions: Static, land: Static, cell: Value) -> Value:
    """The last column and row take their slopes backwards."""
    columns, rows = land.size
    across = ti.select(cell % columns + 1 < columns, 1, ti.select(columns > 1, -1, 0))
    down = ti.select(cell + columns < columns * rows, 1, ti.select(rows > 1, -1, 0))
    neighbours, value = cell + ti.Vector([across, down * columns]), values[land.first + cell]
    slope, inside = gathered(values, land.first + neighbours) - value, value == land.limit
    if land.split:
        value += fractions[cell]
        slope += gathered(fractions, neighbours) - fractions[cell]
    return ti.Vector([ti.select(inside, -1.0, ti.max(value, 0.0)), slope.x * across, slope.y * down])


@ti.func
def _shaded(value: Value, slope: Value, palette: Static, look: Static) -> Value:
    """Lit from the top left. Hue depends on the value alone, so a zoom holds steady."""
    colour = ti.Vector([3 / 255, 3 / 255, 5 / 255])
    if value >= 0:
        colour = from_palette(palette, fract(ti.sqrt(value) * look.cycles + look.offset))
        if look.relief > 0:
            lit = slope.sum() * look.relief * ti.rsqrt(2 + 2 * slope.norm_sqr() * look.relief**2)
            colour = colour * (0.86 + 0.34 * lit) + ti.max(lit, 0.0) ** 3 * 0.1
        if look.outline > 0:  # the set is about 1 / (slope·ln 2) pixels away
            colour *= 0.25 + 0.75 * ti.rsqrt(ti.sqrt(1 + slope.norm_sqr() * (look.outline * _LN_2) ** 2))
    return colour


@ti.kernel
def colour_frame(values: Array, fractions: Array, land: Landscape, palette: Array, look: Shading, image: Array) -> None:
    ti.loop_config(block_dim=_BLOCK)
    for cell in range(land.size.x * land.size.y):
        sample = _sample(values, fractions, land, cell)
        put(image, cell, _shaded(sample.x, sample.yz, palette, look), is_finite(values[land.first + cell]))


@ti.kernel
def keep_ring(values: Array, fractions: Array, land: Landscape, hole: Int, count: Int, rings: Array, at: Int) -> None:
    ti.loop_config(block_dim=_BLOCK)
    for place in range(count):
        cell = cell_at(place, hole, land.size.x, land.size.x * land.size.y)
        store(rings, (at + place) * SAMPLE_COLUMNS, _sample(values, fractions, land, cell))


@ti.kernel
def colour_rings(rings: Array, dive: Dive, palette: Array, look: Shading, image: Array) -> None:
    """A pixel reads the deepest keyframe that holds it."""
    ti.loop_config(block_dim=_BLOCK)
    for pixel in range(dive.size.x * dive.size.y):
        size, mean = dive.size, ti.Vector([0.0, 0.0, 0.0])
        offset = ti.Vector([pixel % size.x, pixel // size.x]) + (1 - size) * 0.5
        reach = 2 * ti.max(ti.max(abs(offset.x), NEAREST_PIXEL) / size.x, abs(offset.y) / size.y)
        keyframe = ti.min(dive.outermost + int(dive.beyond - ti.log(reach) / dive.log_ratio), dive.innermost)
        scale, whole = ti.exp((keyframe - dive.outermost - dive.beyond) * dive.log_ratio), keyframe >= dive.last
        start = ti.select(whole, dive.slots, keyframe % dive.slots) * dive.ring_cells
        for tap in ti.static(_TAPS):
            cell = clamp(int(offset * scale + ti.Vector(tap) * ti.min(scale, _WIDEST_SPREAD) + size * 0.5), 0, size - 1)
            place = ti.select(whole, cell.y * size.x + cell.x, place_of(cell, dive.corner, size))
            sample = load(rings, (start + place) * SAMPLE_COLUMNS, SAMPLE_COLUMNS)
            mean += _TAP_SHARE * _shaded(sample.x, sample.yz * scale, palette, look)
        image[pixel] = packed(mean)
