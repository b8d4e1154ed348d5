"""Help with writing an expression: completion as it is typed, and a reference beside it."""

import re
from collections.abc import Sequence
from itertools import groupby

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QFont, QStandardItem, QStandardItemModel, QTextCursor
from PySide6.QtWidgets import QAbstractItemView, QCompleter, QPlainTextEdit, QTreeWidget, QTreeWidgetItem

from simloupe.scenes.settings.declared import Term
from simloupe.ui.widgets import theme

_TERM = Qt.ItemDataRole.UserRole
_QUOTED = re.compile(r""""[^"]*"|'[^']*'""")
_UNFINISHED_WORD = re.compile(r"(?P<dot>(?:[)\]]|\b[A-Za-z_]\w*|^)\s*\.)?(?P<stem>\b[A-Za-z_]\w*)?$")
_DEFINITION = re.compile(r"(?:^|;)\s*([A-Za-z_]\w*)\s*(\([\w\s,]*\))?\s*=(?!=)", re.MULTILINE)
_SHORTEST_STEM, _ROWS = 2, 8


def insert(field: QPlainTextEdit, term: Term, replaced: int = 0) -> None:
    """In place of so many letters before the cursor, which is left between a call's brackets."""
    cursor = field.textCursor()
    cursor.movePosition(QTextCursor.MoveOperation.Left, QTextCursor.MoveMode.KeepAnchor, replaced)
    before, after = (field.document().characterAt(at) for at in (cursor.selectionStart() - 1, cursor.selectionEnd()))
    brackets = "(" in term.written and after != "("
    cursor.insertText("." * (term.is_method and before != ".") + term.name + "()" * brackets)
    cursor.movePosition(QTextCursor.MoveOperation.Left, n=int(brackets and not term.written.endswith("()")))
    field.setTextCursor(cursor)


class Completer(QCompleter):
    """Offers the words that could finish the one at a field's cursor: methods after a dot, and else all the rest."""

    def __init__(self, field: QPlainTextEdit, terms: Sequence[Term]) -> None:
        super().__init__(field, maxVisibleItems=_ROWS)
        self._field, self._terms, self._stem = field, terms, ""
        self._offers = QStandardItemModel(self)
        self.setModel(self._offers)
        self.setWidget(field)
        self.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        self.list.setFont(theme.monospace())
        self.activated[QModelIndex].connect(self._accept)  # type: ignore[index]

    @property
    def list(self) -> QAbstractItemView:
        popup = self.popup()
        assert popup
        return popup

    def offer(self, asked: bool) -> None:
        """Unless it is `asked`, it waits for a dot or two letters, and offers nothing for a word that is whole."""
        cursor = self._field.textCursor()
        line = _QUOTED.sub("0", cursor.block().text()[: cursor.positionInBlock()])
        word = _UNFINISHED_WORD.search(line)
        assert word, "it may be empty"
        self._stem, dotted = word["stem"] or "", word["dot"] is not None
        own = [
            Term(name, name + arguments, "", "") for name, arguments in _DEFINITION.findall(self._field.toPlainText())
        ]
        terms = [
            term
            for term in dict.fromkeys([*own, *self._terms])
            if term.name and term.name.startswith(self._stem) and term.is_method == dotted
        ]
        due = (dotted or len(self._stem) >= _SHORTEST_STEM) and all(term.name != self._stem for term in terms)
        if not (terms and (asked or due)) or re.search("[\"'#]|//", line):
            self.list.hide()
            return
        self._offers.clear()
        for term in terms:
            (item := QStandardItem(term.written.removeprefix("."))).setData(term, _TERM)
            self._offers.appendRow(item)
        place = self._field.cursorRect()
        place.setWidth(self.list.sizeHintForColumn(0) + self.list.verticalScrollBar().sizeHint().width() + 8)
        self.complete(place)
        self.list.setCurrentIndex(self.completionModel().index(0, 0))

    def _accept(self, index: QModelIndex) -> None:
        insert(self._field, index.data(_TERM), len(self._stem))


class Reference(QTreeWidget):
    """Every word, with its arguments and what it does. A double click chooses one."""

    chosen = Signal(object)

    def __init__(self, terms: Sequence[Term]) -> None:
        super().__init__()
        self.setHeaderHidden(True)
        self.setIndentation(8)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        (code := theme.monospace()).setPointSize(8)
        (prose := self.font()).setPointSize(8)
        for group, members in groupby(terms, lambda term: term.group):
            heading = QTreeWidgetItem(self, [group])
            for term in members:
                self._row(heading, term, term.written, code)
                if term.meaning:
                    self._row(heading, term, f"    {term.meaning}", prose).setForeground(0, QColor(theme.MUTED))
        self.expandAll()
        self.itemDoubleClicked.connect(self._choose)

    def _row(self, heading: QTreeWidgetItem, term: Term, text: str, font: QFont) -> QTreeWidgetItem:
        item = QTreeWidgetItem(heading, [text])
        item.setData(0, _TERM, term)
        item.setFont(0, font)
        item.setToolTip(0, text.strip())
        return item

    def _choose(self, item: QTreeWidgetItem) -> None:
        if (term := item.data(0, _TERM)) and term.name:
            self.chosen.emit(term)
