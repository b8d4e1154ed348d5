"""Rays that travel together, through one tile of the picture.

A packet takes every branch as one. On CUDA it is a warp, and each thread holds one lane. On the CPU it is one thread,
and each piece of arithmetic is a loop over its lanes. LLVM vectorises such loops reliably, and they compile as quickly
as scalar code does.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import taichi as ti
from numpy.typing import NDArray

from simloupe.kernels.annotations import Int2, Static, Value, Vec3
from simloupe.kernels.device import on_cuda
from simloupe.kernels.internals import (
    Lanes,
    assign,
    compile_time,
    element,
    is_vector,
    local_object,
    parts,
    uninitialised,
)
from simloupe.kernels.lanes import load, quotient, store
from simloupe.kernels.threads import LaunchShape, shape_for

_WARP = 32


@ti.dataclass
class Pinhole:
    """The ray through the film's point (u, v) is u·right + v·up + forward. `sun` is the unit vector towards it."""

    eye: Vec3
    right: Vec3
    up: Vec3
    forward: Vec3
    sun: Vec3


def tuned_shape() -> LaunchShape:
    return shape_for(cuda=LaunchShape(1, 64), cpu=LaunchShape(32, 8))


@ti.func
def least(a: Value, b: Value) -> Value:
    """Careless of NaN, which makes it one instruction on the CPU where `ti.min` is three."""
    return ti.min(a, b) if ti.static(on_cuda()) else ti.select(a < b, a, b)


@ti.func
def greatest(a: Value, b: Value) -> Value:
    return ti.max(a, b) if ti.static(on_cuda()) else ti.select(a > b, a, b)


@ti.func
def saturated(value: Value) -> Value:
    return least(greatest(value, 0.0), 1.0)


@ti.func
def mix(a: Value, b: Value, share: Value) -> Value:
    """With one product, where Taichi's has two."""
    return a + (b - a) * share


@ti.func
def length(vector: Value) -> Value:
    """`norm` would spend an instruction on adding zero."""
    return ti.sqrt(vector.norm_sqr())


def _cell(array: Value, row: Value, lane: Value) -> Value:
    return element(array, row, lane) if len(array.get_shape()) == 2 else element(array, lane)


def column(array: Value, first: Value, lane: Value, count: int) -> Value:
    """One lane's number, or its vector, from some rows of a packet's array."""
    cells = [_cell(array, first + row, lane) for row in range(count)]
    return ti.Vector(cells) if count > 1 else cells[0]


def set_column(array: Value, first: Value, lane: Value, value: Value) -> None:
    for row, part in enumerate(parts(value) if is_vector(value) else [value]):
        assign(_cell(array, first + row, lane), part)


@compile_time
def _call(function: Callable[[Value], None], lane: Value) -> None:
    function(lane)


class Tiling:
    """How a picture is cut into packets, and a packet into threads."""

    def __init__(self, shape: LaunchShape) -> None:
        self.threads, self.lanes = (_WARP, 1) if on_cuda() else (1, Lanes(shape.lanes))
        self.rays = self.threads * self.lanes
        self.width = 8 if self.rays % 8 == 0 else self.rays
        self.height = self.rays // self.width

    def packets(self, columns: int, rows: int) -> int:
        return -(-columns // self.width) * -(-rows // self.height)

    def rays_of(self, span: tuple[int, int]) -> tuple[int, int]:
        """The range of rays in a span of threads, with those beyond the picture's edge."""
        return span[0] * int(self.lanes), span[1] * int(self.lanes)

    def cells_of(self, rays: NDArray[np.int64], size: tuple[int, int]) -> NDArray[np.int64]:
        """Of those that are within the picture."""
        packet, ray = np.divmod(rays, self.rays)
        band, tile = np.divmod(packet, -(-size[0] // self.width))
        row, column = band * self.height + ray // self.width, tile * self.width + ray % self.width
        return np.asarray((row * size[0] + column)[(row < size[1]) & (column < size[0])])

    def pixels_in(self, span: tuple[int, int], size: tuple[int, int]) -> float:
        """A span's share of them."""
        return size[0] * size[1] * (span[1] - span[0]) / (self.packets(*size) * self.threads)


@local_object
class Packet(Tiling):
    """One thread's share of a picture of `size` columns and rows."""

    def __init__(self, shape: LaunchShape, thread: Value, size: Value) -> None:
        super().__init__(shape)
        self.size, self._thread = size, thread

    @compile_time
    def array(self, *rows: int, kind: Any = ti.f32) -> Value:
        """A number for each lane, or a column of them."""
        return uninitialised(kind, *rows, self.lanes)

    @ti.func
    def in_each_lane(self, function: Static) -> None:
        for lane in range(self.lanes):
            _call(function, lane)

    @ti.func
    def place(self, lane: Value) -> Value:
        """A lane's column and row, which may lie beyond the picture's edge."""
        tile, across = quotient(self._thread, self.threads), quotient(self.size.x + (self.width - 1), self.width)
        ray = self._thread - tile * self.threads + lane
        band, down = quotient(tile, across), quotient(ray, self.width)
        return Int2((tile - band * across - down) * self.width + ray, band * self.height + down)

    @ti.func
    def pixel(self, lane: Value) -> Value:
        """A lane that is beyond the edge repeats the nearest pixel."""
        return ti.min(self.place(lane), self.size - 1)

    @ti.func
    def cell(self, lane: Value) -> Value:
        across, down = self.pixel(lane)
        return down * self.size.x + across

    @ti.func
    def transfer(self, planes: Static, first: Value, array: Static, storing: Static) -> None:
        """Between each row of an array and a plane of the picture. Lanes beyond the edge store nothing."""
        corner, cells = self.place(0), self.size.x * self.size.y
        in_runs = (corner + Int2(self.width, self.height) <= self.size).all() if ti.static(self.lanes > 1) else 0
        if in_runs:
            for row in range(array.n * self.height):
                plane, down = quotient(row, self.height), row - quotient(row, self.height) * self.height
                start = (first + plane) * cells + (corner.y + down) * self.size.x + corner.x
                if ti.static(storing):
                    run = ti.Vector([array[plane, down * self.width + at] for at in ti.static(range(self.width))])
                    store(planes, start, run)
                else:
                    run = load(planes, start, self.width)
                    for at in ti.static(range(self.width)):
                        array[plane, down * self.width + at] = run[at]
        else:
            for lane in range(int(self.lanes)):
                if ti.static(not storing):
                    array[:, lane] = load(planes, first * cells + self.cell(lane), array.n, cells)
                elif (self.place(lane) < self.size).all():
                    store(planes, first * cells + self.cell(lane), array[:, lane], cells)

    @ti.func
    def film_point(self, lane: Value, within: Value) -> Value:
        """For a place within the lane's pixel: u to the right and v upward, each from −1 to 1 over the picture."""
        across, down = (self.pixel(lane) + within) * (2.0 / self.size)
        return across - 1, 1 - down

    @ti.func
    def any_here(self, flags: Static) -> Value:
        """Among this thread's lanes."""
        found = 0
        for lane in range(self.lanes):
            found |= flags[lane]
        return found != 0

    @ti.func
    def any(self, flags: Static) -> Value:
        if ti.static(on_cuda()):
            return ti.simt.warp.any_nonzero(ti.u32(0xFFFFFFFF), flags[0]) != 0
        else:
            return self.any_here(flags)
