"""Exact against fast."""

from PySide6.QtWidgets import QWidget

from simloupe.ui.playback.check_log import CheckLog
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts
from simloupe.ui.widgets.plot import ErrorPlot

_MODES = {"off": "Off", "split": "Split view", "difference": "Difference map"}
_REFRESH_MS = 200


class ComparisonPanel(QWidget):
    """With state, the second run starts from the first one's, so the plot shows them diverge."""

    def __init__(self, player: Player, check_log: CheckLog) -> None:
        super().__init__()
        self._player, self._check_log = player, check_log
        self.mode = parts.choice(_MODES, "Computes each frame in both tiers. The overlay shows both tiers' times.")
        self.mode.currentIndexChanged.connect(lambda _: player.want(compare=self.mode.currentData()))
        self.summary, self.plot = parts.label(wrap=True), ErrorPlot()
        parts.column(self.mode, self.plot, self.summary, on=self)
        parts.every(_REFRESH_MS, self.refresh, self)
        self.refresh()

    def refresh(self) -> None:
        differences = self._check_log.differences
        self.mode.setEnabled(self._player.wanted.dump is None)
        for widget in (self.summary, self.plot):
            widget.setVisible(bool(differences))
        if differences:
            _, worst, rms = differences[-1]
            self.summary.setText(f"Worst difference {worst:.2g}, RMS {rms:.2g}" if worst else "The tiers agree exactly")
            self.plot.draw(differences)
