"""Short questions. Their text is plain, and is wrapped and abridged, since Qt would grow a dialog to hold any text."""

import textwrap
from collections.abc import Sequence
from html import escape

from PySide6.QtWidgets import QInputDialog, QMessageBox, QWidget

Button = QMessageBox.StandardButton
_LETTERS_IN_A_LINE, _MOST_LINES = 72, 16


def abridged(text: str, letters: int = _LETTERS_IN_A_LINE) -> str:
    """Its middle goes, since the end of a name or a question says as much as its start."""
    return text if len(text) <= letters else f"{text[: letters // 2 - 1]}…{text[-(letters // 2) :]}"


def _fitted(text: str) -> str:
    paragraphs = abridged(text, 2 * _MOST_LINES * _LETTERS_IN_A_LINE).splitlines()
    lines = [line for one in paragraphs for line in textwrap.wrap(one, _LETTERS_IN_A_LINE) or [""]]
    if len(lines) > _MOST_LINES:
        lines = [*lines[: _MOST_LINES // 2], "…", *lines[1 - _MOST_LINES // 2 :]]
    return "<p style='white-space: pre'>{}</p>".format(escape("\n".join(lines), quote=False))


def ask(
    parent: QWidget, title: str, text: str, buttons: Button = Button.Yes | Button.No, default: Button = Button.NoButton
) -> Button:
    return QMessageBox.question(parent, abridged(title), _fitted(text), buttons, default)


def confirm(parent: QWidget, title: str, text: str) -> bool:
    return ask(parent, title, text) == Button.Yes


def ask_text(parent: QWidget, title: str, text: str) -> str | None:
    answer, given = QInputDialog.getText(parent, abridged(title), _fitted(text))
    return answer if given else None


def ask_choice(parent: QWidget, title: str, text: str, choices: Sequence[str]) -> str | None:
    shown = [abridged(" ".join(choice.splitlines())) for choice in choices]
    if len(set(shown)) < len(shown):
        shown = [f"{number}. {one}" for number, one in enumerate(shown, 1)]
    answer, given = QInputDialog.getItem(parent, abridged(title), _fitted(text), shown, editable=False)
    return choices[shown.index(answer)] if given else None
