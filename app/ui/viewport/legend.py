"""What a picture's colours mean."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from simloupe.engine.messages import Picture
from simloupe.scenes.settings.parameters import clamped
from simloupe.scenes.viewing.axes import Tick
from simloupe.scenes.viewing.marks import ColourBar, Mark
from simloupe.scenes.viewing.palettes import palette
from simloupe.ui.playback.player import Player
from simloupe.ui.viewport import drawing
from simloupe.ui.widgets import theme
from simloupe.verify.verdict import EXCLUDED, LARGEST_ERROR, RAMP_TOP, SMALLEST_ERROR, WRONG

_LONGEST_RAMP, _SHORTEST_RAMP, _THICKNESS, _GAP = 220, 40, 10, 6
_LONGEST_CAPTION = 170


@dataclass(frozen=True)
class ColourKey:
    """A ramp of colours with its values, and any colours that stand for something else."""

    caption: str
    ramp: QImage  # one row, from the low end
    ends: tuple[str, str]
    ticks: Callable[[int], list[Tick]]  # given the most that there is room for
    swatches: tuple[tuple[QColor, str], ...] = ()


def _key_of(bar: ColourBar, side: str = "") -> ColourKey:
    ramp = QImage(palette(bar.palette, 256).data, 256, 1, QImage.Format.Format_RGBX8888)
    return ColourKey(side + bar.caption, ramp, bar.ends, bar.ticks)


def _error_key() -> ColourKey:
    colours = drawing.level_colours()
    ramp = QImage(np.array(colours[1 : RAMP_TOP + 1], np.uint32).data, RAMP_TOP, 1, QImage.Format.Format_RGB32).copy()
    errors = np.geomspace(SMALLEST_ERROR, LARGEST_ERROR, 6)
    ticks = [Tick(at / 5, f"{error:g}") for at, error in enumerate(errors)]
    swatches = (QColor(colours[EXCLUDED]), "ill-conditioned"), (QColor(colours[WRONG]), "wrong")
    return ColourKey("absolute error", ramp, (ticks[0].text, ticks[-1].text), lambda _: ticks, swatches)


def _bars(marks: Sequence[Mark]) -> list[ColourBar]:
    return [mark for mark in marks if isinstance(mark, ColourBar)]


def colour_keys(picture: Picture, difference: bool) -> list[ColourKey]:
    """Two sides that have scales of their own get one each."""
    keys = list(map(_key_of, _bars(picture.marks)))
    if picture.sides and _bars(picture.marks) != _bars(picture.other_marks):
        sides = ("A: ", picture.marks), ("B: ", picture.other_marks)
        keys = [_key_of(bar, side) for side, marks in sides for bar in _bars(marks)]
    if "levels" not in picture.layers:
        return keys
    return [replace(_error_key(), caption="absolute difference", swatches=()) if difference else _error_key()]


class Legend(QWidget):
    """The picture's keys in one line, against its right edge."""

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self.keys: list[ColourKey] = []
        player.shown.connect(self._take)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height() + 2 * _GAP)

    def _take(self, picture: Picture) -> None:
        keys = colour_keys(picture, bool(self._player.answered and self._player.answered.compare == "difference"))
        if keys or self.keys:
            self.keys = keys
            self.update()

    def _items(self, key: ColourKey) -> list[tuple[str | QColor | QImage, float]]:
        """From left to right, with their widths. The ramp and then the caption give way in a narrow window."""

        def sized(item: str | QColor) -> tuple[str | QColor, float]:
            return item, self.fontMetrics().horizontalAdvance(item) + 1 if isinstance(item, str) else _THICKNESS

        low, high = map(sized, key.ends)
        swatches = [sized(part) for swatch in key.swatches for part in ("", *swatch)]
        room = self.width() / len(self.keys) - sum(width + _GAP for _, width in (low, high, *swatches)) - 4 * _GAP
        caption = max(min(sized(key.caption)[1], _LONGEST_CAPTION, room - _SHORTEST_RAMP), 0)
        ramp = clamped(room - caption, _SHORTEST_RAMP, _LONGEST_RAMP)
        return [("", 0), (key.caption, caption), ("", 0), low, (key.ramp, ramp), high, *swatches]

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setPen(QColor(theme.ON_PICTURE))
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            right = float(self.width())
            for item, width in reversed([item for key in self.keys for item in self._items(key)]):
                right -= width + _GAP
                box = QRectF(right, (self.height() - _THICKNESS) // 2, width, _THICKNESS)
                if isinstance(item, QImage):
                    painter.drawImage(box, item)
                elif isinstance(item, QColor):
                    painter.fillRect(box, item)
                elif right >= 0:  # a number that was cut short would read as another
                    text = self.fontMetrics().elidedText(item, Qt.TextElideMode.ElideRight, round(width))
                    painter.drawText(QRectF(right, 0, width, self.height()), Qt.AlignmentFlag.AlignCenter, text)
