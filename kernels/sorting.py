"""Prefix sums and a stable radix sort. A thread takes a run of items in turn, so no result depends on timing."""

import numpy as np
import taichi as ti

from simloupe.kernels import device
from simloupe.kernels.annotations import Array, Int, Static, Value
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.launch import costing
from simloupe.kernels.tiers import EXACT

# A card wants many short runs, and so narrow digits, since every run counts every digit. The CPU wants the opposite.
_SCAN_RUN = {"cuda": 32, "cpu": 1 << 15}
_SORT_RUN = {"cuda": 64, "cpu": 1 << 14}
_DIGIT_BITS = {"cuda": 7, "cpu": 11}


def _block() -> int:
    return 64 if device.current().is_cuda else 1


@costing(lambda count: (0, 4 * count))
@ti.kernel
def _run_totals(block: Static, values: Array, count: Int, run: Int, totals: Array) -> None:
    ti.loop_config(block_dim=block)
    for thread in range((count + run - 1) // run):
        total = 0
        for at in range(thread * run, ti.min((thread + 1) * run, count)):
            total += values[at]
        totals[thread] = total


@costing(lambda count: (0, 8 * count))
@ti.kernel
def _run_prefixes(block: Static, values: Array, count: Int, run: Int, starts: Array) -> None:
    ti.loop_config(block_dim=block)
    for thread in range((count + run - 1) // run):
        total = ti.select(thread > 0, starts[thread], 0)
        for at in range(thread * run, ti.min((thread + 1) * run, count)):
            value = values[at]
            values[at] = total
            total += value


class Scan:
    """Replaces each of the first `count` int32 values by the sum of those before it."""

    def __init__(self, count: int) -> None:
        self._count, self._run = count, _SCAN_RUN[device.current().backend]
        self._totals = DeviceArray(-(-count // self._run), np.int32)
        self._scan_totals = Scan(self._totals.size) if self._totals.size > 1 else None

    def __call__(self, values: DeviceArray) -> None:
        if self._scan_totals:
            EXACT.launch(_run_totals, _block(), values, self._count, self._run, self._totals)
            self._scan_totals(self._totals)
        EXACT.launch(_run_prefixes, _block(), values, self._count, self._run, self._totals)


@ti.dataclass
class _Pass:
    """One pass of a sort, by the digit at `shift`. A thread takes a `run` of keys."""

    count: Int
    run: Int
    runs: Int
    shift: Int
    digits: Int

    @ti.func
    def slot(self, key: Value, thread: Value) -> Value:
        return (int(key >> self.shift) & self.digits - 1) * self.runs + thread


@costing(lambda by: (0, 8 * by["count"] + 4 * by["digits"] * by["runs"]))
@ti.kernel
def _count_digits(block: Static, by: _Pass, keys: Array, tally: Array) -> None:
    ti.loop_config(block_dim=block)
    for thread in range(by.runs):
        for digit in range(by.digits):
            tally[digit * by.runs + thread] = 0
        for at in range(thread * by.run, ti.min((thread + 1) * by.run, by.count)):
            slot = by.slot(keys[at], thread)
            if ti.static(block > 1):  # a card does not wait for an atomic sum whose result is not used
                tally[slot] += 1
            else:
                tally[slot] = tally[slot] + 1


@costing(lambda by: (0, 24 * by["count"]))
@ti.kernel
def _scatter(block: Static, by: _Pass, keys: Array, values: Array, places: Array, to_keys: Array, to: Array) -> None:
    ti.loop_config(block_dim=block)
    for thread in range(by.runs):
        for at in range(thread * by.run, ti.min((thread + 1) * by.run, by.count)):
            key, value = keys[at], values[at]
            slot = by.slot(key, thread)
            place = places[slot]
            places[slot] = place + 1
            to_keys[place], to[place] = key, value


class RadixSort:
    """Sorts its uint64 `keys`, each less than 2^bits, and its int32 `values` with them. Equal keys keep their order.

    A sort may swap those two arrays for others, so look them up afresh afterwards.
    """

    def __init__(self, count: int, bits: int = 64) -> None:
        backend = device.current().backend
        run, width = _SORT_RUN[backend], _DIGIT_BITS[backend]
        sizes = {"count": count, "run": run, "runs": -(-count // run), "digits": 1 << width}
        self._passes = [sizes | {"shift": shift} for shift in range(0, bits, width)]
        self.keys, self.values = DeviceArray(count, np.uint64), DeviceArray(count, np.int32)
        self._spare = DeviceArray(count, np.uint64), DeviceArray(count, np.int32)
        self._tally = DeviceArray(sizes["digits"] * sizes["runs"], np.int32)
        self._scan = Scan(self._tally.size)

    def __call__(self) -> None:
        for by in self._passes:
            EXACT.launch(_count_digits, _block(), by, self.keys, self._tally)
            self._scan(self._tally)
            EXACT.launch(_scatter, _block(), by, self.keys, self.values, self._tally, *self._spare)
            (self.keys, self.values), self._spare = self._spare, (self.keys, self.values)
