"""Plots that the mouse cannot move, in either theme's colours."""

from collections.abc import Iterable

import numpy as np
import pyqtgraph as pg

from simloupe.ui.widgets import theme

_ZERO, _INFINITE = -10, 4  # the decades at which no error and an unbounded one are drawn
_ZERO_IN_FLOAT64 = -22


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
        self._show_decades(_ZERO)
        self.addLegend(offset=(-2, 1), colCount=2, labelTextColor=theme.MUTED)
        self._curves = [
            self.plot(pen=pen, symbolBrush=pen, symbolPen=None, name=name)
            for name, pen in (("worst", theme.WARNING), ("RMS", theme.ACCENT))
        ]
        self._drawn: list[tuple[int, float, float]] = []

    def _show_decades(self, zero: int) -> None:
        self.setYRange(zero, _INFINITE, padding=0.06)
        step = (2 - zero) // 4
        ticks = [(zero, "0"), *((decade, f"1e{decade}") for decade in range(zero + step, 2, step)), (2, "100")]
        self.getAxis("left").setTicks([ticks])

    def draw(self, points: Iterable[tuple[int, float, float]]) -> None:
        """Each is a frame's index and its two errors. The last for an index counts."""
        ordered = sorted({point[0]: point for point in points}.values())
        if ordered != self._drawn:
            self._drawn = ordered
            index, *errors = np.reshape(ordered, (-1, 3)).T
            first = index[0] if ordered else 0
            self.setXRange(first, max(index.max(initial=0), first + 10), padding=0.03)
            least = min(values[values > 0].min(initial=1) for values in errors)
            self._show_decades(zero := _ZERO if least > 10.0 ** (_ZERO + 1) else _ZERO_IN_FLOAT64)
            for curve, values in zip(self._curves, errors, strict=True):
                decades = np.log10(np.clip(values, np.where(values > 0, 10, 1) * 10.0**zero, 10.0**_INFINITE))
                curve.setData(index, decades, symbol="o" if len(ordered) == 1 else None, symbolSize=5)
