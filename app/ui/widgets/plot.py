"""Plots that the mouse cannot move, in either theme's colours."""

from collections.abc import Iterable

import numpy as np
import pyqtgraph as pg

from simloupe.ui.widgets import theme

_ZERO, _INFINITE = -10, 4  # the decades at which no error and an unbounded one are drawn


class StillPlot(pg.PlotWidget):  # type: ignore[misc]
    def __init__(self, height: int) -> None:
        super().__init__(background=None, enableMenu=False)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.setStyleSheet("background: transparent")
        self.setFixedHeight(height)
        for axis in map(self.getAxis, ("left", "bottom")):
            axis.setPen(theme.MUTED)
            axis.setTextPen(theme.MUTED)
            axis.enableAutoSIPrefix(False)


class ErrorPlot(StillPlot):
    """The worst and the RMS error against the frame, on a logarithmic axis."""

    def __init__(self) -> None:
        super().__init__(104)
        self.setYRange(_ZERO, _INFINITE, padding=0.06)
        ticks = [(_ZERO, "0"), *((decade, f"1e{decade}") for decade in (-7, -4, -1)), (2, "100")]
        self.getAxis("left").setTicks([ticks])
        self.addLegend(offset=(-2, 1), colCount=2, labelTextColor=theme.MUTED)
        self._curves = [
            self.plot(pen=pen, symbolBrush=pen, symbolPen=None, name=name)
            for name, pen in (("worst", theme.WARNING), ("RMS", theme.ACCENT))
        ]
        self._drawn: list[tuple[int, float, float]] = []

    def draw(self, points: Iterable[tuple[int, float, float]]) -> None:
        """Each is a frame's index and its two errors. The last for an index counts."""
        ordered = sorted({point[0]: point for point in points}.values())
        if ordered != self._drawn:
            self._drawn = ordered
            index, *errors = np.reshape(ordered, (-1, 3)).T
            first = index[0] if ordered else 0
            self.setXRange(first, max(index.max(initial=0), first + 10), padding=0.03)
            for curve, values in zip(self._curves, errors, strict=True):
                decades = np.log10(np.clip(values, 10.0**_ZERO, 10.0**_INFINITE))
                curve.setData(index, decades, symbol="o" if len(ordered) == 1 else None, symbolSize=5)
