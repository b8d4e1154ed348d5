"""Prefix sums and a stable radix sort. A warp takes a run of items in turn, so no result depends on timing."""

from typing import NamedTuple

import numpy as np
import taichi as ti

from simloupe.kernels import warps
from simloupe.kernels.annotations import Array, Int, Static, Value
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.device import on_cuda
from simloupe.kernels.launch import costing
from simloupe.kernels.tiers import EXACT


class _Runs(NamedTuple):
    """How the items are cut up."""

    length: int
    bits: int  # of a digit. Every run counts every digit, so a card's many short runs want narrow ones
    block: int

    @classmethod
    def here(cls) -> "_Runs":
        return cls(512, 8, 64) if on_cuda() else cls(1 << 14, 11, 1)

    def needed(self, items: int) -> int:
        return -(-items // self.length)


@ti.func
def _span(runs: Static, run: Value, count: Value) -> Value:
    """A run's first item, its end, and the steps in which a warp goes through it."""
    first = run * runs.length
    end = ti.min(first + runs.length, count)
    return first, end, (end - first + warps.size() - 1) // warps.size()


@costing(lambda count: (0, 4 * count))
@ti.kernel
def _run_totals(runs: Static, values: Array, count: Int, totals: Array) -> None:
    ti.loop_config(block_dim=runs.block)
    for thread in range((count + runs.length - 1) // runs.length * warps.size()):
        run, member = warps.place_of(thread)
        first, end, steps = _span(runs, run, count)
        total = 0
        for step in range(steps):
            at = first + step * warps.size() + member
            total += ti.select(at < end, values[ti.min(at, end - 1)], 0)
        _, totals[run] = warps.sums(total, member)


@costing(lambda count: (0, 8 * count))
@ti.kernel
def _run_prefixes(runs: Static, values: Array, count: Int, starts: Array) -> None:
    ti.loop_config(block_dim=runs.block)
    for thread in range((count + runs.length - 1) // runs.length * warps.size()):
        run, member = warps.place_of(thread)
        first, end, steps = _span(runs, run, count)
        total = ti.select(run > 0, starts[run], 0)
        for step in range(steps):
            at = first + step * warps.size() + member
            before, all_here = warps.sums(ti.select(at < end, values[ti.min(at, end - 1)], 0), member)
            if at < end:
                values[at] = total + before
            total += all_here


class Scan:
    """Replaces each of the first `count` int32 values by the sum of those before it."""

    def __init__(self, count: int) -> None:
        usual = _Runs.here()
        self._count, self._runs = count, usual._replace(length=2 * usual.length)  # two levels serve a million
        self._totals = DeviceArray(self._runs.needed(count), np.int32)
        self._scan_totals = Scan(self._totals.size) if self._totals.size > 1 else None

    def __call__(self, values: DeviceArray) -> None:
        if self._scan_totals:
            EXACT.launch(_run_totals, self._runs, values, self._count, self._totals)
            self._scan_totals(self._totals)
        EXACT.launch(_run_prefixes, self._runs, values, self._count, self._totals)


@ti.dataclass
class _Pass:
    """One pass of a sort of `count` keys, in so many `runs`, by the digit at `shift`."""

    count: Int
    runs: Int
    shift: Int


@ti.func
def _next_digit(runs: Static, by: Static, keys: Static, at: Value, member: Value) -> Value:
    """A key's digit, and how many of the warp's have it: before this member, and in all. Past the end there is none."""
    digit = int(keys[ti.min(at, by.count - 1)] >> by.shift) & (1 << runs.bits) - 1
    before, alike = warps.equals(ti.select(at < by.count, digit, 1 << runs.bits), runs.bits + 1, member)
    return digit, before, alike


@costing(lambda runs, by: (0, 8 * by["count"] + (4 << runs.bits) * by["runs"]))
@ti.kernel
def _count_digits(runs: Static, by: _Pass, keys: Array, tally: Array) -> None:
    ti.loop_config(block_dim=runs.block)
    for thread in range(by.runs * warps.size()):
        run, member = warps.place_of(thread)
        first, end, steps = _span(runs, run, by.count)
        for step in range((1 << runs.bits) // warps.size()):
            tally[(step * warps.size() + member) * by.runs + run] = 0
        warps.wait()
        for step in range(steps):
            at = first + step * warps.size() + member
            digit, before, alike = _next_digit(runs, by, keys, at, member)
            if ti.static(not on_cuda()):
                tally[digit * by.runs + run] = tally[digit * by.runs + run] + 1
            elif at < end and before == 0:
                tally[digit * by.runs + run] += alike  # a card does not wait for an atomic sum whose result is not used


@costing(lambda by: (0, 24 * by["count"]))
@ti.kernel
def _scatter(runs: Static, by: _Pass, keys: Array, values: Array, places: Array, to_keys: Array, to: Array) -> None:
    ti.loop_config(block_dim=runs.block)
    for thread in range(by.runs * warps.size()):
        run, member = warps.place_of(thread)
        first, end, steps = _span(runs, run, by.count)
        for step in range(steps):
            at = first + step * warps.size() + member
            key, value = keys[ti.min(at, end - 1)], values[ti.min(at, end - 1)]
            digit, before, alike = _next_digit(runs, by, keys, at, member)
            place = places[digit * by.runs + run]
            warps.wait()
            if at < end:
                if before == 0:
                    places[digit * by.runs + run] = place + alike
                to_keys[place + before], to[place + before] = key, value
            warps.wait()


class RadixSort:
    """Sorts its uint64 `keys`, and its int32 `values` with them. Equal keys keep their order."""

    def __init__(self, count: int) -> None:
        self._count, self._runs = count, _Runs.here()
        self.keys, self.values = DeviceArray(count, np.uint64), DeviceArray(count, np.int32)
        self._spare = DeviceArray(count, np.uint64), DeviceArray(count, np.int32)
        self._tally = DeviceArray(self._runs.needed(count) << self._runs.bits, np.int32)
        self._scan = Scan(self._tally.size)

    def __call__(self) -> None:
        runs, source, target = self._runs, (self.keys, self.values), self._spare
        for shift in range(0, 64, runs.bits):  # an even number of passes, which ends where it began
            by = {"count": self._count, "runs": runs.needed(self._count), "shift": shift}
            EXACT.launch(_count_digits, runs, by, source[0], self._tally)
            self._scan(self._tally)
            EXACT.launch(_scatter, runs, by, *source, self._tally, *target)
            source, target = target, source
