"""What a simulation and its script's process say to each other. A channel's name asks for its values."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, SupportsInt

from simloupe.kernels.script.controls import Control, UserEvent
from simloupe.scenes.oracle import Numbers

Fingerprints = Mapping[str, int]  # a checksum of each field
MOST_CELLS_COMPARED = 1 << 27  # a sparse field may be far too large to read


def is_comparable(shape: Sequence[int]) -> bool:
    return math.prod(shape) <= MOST_CELLS_COMPARED


@dataclass(frozen=True)
class Advance:
    """Run to the next `show()`."""

    tier: str
    events: Sequence[UserEvent] = ()
    timed: bool = False
    watched: bool = False  # look for a NaN at the end of the frame
    traced: bool = False  # look after every kernel too, and answer at the first
    fingerprinted: bool = False  # after every kernel
    restored: Mapping[str, Numbers] | None = None  # a class takes this snapshot in place of its steps


@dataclass(frozen=True)
class Recall:
    """Asks a class for a snapshot, or only for the state that its frame grew from."""

    what: Literal["snapshot", "before"]


@dataclass(frozen=True)
class NotFinite:
    """The first cell that holds a NaN or an infinity."""

    field: str
    cell: tuple[int, ...]
    value: float
    writer: str = ""  # known only in a traced frame

    def __str__(self) -> str:
        return f"{cell_name(self.field, self.cell)} is {self.value}"


def cell_name(field: str, cell: Sequence[SupportsInt]) -> str:
    return f"{field}{[int(index) for index in cell] if len(cell) else '[None]'}"


@dataclass(frozen=True)
class Shown:
    """The script is waiting in `show()`."""

    facts: Mapping[str, Any] = field(default_factory=dict)  # recorded settings, such as the channels' shapes
    resumable: bool = False
    spans: Sequence[tuple[str, float, float]] = ()
    controls: Sequence[Control] = ()
    listens: bool = False
    hazards: str = ""  # why its bytes may not be the same everywhere
    undrawn: str = ""
    not_finite: NotFinite | None = None
    fingerprints: Sequence[tuple[str, Fingerprints]] = ()  # with the words for what had just written

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return dict(self.facts.get("shapes", ()))


@dataclass(frozen=True)
class Ended:
    """The script has returned or, if there is a message, failed."""

    message: str = ""
