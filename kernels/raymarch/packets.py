"""Rays that travel together.

A packet takes every branch as one. On CUDA it is a warp. On the CPU it is a thread whose variables are short arrays,
and each piece of arithmetic is a loop over them. LLVM vectorises such loops reliably, and they compile as quickly as
scalar code does.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import taichi as ti

from simloupe.kernels import device
from simloupe.kernels.annotations import Value
from simloupe.kernels.control import assign, counting, local_array
from simloupe.kernels.threads import LaunchShape, shape_for
from simloupe.kernels.values import element, held, number

Triple = tuple[Value, ...]
_WARP = 32


def least(a: Value, b: Value) -> Value:
    """Careless of NaN, which makes it one instruction on the CPU where `ti.min` is three."""
    if device.current().is_cuda:
        return ti.min(a, b)
    a, b = held(a), held(b)
    return ti.select(a < b, a, b)


def greatest(a: Value, b: Value) -> Value:
    if device.current().is_cuda:
        return ti.max(a, b)
    a, b = held(a), held(b)
    return ti.select(a > b, a, b)


def clamped(value: Value, low: Value = 0.0, high: Value = 1.0) -> Value:
    return held(least(greatest(value, low), high))


class Tiling:
    """Each packet covers a tile of the picture."""

    def __init__(self, shape: LaunchShape) -> None:
        self.size = _WARP if device.current().is_cuda else shape.lanes
        self.threads = _WARP if device.current().is_cuda else 1  # in a packet
        self.width = 8 if self.size % 8 == 0 else self.size
        self.height = self.size // self.width

    def count(self, columns: int, rows: int) -> int:
        return -(-columns // self.width) * -(-rows // self.height)


def tuned_shape() -> LaunchShape:
    return shape_for(cuda=LaunchShape(1, 64), cpu=LaunchShape(32, 8))


class Packet:
    def __init__(self, shape: LaunchShape, thread: Value) -> None:
        self._tiling, self._thread = Tiling(shape), thread
        self.on_cuda = device.current().is_cuda
        self.lane: Value = None

    @contextmanager
    def each(self) -> Iterator[None]:
        """Registers can be used only in here."""
        if self.on_cuda:
            yield
            return
        with counting(0, self._tiling.size) as self.lane:
            yield
        self.lane = None

    def none(self, flag: "Register") -> Value:
        """Whether a flag is clear in every lane."""
        if self.on_cuda:
            return ti.simt.warp.any_nonzero(number(0xFFFFFFFF, ti.u32), flag.value) == 0
        found = held(0)
        with self.each():
            assign(found, found | flag.value)
        return found == 0

    def pixel(self, columns: Value) -> tuple[Value, Value]:
        """A lane's column and row, which may lie beyond the picture's edge."""
        tiling = self._tiling
        tile, lane = (self._thread >> 5, self._thread & 31) if self.on_cuda else (self._thread, self.lane)
        across = held(ti.raw_div(columns + (tiling.width - 1), tiling.width))
        band, down = held(ti.raw_div(tile, across)), held(ti.raw_div(lane, tiling.width))
        return held((tile - band * across - down) * tiling.width + lane), held(band * tiling.height + down)

    def register(self, kind: Any = ti.f32) -> "Register":
        if self.on_cuda:
            variable = held(number(0 if kind == ti.i32 else 0.0, kind))
            return Register(lambda: variable)
        return self.memory(1, kind)(0)

    def registers(self, count: int = 3) -> "Registers":
        return Registers([self.register() for _ in range(count)])

    def memory(self, rows: int, kind: Any = ti.f32) -> Callable[[Value], "Register"]:
        """Registers that are chosen by number as the kernel runs."""
        if self.on_cuda:
            local = local_array(rows, kind)
            return lambda row: Register(lambda: element(local, row))
        size = self._tiling.size
        stack = local_array(rows * size, kind)
        return lambda row: Register(lambda: element(stack, row * size + self.lane))


class Register:
    """A number for each lane."""

    def __init__(self, place: Callable[[], Value]) -> None:
        self._place = place

    @property
    def value(self) -> Value:
        return held(self._place())

    @value.setter
    def value(self, value: Value) -> None:
        assign(self._place(), value)

    def update(self, where: Value, value: Value) -> None:
        self.value = ti.select(where, value, self.value)


class Registers(list[Register]):
    @property
    def value(self) -> Triple:
        return tuple(register.value for register in self)

    @value.setter
    def value(self, values: Sequence[Value]) -> None:
        for register, value in zip(self, [held(value) for value in values], strict=True):
            register.value = value
