"""Softmax and the norms, which each reduce a row and then rescale it.

A row is summed in a fixed order, which is part of the result: column c goes to partial sum c mod 256, and those are
then added in neighbouring pairs. On CUDA a block takes a row, and reads it again from its cache for each pass.
"""

from collections.abc import Callable

import taichi as ti

from simloupe.kernels import device
from simloupe.kernels.annotations import Array, Int, Static, Value, func, traced
from simloupe.kernels.launch import Kernel, costing
from simloupe.kernels.tiers import Tier
from simloupe.kernels.values import filled, gathered, held, lane_numbers

_PARTIALS, _WARP, _CPU_LANES = 256, 32, 8
_BLOCKS = 4096
_EPSILON = 1e-5
_LEAST = -3e38


@traced
def _combined(largest: bool, a: Value, b: Value) -> Value:
    return held(ti.max(a, b) if largest else a + b)


@traced
def _in_pairs(largest: bool, values: list[Value]) -> Value:
    while len(values) > 1:
        values = [_combined(largest, *values[at : at + 2]) for at in range(0, len(values), 2)]
    return values[0]


@traced
def _itself(tier: Tier, value: Value, centre: Value) -> Value:
    return value


@traced
def _squared(tier: Tier, value: Value, centre: Value) -> Value:
    offset = held(value - centre)
    return tier.mul(offset, offset)


@traced
def _exponential(tier: Tier, value: Value, centre: Value) -> Value:
    return ti.exp(value - centre)


@func
def _partials(tier: Static, largest: Static, term: Static, row: Static, first: Value, centre: Value) -> Value:
    """`row` is the input, where the row starts in it, its length, and its passes of 256 columns."""
    nothing = _LEAST if ti.static(largest) else 0.0
    total = filled(first.n, nothing)
    for turn in range(row[3]):
        column = first + turn * _PARTIALS
        value = term(tier, gathered(row[0], row[1] + ti.min(column, row[2] - 1)), centre)
        total = _combined(largest, total, ti.select(column < row[2], value, nothing))
    return total


@func
def _reduced_by_block(
    tier: Static, largest: Static, term: Static, row: Static, member: Value, shared: Static, centre: Value
) -> Value:
    total = _partials(tier, largest, term, row, ti.Vector([member]), centre)[0]
    for distance in ti.static((1, 2, 4, 8, 16)):
        other = ti.simt.warp.shfl_xor_i32(ti.u32(0xFFFFFFFF), ti.bit_cast(total, ti.i32), distance)
        total = _combined(largest, total, ti.bit_cast(other, ti.f32))
    shared[member >> 5] = total
    ti.simt.block.sync()
    total = _in_pairs(largest, [shared[warp] for warp in ti.static(range(_PARTIALS // _WARP))])
    ti.simt.block.sync()
    return total


@func
def _reduced_by_thread(
    tier: Static, largest: Static, term: Static, row: Static, member: Value, shared: Static, centre: Value
) -> Value:
    groups = filled(_PARTIALS // _CPU_LANES, 0.0)
    for group in range(groups.n):
        sums = _partials(tier, largest, term, row, group * _CPU_LANES + lane_numbers(_CPU_LANES), centre)
        groups[group] = _in_pairs(largest, [sums[lane] for lane in ti.static(range(_CPU_LANES))])
    return _in_pairs(largest, [groups[group] for group in ti.static(range(groups.n))])


@func
def _normalise(
    tier: Static,
    kind: Static,
    reduced: Static,
    lanes: Static,
    row: Static,
    out: Static,
    gains: Value,
    member: Value,
    shared: Static,
) -> None:
    centre, scale, columns = 0.0, 0.0, ti.cast(row[2], ti.f32)
    if ti.static(kind == "softmax"):
        centre = reduced(tier, True, _itself, row, member, shared, 0.0)
        scale = tier.div(1.0, reduced(tier, False, _exponential, row, member, shared, centre))
    else:
        if ti.static(kind == "layernorm"):
            centre = tier.div(reduced(tier, False, _itself, row, member, shared, 0.0), columns)
        variance = tier.div(reduced(tier, False, _squared, row, member, shared, centre), columns)
        scale = tier.div(1.0, tier.sqrt(variance + _EPSILON))
    stride = ti.static(_PARTIALS if lanes == 1 else lanes)
    for turn in range(row[3] * (_PARTIALS // stride)):
        column = ti.min(member + turn * stride + lane_numbers(lanes), row[2] - 1)
        value = gathered(row[0], row[1] + column)
        if ti.static(kind == "softmax"):
            value = tier.mul(_exponential(tier, value, centre), scale)
        else:
            value = tier.mul(tier.mul(value - centre, scale), gathered(row[0], gains + column))
            if ti.static(kind == "layernorm"):
                value = value + gathered(row[0], gains + row[2] + column)
        for lane in ti.static(range(lanes)):
            out[row[1] + column[lane]] = value[lane]


@costing(lambda rows, columns: (5 * rows * columns, 8 * rows * columns))
@Kernel
def normalise_rows(tier: Static, kind: Static, turns: Static, x: Array, out: Array, rows: Int, columns: Int) -> None:
    """`x` holds the rows, then gamma, then beta. A fixed number of turns lets the compiler overlap their loads."""
    if ti.static(_on_cuda()):
        ti.loop_config(block_dim=_PARTIALS)
        for thread in range(_BLOCKS * _PARTIALS):
            shared = ti.simt.block.SharedArray((_PARTIALS // _WARP,), ti.f32)
            at, member = thread // _PARTIALS, thread % _PARTIALS
            while at < rows:
                _normalise(
                    tier,
                    kind,
                    _reduced_by_block,
                    1,
                    (x, at * columns, columns, turns),
                    out,
                    rows * columns,
                    member,
                    shared,
                )
                at += _BLOCKS
    else:
        ti.loop_config(block_dim=8)
        for at in range(rows):
            _normalise(
                tier, kind, _reduced_by_thread, _CPU_LANES, (x, at * columns, columns, turns), out, rows * columns, 0, 0
            )


@traced
def _on_cuda() -> bool:
    return device.current().is_cuda


def launcher(tier: Tier, kind: str, x: Array, out: Array, rows: int, columns: int) -> Callable[[], None]:
    turns = -(-columns // _PARTIALS)
    return lambda: normalise_rows(tier, kind, turns, x, out, rows, columns)
