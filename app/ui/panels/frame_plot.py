"""Plots of a run: each can be saved, and one against the frames has a playhead and takes a click."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QContextMenuEvent, QEnterEvent, QMouseEvent
from PySide6.QtWidgets import QMenu

from simloupe.dumps.outputs import check_outputs
from simloupe.export.tables import save_table
from simloupe.scenes.errors import InputError, explained
from simloupe.scenes.files.formats import FileFormat
from simloupe.scenes.files.replacing import check_folder, replacing
from simloupe.scenes.oracle import Numbers
from simloupe.ui.documents.asking import ask_where
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts, theme
from simloupe.ui.widgets.chart import error_chart
from simloupe.ui.widgets.plot import ChartView

Rows = Sequence[Mapping[str, Any]]
_FORMATS = [FileFormat("SVG", (".svg",)), FileFormat("PNG", (".png",)), FileFormat("CSV", (".csv",))]
_MOST_POINTS, _LEGEND_HEIGHT = 1000, 20


def thinned(frames: Sequence[int]) -> Sequence[int]:
    """As many as are worth drawing, and always the last."""
    return frames[:: -1 - len(frames) // _MOST_POINTS][::-1]


class SavablePlot(ChartView):
    """`rows` gives its table, with every digit and every point."""

    def __init__(self, player: Player, name: str, rows: Callable[[], Rows]) -> None:
        super().__init__()
        self._player, self._name, self._rows = player, name, rows
        self.save_button = parts.bar_button("Save…", self.choose_where_to_save, "As SVG, PNG or CSV", parent=self)
        self.save_button.setProperty("role", "small")
        self.save_button.setCursor(Qt.CursorShape.ArrowCursor)
        self.save_button.hide()

    def save(self, path: Path) -> None:
        suffix, rows = path.suffix.lower(), self._rows()
        if not any(suffix in one.suffixes for one in _FORMATS):
            raise InputError(f"A plot cannot be saved as {path.name}. End its name in .svg, .png or .csv.")
        if not (rows and self.chart):
            raise InputError("Nothing has been plotted here yet. Play the scene, and then save the plot.")
        check_folder(path)
        wanted = self._player.wanted
        check_outputs([path], wanted.dump.inputs if wanted.dump else wanted.scene.inputs)
        if suffix == ".csv":
            save_table(rows, path)
        else:
            from simloupe.ui.widgets.plot_file import as_png, as_svg  # which loads Qt's SVG library

            chart = self.chart._replace(title=f"{wanted.scene.title or wanted.scene.name}: {self.chart.title}")
            with replacing(path) as temporary:
                temporary.write_bytes((as_svg if suffix == ".svg" else as_png)(chart))
        self._player.told.emit(f"Saved the plot as {path}.")

    def choose_where_to_save(self) -> None:
        ending = "-" + "-".join(word for word in self._name.lower().split() if word.isalnum())
        try:
            if path := ask_where(self.window(), self._player.wanted.scene, "Save plot", _FORMATS, ending):
                self.save(path)
        except (InputError, OSError) as error:
            self._player.noticed.emit(explained(error))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self.window())
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Save plot…", self.choose_where_to_save)
        menu.popup(event.globalPos())

    def enterEvent(self, event: QEnterEvent) -> None:
        self.save_button.adjustSize()
        self.save_button.move(self.width() - self.save_button.width() - 2, 2)
        self.save_button.show()

    def leaveEvent(self, event: QEvent) -> None:
        self.save_button.hide()


class FramePlot(SavablePlot):
    """A click or a drag goes to the frame under it."""

    def __init__(self, player: Player, name: str, rows: Callable[[], Rows]) -> None:
        super().__init__(player, name, rows)
        self.playhead = pg.InfiniteLine(pen=pg.mkPen(theme.MUTED, style=Qt.PenStyle.DashLine))
        self.addItem(self.playhead, ignoreBounds=True)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip("Click to go to that frame. Right-click to save the plot.")

    def frame_at(self, x: float) -> float | None:
        return x

    def show_playhead(self, x: float | None) -> None:
        self.playhead.setVisible(x is not None)
        if x is not None:
            self.playhead.setValue(x)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            x = self.plotItem.vb.mapSceneToView(self.mapToScene(event.position().toPoint())).x()
            low, high = self.viewRange()[0]
            if (index := self.frame_at(min(max(x, low), high))) is not None:
                self._player.step(round(index) - self._player.wanted.index)

    mouseMoveEvent = mouseDoubleClickEvent = mousePressEvent

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        """pyqtgraph's scene saw no press."""


class ErrorPlot(FramePlot):
    """The worst and the RMS of some error against the frame."""

    HEIGHT = 120  # in a panel

    def __init__(self, player: Player, title: str) -> None:
        super().__init__(player, title, self._table)
        self._points: dict[int, tuple[int, float, float]] = {}
        legend = self.addLegend(colCount=2, labelTextColor=theme.MUTED)
        self.plotItem.layout.setContentsMargins(1, _LEGEND_HEIGHT, 1, 1)
        legend.setParentItem(self.plotItem)
        legend.anchor((0, 0), (0, 0), offset=(36, -9))  # above the curves
        self.draw(error_chart(title, []))

    def show_points(self, points: Iterable[tuple[int, float, float]]) -> None:
        """Each is a frame's index and its two errors. The last for an index counts."""
        if (by_frame := {point[0]: point for point in points}) != self._points:
            self._points = by_frame
            self.draw(error_chart(self._name, [by_frame[index] for index in thinned(sorted(by_frame))]))
            self.plotItem.legend.update()  # whose samples do not follow their curves
        self.show_playhead(self._player.picture.index if self._player.picture else None)

    def _table(self) -> Rows:
        return [dict(zip(("frame", "worst", "rms"), point, strict=True)) for point in sorted(self._points.values())]


def along(at: float, known: Numbers, wanted: Numbers) -> float | None:
    """Interpolates, and goes straight on past either end. None if one point is known and `at` is not it."""
    known, first = np.unique(known, return_index=True)
    wanted = wanted[first]
    if len(known) and known[0] <= at <= known[-1]:
        return float(np.interp(at, known, wanted))
    if len(known) < 2:
        return None
    return float(wanted[0] + (at - known[0]) * (wanted[-1] - wanted[0]) / (known[-1] - known[0]))
