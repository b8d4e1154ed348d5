"""Values inside kernels: scalars, vectors of lanes, and loading them from arrays. Nothing here rounds by tier."""

from typing import Any

import taichi as ti

from simloupe.kernels.annotations import Array, Value, func, traced


@traced
def type_of(value: Value) -> Any:
    """The element type of a scalar or a vector."""
    kind = ti.lang.expr.Expr(value).ptr.get_rvalue_type()
    return kind.element_type() if ti.lang.expr.Expr(value).is_tensor() else kind


def number(value: float, kind: Any = ti.f64) -> Value:
    """A constant of a given type: a bare literal would be float32 or int32."""
    return ti.lang.expr.Expr(value, dtype=kind)


@traced
def held(value: Value) -> Value:
    """Evaluates an expression once, however often it is then used."""
    return ti.lang.impl.expr_init(value)


@traced
def each(function: Any, *values: Value) -> Value:
    """Applies a function of scalars lane by lane."""
    values = tuple(held(value) for value in values)
    if not values[0].is_tensor():
        return function(*values)
    lanes = range(values[0].get_shape()[0])
    return held(ti.Vector([function(*[element(value, lane) for value in values]) for lane in lanes]))


@traced
def lane_numbers(lanes: int) -> Value:
    return ti.Vector(list(range(lanes)))


@traced
def filled(lanes: int, value: Value) -> Value:
    return ti.Vector([value] * lanes)


@traced
def element(array: Array, at: Value) -> Value:
    return ti.lang.impl.subscript(None, array, at)


@traced
def elements(array: Array, first: Value, count: int = 3) -> tuple[Value, ...]:
    return tuple(held(element(array, first + offset)) for offset in range(count))


@traced
def triple(values: Value, first: Value, stride: Value = 1) -> Value:
    return ti.Vector([element(values, first + axis * stride) for axis in range(3)])


@func
def is_finite(value: Value) -> Value:
    """By its bits, since fast math assumes the answer."""
    return ti.bit_cast(value, ti.u32) & ti.u32(0x7F800000) != ti.u32(0x7F800000)


@traced
def gathered(values: Value, places: Value) -> Value:
    """Each lane's own element."""
    return each(lambda place: element(values, place), places)


@traced
def quotient(cell: Value, columns: Value) -> Value:
    """For numbers that are never negative. Taichi's own // spends several instructions on rounding down."""
    return ti.cast(ti.cast(cell, ti.u32) // ti.cast(columns, ti.u32), ti.i32)


@traced
def mix(a: Value, b: Value, share: Value) -> Value:
    """For colours alone: its product may be fused."""
    return a + (b - a) * share


@func
def nan_unless(condition: Value, value: Value) -> Value:
    """A float32. It is chosen by its bits, since fast math assumes that there is no NaN."""
    return ti.bit_cast(ti.select(condition, ti.bit_cast(ti.cast(value, ti.f32), ti.u32), ti.u32(0x7FC00000)), ti.f32)
