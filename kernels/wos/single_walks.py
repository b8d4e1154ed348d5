"""The classic single walks. Their lengths vary widely, so each back end has its own way to keep its lanes busy."""

from collections.abc import Mapping
from typing import Any

import taichi as ti

from simloupe.kernels.annotations import Array, Int, Static
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.counting import read, summed, tallying
from simloupe.kernels.lanes import filled, gathered, lane_numbers, store
from simloupe.kernels.philox import philox
from simloupe.kernels.threads import LaunchShape
from simloupe.kernels.wos.disk import FLOPS_IN_A_STEP, WalkRange, advanced, boundary_value, gap_at, moved

PLANES = ("value", "steps", "capped")
QUEUED, PACKED = LaunchShape(4, 128), LaunchShape(8, 4)  # the queue's lanes are steps of one walk
_BLOCKS = 792  # which all fit on an H100 at once
_WHOLE_WARP = 0xFFFFFFFF
_BATCH, _STEPS_BETWEEN_PACKINGS = 64, 8


def _tally(out: DeviceArray, walks: Mapping[str, Any]) -> tuple[float, float]:
    plane, first, end = PLANES.index("steps") * walks["starts"], walks["first"], walks["end"]
    return FLOPS_IN_A_STEP * summed(first, end, lambda cells: read(out, plane + cells)), 20 * (end - first)


@tallying(_tally)
@ti.kernel
def queued_walks(shape: Static, fold: Int, starts: Array, out: Array, walks: WalkRange) -> None:
    """For CUDA. After every few steps, a thread whose walk has ended takes its warp's next.

    A walk takes 9 steps on average, and the longest in a warp 28. `fold` holds every walk for `cap` steps. It is no
    static argument, since two compilations would fuse differently and the forms must agree.
    """
    ti.loop_config(block_dim=shape.block)
    for thread in range(ti.static(_BLOCKS * shape.block)):
        share = (walks.end - walks.first - 1) // ti.static(_BLOCKS * shape.block // 32) + 1
        waiting = walks.first + (thread >> 5) * share
        stop, lanes_below = min(waiting + share, walks.end), (ti.u32(1) << (thread & 31)) - 1
        cell, steps, held_for, x, y, key = 0, 0, 0, 0.0, 0.0, walks.key
        idle, idlers = 1, ti.u32(_WHOLE_WARP)
        while waiting < stop or idlers != ti.u32(_WHOLE_WARP):
            cell = ti.select(idle, waiting + int(ti.math.popcnt(idlers & lanes_below)), cell)
            waiting += int(ti.math.popcnt(idlers))
            at, fresh = min(cell, walks.end - 1), philox((cell, 0, 0, 0), walks.key)
            x, y = ti.select(idle, starts[at], x), ti.select(idle, starts[walks.starts + at], y)
            steps, key = ti.select(idle, 0, steps), ti.select(idle, ti.Vector(fresh[:2]), key)
            gap, held_for = gap_at(x, y), ti.select(idle, 0, held_for) + shape.lanes
            words = [philox((steps + ahead, 0, 0, 0), key)[0] for ahead in ti.static(range(shape.lanes))]
            for word in ti.static(words):
                walking = ti.select(gap > walks.epsilon, ti.select(steps < walks.cap, 1, 0), 0)
                x, y = moved(x, y, ti.select(walking, gap, 0.0), word)
                gap, steps = gap_at(x, y), steps + walking
            busy = ti.select(held_for < walks.cap, ti.select(gap > walks.epsilon, 1, fold), 0)
            idle = ti.select(cell < stop, 1 - busy, 1)
            idlers = ti.cast(ti.simt.warp.ballot(idle), ti.u32)
            if ti.select(cell < stop, idle, 0):
                capped = ti.select(gap > walks.epsilon, 1, 0)
                store(out, cell, ti.Vector([boundary_value(x, y), steps, capped]), walks.starts)


@tallying(_tally)
@ti.kernel
def packed_walks(shape: Static, fold: Static, starts: Array, out: Array, walks: WalkRange) -> None:
    """For the CPU. After every few steps, a batch's unfinished walks are packed into full vectors."""
    ti.loop_config(block_dim=shape.block)
    for batch in range((walks.end - walks.first + _BATCH - 1) // _BATCH):
        numbers, xs, ys = filled(_BATCH, 0), filled(_BATCH, 0.0), filled(_BATCH, 0.0)
        going, step = min(walks.end - walks.first - batch * _BATCH, _BATCH), 0
        for slot in range(going):
            numbers[slot] = walks.first + batch * _BATCH + slot
            xs[slot], ys[slot] = starts[numbers[slot]], starts[walks.starts + numbers[slot]]
        while going > 0:
            kept, stop = 0, walks.cap if ti.static(fold) else min(step + _STEPS_BETWEEN_PACKINGS, walks.cap)
            for group in range((going + shape.lanes - 1) // shape.lanes):
                slots = min(group * shape.lanes + lane_numbers(shape.lanes), going - 1)
                cell, x, y = gathered(numbers, slots), gathered(xs, slots), gathered(ys, slots)
                key = philox((cell, 0, 0, 0), walks.key)
                x, y, steps, more = advanced(fold, x, y, key, walks.epsilon, step, stop)
                value = boundary_value(x, y)
                for lane in ti.static(range(shape.lanes)):
                    store(out, cell[lane], ti.Vector([value[lane], steps[lane], more[lane]]), walks.starts)
                    slot = min(kept, _BATCH - 1)
                    numbers[slot], xs[slot], ys[slot] = cell[lane], x[lane], y[lane]
                    kept += ti.select(group * shape.lanes + lane < going, more[lane], 0)
            going, step = ti.select(stop < walks.cap, kept, 0), stop
