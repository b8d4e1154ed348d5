"""Exact against fast."""

from PySide6.QtWidgets import QComboBox, QVBoxLayout, QWidget

from simloupe.ui.panels.error_plot import ErrorPlot
from simloupe.ui.playback.check_log import CheckLog
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import theme
from simloupe.ui.widgets.timers import every

_MODES = {"off": "Off", "split": "Split view", "difference": "Difference map"}
_REFRESH_MS = 200


class ComparisonPanel(QWidget):
    """With state, the second run starts from the first one's, so the plot shows them diverge."""

    def __init__(self, player: Player, check_log: CheckLog) -> None:
        super().__init__()
        self._player, self._check_log = player, check_log
        self.mode = QComboBox()
        self.mode.setToolTip("Computes each frame in both tiers. The overlay shows both tiers' times.")
        for mode, text in _MODES.items():
            self.mode.addItem(text, mode)
        self.mode.currentIndexChanged.connect(lambda _: player.want(compare=self.mode.currentData()))
        self.summary, self.plot = theme.label(wrap=True), ErrorPlot()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self.mode, self.plot, self.summary):
            layout.addWidget(widget)
        every(_REFRESH_MS, self.refresh, self)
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
