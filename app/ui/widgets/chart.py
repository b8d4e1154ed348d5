"""What a plot shows, as a plain value that is drawn alike in the window and in a file."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from simloupe.scenes.oracle import Numbers
from simloupe.ui.widgets import theme

_ZERO, _INFINITE = -10, 4  # the decades at which no error and an unbounded one are drawn
_ZERO_IN_FLOAT64 = -22
_MOST_DOTS = 24


class Curve(NamedTuple):
    """On a logarithmic axis its numbers are decades."""

    name: str  # one with none has no place in a legend
    colour: str
    x: Numbers
    y: Numbers
    joined: Any = "all"  # or, for each point, whether a line goes on to the next

    @property
    def is_sparse(self) -> bool:
        """Its points are then marked, since the lines between them were not measured."""
        return len(self.x) <= _MOST_DOTS


class ChartAxis(NamedTuple):
    title: str
    span: tuple[float, float] | None = None  # or else that of the curves
    ticks: Sequence[tuple[float, str]] | None = None


class Chart(NamedTuple):
    title: str
    x: ChartAxis
    y: ChartAxis
    curves: Sequence[Curve]  # the first is on top


def decade_axis(title: str, decades: Iterable[Numbers]) -> ChartAxis:
    """pyqtgraph's own labels overlap on a short logarithmic axis."""
    ends = [end for values in decades if len(values) for end in (values.min(), values.max())] or [0]
    low, high = math.floor(min(ends)), math.floor(max(ends)) + 1
    shown = range(high, low - 1, -math.ceil((high - low) / 4))
    return ChartAxis(title, (low, high), [(one, f"{10.0**one:g}" if abs(one) < 4 else f"1e{one}") for one in shown])


def error_chart(title: str, points: Sequence[tuple[int, float, float]]) -> Chart:
    """The worst and the RMS against the frame, on a logarithmic axis that has a place for 0."""
    index, *errors = np.reshape(points, (-1, 3)).T
    least = min(values[values > 0].min(initial=1) for values in errors)
    zero = _ZERO if least > 10.0 ** (_ZERO + 1) else _ZERO_IN_FLOAT64
    step, first = (2 - zero) // 4, index[0] if points else 0
    ticks = [(zero, "0"), *((decade, f"1e{decade}") for decade in range(zero + step, 2, step)), (2, "100")]
    curves = [
        Curve(name, colour, index, np.log10(np.clip(values, np.where(values > 0, 10, 1) * 10.0**zero, 10.0**_INFINITE)))
        for name, colour, values in zip(("worst", "RMS"), (theme.WARNING, theme.ACCENT), errors, strict=True)
    ]
    frames = ChartAxis("frame", (first, max(index.max(initial=0), first + 10)))
    return Chart(title, frames, ChartAxis(title.lower(), (zero, _INFINITE), ticks), curves)
