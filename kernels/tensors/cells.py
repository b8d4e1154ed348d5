"""Tensor kernels whose cells are independent. A thread takes several, so that their loads are in flight together."""

import taichi as ti
from taichi.math import clamp

from simloupe.kernels.annotations import Array, Float, Int, Static, Value
from simloupe.kernels.lanes import gathered, lane_numbers, quotient
from simloupe.kernels.launch import costing
from simloupe.kernels.threads import LaunchShape, shape_for, threads
from simloupe.kernels.tiers import is_exact


def tuned_shape() -> LaunchShape:
    return shape_for(cuda=LaunchShape(4, 256, 4096), cpu=LaunchShape(8, 512))


@ti.func
def _strip(lanes: Static, item: Value, columns: Value) -> Value:
    """The first row, and the column, of a thread's cells, which lie one above another."""
    band = quotient(item, columns)
    return band * lanes, item - band * columns


@costing(lambda rows, columns: (4 * rows * columns, 8 * rows * columns))
@ti.kernel
def stencil(shape: Static, x: Array, out: Array, rows: Int, columns: Int) -> None:
    ti.loop_config(block_dim=shape.block)
    for thread in range(threads(shape, (rows + shape.lanes - 1) // shape.lanes * columns)):
        item = thread
        while item < (rows + shape.lanes - 1) // shape.lanes * columns:
            top, column = _strip(shape.lanes, item, columns)
            row = top - 1 + lane_numbers(shape.lanes + 2)
            at = clamp(row, 0, rows - 1) * columns + column
            middle = gathered(x, at)
            middle = ti.select(ti.cast(row, ti.u32) < ti.cast(rows, ti.u32), middle, 0.0)
            before, after = ti.min(column, 1), ti.min(columns - 1 - column, 1)
            left = [x[at[lane + 1] - before] for lane in ti.static(range(shape.lanes))]
            right = [x[at[lane + 1] + after] for lane in ti.static(range(shape.lanes))]
            for lane in ti.static(range(shape.lanes)):
                total = (middle[lane] + middle[lane + 2]) + ti.select(before, left[lane], 0.0)
                if top + lane < rows:
                    out[at[lane + 1]] = (total + ti.select(after, right[lane], 0.0)) * 0.25
            item += shape.stride


@ti.dataclass
class Affine:
    """A scaled rotation, by its cosine and sine, and then a shift."""

    ca: Float
    sa: Float
    tx: Float
    ty: Float


@costing(lambda rows, columns: (24 * rows * columns, 8 * rows * columns))
@ti.kernel
def warp2d(shape: Static, x: Array, out: Array, rows: Int, columns: Int, warp: Affine) -> None:
    ti.loop_config(block_dim=shape.block)
    for thread in range(threads(shape, (rows + shape.lanes - 1) // shape.lanes * columns)):
        item = thread
        while item < (rows + shape.lanes - 1) // shape.lanes * columns:
            top, column = _strip(shape.lanes, item, columns)
            row = ti.min(top + lane_numbers(shape.lanes), rows - 1)
            across = clamp(column * warp.ca + row * warp.sa + warp.tx, 0.0, columns - 1.0)
            down = clamp(row * warp.ca - column * warp.sa + warp.ty, 0.0, rows - 1.0)
            left, upper = int(across), int(down)
            at, right = upper * columns + left, ti.min(columns - 1 - left, 1)
            below = at + ti.min(rows - 1 - upper, 1) * columns
            a, b, c, d = gathered(x, at), gathered(x, at + right), gathered(x, below), gathered(x, below + right)
            high, low = a + (b - a) * (across - left), c + (d - c) * (across - left)
            value = high + (low - high) * (down - upper)
            for lane in ti.static(range(shape.lanes)):
                out[row[lane] * columns + column] = value[lane]
            item += shape.stride


@ti.func
def _tanh(x: Value) -> Value:
    """The fast form is Lambert's continued fraction: as good as float32 up to 2, and within 1e-4 beyond."""
    if ti.static(is_exact()):
        return ti.tanh(x)
    else:
        x = clamp(x, -4.97, 4.97)
        square = x * x
        above = x * (135135 + square * (17325 + square * (378 + square)))
        return above / (135135 + square * (62370 + square * (3150 + square * 28)))


@costing(lambda count: (12 * count, 8 * count))
@ti.kernel
def ewchain(shape: Static, x: Array, out: Array, count: Int) -> None:
    ti.loop_config(block_dim=shape.block)
    for thread in range(threads(shape, (count + 32 * shape.lanes - 1) // (32 * shape.lanes) * 32)):
        item = thread
        while (item & -32) * shape.lanes < count:  # 32 neighbouring threads read neighbouring values
            at = ti.min((item & -32) * shape.lanes + (item & 31) + 32 * lane_numbers(shape.lanes), count - 1)
            given = gathered(x, at)
            value = given
            for _ in range(4):
                value = _tanh(value * value + given)
            for lane in ti.static(range(shape.lanes)):
                out[at[lane]] = value[lane]
            item += shape.stride
