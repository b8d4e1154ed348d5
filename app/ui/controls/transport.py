"""Play, step and the timeline."""

from collections.abc import Mapping

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSlider, QWidget

from simloupe.scenes.oracle import Cells
from simloupe.ui.playback.check_log import CheckLog
from simloupe.ui.playback.player import Player
from simloupe.ui.playback.side_b_log import SideBLog
from simloupe.ui.widgets import parts, theme

_RATES = {15: "15 fps", 30: "30 fps", 60: "60 fps", None: "Flat out"}
_RANKS = {"passed": 0, "unconfirmed": 2, "failed": 3}  # an unchecked frame has 1
_REFRESH_MS = 50


class CheckStrip(QWidget):
    """Each pixel has the colour of the worst frame under it. In a comparison, side B has a row below A's."""

    def __init__(self, player: Player, check_log: CheckLog, side_b_log: SideBLog) -> None:
        super().__init__()
        self._player, self._check_log, self._side_b_log = player, check_log, side_b_log
        self.setFixedHeight(6)
        self.setToolTip(
            "<p>Green frames passed, red ones failed, amber ones are unconfirmed, and grey ones are unchecked. "
            "In a comparison, A is above B.</p>"
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        sides: list[Mapping[int, str]] = [{index: one.status for index, one in self._check_log.findings.items()}]
        if self._player.wanted.compare != "off":
            sides.append(self._side_b_log.statuses)
        colours = (QColor(theme.PASSED), self.palette().mid().color(), QColor(theme.WARNING), QColor(theme.FAILED))
        pixels = np.array([colour.rgb() for colour in colours], np.uint32)[[self._ranks(side) for side in sides]]
        with QPainter(self) as painter:
            painter.drawImage(self.rect(), QImage(pixels.data, self.width(), len(sides), QImage.Format.Format_RGB32))

    def _ranks(self, statuses: Mapping[int, str]) -> Cells:
        frames = self._player.frames
        known = {index: _RANKS[status] for index, status in statuses.items() if index < frames}
        ranks = np.ones(frames, np.intp)
        ranks[list(known)] = list(known.values())
        return np.maximum.reduceat(ranks, np.arange(self.width()) * frames // self.width())


class FrameSlider(QSlider):
    """PageDown goes forward, as in a lesson, and a click goes to its frame. Qt's own slider does neither."""

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """It brings the handle to a press of the middle button, so it is told that each press is one."""
        button = Qt.MouseButton.MiddleButton
        places = event.position(), event.globalPosition()
        super().mousePressEvent(QMouseEvent(event.type(), *places, button, button, event.modifiers()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_PageDown:
            self.triggerAction(QSlider.SliderAction.SliderPageStepAdd)
        elif event.key() == Qt.Key.Key_PageUp:
            self.triggerAction(QSlider.SliderAction.SliderPageStepSub)
        else:
            super().keyPressEvent(event)


class Transport(QWidget):
    """The playback controls under the view."""

    def __init__(self, player: Player, check_log: CheckLog, side_b_log: SideBLog) -> None:
        super().__init__()
        self._player = player
        self.play = parts.bar_button("", lambda: player.set_playing(not player.playing), "Play or pause (Space)")
        self.play.setMinimumWidth(66)
        self.step = parts.bar_button("Step", lambda: player.step(), "One frame on (full stop)")
        self.restart = parts.bar_button("Restart", player.restart, "Start the run again (Ctrl+R)")
        self.slider = FrameSlider(Qt.Orientation.Horizontal)
        self.slider.valueChanged.connect(player.seek)
        self.slider.sliderPressed.connect(lambda: player.set_playing(False))
        self._strip, self._counter = CheckStrip(player, check_log, side_b_log), parts.label(role="muted")
        self._counter.setMinimumWidth(self.fontMetrics().horizontalAdvance("0000 / 0000"))
        self._counter.setAlignment(Qt.AlignmentFlag.AlignCenter)
        rate = parts.choice(_RATES, "The most frames that are played in a second")
        rate.setCurrentText(_RATES[60])
        rate.activated.connect(lambda: setattr(player, "rate", rate.currentData()))
        track = parts.column(self.slider, self._strip, spacing=2)
        parts.row(self.play, self.step, self.restart, track, self._counter, rate, on=self, grows=track, margins=None)
        player.changed.connect(self._follow)
        parts.every(_REFRESH_MS, self._follow, self)
        self._follow()

    def _follow(self) -> None:
        player = self._player
        self.play.setText("Pause" if player.playing else "Play")
        for widget in (self.play, self.step, self.slider):
            widget.setEnabled(player.frames > 1)
        with QSignalBlocker(self.slider):
            self.slider.setRange(0, player.frames - 1)
            self.slider.setValue(player.wanted.index)
        self._counter.setText(f"{player.wanted.index} / {player.frames - 1}")
        self._strip.update()
