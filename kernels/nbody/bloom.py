"""Turning summed light into pixels: a glow at two scales, and tone mapping. Images are three interleaved colours."""

import numpy as np
import taichi as ti

from simloupe.kernels.annotations import Array, Float, Int, Static, Value, func
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.colour import from_palette, packed
from simloupe.kernels.launch import Kernel
from simloupe.kernels.tiers import FAST
from simloupe.kernels.values import quotient

BLUR_REACH = 6
DENSITY_DECADES = 4
_GLOW_ROWS, _HALO_SHRINK = 180, 4
_BLOCK = 256


@func
def _colour_at(image: Static, at: Value) -> Value:
    return ti.Vector([ti.cast(image[at * 3 + part], ti.f32) for part in ti.static(range(3))])


@func
def bilinear(image: Static, width: Value, height: Value, x: Value, y: Value) -> Value:
    """The colour at (x, y), clamped. Whole numbers are the pixels' centres."""
    x, y = ti.min(ti.max(x, 0.0), width - 1.0), ti.min(ti.max(y, 0.0), height - 1.0)
    column, row = ti.cast(x, ti.i32), ti.cast(y, ti.i32)
    at, right, below = row * width + column, ti.min(width - 1 - column, 1), ti.min(height - 1 - row, 1) * width
    upper = ti.math.mix(_colour_at(image, at), _colour_at(image, at + right), x - column)
    lower = ti.math.mix(_colour_at(image, at + below), _colour_at(image, at + below + right), x - column)
    return ti.math.mix(upper, lower, y - row)


@Kernel
def _shrink(source: Array, width: Int, height: Int, factor: Int, out: Array, columns: Int, rows: Int) -> None:
    ti.loop_config(block_dim=_BLOCK)
    for at in range(columns * rows):
        left, top, total = at % columns * factor, at // columns * factor, ti.Vector([0.0, 0.0, 0.0])
        for row in range(top, ti.min(top + factor, height)):
            for column in range(left, ti.min(left + factor, width)):
                total += _colour_at(source, row * width + column)
        for part in ti.static(range(3)):
            out[at * 3 + part] = total[part] / factor**2


@Kernel
def blur(source: Array, out: Array, weights: Array, width: Int, height: Int, across: Int) -> None:
    """One pass of a separable filter, with zero outside."""
    ti.loop_config(block_dim=_BLOCK)
    for at in range(width * height):
        place, length = ti.select(across, at % width, at // width), ti.select(across, width, height)
        stride = ti.select(across, 1, width)
        total = ti.Vector([0.0, 0.0, 0.0])
        for tap in range(ti.max(-BLUR_REACH, -place), ti.min(BLUR_REACH + 1, length - place)):
            total += _colour_at(source, at + tap * stride) * weights[BLUR_REACH + tap]
        for part in ti.static(range(3)):
            out[at * 3 + part] = total[part]


@Kernel
def _add_halo(glow: Array, width: Int, height: Int, halo: Array, columns: Int, rows: Int, share: Float) -> None:
    ti.loop_config(block_dim=_BLOCK)
    for at in range(width * height):
        x, y = (at % width + 0.5) / _HALO_SHRINK - 0.5, (at // width + 0.5) / _HALO_SHRINK - 0.5
        total = _colour_at(glow, at) + bilinear(halo, columns, rows, x, y) * share
        for part in ti.static(range(3)):
            glow[at * 3 + part] = total[part]


@Kernel
def _tone_map(
    tier: Static,
    sharp: Array,
    width: Int,
    height: Int,
    sharp_gain: Float,
    glow: Array,
    columns: Int,
    rows: Int,
    shrunk: Float,
    glow_gain: Float,
    palette: Array,
    by_palette: Int,
    canvas: Array,
) -> None:
    ti.loop_config(block_dim=_BLOCK)
    for at in range(width * height):
        row = quotient(at, width)
        x, y = (at - row * width + 0.5) * shrunk - 0.5, (row + 0.5) * shrunk - 0.5
        light = _colour_at(sharp, at) * sharp_gain + bilinear(glow, columns, rows, x, y) * glow_gain
        colour = light
        if by_palette:
            colour = from_palette(palette, ti.log(1 + light[1] * 300) * (0.4343 / DENSITY_DECADES))
        else:
            # All three are first dimmed alike, so that a bright core keeps its hue before it whitens.
            light = light * ti.rsqrt(1 + light.sum() * 0.35) + ti.Vector([0.0003, 0.0005, 0.0016])
            colour = tier.sqrt(light / (1 + light))
            colour = colour * (0.85 + 0.4 * colour)
        canvas[at] = packed(colour)


class Bloom:
    def __init__(self) -> None:
        taps = np.arange(-BLUR_REACH, BLUR_REACH + 1)
        weights = np.exp(-((taps / 1.1) ** 2)) + 0.3 * np.exp(-((taps / 3.0) ** 2))
        self._weights = DeviceArray.of((weights / weights.sum()).astype(np.float32))
        self._glow, self._halo, self._between = DeviceArray(1), DeviceArray(1), DeviceArray(1)

    def develop(
        self,
        sharp: DeviceArray,
        gain: float,
        bloom: float,
        palette: DeviceArray | None,
        canvas: DeviceArray,
        width: int,
        height: int,
    ) -> None:
        """`bloom` is the share of the light that is spread. With a palette, brightness alone chooses the colour."""
        factor = max(round(height / _GLOW_ROWS), 1)
        near = -(-width // factor), -(-height // factor)
        far = -(-near[0] // _HALO_SHRINK), -(-near[1] // _HALO_SHRINK)
        self._glow, self._halo, self._between = (
            array.at_least(3 * near[0] * near[1]) for array in (self._glow, self._halo, self._between)
        )
        _shrink(sharp, width, height, factor, self._glow, *near)
        self._soften(self._glow, *near)
        _shrink(self._glow, *near, _HALO_SHRINK, self._halo, *far)
        self._soften(self._halo, *far)
        _add_halo(self._glow, *near, self._halo, *far, 0.25)
        glow = (self._glow, *near, 1 / factor, gain * bloom * 0.8)
        colouring = (palette or sharp, palette is not None)  # without a palette, any words will do
        _tone_map(FAST, sharp, width, height, gain * (1 - bloom), *glow, *colouring, canvas)

    def _soften(self, image: DeviceArray, width: int, height: int) -> None:
        blur(image, self._between, self._weights, width, height, 1)
        blur(self._between, image, self._weights, width, height, 0)
