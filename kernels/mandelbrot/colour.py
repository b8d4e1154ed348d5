"""Escape times as a lit landscape, for a frame or for a picture put together from a zoom's rings."""

import math
from enum import IntEnum

import taichi as ti
from taichi.math import clamp, fract, mix

from simloupe.kernels.annotations import Array, Double, Float, Int, Int2, Static, Value, Vec2, Vec3
from simloupe.kernels.colour import packed, put
from simloupe.kernels.lanes import gathered, is_finite, load, store
from simloupe.kernels.launch import costing
from simloupe.kernels.mandelbrot.ring import cell_at, place_of

# A cell's sample is its count, or −1 inside the set; the fraction to add to that; and its slopes across and down.
SAMPLE_COLUMNS = 4
# The tables are the palette, and then a curve of places in it, over an even span of asinh(a fitted value).
PALETTE_STEPS, CURVE_SIZE, CURVE_SPAN = 4096, 256, (-3.0, 13.0)
NEAREST_PIXEL = 0.5  # to the centre, as far as choosing a ring goes
_WIDEST_SPREAD = 2.5  # of a pixel's taps, which must stay within a ring's overlap with the next
_BLOCK = 256
_TAPS = ((-0.375, -0.125), (0.125, -0.375), (0.375, 0.125), (-0.125, 0.375))  # no two share a row or a column
_TAP_SHARE = 1 / len(_TAPS)


class Mapping(IntEnum):
    FITTED, ROOT, LINEAR, LOGARITHM, DISTANCE = range(5)


@ti.dataclass
class Landscape:
    """Where a frame's values lie. If `split`, a value is its count plus its fraction."""

    first: Int
    split: Int
    size: Int2
    limit: Float


@ti.dataclass
class Shading:
    mapping: Int
    rate: Double
    offset: Float
    low: Vec2  # a count and a fraction, which a fitted value is measured from
    scale: Float  # of that value, or of the slope
    interior: Vec3
    relief: Float
    light: Vec2  # the way in which a slope that faces it rises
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
    slope, fraction = gathered(values, land.first + neighbours) - value, 0.0
    if land.split:
        fraction = fractions[cell]
        slope += gathered(fractions, neighbours) - fraction
    count = ti.select(value == land.limit, -1.0, ti.max(value, 0.0))
    return ti.Vector([count, fraction + ti.min(value, 0.0), slope.x * across, slope.y * down])


@ti.func
def _place(count: Value, fraction: Value, steepness: Value, tables: Static, look: Static) -> Value:
    """In the palette. A large count would round its fraction away, so it is reduced first where that shows."""
    value, place = ti.max(count + fraction, 0.0), 0.0
    if look.mapping == Mapping.FITTED.value:
        fitted = (count - look.low.x + (fraction - look.low.y)) * look.scale
        spread = ti.log(abs(fitted) + ti.sqrt(fitted * fitted + 1)) * ti.select(fitted < 0, -1.0, 1.0)
        at = (spread - CURVE_SPAN[0]) * (CURVE_SIZE / (CURVE_SPAN[1] - CURVE_SPAN[0]))
        step = clamp(int(at), 0, CURVE_SIZE - 1)
        ends = load(tables, 3 * (PALETTE_STEPS + 1) + step, 2)
        place = mix(ends.x, ends.y, at - step) * float(look.rate)
    elif look.mapping == Mapping.ROOT.value:
        place = ti.sqrt(value) * float(look.rate)
    elif look.mapping == Mapping.LINEAR.value:
        turns = count * look.rate
        place = float(turns - ti.floor(turns)) + fraction * float(look.rate)
    else:
        place = ti.log(1 + ti.select(look.mapping == Mapping.LOGARITHM.value, value, ti.sqrt(steepness) * look.scale))
        place *= float(look.rate)
    return fract(place + look.offset)


@ti.func
def _shaded(count: Value, fraction: Value, slope: Value, tables: Static, look: Static) -> Value:
    colour, steepness = look.interior, slope.norm_sqr()
    if count >= 0:
        at = _place(count, fraction, steepness, tables, look) * PALETTE_STEPS
        step = clamp(int(at), 0, PALETTE_STEPS - 1)
        colour = mix(load(tables, 3 * step, 3), load(tables, 3 * step + 3, 3), at - step)
        if look.relief > 0:
            lit = slope.dot(look.light) * look.relief * ti.rsqrt(1 + steepness * look.relief**2)
            colour = colour * (0.86 + 0.34 * lit) + ti.max(lit, 0.0) ** 3 * 0.1
        if look.outline > 0:  # the set is about 1 / (slope·ln power) pixels away
            colour *= 0.25 + 0.75 * ti.rsqrt(ti.sqrt(1 + steepness * look.outline**2))
    return colour


@costing(lambda land: (0, 8 * math.prod(land["size"])))
@ti.kernel
def colour_frame(values: Array, fractions: Array, land: Landscape, tables: Array, look: Shading, image: Array) -> None:
    ti.loop_config(block_dim=_BLOCK)
    for cell in range(land.size.x * land.size.y):
        sample = _sample(values, fractions, land, cell)
        put(image, cell, _shaded(sample.x, sample.y, sample.zw, tables, look), is_finite(values[land.first + cell]))


@costing(lambda count: (0, 4 * (1 + SAMPLE_COLUMNS) * count))
@ti.kernel
def keep_ring(values: Array, fractions: Array, land: Landscape, hole: Int, count: Int, rings: Array, at: Int) -> None:
    ti.loop_config(block_dim=_BLOCK)
    for place in range(count):
        cell = cell_at(place, hole, land.size.x, land.size.x * land.size.y)
        store(rings, (at + place) * SAMPLE_COLUMNS, _sample(values, fractions, land, cell))


@ti.func
def _keyframe_of(dive: Static, pixel: Value) -> Value:
    """The deepest that holds a pixel: where its cells start, whether it is whole, its scale, and the pixel's place."""
    size = dive.size
    offset = ti.Vector([pixel % size.x, pixel // size.x]) + (1 - size) * 0.5
    reach = 2 * ti.max(ti.max(abs(offset.x), NEAREST_PIXEL) / size.x, abs(offset.y) / size.y)
    keyframe = ti.min(dive.outermost + int(dive.beyond - ti.log(reach) / dive.log_ratio), dive.innermost)
    scale, whole = ti.exp((keyframe - dive.outermost - dive.beyond) * dive.log_ratio), keyframe >= dive.last
    start = ti.select(whole, dive.slots, keyframe % dive.slots) * dive.ring_cells
    return ti.Struct(start=start, whole=whole, scale=scale, at=offset * scale + size * 0.5)


@ti.func
def _tap(rings: Static, dive: Static, keyframe: Static, offset: Value) -> Value:
    cell = clamp(int(keyframe.at + offset * ti.min(keyframe.scale, _WIDEST_SPREAD)), 0, dive.size - 1)
    place = ti.select(keyframe.whole, cell.y * dive.size.x + cell.x, place_of(cell, dive.corner, dive.size))
    return load(rings, (keyframe.start + place) * SAMPLE_COLUMNS, SAMPLE_COLUMNS)


@costing(lambda count: (0, 12 * count))
@ti.kernel
def sample_rings(rings: Array, dive: Dive, pixels: Array, count: Int, out: Array) -> None:
    """Some pixels' counts and fractions."""
    for at in range(count):
        keyframe = _keyframe_of(dive, pixels[at])
        sample = _tap(rings, dive, keyframe, ti.Vector([0.0, 0.0]))
        store(out, 2 * at, sample.xy)


@costing(lambda dive: (0, 4 * math.prod(dive["size"])))
@ti.kernel
def colour_rings(rings: Array, dive: Dive, tables: Array, look: Shading, image: Array) -> None:
    ti.loop_config(block_dim=_BLOCK)
    for pixel in range(dive.size.x * dive.size.y):
        keyframe, mean = _keyframe_of(dive, pixel), ti.Vector([0.0, 0.0, 0.0])
        for tap in ti.static(_TAPS):
            sample = _tap(rings, dive, keyframe, ti.Vector(tap))
            mean += _TAP_SHARE * _shaded(sample.x, sample.y, sample.zw * keyframe.scale, tables, look)
        image[pixel] = packed(mean)
