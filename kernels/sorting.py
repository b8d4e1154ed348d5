"""Prefix sums and a stable radix sort. A thread takes a run of items in turn, so no result depends on timing."""

import numpy as np
import taichi as ti

from simloupe.kernels import device
from simloupe.kernels.annotations import Array, Int, Static, Value, func
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.launch import Kernel

# A card wants many short runs, and so narrow digits, since every run counts every digit. The CPU wants the opposite.
_SCAN_RUN = {"cuda": 32, "cpu": 1 << 15}
_SORT_RUN = {"cuda": 64, "cpu": 1 << 14}
_DIGIT_BITS = {"cuda": 7, "cpu": 11}


def _block() -> int:
    return 64 if device.current().is_cuda else 1


@Kernel
def _run_totals(block: Static, values: Array, count: Int, run: Int, totals: Array) -> None:
    ti.loop_config(block_dim=block)
    for thread in range((count + run - 1) // run):
        total = 0
        for at in range(thread * run, ti.min((thread + 1) * run, count)):
            total += values[at]
        totals[thread] = total


@Kernel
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
            _run_totals(_block(), values, self._count, self._run, self._totals)
            self._scan_totals(self._totals)
        _run_prefixes(_block(), values, self._count, self._run, self._totals)


@func
def _digit(key: Value, shift: Value, digits: Value) -> Value:
    return ti.cast(key >> shift, ti.i32) & digits - 1


@Kernel
def _count_digits(block: Static, keys: Array, count: Int, run: Int, shift: Int, digits: Int, tally: Array) -> None:
    ti.loop_config(block_dim=block)
    for thread in range((count + run - 1) // run):
        runs = (count + run - 1) // run
        for digit in range(digits):
            tally[digit * runs + thread] = 0
        for at in range(thread * run, ti.min((thread + 1) * run, count)):
            slot = _digit(keys[at], shift, digits) * runs + thread
            if ti.static(block > 1):  # a card does not wait for an atomic sum whose result is not used
                tally[slot] += 1
            else:
                tally[slot] = tally[slot] + 1


@Kernel
def _deal(
    block: Static,
    keys: Array,
    values: Array,
    count: Int,
    run: Int,
    shift: Int,
    digits: Int,
    places: Array,
    dealt_keys: Array,
    dealt_values: Array,
) -> None:
    ti.loop_config(block_dim=block)
    for thread in range((count + run - 1) // run):
        runs = (count + run - 1) // run
        for at in range(thread * run, ti.min((thread + 1) * run, count)):
            key, value = keys[at], values[at]
            slot = _digit(key, shift, digits) * runs + thread
            place = places[slot]
            places[slot] = place + 1
            dealt_keys[place], dealt_values[place] = key, value


class RadixSort:
    """Sorts its uint64 `keys`, each less than 2^bits, and its int32 `values` with them. Equal keys keep their order.

    A sort may swap those two arrays for others, so look them up afresh afterwards.
    """

    def __init__(self, count: int, bits: int = 64) -> None:
        backend = device.current().backend
        self._count, self._run, width = count, _SORT_RUN[backend], _DIGIT_BITS[backend]
        self._shifts, self._digits = range(0, bits, width), 1 << width
        self.keys, self.values = DeviceArray(count, np.uint64), DeviceArray(count, np.int32)
        self._spare = DeviceArray(count, np.uint64), DeviceArray(count, np.int32)
        self._tally = DeviceArray(self._digits * -(-count // self._run), np.int32)
        self._scan = Scan(self._tally.size)

    def __call__(self) -> None:
        for shift in self._shifts:
            plan = (self._count, self._run, shift, self._digits, self._tally)
            _count_digits(_block(), self.keys, *plan)
            self._scan(self._tally)
            _deal(_block(), self.keys, self.values, *plan, *self._spare)
            (self.keys, self.values), self._spare = self._spare, (self.keys, self.values)
