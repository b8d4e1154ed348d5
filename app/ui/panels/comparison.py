"""Two settings of a scene against each other, or one replay against another."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from simloupe.scenes.viewing.tools import plots_of
from simloupe.ui.panels.comparison_form import ComparisonForm
from simloupe.ui.panels.frame_plot import ErrorPlot
from simloupe.ui.playback.curve_log import CurveLog
from simloupe.ui.playback.pair_scan import PairScan
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts

_REFRESH_MS = 200


class ComparisonPanel(QWidget):
    started = Signal()  # the first picture of a comparison has come

    def __init__(self, player: Player, curves: CurveLog) -> None:
        super().__init__()
        self._player, self.curves = player, curves
        self.scan, self.form = PairScan(player), ComparisonForm(player)
        self.mode = self.form.mode
        self.remarks, self.problem = parts.label(role="muted", wrap=True), parts.label(role="error", wrap=True)
        self.summary, self.plot = parts.label(wrap=True), ErrorPlot(player, "Difference")
        self.plot.setFixedHeight(ErrorPlot.HEIGHT)
        self.first = parts.button("First difference", self._go_to_first, "Goes to the first frame that differs.")
        parts.column("Compare", self.form, self.problem, self.remarks, self.plot, self.first, self.summary, on=self)
        self._was_on = False
        parts.every(_REFRESH_MS, self.refresh, self)
        self.refresh()

    def _first(self) -> int | None:
        return next((one.index for one in self.scan.frames if one.differing), None)

    def _go_to_first(self) -> None:
        self._player.playing = False
        self._player.seek(self._first() or 0)
        self.mode.setCurrentIndex(self.mode.findData("difference"))

    def refresh(self) -> None:
        wanted, picture = self._player.wanted, self._player.picture
        paired = bool(wanted.dump and wanted.dump.against)
        other = picture.side_b if picture and wanted.compare != "off" else None
        points = self.scan.points() if paired else list(self.curves.differences.values()) if other else []
        summary = ""
        if paired:
            summary = self.scan.summary()
            self.first.setEnabled(self._first() is not None)
        elif other and picture and picture.difference:
            worst, rms = picture.difference
            agreed = f"The sides agree exactly in {wanted.channel}."
            summary = f"Worst difference {worst:,.4g}, RMS {rms:,.4g}" if worst else agreed
        texts = (other.problem, " ".join(other.remarks)) if other else ("", "")
        for label, text in zip((self.problem, self.remarks, self.summary), (*texts, summary), strict=True):
            label.setText(text)
            label.setVisible(bool(text))
        self.first.setVisible(paired)
        gives_way = wanted.compare == "beside" and bool(plots_of(wanted.scene.parameters))  # to the sides' own curves
        self.plot.setVisible(paired or (bool(points) and not gives_way))
        self.plot.show_points(points)
        if other and not self._was_on:
            self.started.emit()
        self._was_on = other is not None
