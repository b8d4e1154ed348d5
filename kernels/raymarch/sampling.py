"""A shape's field at any points."""

import taichi as ti

from simloupe.kernels.annotations import Array, Float, Int, Int2, Static
from simloupe.kernels.geometry.bvh import NOWHERE
from simloupe.kernels.lanes import load
from simloupe.kernels.launch import costing, unsimplified
from simloupe.kernels.raymarch.fields import FOLLOWING, NODE, PER_SLOPE, SHAPING
from simloupe.kernels.raymarch.packets import Packet, Tiling, greatest, least


@costing(lambda shape, count, span: (0, 16 * min(count, (span[1] - span[0]) * int(Tiling(shape).lanes))))
@unsimplified
@ti.kernel
def clearances(
    program: Static,
    shape: Static,
    tape: Array,
    grid: Array,
    end_of_nodes: Int,
    points: Array,
    out: Array,
    count: Int,
    reach: Float,
    span: Int2,
) -> None:
    """Negative inside. No surface is nearer to a point than the size of its clearance, which is at most `reach`.

    A part's slope holds only within its box. So the field is taken at the nearest point of that, which is no farther
    from the part.
    """
    ti.loop_config(block_dim=shape.block)
    for thread in range(span[0], span[1]):
        packet = Packet(shape, thread, Int2(1))
        field = program(packet, tape, grid, False)
        lanes = ti.static(packet.lanes)
        found, gaps, near = packet.array(), packet.array(), packet.array(kind=ti.i32)
        for lane in range(lanes):
            found[lane] = reach
        node = 0
        while node < end_of_nodes:
            low, high = load(tape, node, 3), load(tape, node + 3, 3)
            for lane in range(lanes):
                point = load(points, min(thread * lanes + lane, count - 1), 3, count)
                field.point[:, lane] = least(greatest(point, low), high)
                gaps[lane] = abs(point - field.point[:, lane]).max()
                near[lane] = gaps[lane] < reach
            if packet.any(near):
                if tape[node + SHAPING] > 0:
                    field.enter(node)
                    field.distance()
                    for lane in range(lanes):
                        floor = ti.select(gaps[lane] > 0, gaps[lane], -NOWHERE)
                        found[lane] = least(greatest(field.value[lane] * tape[node + PER_SLOPE], floor), found[lane])
                node += NODE
            else:
                node = int(tape[node + FOLLOWING])
        for lane in range(lanes):
            if thread * lanes + lane < count:
                out[thread * lanes + lane] = found[lane]
