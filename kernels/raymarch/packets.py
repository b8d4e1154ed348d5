"""Rays that travel together, and control flow for `traced` Python.

A packet takes every branch as one. On CUDA it is a warp. On the CPU it is a thread whose variables are short arrays,
and each piece of arithmetic is a loop over them. LLVM vectorises such loops reliably, and they compile as quickly as
scalar code does.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import taichi as ti

from simloupe.kernels import device
from simloupe.kernels.annotations import Array, Value, traced
from simloupe.kernels.arithmetic import held, number
from simloupe.kernels.launch import Shape, shape_for

Triple = tuple[Value, ...]
_WARP = 32


def _builder() -> Any:
    return ti.lang.impl.get_runtime().compiling_callable.ast_builder()


def _here() -> Any:
    return ti._lib.core.DebugInfo(ti.lang.impl.get_runtime().get_current_src_info())


def _local_array(size: int, kind: Any) -> Value:
    """Taichi learns a variable's type from an assignment. This one never runs, so the array costs nothing to make."""
    array, zero = ti.lang.expr.Expr(_builder().expr_alloca(_here())), number(0 if kind == ti.i32 else 0.0, kind)
    with when(0):
        assign(array, ti.lang.expr.Expr(_builder().make_matrix_expr([size], kind, [zero.ptr] * size, _here())))
    return array


def element(array: Array, at: Value) -> Value:
    return ti.lang.impl.subscript(None, array, at)


@traced
def elements(array: Array, first: Value, count: int) -> Triple:
    return tuple(held(element(array, first + offset)) for offset in range(count))


def assign(variable: Value, value: Value) -> None:
    variable._assign(value)


def either(condition: Value, then: Callable[[], None], otherwise: Callable[[], None]) -> None:
    with _branch(condition):
        then()
    _builder().begin_frontend_if_false()
    otherwise()
    _builder().pop_scope()


@contextmanager
def _branch(condition: Value) -> Iterator[None]:
    ti.lang.impl.begin_frontend_if(_builder(), condition, _here())
    _builder().begin_frontend_if_true()
    yield
    _builder().pop_scope()


@contextmanager
def when(condition: Value) -> Iterator[None]:
    with _branch(condition):
        yield
    _builder().begin_frontend_if_false()
    _builder().pop_scope()


def switch(choice: Value, cases: Sequence[Callable[[], None]], first: int = 0) -> None:
    if len(cases) == 1:
        cases[0]()
        return
    half = len(cases) // 2
    either(
        choice < first + half,
        lambda: switch(choice, cases[:half], first),
        lambda: switch(choice, cases[half:], first + half),
    )


@contextmanager
def counting(first: Value, end: Value) -> Iterator[Value]:
    counter = ti.lang.expr.Expr(_builder().make_id_expr(""))
    _builder().begin_frontend_range_for(counter.ptr, *(ti.lang.expr.Expr(one).ptr for one in (first, end)), _here())
    yield counter
    _builder().end_frontend_range_for()


@contextmanager
def looping() -> Iterator[None]:
    _builder().begin_frontend_while(number(1, ti.i32).ptr, _here())
    yield
    _builder().pop_scope()


def leave_if(condition: Value) -> None:
    with when(condition):
        _builder().insert_break_stmt(_here())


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

    def __init__(self, shape: Shape) -> None:
        self.size = _WARP if device.current().is_cuda else shape.lanes
        self.threads = _WARP if device.current().is_cuda else 1  # in a packet
        self.width = 8 if self.size % 8 == 0 else self.size
        self.height = self.size // self.width

    def count(self, columns: int, rows: int) -> int:
        return -(-columns // self.width) * -(-rows // self.height)


def tuned_shape() -> Shape:
    return shape_for(cuda=Shape(1, 64), cpu=Shape(32, 8))


class Packet:
    def __init__(self, shape: Shape, thread: Value) -> None:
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
            local = _local_array(rows, kind)
            return lambda row: Register(lambda: element(local, row))
        size = self._tiling.size
        stack = _local_array(rows * size, kind)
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
