"""Exact against fast, or one replay against another."""

from PySide6.QtWidgets import QWidget

from simloupe.ui.playback.check_log import CheckLog
from simloupe.ui.playback.pair_scan import PairScan
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts
from simloupe.ui.widgets.plot import ErrorPlot

_MODES = {"off": "Off", "beside": "Side by side", "split": "Split view", "difference": "Difference map"}
_TIERS = ("EXACT AGAINST FAST", "Computes each frame in both tiers. The overlay shows both tiers' times.")
_REPLAYS = ("A AGAINST B", "Shows the other run's frame beside this one, or how far each cell is from it.")
_REFRESH_MS = 200


class ComparisonPanel(QWidget):
    """With state, the second run starts from the first one's, so the plot shows them diverge."""

    def __init__(self, player: Player, check_log: CheckLog) -> None:
        super().__init__()
        self._player, self._check_log = player, check_log
        self.mode = parts.choice(_MODES)
        self.mode.currentIndexChanged.connect(
            lambda _: player.compare(
                player.wanted.comparison.changed(mode=self.mode.currentData(), since=player.wanted.index)
            )
        )
        self.summary, self.plot = parts.label(wrap=True), ErrorPlot()
        self.scan, self._heading = PairScan(player), parts.label(role="heading")
        self.first = parts.button("First difference", self._go_to_first, "Goes to the first frame that differs.")
        parts.column(self._heading, self.mode, self.plot, self.first, self.summary, on=self)
        self._paired = False
        player.opened.connect(self._follow_scene)
        self._follow_scene()
        parts.every(_REFRESH_MS, self.refresh, self)
        self.refresh()

    def _follow_scene(self) -> None:
        dump = self._player.wanted.dump
        self._paired = bool(dump and dump.against)
        heading, tip = _REPLAYS if self._paired else _TIERS
        self._heading.setText(heading)
        self.mode.setToolTip(tip)
        self.mode.setEnabled(dump is None or self._paired)
        self.first.setVisible(self._paired)
        self.mode.setCurrentIndex(self.mode.findData(self._player.wanted.compare))

    def _first(self) -> int | None:
        return next((one.index for one in self.scan.frames if one.differing), None)

    def _go_to_first(self) -> None:
        self._player.playing = False
        self._player.seek(self._first() or 0)
        self.mode.setCurrentIndex(self.mode.findData("difference"))

    def refresh(self) -> None:
        differences = self.scan.points() if self._paired else self._check_log.differences
        for widget in (self.summary, self.plot):
            widget.setVisible(bool(differences) or self._paired)
        if self._paired:
            self.summary.setText(self.scan.summary())
            self.first.setEnabled(self._first() is not None)
            self.plot.draw(differences)
        elif differences:
            _, worst, rms = differences[-1]
            self.summary.setText(f"Worst difference {worst:.2g}, RMS {rms:.2g}" if worst else "The tiers agree exactly")
            self.plot.draw(differences)
