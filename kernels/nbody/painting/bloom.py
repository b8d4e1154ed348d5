"""Turning summed light into pixels: a glow at two scales, and tone mapping. Images are three interleaved colours."""

import math
from typing import NamedTuple

import numpy as np
import taichi as ti
from taichi.math import clamp, mix

from simloupe.kernels.annotations import Array, Float, Int, Int2, Static, Value
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.colour import from_palette, put
from simloupe.kernels.lanes import load, quotient, store
from simloupe.kernels.launch import costing
from simloupe.kernels.tiers import FAST

Size = tuple[int, int]
BLUR_REACH = 6
DENSITY_DECADES = 4
_GLOW_ROWS, _HALO_SHRINK, _HALO_SHARE = 180, 4, 0.25
_BLOCK = 256


@ti.func
def _colour_at(image: Static, at: Value) -> Value:
    return float(load(image, at * 3, 3))


@ti.func
def bilinear(image: Static, size: Value, place: Value) -> Value:
    """The colour at a place, clamped. Whole numbers are the pixels' centres."""
    x, y = clamp(place, 0.0, size - 1.0)
    column, row = int(x), int(y)
    at, right, below = row * size.x + column, ti.min(size.x - 1 - column, 1), ti.min(size.y - 1 - row, 1) * size.x
    upper = mix(_colour_at(image, at), _colour_at(image, at + right), x - column)
    lower = mix(_colour_at(image, at + below), _colour_at(image, at + below + right), x - column)
    return mix(upper, lower, y - row)


@ti.func
def _pixel(at: Value, size: Value) -> Value:
    row = quotient(at, size.x)
    return ti.Vector([at - row * size.x, row])


@costing(lambda size: (3 * math.prod(size), 12 * math.prod(size)))
@ti.kernel
def _shrink(source: Array, size: Int2, factor: Int, out: Array, shrunk: Int2) -> None:
    ti.loop_config(block_dim=_BLOCK)
    for at in range(shrunk.x * shrunk.y):
        corner, total = _pixel(at, shrunk) * factor, ti.Vector([0.0, 0.0, 0.0])
        for row in range(corner.y, ti.min(corner.y + factor, size.y)):
            for column in range(corner.x, ti.min(corner.x + factor, size.x)):
                total += _colour_at(source, row * size.x + column)
        store(out, at * 3, total / factor**2)


@costing(lambda size: (6 * BLUR_REACH * math.prod(size), 24 * math.prod(size)))
@ti.kernel
def blur(source: Array, out: Array, weights: Array, size: Int2, across: Int) -> None:
    """One pass of a separable filter, with zero outside."""
    ti.loop_config(block_dim=_BLOCK)
    for at in range(size.x * size.y):
        place, length = ti.select(across, at % size.x, at // size.x), ti.select(across, size.x, size.y)
        stride, total = ti.select(across, 1, size.x), ti.Vector([0.0, 0.0, 0.0])
        for tap in range(ti.max(-BLUR_REACH, -place), ti.min(BLUR_REACH + 1, length - place)):
            total += _colour_at(source, at + tap * stride) * weights[BLUR_REACH + tap]
        store(out, at * 3, total)


@costing(lambda size: (0, 24 * math.prod(size)))
@ti.kernel
def _add_halo(glow: Array, size: Int2, halo: Array, shrunk: Int2) -> None:
    ti.loop_config(block_dim=_BLOCK)
    for at in range(size.x * size.y):
        wide = bilinear(halo, shrunk, (_pixel(at, size) + 0.5) / _HALO_SHRINK - 0.5)
        store(glow, at * 3, _colour_at(glow, at) + wide * _HALO_SHARE)


@ti.dataclass
class _Exposure:
    size: Int2
    corner: Int2
    gain: Float
    glow_size: Int2
    glow_gain: Float
    glow_scale: Float
    by_palette: Int


@costing(lambda exposure: (0, 16 * math.prod(exposure["size"])))
@ti.kernel
def _tone_map(sharp: Array, glow: Array, exposure: _Exposure, palette: Array, canvas: Array) -> None:
    ti.loop_config(block_dim=_BLOCK)
    for at in range(exposure.size.x * exposure.size.y):
        place = exposure.corner + _pixel(at, exposure.size) + 0.5
        spread = bilinear(glow, exposure.glow_size, place * exposure.glow_scale - 0.5)
        light = _colour_at(sharp, at) * exposure.gain + spread * exposure.glow_gain
        colour = light
        if exposure.by_palette:
            colour = from_palette(palette, ti.log(1 + light[1] * 300) * (0.4343 / DENSITY_DECADES))
        else:
            # All three are first dimmed alike, so that a bright core keeps its hue before it whitens.
            light = light * ti.rsqrt(1 + light.sum() * 0.35) + ti.Vector([0.0003, 0.0005, 0.0016])
            colour = ti.sqrt(light / (1 + light))
            colour *= 0.85 + 0.4 * colour
        put(canvas, at, colour, True)


class Piece(NamedTuple):
    """Of a picture of that `size`."""

    size: Size
    corner: Size
    extent: Size


class Bloom:
    def __init__(self) -> None:
        taps = np.arange(-BLUR_REACH, BLUR_REACH + 1)
        weights = np.exp(-((taps / 1.1) ** 2)) + 0.3 * np.exp(-((taps / 3.0) ** 2))
        self._weights = DeviceArray.of((weights / weights.sum()).astype(np.float32))
        self._glow, self._halo, self._between = DeviceArray(1), DeviceArray(1), DeviceArray(1)

    def spread(self, sharp: DeviceArray, size: Size, gain: float) -> None:
        """Makes the glow of a whole picture, which may be smaller than the one that is then tone-mapped."""
        factor = max(round(size[1] / _GLOW_ROWS), 1)
        near = -(-size[0] // factor), -(-size[1] // factor)
        far = -(-near[0] // _HALO_SHRINK), -(-near[1] // _HALO_SHRINK)
        self._glow, self._halo, self._between = (
            array.at_least(3 * near[0] * near[1]) for array in (self._glow, self._halo, self._between)
        )
        self._soften(sharp, size, factor, self._glow, near)
        self._soften(self._glow, near, _HALO_SHRINK, self._halo, far)
        FAST.launch(_add_halo, self._glow, near, self._halo, far)
        self._glow_size, self._glow_gain, self._glow_rows = near, gain * 0.8, size[1] / factor

    def tone_map(
        self, sharp: DeviceArray, piece: Piece, gain: float, bloom: float, palette: DeviceArray | None, out: DeviceArray
    ) -> None:
        """`bloom` is the share of the light that is spread. With a palette, brightness alone chooses the colour."""
        exposure = {"size": piece.extent, "corner": piece.corner, "gain": gain * (1 - bloom)}
        exposure |= {"glow_size": self._glow_size, "glow_gain": self._glow_gain * bloom}
        exposure |= {"glow_scale": self._glow_rows / piece.size[1], "by_palette": palette is not None}
        FAST.launch(_tone_map, sharp, self._glow, exposure, palette or sharp, out)  # with no palette, any words do

    def _soften(self, source: DeviceArray, size: Size, factor: int, out: DeviceArray, shrunk: Size) -> None:
        FAST.launch(_shrink, source, size, factor, out, shrunk)
        FAST.launch(blur, out, self._between, self._weights, shrunk, 1)
        FAST.launch(blur, self._between, out, self._weights, shrunk, 0)
