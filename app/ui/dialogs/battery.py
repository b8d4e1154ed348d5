"""Running the benchmarks from the window, and showing their chart as it grows."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QCloseEvent, QPainter, QPaintEvent
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QFileDialog,
    QHBoxLayout,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from simloupe.bench import battery, report
from simloupe.bench.rows import Row
from simloupe.dumps.outputs import check_outputs
from simloupe.engine.messages import Failed
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.registry import preset
from simloupe.scenes.files.scene import Scene
from simloupe.ui.playback.link import Link
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import theme

_INVITATION = (
    "Press Run to time every workload on this machine.\nIt takes a few minutes, and the chart grows as it goes."
)


class _Chart(QWidget):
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
        self._player = player
        self._link: Link | None = None
        self.rows: list[Row] = []
        self.chart = _Chart()
        self.status = theme.label("Each workload is checked, then timed in both tiers.", wrap=True)
        self.peers = QCheckBox("Beside other systems")
        self.peers.setToolTip(
            "Warp and CUDA C on a card, and Numba and pytreegrav on the CPU, where they are installed"
        )
        self._run, self._save = QPushButton("Run", default=True), QPushButton("Save chart…", autoDefault=False)
        self._run.clicked.connect(self._run_or_stop)
        self._save.clicked.connect(self._save_chart)
        self._save.setEnabled(False)
        scroll, controls, layout = QScrollArea(), QHBoxLayout(), QVBoxLayout(self)
        scroll.setWidget(self.chart)
        controls.addWidget(self.status, 1)
        for widget in (self.peers, self._save, self._run):
            controls.addWidget(widget)
        layout.addWidget(scroll, 1)
        layout.addLayout(controls)

    @property
    def running(self) -> bool:
        return self._link is not None

    def start(self, scenes: Sequence[Scene]) -> None:
        self._player.set_playing(False)  # or the preview would take its share of the machine
        job = battery.Battery(scenes, ("exact", "fast"), self._player.backend, peers=self.peers.isChecked())
        self.rows, self._link = [], Link.to_job(self._take, self._finish, "simloupe.bench.battery:rows", job)
        self._run.setText("Stop")
        self._save.setEnabled(False)
        self.status.setText("Measuring the machine's limits…")

    def _run_or_stop(self) -> None:
        if self._link:
            self._stop("Stopped.")
        else:
            self.start([preset(name) for name in battery.standard_workloads()])

    def _take(self, message: Row | Failed) -> None:
        if isinstance(message, Failed):
            self._stop(message.message)
            return
        self.rows.append(message)
        self.chart.draw(report.chart(self.rows))
        self._save.setEnabled(True)
        self.status.setText(f"Timing {message.get('workload', '')}…")

    def _finish(self) -> None:
        assert self._link
        failures = sum(row.get("status") == "failed" for row in self.rows)
        crashed = self._link.child.process.exitcode
        self._stop("Its process stopped unexpectedly." if crashed else f"Done. {failures} checks failed.")

    def _stop(self, status: str) -> None:
        if self._link:
            self._link.end(0)
        self._link = None
        self._run.setText("Run")
        self.status.setText(status)

    def _save_chart(self) -> None:
        if chosen := QFileDialog.getSaveFileName(self, "Save chart", "benchmarks.svg", "SVG (*.svg)")[0]:
            try:
                check_outputs([Path(chosen)], self._player.wanted.scene.inputs)
                report.save_chart(self.rows, Path(chosen))
            except InputError as error:
                self.status.setText(str(error))

    def reject(self) -> None:
        self._stop("Stopped." if self.running else self.status.text())
        super().reject()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.reject()
