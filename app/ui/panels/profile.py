"""The solution along a line that the user drew, with a band of two standard errors."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from simloupe.engine.messages import Picture
from simloupe.export.tables import check_table, save_table
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts, theme
from simloupe.ui.widgets.plot import StillPlot


class ProfilePanel(QWidget):
    save_asked = Signal()
    drawn = Signal()

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player, self._drawing = player, StillPlot(150)
        self._results: Sequence[Mapping[str, Any]] = ()
        self.curves = [self._drawing.plot(pen=pen) for pen in (theme.MUTED, theme.MUTED, theme.ACCENT)]
        save = parts.button("Save profile as CSV…", self.save_asked.emit, "A row for each point, with its error")
        parts.column(parts.label("PROFILE, AGAINST DISTANCE", "heading"), self._drawing, save, on=self)
        player.restarted.connect(self.hide)
        player.shown.connect(self._take)
        self.hide()

    def _take(self, picture: Picture) -> None:
        if picture.effect and picture.effect.profile and picture.run == self._player.wanted.run:
            self._results = picture.effect.profile
            distance, mean, stderr = np.array(
                [[one["distance"], one["mean"], one["stderr"]] for one in self._results]
            ).T
            gaps = np.diff(distance, append=np.inf)
            for curve, errors in zip(
                self.curves, (-2, 2, 0), strict=True
            ):  # the line breaks where it leaves the domain
                curve.setData(distance, mean + errors * stderr, connect=gaps < 1.5 * gaps.min())
            self.show()
            self.drawn.emit()

    def save(self, path: Path) -> None:
        check_table(path, self._player.wanted.scene.inputs)
        save_table(self._results, path)
        self._player.told.emit(f"Saved the profile's {len(self._results)} points as {path}.")
