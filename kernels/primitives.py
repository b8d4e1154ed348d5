"""General operations on flat arrays. Sums are of whole numbers, so their order cannot change them."""

from typing import Any

import numpy as np
import taichi as ti
from numpy.typing import DTypeLike, NDArray

from simloupe.kernels.annotations import Array, Int
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.lanes import is_finite, nan_unless
from simloupe.kernels.launch import costing
from simloupe.kernels.tiers import EXACT

BIN_UNIT = 1024
_BLOCK = 256
_RUN = 64


@costing(lambda values, count: (0, (4 + 2 * values.dtype.itemsize) * count))
@ti.kernel
def gather(values: Array, first: Int, cells: Array, out: Array, count: Int) -> None:
    ti.loop_config(block_dim=_BLOCK)
    for at in range(count):
        out[at] = values[first + cells[at]]


class Sampler:
    """Reads some cells of an array without copying the rest."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._cells, self._values = DeviceArray(1, np.int32), DeviceArray(1, dtype)

    def __call__(self, array: DeviceArray, first: int, cells: NDArray[Any]) -> NDArray[Any]:
        self._cells, self._values = self._cells.at_least(len(cells)), self._values.at_least(len(cells))
        self._cells.write(cells)
        EXACT.launch(gather, array, first, self._cells, self._values, len(cells))
        return self._values.read(len(cells))


@costing(lambda values, count: (count, values.dtype.itemsize * count))
@ti.kernel
def total(values: Array, first: Int, count: Int, out: Array) -> None:
    """Sets out[0], an int64, to the sum of the finite values' whole parts."""
    out[0] = 0
    ti.loop_config(block_dim=_BLOCK)
    for thread in range((count + _RUN - 1) // _RUN):
        share = ti.i64(0)
        for at in range(first + thread * _RUN, first + ti.min((thread + 1) * _RUN, count)):
            share += ti.cast(ti.select(is_finite(values[at]), values[at], 0.0), ti.i64)
        out[0] += share


@costing(lambda count, size: (count, 8 * count + 20 * size))
@ti.kernel
def bin_means(values: Array, first: Int, bins: Array, count: Int, sums: Array, out: Array, size: Int) -> None:
    """The mean of each bin's values, to 1/BIN_UNIT, or NaN for an empty bin. `sums` is int64 scratch of 2·size."""
    ti.loop_config(block_dim=_BLOCK)
    for at in range(2 * size):
        sums[at] = 0
    ti.loop_config(block_dim=_BLOCK)
    for at in range(count):
        if is_finite(values[first + at]):
            sums[bins[at]] += ti.round(values[first + at] * BIN_UNIT, ti.i64)
            sums[size + bins[at]] += 1
    ti.loop_config(block_dim=_BLOCK)
    for at in range(size):
        mean = ti.cast(sums[at], ti.f32) / ti.cast(ti.max(sums[size + at], 1) * BIN_UNIT, ti.f32)
        out[at] = nan_unless(sums[size + at] > 0, mean)
