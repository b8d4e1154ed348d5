"""The channels of a sculpted frame, in either tier."""

import taichi as ti

from simloupe.kernels.annotations import Array, Int, Static, Value, traced
from simloupe.kernels.control import assign, counting, when
from simloupe.kernels.launch import Kernel, unsimplified
from simloupe.kernels.raymarch.casting import HIT, NORMAL, Caster, Stage
from simloupe.kernels.raymarch.packets import Packet, Triple, greatest, least
from simloupe.kernels.threads import LaunchShape
from simloupe.kernels.tiers import Tier
from simloupe.kernels.values import element

PLANES = ("depth", "shade", "steps", "exhausted", "normal_x", "normal_y", "normal_z")
DEPTH, SHADE, STEPS, EXHAUSTED, NORMALS = range(5)


@traced
def shade_of(tier: Tier, normal: Triple, sun: Triple) -> Value:
    return least(tier.dot((normal[1], greatest(tier.dot(normal, sun), 0.0)), (0.1, 0.7), 0.2), 1.0)


@traced
def _trace(tier: Tier, shape: LaunchShape, thread: Value, tape: Array, grid: Array, out: Array, size: Triple) -> None:
    columns, rows = size
    packet = Packet(shape, thread)
    caster, depth = Caster(tier, packet, tape, grid, lights=False), packet.register()
    caster.aim(columns, rows, (0.5, 0.5))
    with packet.each():
        caster.steps.value = caster.exhausted.value = 0.0
    with counting(HIT, NORMAL + 1) as purpose:
        caster.cast(purpose, 0.0)
        with when(purpose == HIT):
            with packet.each():
                depth.value = caster.reach.value
            caster.advance()
    results, sun = packet.registers(4), caster.vector(Stage.SUN)
    with packet.each():
        normal = caster.normal()
        results.value = [ti.select(caster.reach.value < 0, 0.0, one) for one in (shade_of(tier, normal, sun), *normal)]
    with packet.each(), when(depth.value >= 0):
        column, row = packet.pixel(columns)
        shade, *facing = results.value
        for plane, value in enumerate((depth.value, shade, caster.steps.value, caster.exhausted.value, *facing)):
            assign(element(out, (plane * rows + row) * columns + column), value)


@unsimplified
@Kernel
def trace(
    tier: Static, shape: Static, tape: Array, grid: Array, out: Array, columns: Int, rows: Int, first: Int, end: Int
) -> None:
    """`first` and `end` count threads."""
    ti.loop_config(block_dim=shape.block)
    for thread in range(first, end):
        _trace(tier, shape, thread, tape, grid, out, (columns, rows))
