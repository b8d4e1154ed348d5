"""What a simulation asks the window to draw over its picture. Places are fractions of it, from the top left."""

import math
from dataclasses import dataclass

from simloupe.scenes.oracle import Numbers
from simloupe.scenes.viewing.axes import PictureAxis, Tick

Place = tuple[float, float]

MOST_LABELS = 24  # any more would hide the picture


@dataclass(frozen=True)
class Lines:
    """Polylines of one colour."""

    points: Numbers  # a row (x, y) for each; a row of NaN lifts the pen
    colour: str = "#ffffff"  # #RRGGBB or #AARRGGBB
    width: float = 1.0


@dataclass(frozen=True)
class Label:
    place: Place
    text: str
    centred: bool = False  # on the place, and not beside it


def _rounded(value: float, digits: int) -> str:
    return f"{float(f'{value:.{max(digits, 3)}g}'):.{max(digits, 6)}g}".replace("-", "−")


@dataclass(frozen=True)
class ColourBar:
    """The values that a palette is spread over."""

    palette: str
    low: float
    high: float
    caption: str
    uneven: tuple[tuple[float, float], ...] = ()  # if it is not linear: some places along it, each with its value

    @property
    def ends(self) -> tuple[str, str]:
        """With three digits, or as many more as tell them apart."""
        apart = abs(self.high / 2 - self.low / 2) / (max(abs(self.low), abs(self.high)) or 1)
        digits = min(2 - math.floor(math.log10(apart)), 16) if apart > 0 else 3
        return _rounded(self.low, digits), _rounded(self.high, digits)

    def ticks(self, most: int) -> list[Tick]:
        if self.uneven:
            return [Tick(place, _rounded(value, 3)) for place, value in self.uneven]
        return PictureAxis("value", (self.low, self.high)).ticks(most)


@dataclass(frozen=True)
class Handle:
    """A knob that drags a parameter along a track, from its least value at `start` to its greatest at `end`."""

    key: str
    start: Place
    end: Place
    share: float  # of the way that it now stands

    @property
    def place(self) -> Place:
        x, y = (start + self.share * (end - start) for start, end in zip(self.start, self.end, strict=True))
        return x, y


Mark = Lines | Label | ColourBar | Handle
