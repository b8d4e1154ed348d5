"""An editor for a palette that repeats."""

from pathlib import Path

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QColorDialog, QFileDialog, QWidget

from simloupe.scenes.errors import InputError
from simloupe.scenes.files.replacing import replacing
from simloupe.scenes.viewing import gradients
from simloupe.scenes.viewing.gradients import Gradient, Stop
from simloupe.ui.widgets import parts

_RADIUS, _BAR_HEIGHT, _SAMPLES = 6, 22, 512
_OWN = "your own"
_FILTER = "Palettes (*.kfp *.map *.kfr)"
_TIP = "Drag a stop to move it. Double-click to add a stop or change its colour, and right-click to remove one."


class StopBar(QWidget):
    edited = Signal(object, bool)  # the palette, and whether this is part of a drag

    def __init__(self) -> None:
        super().__init__()
        self.stops = [Stop(0.0, "#000000")]
        self._held: int | None = None
        self.setFixedHeight(_BAR_HEIGHT + 2 * _RADIUS + 2)
        self.setToolTip(_TIP)

    def show_gradient(self, gradient: Gradient) -> None:
        if self._held is None:  # a dragged stop keeps its number as it passes others
            self.stops = gradients.stops(gradient)
            self.update()

    def point_of(self, place: float) -> QPointF:
        return QPointF(_RADIUS + place * (self.width() - 2 * _RADIUS), _BAR_HEIGHT + _RADIUS)

    def _place_of(self, event: QMouseEvent) -> float:
        return min(max((event.position().x() - _RADIUS) / (self.width() - 2 * _RADIUS), 0.0), 1.0)

    def _stop_under(self, event: QMouseEvent) -> int | None:
        gaps = [abs(self.point_of(stop.place).x() - event.position().x()) for stop in self.stops]
        return gaps.index(min(gaps)) if min(gaps) <= _RADIUS else None

    def _send(self, dragging: bool = False) -> None:
        self.update()
        self.edited.emit(gradients.from_stops(self.stops), dragging)

    def paintEvent(self, event: QPaintEvent) -> None:
        pixels = gradients.pixels(gradients.from_stops(self.stops), _SAMPLES)
        radius = min(_RADIUS, max(self.width() / len(self.stops) / 2, 1))
        with QPainter(self) as painter:
            bar = QRectF(_RADIUS, 0, self.width() - 2 * _RADIUS, _BAR_HEIGHT)
            painter.drawImage(bar, QImage(pixels.data, _SAMPLES, 1, QImage.Format.Format_RGBX8888))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(self.palette().text(), radius / _RADIUS))
            for stop in self.stops:
                painter.setBrush(QColor(stop.colour))
                painter.drawEllipse(self.point_of(stop.place), radius - 0.5, _RADIUS - 0.5)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        at = self._stop_under(event)
        if event.button() == Qt.MouseButton.LeftButton:
            self._held = at
        elif event.button() == Qt.MouseButton.RightButton and at is not None and len(self.stops) > 1:
            del self.stops[at]
            self._held = None
            self._send()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._held is not None:
            self.stops[self._held] = self.stops[self._held]._replace(place=self._place_of(event))
            self._send(dragging=True)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._held = None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return
        at, place = self._stop_under(event), self._place_of(event)
        there = gradients.table(gradients.from_stops(self.stops), _SAMPLES)[round(place * _SAMPLES)]
        stop = Stop(place, gradients.colour(there.tolist())) if at is None else self.stops[at]
        others = [one for one in self.stops if one is not stop]

        def choose(colour: QColor) -> None:
            self.stops = [*others, stop._replace(colour=colour.name())]
            self._send()

        dialog = QColorDialog(QColor(stop.colour), self)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.colorSelected.connect(choose)
        dialog.open()


class PaletteEditor(QWidget):
    edited = Signal(object, bool)  # a palette or a path, and whether this is part of a drag
    failed = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.bar, self.names = StopBar(), parts.choice({name: name for name in gradients.names()})
        self.names.setPlaceholderText(_OWN)
        self.names.textActivated.connect(lambda name: self.edited.emit(name, False))
        self.bar.edited.connect(self.edited)
        self.load = parts.button("Open…", self._load, "A .kfp, a .map, or the colours of a .kfr.")
        self.save = parts.button("Save…", self._save, "As a .map or a .kfp.")
        parts.column(parts.row(self.names, self.load, self.save, grows=self.names), self.bar, on=self, spacing=4)

    def show_gradient(self, gradient: Gradient) -> None:
        self.names.setCurrentIndex(self.names.findText(gradient) if isinstance(gradient, str) else -1)
        self.bar.show_gradient(gradient)

    def _load(self) -> None:
        if chosen := QFileDialog.getOpenFileName(self, "Open a palette", "", _FILTER)[0]:
            self.edited.emit(Path(chosen), False)

    def _save(self) -> None:
        if not (chosen := QFileDialog.getSaveFileName(self, "Save the palette", "palette.map", "(*.map *.kfp)")[0]):
            return
        try:
            if (path := Path(chosen)).suffix.lower() not in (".map", ".kfp"):
                raise InputError(f"A palette cannot be saved as {path.name}. End the name in .map or .kfp.")
            with replacing(path) as temporary:
                temporary.write_bytes(gradients.as_text(gradients.from_stops(self.bar.stops), path.suffix).encode())
        except InputError as error:
            self.failed.emit(str(error))
