"""The gallery's page: a search, a list of sections, and the cards."""

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QApplication, QLineEdit, QListWidget, QScrollArea, QWidget

from simloupe.ui.gallery.cards import Card, CardPage
from simloupe.ui.gallery.sections import GallerySection
from simloupe.ui.widgets import parts

_ALL = "Everything"
_Key = Qt.Key
_ROWS = {_Key.Key_Up: -1, _Key.Key_Down: 1, _Key.Key_PageUp: -3, _Key.Key_PageDown: 3}
_PLACES = {_Key.Key_Left: -1, _Key.Key_Right: 1, _Key.Key_Home: -(1 << 20), _Key.Key_End: 1 << 20}
_TABS = (Qt.FocusReason.TabFocusReason, Qt.FocusReason.BacktabFocusReason)
_COMMAND = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier


class GalleryPage(QWidget):
    """Typing searches, wherever the focus is. The arrows move among the cards, and Enter opens one."""

    chosen = Signal(object)  # a preset's name, or a file
    dismissed = Signal()
    browse_asked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._sections: list[GallerySection] = []
        self.search = QLineEdit(placeholderText="Search scenes, lessons and files", clearButtonEnabled=True)
        self.search.setProperty("role", "search")
        self.search.textChanged.connect(self._filter)
        self.contents = QListWidget()
        self.contents.setProperty("role", "contents")
        self.contents.setFixedWidth(self.fontMetrics().horizontalAdvance("m") * 15)
        self.contents.currentRowChanged.connect(self._filter)
        self.scroller = QScrollArea(widgetResizable=True)
        self.scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.scroller.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)  # or the cards would jump
        self.page = CardPage([], None)
        self.browse = parts.bar_button("Open a file…", lambda: self.browse_asked.emit(), "Ctrl+O")
        self.back = parts.bar_button("Back to the view", lambda: self.dismissed.emit(), "Esc")
        (title := parts.label("Gallery", "banner")).setFixedWidth(self.contents.width())
        bar = parts.row(title, self.search, self.browse, self.back, grows=self.search, margins=(0, 0, 18, 0))
        body = parts.row(self.contents, self.scroller, grows=self.scroller)
        for row in (bar, body):
            row.setSpacing(12)
        parts.column(bar, body, on=self, grows=body, margins=(14, 12, 4, 0), spacing=14)
        for control in (self.search, self.contents):
            control.installEventFilter(self)

    def fill(self, listed: list[GallerySection], open_now: object) -> None:
        self._sections, self.page = listed, CardPage(listed, open_now)
        self.page.chosen.connect(self.chosen)
        self.scroller.setWidget(self.page)
        for card in self.page.findChildren(Card):
            card.installEventFilter(self)
        self.search.clear()
        self.contents.clear()
        self.contents.addItems([_ALL, *(f"{one.title}  ({len(one.items)})" for one in listed)])
        self.contents.setCurrentRow(0)
        self.search.setFocus()

    def _filter(self) -> None:
        """A search looks in every section."""
        if (search := self.search.text().strip()) and self.sender() is self.search:
            self.contents.setCurrentRow(0)
        row = self.contents.currentRow()
        listed = self._sections[row - 1 : row] if row > 0 else self._sections
        if_none = f"Nothing here matches “{search:.80}”." if search else listed[0].if_empty
        in_brief = row <= 0 and not search
        found = {one: one.items[: one.most_in_brief] if in_brief else one.matching(search) for one in listed}
        self.page.list_only(found, if_none)
        self.scroller.verticalScrollBar().setValue(0)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFocusEvent) and event.gotFocus() and event.reason() in _TABS:
            self._focus(self.focusWidget())
        if not isinstance(event, QKeyEvent) or event.modifiers() & _COMMAND:
            return False
        if event.type() == QEvent.Type.ShortcutOverride and not _Key.Key_F1 <= event.key() <= _Key.Key_F12:
            event.accept()  # the view's plain keys are this page's for now
            return True
        return event.type() == QEvent.Type.KeyPress and self._take_key(watched, event)

    def _take_key(self, watched: QObject, event: QKeyEvent) -> bool:
        key, cards = _Key(event.key()), self.page.cards
        card = watched if isinstance(watched, Card) else None
        onward = (_Key.Key_Down, _Key.Key_PageDown) if watched is self.search else (_Key.Key_Right, *parts.ENTER)
        is_typing = key == _Key.Key_Backspace or (event.text().strip() and event.text().isprintable())
        if key == _Key.Key_Escape:
            self.dismissed.emit()
        elif key in parts.ENTER and card:
            card.click()
        elif key in parts.ENTER and watched is self.search:
            if cards and self.search.text().strip():
                cards[0].click()
        elif card and key in _ROWS:
            self._focus(self.page.beside(card, _ROWS[key]) or (self.search if key == _Key.Key_Up else card))
        elif card and key in _PLACES:
            self._focus(cards[min(max(cards.index(card) + _PLACES[key], 0), len(cards) - 1)])
        elif not card and key in onward and cards:
            self._focus(cards[0])
        elif is_typing and watched is not self.search:
            self.search.setFocus()
            QApplication.sendEvent(self.search, event)
        else:
            return False
        return True

    def _focus(self, widget: QWidget) -> None:
        widget.setFocus()
        if isinstance(widget, Card):
            self.scroller.ensureWidgetVisible(widget, 0, 56)  # with its heading
