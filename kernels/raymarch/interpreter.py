"""The interpreter of a shape's tape. Shapes are data to it, so that no edit of a scene ever compiles anything.

An instruction is a word, `code + CODES·row`, and then its numbers. The interpreter holds a point, one value and,
where it paints, a material. Whatever must wait is kept in a row of its memory.
"""

from collections.abc import Callable
from inspect import signature
from typing import Any

import taichi as ti
from taichi.math import cmul

from simloupe.kernels.annotations import Array, Float, Static, Value, Vec2, Vec3
from simloupe.kernels.formulas import applied
from simloupe.kernels.internals import compile_time, local_object
from simloupe.kernels.lanes import lane_numbers, load
from simloupe.kernels.raymarch import solids
from simloupe.kernels.raymarch.fields import MATERIAL, SHAPING, Field
from simloupe.kernels.raymarch.packets import Packet, greatest, least, length, mix, saturated

ROWS, CODES = 114, 64
_FLUSH = 1e-5  # faces that are closer together are one face
_UNARY = ("abs", "floor", "sqrt", "sin", "cos", "exp", "log", "tanh")
_BINARY = ("add", "sub", "mul", "div", "min", "max", "less", "at_most", "equal", "pow", "atan2")
_SOLIDS = ("linear", "sphere", *solids.DISTANCES, *solids.FRACTALS, *solids.TABLED, "grid")
_STEPS = ("save", "fetch", "join", "affine", "choose", "enter", "leave", "twist", "repeat")
_SHAPING = (*_SOLIDS, *_STEPS, *_UNARY, *_BINARY)
INSTRUCTIONS = (*_SHAPING, "material", "save_material", "mix_materials", "tint")
_Vec4: Any = ti.types.vector(4, ti.f32)
_Material: Any = ti.types.vector(MATERIAL, ti.f32)
_Frame: Any = ti.types.vector(12, ti.f32)  # for each of a solid's own axes: its multiples of x, y and z, and an offset


@ti.func
def _linear(form: Value, point: Value) -> Value:
    return form.w + form.x * point.x + form.y * point.y + form.z * point.z


@ti.func
def _placed(frame: Static, point: Value) -> Value:
    return ti.Vector([_linear(frame[:4], point), _linear(frame[4:8], point), _linear(frame[8:], point)])


@local_object
class Interpreter(Field):
    def __init__(self, packet: Packet, tape: Array, grid: Array, paints: bool) -> None:
        super().__init__(packet, tape, grid, paints)
        self._known = len(INSTRUCTIONS if paints else _SHAPING)
        self._memory, self._now = packet.array(ROWS), ti.Struct(at=0, row=0, shaping=0, painting=0, end=0)

    @ti.func
    def enter(self, node: Value) -> None:
        self._now.shaping, self._now.painting, self._now.end = int(load(self._tape, node + SHAPING, 3))

    @ti.func
    def evaluate(self, painted: Value) -> None:
        self._now.at = ti.select(painted, self._now.painting, self._now.shaping)
        end = ti.select(painted, self._now.end, self._now.painting)
        while True:
            word = int(self._take(1))
            self._now.row = ti.raw_div(word, CODES)
            self._dispatch(word & (CODES - 1), 0, self._known)
            if self._now.at >= end:
                break

    @ti.func
    def _dispatch(self, code: Static, first: Static, count: Static) -> None:
        """Finds the instruction by bisection."""
        if ti.static(count == 1):
            self._execute(INSTRUCTIONS[first])
        elif code < first + count // 2:
            self._dispatch(code, first, count // 2)
        else:
            self._dispatch(code, first + count // 2, count - count // 2)

    @compile_time
    def _execute(self, name: str) -> None:
        if name in solids.DISTANCES:
            self._solid(solids.DISTANCES[name])
        elif name in solids.TABLED:
            self._tabled(solids.TABLED[name])
        elif name in solids.FRACTALS:
            self._fractal(solids.FRACTALS[name])
        elif name in _UNARY + _BINARY:
            self._operate(name)
        else:
            self._in_each_lane(getattr(self, f"_{name}"))

    @compile_time
    def _numbers_for(self, function: Callable[..., Value]) -> list[Value]:
        """Reads from the tape those of its arguments that are declared as a `Float` or a vector."""
        kinds = [parameter.annotation for parameter in signature(function).parameters.values()]
        return [self._take(getattr(kind, "n", 1)) for kind in kinds if kind is Float or hasattr(kind, "n")]

    @ti.func
    def _take(self, count: Static) -> Value:
        numbers = load(self._tape, self._now.at, count)
        self._now.at += count
        return numbers[0] if ti.static(count == 1) else numbers

    @ti.func
    def _in_each_lane(self, instruction: Static) -> None:
        numbers = self._numbers_for(instruction)
        for lane in range(self._lanes):
            instruction(lane, self._now.row, *numbers)

    @ti.func
    def _solid(self, distance: Static) -> None:
        frame, gain, numbers = self._take(_Frame.n), self._take(1), self._numbers_for(distance)
        for lane in range(self._lanes):
            self.value[lane] = distance(_placed(frame, self.point[:, lane]), *numbers) * gain

    @ti.func
    def _tabled(self, distance: Static) -> None:
        frame, gain, numbers = self._take(_Frame.n), self._take(1), self._numbers_for(distance)
        for lane in range(self._lanes):
            self.value[lane] = distance(self._samples, _placed(frame, self.point[:, lane]), *numbers) * gain

    @ti.func
    def _fractal(self, distances: Static) -> None:
        frame, own = self._take(_Frame.n), self._packet.array(3)
        for lane in range(self._lanes):
            own[:, lane] = _placed(frame, self.point[:, lane])
        distances(self._packet, own, self.value, *self._numbers_for(distances))

    @ti.func
    def _operate(self, name: Static) -> None:
        """The first of two operands is in the row."""
        for lane in range(self._lanes):
            waiting = [self._memory[self._now.row, lane]] if ti.static(name in _BINARY) else []
            self.value[lane] = applied(name, *waiting, self.value[lane])

    @ti.func
    def _keep(self, lane: Value, row: Value, vector: Value) -> None:
        for part in ti.static(range(vector.n)):
            self._memory[row + part, lane] = vector[part]

    @ti.func
    def _kept(self, lane: Value, row: Value, count: Static) -> Value:
        return ti.Vector([self._memory[row + part, lane] for part in ti.static(range(count))])

    # The other instructions, each for one lane.

    @ti.func
    def _linear(self, lane: Value, row: Value, form: _Vec4) -> None:
        """A plane, a coordinate or a constant."""
        self.value[lane] = _linear(form, self.point[:, lane])

    @ti.func
    def _sphere(self, lane: Value, row: Value, centre: Vec3, radius: Float) -> None:
        self.value[lane] = length(self.point[:, lane] - centre) - radius

    @ti.func
    def _grid(self, lane: Value, row: Value, frame: _Frame, gain: Float, per_cell: Float, sizes: Vec3) -> None:
        self.value[lane] = solids.sampled(self._samples, _placed(frame, self.point[:, lane]), per_cell, sizes) * gain

    @ti.func
    def _save(self, lane: Value, row: Value) -> None:
        self._memory[row, lane] = self.value[lane]

    @ti.func
    def _fetch(self, lane: Value, row: Value) -> None:
        self.value[lane] = self._memory[row, lane]

    @ti.func
    def _join(self, lane: Value, row: Value, signs: Vec2, width: Float, per_four_widths: Float) -> None:
        """A smooth minimum. The signs make it a union, an intersection or a difference."""
        a, b = signs * Vec2(self._memory[row, lane], self.value[lane])
        overlap = greatest(width - abs(a - b), 0.0)
        self.value[lane] = (least(a, b) - overlap * per_four_widths * overlap) * signs[0]
        flush = (signs[0] != signs[1]) & (abs(a + b) < _FLUSH)
        self.mouth[lane] = ti.select(flush, ti.select(a > 0, 1, -1) * self.value[lane], self.mouth[lane])

    @ti.func
    def _affine(self, lane: Value, row: Value, factor: Float, offset: Float) -> None:
        self.value[lane] = self.value[lane] * factor + offset

    @ti.func
    def _choose(self, lane: Value, row: Value, chosen: Float) -> None:
        self.value[lane] = ti.select(self._memory[row, lane] != 0, self._memory[int(chosen), lane], self.value[lane])

    @ti.func
    def _enter(self, lane: Value, row: Value, frame: _Frame) -> None:
        """Moves the point into a frame, in which it can be warped, until `leave`."""
        self._keep(lane, row, self.point[:, lane])
        self.point[:, lane] = _placed(frame, self.point[:, lane])

    @ti.func
    def _leave(self, lane: Value, row: Value) -> None:
        self.point[:, lane] = self._kept(lane, row, 3)

    @ti.func
    def _twist(self, lane: Value, row: Value, rate: Float, phase: Float) -> None:
        x, y, z = self.point[:, lane]
        angle = y * rate + phase
        self.point[0, lane], self.point[2, lane] = cmul(Vec2(x, z), Vec2(ti.cos(angle), ti.sin(angle)))

    @ti.func
    def _repeat(self, lane: Value, row: Value, period: Vec3, frequency: Vec3) -> None:
        self.point[:, lane] = self.point[:, lane] - ti.floor(self.point[:, lane] * frequency + 0.5) * period

    @ti.func
    def _material(self, lane: Value, row: Value, material: _Material) -> None:
        self.material[:, lane] = material

    @ti.func
    def _save_material(self, lane: Value, row: Value) -> None:
        self._keep(lane, row + 1, self.material[:, lane])

    @ti.func
    def _mix_materials(self, lane: Value, row: Value, signs: Vec2, width: Float) -> None:
        """Comes just before the `join` of the same row."""
        a, b = signs * Vec2(self._memory[row, lane], self.value[lane])
        share = saturated(0.5 + (b - a) * (0.5 / greatest(width, 1e-12)))
        self.material[:, lane] = mix(self.material[:, lane], self._kept(lane, row + 1, MATERIAL), share)

    @ti.func
    def _tint(self, lane: Value, row: Value) -> None:
        """Sets the part of the material that the row numbers. A select keeps the material in CUDA's registers."""
        part = ti.max(self.value[lane], 0.0)
        self.material[:, lane] = ti.select(lane_numbers(MATERIAL) == row, part, self.material[:, lane])
