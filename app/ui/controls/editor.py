"""Editing a scene's expressions. Each takes effect after a pause in the typing, if it has no mistake."""

import re
from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QEvent, QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QKeyEvent, QResizeEvent, QSyntaxHighlighter, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QGridLayout, QPlainTextEdit, QSplitter, QTextEdit, QWidget

from simloupe.scenes.errors import InputError, PlacedError
from simloupe.scenes.settings.declared import HasGlossary, Term, declared
from simloupe.scenes.settings.parameters import Parameters
from simloupe.ui.controls.glossary import Completer, Reference, insert
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts, theme

_PAUSE_MS = 400
_DARKER_ON_WHITE = 140  # per cent
_COLOURS = {"call": "#3f93f0", "number": "#d9822b", "text": "#26a862", "comment": "#7f899e"}
_TOKEN = re.compile(
    r"""(?P<text>"[^"]*"|'[^']*'|#[0-9a-fA-F]{6}(?=\s*[,)]))|(?P<comment>(?:#|//).*)|"""
    r"""(?P<call>\b[A-Za-z_]\w*(?=\()|\b(?:for|in|break|if|else)\b)|(?P<number>\b\d[\d.]*(?:e[-+]?\d+)?)"""
)


class _Highlighter(QSyntaxHighlighter):
    def highlightBlock(self, text: str) -> None:
        darker = _DARKER_ON_WHITE if theme.is_light() else 100
        for found in _TOKEN.finditer(text):
            self.setFormat(found.start(), len(found[0]), QColor(_COLOURS[str(found.lastgroup)]).darker(darker))


class CodeField(QPlainTextEdit):
    """Holds one expression. It signals `paused` when the typing stops."""

    paused = Signal()
    entered = Signal()  # in a field of one line
    escaped = Signal()

    def __init__(self, one_line: bool, terms: Sequence[Term]) -> None:
        super().__init__(tabChangesFocus=True)
        self.one_line, self.completer = one_line, Completer(self, terms) if terms else None
        self._highlighter = _Highlighter(self.document())
        self.setFont(theme.monospace())
        self.typing = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self.typing.timeout.connect(self.paused)
        self.textChanged.connect(self.typing.start)
        if one_line:
            self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
            self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            self.setFixedHeight(self.fontMetrics().lineSpacing() + 12)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange:  # the theme's. New colours are no edit
            with QSignalBlocker(self):
                self._highlighter.rehighlight()

    def show_text(self, text: str) -> None:
        if text != self.toPlainText():
            self.setPlainText(text)
        self.typing.stop()
        self.setExtraSelections([])

    def point_at(self, mistake: PlacedError) -> None:
        block = self.document().findBlockByNumber(min(mistake.line, self.blockCount()) - 1)
        cursor = QTextCursor(block)
        cursor.setPosition(block.position() + max(min(mistake.column - 1, block.length() - 2), 0))
        cursor.movePosition(QTextCursor.MoveOperation.NextCharacter, QTextCursor.MoveMode.KeepAnchor)
        selection, look = QTextEdit.ExtraSelection(), QTextCharFormat()
        look.setBackground(QColor(theme.FAILED))
        look.setForeground(QColor("white"))
        selection.cursor, selection.format = cursor, look
        self.setExtraSelections([selection])

    @property
    def _is_offering(self) -> bool:
        return bool(self.completer and self.completer.list.isVisible())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.ensureCursorVisible()  # a message below has taken some of the room

    def focusNextPrevChild(self, onward: bool) -> bool:
        return not self._is_offering and super().focusNextPrevChild(onward)

    def event(self, event: QEvent) -> bool:
        return parts.claims(event, Qt.Key.Key_Escape) or super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        offering = self._is_offering
        if offering and event.key() in (*parts.ENTER, Qt.Key.Key_Tab, Qt.Key.Key_Escape):
            event.ignore()  # which leaves it to the completer
        elif self.one_line and event.key() in parts.ENTER:
            self.typing.stop()
            self.paused.emit()
            self.entered.emit()
        elif event.key() == Qt.Key.Key_Escape:
            self.escaped.emit()
        elif self.isReadOnly() or not self.completer:
            super().keyPressEvent(event)
        elif event.key() == Qt.Key.Key_Space and event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.completer.offer(asked=True)
        else:
            super().keyPressEvent(event)
            if offering or (event.text() and event.text().isprintable()):
                self.completer.offer(asked=False)


def _beside_a_reference(field: CodeField, terms: Sequence[Term]) -> QSplitter:
    splitter, reference = QSplitter(), Reference(terms)
    if not field.isReadOnly():
        reference.chosen.connect(partial(insert, field))
    splitter.addWidget(field)
    splitter.addWidget(reference)
    splitter.setCollapsible(0, False)
    splitter.setSizes([6200, 3800])  # as shares of its width
    return splitter


class Editor(QWidget):
    """A scene's only expression gets many lines. Several get a line each, in two columns."""

    finished = Signal()  # the keys can go back to the view

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self.fields: dict[str, CodeField] = {}
        self._displayed: dict[str, str] = {}
        self._followed: Parameters | None = None
        self._draft: tuple[Parameters, dict[str, str]] | None = None  # left behind with a mistake in it
        self._page, self.error = QWidget(), parts.label(role="error", wrap=True)
        self.error.hide()
        self._layout = parts.column(self._page, self.error, on=self, grows=self._page, margins=(9, 0, 9, 6))
        player.leaving.connect(self._put_aside)
        player.opened.connect(self._build)
        player.changed.connect(self._follow)
        self._build()

    @property
    def has_a_mistake(self) -> bool:
        return not self.error.isHidden()

    def _typed(self) -> dict[str, str]:
        return {key: field.toPlainText() for key, field in self.fields.items()}

    def _put_aside(self) -> None:
        if self.has_a_mistake:
            self._draft = (self._player.parameters, self._typed())
        self.error.hide()

    def _build(self) -> None:
        entries = [entry for entry in declared(self._player.parameters) if entry.code]
        old, self._page = self._page, QWidget()
        self._layout.replaceWidget(old, self._page)
        parts.discard(old)
        grid, several = QGridLayout(self._page), len(entries) > 1
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(3)
        self.fields, self._displayed, self._followed = {}, {}, None
        terms = self._player.parameters.glossary() if isinstance(self._player.parameters, HasGlossary) else ()
        for position, entry in enumerate(entries):
            field = self.fields[entry.key] = CodeField(several and "\n" not in entry.text.strip(), terms)
            field.setToolTip(entry.help)
            field.setPlaceholderText(
                f"such as {example[1]}" if (example := re.search("`(.*?)`", entry.description)) else entry.description
            )
            field.setReadOnly(self._player.wanted.dump is not None)
            field.paused.connect(self._apply)
            field.entered.connect(self._finish_if_sound)
            field.escaped.connect(partial(self._leave, entry.key))
            if several:
                field.setMaximumHeight(min(field.maximumHeight(), 3 * field.fontMetrics().lineSpacing() + 12))
                grid.addWidget(parts.label(entry.key.replace("_", " ")), position // 2, position % 2 * 2)
            shown = _beside_a_reference(field, terms) if terms and not several else field
            grid.addWidget(shown, position // 2, position % 2 * 2 + 1)
        self._follow()
        if self._draft and self._draft[0] == self._player.parameters:
            for key, text in self._draft[1].items():
                self.fields[key].show_text(text)
            self._draft = None
            self._apply()
        self.setHidden(not entries)
        self.setMaximumHeight(self._page.sizeHint().height() + 40 if several else 1 << 20)

    def _finish_if_sound(self) -> None:
        if not self.has_a_mistake:
            self.finished.emit()

    def _leave(self, key: str) -> None:
        """A line goes back to the text in use. Many lines are too much work to drop for one key."""
        if (field := self.fields[key]).one_line:
            field.show_text(self._displayed[key])
            self._apply()
        self.finished.emit()

    def _apply(self) -> None:
        """All together, since a pair of conditions may be right where either alone is not."""
        for field in self.fields.values():
            field.setExtraSelections([])
        try:
            scene = self._player.wanted.scene.with_settings(self._typed())
        except InputError as error:
            if isinstance(error, PlacedError) and error.key in self.fields:
                self.fields[error.key].point_at(error)
            self.error.setText(str(error))
            self.error.show()
            return
        self.error.hide()
        self._displayed = {entry.key: entry.text for entry in declared(scene.parameters) if entry.code}
        self._player.set_parameters(scene.parameters)

    def _follow(self) -> None:
        """Only an expression that was changed elsewhere replaces what is being typed."""
        if (parameters := self._player.parameters) is self._followed:
            return
        self._followed = parameters
        for entry in declared(parameters):
            if entry.key in self.fields and self._displayed.get(entry.key) != entry.text:
                self._displayed[entry.key] = entry.text
                self.fields[entry.key].show_text(entry.text)
                self.error.hide()
