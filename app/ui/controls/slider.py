"""The slider that the form, a shape's own sliders and a script's all use."""

from PySide6.QtCore import QEvent, QPointF, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QColor, QFocusEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QWheelEvent
from PySide6.QtWidgets import QSlider

from simloupe.ui.controls.track import Track
from simloupe.ui.widgets import theme

_RADIUS, _MARGIN = 6, 9


class TrackSlider(QSlider):
    """Its Qt value numbers the stops of a track. The mouse leaves the keys to the view, and Tab comes here."""

    slid = Signal(object)  # the value at its new stop
    let_go = Signal()  # the button or the key, which ends one stroke

    def __init__(self, track: Track) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._grip = 0.0
        self.set_track(track)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setFixedHeight(2 * _MARGIN)
        self.setMinimumWidth(60)
        self.valueChanged.connect(lambda stop: self.slid.emit(self.track.stops[stop]))
        self.sliderReleased.connect(self.let_go)

    def set_track(self, track: Track) -> None:
        self.track = track
        with QSignalBlocker(self):
            self.setMaximum(len(track.stops) - 1)
        self.setPageStep(max(self.maximum() // 10, 1))
        self.update()

    def show_value(self, value: float) -> None:
        """Beyond the track, the handle rests at its end."""
        with QSignalBlocker(self):
            self.setValue(self.track.stop_near(value))

    def point_of(self, stop: int) -> QPointF:
        return QPointF(_MARGIN + self.track.shares[stop] * (self.width() - 2 * _MARGIN), self.height() / 2)

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, handle = self.palette(), self.point_of(self.value())
        accent = QColor(theme.ACCENT) if self.isEnabled() else colours.text().color()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for colour, start, end in (
                (colours.mid().color(), self.point_of(0), self.point_of(-1)),
                (accent, self.point_of(self.track.stop_near(0)), handle),
            ):
                painter.setPen(QPen(colour, 4, c=Qt.PenCapStyle.RoundCap))
                painter.drawLine(start, end)
            if self.isEnabled() and (self.hasFocus() or self.underMouse() or self.isSliderDown()):
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(QColor(accent.red(), accent.green(), accent.blue(), 90))
                painter.drawEllipse(handle, _MARGIN, _MARGIN)
            painter.setPen(QPen(accent, 1.5))
            painter.setBrush(QColor("white") if self.isEnabled() else colours.window())
            painter.drawEllipse(handle, _RADIUS - 0.5, _RADIUS - 0.5)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """The handle is taken where it is held. A press elsewhere brings it there."""
        if event.button() == Qt.MouseButton.LeftButton:
            self.setSliderDown(True)
            offset = event.position().x() - self.point_of(self.value()).x()
            self._grip = offset if abs(offset) <= _MARGIN else 0.0
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.isSliderDown():
            share = (event.position().x() - self._grip - _MARGIN) / (self.width() - 2 * _MARGIN)
            self.setValue(self.track.stop_at(share))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.setSliderDown(False)

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if not event.isAutoRepeat():
            self.let_go.emit()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self.let_go.emit()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.WindowBlocked:  # by a slow read's dialog, which takes the button's release
            self.setSliderDown(False)
        return super().event(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # so that it scrolls whatever holds the slider
