"""One plot of a scene's diagnostics, for every run that is in view."""

import math
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QEvent
from PySide6.QtGui import QFontInfo
from PySide6.QtWidgets import QLabel, QWidget

from simloupe.export.plots import Records, plot_rows
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.viewing.tools import Plot
from simloupe.ui.panels.frame_plot import FramePlot, along, thinned
from simloupe.ui.playback.curve_log import CurveLog, Measured
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts
from simloupe.ui.widgets.chart import Chart, ChartAxis, Curve, decade_axis
from simloupe.ui.widgets.combo import PanelComboBox

COLOURS = ("#d9822b", "#3f93f0", "#26a862", "#a56de2", "#e0609a", "#1fa8b0")  # legible in either theme
_KEY_SIZE = 0.87  # over that of other text


def _words(name: str, unit: str = "") -> str:
    return name.replace("_", " ") + (f" ({unit})" if unit else "")


def key_text(label: str) -> str:
    """It does not wrap within a setting."""
    return f"━ {label}".replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")


class _Drawing(FramePlot):
    """Its x is a diagnostic, such as the time, which grows evenly with the frame."""

    logarithmic = False
    known: Sequence[tuple[Numbers, Numbers]] = ()  # frames and their x, in this run and then in the pinned ones

    def frame_at(self, x: float) -> float | None:
        """A run that has only just started again goes by a pinned one."""
        found = (along(10**x if self.logarithmic else x, places, frames) for frames, places in self.known)
        return next((index for index in found if index is not None), None)


class DiagnosticsChart(QWidget):
    """One run has a colour for each series. Several have a colour each, and show one series at a time."""

    def __init__(self, player: Player, log: CurveLog, plot: Plot) -> None:
        super().__init__()
        self._player, self._log, self.plot = player, log, plot
        self._edition = -1
        self.drawing = _Drawing(player, plot.title, self._rows)
        self.drawing.logarithmic = plot.log_x
        self.series = PanelComboBox("The quantity in which the runs are compared")
        for name in plot.series:
            self.series.addItem(_words(name), name)
        self.series.currentIndexChanged.connect(self._draw)
        self.keys: list[QLabel] = []
        unit, x_unit = (f" ({one})" if one else "" for one in (plot.unit, plot.x_unit))  # whose letter case matters
        text = f"{plot.title.upper()}{unit}, AGAINST {_words(plot.x).upper()}{x_unit}"
        self.heading = parts.label(text, "heading", wrap=True)
        self._layout = parts.column(self.heading, self.series, self.drawing, on=self, grows=self.drawing, spacing=1)
        self.series.hide()
        self.choosable = len(plot.series) > 1

    def refresh(self) -> None:
        if self._edition != self._log.edition:
            self._draw()

    def _rows(self) -> list[dict[str, object]]:
        self.refresh()
        return plot_rows([self.plot], self._log.tables(), only_plotted=True)

    def caption(self) -> str:
        chart = self.drawing.chart
        return f"{chart.y.title[0].upper()}{chart.y.title[1:]}, against {chart.x.title}" if chart else ""

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.FontChange:
            self._edition = -1

    def _draw(self) -> None:
        plot, runs, self._edition = self.plot, self._log.runs(), self._log.edition
        several, frames = len(runs) > 1, {run: sorted(run.records) for run in runs}
        self.series.setVisible(several and self.choosable)
        drawn = {run: thinned(frames[run]) for run in runs}
        places = {run: _column(run.records, drawn[run], plot.x) for run in runs}
        self.drawing.known = [(np.array(drawn[run], float), places[run]) for run in runs if run.role != "B"]
        now = self._x_shown(runs[0], places[runs[0]], drawn[runs[0]])
        if several:
            lines = [(run, self.series.currentData(), run.label, COLOURS[run.place]) for run in runs]
        else:
            lines = [(runs[0], name, _words(name), colour) for name, colour in zip(plot.series, COLOURS, strict=False)]
        curves, keys = [], []
        for run, name, label, colour in lines:
            x, y = _scaled(places[run], plot.log_x), _scaled(_column(run.records, drawn[run], name), plot.log_y)
            at = self._x_shown(run, places[run], drawn[run]) if run.role == "B" else now
            shown, value = np.isfinite(x + y), self._value_at(at, run.records, frames[run], name)
            curves.append(Curve(label * bool(shown.any()), colour, x[shown], y[shown]))
            reading = f"  ·  {value:.{3 if plot.log_y else 6}g}" if math.isfinite(value) else ""
            if reading and at is not None and now is not None and f"{at:.6g}" != f"{now:.6g}":
                reading += f" at {at:.6g}"  # which is not under the playhead
            keys += [(key_text(label + reading), colour)] * bool(several or reading or shown.any())
        x_title = _words(plot.x, plot.x_unit)
        y_title = _words(lines[0][1] if several or len(lines) == 1 else plot.title.lower(), plot.unit)
        across = decade_axis(x_title, (one.x for one in curves)) if plot.log_x else ChartAxis(x_title)
        up = decade_axis(y_title, (one.y for one in curves)) if plot.log_y else ChartAxis(y_title)
        self.drawing.draw(Chart(plot.title, across, up, curves))
        playhead = _scaled(np.array(now, float), plot.log_x)
        self.drawing.show_playhead(float(playhead) if np.isfinite(playhead) else None)
        self._show_keys(keys)

    def _x_shown(self, run: Measured, places: Numbers, frames: Sequence[int]) -> float | None:
        """That of the run's frame that is on the screen. Side B's may be another, as when it makes more walks."""
        picture = self._player.picture
        shown = picture.side_b if picture and run.role == "B" else picture
        if shown is None or not shown.serial:
            return None
        record = run.records.get(shown.index)
        return record.get(self.plot.x) if record else along(shown.index, np.array(frames, float), places)

    def _value_at(self, x: float | None, records: Records, frames: Sequence[int], name: str) -> float:
        """The one that was measured nearest to x, if the run reaches that far."""

        def place(index: int) -> float:
            return float(records[index].get(self.plot.x, math.nan))

        if x is None or not frames:
            return math.nan
        after = bisect_left(frames, x, key=place)
        nearest = min(frames[max(after - 1, 0) : after + 1], key=lambda index: abs(place(index) - x))
        reached = 0 < after < len(frames) or math.isclose(place(nearest), x) or self._player.playing
        return float(records[nearest].get(name, math.nan)) if reached else math.nan

    def _show_keys(self, keys: Sequence[tuple[str, str]]) -> None:
        while len(self.keys) > len(keys):
            parts.discard(self.keys.pop())
        while len(self.keys) < len(keys):
            self.keys.append(parts.label(wrap=True))
            self._layout.addWidget(self.keys[-1])
        size = round(_KEY_SIZE * QFontInfo(self.font()).pixelSize())
        for key, (text, colour) in zip(self.keys, keys, strict=True):
            key.setText(text)
            if key.styleSheet() != (style := f"color: {colour}; font-size: {size}px"):
                key.setStyleSheet(style)


def _column(records: Records, frames: Sequence[int], name: str) -> Numbers:
    return np.array([records[index].get(name, np.nan) for index in frames], float)


def _scaled(values: Numbers, logarithmic: bool) -> Numbers:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log10(values) if logarithmic else values
