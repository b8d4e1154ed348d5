"""Live plots of a scene's diagnostics."""

import math
from pathlib import Path

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from simloupe.dumps.outputs import check_outputs
from simloupe.engine.messages import Picture
from simloupe.export.plots import save_plots
from simloupe.scenes.errors import InputError
from simloupe.scenes.viewing.tools import Plot, plots_of
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts, theme
from simloupe.ui.widgets.plot import StillPlot

_REFRESH_MS = 250
_MOST_POINTS = 1000
_PENS = ("#d9822b", "#3f93f0", "#26a862", theme.FAILED)  # legible in either theme


class DiagnosticsChart(QWidget):
    def __init__(self, plot: Plot) -> None:
        super().__init__()
        self._plot, self._drawing = plot, StillPlot(130)
        self._drawing.setLogMode(plot.log_x, plot.log_y)
        self.curves = {name: self._drawing.plot(pen=pen) for name, pen in zip(plot.series, _PENS, strict=False)}
        self._keys = {name: parts.label() for name in self.curves}
        for key, pen in zip(self._keys.values(), _PENS, strict=False):
            key.setStyleSheet(f"color: {pen}; font-size: 8pt")
        unit, x_unit = (f" ({one})" if one else "" for one in (plot.unit, plot.x_unit))  # whose letter case matters
        text = f"{plot.title.upper()}{unit}, AGAINST {plot.x.replace('_', ' ').upper()}{x_unit}"
        heading = parts.label(text, "heading", wrap=True)
        parts.column(heading, self._drawing, *self._keys.values(), on=self, spacing=1)

    def draw(self, records: list[dict[str, float]]) -> None:
        x = np.array([record.get(self._plot.x, np.nan) for record in records], float)
        for name, curve in self.curves.items():
            y = np.array([record.get(name, np.nan) for record in records], float)
            shown = np.isfinite(x + y) & ((y > 0) | (not self._plot.log_y)) & ((x > 0) | (not self._plot.log_x))
            curve.setData(x[shown], y[shown])
            self._keys[name].setVisible(bool(np.isfinite(y[-1:]).any()))
            self._keys[name].setText(
                f"━ {name.replace('_', ' ')}  {y[-1]:.{3 if self._plot.log_y else 6}g}" if len(y) else ""
            )
        bounds = np.array([[curve.dataBounds(axis) for curve in self.curves.values()] for axis in (0, 1)], float)
        for side, logarithmic, ends in (("bottom", self._plot.log_x, bounds[0]), ("left", self._plot.log_y, bounds[1])):
            if logarithmic and np.isfinite(ends).any():
                self._show_decades(side, np.nanmin(ends), np.nanmax(ends))

    def _show_decades(self, side: str, least: float, greatest: float) -> None:
        """pyqtgraph's own labels overlap on a short logarithmic axis."""
        low, high = math.floor(least), math.floor(greatest) + 1
        self._drawing.setRange(**{"xRange" if side == "bottom" else "yRange": (low, high)}, padding=0.08)
        decades = range(high, low - 1, -math.ceil((high - low) / 4))
        self._drawing.getAxis(side).setTicks(
            [[(one, f"{10.0**one:g}" if abs(one) < 4 else f"1e{one}") for one in decades]]
        )


class Plots(QWidget):
    """A chart for each plot that the scene offers."""

    save_asked = Signal()

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self._records: dict[int, dict[str, float]] = {}  # by frame
        self._stale = False
        self.charts: list[DiagnosticsChart] = []
        self._plots: tuple[Plot, ...] = ()
        self._layout = parts.column()
        self._save = parts.button("Save plots as CSV…", self.save_asked.emit, "A row for each frame that was measured")
        parts.column(self._layout, self._save, on=self)
        player.opened.connect(self._build)
        player.restarted.connect(self._restart)
        player.shown.connect(self._take)
        parts.every(_REFRESH_MS, self.refresh, self)
        self._build()

    def refresh(self) -> None:
        if self._stale:
            self._stale = False
            frames = sorted(self._records)
            drawn = [self._records[index] for index in frames[:: -1 - len(frames) // _MOST_POINTS][::-1]]
            for chart in self.charts:
                chart.draw(drawn)

    def save(self, path: Path) -> None:
        scene = self._player.wanted.scene
        if not self._records:
            raise InputError("Nothing has been plotted. Play a scene that has plots, and then save them.")
        check_outputs([path], scene.inputs)
        save_plots(scene, self._records, path)
        self._player.told.emit(f"Saved the {len(self._records):,} frames that were measured as {path}.")

    def _restart(self) -> None:
        self._records.clear()
        if self._wanted_plots() != self._plots:
            self._build()

    def _wanted_plots(self) -> tuple[Plot, ...]:
        return plots_of(self._player.parameters) if self._player.wanted.dump is None else ()

    def _build(self) -> None:
        parts.discard(*self.charts)
        self._plots = self._wanted_plots()
        self.charts = [DiagnosticsChart(plot) for plot in self._plots]
        self._save.setVisible(bool(self.charts))
        for chart in self.charts:
            self._layout.addWidget(chart)
        self._stale = True

    def _take(self, picture: Picture) -> None:
        if self.charts and picture.diagnostics and picture.run == self._player.wanted.run:
            self._records[picture.index], self._stale = dict(picture.diagnostics), True
