"""The live picture, and the gestures made on it."""

import math

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QApplication, QWidget

from simloupe.engine.messages import Picture
from simloupe.scenes.settings.declared import declared
from simloupe.scenes.settings.parameters import clamped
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


class View(QWidget):
    clicked = Signal(tuple)  # a place, pressed and released without a drag
    double_clicked = Signal()

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self._pressed_at: QPointF | None = None
        self._dragging = self._moving_split = False
        self._held: Handle | None = None
        self.split = 0.5
        self.marking_worst = False
        self.sketch: tuple[Mark, ...] = ()  # of a tool that is in use
        self.setMouseTracking(True)
        self.setMinimumSize(320, 200)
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

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            picture, frame, whole = self._player.picture, self.frame(), QRectF(self.rect())
            if picture is None or frame != whole:
                painter.fillRect(whole, theme.BACKDROP)
            if picture is None:
                painter.setPen(theme.ON_PICTURE)
                painter.drawText(whole, Qt.AlignmentFlag.AlignCenter, "Starting, and compiling kernels…")
                return
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            first = picture.sides[0] if picture.sides else next(iter(picture.layers))
            painter.drawImage(frame, drawing.image_of(self._player.ring, picture.layers[first]))
            if picture.sides:
                self._paint_split(painter, picture, frame, *picture.sides)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
            if levels := picture.layers.get("levels"):
                drawing.draw_levels(painter, drawing.image_of(self._player.ring, levels, 1), frame, whole)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            drawing.draw_marks(painter, () if levels else picture.marks, frame, whole)
            drawing.draw_marks(painter, self.sketch, whole, whole)
            self._paint_findings(painter, picture)
            self._paint_inset(painter)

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
            painter.setPen(theme.ON_PICTURE)
            painter.drawRect(box)

    def _paint_split(self, painter: QPainter, picture: Picture, frame: QRectF, left: str, right: str) -> None:
        edge = self.split * self.width()
        painter.setClipRect(QRectF(edge, 0, self.width(), self.height()))
        painter.drawImage(frame, drawing.image_of(self._player.ring, picture.layers[right]))
        painter.setClipping(False)
        painter.fillRect(QRectF(edge - 1, 0, 2, self.height()), theme.ON_PICTURE)
        tag = QRectF(edge - 62, self.height() / 2 - 12, 124, 24)
        painter.fillRect(tag, drawing.SHADE)
        painter.setPen(theme.ON_PICTURE)
        painter.drawText(tag.adjusted(0, 0, -62, 0), Qt.AlignmentFlag.AlignCenter, f"◂ {left}")
        painter.drawText(tag.adjusted(62, 0, 0, 0), Qt.AlignmentFlag.AlignCenter, f"{right} ▸")

    def _paint_findings(self, painter: QPainter, picture: Picture) -> None:
        painter.setPen(QPen(QColor(theme.FAILED), 2))
        for place in picture.wrong_places:
            painter.drawEllipse(self._point(place), 11, 11)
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
        picture = self._player.picture
        return bool(picture and picture.sides) and abs(point.x() - self.split * self.width()) < _GRIP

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
