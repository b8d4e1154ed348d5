"""Sphere tracing of balls above a floor, and their lighting.

A stage is one array: the eye; the camera's right, up and forward vectors; the direction of the sun; and then each
ball's centre, radius and colour.
"""

import taichi as ti

from simloupe.kernels.annotations import Array, Float, Int, Static, Value, func, traced
from simloupe.kernels.launch import Kernel, costing
from simloupe.kernels.threads import LaunchShape, shape_for, threads
from simloupe.kernels.values import elements, filled, gathered, held, lane_numbers, quotient

Point = tuple[Value, ...]

CHANNELS = ("depth", "shade")
EYE, RIGHT, UP, FORWARD, SUN, BALLS = 0, 3, 6, 9, 12, 15
RADIUS, COLOUR, BALL_SIZE = 3, 4, 7
_HIT = 1e-4
_PENUMBRA = 0.09  # the sun's angular radius
_LEAST_LIGHT, _SKY_LIGHT, _SUN_LIGHT = 0.02, 0.28, 0.7


def tuned_shape() -> LaunchShape:
    return shape_for(cuda=LaunchShape(1, 64), cpu=LaunchShape(8, 64))


@traced
def minus(a: Point, b: Point) -> Point:
    return tuple(held(left - right) for left, right in zip(a, b, strict=True))


@traced
def along(tier: Static, origin: Point, ray: Point, distance: Value) -> Point:
    return tuple(held(start + tier.mul(distance, step)) for start, step in zip(origin, ray, strict=True))


@func
def camera_ray(tier: Static, stage: Static, cell: Value, columns: Value, rows: Value) -> Value:
    row = quotient(cell, columns)
    u = tier.mul(ti.cast(cell - row * columns, ti.f32) + 0.5, tier.div(2.0, ti.cast(columns, ti.f32))) - 1
    v = 1 - tier.mul(ti.cast(row, ti.f32) + 0.5, tier.div(2.0, ti.cast(rows, ti.f32)))
    ray = [tier.dot((u, v), (stage[RIGHT + k], stage[UP + k])) + stage[FORWARD + k] for k in ti.static(range(3))]
    square = tier.dot(ray, ray)
    return tier.over_root(ray[0], square), tier.over_root(ray[1], square), tier.over_root(ray[2], square)


@traced
def _closest_pass(tier: Static, eye: Point, ray: Point, centre: Point) -> Point:
    """How far along the ray it passes a centre, and the square of the gap there."""
    towards = minus(centre, eye)
    ahead = held(tier.dot(towards, ray))
    gap = along(tier, towards, ray, -ahead)
    return ahead, held(tier.dot(gap, gap, 1e-20))


@traced
def _distance(tier: Static, point: Point, centre: Point, depth: Value, closest: Point) -> Value:
    """The fast tier goes by Pythagoras from the closest pass, in a third of the operations."""
    if tier.exact:
        offset = minus(point, centre)
        return tier.sqrt(tier.dot(offset, offset))
    beyond = held(depth - closest[0])
    return tier.sqrt(beyond * beyond + closest[1], positive=True)


@costing(lambda first, end, limit: (50 * limit * (end - first), 4 * (end - first)))
@Kernel
def march(
    tier: Static,
    shape: Static,
    balls: Static,
    stage: Array,
    out: Array,
    columns: Int,
    rows: Int,
    first: Int,
    end: Int,
    limit: Int,
    far: Float,
) -> None:
    ti.loop_config(block_dim=shape.block)
    for thread in range(threads(shape, (end - first + shape.lanes - 1) // shape.lanes)):
        eye, item = elements(stage, EYE), thread
        centres = [elements(stage, BALLS + ball * BALL_SIZE) for ball in ti.static(range(balls))]
        radii = [stage[BALLS + ball * BALL_SIZE + RADIUS] for ball in ti.static(range(balls))]
        while item < (end - first + shape.lanes - 1) // shape.lanes:
            cell = ti.min(first + item * shape.lanes + lane_numbers(shape.lanes), end - 1)
            ray = camera_ray(tier, stage, cell, columns, rows)
            passes = [_closest_pass(tier, eye, ray, centres[ball]) for ball in ti.static(range(balls))]
            depth, going = filled(shape.lanes, 0.0), filled(shape.lanes, -1)
            for _ in range(limit):
                point = along(tier, eye, ray, depth)
                field = point[1]
                for ball in ti.static(range(balls)):
                    field = ti.min(field, _distance(tier, point, centres[ball], depth, passes[ball]) - radii[ball])
                further = ti.min(depth + ti.max(field, 0.0), far)
                if ti.static(shape.lanes == 1):
                    depth = further
                    if field[0] < _HIT or depth[0] >= far:
                        break
                else:
                    depth = ti.select(going, further, depth)
                    going = ti.select(depth < far, ti.select(field < _HIT, 0, going), 0)
                    if going.sum() == 0:
                        break
            for lane in ti.static(range(shape.lanes)):
                out[cell[lane]] = depth[lane]
            item += shape.stride


@func
def nearest_surface(tier: Static, stage: Static, balls: Value, point: Static) -> Value:
    """The normal of the nearest surface, and which ball that is, or −1 for the floor."""
    nearest, field = filled(point[0].n, -1), point[1]
    normal = [filled(point[0].n, up) for up in ti.static((0.0, 1.0, 0.0))]
    for ball in range(balls):
        offset = minus(point, elements(stage, BALLS + ball * BALL_SIZE))
        gap = tier.sqrt(tier.dot(offset, offset)) - stage[BALLS + ball * BALL_SIZE + RADIUS]
        for axis in ti.static(range(3)):
            normal[axis] = ti.select(gap < field, offset[axis], normal[axis])
        nearest, field = ti.select(gap < field, ball, nearest), ti.min(gap, field)
    length = tier.sqrt(ti.max(tier.dot(normal, normal), 1e-12))
    return (tier.div(normal[0], length), tier.div(normal[1], length), tier.div(normal[2], length)), nearest


@func
def light_at(tier: Static, stage: Static, balls: Value, point: Static, normal: Static, own: Value) -> Value:
    """Light in (0, 1]: the sun through soft shadows, and the sky less what the other balls hide."""
    sun = elements(stage, SUN)
    direct = ti.max(tier.dot(normal, sun), 0.0)
    sky = 0.6 + tier.mul(0.4, normal[1])
    for ball in range(balls):
        radius = stage[BALLS + ball * BALL_SIZE + RADIUS]
        towards = minus(elements(stage, BALLS + ball * BALL_SIZE), point)
        square = ti.max(tier.dot(towards, towards), tier.mul(radius, radius))
        ahead = ti.max(tier.dot(towards, sun), 1e-3)
        miss = tier.sqrt(ti.max(square - tier.mul(ahead, ahead), 0.0)) - radius
        clear = ti.min(ti.max(0.5 + tier.div(miss, tier.mul(ahead, 2 * _PENUMBRA) + 0.02), 0.0), 1.0)
        hidden = tier.over_root_cubed(
            tier.mul(ti.max(tier.dot(towards, normal), 0.0), tier.mul(radius, radius)), square
        )
        direct = tier.mul(direct, ti.select(own == ball, 1.0, clear))
        sky = tier.mul(sky, ti.select(own == ball, 1.0, ti.max(1 - hidden, 0.0)))
    return ti.min(tier.dot((sky, direct), (_SKY_LIGHT, _SUN_LIGHT), _LEAST_LIGHT), 1.0)


@Kernel
def shade(
    tier: Static, shape: Static, stage: Array, out: Array, balls: Int, columns: Int, rows: Int, far: Float
) -> None:
    """Fills the second plane from the depths in the first."""
    ti.loop_config(block_dim=shape.block)
    for thread in range((columns * rows + shape.lanes - 1) // shape.lanes):
        cell = ti.min(thread * shape.lanes + lane_numbers(shape.lanes), columns * rows - 1)
        depth = gathered(out, cell)
        light = filled(shape.lanes, 0.0)
        if depth.min() < far:
            point = along(tier, elements(stage, EYE), camera_ray(tier, stage, cell, columns, rows), depth)
            normal, own = nearest_surface(tier, stage, balls, point)
            light = ti.select(depth < far, light_at(tier, stage, balls, point, normal, own), 0.0)
        for lane in ti.static(range(shape.lanes)):
            out[columns * rows + cell[lane]] = light[lane]
