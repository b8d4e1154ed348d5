"""Saving and copying the picture that is on the screen, plain or as a figure."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import monotonic

import numpy as np
from PySide6.QtCore import QObject, QPointF, QTimer
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtWidgets import QApplication

from simloupe.dumps.outputs import check_outputs
from simloupe.engine.messages import FAULTS, Picture, Request
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.formats import FileFormat
from simloupe.scenes.oracle import FOREIGN
from simloupe.ui.documents.asking import ask_where
from simloupe.ui.playback.check_log import CheckLog
from simloupe.ui.playback.player import Player
from simloupe.ui.playback.side_b_log import SideBLog
from simloupe.ui.viewport.figure import CaptionedFigure, Subplot
from simloupe.ui.viewport.frame import ViewFrame
from simloupe.ui.viewport.view import figure_axes
from simloupe.ui.widgets import theme

_PNG = FileFormat("PNG picture", (".png",))
_POLL_MS, _SECONDS_TO_REFINE = 30, 2.0
_BETWEEN_SIDES = 2


def _content(request: Request) -> object:
    return request.run, request.index, request.tier, request.channel, request.size, request.scene.parameters


def _headings(picture: Picture) -> tuple[str, ...]:
    """For each view."""
    if not any(picture.captions) or (picture.sides and picture.beside):
        return picture.captions
    return ("Left, {}; right, {}" if picture.sides else "{} against {}").format(*picture.captions), ""


def _noun(as_figure: bool) -> str:
    return "figure" if as_figure else "picture"


class Capture(QObject):
    """It pauses and waits for the picture to sharpen, since one that moves may be coarse."""

    def __init__(self, player: Player, check_log: CheckLog, side_b_log: SideBLog, frame: ViewFrame) -> None:
        super().__init__(frame)
        self._player, self._check_log, self._frame = player, check_log, frame
        self._side_b_log = side_b_log
        self._waiting: list[Callable[[], None]] = []
        self._asked_at = 0.0
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(lambda: self._deliver() if self._is_sharp() else None)
        player.leaving.connect(self._deliver)

    def copy(self, as_figure: bool = False) -> None:
        self._when_sharp(partial(self._copy, as_figure))

    def choose_where_to_save(self, as_figure: bool = False) -> None:
        self._pause()
        wanted = self._player.wanted
        ending = f"-{wanted.index}" * (self._player.frames > 1) + "-figure" * as_figure
        if path := ask_where(self._frame.window(), wanted.scene, f"Save {_noun(as_figure)}", [_PNG], ending):
            self.save(path, as_figure)

    def save(self, path: Path, as_figure: bool = False) -> None:
        wanted = self._player.wanted
        check_outputs([path], wanted.scene.inputs if wanted.dump is None else wanted.dump.inputs)
        self._when_sharp(partial(self._save, path, as_figure))

    def picture(self) -> QImage:
        first, *others = self._images(for_a_figure=False)
        if not others:
            return first
        ratio = first.devicePixelRatio()
        left = first.width() + round(_BETWEEN_SIDES * ratio)
        both = QImage(left + others[0].width(), first.height(), first.format())
        both.setDevicePixelRatio(ratio)
        both.fill(QColor(theme.BACKDROP))
        with QPainter(both) as painter:
            painter.drawImage(QPointF(), first)
            painter.drawImage(QPointF(left / ratio, 0), others[0])
        return both

    def figure(self) -> CaptionedFigure:
        picture, request = self._shown()
        subplots = list(map(Subplot, self._images(for_a_figure=True), figure_axes(picture), _headings(picture)))
        notes = dict.fromkeys(subplot.axes.note for subplot in subplots if subplot.axes and subplot.axes.note)
        lines = [request.scene.description, self._facts(), *notes]
        title = request.scene.title or request.scene.name
        return CaptionedFigure(subplots, self._frame.legend.keys, title, "\n".join(filter(None, lines)))

    def _facts(self) -> str:
        """It names a failure, but claims no pass, since that may cover only a sample."""
        picture, request = self._shown()
        said = f"Frame {picture.index}, channel {request.channel}"
        if tier := self._tier():
            said += f", {tier} tier"
        if any(picture.captions):
            said += f", comparing {' with '.join(picture.captions)}"
        if request.fault:
            return f"{said}. A fault was injected: {FAULTS[request.fault].lower()}."
        runs = {"this run": self._check_log.failures}
        if picture.side_b:
            runs = {"A": self._check_log.failures, "B": self._side_b_log.failures}
        failed = (f" Frame {found[0].index} of {run} failed its check." for run, found in runs.items() if found)
        return f"{said}.{''.join(failed)}"

    def _tier(self) -> str:
        """The one that all sides have. A run with state carries what its earlier tiers did."""
        picture, request = self._shown()
        compared = any(picture.captions)
        if request.dump is not None:
            return "" if compared or request.dump.tier == FOREIGN else request.dump.tier
        if compared and request.comparison.tier_beside(request.tier) != request.tier:
            return ""
        earlier = self._player.tiers if request.scene.parameters.stateful else []
        return " then ".join(earlier[-3:]) or request.tier

    def _images(self, for_a_figure: bool) -> list[QImage]:
        picture, _ = self._shown()
        views = [self._frame.view, *[self._frame.second_view] * bool(picture.sides and picture.beside)]
        return [view.image(for_a_figure) for view in views]

    def _shown(self) -> tuple[Picture, Request]:
        if not (self._player.picture and self._player.answered):
            raise InputError("There is no picture yet. Wait for the first frame.")
        return self._player.picture, self._player.answered

    def _pause(self) -> None:
        self._shown()  # or there is nothing to take
        if self._player.playing:
            self._player.set_playing(False)

    def _when_sharp(self, deliver: Callable[[], None]) -> None:
        self._pause()
        self._waiting.append(deliver)
        self._asked_at = monotonic()
        self._deliver() if self._is_sharp() else self._timer.start()

    def _is_sharp(self) -> bool:
        """Or as sharp as is worth waiting for: traced light goes on improving, and playing again ends the wait."""
        player, (picture, answered) = self._player, self._shown()
        if player.playing or (player.wanted.settled and not player.busy):
            return True
        full_size = next(iter(picture.layers.values())).height >= answered.size[1]
        current = answered.settled and _content(answered) == _content(player.wanted)
        return current and full_size and monotonic() - self._asked_at > _SECONDS_TO_REFINE

    def _deliver(self) -> None:
        self._timer.stop()
        while self._waiting:
            try:
                self._waiting.pop(0)()
            except InputError as error:
                self._player.noticed.emit(str(error))

    def _image(self, as_figure: bool) -> QImage:
        image = self.figure().image() if as_figure else self.picture()
        image.setDevicePixelRatio(1)
        return image

    def _copy(self, as_figure: bool) -> None:
        QApplication.clipboard().setImage(image := self._image(as_figure))
        self._player.told.emit(f"Copied the {_noun(as_figure)}, {image.width()} × {image.height()} pixels.")

    def _save(self, path: Path, as_figure: bool) -> None:
        from simloupe.export.stills import write_png

        picture, request = self._shown()
        image = self._image(as_figure).convertToFormat(QImage.Format.Format_RGBX8888)
        pixels = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), image.width(), 4)
        write_png(path, pixels, request.scene, picture.index, request.size)
        self._player.told.emit(f"Saved {path}, {image.width()} × {image.height()} pixels.")
