"""The manual's window: its contents or what a search found, beside the page."""

import re
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QFrame, QLineEdit, QTreeWidget, QTreeWidgetItem, QWidget

from simloupe.ui.help import manual
from simloupe.ui.help.reader import ManualBrowser
from simloupe.ui.widgets import parts

_FIRST_SIZE, _TITLE_BAR, _SIDE = QSize(1150, 720), QSize(0, 32), 280
_PLACE = Qt.ItemDataRole.UserRole  # an entry's page and heading


class ManualWindow(QWidget):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle("The manual – Simloupe")
        self.resize(_FIRST_SIZE.boundedTo(self.screen().availableSize() - _TITLE_BAR))
        self.reader = reader = ManualBrowser()
        self.back = parts.bar_button("‹ Back", reader.backward, "Alt+Left", enabled=False)
        self.forward = parts.bar_button("Forward ›", reader.forward, "Alt+Right", enabled=False)
        self.search = QLineEdit(placeholderText="Search the manual (Ctrl+F)", clearButtonEnabled=True)
        self.entries = QTreeWidget()
        self.entries.setIndentation(10)
        self.entries.setRootIsDecorated(False)
        self.entries.setItemsExpandable(False)
        self.entries.setHeaderHidden(True)
        self.entries.setFrameShape(QFrame.Shape.NoFrame)
        self.entries.setStyleSheet("QTreeView { background: palette(window); } QTreeView::item { padding: 3px; }")
        buttons = parts.row(self.back, self.forward)
        parts.column(buttons, self.search, self.entries, on=(side := QWidget()), margins=(10,) * 4, spacing=8)
        side.setFixedWidth(_SIDE)
        parts.row(side, reader, on=self, spacing=0)

        reader.backwardAvailable.connect(self.back.setEnabled)
        reader.forwardAvailable.connect(self.forward.setEnabled)
        reader.historyChanged.connect(self._follow_page)
        self.search.textChanged.connect(self._list)
        self.search.returnPressed.connect(self._open_next)
        self.entries.currentItemChanged.connect(self._open)
        self.entries.itemClicked.connect(self._open)
        for keys, action in (
            (QKeySequence.StandardKey.Find, self._start_search),
            (QKeySequence.StandardKey.Back, reader.backward),
            (QKeySequence.StandardKey.Forward, reader.forward),
            (QKeySequence.StandardKey.Close, self.close),
            (QKeySequence.StandardKey.Cancel, self._escape),
        ):
            QShortcut(keys, self).activated.connect(action)
        reader.go_to(manual.INDEX)
        reader.setFocus()
        self._list()

    def _start_search(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def _escape(self) -> None:
        if self.search.text():
            self.search.clear()
        else:
            self.close()

    def _list(self) -> None:
        words = manual.patterns(self.search.text())
        self.reader.highlight(words)
        self.entries.clear()
        if words:
            self._list_found(words)
        else:
            self._list_contents()
        self.entries.expandAll()
        self._follow_page()

    def _group(self, title: str) -> QTreeWidgetItem:
        group = QTreeWidgetItem(self.entries, [title])
        (font := self.font()).setBold(True)
        group.setFont(0, font)
        return group

    def _list_contents(self) -> None:
        for heading, pages in manual.contents().items():
            (group := self._group(heading)).setData(0, _PLACE, (manual.INDEX, heading))
            for title, page in pages.items():
                QTreeWidgetItem(group, [title]).setData(0, _PLACE, (page, ""))

    def _list_found(self, words: list[re.Pattern[str]]) -> None:
        groups: dict[Path, QTreeWidgetItem] = {}
        for section in manual.search(words):
            if section.page not in groups:
                groups[section.page] = self._group(section.page_title)
            QTreeWidgetItem(groups[section.page], [section.heading]).setData(0, _PLACE, (section.page, section.heading))
        if not groups:
            self._group("Nothing has all these words")

    def _open(self, entry: QTreeWidgetItem | None) -> None:
        if entry and (place := entry.data(0, _PLACE)):
            self.reader.go_to(*place)

    def _open_next(self) -> None:
        """Enter goes through what was found."""
        entries, current = self._openable(), self.entries.currentItem()
        if entries:
            following = entries.index(current) + 1 if current in entries else 0
            self.entries.setCurrentItem(entries[following % len(entries)])

    def _openable(self) -> list[QTreeWidgetItem]:
        every = self.entries.findItems("", Qt.MatchFlag.MatchContains | Qt.MatchFlag.MatchRecursive)
        return [entry for entry in every if entry.data(0, _PLACE)]

    def _follow_page(self) -> None:
        """The contents mark the page that is shown, however it was reached."""
        if not self.search.text().strip() and self.reader.page != manual.INDEX:
            for entry in self._openable():
                if entry.data(0, _PLACE)[0] == self.reader.page:
                    with QSignalBlocker(self.entries):
                        self.entries.setCurrentItem(entry)
