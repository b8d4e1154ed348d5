"""Reading a file off the window's thread, so that a huge one can be cancelled."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import partial
from html import escape
from pathlib import Path
from typing import Any, TypeVar

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QProgressDialog

from simloupe.scenes.errors import InputError
from simloupe.scenes.files.scene import Scene
from simloupe.scenes.settings.sources import cancellation

_Read = TypeVar("_Read")
_SECONDS_BEFORE_ASKING = 0.3
_POLL_MS = 30


def read_aside(name: str, read: Callable[[], _Read]) -> _Read:
    """The window plays on behind a dialog. Cancelling returns at once, and the reader stops when it next looks."""
    outcome, cancelled = Future[_Read](), threading.Event()

    def work() -> None:
        cancellation.set(cancelled)
        try:
            outcome.set_result(read())
        except BaseException as error:
            outcome.set_exception(error)

    (reader := threading.Thread(target=work, name="reader", daemon=True)).start()
    reader.join(_SECONDS_BEFORE_ASKING)
    if not outcome.done():
        dialog = QProgressDialog(f"<p>Reading {escape(name)}…</p>", "Cancel", 0, 0, QApplication.activeWindow())
        dialog.setWindowTitle("Open")
        dialog.canceled.connect(cancelled.set)
        poll = QTimer(dialog, interval=_POLL_MS)
        poll.timeout.connect(lambda: dialog.accept() if outcome.done() else None)
        poll.start()
        dialog.exec()
        poll.stop()
        dialog.deleteLater()
        if cancelled.is_set() or not outcome.done():
            cancelled.set()
            raise InputError(f"Reading {name} was cancelled.")
    return outcome.result()


def changed_aside(scene: Scene, settings: Mapping[str, Any]) -> Scene:
    """Any setting of a scene that has a file may have it read again, as a drawing's `curve_tolerance` does."""
    parameters, change = scene.parameters, partial(scene.with_settings, settings)
    named = [value for key, value in settings.items() if isinstance(value, Path) or key in parameters.attached()]
    files = [*named, *(getattr(parameters, key) for key in parameters.attached())]
    return read_aside(Path(str(file)).name, change) if (file := next(filter(None, files), None)) else change()
