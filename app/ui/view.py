"""The live picture, and the gestures made on it."""

import math

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from simloupe.engine.messages import Layer, Picture, Place
from simloupe.scenes.palettes import palette
from simloupe.scenes.parameters import Gesture
from simloupe.ui import theme
from simloupe.ui.player import Player
from simloupe.verify.verdict import LARGEST_ERROR, RAMP_TOP, SMALLEST_ERROR

_ZOOM_FOR_A_NOTCH = 1.25
_GRIP = 10
_LOUPE_SIDE, _LOUPE_POWER = 150, 6


def _level_colours() -> list[int]:
    """Clear over a dimmed picture, then the ramp of errors, ill-conditioned cells in teal, and wrong ones in red."""
    ramp = palette("magma", RAMP_TOP + 70)[70:].view(np.uint8).reshape(-1, 4)
    colours = [QColor(0, 0, 0, 185), *(QColor(*colour) for colour in ramp.tolist())]
    return [colour.rgba() for colour in (*colours, QColor("#2aa7b0"), QColor(theme.FAILED))]


class View(QWidget):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self._colours = _level_colours()
        self._dragged_from: QPointF | None = None
        self._moving_split = False
        self.split = 0.5
        self.marking_worst = False
        self.setMouseTracking(True)
        self.setMinimumSize(320, 200)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        player.shown.connect(lambda _: self.update())
        player.changed.connect(self.update)

    def show_worst(self, place: Place) -> None:
        """Rings the worst cell. Where the view is a magnifier over the frame, it also moves there."""
        self.marking_worst = True
        if (view := getattr(self._player.wanted.scene.parameters, "view", None)) and math.isfinite(place[0]):
            x, y = self._from_centre(self._point(place))
            zoom = max(24 / view.zoom, 1)
            self._player.navigate(Gesture(dx=-x, dy=-y, zoom=zoom))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            picture = self._player.picture
            if picture is None:
                painter.fillRect(self.rect(), theme.BACKDROP)
                painter.setPen(theme.MUTED)
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "Starting, and compiling kernels…")
                return
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(self.rect(), self._image(picture.layers.get("exact") or picture.layers["fast"]))
            if self._is_split(picture):
                self._paint_split(painter, picture)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
            if levels := picture.layers.get("levels"):
                self._paint_levels(painter, levels)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._paint_marks(painter, picture)

    def _image(self, layer: Layer, depth: int = 4) -> QImage:
        form = QImage.Format.Format_RGBX8888 if depth == 4 else QImage.Format.Format_Indexed8
        return QImage(self._player.ring.image(layer, depth).data, layer.width, layer.height, depth * layer.width, form)

    def _is_split(self, picture: Picture | None) -> bool:
        return picture is not None and "exact" in picture.layers and "fast" in picture.layers

    def _paint_split(self, painter: QPainter, picture: Picture) -> None:
        edge = self.split * self.width()
        painter.setClipRect(QRectF(edge, 0, self.width(), self.height()))
        painter.drawImage(self.rect(), self._image(picture.layers["fast"]))
        painter.setClipping(False)
        painter.fillRect(QRectF(edge - 1, 0, 2, self.height()), theme.TEXT)
        tag = QRectF(edge - 62, self.height() / 2 - 12, 124, 24)
        painter.fillRect(tag, QColor(8, 10, 15, 220))
        painter.setPen(theme.TEXT)
        painter.drawText(tag.adjusted(0, 0, -62, 0), Qt.AlignmentFlag.AlignCenter, "◂ exact")
        painter.drawText(tag.adjusted(62, 0, 0, 0), Qt.AlignmentFlag.AlignCenter, "fast ▸")

    def _paint_levels(self, painter: QPainter, layer: Layer) -> None:
        image = self._image(layer, 1)
        image.setColorTable(self._colours)
        painter.drawImage(self.rect(), image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied))
        left, top = 16, self.height() - 44
        painter.fillRect(QRectF(left - 8, top - 8, RAMP_TOP + 216, 44), QColor(8, 10, 15, 220))
        for level in range(1, RAMP_TOP + 1):
            painter.fillRect(QRectF(left + level, top, 1, 10), QColor.fromRgba(self._colours[level]))
        painter.setPen(theme.TEXT)
        words = QRectF(left, top + 13, RAMP_TOP, 20)
        painter.drawText(words, Qt.AlignmentFlag.AlignLeft, f"{SMALLEST_ERROR:g}")
        painter.drawText(words, Qt.AlignmentFlag.AlignHCenter, "absolute error")
        painter.drawText(words, Qt.AlignmentFlag.AlignRight, f"{LARGEST_ERROR:g}")
        for offset, colour, meaning in ((20, self._colours[-2], "ill-conditioned"), (145, self._colours[-1], "wrong")):
            painter.fillRect(QRectF(left + RAMP_TOP + offset, top, 24, 10), QColor.fromRgba(colour))
            painter.drawText(words.translated(RAMP_TOP + offset, 0), Qt.AlignmentFlag.AlignLeft, meaning)

    def _paint_marks(self, painter: QPainter, picture: Picture) -> None:
        painter.setPen(QPen(QColor(theme.FAILED), 2))
        for place in picture.wrong_places:
            painter.drawEllipse(self._point(place), 11, 11)
        if self.marking_worst and picture.worst_place and math.isfinite(picture.worst_place[0]):
            painter.setPen(QPen(QColor(theme.WARNING), 2))
            painter.drawEllipse(self._point(picture.worst_place), 18, 18)
            image = self._image(next(iter(picture.layers.values())))
            reach = _LOUPE_SIDE / _LOUPE_POWER
            x, y = picture.worst_place[0] * image.width(), picture.worst_place[1] * image.height()
            loupe = QRectF(self.width() - _LOUPE_SIDE - 12, 12, _LOUPE_SIDE, _LOUPE_SIDE)
            painter.drawImage(loupe, image, QRectF(x - reach / 2, y - reach / 2, reach, reach))
            painter.drawRect(loupe)

    def _point(self, place: Place) -> QPointF:
        return QPointF(place[0] * self.width(), place[1] * self.height())

    def _from_centre(self, point: QPointF) -> tuple[float, float]:
        return (point.x() - self.width() / 2) / self.height(), point.y() / self.height() - 0.5

    def _on_split(self, point: QPointF) -> bool:
        return self._is_split(self._player.picture) and abs(point.x() - self.split * self.width()) < _GRIP

    def resizeEvent(self, event: QResizeEvent) -> None:
        ratio = self.devicePixelRatioF()
        self._player.want(size=(round(self.width() * ratio), round(self.height() * ratio)))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._dragged_from, self._moving_split = event.position(), self._on_split(event.position())
        self.marking_worst = False

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._dragged_from = None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = event.position()
        if self._dragged_from is None:
            self.setCursor(Qt.CursorShape.SplitHCursor if self._on_split(point) else Qt.CursorShape.CrossCursor)
            self._player.annotate(probe=(point.x() / self.width(), point.y() / self.height()))
        elif self._moving_split:
            self.split = min(max(point.x() / self.width(), 0.0), 1.0)
            self.update()
        else:
            moved, self._dragged_from = (point - self._dragged_from) / self.height(), point
            self._player.navigate(Gesture(moved.x(), moved.y()))

    def leaveEvent(self, event: QEvent) -> None:
        self._player.annotate(probe=None)

    def wheelEvent(self, event: QWheelEvent) -> None:
        x, y = self._from_centre(event.position())
        self._player.navigate(Gesture(zoom=_ZOOM_FOR_A_NOTCH ** (event.angleDelta().y() / 120), x=x, y=y))
