"""Where a dialog says how its work went."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPlainTextEdit


class StatusText(QPlainTextEdit):
    """A label would grow its dialog to hold a long path or error. This wraps it, scrolls, and lets it be copied."""

    def __init__(self, text: str = "", lines: int = 3) -> None:
        super().__init__(text, readOnly=True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setStyleSheet("QPlainTextEdit { background: transparent; border: none }")
        self.document().setDocumentMargin(1)
        self.setFixedHeight(lines * self.fontMetrics().lineSpacing() + 6)

    def text(self) -> str:
        return self.toPlainText()

    def setText(self, text: str) -> None:
        self.setPlainText(text)
