"""Drawing bodies as points of light: additive splats, a blurred glow and tone mapping."""

import math

import numpy as np
import taichi as ti
from numpy.typing import NDArray

from simloupe.kernels.annotations import Array, Float, Int, Static, Value, func
from simloupe.kernels.arithmetic import FAST
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.colour import is_finite, packed
from simloupe.kernels.launch import Kernel

# Light is summed in whole numbers, so that the order of the additions cannot make still pixels flicker.
UNIT = 4096
BLUR_REACH = 8
_GLOW_ROWS = 160
_BLOCK = 256


@Kernel
def clear(values: Array, count: Int) -> None:
    ti.loop_config(block_dim=_BLOCK)
    for thread in range((count + 7) // 8):
        for lane in ti.static(range(8)):
            values[ti.min(thread * 8 + lane, count - 1)] = 0


@Kernel
def splat(
    points: Array,
    first: Int,
    lights: Array,
    bodies: Int,
    camera: Array,
    out: Array,
    width: Int,
    height: Int,
    radius: Float,
    gain: Float,
) -> None:
    """Adds each body's colour over a small disc. `lights` holds red, green, blue and size; `camera` is 3 × 4."""
    ti.loop_config(block_dim=_BLOCK)
    for body in range(bodies):
        point = ti.Vector([points[first + axis * bodies + body] for axis in ti.static(range(3))])
        seen = [
            point.dot(ti.Vector([camera[4 * row + axis] for axis in ti.static(range(3))])) + camera[4 * row + 3]
            for row in ti.static(range(3))
        ]
        if is_finite(seen[2]) and seen[2] > 0 and ti.max(ti.abs(seen[0]), ti.abs(seen[1])) < 2 * seen[2]:
            x, y = seen[0] / seen[2] * width, seen[1] / seen[2] * height
            reach = radius * lights[4 * body + 3]
            colour = ti.Vector([lights[4 * body + part] for part in ti.static(range(3))]) * gain * UNIT
            for row in range(ti.max(ti.floor(y - reach, ti.i32), 0), ti.min(ti.ceil(y + reach, ti.i32), height)):
                for column in range(ti.max(ti.floor(x - reach, ti.i32), 0), ti.min(ti.ceil(x + reach, ti.i32), width)):
                    weight = 1 - ((column + 0.5 - x) ** 2 + (row + 0.5 - y) ** 2) / reach**2
                    if weight > 0:
                        for part in ti.static(range(3)):
                            out[(row * width + column) * 3 + part] += ti.cast(colour[part] * weight**3, ti.u32)


@Kernel
def blur(source: Array, out: Array, weights: Array, width: Int, height: Int, across: Int) -> None:
    """One pass of a separable filter over three interleaved colours, with zero outside."""
    ti.loop_config(block_dim=_BLOCK)
    for at in range(width * height):
        place, length = ti.select(across, at % width, at // width), ti.select(across, width, height)
        stride = ti.select(across, 1, width)
        total = ti.Vector([0.0, 0.0, 0.0])
        for tap in range(ti.max(-BLUR_REACH, -place), ti.min(BLUR_REACH + 1, length - place)):
            total += _colour_at(source, at + tap * stride) * weights[BLUR_REACH + tap]
        for part in ti.static(range(3)):
            out[at * 3 + part] = total[part]


@func
def _colour_at(image: Static, at: Value) -> Value:
    return ti.Vector([ti.cast(image[at * 3 + part], ti.f32) for part in ti.static(range(3))])


@func
def bilinear(image: Static, width: Value, height: Value, x: Value, y: Value) -> Value:
    """Three interleaved colours at (x, y), clamped. Whole numbers are the pixels' centres."""
    x, y = ti.min(ti.max(x, 0.0), width - 1.0), ti.min(ti.max(y, 0.0), height - 1.0)
    column, row = ti.cast(x, ti.i32), ti.cast(y, ti.i32)
    at, right, below = row * width + column, ti.min(width - 1 - column, 1), ti.min(height - 1 - row, 1) * width
    upper = ti.math.mix(_colour_at(image, at), _colour_at(image, at + right), x - column)
    lower = ti.math.mix(_colour_at(image, at + below), _colour_at(image, at + below + right), x - column)
    return ti.math.mix(upper, lower, y - row)


@Kernel
def tone_map(
    tier: Static, sharp: Array, width: Int, height: Int, glow: Array, glow_width: Int, glow_height: Int, canvas: Array
) -> None:
    ti.loop_config(block_dim=_BLOCK)
    for at in range(width * height):
        row = ti.cast(ti.cast(at, ti.u32) // ti.cast(width, ti.u32), ti.i32)
        x, y = (at - row * width + 0.5) * glow_width / width - 0.5, (row + 0.5) * glow_height / height - 0.5
        light = (_colour_at(sharp, at) + bilinear(glow, glow_width, glow_height, x, y)) / UNIT
        light += ti.Vector([0.0004, 0.0006, 0.0016])
        colour = tier.sqrt(light / (1 + light))
        canvas[at] = packed(colour[0], colour[1], colour[2])


class Starlight:
    """Paints bodies. The picture keeps its brightness whatever the canvas's size or the number of bodies."""

    def __init__(self, lights: NDArray[np.float32]) -> None:
        self._bodies = len(lights)
        self._lights = DeviceArray.of(lights)
        self._camera = DeviceArray(12)
        taps = np.arange(-BLUR_REACH, BLUR_REACH + 1)
        weights = np.exp(-((taps / 1.8) ** 2)) + 0.5 * np.exp(-((taps / 4.6) ** 2))
        self._weights = DeviceArray.of((weights / weights.sum()).astype(np.float32))
        self._sharp, self._coarse = DeviceArray(1, np.uint32), DeviceArray(1, np.uint32)
        self._half_blurred, self._glow = DeviceArray(1), DeviceArray(1)

    def paint(
        self,
        points: DeviceArray,
        first: int,
        camera: NDArray[np.float64],
        exposure: float,
        canvas: DeviceArray,
        width: int,
        height: int,
    ) -> None:
        self._camera.write(camera)
        glow_height = min(_GLOW_ROWS, height)
        glow_width = max(round(width * glow_height / height), 1)
        self._sharp = self._sharp.at_least(3 * width * height)
        self._coarse, self._half_blurred, self._glow = (
            array.at_least(3 * glow_width * glow_height) for array in (self._coarse, self._half_blurred, self._glow)
        )
        star = max(height * 0.024 * self._bodies**-0.25, 1.4)
        for target, columns, rows, radius, share in (
            (self._sharp, width, height, star, 0.05),
            (self._coarse, glow_width, glow_height, 1.6, 0.045),
        ):
            gain = exposure * share * rows**2 / (self._bodies * math.pi * radius**2 / 4)
            clear(target, 3 * columns * rows)
            splat(points, first, self._lights, self._bodies, self._camera, target, columns, rows, radius, min(gain, 50))
        blur(self._coarse, self._half_blurred, self._weights, glow_width, glow_height, 1)
        blur(self._half_blurred, self._glow, self._weights, glow_width, glow_height, 0)
        tone_map(FAST, self._sharp, width, height, self._glow, glow_width, glow_height, canvas)
