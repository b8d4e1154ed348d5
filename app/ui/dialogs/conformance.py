"""Running `conformance` from the window."""

from collections import Counter
from html import escape

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QDialog, QTreeWidget, QTreeWidgetItem, QWidget

from simloupe.conformance.result import Result
from simloupe.ui.playback.job import BackgroundJob
from simloupe.ui.widgets import parts, theme

_COLOURS = {"verified": theme.PASSED, "failed": theme.FAILED, "unsupported": theme.MUTED}


class ConformanceDialog(QDialog):
    def __init__(self, backend: str, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Conformance")
        self.resize(760, 520)
        self._tally = Counter[str]()
        self.table, self.summary = QTreeWidget(), parts.label("Starting…", wrap=True)
        self.table.setRootIsDecorated(False)
        self.table.setHeaderLabels(["Case", "Tier", "Status", "Detail"])
        self.table.setColumnWidth(0, 190)
        parts.column(self.table, self.summary, on=self, margins=None)
        self.job = BackgroundJob()
        self.job.produced.connect(self._take)
        self.job.ended.connect(self._finish)
        self.job.start("simloupe.conformance.suite:conformance", backend, ("exact", "fast"))
        self.finished.connect(lambda: self.job.stop())

    def _take(self, result: Result) -> None:
        item = QTreeWidgetItem(self.table, [result.case, result.tier, result.status, result.detail])
        item.setToolTip(3, f"<p>{escape(result.detail)}</p>")  # which wraps, where the column cuts it short
        item.setForeground(2, QColor(_COLOURS[result.status]))
        self._tally[result.status] += 1
        self._summarise("Running")

    def _finish(self, problem: str) -> None:
        if problem:
            self._take(Result("the suite", "", "failed", problem))
        self._summarise("Stopped early" if problem else "Finished")

    def _summarise(self, state: str) -> None:
        self.summary.setText(f"{state}: " + ", ".join(f"{self._tally[status]} {status}" for status in _COLOURS))
