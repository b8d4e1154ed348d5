"""What an oracle is given and what it answers. Oracles are NumPy alone, so that they share no kernel's bugs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from simloupe.scenes.errors import InputError
from simloupe.scenes.settings.parameters import Parameters

P = TypeVar("P", bound=Parameters)
Cells = NDArray[np.int64]
Numbers = NDArray[Any]

# The tier of a frame that another program wrote.
FOREIGN = "foreign"
_CELLS_IN_CACHE = 16384


class OutOfReachError(Exception):
    """The oracle cannot say whether this frame is right. The message says why."""


def check_tolerances(atol: float, rtol: float) -> None:
    if not all(0 <= tolerance < np.inf for tolerance in (atol, rtol)):
        raise InputError(f"--atol and --rtol must be finite and not negative, not {atol:g} and {rtol:g}.")


def wide_enough(*types: np.dtype[Any]) -> np.dtype[Any]:
    """A float that holds the values of them all. Float64 would lose the last bits of a 64-bit integer."""
    floats = (np.longdouble if one.kind in "iu" and one.itemsize > 4 else one for one in types)
    return np.result_type(*floats, np.float64)


@dataclass(frozen=True)
class Reference:
    """A file of the user's own Python that says what frames should hold. Only the user can name one, never a recipe."""

    path: Path
    atol: float = 0.0
    rtol: float = 0.0
    edition: int = 0  # rises when the window sees the file saved
    function: Callable[[int, str], Any] | None = None  # given in place of a file, which `path` then only names

    @classmethod
    def named(cls, given: Any, atol: float, rtol: float) -> "Reference | None":
        """From a file's path or a function."""
        check_tolerances(atol, rtol)
        if given is None:
            if atol or rtol:
                raise InputError("--atol and --rtol belong to a reference. Give --reference FILE.py too.")
            return None
        if callable(given):
            return cls(Path(getattr(given, "__name__", "the reference")), atol, rtol, function=given)
        if not (isinstance(given, str | PathLike) and Path(given).is_file() and Path(given).suffix.lower() == ".py"):
            raise InputError(
                f"There is no Python file {given!s:.300}. Give --reference a .py with reference(index, channel)."
            )
        return cls(Path(given).resolve(), atol, rtol)

    def options(self) -> list[str]:
        return ["--reference", str(self.path), "--atol", str(self.atol), "--rtol", str(self.rtol)]


@dataclass(frozen=True)
class Evidence:
    """Some cells of a frame, in each channel that is to be checked. The first channel is the one that is reported."""

    index: int
    tier: str
    cells: Cells
    values: Mapping[str, Numbers]
    context: Mapping[str, Any] = field(default_factory=dict)  # for a scene with state: what the frame grew from


@dataclass(frozen=True)
class Expectation:
    """What some cells should hold. An expected NaN means that the cell must be NaN, as it is outside a domain."""

    values: Numbers
    allowed: Numbers
    excluded: NDArray[np.bool_]  # ill-conditioned, as found by perturbing the oracle's own input
    subject: NDArray[np.bool_]  # what the picture is of. If most of that is left out, a check is unconfirmed

    @classmethod
    def of(
        cls,
        values: Numbers,
        allowed: Numbers | float = 0.0,
        excluded: Numbers | bool = False,
        subject: Numbers | bool = True,
    ) -> "Expectation":
        return cls(values, *(np.broadcast_to(part, values.shape) for part in (allowed, excluded, subject)))

    def at(self, index: tuple[Cells, ...]) -> "Expectation":
        return Expectation(*(part[index] for part in vars(self).values()))


@dataclass(frozen=True)
class Law:
    """A quantity that physics bounds, whatever the arithmetic."""

    name: str
    value: float
    limit: float

    @property
    def holds(self) -> bool:
        return self.value <= self.limit

    def __str__(self) -> str:
        return f"{self.name} is {self.value:.3g}, {'within' if self.holds else 'over'} {self.limit:.3g}"


@dataclass(frozen=True)
class Accuracy:
    """How near a frame is to the true answer, which it can miss though computed as written. No laws: not judged."""

    laws: tuple[Law, ...] = ()
    remedy: str = ""  # what to change if a law is broken, such as "halve dt: about 0.002 would do"
    note: str = ""  # what the laws cover, or why there are none
    severity: float = 0.0  # how much the remedy asks. A run is given the remedy of the frame with the most


class Oracle(ABC, Generic[P]):
    """The reference that a simulation is held to."""

    expects_infinities: ClassVar[bool] = False  # so that one which is expected passes, and is no overflow

    def __init__(self, parameters: P) -> None:
        self.parameters = parameters

    @abstractmethod
    def expect(self, evidence: Evidence) -> Mapping[str, Expectation]:
        """What each of the evidence's channels should hold. It never reads the values that are being judged."""

    def seconds_for_a_cell(self, tier: str) -> float:
        """A rough cost, which decides whether a whole frame can be afforded."""
        return 1e-7

    def laws(self, evidence: Evidence) -> list[Law]:
        """A frame that breaks one was not computed as written."""
        return []

    def accuracy(self, evidence: Evidence) -> Accuracy:
        return Accuracy()

    def doubt(self, evidence: Evidence) -> str:
        """Why most of the subject had to be left out. It is asked only when that is so."""
        return "most of what the frame shows is ill-conditioned"

    def caveat(self, tier: str, channel: str) -> str:
        """What a pass does not cover, if anything."""
        return ""


def in_blocks(cells: Cells, expect: Callable[[Cells], Mapping[str, Expectation]]) -> dict[str, Expectation]:
    """Works through cells in blocks that stay in the processor's cache."""
    with np.errstate(all="ignore"):
        parts = [expect(cells[at : at + _CELLS_IN_CACHE]) for at in range(0, len(cells), _CELLS_IN_CACHE)]
    return {
        channel: Expectation(*map(np.concatenate, zip(*(vars(part[channel]).values() for part in parts), strict=True)))
        for channel in parts[0]
    }
