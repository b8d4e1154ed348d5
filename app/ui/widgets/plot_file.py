"""A chart as an SVG or a PNG, on white, with its title, its axes' titles and a legend."""

import re
from html import escape

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QBuffer, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QImage, QPaintDevice, QPainter, QPen
from PySide6.QtSvg import QSvgGenerator

from simloupe.ui.widgets.chart import Chart, Curve
from simloupe.ui.widgets.plot import ChartView

_WIDTH, _HEIGHT, _LEGEND_ROW, _PIXELS_IN_A_PNG = 800, 460, 22, 2
_INK, _POINTS, _LINE = "#1b2030", 11, 1.8


def as_svg(chart: Chart) -> bytes:
    view, svg, buffer = _laid_out(chart), QSvgGenerator(), QBuffer()
    svg.setOutputDevice(buffer)
    svg.setResolution(view.logicalDpiY())  # or the type would not have the size that it was laid out for
    svg.setSize(view.size())
    svg.setViewBox(view.rect())
    svg.setTitle(chart.title)
    svg.setDescription("")
    family = f'font-family="{escape(view.fontInfo().family())}, Verdana, sans-serif"'  # Qt's name may be an alias
    _paint(view, chart, svg)
    return re.sub(r'font-family="[^"]*"', lambda _: family, buffer.data().toStdString()).encode()


def as_png(chart: Chart) -> bytes:
    view, buffer = _laid_out(chart), QBuffer()
    image = QImage(view.size() * _PIXELS_IN_A_PNG, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(_PIXELS_IN_A_PNG)
    _paint(view, chart, image)
    image.save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())


def _laid_out(chart: Chart) -> ChartView:
    view, size = ChartView(_INK), f"{_POINTS}pt"
    view.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
    view.setFont(QFont(view.font().family(), _POINTS))
    title = view.fontMetrics().elidedText(chart.title, Qt.TextElideMode.ElideMiddle, _WIDTH * 2 // 3)
    view.setTitle(escape(title), color=_INK, size=f"{_POINTS + 2}pt")
    for side, axis in (("bottom", chart.x), ("left", chart.y)):
        view.setLabel(side, escape(axis.title), **{"color": _INK, "font-size": size})
    view.draw(chart)
    legend = _LEGEND_ROW * sum(bool(curve.name) for curve in chart.curves)
    view.plotItem.layout.setContentsMargins(16, 12, 28, legend + 20)
    view.resize(_WIDTH, _HEIGHT + legend)
    view.show()
    for _ in range(2):  # an axis learns how wide its labels are only by painting them
        view.grab()
        view.plotItem.layout.activate()
    view.disableAutoRange()
    view.clear()
    return view


def _paint(view: ChartView, chart: Chart, device: QPaintDevice) -> None:
    """The curves are drawn here in pixels. pyqtgraph's own SVG fails on Qt 6, and Qt's keeps too few digits of them."""
    whole, box = QRectF(view.rect()), view.plotItem.vb
    with QPainter(device) as painter:
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.TextAntialiasing)
        painter.fillRect(whole, "white")
        view.scene().render(painter, whole, whole)
        painter.setFont(view.font())
        left, y = box.sceneBoundingRect().left(), _HEIGHT - 10 + _LEGEND_ROW / 2
        for curve in reversed(chart.curves):
            _paint_curve(painter, curve, box)
        for curve in chart.curves:
            if curve.name:
                painter.setPen(QPen(QColor(curve.colour), _LINE))
                painter.drawLine(QPointF(left, y), QPointF(left + 24, y))
                painter.setPen(QColor(_INK))
                name = view.fontMetrics().elidedText(curve.name, Qt.TextElideMode.ElideRight, int(_WIDTH - left - 48))
                painter.drawText(QPointF(left + 32, y + 5), name)
                y += _LEGEND_ROW
    view.close()
    view.deleteLater()


def _paint_curve(painter: QPainter, curve: Curve, box: pg.ViewBox) -> None:
    places = [box.mapViewToScene(QPointF(x, y)) for x, y in zip(curve.x.tolist(), curve.y.tolist(), strict=True)]
    x, y = np.reshape([place.toTuple() for place in places], (-1, 2)).T
    if curve.is_sparse:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(curve.colour))
        for place in places:
            painter.drawEllipse(place, 3, 3)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.setPen(QPen(QColor(curve.colour), _LINE, j=Qt.PenJoinStyle.RoundJoin))
    painter.drawPath(pg.arrayToQPath(x, y, curve.joined))
