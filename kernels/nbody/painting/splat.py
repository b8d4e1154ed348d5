"""Drawing bodies and their trails as light. It is summed in whole numbers, so its order cannot make pixels flicker.

A camera is a 3 × 4 matrix that takes a point to (x·w, y·w, w), with x and y as fractions of the canvas. A light is
red, green, blue and size.
"""

import taichi as ti

from simloupe.kernels.annotations import Array, Float, Int, Int2, Static, Value, Vec2
from simloupe.kernels.colour import from_palette
from simloupe.kernels.lanes import filled, is_finite, load, store
from simloupe.kernels.launch import costing
from simloupe.kernels.nbody.state import VELOCITY

_BLOCK = 256
_LONGEST_STROKE = 4096


@costing(lambda count: (0, 4 * count))
@ti.kernel
def clear(values: Array, count: Int) -> None:
    ti.loop_config(block_dim=_BLOCK)
    for thread in range((count + 7) // 8):
        if thread * 8 + 8 <= count:
            store(values, thread * 8, filled(8, ti.u32(0)))
        else:
            for at in range(thread * 8, count):
                values[at] = 0


@ti.dataclass
class Brush:
    """How light is laid on a picture of that `size`, of which the canvas holds the `extent` from a `corner` on."""

    size: Int2
    corner: Int2
    extent: Int2
    radius: Float
    gain: Float


@ti.func
def _seen(point: Value, camera: Static) -> Value:
    """Its place on the canvas, and whether it is in front of the eye and near the canvas."""
    x, y, depth = [float(point.dot(load(camera, row, 3)) + camera[row + 3]) for row in ti.static((0, 4, 8))]
    return ti.Vector([x, y]) / depth, is_finite(x + y + depth) and ti.max(abs(x), abs(y)) < 2 * depth


@ti.func
def _deposit(out: Static, brush: Static, place: Value, reach: Value, colour: Value) -> None:
    place -= brush.corner
    size = brush.extent
    low, high = ti.max(ti.ceil(place - reach - 0.5, int), 0), ti.min(ti.ceil(place + reach - 0.5, int), size)
    for row in range(low.y, high.y):
        for column in range(low.x, high.x):
            weight = 1 - (ti.Vector([column, row]) + 0.5 - place).norm_sqr() / reach**2
            if weight > 0:
                for part in ti.static(range(3)):
                    out[(row * size.x + column) * 3 + part] += ti.cast(colour[part] * weight**3 + 0.5, ti.u32)


@costing(lambda points, bodies: (18 * bodies, (3 * points.dtype.itemsize + 4) * bodies))
@ti.kernel
def splat(points: Array, first: Int, lights: Array, bodies: Int, camera: Array, out: Array, brush: Brush) -> None:
    """Adds each body's colour over a small disc. One of no size is dark."""
    ti.loop_config(block_dim=_BLOCK)
    for body in range(bodies):
        place, visible = _seen(load(points, first + body, 3, bodies), camera)
        light = load(lights, 4 * body, 4)
        if visible and light.w > 0:
            _deposit(out, brush, place * brush.size, brush.radius * light.w, light.rgb * brush.gain)


@costing(lambda paths, moments, bodies: (0, 3 * paths.dtype.itemsize * moments * bodies))
@ti.kernel
def strokes(
    paths: Array, moments: Int, lasting: Int, lights: Array, bodies: Int, camera: Array, out: Array, brush: Brush
) -> None:
    """Joins each body's places, which come newest first, by a line that fades out over `lasting` of them."""
    ti.loop_config(block_dim=_BLOCK)
    for at in range((moments - 1) * bodies):
        age, body = at // bodies, at % bodies
        start, visible = _seen(load(paths, 3 * age * bodies + body, 3, bodies), camera)
        end, end_visible = _seen(load(paths, 3 * (age + 1) * bodies + body, 3, bodies), camera)
        if visible and end_visible:
            way = (end - start) * brush.size
            dabs = ti.min(ti.ceil(2 * way.norm() / brush.radius, int), _LONGEST_STROKE)
            for dab in range(dabs):
                along = (dab + 0.5) / dabs
                strength = brush.gain * (1 - (age + along) / lasting) ** 2 * way.norm() / (dabs * brush.radius)
                place = start * brush.size + way * along
                _deposit(out, brush, place, brush.radius, load(lights, 4 * body, 3) * strength)


@costing(lambda bodies: (0, 20 * bodies))
@ti.kernel
def tint_by_speed(state: Array, bodies: Int, top_speed: Float, palette: Array, lights: Array, tinted: Array) -> None:
    """Colours by the palette, and leaves dark bodies dark. With no top speed, all are white."""
    ti.loop_config(block_dim=_BLOCK)
    for body in range(bodies):
        colour = ti.Vector([1.0, 1.0, 1.0])
        if top_speed > 0:
            speed = float((load(state, VELOCITY * bodies + body, 3, bodies) / top_speed).norm())
            colour = from_palette(palette, ti.min(speed, 1.0)) ** 2
        store(tinted, 4 * body, ti.math.vec4(colour, lights[4 * body + 3]))


@costing(lambda points, bodies: (18 * bodies, 3 * points.dtype.itemsize * bodies))
@ti.kernel
def nearest(points: Array, first: Int, bodies: Int, camera: Array, cursor: Vec2, reach: Float, out: Array) -> None:
    """Lowers out[0] to (a distance's bits << 32 | body) for each body within reach of the cursor."""
    ti.loop_config(block_dim=_BLOCK)
    for body in range(bodies):
        place, visible = _seen(load(points, first + body, 3, bodies), camera)
        distance = (place - cursor).norm()
        if visible and distance < reach:
            ti.atomic_min(out[0], ti.cast(ti.bit_cast(distance, ti.i32), ti.i64) << 32 | body)
