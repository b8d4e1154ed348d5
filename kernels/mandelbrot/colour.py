"""Escape times as a lit landscape, for a frame or for a picture put together from a zoom's rings."""

import math

import taichi as ti

from simloupe.kernels.annotations import Array, Float, Int, Static, Value, func
from simloupe.kernels.colour import FAULT, from_palette, packed
from simloupe.kernels.launch import Kernel
from simloupe.kernels.mandelbrot.ring import cell_at, place_of
from simloupe.kernels.values import is_finite

SAMPLE_COLUMNS = 3  # a ring keeps each cell's value, or −1 inside the set, and its slopes across and down
NEAREST_PIXEL = 0.5  # to the centre, as far as choosing a ring goes
_WIDEST_SPREAD = 2.5  # of a pixel's taps, which must stay within a ring's overlap with the next
_BLOCK = 256
_LN_2 = math.log(2)
_TAPS = ((-0.375, -0.125), (0.125, -0.375), (0.375, 0.125), (-0.125, 0.375))  # no two share a row or a column
_TAP_SHARE = 1 / len(_TAPS)


@func
def _sample(
    values: Static, fractions: Static, first: Value, split: Value, cell: Value, size: Value, limit: Value
) -> Value:
    """If `split`, a value is its count plus its fraction. The last column and row take their slopes backwards."""
    columns, rows = size[0], size[1]
    across = ti.select(cell % columns + 1 < columns, 1, ti.select(columns > 1, -1, 0))
    down = ti.select(cell + columns < columns * rows, 1, ti.select(rows > 1, -1, 0))
    right, below = cell + across, cell + down * columns
    value = values[first + cell]
    slope = ti.Vector([values[first + right] - value, values[first + below] - value])
    inside = value == limit
    if split:
        value += fractions[cell]
        slope += ti.Vector([fractions[right] - fractions[cell], fractions[below] - fractions[cell]])
    return ti.Vector([ti.select(inside, -1.0, ti.max(value, 0.0)), slope[0] * across, slope[1] * down])


@func
def _shaded(tier: Static, sample: Value, palette: Static, look: Value) -> Value:
    """Lit from the top left. Hue depends on the value alone, so a zoom holds steady."""
    cycles, offset, relief, outline = look[0], look[1], look[2], look[3]
    colour = ti.Vector([3 / 255, 3 / 255, 5 / 255])
    if sample[0] >= 0:
        place = tier.sqrt(sample[0]) * cycles + offset
        colour = from_palette(palette, place - ti.floor(place))
        steepness = sample[1] * sample[1] + sample[2] * sample[2]
        if relief > 0:
            lit = (sample[1] + sample[2]) * relief * ti.rsqrt(2 + 2 * steepness * relief * relief)
            colour = colour * (0.86 + 0.34 * lit) + ti.max(lit, 0.0) ** 3 * 0.1
        if outline > 0:  # the set is about 1 / (slope·ln 2) pixels away
            colour *= 0.25 + 0.75 * ti.rsqrt(tier.sqrt(1 + steepness * (outline * _LN_2) ** 2))
    return colour


@Kernel
def colour_frame(
    tier: Static,
    values: Array,
    fractions: Array,
    first: Int,
    split: Int,
    columns: Int,
    rows: Int,
    limit: Float,
    palette: Array,
    cycles: Float,
    offset: Float,
    relief: Float,
    outline: Float,
    image: Array,
) -> None:
    ti.loop_config(block_dim=_BLOCK)
    for cell in range(columns * rows):
        pixel = ti.u32(FAULT)
        if is_finite(values[first + cell]):
            sample = _sample(values, fractions, first, split, cell, ti.Vector([columns, rows]), limit)
            colour = _shaded(tier, sample, palette, ti.Vector([cycles, offset, relief, outline]))
            pixel = packed(colour)
        image[cell] = pixel


@Kernel
def keep_ring(
    values: Array,
    fractions: Array,
    first: Int,
    split: Int,
    columns: Int,
    rows: Int,
    limit: Float,
    hole: Int,
    count: Int,
    rings: Array,
    start: Int,
) -> None:
    ti.loop_config(block_dim=_BLOCK)
    for place in range(count):
        cell = cell_at(place, hole, columns, columns * rows)
        sample = _sample(values, fractions, first, split, cell, ti.Vector([columns, rows]), limit)
        for part in ti.static(range(SAMPLE_COLUMNS)):
            rings[(start + place) * SAMPLE_COLUMNS + part] = sample[part]


@Kernel
def colour_rings(
    tier: Static,
    rings: Array,
    columns: Int,
    rows: Int,
    left: Int,
    top: Int,
    ring_cells: Int,
    slots: Int,
    outermost: Int,
    innermost: Int,
    last: Int,
    beyond: Float,
    log_ratio: Float,
    palette: Array,
    cycles: Float,
    offset: Float,
    relief: Float,
    outline: Float,
    image: Array,
) -> None:
    """The view is `beyond` keyframes deeper than the `outermost`. A pixel reads the deepest keyframe that holds it.

    Keyframe k lies in slot k % `slots`, except the `last`, which is whole and lies after them.
    """
    ti.loop_config(block_dim=_BLOCK)
    for pixel in range(columns * rows):
        mean = ti.Vector([0.0, 0.0, 0.0])
        x, y = pixel % columns + (1 - columns) * 0.5, pixel // columns + (1 - rows) * 0.5
        reach = 2 * ti.max(ti.max(ti.abs(x), NEAREST_PIXEL) / columns, ti.abs(y) / rows)
        keyframe = ti.min(outermost + ti.cast(beyond - ti.log(reach) / log_ratio, ti.i32), innermost)
        scale = ti.exp((keyframe - outermost - beyond) * log_ratio)
        start, spread = ti.select(keyframe < last, keyframe % slots, slots) * ring_cells, ti.min(scale, _WIDEST_SPREAD)
        for tap in ti.static(_TAPS):
            column = ti.min(ti.max(ti.cast(x * scale + tap[0] * spread + columns * 0.5, ti.i32), 0), columns - 1)
            row = ti.min(ti.max(ti.cast(y * scale + tap[1] * spread + rows * 0.5, ti.i32), 0), rows - 1)
            place = ti.select(keyframe < last, place_of(column, row, left, top, columns, rows), row * columns + column)
            at = (start + place) * SAMPLE_COLUMNS
            sample = ti.Vector([rings[at], rings[at + 1] * scale, rings[at + 2] * scale])
            mean += _TAP_SHARE * _shaded(tier, sample, palette, ti.Vector([cycles, offset, relief, outline]))
        image[pixel] = packed(mean)
