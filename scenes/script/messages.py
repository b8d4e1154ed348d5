"""What a simulation and its script's process say to each other. A channel's name asks for its values."""

from collections.abc import Sequence
from dataclasses import dataclass

from simloupe.kernels.script.controls import Control, UserEvent


@dataclass(frozen=True)
class Advance:
    """Run to the next `show()`."""

    tier: str
    events: Sequence[UserEvent] = ()
    timed: bool = False
    watched: bool = False  # look for a NaN at the end of the frame
    traced: bool = False  # look after every kernel too, and answer at the first


@dataclass(frozen=True)
class NotFinite:
    """The first cell that holds a NaN or an infinity."""

    field: str
    cell: tuple[int, ...]
    value: float
    writer: str = ""  # known only in a traced frame

    def __str__(self) -> str:
        return f"{self.field}{list(self.cell) if self.cell else '[None]'} is {self.value}"


@dataclass(frozen=True)
class Shown:
    """The script is waiting in `show()`."""

    shapes: tuple[tuple[str, tuple[int, ...]], ...]
    spans: list[tuple[str, float, float]]
    controls: Sequence[Control]
    listens: bool
    warning: str
    not_finite: NotFinite | None


@dataclass(frozen=True)
class Ended:
    """The script has returned or, if there is a message, failed."""

    message: str = ""
