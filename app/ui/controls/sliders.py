"""Sliders under the view, for the parameters that ask for one."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QGridLayout, QLabel, QSlider, QWidget

from simloupe.scenes.errors import InputError
from simloupe.scenes.settings.declared import DeclaredParameter, declared
from simloupe.scenes.settings.parameters import Parameters
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts

_COLUMNS = 3


class SliderBar(QWidget):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self.sliders: dict[str, QSlider] = {}
        self._captions: dict[str, QLabel] = {}
        self._built: list[object] = []
        self._followed: Parameters | None = None
        self.error = parts.label(role="error", wrap=True)
        self._grid = QGridLayout()
        parts.column(self.error, on=self, margins=(9, 2, 9, 2)).insertLayout(0, self._grid)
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
            with QSignalBlocker(self.sliders[entry.key]):
                self.sliders[entry.key].setValue(round((entry.value - entry.limits[0]) / entry.step))
        self.error.hide()
        self.setVisible(bool(entries))

    def _build(self, entries: list[DeclaredParameter]) -> None:
        parts.discard(*self.sliders.values(), *self._captions.values())
        self.sliders, self._captions = {}, {}
        for place, entry in enumerate(entries):
            caption = self._captions[entry.key] = parts.label()
            # A caption that grew with its number would move the slider under the pointer.
            caption.setFixedWidth(caption.fontMetrics().horizontalAdvance(_caption(entry, "-000.00")))
            slider = self.sliders[entry.key] = QSlider(Qt.Orientation.Horizontal)
            slider.setMaximum(max(round((entry.limits[1] - entry.limits[0]) / entry.step), 1))
            slider.setToolTip(entry.help)
            slider.setAccessibleName(entry.key)
            slider.valueChanged.connect(partial(self._slide, entry))
            row, column = divmod(place, _COLUMNS)
            self._grid.addWidget(caption, row, 2 * column)
            self._grid.addWidget(slider, row, 2 * column + 1)

    def _slide(self, entry: DeclaredParameter, steps: int) -> None:
        low, high = entry.limits
        value = min(max(float(f"{low + steps * entry.step:.12g}"), low), high)
        try:
            scene = self._player.wanted.scene.with_settings({entry.key: value})
        except InputError as error:
            self.error.setText(str(error))
            self.error.show()
            return
        self._player.set_parameters(scene.parameters, by_gesture=True)


def _caption(entry: DeclaredParameter, value: str) -> str:
    return f"{entry.key.rpartition('.')[2].replace('_', ' ')}  {value}"
