"""The panel of a scene's plots, in which curves can be pinned."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, Signal
from PySide6.QtWidgets import QPushButton, QWidget

from simloupe.dumps.outputs import check_outputs
from simloupe.export.plots import plot_rows
from simloupe.export.tables import save_table
from simloupe.scenes.errors import InputError, suggestion
from simloupe.scenes.viewing.tools import Plot, plots_of
from simloupe.ui.panels.diagnostics import COLOURS, DiagnosticsChart, key_text
from simloupe.ui.panels.frame_plot import ErrorPlot
from simloupe.ui.playback.curve_log import MOST_PINNED, CurveLog
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts

DIFFERENCE = "Difference"
_REFRESH_MS, _HEIGHT = 250, 130


class _Enlarged(QWidget):
    """A plot under its title, kept up to date for as long as it lives."""

    def __init__(self, title: Callable[[], str], plot: QWidget, draw: Callable[[], None]) -> None:
        super().__init__()
        self._title, self._draw, self.plot, self._heading = title, draw, plot, parts.label(wrap=True)
        parts.column(self._heading, plot, on=self, grows=plot)
        parts.every(_REFRESH_MS // 2, self.refresh, self)
        self.refresh()

    def refresh(self) -> None:
        self._draw()
        self._heading.setText(self._title())

    def changeEvent(self, event: QEvent) -> None:
        """Under a style sheet, children do not inherit a font."""
        if event.type() == QEvent.Type.FontChange:
            for child in self.findChildren(QWidget):
                child.setFont(self.font())


class Plots(QWidget):
    """A chart for each plot that the scene offers."""

    save_asked = Signal()
    pinned = Signal()

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player, self.log = player, CurveLog(player)
        self.charts: list[DiagnosticsChart] = []
        self.unpin_buttons: list[QPushButton] = []
        self._plots: tuple[Plot, ...] = ()
        self._pins: dict[tuple[int, str], QWidget] = {}
        self._layout, self._pin_layout = parts.column(), parts.column(spacing=2)
        tip = f"Keeps this run's curves on the plots while you change a setting. Up to {MOST_PINNED} runs."
        self.pin = parts.bar_button("Pin curves", self.pin_curves, tip)
        save = parts.button("Save all as CSV…", self.save_asked.emit, "A row for each frame that was measured")
        self._buttons = QWidget()
        parts.column(parts.row(self.pin, save), self._pin_layout, on=self._buttons, margins=(0, 6, 0, 0))
        parts.column(self._buttons, self._layout, on=self)
        player.opened.connect(self._build)
        player.restarted.connect(self._restart)
        parts.every(_REFRESH_MS, self._refresh_if_seen, self)
        self._build()

    def titles(self) -> list[str]:
        compared = self._player.wanted.compare != "off" and self._player.wanted.dump is None
        return [plot.title for plot in self._wanted_plots()] + [DIFFERENCE] * compared

    def chart(self, title: str, series: str | None = None) -> QWidget:
        """Another view of one plot, which takes the size and the font that it is given."""
        if title not in self.titles():
            raise InputError(f"There is no plot {title!r} here. {suggestion(title, self.titles())}")
        if title == DIFFERENCE:
            plot = ErrorPlot(self._player, DIFFERENCE)
            return _Enlarged(
                lambda: f"{DIFFERENCE}, against frame", plot, lambda: plot.show_points(self.log.differences.values())
            )
        chart = DiagnosticsChart(
            self._player, self.log, next(one for one in self._wanted_plots() if one.title == title)
        )
        if series is not None and series not in chart.plot.series:
            raise InputError(f"{title} has no series {series!r}. {suggestion(series, chart.plot.series)}")
        chart.series.setCurrentIndex(max(chart.series.findData(series), 0))
        chart.heading.hide()
        chart.choosable = False
        return _Enlarged(chart.caption, chart, chart.refresh)

    def pin_curves(self) -> None:
        if not (self.charts and self.log.can_pin):
            full = f"Only {MOST_PINNED} runs can be pinned. Unpin one."
            self._player.noticed.emit(
                full if self.log.pinned else "Nothing has been plotted, so nothing can be pinned."
            )
            return
        self.log.pin()
        self.refresh()
        self.pinned.emit()

    def refresh(self) -> None:
        if self.charts:
            self._show_pins()
        for chart in self.charts:
            chart.refresh()

    def _refresh_if_seen(self) -> None:
        if self.isVisible():
            self.refresh()

    def save(self, path: Path) -> None:
        if not (self.charts and (rows := plot_rows(self._plots, self.log.tables()))):
            raise InputError("Nothing has been plotted. Play a scene that has plots, and then save them.")
        check_outputs([path], self._player.wanted.scene.inputs)
        save_table(rows, path)
        self._player.told.emit(f"Saved the {len(rows):,} frames that were measured as {path}.")

    def _show_pins(self) -> None:
        pinned = [(run.place, run.label) for run in self.log.runs() if run.role == "Pinned"]
        if pinned == list(self._pins):
            return
        parts.discard(*self._pins.values())
        self._pins, self.unpin_buttons = {}, []
        for place, text in pinned:
            label, unpin = (
                parts.label(key_text(text), wrap=True),
                parts.bar_button("Unpin", partial(self._unpin, place)),
            )
            label.setStyleSheet(f"color: {COLOURS[place]}; font-size: 8pt")
            unpin.setProperty("role", "small")
            parts.row(label, unpin, on=self._pins.setdefault((place, text), QWidget()), grows=label)
            self._pin_layout.addWidget(self._pins[place, text])
            self.unpin_buttons.append(unpin)

    def _unpin(self, place: int) -> None:
        self.log.unpin(place)
        self.refresh()

    def _restart(self) -> None:
        if self._wanted_plots() != self._plots:
            self._build()

    def _wanted_plots(self) -> tuple[Plot, ...]:
        return plots_of(self._player.parameters) if self._player.wanted.dump is None else ()

    def _build(self) -> None:
        parts.discard(*self.charts)
        self._plots = self._wanted_plots()
        self.charts = [DiagnosticsChart(self._player, self.log, plot) for plot in self._plots]
        self._buttons.setHidden(not self.charts)
        for chart in self.charts:
            chart.drawing.setFixedHeight(_HEIGHT)
            self._layout.addWidget(chart)
