"""The interpreter of a shape's tape. Shapes are data to it, so it can draw any edit at once."""

import taichi as ti

from simloupe.kernels.annotations import Array, Static, Value
from simloupe.kernels.internals import compile_time, held, local_object, parts
from simloupe.kernels.lanes import load
from simloupe.kernels.raymarch.fields import SHAPING, Field
from simloupe.kernels.raymarch.instructions import BY_CODE, CODES, OFFSETS, SHAPING_INSTRUCTIONS, WIDTHS
from simloupe.kernels.raymarch.packets import Packet, column, set_column

ROWS = 114


@local_object
class Interpreter(Field):
    """The field of any shape, read from its tape an instruction at a time."""

    def __init__(self, packet: Packet, tape: Array, grid: Array, paints: bool) -> None:
        super().__init__(packet, tape, grid, paints)
        self._known = len(BY_CODE if paints else SHAPING_INSTRUCTIONS)
        self._memory, self._now = packet.array(ROWS), ti.Struct(at=0, row=0, shaping=0, painting=0, end=0)

    @ti.func
    def enter(self, node: Value) -> None:
        self._now.shaping, self._now.painting, self._now.end = ti.cast(load(self._tape, node + SHAPING, 3), int)

    @ti.func
    def evaluate(self, painted: Value) -> None:
        self._now.at = ti.select(painted, self._now.painting, self._now.shaping)
        end = ti.select(painted, self._now.end, self._now.painting)
        while True:
            word = int(self._take(1)[0])
            self._now.row = ti.raw_div(word, CODES)
            self._dispatch(word & (CODES - 1), 0, self._known)
            if self._now.at >= end:
                break

    @ti.func
    def _dispatch(self, code: Static, first: Static, count: Static) -> None:
        """Finds the instruction by bisection."""
        if ti.static(count == 1):
            self._execute(first)
        elif code < first + count // 2:
            self._dispatch(code, first, count // 2)
        else:
            self._dispatch(code, first + count // 2, count - count // 2)

    @ti.func
    def _take(self, count: Static) -> Value:
        self._now.at += count
        return load(self._tape, self._now.at - count, count)

    @compile_time
    def _execute(self, code: int) -> None:
        instruction, count = BY_CODE[code], sum(BY_CODE[code].sizes)
        numbers = instruction.grouped(parts(self._take(count)) if count else [])

        def step(lane: Value) -> None:
            results = instruction.function(*[self._read(name, lane) for name in instruction.reads], *numbers)
            for name, result in zip(instruction.writes, instruction.several(results), strict=True):
                set_column(*self._place_of(name), lane, held(result))

        if instruction.whole_packet:
            instruction.function(self._packet, self.point, self.value, *numbers)
        else:
            self._packet.in_each_lane(step)

    def _place_of(self, register: str) -> tuple[Value, Value]:
        """Its array, and its first row there."""
        if register in OFFSETS:
            return self._memory, self._now.row + OFFSETS[register]
        return getattr(self, register), 0

    def _read(self, register: str, lane: Value) -> Value:
        if register in WIDTHS:
            return held(column(*self._place_of(register), lane, WIDTHS[register]))
        return self._now.row if register == "row" else self._samples
