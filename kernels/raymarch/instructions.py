"""What each instruction of a shape's tape does, for one lane. The interpreter and compiled shapes both run these.

An instruction is a word, `code + CODES·row`, and then its numbers. It works on a `point`, a `value` and a `material`,
and whatever must wait is saved in its row. A function's arguments say what it reads: one that is declared as a `Float`
or a vector is among its numbers, and any other is the register of that name.

In a compiled shape, a number that never changes arrives as a Python float, and some work can be left out for it.
"""

from collections.abc import Callable
from functools import partial
from inspect import signature
from typing import Any, NamedTuple

import taichi as ti
from taichi.math import cmul

from simloupe.kernels.annotations import Float, Value, Vec2, Vec3
from simloupe.kernels.formulas import in_lanes
from simloupe.kernels.internals import held, parts
from simloupe.kernels.lanes import lane_numbers
from simloupe.kernels.raymarch import solids
from simloupe.kernels.raymarch.fields import MATERIAL
from simloupe.kernels.raymarch.packets import Packet, column, greatest, least, length, mix, saturated, set_column

CODES = 64
_FLUSH = 1e-5  # faces that are closer together are one face
# How many numbers each register holds. Those that are saved start this far into the instruction's row.
WIDTHS = {"point": 3, "value": 1, "mouth": 1, "material": MATERIAL}
WIDTHS |= {"saved": 1, "next_saved": 1, "saved_point": 3, "saved_material": MATERIAL}
OFFSETS = {"saved": 0, "next_saved": 1, "saved_point": 0, "saved_material": 1}
FRAME = 12  # for each of a solid's own axes: its multiples of x, y and z, and an offset
_Form: Any = ti.types.vector(4, ti.f32)
_Frame: Any = ti.types.vector(FRAME, ti.f32)
_Material: Any = ti.types.vector(MATERIAL, ti.f32)


class Instruction(NamedTuple):
    """`function` takes the registers that it `reads`, and then its numbers, in groups of these `sizes`."""

    function: Callable[..., Value]
    reads: tuple[str, ...]
    sizes: tuple[int, ...]
    writes: tuple[str, ...] = ("value",)
    whole_packet: bool = False  # it takes a packet, and the arrays of its points and values, in place of registers

    @classmethod
    def of(cls, function: Callable[..., Value], *writes: str) -> "Instruction":
        kinds = {name: parameter.annotation for name, parameter in signature(function).parameters.items()}
        sizes = {name: getattr(kind, "n", 1) for name, kind in kinds.items() if kind is Float or hasattr(kind, "n")}
        reads = tuple(name for name in kinds if name not in sizes)
        return cls(function, reads, tuple(sizes.values()), writes or ("value",))

    def several(self, results: Value) -> Value:
        return results if len(self.writes) > 1 else [results]

    def grouped(self, numbers: list[Value]) -> list[Value]:
        rest = iter(numbers)
        return [next(rest) if size == 1 else [next(rest) for _ in range(size)] for size in self.sizes]


def _is(number: Value, known: float) -> bool:
    return isinstance(number, float) and number == known


def _vector(numbers: list[Value]) -> Value:
    return held(ti.Vector(numbers))


def _linear(point: Value, form: _Form) -> Value:
    """A plane, a coordinate or a constant."""
    total = held(form[3])
    for factor, coordinate in zip(form, parts(point), strict=False):
        if not _is(factor, 0):
            total = total + (coordinate if _is(factor, 1) else factor * coordinate)
    return total


def _placed(point: Value, frame: _Frame) -> Value:
    return _vector([_linear(point, frame[at : at + 4]) for at in range(0, FRAME, 4)])


def _solid(distance: Callable[..., Value]) -> Instruction:
    """Its numbers follow a frame and a gain."""
    own = Instruction.of(distance)

    def function(*given: Value) -> Value:
        *tables, point, frame, gain = given[: len(own.reads) + 2]
        numbers = [_vector(one) if isinstance(one, list) else one for one in given[len(own.reads) + 2 :]]
        return distance(*tables, _placed(point, frame), *numbers) * gain

    return Instruction(function, own.reads, (FRAME, 1, *own.sizes))


def _fractal(distances: Callable[..., None]) -> Instruction:
    def function(packet: Packet, points: Value, values: Value, frame: _Frame, *numbers: Value) -> None:
        own = packet.array(3)
        packet.in_each_lane(lambda lane: set_column(own, 0, lane, _placed(held(column(points, 0, lane, 3)), frame)))
        distances(packet, own, values, *numbers)

    return Instruction(function, ("point",), (FRAME, *Instruction.of(distances).sizes), whole_packet=True)


def _sphere(point: Value, centre: Vec3, radius: Float) -> Value:
    return length(point - _vector(centre)) - radius


def _join(saved: Value, value: Value, signs: Vec2, width: Float, per_four_widths: Float) -> Value:
    """A smooth minimum. The signs make it a union or an intersection."""
    a, b = held(signs[0] * saved), held(signs[1] * value)
    if _is(width, 0):
        return least(a, b) * signs[0]
    overlap = held(greatest(width - abs(a - b), 0.0))
    return (least(a, b) - overlap * per_four_widths * overlap) * signs[0]


def _cut(saved: Value, value: Value, mouth: Value, width: Float, per_four_widths: Float) -> Value:
    """A difference, which also notes where its two faces are flush."""
    joined = held(_join(saved, value, [-1.0, 1.0], width, per_four_widths))
    return joined, ti.select(abs(value - saved) < _FLUSH, ti.select(saved < 0, joined, -joined), mouth)


def _affine(value: Value, factor: Float, offset: Float) -> Value:
    return (value if _is(factor, 1) else value * factor) + offset


def _enter(point: Value, frame: _Frame) -> Value:
    """Moves the point into a frame, in which it can be warped, until `leave`."""
    return point, _placed(point, frame)


@ti.func
def _twist(point: Value, rate: Float, phase: Float) -> Value:
    angle = point.y * rate + phase
    x, z = cmul(point.xz, Vec2(ti.cos(angle), ti.sin(angle)))
    return Vec3(x, point.y, z)


@ti.func
def _bend(point: Value, curvature: Float, radius: Float) -> Value:
    """Unrolls the circle that touches the x axis at the origin. In this form a slight bend loses no digits."""
    across, inward = point.x * curvature, 1 - point.y * curvature
    height = (point.y + point.y * inward - point.x * across) / (1 + length(Vec2(across, inward)))
    return Vec3(ti.atan2(across, inward) * radius, height, point.z)


def _repeat(point: Value, period: Vec3, frequency: Vec3) -> Value:
    return point - ti.floor(point * _vector(frequency) + 0.5) * _vector(period)


def _material(numbers: _Material) -> Value:
    return _vector(numbers)


def _mix_materials(
    saved: Value, value: Value, saved_material: Value, material: Value, signs: Vec2, width: Float
) -> Value:
    """Comes just before the `join` of the same row."""
    share = saturated(0.5 + (signs[1] * value - signs[0] * saved) * (0.5 / greatest(width, 1e-12)))
    return mix(material, saved_material, share)


@ti.func
def _tint(value: Value, material: Value, row: Value) -> Value:
    """Sets the part of the material that the row numbers. A select keeps the material in CUDA's registers."""
    return ti.select(lane_numbers(MATERIAL) == row, ti.max(value, 0.0), material)


def _operations(reads: tuple[str, ...], *names: str) -> dict[str, Instruction]:
    return {name: Instruction(partial(in_lanes, name), reads, ()) for name in names}


SHAPING_INSTRUCTIONS = {
    "linear": Instruction.of(_linear),
    "sphere": Instruction.of(_sphere),
    **{name: _solid(distance) for name, distance in solids.DISTANCES.items()},
    **{name: _fractal(distances) for name, distances in solids.FRACTALS.items()},
    "save": Instruction.of(lambda value: value, "saved"),
    "fetch": Instruction.of(lambda saved: saved),
    "join": Instruction.of(_join),
    "cut": Instruction.of(_cut, "value", "mouth"),
    "affine": Instruction.of(_affine),
    "enter": Instruction.of(_enter, "saved_point", "point"),
    "leave": Instruction.of(lambda saved_point: saved_point, "point"),
    "twist": Instruction.of(_twist, "point"),
    "bend": Instruction.of(_bend, "point"),
    "repeat": Instruction.of(_repeat, "point"),
    **_operations(("value",), "abs", "floor", "sqrt", "sin", "cos", "exp", "log", "tanh"),
    **_operations(("saved", "value"), "add", "sub", "mul", "div", "min", "max", "less", "at_most", "equal"),
    **_operations(("saved", "value"), "pow", "atan2", "noise2"),
    **_operations(("saved", "next_saved", "value"), "choose", "hash", "noise3"),
}
INSTRUCTIONS = SHAPING_INSTRUCTIONS | {
    "material": Instruction.of(_material, "material"),
    "save_material": Instruction.of(lambda material: material, "saved_material"),
    "mix_materials": Instruction.of(_mix_materials, "material"),
    "tint": Instruction.of(_tint, "material"),
}
BY_CODE = tuple(INSTRUCTIONS.values())
