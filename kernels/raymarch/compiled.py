"""A shape's instructions as straight code. It does the interpreter's arithmetic, in the same order."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby, pairwise
from typing import NamedTuple

import taichi as ti

from simloupe.kernels.annotations import Array, Static, Value
from simloupe.kernels.device import on_cuda
from simloupe.kernels.internals import assign, compile_time, element, held, local_object
from simloupe.kernels.raymarch.fields import ROUTINE, SHAPING, Field
from simloupe.kernels.raymarch.instructions import BY_CODE, CODES, OFFSETS, WIDTHS, Instruction
from simloupe.kernels.raymarch.packets import Packet, column, set_column

_MOST_HELD = 32  # numbers that stay in a card's registers while rays march through a part
_RESULTS = ("value", "mouth", "material")
_SHORT = 200  # instructions
_Register = tuple[str | int, int]  # its name or its row, and how many numbers it holds


class Routine(NamedTuple):
    """The instructions of parts that differ only in their numbers.

    A float stands for itself. An int is the place of a number that changes, from the start of the part's `shaping`.
    """

    shaping: tuple[float | int, ...]
    painting: tuple[float | int, ...]


@compile_time
class CompiledProgram:
    """A shape's routines, as a static argument. Called within a kernel, it gives their field."""

    def __init__(self, routines: tuple[Routine, ...]) -> None:
        self._routines, self._text = routines, repr(routines)  # as numbers, 1 would equal 1.0, and 0.0 would equal −0.0

    def __call__(self, packet: Packet, tape: Array, grid: Array, paints: bool) -> Field:
        return _Compiled(self._routines, packet, tape, grid, paints)

    def __hash__(self) -> int:
        return hash(self._text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CompiledProgram) and self._text == other._text


class _CodeStep(NamedTuple):
    """One instruction of a routine, with its numbers."""

    instruction: Instruction
    row: int
    numbers: tuple[float | int, ...]

    def key(self, register: str) -> _Register:
        return self.row + OFFSETS[register] if register in OFFSETS else register, WIDTHS[register]


def starts_of(words: Sequence[float]) -> Iterator[int]:
    """The places of the instructions among their numbers."""
    at = 0
    while at < len(words):
        yield at
        at += 1 + sum(BY_CODE[int(words[at]) % CODES].sizes)


def _steps(words: tuple[float | int, ...]) -> Iterator[_CodeStep]:
    for at, following in pairwise([*starts_of(words), len(words)]):
        row, code = divmod(int(words[at]), CODES)
        yield _CodeStep(BY_CODE[code], row, words[at + 1 : following])


def _changing(words: tuple[float | int, ...]) -> list[int]:
    return list(dict.fromkeys(word for word in words if isinstance(word, int)))


@local_object
class _Compiled(Field):
    """The field of a shape whose routines are written out in the kernel."""

    def __init__(self, routines: tuple[Routine, ...], packet: Packet, tape: Array, grid: Array, paints: bool) -> None:
        super().__init__(packet, tape, grid, paints)
        self._routines, self._now = routines, ti.Struct(start=0, routine=0)
        self.is_short = on_cuda() and sum(len(list(starts_of(one.painting))) for one in routines) <= _SHORT
        most = max(len(_changing(routine.shaping)) for routine in routines)
        self._held = [held(0.0) for _ in range(min(most, _MOST_HELD) * on_cuda())]

    @ti.func
    def enter(self, node: Value) -> None:
        self._now.start, self._now.routine = int(self._tape[node + SHAPING]), int(self._tape[node + ROUTINE])
        self._dispatch("_hold", 0, ti.static(len(self._routines)))

    @ti.func
    def evaluate(self, painted: Value) -> None:
        if ti.static(not self._paints):
            self._dispatch("_shape", 0, ti.static(len(self._routines)))
        elif painted:
            self._dispatch("_paint", 0, ti.static(len(self._routines)))
        else:
            self._dispatch("_shape", 0, ti.static(len(self._routines)))

    @ti.func
    def _dispatch(self, action: Static, first: Static, count: Static) -> None:
        if ti.static(count == 1):
            self._act(action, first)
        elif self._now.routine < first + count // 2:
            self._dispatch(action, first, count // 2)
        else:
            self._dispatch(action, first + count // 2, count - count // 2)

    @compile_time
    def _act(self, action: str, routine: int) -> None:
        getattr(self, action)(self._routines[routine])

    def _hold(self, routine: Routine) -> None:
        for register, place in zip(self._held, _changing(routine.shaping), strict=False):
            assign(register, element(self._tape, self._now.start + place))

    def _shape(self, routine: Routine) -> None:
        self._run(routine.shaping, routine)

    def _paint(self, routine: Routine) -> None:
        self._run(routine.painting, routine)

    def _run(self, words: tuple[float | int, ...], routine: Routine) -> None:
        """Steps share one loop over the lanes, as far as a fractal. Registers pass between loops in arrays."""
        numbers = dict(zip(_changing(routine.shaping), self._held, strict=False))
        for place in _changing(words):
            if place not in numbers:
                numbers[place] = held(element(self._tape, self._now.start + place))
        arrays: dict[_Register, Value] = {(name, WIDTHS[name]): getattr(self, name) for name in ("point", *_RESULTS)}

        def numbers_of(step: _CodeStep) -> list[Value]:
            return step.instruction.grouped([numbers[one] if isinstance(one, int) else one for one in step.numbers])

        runs = [list(run) for _, run in groupby(_steps(words), lambda step: step.instruction.whole_packet)]
        for steps in runs:
            if steps[0].instruction.whole_packet:
                for step in steps:
                    step.instruction.function(self._packet, arrays["point", 3], self.value, *numbers_of(step))
                continue
            written = dict.fromkeys(step.key(name) for step in steps for name in step.instruction.writes)
            outputs = {key: arrays[key] for key in written if key[0] in _RESULTS}
            if steps is not runs[-1]:
                outputs = {key: self._packet.array(key[1]) for key in written} | outputs
            self._packet.in_each_lane(partial(self._in_a_lane, steps, numbers_of, arrays, outputs))
            arrays |= outputs

    def _in_a_lane(
        self,
        steps: list[_CodeStep],
        numbers_of: Callable[[_CodeStep], list[Value]],
        inputs: dict[_Register, Value],
        outputs: dict[_Register, Value],
        lane: Value,
    ) -> None:
        registers: dict[_Register, Value] = {}

        def read(step: _CodeStep, name: str) -> Value:
            if name not in WIDTHS:
                return step.row if name == "row" else self._samples
            if (key := step.key(name)) not in registers:
                registers[key] = held(column(inputs[key], 0, lane, key[1]))
            return registers[key]

        for step in steps:
            instruction = step.instruction
            operands = [read(step, name) for name in instruction.reads]
            results = instruction.several(instruction.function(*operands, *numbers_of(step)))
            for name, result in zip(instruction.writes, results, strict=True):
                registers[step.key(name)] = result if any(result is one for one in operands) else held(result)
        for key, array in outputs.items():
            set_column(array, 0, lane, registers[key])
