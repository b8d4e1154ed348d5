"""Tensor kernels whose cells are independent. A thread takes several, so that their loads are in flight together."""

import taichi as ti

from simloupe.kernels.annotations import Array, Float, Int, Static, Value, func, traced
from simloupe.kernels.launch import Kernel, costing
from simloupe.kernels.threads import LaunchShape, shape_for, threads
from simloupe.kernels.values import gathered, held, lane_numbers, quotient


def tuned_shape() -> LaunchShape:
    return shape_for(cuda=LaunchShape(4, 256, 4096), cpu=LaunchShape(8, 512))


@func
def _strip(lanes: Static, item: Value, columns: Value) -> Value:
    """The first row, and the column, of a thread's cells, which lie one above another."""
    band = quotient(item, columns)
    return band * lanes, item - band * columns


@costing(lambda rows, columns: (4 * rows * columns, 8 * rows * columns))
@Kernel
def stencil(tier: Static, shape: Static, x: Array, out: Array, rows: Int, columns: Int) -> None:
    ti.loop_config(block_dim=shape.block)
    for thread in range(threads(shape, (rows + shape.lanes - 1) // shape.lanes * columns)):
        item = thread
        while item < (rows + shape.lanes - 1) // shape.lanes * columns:
            top, column = _strip(shape.lanes, item, columns)
            row = top - 1 + lane_numbers(shape.lanes + 2)
            at = ti.min(ti.max(row, 0), rows - 1) * columns + column
            middle = gathered(x, at)
            middle = ti.select(ti.cast(row, ti.u32) < ti.cast(rows, ti.u32), middle, 0.0)
            before, after = ti.min(column, 1), ti.min(columns - 1 - column, 1)
            left = [x[at[lane + 1] - before] for lane in ti.static(range(shape.lanes))]
            right = [x[at[lane + 1] + after] for lane in ti.static(range(shape.lanes))]
            for lane in ti.static(range(shape.lanes)):
                total = (middle[lane] + middle[lane + 2]) + ti.select(before, left[lane], 0.0)
                if top + lane < rows:
                    out[at[lane + 1]] = tier.mul(total + ti.select(after, right[lane], 0.0), 0.25)
            item += shape.stride


@costing(lambda rows, columns: (24 * rows * columns, 8 * rows * columns))
@Kernel
def warp2d(
    tier: Static,
    shape: Static,
    x: Array,
    out: Array,
    rows: Int,
    columns: Int,
    ca: Float,
    sa: Float,
    tx: Float,
    ty: Float,
) -> None:
    ti.loop_config(block_dim=shape.block)
    for thread in range(threads(shape, (rows + shape.lanes - 1) // shape.lanes * columns)):
        item = thread
        while item < (rows + shape.lanes - 1) // shape.lanes * columns:
            top, column = _strip(shape.lanes, item, columns)
            row = ti.min(top + lane_numbers(shape.lanes), rows - 1)
            place = (ti.cast(column, ti.f32), ti.cast(row, ti.f32))
            across = ti.min(ti.max(tier.dot(place, (ca, sa)) + tx, 0.0), columns - 1.0)
            down = ti.min(ti.max(tier.dot(place, (-sa, ca)) + ty, 0.0), rows - 1.0)
            left, upper = ti.cast(across, ti.i32), ti.cast(down, ti.i32)
            at, right = upper * columns + left, ti.min(columns - 1 - left, 1)
            below = at + ti.min(rows - 1 - upper, 1) * columns
            cells = (at, at + right, below, below + right)
            corners = [gathered(x, cells[corner]) for corner in ti.static(range(4))]
            high = corners[0] + tier.mul(corners[1] - corners[0], across - left)
            low = corners[2] + tier.mul(corners[3] - corners[2], across - left)
            value = high + tier.mul(low - high, down - upper)
            for lane in ti.static(range(shape.lanes)):
                out[row[lane] * columns + column] = value[lane]
            item += shape.stride


@traced
def _tanh(tier: Static, x: Value) -> Value:
    """The fast form is Lambert's continued fraction: as good as float32 up to 2, and within 1e-4 beyond."""
    if tier.exact:
        return ti.tanh(x)
    x = held(ti.min(ti.max(x, -4.97), 4.97))
    square = held(x * x)
    return tier.div(
        x * (135135 + square * (17325 + square * (378 + square))),
        135135 + square * (62370 + square * (3150 + square * 28)),
    )


@costing(lambda count: (12 * count, 8 * count))
@Kernel
def ewchain(tier: Static, shape: Static, x: Array, out: Array, count: Int) -> None:
    ti.loop_config(block_dim=shape.block)
    for thread in range(threads(shape, (count + 32 * shape.lanes - 1) // (32 * shape.lanes) * 32)):
        item = thread
        while (item & -32) * shape.lanes < count:  # 32 neighbouring threads read neighbouring values
            at = ti.min((item & -32) * shape.lanes + (item & 31) + 32 * lane_numbers(shape.lanes), count - 1)
            given = gathered(x, at)
            value = given
            for _ in range(4):
                value = _tanh(tier, tier.mul(value, value) + given)
            for lane in ti.static(range(shape.lanes)):
                out[at[lane]] = value[lane]
            item += shape.stride
