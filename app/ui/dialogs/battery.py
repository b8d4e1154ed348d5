"""Running the benchmarks from the window, and showing their chart as it grows."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QCheckBox, QDialog, QFileDialog, QScrollArea, QWidget

from simloupe.bench import battery, report
from simloupe.bench.rows import Row
from simloupe.dumps.outputs import check_outputs
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.registry import preset
from simloupe.scenes.files.scene import Scene
from simloupe.ui.dialogs.status import StatusText
from simloupe.ui.playback.job import BackgroundJob
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts

_INVITATION = (
    "Press Run to time every workload on this machine.\nIt takes a few minutes, and the chart grows as it goes."
)


class SvgChart(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._drawing = QSvgRenderer(self)
        self.setFixedSize(860, 520)

    def draw(self, svg: str) -> None:
        self._drawing.load(svg.encode())
        self.setFixedSize(self._drawing.defaultSize())
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self._drawing.isValid():
                self._drawing.render(painter)
            else:
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, _INVITATION)


class BatteryDialog(QDialog):
    def __init__(self, player: Player, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Benchmarks")
        self.resize(910, 640)
        self._player, self.job = player, BackgroundJob()
        self.job.produced.connect(self._take)
        self.job.ended.connect(self._finish)
        self.finished.connect(lambda: self._finish("Stopped.") if self.job.running else None)
        self.rows: list[Row] = []
        self.chart, scroll = SvgChart(), QScrollArea()
        scroll.setWidget(self.chart)
        self.status = StatusText("Each workload is checked, then timed in both tiers.", lines=2)
        self.peers = QCheckBox("Beside other systems")
        self.peers.setToolTip("Warp and CUDA C on a card, and Numba and pytreegrav on the CPU, if they are installed")
        self._run = parts.button("Run", self._run_or_stop, default=True)
        self._save = parts.button("Save chart…", self._save_chart, enabled=False)
        controls = parts.row(self.status, self.peers, self._save, self._run, grows=self.status)
        parts.column(scroll, controls, on=self, grows=scroll, margins=None)

    def start(self, scenes: Sequence[Scene]) -> None:
        self._player.set_playing(False)  # or the preview would take its share of the machine
        wanted = battery.Battery(scenes, ("exact", "fast"), self._player.backend, peers=self.peers.isChecked())
        self.rows = []
        self.job.start("simloupe.bench.battery:rows", wanted)
        self._run.setText("Stop")
        self._save.setEnabled(False)
        self.status.setText("Measuring the machine's limits…")

    def _run_or_stop(self) -> None:
        if self.job.running:
            self._finish("Stopped.")
        else:
            self.start([preset(name) for name in battery.standard_workloads()])

    def _take(self, row: Row) -> None:
        self.rows.append(row)
        self.chart.draw(report.chart(self.rows))
        self._save.setEnabled(True)
        self.status.setText(f"Timing {row.get('workload', '')}…")

    def _finish(self, problem: str) -> None:
        self.job.stop()
        self._run.setText("Run")
        self.status.setText(
            problem or f"Done. {sum(row.get('status') == 'failed' for row in self.rows)} checks failed."
        )

    def _save_chart(self) -> None:
        if chosen := QFileDialog.getSaveFileName(self, "Save chart", "benchmarks.svg", "SVG (*.svg)")[0]:
            try:
                check_outputs([Path(chosen)], self._player.wanted.scene.inputs)
                report.save_chart(self.rows, Path(chosen))
            except InputError as error:
                self.status.setText(str(error))
