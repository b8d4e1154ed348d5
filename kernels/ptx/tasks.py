"""Taking a kernel's PTX apart. Taichi makes a task of each loop, and a serial one of the statements between loops."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_ENTRY = re.compile(r"^(\.visible \.entry (\w+)\(.*?)^\{\n(.*?)^\}", re.MULTILINE | re.DOTALL)
_INSTRUCTION = re.compile(r"^\t([@a-z]\S*)\s*(.*);$", re.MULTILINE)


class Instruction(NamedTuple):
    name: str
    operands: list[str]


class Task(NamedTuple):
    name: str
    head: str
    body: str

    @property
    def is_serial(self) -> bool:
        return self.name.endswith("_serial")

    @property
    def block(self) -> int:
        """Its number of threads."""
        return int(re.findall(r"^\.maxntid (\d+)", self.head, re.MULTILINE)[0])

    def instructions(self) -> list[Instruction]:
        return [Instruction(name, operands.split(", ")) for name, operands in _INSTRUCTION.findall(self.body)]

    def taking(self, size: int) -> "Task":
        """With one parameter of so many bytes, which is called `given`."""
        return self._replace(head=re.sub(r"\w+\[\d+\]", f"given[{size}]", self.head))


def taken_apart(ptx: str) -> tuple[str, list[Task]]:
    """All but the tasks, and those in the order in which they run. The line that withheld the kernel is left out."""
    tasks = [Task(name, head, body.replace("\twithheld;\n", "")) for head, name, body in _ENTRY.findall(ptx)]
    tasks.sort(key=lambda task: int(task.name.rpartition("_kernel_")[2].partition("_")[0]))
    return _ENTRY.sub("", ptx), [task for task in tasks if task.body.count(";") > 1]


def put_together(rest: str, tasks: Iterable[Task]) -> str:
    return rest + "".join(f"\n{task.head}{{\n{task.body}\n}}" for task in tasks)
