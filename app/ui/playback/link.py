"""A child process, heard through Qt signals."""

import contextlib
import threading

from PySide6.QtCore import QObject, Signal

from simloupe.engine.child import Child


class Link(QObject):
    """A thread reads the child's pipe, and each message arrives as a signal on the window's thread."""

    received = Signal(object)
    ended = Signal(int)  # its exit code, unless it was asked to end

    _heard = Signal(object)

    def __init__(self, child: Child) -> None:
        super().__init__()
        self.child = child
        self._wanted = True
        self._heard.connect(self._pass_on)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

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
            self.ended.emit(self.child.process.exitcode)
        elif self._wanted:
            self.received.emit(message)
