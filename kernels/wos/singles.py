"""The classic single walks. Their lengths vary widely, so each back end has its own way to keep its lanes busy."""

from collections.abc import Callable
from functools import partial

import taichi as ti

from simloupe.kernels import device
from simloupe.kernels.annotations import Array, Float, Int, Static, Value, Word, func
from simloupe.kernels.arithmetic import Tier, filled, lane_numbers
from simloupe.kernels.launch import Kernel, Shape, shape_for
from simloupe.kernels.philox import philox
from simloupe.kernels.wos.disk import advanced, boundary_value, gap_at, moved, tuned_shape, whole_walk

_QUEUED, _PACKED = Shape(4, 128, 792), Shape(8, 4)  # the queue's lanes are steps of one walk
_WHOLE_WARP = 0xFFFFFFFF
_BATCH, _STEPS_BETWEEN_PACKINGS = 64, 8


@Kernel
def folded_walks(
    tier: Static,
    shape: Static,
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
    """One walk from each start: all x, then all y."""
    ti.loop_config(block_dim=shape.block)
    for thread in range((end - first + shape.lanes - 1) // shape.lanes):
        cell = ti.min(first + thread * shape.lanes + lane_numbers(shape.lanes), end - 1)
        x = ti.Vector([starts[cell[lane]] for lane in ti.static(range(shape.lanes))])
        y = ti.Vector([starts[cells + cell[lane]] for lane in ti.static(range(shape.lanes))])
        words = philox((cell, 0, 0, 0), (seed_low, seed_high))
        results = whole_walk(tier, True, x, y, (words[0], words[1]), epsilon, cap)
        for plane, lane in ti.static(ti.ndrange(3, shape.lanes)):
            out[plane * cells + cell[lane]] = results[plane][lane]


@Kernel
def queued_walks(
    tier: Static,
    shape: Static,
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
    """The same walks on CUDA. After every few steps, a thread whose walk has ended takes its warp's next.

    A walk takes 9 steps on average, and the longest in a warp 28.
    """
    ti.loop_config(block_dim=shape.block)
    for thread in range(ti.static(shape.blocks * shape.block)):
        share = (end - first - 1) // ti.static(shape.blocks * shape.block // 32) + 1
        waiting = first + (thread >> 5) * share
        stop, lanes_below = ti.min(waiting + share, end), (ti.u32(1) << (thread & 31)) - 1
        cell, steps, x, y, idle, idlers = 0, 0, 0.0, 0.0, 1, ti.u32(_WHOLE_WARP)
        low, high = seed_low, seed_high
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
            gap = gap_at(tier, x, y)
            words = [philox((steps + ahead, 0, 0, 0), (low, high))[0] for ahead in ti.static(range(shape.lanes))]
            for word in ti.static(words):
                walking = ti.select(gap > epsilon, ti.select(steps < cap, 1, 0), 0)
                x, y = moved(tier, x, y, ti.select(walking, gap, 0.0), word)
                gap, steps = gap_at(tier, x, y), steps + walking
            idle = ti.select(gap > epsilon, ti.select(steps < cap, ti.select(cell < stop, 0, 1), 1), 1)
            idlers = ti.cast(ti.simt.warp.ballot(idle), ti.u32)
            if ti.select(cell < stop, idle, 0):
                out[cell], out[cells + cell] = boundary_value(tier, x, y), steps
                out[2 * cells + cell] = ti.select(gap > epsilon, 1, 0)


@func
def _at(values: Static, places: Value) -> Value:
    return ti.Vector([values[places[lane]] for lane in ti.static(range(places.n))])


@Kernel
def packed_walks(
    tier: Static,
    shape: Static,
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
    """The same walks on the CPU. After every few steps, a batch's unfinished walks are packed into full vectors."""
    ti.loop_config(block_dim=shape.block)
    for batch in range((end - first + _BATCH - 1) // _BATCH):
        numbers, xs, ys = filled(_BATCH, 0), filled(_BATCH, 0.0), filled(_BATCH, 0.0)
        going, step = ti.min(end - first - batch * _BATCH, _BATCH), 0
        for slot in range(going):
            numbers[slot] = first + batch * _BATCH + slot
            xs[slot], ys[slot] = starts[numbers[slot]], starts[cells + numbers[slot]]
        while going > 0:
            kept, stop = 0, ti.min(step + _STEPS_BETWEEN_PACKINGS, cap)
            for group in range((going + shape.lanes - 1) // shape.lanes):
                slots = ti.min(group * shape.lanes + lane_numbers(shape.lanes), going - 1)
                cell = _at(numbers, slots)
                key = philox((cell, 0, 0, 0), (seed_low, seed_high))
                x, y, steps, more = advanced(
                    tier, False, _at(xs, slots), _at(ys, slots), (key[0], key[1]), epsilon, step, stop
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
    if fold:
        return partial(folded_walks, tier, tuned_shape())
    return partial(
        queued_walks if device.current().is_cuda else packed_walks, tier, shape_for(cuda=_QUEUED, cpu=_PACKED)
    )
