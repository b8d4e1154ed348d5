"""Walk on spheres in the unit disk, with the boundary values x³ − 3xy²."""

import math

import taichi as ti

from simloupe.kernels.annotations import Array, Float, Int, Static, Value, Word, func
from simloupe.kernels.launch import Kernel
from simloupe.kernels.philox import philox, uniform
from simloupe.kernels.threads import LaunchShape, shape_for
from simloupe.kernels.values import filled, lane_numbers, nan_unless
from simloupe.kernels.wos.estimates import statistics

# The planes of each kernel's output, in order. "capped" counts the walks that ran out of steps.
WALK_PLANES = ("value", "steps", "capped")
PICTURE_PLANES = ("value", "stderr", "steps", "capped")
# The planes of a picture's float64 totals.
TOTALS = ("sum", "squares", "steps", "capped")


def tuned_shape() -> LaunchShape:
    return shape_for(cuda=LaunchShape(1, 64), cpu=LaunchShape(8, 32))


@func
def gap_at(tier: Static, x: Value, y: Value) -> Value:
    return ti.max(1 - tier.sqrt(tier.dot((x, y), (x, y))), 0.0)


@func
def moved(tier: Static, x: Value, y: Value, radius: Value, word: Value) -> Value:
    angle = uniform(word) * (2 * math.pi)
    sine, cosine = ti.sin(angle), ti.cos(angle)
    return x + tier.mul(radius, cosine), y + tier.mul(radius, sine)


@func
def boundary_value(tier: Static, x: Value, y: Value) -> Value:
    square = ti.max(tier.dot((x, y), (x, y)), 1e-6)
    x, y = tier.over_root(x, square), tier.over_root(y, square)
    return tier.mul(tier.mul(x, x), x) - tier.mul(tier.mul(tier.mul(3.0, x), y), y)


@func
def advanced(
    tier: Static, fold: Static, x: Value, y: Value, key: Static, epsilon: Value, step: Value, stop: Value
) -> Value:
    """The place, the steps taken and whether it would go on. `fold` runs every step, with finished walks masked."""
    steps = filled(x.n, step)
    gap = gap_at(tier, x, y)
    while step < stop:
        if ti.static(not fold):
            if gap.max() <= epsilon:
                break
        walking = gap > epsilon
        x, y = moved(tier, x, y, ti.select(walking, gap, 0.0), philox((step, 0, 0, 0), key)[0])
        steps = steps + ti.select(walking, 1, 0)
        gap = gap_at(tier, x, y)
        step += 1
    return x, y, steps, ti.select(gap > epsilon, 1, 0)


@func
def _walk(tier: Static, fold: Static, x: Value, y: Value, key: Static, epsilon: Value, cap: Value) -> Value:
    """A walk's value, its steps, and whether it was capped."""
    x, y, steps, capped = advanced(tier, fold, x, y, key, epsilon, 0, cap)
    return boundary_value(tier, x, y), steps, capped


@Kernel
def pixel_walks(
    tier: Static,
    shape: Static,
    fold: Static,
    earlier: Array,
    totals: Array,
    columns: Int,
    rows: Int,
    first: Int,
    end: Int,
    seed_low: Word,
    seed_high: Word,
    epsilon: Float,
    cap: Int,
    pixel: Float,
    done: Int,
    more: Int,
) -> None:
    """Sets `totals` to `earlier` plus walks `done` to `done + more` of each pixel."""
    ti.loop_config(block_dim=shape.block)
    for thread in range((end - first + shape.lanes - 1) // shape.lanes):
        cell = ti.min(first + thread * shape.lanes + lane_numbers(shape.lanes), end - 1)
        x, y = _centre(tier, cell, columns, rows, pixel)
        sums = [filled(shape.lanes, 0.0) for _ in ti.static(range(4))]
        for walk in range(done, done + more):
            words = philox((cell, walk, 0, 0), (seed_low, seed_high))
            value, steps, capped = _walk(tier, fold, x, y, (words[0], words[1]), epsilon, cap)
            for plane, term in ti.static(enumerate((value, tier.mul(value, value), steps, capped))):
                sums[plane] = sums[plane] + term
        for plane, lane in ti.static(ti.ndrange(4, shape.lanes)):
            at = plane * columns * rows + cell[lane]
            totals[at] = ti.select(done > 0, earlier[at], 0) + sums[plane][lane]


@func
def _centre(tier: Static, cell: Value, columns: Value, rows: Value, pixel: Value) -> Value:
    across, down = cell % columns * 2 + 1 - columns, cell // columns * 2 + 1 - rows
    return tier.mul(ti.cast(across, ti.f32), pixel * 0.5), tier.mul(ti.cast(-down, ti.f32), pixel * 0.5)


@Kernel
def estimates(tier: Static, totals: Array, out: Array, columns: Int, rows: Int, done: Int) -> None:
    """Each pixel's mean, standard error, mean steps and capped walks. NaN outside the disk."""
    ti.loop_config(block_dim=256)
    for cell in range(columns * rows):
        cells = columns * rows
        mean, stderr, steps = statistics(tier, totals, cell, cells, done)
        # Whole numbers decide what is inside, so that the tiers cannot disagree.
        across, down = cell % columns * 2 + 1 - columns, cell // columns * 2 + 1 - rows
        inside = across * across + down * down <= ti.min(columns, rows) ** 2
        for plane, result in ti.static(enumerate((mean, stderr, steps, totals[3 * cells + cell]))):
            out[plane * cells + cell] = nan_unless(inside, result)
