"""From walks' totals to a picture's channels, and from those to a few figures."""

import taichi as ti

from simloupe.kernels.annotations import Array, Int, Static, Value, func
from simloupe.kernels.launch import Kernel
from simloupe.kernels.tiers import EXACT
from simloupe.kernels.values import is_finite, nan_unless

PLANES = ("value", "stderr", "steps")
FIGURES = ("variance", "worst_stderr", "squared_error", "steps", "capped", "escaped", "undefined")
RUN = 64  # starts that one thread sums


@func
def statistics(tier: Static, totals: Static, at: Value, stride: Value, done: Value) -> Value:
    """The mean, its standard error and the mean steps, from planes of sums, of squares and of steps."""
    count = ti.cast(done, ti.f64)
    mean = tier.div(totals[at], count)
    spread = ti.max(totals[stride + at] - tier.mul(mean, totals[at]), 0)
    stderr = ti.sqrt(tier.div(spread, tier.mul(count, ti.max(count - 1, 1))))
    return ti.Vector([mean, stderr, tier.div(totals[2 * stride + at], count)])


@Kernel
def means(totals: Array, slots: Array, out: Array, cells: Int, stride: Int, done: Int) -> None:
    """`slots` gives each cell's start, or −1 outside the domain, where every plane is NaN."""
    ti.loop_config(block_dim=256)
    for cell in range(cells):
        results = statistics(EXACT, totals, ti.max(slots[cell], 0), stride, done)
        for plane in ti.static(range(len(PLANES))):
            out[plane * cells + cell] = nan_unless(slots[cell] >= 0, results[plane])


@Kernel
def shared_means(
    own: Array, sourced: Array, levels: Array, taps: Array, weights: Array, out: Array, cells: Int, stencils: Int
) -> None:
    """`taps` says where each stencil begins, and then holds offsets. Pixels' own errors are independent."""
    ti.loop_config(block_dim=256)
    for cell in range(cells):
        mean, variance = sourced[cell], ti.f64(0.0)
        for tap in range(taps[levels[cell]], taps[levels[cell] + 1]):
            other, weight = cell + taps[stencils + 1 + tap], weights[tap]
            mean += ti.cast(weight, ti.f64) * own[other]  # a product of two float32 numbers is exact
            error = ti.cast(EXACT.mul(weight, own[cells + other]), ti.f64)
            variance += error * error
        inside = is_finite(own[2 * cells + cell])
        out[cell] = ti.select(inside, ti.cast(mean, ti.f32), own[cell])
        out[cells + cell] = ti.select(inside, ti.cast(ti.sqrt(variance), ti.f32), own[cell])
        out[2 * cells + cell] = own[2 * cells + cell]


@Kernel
def source_terms(
    source: Array, levels: Array, taps: Array, weights: Array, out: Array, cells: Int, stencils: Int
) -> None:
    ti.loop_config(block_dim=256)
    for cell in range(cells):
        term = ti.f64(0.0)
        for tap in range(taps[levels[cell]], taps[levels[cell] + 1]):
            term += ti.cast(weights[tap], ti.f64) * source[cell + taps[stencils + 1 + tap]]
        out[cell] = term


@Kernel
def figures(values: Array, totals: Array, homes: Array, truth: Array, out: Array, cells: Int, starts: Int) -> None:
    """A row of `FIGURES` for each run of starts, whose cells `homes` gives. "undefined" is one past such a start."""
    ti.loop_config(block_dim=64)
    for run in range((starts + RUN - 1) // RUN):
        row = ti.Vector([0] * ti.static(len(FIGURES)), ti.f64)
        for start in range(run * RUN, ti.min((run + 1) * RUN, starts)):
            value, stderr = values[homes[start]], values[cells + homes[start]]
            error = ti.cast(value - truth[start], ti.f64)
            row[0] += ti.cast(stderr, ti.f64) * stderr
            row[1] = ti.max(row[1], stderr)
            row[2] += error * error
            for plane in ti.static(range(2, 5)):
                row[plane + 1] += totals[plane * starts + start]
            if not is_finite(value):
                row[6] = start + 1
        for figure in ti.static(range(len(FIGURES))):
            out[run * ti.static(len(FIGURES)) + figure] = row[figure]
