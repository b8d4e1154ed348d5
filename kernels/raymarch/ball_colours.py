"""The picture of balls above a floor: paints, one reflection, sky and haze, over the frame's depth and shade."""

import math

import taichi as ti
from taichi.math import fract

from simloupe.kernels.annotations import Array, Float, Int, Int2, Static, Value, Vec3
from simloupe.kernels.colour import packed_for
from simloupe.kernels.elementary import whole_power
from simloupe.kernels.internals import element_type
from simloupe.kernels.lanes import is_finite
from simloupe.kernels.launch import costing
from simloupe.kernels.raymarch.balls import FLOOR, Rays, ball_in, view_in
from simloupe.kernels.raymarch.packets import greatest, least, mix, saturated

_HORIZON, _ZENITH = Vec3(0.95, 0.62, 0.42), Vec3(0.04, 0.11, 0.34)
_SUNLIGHT, _SHADOW = Vec3(1.55, 1.32, 1.05), Vec3(0.5, 0.72, 1.25)
_PALE_TILE, _DARK_TILE = 0.5, 0.045


@ti.func
def _sky(ray: Value, sun: Value) -> Value:
    near_sun = whole_power(greatest(ray.dot(sun), 0.0), 8)
    glow = near_sun * 0.3 + whole_power(near_sun, 32) * 14
    return mix(_ZENITH, _HORIZON, whole_power(1 - saturated(ray.y), 6)) + glow * _SUNLIGHT


@ti.func
def _tiles(point: Value, blur: Value) -> Value:
    """A chequered floor whose edges are as soft as a pixel is wide."""
    waves = least(greatest((abs(fract(point.xz * 0.5) - 0.5) - 0.25) / (blur + 1e-4), -1.0), 1.0)
    return mix(_DARK_TILE, _PALE_TILE, 0.5 + 0.5 * waves.x * waves.y)


@ti.func
def _reflect(rays: Static, scene: Static, balls: Value, sun: Value, colour: Static, paint: Static) -> None:
    """The colour of what each mirrored ray meets, in closed form and without shadows; and the paint of its own ball."""
    mirrored, reach = rays.array(3), rays.array()
    for lane in range(rays.lanes):
        point, normal, ray = rays.point[:, lane], rays.normal[:, lane], rays.heading[:, lane]
        ray += 2 * saturated(-ray.dot(normal)) * normal
        down = ti.select(ray.y < -1e-3, greatest(point.y, 0.0) / greatest(-ray.y, 1e-3), 1e4)
        floor = _tiles(point + down * ray, 0.01 + down * down * 0.004) * 0.6 * _SUNLIGHT
        colour[:, lane] = mix(_sky(ray, sun), floor, 1 / (1 + down * down * 0.006))
        mirrored[:, lane], reach[lane] = ray, down
    for number in range(balls):
        ball = ball_in(scene, number)
        for lane in range(rays.lanes):
            ray, towards, own = mirrored[:, lane], ball.centre - rays.point[:, lane], rays.ball[lane] == number
            ahead = towards.dot(ray)
            chord = ball.radius * ball.radius + ahead * ahead - towards.norm_sqr()
            distance = ahead - ti.sqrt(greatest(chord, 0.0))
            met = (least(chord, ti.select(own, -1.0, ahead)) > 0) & (distance < reach[lane])
            light = 0.2 + greatest((distance * ray - towards).dot(sun), 0.0) * (1 / ball.radius)
            colour[:, lane] = ti.select(met, ball.colour * light, colour[:, lane])
            reach[lane] = ti.select(met, distance, reach[lane])
            paint[:, lane] = ti.select(own, ball.colour, paint[:, lane])


@costing(lambda size: (0, 12 * math.prod(size)))
@ti.kernel
def colour_balls(
    shape: Static, balls: Int, scene: Array, planes: Array, size: Int2, far: Float, end: Int, image: Array
) -> None:
    ti.loop_config(block_dim=shape.block)
    for thread in range(end):
        view, rays = view_in(scene), Rays(shape, thread, size)
        shade, colour, hit = rays.array(), rays.array(3), rays.array(kind=ti.i32)
        pixel, rows = rays.array(kind=element_type(image)), size.y / view.up.norm()  # of the whole picture, in a tile
        for lane in range(rays.lanes):
            cell = rays.cell(lane)
            rays.depth[lane], shade[lane] = planes[cell], planes[size.x * size.y + cell]
        rays.aim(view)
        for lane in range(rays.lanes):
            colour[:, lane], hit[lane] = _sky(rays.heading[:, lane], view.sun), shade[lane] > 0
        if rays.any_here(hit):
            reflected, paint = rays.array(3), rays.array(3)
            rays.find_surfaces(view, scene, balls)
            _reflect(rays, scene, balls, view.sun, reflected, paint)
            for lane in range(rays.lanes):
                depth, light, on_floor = rays.depth[lane], shade[lane], rays.ball[lane] == FLOOR
                facing = saturated(-rays.heading[:, lane].dot(rays.normal[:, lane]))
                gloss = ti.select(on_floor, 0.08, 0.07) + whole_power(1 - facing, 5) * 0.55
                tiles = _tiles(rays.point[:, lane], depth / (rows * greatest(facing, 0.02)) * 0.35)
                lit = ti.select(on_floor, tiles, paint[:, lane]) * light * mix(_SHADOW, _SUNLIGHT, light)
                haze = ti.select(hit[lane], whole_power(least(depth / far * 1.15, 1.0), 3), 1.0)
                colour[:, lane] = mix(mix(lit, reflected[:, lane], gloss), colour[:, lane], haze)
        for lane in range(rays.lanes):
            exposed = greatest(colour[:, lane], 0.0)
            toned = ti.sqrt(exposed * (1.3 + exposed) / (1 + exposed * (0.9 + exposed)))
            pixel[lane] = packed_for(image, toned, is_finite(shade[lane]))
        for lane in range(rays.lanes):
            image[rays.cell(lane)] = pixel[lane]
