"""Asking for a bookmark's name and note."""

from collections.abc import Callable

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QLineEdit, QPlainTextEdit, QWidget

from simloupe.scenes.errors import InputError, explained
from simloupe.ui.dialogs import questions
from simloupe.ui.widgets import parts

_LONGEST_PROBLEM = 300


def ask_title_and_note(parent: QWidget, heading: str, suggested: str, keep: Callable[[str, str], None]) -> None:
    """The dialog stays open until `keep` takes them, so that a name that is taken does not cost the note."""
    dialog = QDialog(parent)
    dialog.setWindowTitle(heading)
    title, problem = QLineEdit(suggested), parts.label(role="error", wrap=True, squeezed=True)
    title.selectAll()
    note = QPlainTextEdit(tabChangesFocus=True, placeholderText="What is to be seen here?")
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)

    def accept() -> None:
        try:
            keep(title.text(), note.toPlainText().strip())
        except (InputError, OSError) as error:
            problem.setText(questions.abridged(explained(error) or "", _LONGEST_PROBLEM))
        else:
            dialog.accept()

    buttons.accepted.connect(accept)
    buttons.rejected.connect(dialog.reject)
    parts.column("Name", title, "Note", note, problem, buttons, on=dialog, grows=note, margins=None)
    dialog.resize(420, 280)
    dialog.exec()
    dialog.deleteLater()
