"""Formulas: lists of steps, each an operation on earlier ones. Their numbers are kept apart from their structure."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simloupe.scenes.expressions.operations import NATIVE, PORTABLE, Operations
from simloupe.scenes.oracle import Numbers

# ("number", its place in `numbers`), ("variable", its place in `variables`), or an operation and its operands' steps.
Step = tuple[Any, ...]
_PLAIN = {name: getattr(operator, name) for name in ("add", "sub", "mul", "neg")}  # far quicker than NumPy's


class RefusedError(Exception):
    """An operation cannot take what it was given. The reader adds the place in the text."""


@dataclass(frozen=True)
class Formula:
    """Steps of arithmetic that NumPy or a kernel can evaluate.

    Its value is its last step's. Formulas that differ only in their numbers have equal `steps`.
    """

    variables: tuple[str, ...]
    steps: tuple[Step, ...]
    numbers: tuple[float, ...]

    @property
    def constant(self) -> float | None:
        """Its value, if it uses no variable."""
        return self.numbers[0] if self.steps == (("number", 0),) else None

    def __call__(self, *variables: ArrayLike, portable: bool = False) -> Numbers:
        """In float64, with the variables' shape. `portable` is slower, and gives the same bits on every machine."""
        given = np.broadcast_arrays(*(np.asarray(variable, np.float64) for variable in variables))
        with np.errstate(all="ignore"):
            result = self.every_step(PORTABLE if portable else NATIVE, given, np.array(self.numbers))[-1]
        return np.array(np.broadcast_to(result, given[0].shape if given else ()))

    def every_step(self, operations: Operations, variables: Sequence[Any], numbers: Any) -> list[Any]:
        values: list[Any] = []
        for name, *operands in self.steps:
            if name in ("number", "variable"):
                values.append((numbers if name == "number" else variables)[operands[0]])
            else:
                values.append(operations[name](*(values[operand] for operand in operands)))
        return values


@dataclass(frozen=True, eq=False)
class Scalar:
    """A node of an expression's tree. Arithmetic on these builds the tree, and works out whatever is constant."""

    operation: str
    operands: tuple["Scalar", ...] = ()
    value: float = 0.0  # of a number
    uses: frozenset[str] = frozenset()  # variables
    serial: int = field(default_factory=count().__next__, kw_only=True)  # later nodes have higher ones

    def __add__(self, other: "Operand") -> "Scalar":
        return applied("add", self, other)

    def __sub__(self, other: "Operand") -> "Scalar":
        return applied("sub", self, other)

    def __mul__(self, other: "Operand") -> "Scalar":
        return applied("mul", self, other)

    def __truediv__(self, other: "Operand") -> "Scalar":
        return applied("div", self, other)

    def __neg__(self) -> "Scalar":
        return applied("neg", self)


Operand = Scalar | float


def scalar(value: Operand) -> Scalar:
    return value if isinstance(value, Scalar) else Scalar("number", value=float(value))


def variable(name: str) -> Scalar:
    return Scalar("variable", uses=frozenset({name}))


def applied(operation: str, *given: Operand) -> Scalar:
    operands = tuple(map(scalar, given))
    if uses := frozenset().union(*[operand.uses for operand in operands]):
        return Scalar(operation, operands, uses=uses)
    if operation in _PLAIN:
        return scalar(_PLAIN[operation](*[operand.value for operand in operands]))
    with np.errstate(all="ignore"):
        return scalar(float(PORTABLE[operation](*(np.float64(operand.value) for operand in operands))))


def in_order(results: Iterable[Scalar]) -> dict[Scalar, int]:
    """Numbers every node that the results need, once, and after its operands."""
    places: dict[Scalar, int] = {}
    waiting = list(results)[::-1]
    while waiting:
        if missing := [operand for operand in waiting[-1].operands if operand not in places]:
            waiting.extend(reversed(missing))
        else:
            places.setdefault(waiting.pop(), len(places))
    return places


def as_formula(result: Scalar, variables: tuple[str, ...]) -> Formula:
    places = in_order([result])
    steps: list[Step] = []
    numbers: list[float] = []
    for node in places:
        if node.operation == "number":
            steps.append(("number", len(numbers)))
            numbers.append(node.value)
        elif node.operation == "variable":
            steps.append(("variable", variables.index(min(node.uses))))
        else:
            steps.append((node.operation, *(places[operand] for operand in node.operands)))
    return Formula(variables, tuple(steps), tuple(numbers))
