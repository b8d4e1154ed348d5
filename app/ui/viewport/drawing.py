"""Drawing over the picture: a simulation's marks, and the map of errors."""

import math
from collections.abc import Iterable
from functools import cache

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen

from simloupe.engine.messages import Layer
from simloupe.engine.ring import Ring
from simloupe.scenes.viewing.marks import ColourBar, Handle, Label, Lines, Mark
from simloupe.scenes.viewing.palettes import palette
from simloupe.ui.widgets import theme
from simloupe.verify.verdict import LARGEST_ERROR, RAMP_TOP, SMALLEST_ERROR

SHADE = QColor(8, 10, 15, 220)
_BAR_LENGTH = 220
_FARTHEST = 50  # in pictures: Qt is slow to clip a line that is far longer than the view


@cache
def _level_colours() -> list[int]:
    """Clear over a dimmed picture, then the ramp of errors, ill-conditioned cells in teal, and wrong ones in red."""
    ramp = palette("magma", RAMP_TOP + 70)[70:].view(np.uint8).reshape(-1, 4)
    colours = [QColor(0, 0, 0, 185), *(QColor(*colour) for colour in ramp.tolist())]
    return [colour.rgba() for colour in (*colours, QColor("#2aa7b0"), QColor(theme.FAILED))]


def image_of(ring: Ring, layer: Layer, depth: int = 4) -> QImage:
    """It shares the ring's memory."""
    form = QImage.Format.Format_RGBX8888 if depth == 4 else QImage.Format.Format_Indexed8
    return QImage(ring.image(layer, depth).data, layer.width, layer.height, depth * layer.width, form)


def draw_levels(painter: QPainter, levels: QImage, frame: QRectF, view: QRectF) -> None:
    colours = _level_colours()
    levels.setColorTable(colours)
    painter.drawImage(frame, levels.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied))
    bar = QRectF(16, view.height() - 44, RAMP_TOP, 10)
    painter.fillRect(bar.adjusted(-8, -8, 208, 26), SHADE)
    ramp = np.array(colours[1 : RAMP_TOP + 1], np.uint32)
    painter.drawImage(bar, QImage(ramp.data, len(ramp), 1, QImage.Format.Format_RGB32))
    _caption(painter, bar, f"{SMALLEST_ERROR:g}", "absolute error", f"{LARGEST_ERROR:g}")
    for offset, colour, meaning in ((20, colours[-2], "ill-conditioned"), (145, colours[-1], "wrong")):
        key = bar.translated(RAMP_TOP + offset, 0)
        painter.fillRect(QRectF(key.topLeft(), QSizeF(24, 10)), QColor.fromRgba(colour))
        _caption(painter, key, meaning, "", "")


def draw_marks(painter: QPainter, marks: Iterable[Mark], frame: QRectF, view: QRectF) -> None:
    """`frame` is where the picture lies."""
    for mark in marks:
        if isinstance(mark, Lines):
            _draw_lines(painter, mark, frame)
        elif isinstance(mark, Label):
            _draw_label(painter, mark, frame, view)
        elif isinstance(mark, Handle):
            _draw_handle(painter, mark, frame)
        else:
            _draw_colour_bar(painter, mark, view)


def _draw_handle(painter: QPainter, handle: Handle, frame: QRectF) -> None:
    _draw_lines(painter, Lines(np.array([handle.start, handle.end]), "#90ffffff", 2), frame)
    x, y = handle.place
    painter.setPen(QPen(SHADE, 2))
    painter.setBrush(theme.ON_PICTURE)
    painter.drawEllipse(frame.topLeft() + QPointF(x * frame.width(), y * frame.height()), 8, 8)
    painter.setBrush(Qt.BrushStyle.NoBrush)


def _draw_lines(painter: QPainter, lines: Lines, frame: QRectF) -> None:
    if len(lines.points):
        x, y = np.clip(np.asarray(lines.points, float), -_FARTHEST, _FARTHEST).T
        path = pg.arrayToQPath(frame.x() + x * frame.width(), frame.y() + y * frame.height(), connect="finite")
        pen = QPen(QColor(lines.colour), lines.width)
        pen.setCosmetic(True)
        painter.setPen(pen)
        painter.drawPath(path)


def _draw_label(painter: QPainter, label: Label, frame: QRectF, view: QRectF) -> None:
    point = frame.topLeft() + QPointF(label.place[0] * frame.width(), label.place[1] * frame.height())
    if math.isfinite(sum(label.place)) and view.contains(point):
        box = QRectF(point + QPointF(8, 8), QSizeF(painter.fontMetrics().size(0, label.text)) + QSizeF(10, 4))
        if label.centred:
            box.moveCenter(point)
        box.moveRight(min(box.right(), view.right()))
        box.moveBottom(min(box.bottom(), view.bottom()))
        painter.fillRect(box, SHADE)
        painter.setPen(theme.ON_PICTURE)
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, label.text)


def _draw_colour_bar(painter: QPainter, mark: ColourBar, view: QRectF) -> None:
    bar = QRectF(view.width() - _BAR_LENGTH - 20, view.height() - 44, _BAR_LENGTH, 10)
    painter.fillRect(bar.adjusted(-8, -8, 8, 26), SHADE)
    painter.drawImage(bar, QImage(palette(mark.palette, 256).data, 256, 1, QImage.Format.Format_RGBX8888))
    _caption(painter, bar, _short(mark.low), mark.caption, _short(mark.high))


def _short(value: float) -> str:
    return f"{float(f'{value:.3g}'):g}"


def _caption(painter: QPainter, bar: QRectF, *texts: str) -> None:
    """Under a bar: at its left, in its middle and at its right."""
    painter.setPen(theme.ON_PICTURE)
    sides = (Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignHCenter, Qt.AlignmentFlag.AlignRight)
    for side, text in zip(sides, texts, strict=True):
        painter.drawText(bar.adjusted(0, 13, 0, 23), side, text)
