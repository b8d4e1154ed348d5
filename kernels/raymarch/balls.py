"""Sphere tracing of balls above a floor, and their lighting: the classic workload, and the carousel.

These cannot be written shapes. Their bytes are fixed by another rule: a ray stops within 1e-4 of a surface and not
where the field changes sign, and `shade` holds shadows in closed form.

A scene is one array, which is quicker to pass than a struct: the numbers of a `View`, and then those of each `Ball`.
"""

import math
from typing import Any

import numpy as np
import taichi as ti
from numpy.typing import NDArray

from simloupe.kernels.annotations import Array, Float, Int, Int2, Static, Value, Vec3
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.counting import Items, summed, tallying
from simloupe.kernels.device import on_cuda
from simloupe.kernels.internals import local_object
from simloupe.kernels.lanes import load
from simloupe.kernels.launch import costing
from simloupe.kernels.raymarch.packets import Packet, Pinhole, Tiling, greatest, least, length, saturated
from simloupe.kernels.threads import LaunchShape
from simloupe.kernels.tiers import is_exact

CHANNELS = ("depth", "shade")
FLOOR = -1  # in place of a ball's number
_VIEW_SIZE, _BALL_SIZE = 15, 7
_HIT = 1e-4
_PENUMBRA = 0.09  # the sun's angular radius
_LEAST_LIGHT, _SKY_LIGHT, _SUN_LIGHT = 0.02, 0.28, 0.7


@ti.dataclass
class Ball:
    centre: Vec3
    radius: Float
    colour: Vec3


@ti.func
def view_in(scene: Static) -> Value:
    return Pinhole(*[load(scene, at, 3) for at in ti.static(range(0, _VIEW_SIZE, 3))])


@ti.func
def ball_in(scene: Static, number: Value) -> Value:
    at = _VIEW_SIZE + number * _BALL_SIZE
    return Ball(load(scene, at, 3), scene[at + 3], load(scene, at + 4, 3))


@ti.func
def _unit(vector: Value) -> Value:
    square = greatest(vector.norm_sqr(), 1e-12)
    return vector / ti.sqrt(square) if ti.static(is_exact()) else vector * ti.rsqrt(square)


@ti.func
def _root(positive: Value) -> Value:
    """On CUDA the fast tier's product is fused into the next sum."""
    return positive * ti.rsqrt(positive) if ti.static(on_cuda() and not is_exact()) else ti.sqrt(positive)


@ti.func
def _squares(x: Value, y: Value, z: Value) -> Value:
    return x * x + y * y + z * z


@local_object
class Rays(Packet):
    """A packet's rays, and the surfaces at which they end."""

    def __init__(self, shape: Value, thread: Value, size: Value) -> None:
        super().__init__(shape, thread, size)
        self.heading, self.point, self.normal, self.depth = self.array(3), self.array(3), self.array(3), self.array()
        self.ball = self.array(kind=ti.i32)

    @ti.func
    def aim(self, view: Static) -> None:
        for lane in range(self.lanes):
            u, v = self.film_point(lane, 0.5)
            self.heading[:, lane] = _unit(u * view.right + v * view.up + view.forward)

    @ti.func
    def find_surfaces(self, view: Static, scene: Static, balls: Value) -> None:
        """The nearest to each ray's end."""
        field = self.array()
        for lane in range(self.lanes):
            self.point[:, lane] = view.eye + self.depth[lane] * self.heading[:, lane]
            field[lane], self.ball[lane], self.normal[:, lane] = self.point[1, lane], FLOOR, Vec3(0, 1, 0)
        for number in range(balls):
            ball = ball_in(scene, number)
            for lane in range(self.lanes):
                outward = self.point[:, lane] - ball.centre
                gap = length(outward) - ball.radius
                self.normal[:, lane] = ti.select(gap < field[lane], outward, self.normal[:, lane])
                self.ball[lane] = ti.select(gap < field[lane], number, self.ball[lane])
                field[lane] = least(gap, field[lane])
        for lane in range(self.lanes):
            self.normal[:, lane] = _unit(self.normal[:, lane])


def _tally(
    shape: LaunchShape,
    balls: int,
    scene: DeviceArray,
    size: tuple[int, int],
    far: float,
    steps: int,
    first: int,
    end: int,
) -> tuple[float, float]:
    """A frame does not hold its steps, so the sample is marched again. Flops are counted as in the fast tier."""
    tiling, numbers = Tiling(shape), scene.read(_VIEW_SIZE + balls * _BALL_SIZE)
    (eye, right, up, forward, _), spheres = (
        numbers[:_VIEW_SIZE].reshape(-1, 3),
        numbers[_VIEW_SIZE:].reshape(balls, _BALL_SIZE),
    )

    def steps_of(rays: Items) -> NDArray[Any]:
        row, column = np.divmod(tiling.cells_of(rays, size), size[0])
        headings = np.outer(right, (2 * column + 1) / size[0] - 1) + np.outer(up, 1 - (2 * row + 1) / size[1])
        headings += forward[:, None]
        headings /= np.linalg.norm(headings, axis=0)
        towards, radii = spheres[:, :3] - eye, spheres[:, 3:4]
        ahead = towards @ headings
        square_miss = np.maximum(np.square(towards).sum(axis=1)[:, None] - ahead * ahead, 0)
        # A row of depths, one of slopes, and then each ball's closest pass, so that one selection drops a ray.
        table, going = np.vstack([0 * row, headings[1], ahead, square_miss], dtype=np.float32), list[int]()
        while table.size and len(going) < steps:
            going.append(table.shape[1])
            depth, beyond = table[0], table[0] - table[2 : 2 + balls]
            gaps = np.sqrt(beyond * beyond + table[2 + balls :]) - radii
            field = np.minimum(eye[1] + depth * table[1], gaps.min(axis=0, initial=np.inf))
            depth += field
            table = table.compress((field >= _HIT) & (depth < far), axis=1)
        return np.array(going)

    taken = summed(*tiling.rays_of((first, end)), steps_of)
    return 6 * (balls + 1) * taken, 4 * tiling.pixels_in((first, end), size)


@tallying(_tally)
@ti.kernel
def march(
    shape: Static, balls: Static, scene: Array, out: Array, size: Int2, far: Float, steps: Int, first: Int, end: Int
) -> None:
    """`first` and `end` count threads. The fast tier goes by Pythagoras from a ray's closest pass to each ball."""
    ti.loop_config(block_dim=shape.block)
    for thread in range(first, end):
        view = view_in(scene)
        x, y, z, radii = [load(scene, _VIEW_SIZE + part, balls, _BALL_SIZE) for part in ti.static(range(4))]
        rays = Rays(shape, thread, size)
        rays.aim(view)
        going, closest, square_miss = rays.array(kind=ti.i32), rays.array(balls), rays.array(balls)
        for lane in range(rays.lanes):
            rays.depth[lane], going[lane], ray = 0.0, 1, rays.heading[:, lane]
            if ti.static(not is_exact()):
                a, b, c = x - view.eye.x, y - view.eye.y, z - view.eye.z
                ahead = a * ray.x + b * ray.y + c * ray.z
                closest[:, lane] = ahead
                square_miss[:, lane] = _squares(a - ahead * ray.x, b - ahead * ray.y, c - ahead * ray.z) + 1e-20
        for _ in range(steps):
            for lane in range(rays.lanes):
                depth = rays.depth[lane]
                point, beyond = view.eye + depth * rays.heading[:, lane], depth - closest[:, lane]
                squares = (
                    _squares(point.x - x, point.y - y, point.z - z)
                    if ti.static(is_exact())
                    else beyond * beyond + square_miss[:, lane]
                )
                field = least(point.y, (_root(squares) - radii).min())
                further = least(depth + greatest(field, 0.0), far)
                rays.depth[lane] = further if ti.static(rays.lanes == 1) else ti.select(going[lane], further, depth)
                going[lane] &= (field >= _HIT) & (further < far)
            if not rays.any_here(going):
                break
        for lane in range(rays.lanes):
            out[rays.cell(lane)] = rays.depth[lane]


@ti.func
def _unhidden(ball: Static, point: Value, normal: Value, sun: Value) -> Value:
    """The shares of the sun, and of the sky, that a ball leaves a point."""
    towards, square_radius = ball.centre - point, ball.radius * ball.radius
    square = greatest(towards.norm_sqr(), square_radius)
    ahead = greatest(towards.dot(sun), 1e-3)
    miss = ti.sqrt(greatest(square - ahead * ahead, 0.0)) - ball.radius
    hidden = greatest(towards.dot(normal), 0.0) * square_radius / (square * ti.sqrt(square))
    return ti.Vector([saturated(0.5 + miss / (ahead * (2 * _PENUMBRA) + 0.02)), greatest(1 - hidden, 0.0)])


@costing(lambda size: (0, 8 * math.prod(size)))
@ti.kernel
def shade(shape: Static, balls: Int, scene: Array, out: Array, size: Int2, far: Float, end: Int) -> None:
    """Fills the second plane from the depths in the first, with light in (0, 1] from the sun and the sky."""
    ti.loop_config(block_dim=shape.block)
    for thread in range(end):
        view, rays = view_in(scene), Rays(shape, thread, size)
        hit, light = rays.array(kind=ti.i32), rays.array(2)
        for lane in range(rays.lanes):
            rays.depth[lane] = out[rays.cell(lane)]
            hit[lane] = rays.depth[lane] < far
        if rays.any_here(hit):
            rays.aim(view)
            rays.find_surfaces(view, scene, balls)
            for lane in range(rays.lanes):
                normal = rays.normal[:, lane]
                light[:, lane] = ti.Vector([greatest(normal.dot(view.sun), 0.0), 0.6 + 0.4 * normal.y])
            for number in range(balls):
                ball = ball_in(scene, number)
                for lane in range(rays.lanes):
                    shares = _unhidden(ball, rays.point[:, lane], rays.normal[:, lane], view.sun)
                    light[:, lane] = light[:, lane] * ti.select(rays.ball[lane] == number, 1.0, shares)
        for lane in range(rays.lanes):
            sun, sky = light[:, lane]
            total = least(_LEAST_LIGHT + sky * _SKY_LIGHT + sun * _SUN_LIGHT, 1.0)
            out[size.x * size.y + rays.cell(lane)] = ti.select(hit[lane], total, 0.0)
