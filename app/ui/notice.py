"""The bar that says what went wrong."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QLabel


class Notice(QLabel):
    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.setProperty("role", "notice")
        self.setToolTip("Click to dismiss")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.hide()

    def say(self, text: str) -> None:
        self.setText(text)
        self.show()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.hide()
