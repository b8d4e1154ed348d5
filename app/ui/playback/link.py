"""A child process, heard through Qt signals."""

import contextlib
import threading
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, Signal

from simloupe.engine.child import Child, stream


class Link(QObject):
    received = Signal(object)
    ended = Signal()  # unless it was asked to

    _heard = Signal(object)

    def __init__(self, child: Child) -> None:
        super().__init__()
        self.child = child
        self._wanted = True
        self._heard.connect(self._pass_on)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    @classmethod
    def to_job(cls, take: Callable[[Any], None], finish: Callable[[], None], function: str, *arguments: Any) -> "Link":
        """Runs a function as `stream` does. `take` is given each thing that it yields, or a `Failed`."""
        link = cls(Child(stream, function, *arguments))
        link.received.connect(take)
        link.ended.connect(finish)
        return link

    def end(self, patience: float = 2.0) -> None:
        if self._wanted:
            self._wanted = False
            self.child.end(patience)
            self._reader.join()
            self.child.pipe.close()

    def _read(self) -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                self._heard.emit(self.child.pipe.recv())
        self._heard.emit(None)

    def _pass_on(self, message: object) -> None:
        if self._wanted and message is None:
            self.end()
            self.ended.emit()
        elif self._wanted:
            self.received.emit(message)
