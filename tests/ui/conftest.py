import numpy as np
import pytest
from PySide6.QtGui import QImage

from simloupe.ui.application import open_window
from support import DISK, small


class Driver:
    """The real window, with its real worker."""

    def __init__(self, window, qtbot):
        self.window, self.player, self.ledger, self._qtbot = window, window.player, window.ledger, qtbot

    def wait(self, condition):
        self._qtbot.waitUntil(lambda: bool(condition()), timeout=90_000)

    def settle(self):
        """Pauses, and waits for the fine picture and its check."""
        player = self.player
        if player.playing:
            self.window.transport.play.click()
        self.wait(lambda: player.wanted.settled and not player.busy and self.ledger.current)
        self.wait(lambda: not player.wanted.whole or (self.ledger.current.mapped and not player.busy))

    def show(self, source, index=0):
        self.player.open(source)
        self.player.set_playing(False)
        self.player.seek(index)
        self.settle()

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
