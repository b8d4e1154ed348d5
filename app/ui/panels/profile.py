"""The solution along a line that the user drew, with a band of two standard errors."""

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from simloupe.engine.messages import Picture
from simloupe.ui.panels.frame_plot import Rows, SavablePlot
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts, theme
from simloupe.ui.widgets.chart import Chart, ChartAxis, Curve


class ProfilePanel(QWidget):
    drawn = Signal()

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self._results: Rows = ()
        self.plot = SavablePlot(player, "Profile", lambda: self._results)
        self.plot.setFixedHeight(150)
        self.curves, self.save = self.plot.curves, self.plot.save
        save = parts.button("Save profile…", self.plot.choose_where_to_save, "As SVG, PNG, or CSV with each error")
        parts.column(parts.label("PROFILE, AGAINST DISTANCE", "heading"), self.plot, save, on=self)
        player.restarted.connect(self.hide)
        player.shown.connect(self._take)
        self.hide()

    def _take(self, picture: Picture) -> None:
        if picture.effect and picture.effect.profile and picture.run == self._player.wanted.run:
            self._results = picture.effect.profile
            self.plot.draw(_chart(self._results))
            self.show()
            self.drawn.emit()


def _chart(results: Rows) -> Chart:
    distance, mean, stderr = np.array([[one["distance"], one["mean"], one["stderr"]] for one in results]).T
    gaps = np.diff(distance, append=np.inf)
    joined = gaps < 1.5 * gaps.min()  # the line breaks where it leaves the domain
    lines = (("mean", theme.ACCENT, 0), ("± 2 standard errors", theme.MUTED, 2), ("", theme.MUTED, -2))
    curves = [Curve(name, colour, distance, mean + errors * stderr, joined) for name, colour, errors in lines]
    return Chart("Profile", ChartAxis("distance"), ChartAxis("u"), curves)
