"""Qt's widgets, layouts and timers, each made in one call."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

Part = QWidget | QLayout | str  # a string is a heading
Box = TypeVar("Box", bound=QBoxLayout)
ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)


def menu_text(text: str) -> str:
    """Qt would take an ampersand to mark a shortcut."""
    return text.replace("&", "&&")


def label(text: str = "", role: str = "", wrap: bool = False, squeezed: bool = False) -> QLabel:
    """Always plain text: names and messages come from users' files. A squeezed one is cut short to fit."""
    made = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    made.setProperty("role", role)
    if squeezed:
        made.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return made


def button(text: str, action: Callable[..., object], tip: str = "", **properties: Any) -> QPushButton:
    made = QPushButton(text, autoDefault=False, **properties)
    made.setToolTip(tip)
    made.clicked.connect(action)
    return made


def bar_button(text: str, action: Callable[..., object], tip: str = "", **properties: Any) -> QPushButton:
    """One beside the view, which leaves the keys to it."""
    return button(text, action, tip, focusPolicy=Qt.FocusPolicy.NoFocus, **properties)


def choice(texts: Mapping[Any, str], tip: str = "") -> QComboBox:
    """Its `currentData` is the key of the text that is chosen."""
    made = QComboBox()
    made.setToolTip(tip)
    for key, text in texts.items():
        made.addItem(text, key)
    return made


def row(*parts: Part, on: QWidget | None = None, **options: Any) -> QHBoxLayout:
    return _filled(QHBoxLayout(on) if on else QHBoxLayout(), parts, **options)


def column(*parts: Part, on: QWidget | None = None, **options: Any) -> QVBoxLayout:
    return _filled(QVBoxLayout(on) if on else QVBoxLayout(), parts, **options)


def _filled(
    box: Box, parts: Iterable[Part], grows: Part = "", margins: tuple[int, ...] | None = (0, 0, 0, 0), spacing: int = -1
) -> Box:
    """The part that `grows` takes any spare room. With None for margins, they are the style's."""
    for part in parts:
        if isinstance(part, QLayout):
            box.addLayout(part, part is grows)
        else:
            box.addWidget(label(part.upper(), "heading") if isinstance(part, str) else part, part is grows)
    if margins:
        box.setContentsMargins(*margins)
    box.setSpacing(spacing)
    return box


def discard(*widgets: QWidget) -> None:
    for widget in widgets:
        widget.hide()
        widget.deleteLater()


def claims(event: QEvent, *keys: Qt.Key) -> bool:
    """For a widget's `event`, so that these keys come to it and do not run the window's shortcuts."""
    is_one = isinstance(event, QKeyEvent) and event.key() in keys
    if claimed := is_one and event.type() == QEvent.Type.ShortcutOverride:
        event.accept()
    return claimed


def every(milliseconds: int, action: Callable[[], None], owner: QObject) -> None:
    """Panels redraw on a timer, not for every frame, so that a quick simulation cannot swamp the interface."""
    timer = QTimer(owner, interval=milliseconds)
    timer.timeout.connect(action)
    timer.start()
