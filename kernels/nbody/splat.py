"""Drawing bodies and their trails as light. It is summed in whole numbers, so its order cannot make pixels flicker.

A camera is a 3 × 4 matrix that takes a point to (x·w, y·w, w), with x and y as fractions of the canvas. A light is
red, green, blue and size.
"""

import taichi as ti

from simloupe.kernels.annotations import Array, Float, Int, Static, Value, func
from simloupe.kernels.colour import from_palette
from simloupe.kernels.launch import Kernel
from simloupe.kernels.values import is_finite, triple

_BLOCK = 256
_LONGEST_STROKE = 4096


@Kernel
def clear(values: Array, count: Int) -> None:
    ti.loop_config(block_dim=_BLOCK)
    for thread in range((count + 7) // 8):
        for lane in ti.static(range(8)):
            values[ti.min(thread * 8 + lane, count - 1)] = 0


@func
def _seen(point: Value, camera: Static) -> Value:
    """x and y, and whether the point is in front of the eye and near the canvas."""
    x, y, depth = [
        ti.cast(point.dot(triple(camera, 4 * row)) + camera[4 * row + 3], ti.f32) for row in ti.static(range(3))
    ]
    visible = is_finite(x + y + depth) and ti.max(ti.abs(x), ti.abs(y)) < 2 * depth
    return x / depth, y / depth, visible


@func
def _deposit(out: Static, width: Value, height: Value, x: Value, y: Value, reach: Value, colour: Value) -> None:
    for row in range(ti.max(ti.ceil(y - reach - 0.5, ti.i32), 0), ti.min(ti.ceil(y + reach - 0.5, ti.i32), height)):
        for column in range(
            ti.max(ti.ceil(x - reach - 0.5, ti.i32), 0), ti.min(ti.ceil(x + reach - 0.5, ti.i32), width)
        ):
            weight = 1 - ((column + 0.5 - x) ** 2 + (row + 0.5 - y) ** 2) / reach**2
            if weight > 0:
                for part in ti.static(range(3)):
                    out[(row * width + column) * 3 + part] += ti.cast(colour[part] * weight**3 + 0.5, ti.u32)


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
    """Adds each body's colour over a small disc. One of no size is dark."""
    ti.loop_config(block_dim=_BLOCK)
    for body in range(bodies):
        x, y, visible = _seen(triple(points, first + body, bodies), camera)
        if visible and lights[4 * body + 3] > 0:
            colour = triple(lights, 4 * body) * gain
            _deposit(out, width, height, x * width, y * height, radius * lights[4 * body + 3], colour)


@Kernel
def strokes(
    paths: Array,
    moments: Int,
    lights: Array,
    bodies: Int,
    camera: Array,
    out: Array,
    width: Int,
    height: Int,
    radius: Float,
    gain: Float,
    lasting: Int,
) -> None:
    """Joins each body's places, which come newest first, by a line that fades out over `lasting` of them."""
    ti.loop_config(block_dim=_BLOCK)
    for at in range((moments - 1) * bodies):
        age, body = at // bodies, at % bodies
        x, y, visible = _seen(triple(paths, 3 * age * bodies + body, bodies), camera)
        end_x, end_y, end_visible = _seen(triple(paths, 3 * (age + 1) * bodies + body, bodies), camera)
        if visible and end_visible:
            start, way = ti.Vector([x * width, y * height]), ti.Vector([(end_x - x) * width, (end_y - y) * height])
            dabs = ti.min(ti.ceil(2 * way.norm() / radius, ti.i32), _LONGEST_STROKE)
            for dab in range(dabs):
                along = (dab + 0.5) / dabs
                strength = gain * (1 - (age + along) / lasting) ** 2 * way.norm() / (dabs * radius)
                place = start + way * along
                _deposit(out, width, height, place[0], place[1], radius, triple(lights, 4 * body) * strength)


@Kernel
def tint_by_speed(
    state: Array, first: Int, bodies: Int, top_speed: Float, palette: Array, lights: Array, tinted: Array
) -> None:
    """Colours by the palette, and leaves dark bodies dark. With no top speed, all are white."""
    ti.loop_config(block_dim=_BLOCK)
    for body in range(bodies):
        colour = ti.Vector([1.0, 1.0, 1.0])
        if top_speed > 0:
            speed = ti.cast((triple(state, first + body, bodies) / top_speed).norm(), ti.f32)
            colour = from_palette(palette, ti.min(speed, 1.0)) ** 2
        for part in ti.static(range(3)):
            tinted[4 * body + part] = colour[part]
        tinted[4 * body + 3] = lights[4 * body + 3]


@Kernel
def nearest(
    points: Array, first: Int, bodies: Int, camera: Array, x: Float, y: Float, reach: Float, out: Array
) -> None:
    """Lowers out[0] to (a distance's bits << 32 | body) for each body within reach of a place."""
    ti.loop_config(block_dim=_BLOCK)
    for body in range(bodies):
        across, down, visible = _seen(triple(points, first + body, bodies), camera)
        distance = ti.sqrt((across - x) ** 2 + (down - y) ** 2)
        if visible and distance < reach:
            ti.atomic_min(out[0], ti.cast(ti.bit_cast(distance, ti.i32), ti.i64) << 32 | body)
