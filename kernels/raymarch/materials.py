"""The colours of a raymarched frame: materials, one reflection, sky and haze, over its depth and shade."""

import taichi as ti

from simloupe.kernels.annotations import Array, Float, Int, Static, Value, func
from simloupe.kernels.colour import FAULT, packed
from simloupe.kernels.launch import Kernel
from simloupe.kernels.raymarch.balls import (
    BALL_SIZE,
    BALLS,
    COLOUR,
    EYE,
    RADIUS,
    SUN,
    along,
    camera_ray,
    minus,
    nearest_surface,
)
from simloupe.kernels.values import elements, filled, gathered, is_finite, lane_numbers, mix

_HORIZON, _ZENITH = (0.95, 0.62, 0.42), (0.04, 0.11, 0.34)
_SUNLIGHT, _SHADOW = (1.55, 1.32, 1.05), (0.5, 0.72, 1.25)
_PALE_TILE, _DARK_TILE = 0.5, 0.045


@func
def _sky(tier: Static, stage: Static, ray: Static) -> Value:
    low = (1 - ti.min(ti.max(ray[1], 0.0), 1.0)) ** 6
    facing = ti.max(tier.dot(ray, elements(stage, SUN)), 0.0) ** 8
    glow = facing * 0.3 + facing**32 * 14
    return [mix(_ZENITH[part], _HORIZON[part], low) + glow * _SUNLIGHT[part] for part in ti.static(range(3))]


@func
def _tiles(point: Static, blur: Value) -> Value:
    """A chequered floor whose edges are as soft as a pixel is wide."""
    sign = filled(blur.n, 1.0)
    for axis in ti.static((0, 2)):
        wave = ti.abs(point[axis] * 0.5 - ti.floor(point[axis] * 0.5) - 0.5) - 0.25
        sign *= ti.min(ti.max(wave / (blur + 1e-4), -1.0), 1.0)
    return mix(_DARK_TILE, _PALE_TILE, 0.5 + 0.5 * sign)


@func
def _reflection(tier: Static, stage: Static, balls: Value, point: Static, ray: Static, own: Value) -> Value:
    """What a mirrored ray meets, found in closed form and lit without shadows."""
    colour = _sky(tier, stage, ray)
    reach = ti.select(ray[1] < -1e-3, ti.max(point[1], 0.0) / ti.max(-ray[1], 1e-3), 1e4)
    tiles = _tiles(along(tier, point, ray, reach), 0.01 + reach * reach * 0.004)
    for part in ti.static(range(3)):
        colour[part] = mix(colour[part], tiles * _SUNLIGHT[part] * 0.6, 1 / (1 + reach * reach * 0.006))
    for ball in range(balls):
        at = BALLS + ball * BALL_SIZE
        towards = minus(elements(stage, at), point)
        ahead = tier.dot(towards, ray)
        chord = stage[at + RADIUS] ** 2 + ahead * ahead - tier.dot(towards, towards)
        if ti.min(chord, ti.select(own == ball, -1.0, ahead)).max() > 0:
            distance = ahead - tier.sqrt(ti.max(chord, 0.0))
            distance = ti.select(ti.min(chord, ti.select(own == ball, -1.0, ahead)) > 0, distance, 1e5)
            outward = minus(along(tier, (0.0, 0.0, 0.0), ray, distance), towards)
            light = 0.2 + ti.max(tier.dot(outward, elements(stage, SUN)), 0.0) / stage[at + RADIUS]
            for part in ti.static(range(3)):
                colour[part] = ti.select(distance < reach, stage[at + COLOUR + part] * light, colour[part])
            reach = ti.min(distance, reach)
    return colour


@Kernel
def colour_surfaces(
    tier: Static,
    shape: Static,
    stage: Array,
    values: Array,
    balls: Int,
    columns: Int,
    rows: Int,
    far: Float,
    image: Array,
) -> None:
    ti.loop_config(block_dim=shape.block)
    for thread in range((columns * rows + shape.lanes - 1) // shape.lanes):
        cell = ti.min(thread * shape.lanes + lane_numbers(shape.lanes), columns * rows - 1)
        depth = gathered(values, cell)
        light = gathered(values, columns * rows + cell)
        ray = camera_ray(tier, stage, cell, columns, rows)
        colour = _sky(tier, stage, ray)
        if light.max() > 0:
            point = along(tier, elements(stage, EYE), ray, depth)
            normal, own = nearest_surface(tier, stage, balls, point)
            facing = ti.min(ti.max(-tier.dot(ray, normal), 0.0), 1.0)
            mirrored = _reflection(tier, stage, balls, point, along(tier, ray, normal, 2 * facing), own)
            gloss = ti.select(own < 0, 0.08, 0.07) + (1 - facing) ** 5 * 0.55
            tiles = _tiles(point, depth / (rows * ti.max(facing, 0.02)) * 0.35)
            haze = ti.select(light > 0, ti.min(depth / far * 1.15, 1.0) ** 3, 1.0)
            for part in ti.static(range(3)):
                at = BALLS + ti.max(own, 0) * BALL_SIZE + COLOUR + part
                paint = gathered(stage, at)
                lit = ti.select(own < 0, tiles, paint) * light * mix(_SHADOW[part], _SUNLIGHT[part], light)
                colour[part] = mix(mix(lit, mirrored[part], gloss), colour[part], haze)
        for part in ti.static(range(3)):
            exposed = ti.max(colour[part], 0.0)
            colour[part] = tier.sqrt(exposed * (1.3 + exposed) / (1 + exposed * (0.9 + exposed)))
        pixel = packed(colour)
        for lane in ti.static(range(shape.lanes)):
            image[cell[lane]] = ti.select(is_finite(light[lane]), pixel[lane], ti.u32(FAULT))
