"""The live picture, and the gestures made on it."""

import math
from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QApplication, QWidget

from simloupe.engine.messages import Picture
from simloupe.scenes.settings.declared import declared
from simloupe.scenes.settings.parameters import clamped
from simloupe.scenes.viewing.axes import Axes
from simloupe.scenes.viewing.marks import Handle, Mark, Place
from simloupe.scenes.viewing.navigation import Gesture, HasInset
from simloupe.ui.playback.player import Player
from simloupe.ui.viewport import drawing
from simloupe.ui.widgets import theme

_ZOOM_FOR_A_NOTCH = 1.25
_GRIP = 10
_PANNING_BUTTONS = Qt.MouseButton.RightButton | Qt.MouseButton.MiddleButton
_LOUPE_SIDE, _LOUPE_POWER = 150, 6
_LARGEST_STAND_IN = 4096  # times the view: beyond it, the old picture is less than one pixel


def _is_split(picture: Picture | None) -> bool:
    return bool(picture and picture.sides and not picture.beside)


def figure_axes(picture: Picture) -> list[Axes | None]:
    """For each view. A split whose halves lie in different places has none."""
    return [None] if _is_split(picture) and picture.axes != picture.other_axes else [picture.axes, picture.other_axes]


def _unhandled(marks: Sequence[Mark]) -> list[Mark]:
    return [mark for mark in marks if not isinstance(mark, Handle)]


class View(QWidget):
    """Side 1 shows B while two runs lie side by side. Side 0 alone sets the size, and takes the cursor's readings."""

    clicked = Signal(tuple)  # a place, pressed and released without a drag
    double_clicked = Signal()

    def __init__(self, player: Player, side: int = 0) -> None:
        super().__init__()
        self._player, self._side = player, side
        self._pressed_at: QPointF | None = None
        self._dragging = self._moving_split = False
        self._held: Handle | None = None
        self.split = 0.5
        self.marking_worst = False
        self.sketch: tuple[Mark, ...] = ()  # of a tool that is in use
        self.setMouseTracking(True)
        self.setMinimumSize(160, 160)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        player.shown.connect(lambda _: self.update())
        player.changed.connect(self.update)

    def show_worst(self, place: Place) -> None:
        """Rings the worst cell. Where the view is a magnifier over the frame, it also moves there."""
        self.marking_worst = True
        if (view := getattr(self._player.parameters, "view", None)) and math.isfinite(place[0]):
            x, y = self._from_centre(self._point(place))
            zoom = max(24 / view.zoom, 1)
            self._player.navigate(Gesture(dx=-x, dy=-y, zoom=zoom))
        self.update()

    def frame(self) -> QRectF:
        """Where the last picture lies. It follows gestures at once, until their own picture comes."""
        frame, middle = QRectF(self.rect()), QRectF(self.rect()).center()
        for gesture in self._player.unshown_gestures:
            if frame.height() * gesture.zoom < _LARGEST_STAND_IN * self.height():
                centre = middle + QPointF(*gesture.centre_shift()) * self.height()
                frame = QRectF(middle + (frame.topLeft() - centre) * gesture.zoom, frame.size() * gesture.zoom)
        return frame

    def image(self, for_a_figure: bool) -> QImage:
        """The picture as it is shown, without the handles, loupes and sketches that are there to be worked with."""
        image = QImage(self.size() * self.devicePixelRatioF(), QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(self.devicePixelRatioF())
        image.fill(QColor(theme.BACKDROP))
        with QPainter(image) as painter:
            painter.setFont(self.font())
            if picture := self._player.picture:
                picture = replace(picture, marks=_unhandled(picture.marks), other_marks=_unhandled(picture.other_marks))
                room = whole = QRectF(self.rect())
                if for_a_figure and (axes := figure_axes(picture)[self._side]):  # which cuts off the rest
                    (left, right), (top, bottom) = axes.x.seen, axes.y.seen
                    room = QRectF(self._point((left, top)), self._point((right, bottom)))
                    picture = replace(picture, axes=None, other_axes=None)
                self._paint_picture(painter, picture, whole, room)
                if not for_a_figure:  # which has them above it
                    self._paint_captions(painter, picture)
        return image

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            picture, frame, whole = self._player.picture, self.frame(), QRectF(self.rect())
            if picture is None or frame != whole or self._side:
                painter.fillRect(whole, QColor(theme.BACKDROP))
            if picture is None:
                painter.setPen(drawing.INK)
                painter.drawText(whole, Qt.AlignmentFlag.AlignCenter, "Starting, and compiling kernels…")
                return
            self._paint_picture(painter, picture, frame, whole)
            self._paint_captions(painter, picture)
            if not self._side:
                drawing.draw_marks(painter, self.sketch, whole, whole, whole)
                self._paint_worst(painter, picture)
                self._paint_inset(painter)

    def _areas(self, picture: Picture) -> dict[int, QRectF]:
        """Of the sides that this view shows."""
        whole, edge = QRectF(self.rect()), round(self.split * self.width())
        if self._side and not (picture.sides and picture.beside):
            return {}
        if _is_split(picture):
            return {0: whole.adjusted(0, 0, edge - self.width(), 0), 1: whole.adjusted(edge, 0, 0, 0)}
        return {self._side: whole}

    def _paint_captions(self, painter: QPainter, picture: Picture) -> None:
        for side, area in (areas := self._areas(picture)).items():
            if any(picture.captions):
                caption = picture.captions[side] if picture.sides else " against ".join(picture.captions)
                drawing.draw_caption(painter, caption, area, to_the_right=side < len(areas) - 1)

    def _paint_picture(self, painter: QPainter, picture: Picture, frame: QRectF, room: QRectF) -> None:
        """Words are kept within `room`."""
        areas = self._areas(picture)
        for side, area in areas.items():
            painter.setClipRect(area)
            self._paint_side(painter, picture, side, frame, room)
        painter.setClipping(False)
        if len(areas) > 1:
            painter.fillRect(QRectF(areas[1].left() - 1, 0, 2, self.height()), drawing.INK)
        for pen in (QPen(drawing.SHADE, 6), QPen(QColor(theme.FAILED), 2)):  # red alone is lost on the map's magenta
            painter.setPen(pen)
            for place in () if self._side else picture.wrong_places:
                painter.drawEllipse(self._point(place), 11, 11)

    def _paint_side(self, painter: QPainter, picture: Picture, side: int, frame: QRectF, room: QRectF) -> None:
        layer = picture.layers[picture.sides[side] if picture.sides else next(iter(picture.layers))]
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(frame, drawing.image_of(self._player.ring, layer))
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if not self._side and (levels := picture.layers.get("levels")):
            drawing.draw_levels(painter, drawing.image_of(self._player.ring, levels, 1), frame)
            return
        marks, axes = (picture.other_marks, picture.other_axes) if side else (picture.marks, picture.axes)
        ticks = drawing.axis_marks(axes) if axes and axes.in_view else ()
        drawing.draw_marks(painter, [*ticks, *marks], frame, QRectF(self.rect()), room)

    def _paint_inset(self, painter: QPainter) -> None:
        """In the bottom right corner, or the left if the cursor is in the way."""
        parameters, wanted = self._player.parameters, self._player.wanted
        if not isinstance(parameters, HasInset) or not wanted.probe or self._player.playing or self._pressed_at:
            return
        cursor = self._point(wanted.probe)
        if (pixels := parameters.inset(*self._from_centre(cursor), wanted.index)) is not None:
            rows, columns = pixels.shape
            box = QRectF(self.width() - columns - 12, self.height() - rows - 12, columns, rows)
            if box.adjusted(-24, -24, 24, 24).contains(cursor):
                box.moveLeft(12)
            painter.drawImage(box, QImage(pixels.data, columns, rows, QImage.Format.Format_RGBX8888))
            painter.setPen(drawing.INK)
            painter.drawRect(box)

    def _paint_worst(self, painter: QPainter, picture: Picture) -> None:
        if self.marking_worst and picture.worst_place and math.isfinite(picture.worst_place[0]):
            painter.setPen(QPen(QColor(theme.WARNING), 2))
            painter.drawEllipse(self._point(picture.worst_place), 18, 18)
            image = drawing.image_of(self._player.ring, next(iter(picture.layers.values())))
            reach = _LOUPE_SIDE / _LOUPE_POWER
            x, y = picture.worst_place[0] * image.width(), picture.worst_place[1] * image.height()
            loupe = QRectF(self.width() - _LOUPE_SIDE - 12, 12, _LOUPE_SIDE, _LOUPE_SIDE)
            painter.drawImage(loupe, image, QRectF(x - reach / 2, y - reach / 2, reach, reach))
            painter.drawRect(loupe)

    def _point(self, place: Place) -> QPointF:
        return QPointF(place[0] * self.width(), place[1] * self.height())

    def _place(self, point: QPointF) -> Place:
        return point.x() / self.width(), point.y() / self.height()

    def _from_centre(self, point: QPointF) -> tuple[float, float]:
        return (point.x() - self.width() / 2) / self.height(), point.y() / self.height() - 0.5

    def _on_split(self, point: QPointF) -> bool:
        return _is_split(self._player.picture) and abs(point.x() - self.split * self.width()) < _GRIP

    def _handle_at(self, point: QPointF) -> Handle | None:
        marks = self._player.picture.marks if self._player.picture and self._player.wanted.dump is None else ()
        handles = (mark for mark in marks if isinstance(mark, Handle))
        return next((one for one in handles if (self._point(one.place) - point).manhattanLength() < 2 * _GRIP), None)

    def _drag(self, handle: Handle, point: QPointF) -> None:
        scene, start = self._player.wanted.scene, self._point(handle.start)
        track = self._point(handle.end) - start
        share = QPointF.dotProduct(point - start, track) / max(QPointF.dotProduct(track, track), 1)
        low, high = next(entry.limits for entry in declared(scene.parameters) if entry.key == handle.key)
        value = low + (high - low) * round(clamped(share, 0, 1), 3)
        self._player.set_parameters(scene.with_settings({handle.key: value}).parameters, by_gesture=True)

    def resizeEvent(self, event: QResizeEvent) -> None:
        ratio = self.devicePixelRatioF()
        if not self._side:
            self._player.want(size=(round(self.width() * ratio), round(self.height() * ratio)))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at, self._moving_split = event.position(), self._on_split(event.position())
        self._held = self._handle_at(event.position())
        self._dragging = self.marking_worst = False

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        pressed, self._pressed_at = self._pressed_at, None
        if pressed is not None and not (self._dragging or self._held) and event.button() == Qt.MouseButton.LeftButton:
            self.clicked.emit(self._place(pressed))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.double_clicked.emit()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = event.position()
        if self._pressed_at is None:
            usual = Qt.CursorShape.OpenHandCursor if self._handle_at(point) else Qt.CursorShape.CrossCursor
            self.setCursor(Qt.CursorShape.SplitHCursor if self._on_split(point) else usual)
            if not self._side:
                self._player.annotate(probe=self._place(point))
            if isinstance(self._player.parameters, HasInset):
                self.update()
            return
        self._dragging |= (point - self._pressed_at).manhattanLength() >= QApplication.startDragDistance() / 2
        if self._moving_split:
            self.split = min(max(point.x() / self.width(), 0.0), 1.0)
            self.update()
        elif self._dragging and self._held:
            self._drag(self._held, point)
        elif self._dragging:
            moved, self._pressed_at = (point - self._pressed_at) / self.height(), point
            pans = event.buttons() & _PANNING_BUTTONS or event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            self._player.navigate(Gesture(moved.x(), moved.y(), pans=bool(pans)))

    def leaveEvent(self, event: QEvent) -> None:
        self._player.annotate(probe=None)

    def wheelEvent(self, event: QWheelEvent) -> None:
        x, y = self._from_centre(event.position())
        self._player.navigate(Gesture(zoom=_ZOOM_FOR_A_NOTCH ** (event.angleDelta().y() / 120), x=x, y=y))
