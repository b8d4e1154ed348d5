"""A flat picture's own coordinates. Places are fractions of the picture, from its top left."""

import math
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from simloupe.scenes.viewing.projection import GridProjection

Ends = tuple[float, float]


class Tick(NamedTuple):
    place: float
    text: str


@dataclass(frozen=True)
class PictureAxis:
    """The subject reaches from one of `places` to the other, where the coordinate has these `values`."""

    title: str  # with none, there is no coordinate this way
    values: Ends
    places: Ends = (0.0, 1.0)
    whole: bool = False  # it counts cells

    @property
    def seen(self) -> Ends:
        """The places between which the subject is in the picture."""
        first, last = sorted(min(max(place, 0.0), 1.0) for place in self.places)
        return first, last

    def ticks(self, most: int) -> list[Tick]:
        """At round values."""
        (start, end), (first, last) = self.values, self.places
        low, high = sorted(start + (end - start) * (place - first) / (last - first) for place in self.seen)
        if not (self.title and 1e-13 * max(abs(low), abs(high), 1e-280) < high - low < math.inf):
            return []
        least = max(Decimal(high - low) / most, Decimal(self.whole))
        apart = next(step for digit in (1, 2, 5, 10) if (step := Decimal(digit).scaleb(least.adjusted())) >= least)
        counts = range(math.ceil(low / float(apart) - 1e-6), math.floor(high / float(apart) + 1e-6) + 1)
        plain = 1e-4 <= max(abs(low), abs(high)) < 1e7
        values = [count * apart.normalize() for count in counts]
        return [
            Tick(first + (last - first) * (float(value) - start) / (end - start), _written(value, plain))
            for value in values
        ]


def _written(value: Decimal, plain: bool) -> str:
    text = f"{value:f}" if plain else f"{value.normalize():e}".replace("e+", "e") if value else "0"
    return text.replace("-", "−")


@dataclass(frozen=True)
class Axes:
    """What a figure's sides show."""

    x: PictureAxis
    y: PictureAxis
    note: str = ""  # for the caption, such as the point that offsets are from
    in_view: bool = False  # the picture means nothing without them, so the window draws them too

    @classmethod
    def of_grid(cls, fit: GridProjection, titles: tuple[str, str], x: Ends, y: Ends, whole: bool = False) -> "Axes":
        """`x` holds the values at the outer edges of the first column and the last, and `y` those of the rows."""
        across = -fit.left / fit.across, (fit.columns - fit.left) / fit.across
        down = -fit.top / fit.down, (fit.rows - fit.top) / fit.down
        return cls(PictureAxis(titles[0], x, across, whole), PictureAxis(titles[1], y, down, whole))

    @classmethod
    def of_cells(cls, fit: GridProjection, titles: tuple[str, str] = ("column", "row")) -> "Axes":
        """For an array, whose only coordinates are its indices."""
        return cls.of_grid(fit, titles, (-0.5, fit.columns - 0.5), (-0.5, fit.rows - 0.5), whole=True)
