"""What an oracle is given and what it answers. Oracles are NumPy alone, so that they share no kernel's bugs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from simloupe.scenes.settings.parameters import Parameters

P = TypeVar("P", bound=Parameters)
Cells = NDArray[np.int64]
Numbers = NDArray[Any]

# The tier of a frame that another program wrote.
FOREIGN = "foreign"
_CELLS_IN_CACHE = 16384


class OutOfReachError(Exception):
    """The oracle cannot say whether this frame is right. The message says why."""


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

    @classmethod
    def of(cls, values: Numbers, allowed: Numbers | float = 0.0, excluded: Numbers | bool = False) -> "Expectation":
        return cls(values, np.broadcast_to(allowed, values.shape), np.broadcast_to(excluded, values.shape))

    def at(self, index: tuple[Cells, ...]) -> "Expectation":
        return Expectation(self.values[index], self.allowed[index], self.excluded[index])


@dataclass(frozen=True)
class Law:
    """A quantity that physics bounds, whatever the arithmetic."""

    name: str
    value: float
    limit: float

    @property
    def holds(self) -> bool:
        return self.value <= self.limit


class Oracle(ABC, Generic[P]):
    """The reference that a simulation is held to."""

    def __init__(self, parameters: P) -> None:
        self.parameters = parameters

    @abstractmethod
    def expect(self, evidence: Evidence) -> Mapping[str, Expectation]:
        """What each of the evidence's channels should hold. It never reads the values that are being judged."""

    def seconds_for_a_cell(self, tier: str) -> float:
        """A rough cost, which decides whether a whole frame can be afforded."""
        return 1e-7

    def laws(self, evidence: Evidence) -> list[Law]:
        return []

    def caveat(self, tier: str, channel: str) -> str:
        """What a pass does not cover, if anything."""
        return ""


def in_blocks(cells: Cells, expect: Callable[[Cells], Mapping[str, Expectation]]) -> dict[str, Expectation]:
    """Works through cells in blocks that stay in the processor's cache."""
    with np.errstate(all="ignore"):
        parts = [expect(cells[at : at + _CELLS_IN_CACHE]) for at in range(0, len(cells), _CELLS_IN_CACHE)]
    return {
        channel: Expectation(
            np.concatenate([part[channel].values for part in parts]),
            np.concatenate([part[channel].allowed for part in parts]),
            np.concatenate([part[channel].excluded for part in parts]),
        )
        for channel in parts[0]
    }
