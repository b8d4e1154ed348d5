"""The bar under the picture that says what has happened, or what went wrong."""

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QLabel, QWidget

from simloupe.ui.playback.player import Player

_LEAST_MS, _MS_FOR_A_LETTER = 5000, 60
_MOST_LETTERS = 1000


class NoticeBar(QLabel):
    """It lies over the strip, and over the picture only if it is long: a new size would make the frame again."""

    def __init__(self, player: Player, frame: QWidget) -> None:
        super().__init__(frame, textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self._frame = frame
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self.hide)
        self.setToolTip("Click to dismiss")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.hide()
        frame.installEventFilter(self)
        player.noticed.connect(self.say)
        player.told.connect(self.tell)
        player.leaving.connect(self.hide)
        if notes := player.wanted.scene.notes:
            self.tell(" ".join(notes))

    def say(self, text: str) -> None:
        """A problem, which stays until it is dismissed."""
        self._timer.stop()
        self._show(text, "background: #4a3410; color: #ffe2b0")

    def tell(self, text: str) -> None:
        self._timer.start(_LEAST_MS + _MS_FOR_A_LETTER * len(text))
        self._show(text, "background: #173458; color: #e3efff")

    def _show(self, text: str, colours: str) -> None:
        self.setStyleSheet(f"QLabel {{ {colours}; padding: 6px 10px }}")
        self.setText(text[:_MOST_LETTERS])
        self.show()
        self.raise_()
        self._fit()

    def _fit(self) -> None:
        self.ensurePolished()
        height = self.heightForWidth(self._frame.width())
        self.setGeometry(0, self._frame.height() - height, self._frame.width(), height)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._fit()
        return False

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.hide()
