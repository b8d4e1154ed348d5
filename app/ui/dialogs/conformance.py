"""Running `conformance` from the window."""

from collections import Counter

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QDialog, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from simloupe.conformance.result import Result
from simloupe.engine.messages import Failed
from simloupe.ui.playback.link import Link
from simloupe.ui.widgets import theme

_COLOURS = {"verified": theme.PASSED, "failed": theme.FAILED, "unsupported": theme.MUTED}


class ConformanceDialog(QDialog):
    def __init__(self, backend: str, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Conformance")
        self.resize(760, 520)
        self._tally = Counter[str]()
        self.table, self.summary = QTreeWidget(), theme.label("Starting…", wrap=True)
        self.table.setRootIsDecorated(False)
        self.table.setHeaderLabels(["Case", "Tier", "Status", "Detail"])
        self.table.setColumnWidth(0, 190)
        layout = QVBoxLayout(self)
        layout.addWidget(self.table)
        layout.addWidget(self.summary)
        suite = "simloupe.conformance.suite:conformance"
        self._link = Link.to_job(self._take, self._finish, suite, backend, ("exact", "fast"))
        self.finished.connect(lambda _: self._link.end(0))

    def _take(self, result: Result | Failed) -> None:
        if isinstance(result, Failed):
            result = Result("the suite", "", "failed", result.message)
        item = QTreeWidgetItem(self.table, [result.case, result.tier, result.status, result.detail])
        item.setForeground(2, QColor(_COLOURS[result.status]))
        self._tally[result.status] += 1
        self._summarise("Running")

    def _finish(self) -> None:
        self._summarise("Stopped early" if self._link.child.process.exitcode else "Finished")

    def _summarise(self, state: str) -> None:
        self.summary.setText(f"{state}: " + ", ".join(f"{self._tally[status]} {status}" for status in _COLOURS))
