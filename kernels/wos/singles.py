"""The classic single walks. Their lengths vary widely, so each back end has its own way to keep its lanes busy."""

from collections.abc import Callable
from functools import partial

import taichi as ti

from simloupe.kernels import device
from simloupe.kernels.annotations import Array, Float, Int, Static, Word
from simloupe.kernels.launch import Kernel
from simloupe.kernels.philox import philox
from simloupe.kernels.threads import LaunchShape, shape_for
from simloupe.kernels.tiers import Tier
from simloupe.kernels.values import filled, gathered, lane_numbers
from simloupe.kernels.wos.disk import advanced, boundary_value, gap_at, moved

_QUEUED, _PACKED = LaunchShape(4, 128, 792), LaunchShape(8, 4)  # the queue's lanes are steps of one walk
_WHOLE_WARP = 0xFFFFFFFF
_BATCH, _STEPS_BETWEEN_PACKINGS = 64, 8


@Kernel
def queued_walks(
    tier: Static,
    shape: Static,
    fold: Int,
    starts: Array,
    out: Array,
    cells: Int,
    first: Int,
    end: Int,
    seed_low: Word,
    seed_high: Word,
    epsilon: Float,
    cap: Int,
) -> None:
    """For CUDA. After every few steps, a thread whose walk has ended takes its warp's next.

    A walk takes 9 steps on average, and the longest in a warp 28. `fold` holds every walk for `cap` steps. It is no
    static argument, since two compilations would fuse differently and the forms must agree.
    """
    ti.loop_config(block_dim=shape.block)
    for thread in range(ti.static(shape.blocks * shape.block)):
        share = (end - first - 1) // ti.static(shape.blocks * shape.block // 32) + 1
        waiting = first + (thread >> 5) * share
        stop, lanes_below = ti.min(waiting + share, end), (ti.u32(1) << (thread & 31)) - 1
        cell, steps, x, y, idle, idlers = 0, 0, 0.0, 0.0, 1, ti.u32(_WHOLE_WARP)
        low, high, held_for = seed_low, seed_high, 0
        while waiting < stop or idlers != ti.u32(_WHOLE_WARP):
            cell = ti.select(idle, waiting + ti.cast(ti.math.popcnt(idlers & lanes_below), ti.i32), cell)
            waiting += ti.cast(ti.math.popcnt(idlers), ti.i32)
            at, key = ti.min(cell, end - 1), philox((cell, 0, 0, 0), (seed_low, seed_high))
            x, y, steps = (
                ti.select(idle, starts[at], x),
                ti.select(idle, starts[cells + at], y),
                ti.select(idle, 0, steps),
            )
            low, high = ti.select(idle, key[0], low), ti.select(idle, key[1], high)
            gap, held_for = gap_at(tier, x, y), ti.select(idle, 0, held_for) + shape.lanes
            words = [philox((steps + ahead, 0, 0, 0), (low, high))[0] for ahead in ti.static(range(shape.lanes))]
            for word in ti.static(words):
                walking = ti.select(gap > epsilon, ti.select(steps < cap, 1, 0), 0)
                x, y = moved(tier, x, y, ti.select(walking, gap, 0.0), word)
                gap, steps = gap_at(tier, x, y), steps + walking
            busy = ti.select(held_for < cap, ti.select(gap > epsilon, 1, fold), 0)
            idle = ti.select(cell < stop, 1 - busy, 1)
            idlers = ti.cast(ti.simt.warp.ballot(idle), ti.u32)
            if ti.select(cell < stop, idle, 0):
                out[cell], out[cells + cell] = boundary_value(tier, x, y), steps
                out[2 * cells + cell] = ti.select(gap > epsilon, 1, 0)


@Kernel
def packed_walks(
    tier: Static,
    shape: Static,
    fold: Static,
    starts: Array,
    out: Array,
    cells: Int,
    first: Int,
    end: Int,
    seed_low: Word,
    seed_high: Word,
    epsilon: Float,
    cap: Int,
) -> None:
    """For the CPU. After every few steps, a batch's unfinished walks are packed into full vectors."""
    ti.loop_config(block_dim=shape.block)
    for batch in range((end - first + _BATCH - 1) // _BATCH):
        numbers, xs, ys = filled(_BATCH, 0), filled(_BATCH, 0.0), filled(_BATCH, 0.0)
        going, step = ti.min(end - first - batch * _BATCH, _BATCH), 0
        for slot in range(going):
            numbers[slot] = first + batch * _BATCH + slot
            xs[slot], ys[slot] = starts[numbers[slot]], starts[cells + numbers[slot]]
        while going > 0:
            kept, stop = 0, cap if ti.static(fold) else ti.min(step + _STEPS_BETWEEN_PACKINGS, cap)
            for group in range((going + shape.lanes - 1) // shape.lanes):
                slots = ti.min(group * shape.lanes + lane_numbers(shape.lanes), going - 1)
                cell = gathered(numbers, slots)
                key = philox((cell, 0, 0, 0), (seed_low, seed_high))
                x, y, steps, more = advanced(
                    tier, fold, gathered(xs, slots), gathered(ys, slots), (key[0], key[1]), epsilon, step, stop
                )
                value = boundary_value(tier, x, y)
                for lane in ti.static(range(shape.lanes)):
                    out[cell[lane]], out[cells + cell[lane]], out[2 * cells + cell[lane]] = (
                        value[lane],
                        steps[lane],
                        more[lane],
                    )
                    slot = ti.min(kept, _BATCH - 1)
                    numbers[slot], xs[slot], ys[slot] = cell[lane], x[lane], y[lane]
                    kept += ti.select(group * shape.lanes + lane < going, more[lane], 0)
            going, step = ti.select(stop < cap, kept, 0), stop


def launch_walks(tier: Tier, fold: bool) -> Callable[..., None]:
    """Takes the kernels' arguments from `starts` on."""
    shape = shape_for(cuda=_QUEUED, cpu=_PACKED)
    return partial(queued_walks if device.current().is_cuda else packed_walks, tier, shape, fold)
