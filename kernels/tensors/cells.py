"""Tensor kernels whose cells are independent. A thread takes several, so that their loads are in flight together."""

import taichi as ti
from taichi.math import clamp

from simloupe.kernels.annotations import Array, Float, Int, Static, Value
from simloupe.kernels.device import on_cuda
from simloupe.kernels.lanes import gathered, lane_numbers, load, quotient, store
from simloupe.kernels.launch import costing
from simloupe.kernels.threads import LaunchShape, shape_for
from simloupe.kernels.tiers import is_exact

_TREAD, _RISE = 8, 3  # a staircase with the slope of the classic turn, whose treads are whole sectors of memory


def tuned_shape(lanes_on_cuda: int = 4) -> LaunchShape:
    return shape_for(cuda=LaunchShape(lanes_on_cuda, 512 // lanes_on_cuda), cpu=LaunchShape(8, 512))


@ti.func
def _covering(cells: Value, each: Static) -> Value:
    return quotient(cells + each - 1, each)


def neighbours(columns: int) -> int:
    """How many cells of a row one thread takes. A card loads four at once, if every row begins at such a four."""
    return 4 if on_cuda() and columns % 4 == 0 else 1


@costing(lambda rows, columns: (4 * rows * columns, 8 * rows * columns))
@ti.kernel
def stencil(shape: Static, across: Static, x: Array, out: Array, rows: Int, columns: Int) -> None:
    """A thread takes a strip of cells: `across` wide, and `lanes` high."""
    ti.loop_config(block_dim=shape.block)
    for item in range(_covering(rows, shape.lanes) * quotient(columns, across)):
        strips = quotient(columns, across)
        band = quotient(item, strips)
        strip, row = item - band * strips, band * shape.lanes - 1 + lane_numbers(shape.lanes + 2)
        at = (clamp(row, 0, rows - 1) * strips + strip) * across
        inside = ti.cast(row, ti.u32) < ti.cast(rows, ti.u32)
        middle = [ti.select(inside[k], load(x, at[k], across), 0.0) for k in ti.static(range(shape.lanes + 2))]
        before, after = ti.min(strip, 1), ti.min(strips - 1 - strip, 1)
        left = ti.select(before, gathered(x, at[1 : shape.lanes + 1] - before), 0.0)
        right = ti.select(after, gathered(x, at[1 : shape.lanes + 1] + (across - 1 + after)), 0.0)
        for lane in ti.static(range(shape.lanes)):
            line = ti.types.vector(across + 2, float)(left[lane], middle[lane + 1], right[lane])
            total = middle[lane] + middle[lane + 2] + line[0:across] + line[2 : across + 2]
            if inside[lane + 1]:
                store(out, at[lane + 1], total * 0.25)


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
    """On a card 32 neighbouring threads take a staircase of cells, which is turned into only a few rows of `x`.

    `x` must go on for a row and a cell more. What lies beyond an edge has no weight.
    """
    width, height = ti.static((32, shape.block // 32) if on_cuda() else (1, 1))
    climb = ti.static((width - 1) // _TREAD * _RISE)
    ti.loop_config(block_dim=shape.block)
    for item in range(_covering(rows + climb, shape.lanes * height) * _covering(columns, width) * (width * height)):
        patch, patches = quotient(item, width * height), _covering(columns, width)
        band, member, line = quotient(patch, patches), item & width - 1, quotient(item, width) & height - 1
        column = ti.min((patch - band * patches) * width + member, columns - 1)
        top = band * shape.lanes * height + line + quotient(member, _TREAD) * _RISE - climb
        row = clamp(top + lane_numbers(shape.lanes) * height, 0, rows - 1)
        across = clamp(column * warp.ca + row * warp.sa + warp.tx, 0.0, columns - 1.0)
        down = clamp(row * warp.ca - column * warp.sa + warp.ty, 0.0, rows - 1.0)
        left, upper = int(across), int(down)
        at = upper * columns + left
        a, b, c, d = gathered(x, at), gathered(x, at + 1), gathered(x, at + columns), gathered(x, at + columns + 1)
        high, low = a + (b - a) * (across - left), c + (d - c) * (across - left)
        value = high + (low - high) * (down - upper)
        for lane in ti.static(range(shape.lanes)):
            out[row[lane] * columns + column] = value[lane]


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
    for item in range(_covering(count, 32 * shape.lanes) * 32):  # 32 neighbouring threads read neighbouring values
        at = ti.min((item & -32) * shape.lanes + (item & 31) + 32 * lane_numbers(shape.lanes), count - 1)
        given = gathered(x, at)
        value = given
        for _ in range(4):
            value = _tanh(value * value + given)
        for lane in ti.static(range(shape.lanes)):
            out[at[lane]] = value[lane]
