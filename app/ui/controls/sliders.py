"""Sliders under the view, for those that a scene's own text declares."""

from functools import partial

from PySide6.QtWidgets import QGridLayout, QLabel, QWidget

from simloupe.scenes.settings.declared import DeclaredParameter, declared
from simloupe.scenes.settings.parameters import Parameters
from simloupe.ui.controls.edits import Edits
from simloupe.ui.controls.slider import TrackSlider
from simloupe.ui.controls.track import track_for
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts

_COLUMNS = 3


class SliderBar(QWidget):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player, self._edits = player, Edits(player)
        self.sliders: dict[str, TrackSlider] = {}
        self._captions: dict[str, QLabel] = {}
        self._built: list[object] = []
        self._followed: Parameters | None = None
        self.error, self._grid = self._edits.error, QGridLayout()
        parts.column(self.error, on=self, margins=(9, 6, 9, 2)).insertLayout(0, self._grid)
        player.opened.connect(self._follow)
        player.changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        self.setEnabled(self._player.wanted.dump is None)
        if (parameters := self._player.parameters) is self._followed:
            return
        self._followed, entries = parameters, [entry for entry in declared(parameters) if entry.step]
        if (wanted := [(entry.key, entry.limits, entry.step) for entry in entries]) != self._built:
            self._built = list(wanted)
            self._build(entries)
        for entry in entries:
            self._captions[entry.key].setText(_caption(entry, entry.text))
            self.sliders[entry.key].show_value(entry.value)
        self.error.hide()
        self.setVisible(bool(entries))

    def _build(self, entries: list[DeclaredParameter]) -> None:
        parts.discard(*self.sliders.values(), *self._captions.values())
        self.sliders, self._captions = {}, {}
        for place, entry in enumerate(entries):
            caption = self._captions[entry.key] = parts.label()
            # A caption that grew with its number would move the slider under the pointer.
            caption.setFixedWidth(caption.fontMetrics().horizontalAdvance(_caption(entry, "-000.00")))
            track = track_for(entry)
            assert track  # the language refuses a slider with no range
            slider = self.sliders[entry.key] = TrackSlider(track)
            slider.setToolTip(entry.help)
            slider.setAccessibleName(entry.key)
            slider.slid.connect(partial(self._edits.slide, entry.key))
            slider.let_go.connect(self._edits.end_stroke)
            row, column = divmod(place, _COLUMNS)
            self._grid.addWidget(caption, row, 2 * column)
            self._grid.addWidget(slider, row, 2 * column + 1)


def _caption(entry: DeclaredParameter, value: str) -> str:
    return f"{entry.key.rpartition('.')[2].replace('_', ' ')}  {value}"
