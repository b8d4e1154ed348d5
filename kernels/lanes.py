"""Small functions that kernels share: vectors of lanes, loads from flat arrays, and looking at a number's bits."""

import taichi as ti

from simloupe.kernels.annotations import Static, Value
from simloupe.kernels.internals import is_vector, type_of


@ti.func
def lane_numbers(lanes: Static) -> Value:
    return ti.Vector(ti.static(list(range(lanes))))


@ti.func
def filled(lanes: Static, value: Value) -> Value:
    return ti.Vector([value] * lanes)


@ti.func
def gathered(values: Static, places: Value) -> Value:
    """Each lane's own element."""
    return ti.Vector([values[places[lane]] for lane in ti.static(range(places.n))])


@ti.func
def load(values: Static, first: Value, count: Static, stride: Static = 1) -> Value:
    return ti.Vector([values[first + part * stride] for part in ti.static(range(count))])


@ti.func
def store(values: Static, first: Value, vector: Value, stride: Static = 1) -> None:
    for part in ti.static(range(vector.n)):
        values[first + part * stride] = vector[part]


@ti.func
def quotient(cell: Value, columns: Value) -> Value:
    """For numbers that are never negative. Taichi's own // spends several instructions on rounding down."""
    return ti.cast(ti.cast(cell, ti.u32) // ti.cast(columns, ti.u32), ti.i32)


@ti.func
def reinterpreted(value: Value, kind: Static) -> Value:
    """`ti.bit_cast`, for vectors too."""
    if ti.static(is_vector(value)):
        return ti.Vector([ti.bit_cast(value[lane], kind) for lane in ti.static(range(value.n))])
    else:
        return ti.bit_cast(value, kind)


@ti.func
def is_finite(value: Value) -> Value:
    """By its bits, since fast math assumes the answer."""
    if ti.static(type_of(value) == ti.f64):
        return ti.bit_cast(value, ti.u64) >> 52 & 0x7FF != 0x7FF
    else:
        return ti.bit_cast(value, ti.u32) & ti.u32(0x7F800000) != ti.u32(0x7F800000)


@ti.func
def nan_unless(condition: Value, value: Value) -> Value:
    """A float32. It is chosen by its bits, since fast math assumes that there is no NaN."""
    return ti.bit_cast(ti.select(condition, ti.bit_cast(ti.cast(value, ti.f32), ti.u32), ti.u32(0x7FC00000)), ti.f32)
