"""Working out the lengths of a kernel's loops on the host.

Taichi launches a serial task to put a loop's bounds in scratch memory, and then a fixed grid whatever they are. Where
they follow from the arguments alone, the host does that task's arithmetic, and passes the bounds as more arguments.
"""

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from itertools import chain, takewhile
from typing import NamedTuple

from simloupe.kernels.ptx.tasks import Instruction, Task

_WORD = 1 << 32
_OPERATIONS: dict[str, Callable[..., int]] = {
    **dict.fromkeys(("mov", "ld.param", "st.param"), int),
    **{name: getattr(operator, name) for name in ("add", "sub", "neg", "xor")},
    **{f"setp.{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    "and": operator.and_,
    "or": operator.or_,
    "min": min,
    "max": max,
    "mul.lo": operator.mul,
    "mul.hi": lambda a, b: a * b >> 32,
    "mad.lo": lambda a, b, c: a * b + c,
    "div": lambda a, b: int(a / b) if b else -1,
    "shl": lambda a, b: a << min(b % _WORD, 32),
    "shr": lambda a, b: a >> b % _WORD,
    "selp": lambda a, b, condition: a if condition else b,
}
_TYPES: dict[str, Callable[[int], int]] = {
    **dict.fromkeys(("u32", "b32"), lambda value: value % _WORD),
    "s32": lambda value: (value + _WORD // 2) % _WORD - _WORD // 2,
    "pred": bool,
}
_IN_THE_ARGUMENTS = re.compile(r"\[given\+(\d+)\]")


def _value(operand: str, known: Mapping[str, int]) -> int | None:
    return int(operand) if operand.lstrip("-").isdecimal() else known.get(operand)


def _evaluate(instruction: Instruction, known: dict[str, int]) -> bool:
    """Does arithmetic on 32-bit whole numbers, or else forgets the target. Places in `given` count as registers."""
    (operation, _, kind), (target, *sources) = instruction.name.rpartition("."), instruction.operands
    values = [value for source in sources if (value := _value(source, known)) is not None]
    if operation not in _OPERATIONS or kind not in _TYPES or len(values) < len(sources):
        known.pop(target, None)
        return False
    known[target] = _OPERATIONS[operation](*map(_TYPES[kind], values)) % _WORD
    return True


def _places(instructions: Iterable[Instruction]) -> dict[str, int]:
    """The operands that lie in `given`, with their offsets."""
    return {found[0]: int(found[1]) for found in _IN_THE_ARGUMENTS.finditer(str(list(instructions)))}


def _with_bounds_given(task: Task, size: int) -> Task | None:
    """They follow the scratch memory's address. None if the task does more there than load and store such numbers."""
    body = task.body
    for line, register in re.findall(rf"(\tld\.param\.u64 \t(%\w+), \[given\+{size}\];)", body):
        body = re.sub(
            rf"\t(ld|st)(?:\.global)?\.u32 \t(.*)\[{register}(?:\+(\d+))?\]",
            lambda use: f"\t{use[1]}.param.u32 \t{use[2]}[given+{size + 8 + int(use[3] or 0)}]",
            body.replace(line, ""),
        )
        if re.search(rf"{register}\b", body):
            return None
    return task._replace(body=body)


def _is_arithmetic(task: Task) -> bool:
    known = dict.fromkeys(_places(task.instructions()), 1)
    return task.is_serial and all(_evaluate(one, known) for one in task.instructions()[:-1])  # the last returns


def _divided(tasks: list[Task], size: int) -> tuple[list[Task], list[Task]]:
    """Those for the host and those for the card, which gets all if it would have to store a bound itself."""
    changed = [one for task in tasks if (one := _with_bounds_given(task, size))]
    for_the_card = [task for task in changed if not _is_arithmetic(task)]
    if len(changed) < len(tasks) or any("\tst.param.u32 \t[given" in task.body for task in for_the_card):
        return [], tasks
    return [task for task in changed if task not in for_the_card], for_the_card


class Sizes(NamedTuple):
    bounds: bytes  # to follow the arguments
    blocks: list[int]  # of each task that is launched


class Bounds:
    """Of tasks that take `size` bytes of arguments. `launched` are those that are left for the card."""

    def __init__(self, tasks: list[Task], size: int, usual_blocks: int) -> None:
        for_the_host, for_the_card = _divided(tasks, size)
        self._arithmetic = [one for task in for_the_host for one in task.instructions()]
        self._bounds = range(size + 8, max(_places(self._arithmetic).values(), default=0) + 4, 4)
        self.launched = [task.taking(self._bounds.stop) if self._bounds else task for task in for_the_card]
        self._openings = [list(takewhile(lambda one: one.name[0] != "@", task.instructions())) for task in for_the_card]
        places = _places(chain(self._arithmetic, *self._openings))
        self._read = {name: place for name, place in places.items() if place < size}
        self._usual_blocks, self._sizes = usual_blocks, lru_cache(64)(self._worked_out)

    def __call__(self, given: bytes) -> Sizes:
        return self._sizes(*[given[place : place + 4] for place in self._read.values()])

    def _worked_out(self, *words: bytes) -> Sizes:
        known = {name: int.from_bytes(word, "little") for name, word in zip(self._read, words, strict=True)}
        for instruction in self._arithmetic:
            _evaluate(instruction, known)
        bounds = b"".join(known.get(f"[given+{place}]", 0).to_bytes(4, "little") for place in self._bounds)
        return Sizes(bounds, [self._blocks(*task, known) for task in zip(self.launched, self._openings, strict=True)])

    def _blocks(self, task: Task, opening: list[Instruction], known: dict[str, int]) -> int:
        """A loop opens by comparing a thread's first item with its end, or with its last item.

        Threads stride through the loop, so a wrong number of blocks could cost time and nothing else.
        """
        if task.is_serial:
            return 1
        known = known | {"%tid.x": 0, "%ctaid.x": 0, "%ntid.x": task.block}
        compared = [one for one in opening if _evaluate(one, known) and one.name.startswith("setp")]
        if not compared:
            return self._usual_blocks
        name, (_, *operands) = compared[0]
        first, end = (_TYPES["s32"](_value(operand, known) or 0) for operand in operands)
        return max(-(-(end - first + name.startswith("setp.gt")) // task.block), 1)
