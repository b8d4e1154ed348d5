"""Panels redraw on a timer, not for every frame, so that a quick simulation cannot swamp the interface."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer


def every(milliseconds: int, action: Callable[[], None], owner: QObject) -> None:
    timer = QTimer(owner, interval=milliseconds)
    timer.timeout.connect(action)
    timer.start()
