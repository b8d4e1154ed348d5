"""Drawing a chart in colours that suit either theme."""

from html import escape

import pyqtgraph as pg
from PySide6.QtCore import QEvent

from simloupe.ui.widgets import theme
from simloupe.ui.widgets.chart import Chart


class ChartView(pg.PlotWidget):  # type: ignore[misc]
    """The mouse cannot move it. Its type and its lines follow its font."""

    def __init__(self, ink: str = theme.MUTED) -> None:
        super().__init__(background=None, enableMenu=False)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.setStyleSheet("QGraphicsView { background: transparent }")
        self.chart: Chart | None = None
        self.curves: list[pg.PlotDataItem] = []
        for axis in map(self.getAxis, ("left", "bottom")):
            axis.setPen(ink)
            axis.setTextPen(ink)
            axis.enableAutoSIPrefix(False)
        self.getAxis("bottom").setStyle(maxTextLevel=0)  # pyqtgraph lets the minor ticks' labels run together
        self.plotItem.layout.setContentsMargins(1, 7, 1, 1)  # for the upper half of the highest label

    def draw(self, chart: Chart) -> None:
        self.chart, width = chart, max(self.font().pointSizeF() / 6, 1.5)
        while len(self.curves) > len(chart.curves):
            self.removeItem(self.curves.pop())
        for curve in chart.curves[len(self.curves) :]:
            self.curves.append(self.plot(name=escape(curve.name) or None, antialias=True))
            self.curves[-1].setZValue(-len(self.curves))
            self.curves[-1].curve.setSegmentedLineMode("on")  # a wide path that zigzags is slow to fill
        for item, curve in zip(self.curves, chart.curves, strict=True):
            dots = {"symbol": "o" if curve.is_sparse else None, "symbolSize": 2 + 2 * width}
            pen = pg.mkPen(curve.colour, width=width)
            item.setData(
                curve.x, curve.y, connect=curve.joined, pen=pen, symbolPen=None, symbolBrush=curve.colour, **dots
            )
        for side, name, axis in (("bottom", "x", chart.x), ("left", "y", chart.y)):
            self.getAxis(side).setTicks([axis.ticks] if axis.ticks else None)
            if axis.span:
                self.setRange(**{f"{name}Range": axis.span}, padding=0.05)
            else:
                self.enableAutoRange(axis=name)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.FontChange and "curves" in vars(self):
            for axis in map(self.getAxis, ("left", "bottom")):
                axis.setTickFont(self.font())
            if self.chart:
                self.draw(self.chart)
