"""The channels of a sculpted frame, in either tier."""

import math
from collections.abc import Mapping
from typing import Any

import taichi as ti

from simloupe.kernels.annotations import Array, Int2, Static, Value
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.counting import read, summed, tallying
from simloupe.kernels.launch import unsimplified
from simloupe.kernels.raymarch.casting import HIT, NORMAL, Caster, Marching
from simloupe.kernels.raymarch.packets import Tiling, greatest, least
from simloupe.kernels.threads import LaunchShape

PLANES = ("depth", "shade", "steps", "exhausted", "normal_x", "normal_y", "normal_z")
DEPTH, SHADE, STEPS, EXHAUSTED, NORMALS = range(5)
_FLOPS_IN_A_STEP = 12


@ti.func
def shade_of(normal: Value, sun: Value) -> Value:
    return least(0.2 + 0.1 * normal.y + 0.7 * greatest(normal.dot(sun), 0.0), 1.0)


@ti.func
def _cast(purpose: Value, given: Static) -> None:
    rays, results = ti.static(given)
    rays.cast(purpose, 0.0)
    if purpose == HIT:
        for lane in range(rays.lanes):
            results[DEPTH, lane] = rays.reach[lane]
        rays.advance()


def _tally(
    shape: LaunchShape, marching: Mapping[str, Any], planes: DeviceArray, span: tuple[int, int]
) -> tuple[float, float]:
    """A step's own arithmetic, and that of the simplest solid. Nothing records the parts that it came near."""
    tiling, size = Tiling(shape), marching["size"]
    steps = summed(
        *tiling.rays_of(span), lambda rays: read(planes, STEPS * math.prod(size) + tiling.cells_of(rays, size))
    )
    return _FLOPS_IN_A_STEP * steps, 4 * len(PLANES) * tiling.pixels_in(span, size)


@tallying(_tally)
@unsimplified
@ti.kernel
def trace(
    program: Static, shape: Static, marching: Marching, tape: Array, grid: Array, planes: Array, span: Int2
) -> None:
    """For a span of threads."""
    ti.loop_config(block_dim=shape.block)
    for thread in range(span[0], span[1]):
        rays = Caster(program, shape, thread, marching, tape, grid, False)
        results = rays.array(NORMALS + 3)
        rays.aim(0.5)
        rays.for_each_purpose(_cast, NORMAL, (rays, results))
        for lane in range(rays.lanes):
            normal, sky = rays.normal(lane), rays.reach[lane] < 0
            results[SHADE, lane] = ti.select(sky, 0.0, shade_of(normal, marching.view.sun))
            results[STEPS, lane], results[EXHAUSTED, lane] = rays.steps[lane], rays.exhausted[lane]
            results[NORMALS:, lane] = ti.select(sky, 0.0, normal)
        rays.transfer(planes, 0, results, True)
