"""Softmax and the norms, which each reduce a row and then rescale it.

A row is summed in a fixed order, which is part of the result: column c goes to partial sum c mod 256, and those are
then added in neighbouring pairs. On CUDA a block takes a row, and holds it in registers.
"""

from typing import NamedTuple

import taichi as ti

from simloupe.kernels.annotations import Array, Int, Static, Value
from simloupe.kernels.device import on_cuda
from simloupe.kernels.internals import held, local_object, uninitialised
from simloupe.kernels.lanes import filled, gathered, lane_numbers, load, quotient, store
from simloupe.kernels.launch import costing
from simloupe.kernels.threads import LaunchShape, shape_for

_PARTIALS, _WARP = 256, 32
_EPSILON = 1e-5
_LEAST = -3e38


class RowForm(NamedTuple):
    """What the kernel is compiled for. A fixed number of turns lets the compiler overlap their loads."""

    kind: str
    turns: int  # of 256 columns
    ragged: bool  # the last turn is a short one
    lanes: int
    block: int

    @classmethod
    def of(cls, kind: str, columns: int) -> "RowForm":
        shape = shape_for(cuda=LaunchShape(2, _PARTIALS), cpu=LaunchShape(8, 8))
        lanes = 1 << shape.lanes.bit_length() - 1  # pairs need a power of two, and a block holds every partial sum
        block = _PARTIALS // lanes if on_cuda() else shape.block
        return cls(kind, -(-columns // _PARTIALS), bool(columns % _PARTIALS), lanes, block)

    @property
    def unrolled(self) -> int:
        """Turns. A register cannot be chosen at run time."""
        return self.turns if on_cuda() else 1


@ti.func
def _combined(term: Static, a: Value, b: Value) -> Value:
    return ti.max(a, b) if ti.static(term == "max") else a + b


@ti.func
def _in_pairs(term: Static, values: Value) -> Value:
    if ti.static(values.n == 1):
        return values[0]
    else:
        return _in_pairs(term, _combined(term, values[0 : values.n : 2], values[1 : values.n : 2]))


@local_object
class _Row:
    """One thread's view of the row that its block works on. `member` is the thread's place in its block."""

    def __init__(self, form: RowForm, x: Array, out: Array, number: Value, columns: Value, member: Value) -> None:
        self.form, self.x, self.out, self.member = form, x, out, member
        self.columns = columns if form.ragged else form.turns * _PARTIALS
        self.start = held(number * self.columns)
        self._held = uninitialised(ti.f32, form.turns * form.lanes) if on_cuda() else None

    @ti.func
    def within(self, column: Value) -> Value:
        return ti.min(column, self.columns - 1) if ti.static(self.form.ragged) else column

    @ti.func
    def hold(self) -> None:
        form = ti.static(self.form)
        for turn in ti.static(range(form.turns * on_cuda())):
            column = turn * _PARTIALS + self.member * form.lanes + lane_numbers(form.lanes)
            store(self._held, turn * form.lanes, gathered(self.x, self.start + self.within(column)))

    @ti.func
    def values(self, turn: Value, column: Value) -> Value:
        if ti.static(on_cuda()):
            return load(self._held, turn * self.form.lanes, self.form.lanes)
        else:
            return gathered(self.x, self.start + self.within(column))

    @ti.func
    def keep(self, turn: Value, column: Value, value: Value) -> None:
        """In the registers, in place of the row's own, or on the CPU in `out`."""
        if ti.static(on_cuda()):
            store(self._held, turn * self.form.lanes, value)
        else:
            self.put(column, value)

    @ti.func
    def put(self, column: Value, value: Value) -> None:
        at = self.start + self.within(column)
        for lane in ti.static(range(self.form.lanes)):
            self.out[at[lane]] = value[lane]


@ti.func
def _partials(form: Static, term: Static, row: Static, group: Value, centre: Value) -> Value:
    """A group of neighbouring partial sums, as one. They are of x − centre, its square or its exponential."""
    nothing = ti.static(_LEAST if term == "max" else 0.0)
    total = filled(form.lanes, nothing)
    for first in range(form.turns // form.unrolled):
        for later in ti.static(range(form.unrolled)):
            turn = first + later
            column = turn * _PARTIALS + group * form.lanes + lane_numbers(form.lanes)
            value = row.values(turn, column) - centre
            if ti.static(term == "square"):
                value *= value
            elif ti.static(term == "exp"):
                value = ti.exp(value)
                row.keep(turn, column, value)
            if ti.static(form.ragged):
                value = ti.select(column < row.columns, value, nothing)
            total = _combined(term, total, value)
    return _in_pairs(term, total)


@ti.func
def _reduced(form: Static, term: Static, row: Static, shared: Static, centre: Value) -> Value:
    if ti.static(on_cuda()):
        total = _partials(form, term, row, row.member, centre)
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
            groups[group] = _partials(form, term, row, group, centre)
        return _in_pairs(term, groups)


@ti.func
def _normalise(form: Static, row: Static, rows: Value, shared: Static) -> None:
    row.hold()
    centre, scale = 0.0, 0.0
    if ti.static(form.kind == "softmax"):
        centre = _reduced(form, "max", row, shared, 0.0)
        scale = 1 / _reduced(form, "exp", row, shared, centre)
    else:
        if ti.static(form.kind == "layernorm"):
            centre = _reduced(form, "sum", row, shared, 0.0) / row.columns
        scale = 1 / ti.sqrt(_reduced(form, "square", row, shared, centre) / row.columns + _EPSILON)
    if ti.static(form.kind == "softmax" and not on_cuda()):
        for at in range(row.start, row.start + row.columns):
            row.out[at] = row.out[at] * scale
    else:
        stride = ti.static(_PARTIALS if on_cuda() else form.lanes)
        for first in range(form.turns * (_PARTIALS // stride) // form.unrolled):
            for later in ti.static(range(form.unrolled)):
                turn = first + later
                column = turn * stride + row.member * form.lanes + lane_numbers(form.lanes)
                value, gamma = row.values(turn, column), rows * row.columns + row.within(column)
                if ti.static(form.kind == "softmax"):
                    value *= scale
                else:
                    value = (value - centre) * scale * gathered(row.x, gamma)
                    if ti.static(form.kind == "layernorm"):
                        value += gathered(row.x, gamma + row.columns)
                row.put(column, value)


@costing(lambda rows, columns: (5 * rows * columns, 8 * rows * columns))
@ti.kernel
def normalise_rows(form: Static, x: Array, out: Array, rows: Int, columns: Int) -> None:
    """`x` holds the rows, then gamma, then beta."""
    ti.loop_config(block_dim=form.block)
    for thread in range(rows * ti.static(form.block if on_cuda() else 1)):
        if ti.static(on_cuda()):
            shared = ti.simt.block.SharedArray((form.block // _WARP,), ti.f32)
            at, member = quotient(thread, form.block), thread & form.block - 1
            _normalise(form, _Row(form, x, out, at, columns, member), rows, shared)
        else:
            _normalise(form, _Row(form, x, out, thread, columns, 0), rows, None)
