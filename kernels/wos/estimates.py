"""From walks' totals to a picture's channels, and from those to a few figures. These kernels are always exact."""

import taichi as ti

from simloupe.kernels.annotations import Array, Int
from simloupe.kernels.lanes import is_finite, load, nan_unless, store
from simloupe.kernels.launch import costing

FIGURES = ("variance", "worst_stderr", "squared_error", "steps", "capped", "escaped", "undefined")
RUN = 64  # starts that one thread sums


@costing(lambda cells, starts: (0, 16 * cells + 24 * starts))
@ti.kernel
def means(totals: Array, start_of: Array, out: Array, cells: Int, starts: Int, walks: Int) -> None:
    """Planes of the mean, its standard error and the mean steps. They are NaN for a cell whose start is −1."""
    ti.loop_config(block_dim=256)
    for cell in range(cells):
        total, count = load(totals, max(start_of[cell], 0), 3, starts), ti.f64(walks)
        mean = total[0] / count
        stderr = ti.sqrt(max(total[1] - mean * total[0], 0) / (count * max(count - 1, 1)))
        for plane, result in ti.static(enumerate((mean, stderr, total[2] / count))):
            out[plane * cells + cell] = nan_unless(start_of[cell] >= 0, result)


@costing(lambda cells: (0, 28 * cells))
@ti.kernel
def shared_means(
    own: Array, sourced: Array, levels: Array, firsts: Array, offsets: Array, weights: Array, out: Array, cells: Int
) -> None:
    """A cell's level picks its stencil, whose taps begin at `firsts`. Pixels' own errors are independent."""
    ti.loop_config(block_dim=256)
    for cell in range(cells):
        mean, variance = sourced[cell], ti.f64(0.0)
        for tap in range(firsts[levels[cell]], firsts[levels[cell] + 1]):
            other, weight = cell + offsets[tap], weights[tap]
            mean += ti.f64(weight) * own[other]  # a product of two float32 numbers is exact
            variance += ti.f64(weight * own[cells + other]) ** 2
        steps = own[2 * cells + cell]
        shared = ti.Vector([float(mean), float(ti.sqrt(variance)), steps])
        store(out, cell, ti.select(is_finite(steps), shared, steps), cells)


@costing(lambda cells: (0, 8 * cells))
@ti.kernel
def source_terms(
    source: Array, levels: Array, firsts: Array, offsets: Array, weights: Array, out: Array, cells: Int
) -> None:
    ti.loop_config(block_dim=256)
    for cell in range(cells):
        term = ti.f64(0.0)
        for tap in range(firsts[levels[cell]], firsts[levels[cell] + 1]):
            term += ti.f64(weights[tap]) * source[cell + offsets[tap]]
        out[cell] = term


@costing(lambda starts: (0, 40 * starts))
@ti.kernel
def figures(values: Array, totals: Array, cell_of: Array, truth: Array, out: Array, cells: Int, starts: Int) -> None:
    """A row of `FIGURES` for each run of starts. "undefined" is one past a start that has no finite value."""
    ti.loop_config(block_dim=64)
    for run in range((starts + RUN - 1) // RUN):
        row = ti.Vector([0] * ti.static(len(FIGURES)), ti.f64)
        for start in range(run * RUN, min((run + 1) * RUN, starts)):
            value, stderr = values[cell_of[start]], values[cells + cell_of[start]]
            row[0] += ti.f64(stderr) ** 2
            row[1] = max(row[1], stderr)
            row[2] += ti.f64(value - truth[start]) ** 2
            row[3:6] += load(totals, 2 * starts + start, 3, starts)
            if not is_finite(value):
                row[6] = start + 1
        store(out, run * ti.static(len(FIGURES)), row)
