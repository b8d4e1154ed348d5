import numpy as np
import pytest
from PySide6.QtCore import QMimeData, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDragMoveEvent, QDropEvent, QImage
from PySide6.QtWidgets import QApplication

from simloupe.ui.application import open_window
from simloupe.ui.menus import Menus
from support import DISK, small


class Driver:
    """The real window, with its real worker."""

    def __init__(self, window, qtbot):
        self.window, self.player, self.check_log, self._qtbot = window, window.player, window.check_log, qtbot
        self.menus = window.findChild(Menus)

    def choose(self, text):
        self.menus.actions[text].trigger()

    def wait(self, condition):
        self._qtbot.waitUntil(lambda: bool(condition()), timeout=90_000)

    def settle(self):
        """Pauses, and waits for the fine picture and its check."""
        player = self.player
        if player.playing:
            self.window.transport.play.click()
        self.wait(lambda: player.wanted.settled and not player.busy and self.check_log.current)
        self.wait(lambda: not player.wanted.whole or (self.check_log.current.mapped and not player.busy))

    def show(self, source, index=0):
        self.player.open(source)
        self.player.set_playing(False)
        self.player.seek(index)
        self.settle()

    def drop(self, path, widget=None):
        """As the window system delivers it, with Shift held to ask for a move. Returns what the source is told."""
        widget, carried = widget or self.window.view, QMimeData()
        carried.setUrls([QUrl.fromLocalFile(path)])
        carried.setText(str(path))  # file managers offer both
        place = widget.mapTo(self.window, widget.rect().center())  # older Qt takes no QPointF for a drag
        offered = Qt.DropAction.CopyAction | Qt.DropAction.MoveAction
        for kind in (QDragEnterEvent, QDragMoveEvent, QDropEvent):
            event = kind(place, offered, carried, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ShiftModifier)
            QApplication.sendEvent(self.window.windowHandle(), event)
        QApplication.processEvents()
        return event.dropAction()

    def pixels(self, widget=None):
        image = (widget or self.window.view).grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
        return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3].astype(int)


@pytest.fixture(scope="module")
def window(qapp):
    with open_window(small(DISK), "auto", "exact") as opened:
        opened.resize(1100, 640)
        opened.overlay.hide()
        yield opened


@pytest.fixture
def driver(window, qtbot):
    window.notice.hide()
    window.comparison.mode.setCurrentIndex(0)
    window.verification.checking.setChecked(True)
    window.player.want(tier="exact", probe=None)
    return Driver(window, qtbot)
