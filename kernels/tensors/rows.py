"""Softmax and the norms, which each reduce a row and then rescale it.

A row is summed in a fixed order, which is part of the result: column c goes to partial sum c mod 256, and those are
then added in neighbouring pairs. On CUDA a block takes a row, and reads it again from its cache for each pass.
"""

from typing import NamedTuple

import taichi as ti

from simloupe.kernels.annotations import Array, Int, Static, Value
from simloupe.kernels.device import on_cuda
from simloupe.kernels.lanes import filled, gathered, lane_numbers, load
from simloupe.kernels.launch import costing
from simloupe.kernels.threads import LaunchShape, shape_for

_PARTIALS, _WARP = 256, 32
_EPSILON = 1e-5
_LEAST = -3e38


class RowForm(NamedTuple):
    """What the kernel is compiled for. A fixed number of turns lets the compiler overlap their loads."""

    kind: str
    turns: int  # of 256 columns
    lanes: int
    block: int
    blocks: int

    @classmethod
    def of(cls, kind: str, columns: int) -> "RowForm":
        shape = shape_for(cuda=LaunchShape(1, _PARTIALS, 4096), cpu=LaunchShape(8, 8))
        lanes = 1 << shape.lanes.bit_length() - 1  # pairs need a power of two, and a block holds every partial sum
        return cls(
            kind, -(-columns // _PARTIALS), lanes, _PARTIALS // lanes if on_cuda() else shape.block, shape.blocks
        )


@ti.dataclass
class _Row:
    """One thread's view of the row that its block works on."""

    start: Int
    columns: Int
    member: Int  # the thread's place in its block


@ti.func
def _combined(term: Static, a: Value, b: Value) -> Value:
    return ti.max(a, b) if ti.static(term == "max") else a + b


@ti.func
def _in_pairs(term: Static, values: Value) -> Value:
    if ti.static(values.n == 1):
        return values[0]
    else:
        return _in_pairs(term, _combined(term, values[0 : values.n : 2], values[1 : values.n : 2]))


@ti.func
def _partials(form: Static, term: Static, x: Static, out: Static, row: Value, group: Value, centre: Value) -> Value:
    """A group of neighbouring partial sums, as one. They are of x − centre, its square or its exponential."""
    nothing = ti.static(_LEAST if term == "max" else 0.0)
    total = filled(form.lanes, nothing)
    for turn in range(form.turns):
        column = turn * _PARTIALS + group * form.lanes + lane_numbers(form.lanes)
        value = gathered(x, row.start + ti.min(column, row.columns - 1)) - centre
        if ti.static(term == "square"):
            value *= value
        elif ti.static(term == "exp"):
            value = ti.exp(value)
            for lane in ti.static(range(0 if on_cuda() else form.lanes)):  # the CPU would rather keep it than redo it
                out[row.start + ti.min(column[lane], row.columns - 1)] = value[lane]
        total = _combined(term, total, ti.select(column < row.columns, value, nothing))
    return _in_pairs(term, total)


@ti.func
def _reduced(form: Static, term: Static, x: Static, out: Static, row: Value, shared: Static, centre: Value) -> Value:
    if ti.static(on_cuda()):
        total = _partials(form, term, x, out, row, row.member, centre)
        for distance in ti.static((1, 2, 4, 8, 16)):
            other = ti.simt.warp.shfl_xor_i32(ti.u32(0xFFFFFFFF), ti.bit_cast(total, ti.i32), distance)
            total = _combined(term, total, ti.bit_cast(other, ti.f32))
        shared[row.member >> 5] = total
        ti.simt.block.sync()
        total = _in_pairs(term, load(shared, 0, form.block // _WARP))
        ti.simt.block.sync()
        return total
    else:
        groups = filled(_PARTIALS // form.lanes, 0.0)
        for group in range(groups.n):
            groups[group] = _partials(form, term, x, out, row, group, centre)
        return _in_pairs(term, groups)


@ti.func
def _normalise(form: Static, x: Static, out: Static, row: Value, gamma: Value, shared: Static) -> None:
    centre, scale = 0.0, 0.0
    if ti.static(form.kind == "softmax"):
        centre = _reduced(form, "max", x, out, row, shared, 0.0)
        scale = 1 / _reduced(form, "exp", x, out, row, shared, centre)
    else:
        if ti.static(form.kind == "layernorm"):
            centre = _reduced(form, "sum", x, out, row, shared, 0.0) / row.columns
        scale = 1 / ti.sqrt(_reduced(form, "square", x, out, row, shared, centre) / row.columns + _EPSILON)
    if ti.static(form.kind == "softmax" and not on_cuda()):
        for at in range(row.start, row.start + row.columns):
            out[at] = out[at] * scale
    else:
        stride = ti.static(_PARTIALS if on_cuda() else form.lanes)
        for turn in range(form.turns * (_PARTIALS // stride)):
            column = ti.min(turn * stride + row.member * form.lanes + lane_numbers(form.lanes), row.columns - 1)
            value = gathered(x, row.start + column) - centre
            if ti.static(form.kind == "softmax"):
                value = ti.exp(value) * scale
            else:
                value = value * scale * gathered(x, gamma + column)
                if ti.static(form.kind == "layernorm"):
                    value += gathered(x, gamma + row.columns + column)
            for lane in ti.static(range(form.lanes)):
                out[row.start + column[lane]] = value[lane]


@costing(lambda rows, columns: (5 * rows * columns, 8 * rows * columns))
@ti.kernel
def normalise_rows(form: Static, x: Array, out: Array, rows: Int, columns: Int) -> None:
    """`x` holds the rows, then gamma, then beta."""
    ti.loop_config(block_dim=form.block)
    for thread in range(form.blocks * form.block if ti.static(on_cuda()) else rows):
        if ti.static(on_cuda()):
            shared = ti.simt.block.SharedArray((form.block // _WARP,), ti.f32)
            at, member = thread // form.block, thread % form.block
            while at < rows:
                _normalise(form, x, out, _Row(at * columns, columns, member), rows * columns, shared)
                at += form.blocks
        else:
            _normalise(form, x, out, _Row(thread * columns, columns, 0), rows * columns, None)
