"""Keeping a worker alive."""

from collections import deque
from time import monotonic

from PySide6.QtCore import QObject, Signal

from simloupe.engine.child import Child
from simloupe.engine.messages import Ready
from simloupe.engine.startup import Worker, spawn_worker
from simloupe.ui.playback.link import Link

_MOST_DEATHS, _DEATHS_SECONDS = 3, 30.0


class Supervisor(QObject):
    """Starts another worker when one dies, unless they cannot even start."""

    received = Signal(object)
    died = Signal(str, bool)  # what to tell the user, and whether the last request is worth sending again

    def __init__(self, first: Worker, backend: str) -> None:
        super().__init__()
        self._ring, self._backend = first.ring, backend
        self._deaths: deque[float] = deque(maxlen=_MOST_DEATHS)
        self._listen_to(first.child)

    def send(self, message: object) -> None:
        self.link.child.send(message)

    def _listen_to(self, child: Child) -> None:
        self.ready: Ready | None = None
        self.link = Link(child)
        self.link.received.connect(self._pass_on)
        self.link.ended.connect(self._replace)

    def _pass_on(self, message: object) -> None:
        if isinstance(message, Ready):
            self.ready = message
        self.received.emit(message)

    def _replace(self, exit_code: int) -> None:
        self._deaths.append(monotonic())
        cause = f"The simulation's process stopped unexpectedly (exit code {exit_code})."
        repeatedly = len(self._deaths) == _MOST_DEATHS and self._deaths[-1] - self._deaths[0] < _DEATHS_SECONDS
        if repeatedly and self.ready is None:
            self.died.emit(f"{cause} It cannot start. Try `simloupe doctor`, or --backend cpu.", False)
            return
        self._listen_to(spawn_worker(self._ring, self._backend))
        if repeatedly:
            self.died.emit(f"{cause} This scene keeps stopping it: choose another, or make it smaller.", False)
        else:
            self.died.emit(f"{cause} Another has been started.", True)
