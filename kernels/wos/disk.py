"""The classic walk on spheres in the unit disk, with the boundary values x³ − 3xy². x and y may be vectors of lanes.

Its circle, its angles and its random numbers are fixed by a benchmark suite, so walk on stars cannot give its bytes.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import taichi as ti
from numpy.typing import NDArray

from simloupe.kernels.annotations import Array, Float, Int, Int2, Static, Value, Word2
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.counting import Items, read, summed, tallying
from simloupe.kernels.lanes import filled, gathered, lane_numbers
from simloupe.kernels.philox import philox, uniform

TOTALS = ("sum", "squares", "steps", "capped")  # planes of float64
FLOPS_IN_A_STEP = 12  # which leaves out its random numbers


@ti.dataclass
class WalkRange:
    """Those from starts `first` to `end`, of `starts`."""

    first: Int
    end: Int
    starts: Int
    key: Word2
    epsilon: Float
    cap: Int


@ti.func
def gap_at(x: Value, y: Value) -> Value:
    return max(1 - ti.sqrt(x * x + y * y), 0.0)


@ti.func
def moved(x: Value, y: Value, radius: Value, word: Value) -> Value:
    angle = uniform(word) * math.tau
    return x + radius * ti.cos(angle), y + radius * ti.sin(angle)


@ti.func
def boundary_value(x: Value, y: Value) -> Value:
    radius = ti.sqrt(max(x * x + y * y, 1e-6))
    x, y = x / radius, y / radius
    return x * x * x - 3 * x * y * y


@ti.func
def advanced(fold: Static, x: Value, y: Value, key: Static, epsilon: Value, step: Value, stop: Value) -> Value:
    """The place, the steps taken and whether it would go on. `fold` runs every step, with finished walks masked."""
    steps = filled(x.n, step)
    while step < stop:
        gap = gap_at(x, y)
        walking = gap > epsilon
        if not (fold or walking.any()):
            break
        x, y = moved(x, y, ti.select(walking, gap, 0.0), philox((step, 0, 0, 0), key)[0])
        steps, step = steps + ti.select(walking, 1, 0), step + 1
    return x, y, steps, ti.select(gap_at(x, y) > epsilon, 1, 0)


def _tally(
    earlier: DeviceArray, totals: DeviceArray, walks: Mapping[str, Any], numbers: tuple[int, int]
) -> tuple[float, float]:
    def steps_of(cells: Items) -> NDArray[Any]:
        places = TOTALS.index("steps") * walks["starts"] + cells
        return np.asarray(read(totals, places) - (read(earlier, places) if numbers[0] else 0))

    return FLOPS_IN_A_STEP * summed(walks["first"], walks["end"], steps_of), 40 * (walks["end"] - walks["first"])


@tallying(_tally)
@ti.kernel
def pixel_walks(
    shape: Static, fold: Static, centres: Array, earlier: Array, totals: Array, walks: WalkRange, numbers: Int2
) -> None:
    """Sets `totals` to `earlier` plus each pixel's walks with that range of numbers."""
    ti.loop_config(block_dim=shape.block)
    for thread in range((walks.end - walks.first + shape.lanes - 1) // shape.lanes):
        cell = min(walks.first + thread * shape.lanes + lane_numbers(shape.lanes), walks.end - 1)
        start_x, start_y = gathered(centres, cell), gathered(centres, walks.starts + cell)
        sums = [filled(shape.lanes, 0.0) for _ in ti.static(TOTALS)]
        for number in range(numbers[0], numbers[1]):
            key = philox((cell, number, 0, 0), walks.key)
            x, y, steps, capped = advanced(fold, start_x, start_y, key, walks.epsilon, 0, walks.cap)
            value = boundary_value(x, y)
            for plane, term in ti.static(enumerate((value, value * value, steps, capped))):
                sums[plane] = sums[plane] + term
        for plane, lane in ti.static(ti.ndrange(len(TOTALS), shape.lanes)):
            at = plane * walks.starts + cell[lane]
            totals[at] = ti.select(numbers[0] > 0, earlier[at], 0) + sums[plane][lane]
