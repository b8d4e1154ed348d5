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
from simloupe.scenes.viewing.axes import Axes
from simloupe.scenes.viewing.marks import Handle, Label, Lines, Mark
from simloupe.scenes.viewing.palettes import palette
from simloupe.ui.widgets import theme
from simloupe.verify.verdict import RAMP_TOP

SHADE, INK = QColor(8, 10, 15, 220), QColor(theme.ON_PICTURE)
_MOST_TICKS, _TICK = 8, 0.012
_CORNERS = ((1, 1), (1, -1), (-1, -1), (-1, 1))
_FARTHEST = 50  # in pictures: Qt is slow to clip a line that is far longer than the view


@cache
def level_colours() -> list[int]:
    """Clear over a dimmed picture, then the ramp of errors, ill-conditioned cells in teal, and wrong ones in red."""
    ramp = palette("magma", RAMP_TOP + 70)[70:].view(np.uint8).reshape(-1, 4)
    colours = [QColor(0, 0, 0, 185), *(QColor(*colour) for colour in ramp.tolist())]
    return [colour.rgba() for colour in (*colours, QColor("#2aa7b0"), QColor(theme.FAILED))]


def image_of(ring: Ring, layer: Layer, depth: int = 4) -> QImage:
    """It shares the ring's memory."""
    form = QImage.Format.Format_RGBX8888 if depth == 4 else QImage.Format.Format_Indexed8
    return QImage(ring.image(layer, depth).data, layer.width, layer.height, depth * layer.width, form)


def draw_levels(painter: QPainter, levels: QImage, frame: QRectF) -> None:
    levels.setColorTable(level_colours())
    painter.drawImage(frame, levels.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied))


def draw_marks(painter: QPainter, marks: Iterable[Mark], frame: QRectF, view: QRectF, room: QRectF) -> None:
    """`frame` is where the picture lies, and labels are moved into `room`. A colour bar is left to the legend."""
    taken: list[QRectF] = []
    for mark in marks:
        if isinstance(mark, Lines):
            _draw_lines(painter, mark, frame)
        elif isinstance(mark, Label):
            _draw_label(painter, mark, frame, view, room, taken)
        elif isinstance(mark, Handle):
            _draw_handle(painter, mark, frame)


def _draw_handle(painter: QPainter, handle: Handle, frame: QRectF) -> None:
    _draw_lines(painter, Lines(np.array([handle.start, handle.end]), "#90ffffff", 2), frame)
    x, y = handle.place
    painter.setPen(QPen(SHADE, 2))
    painter.setBrush(INK)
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


def _draw_label(
    painter: QPainter, label: Label, frame: QRectF, view: QRectF, room: QRectF, taken: list[QRectF]
) -> None:
    """At the first corner of its point where it covers no earlier label, if there is one."""
    point = frame.topLeft() + QPointF(label.place[0] * frame.width(), label.place[1] * frame.height())
    if math.isfinite(sum(label.place)) and view.contains(point):
        size = QSizeF(painter.fontMetrics().size(0, label.text)) + QSizeF(10, 4)
        boxes = [_box_beside(point, corner, size, room) for corner in ([(0, 0)] if label.centred else _CORNERS)]
        box = next((one for one in boxes if not any(map(one.intersects, taken))), boxes[0])
        taken.append(box)
        painter.fillRect(box, SHADE)
        painter.setPen(INK)
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, label.text)


def _box_beside(point: QPointF, corner: tuple[int, int], size: QSizeF, room: QRectF) -> QRectF:
    box = QRectF(point, size)
    box.moveCenter(point + QPointF(corner[0] * (size.width() / 2 + 8), corner[1] * (size.height() / 2 + 8)))
    box.moveRight(max(min(box.right(), room.right()), room.left() + box.width()))
    box.moveBottom(max(min(box.bottom(), room.bottom()), room.top() + box.height()))
    return box


def axis_marks(axes: Axes) -> list[Mark]:
    """Along the subject's bottom and left, or the view's where the subject is larger."""
    (left, _), (_, bottom), drawn, pen = axes.x.seen, axes.y.seen, list[Mark](), []
    for place, text in axes.x.ticks(_MOST_TICKS):
        if left + 0.03 < place < 0.98:
            pen += [(place, bottom), (place, bottom - _TICK), (math.nan, math.nan)]
            drawn.append(Label((place, bottom - 3 * _TICK), text, centred=True))
    for place, text in axes.y.ticks(_MOST_TICKS):
        if 0.02 < place < bottom - 0.06:
            pen += [(left, place), (left + _TICK / 2, place), (math.nan, math.nan)]
            drawn.append(Label((left + 2.4 * _TICK, place), text, centred=True))
    titles = "      ".join(f"{arrow} {axis.title}" for arrow, axis in (("→", axes.x), ("↑", axes.y)) if axis.title)
    return [*drawn, Lines(np.reshape(pen, (-1, 2))), Label((0.5, bottom - 7 * _TICK), titles, centred=True)]


def draw_caption(painter: QPainter, text: str, area: QRectF, to_the_right: bool = False) -> None:
    """In a top corner of the area, and cut short to fit it."""
    text = painter.fontMetrics().elidedText(" ".join(text.split()), Qt.TextElideMode.ElideRight, int(area.width()) - 28)
    box = QRectF(area.topLeft() + QPointF(6, 6), QSizeF(painter.fontMetrics().size(0, text)) + QSizeF(14, 6))
    if to_the_right:
        box.moveRight(area.right() - 6)
    if text:
        painter.fillRect(box, SHADE)
        painter.setPen(INK)
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
