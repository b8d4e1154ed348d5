"""Long jobs, which run in processes of their own so that the window stays alive."""

from PySide6.QtCore import QObject, Signal

from simloupe.engine.child import Child
from simloupe.engine.messages import Failed, Finished
from simloupe.engine.outcomes import stream
from simloupe.ui.playback.link import Link

CRASHED = "Its process stopped unexpectedly."


class BackgroundJob(QObject):
    """Runs one generator at a time, as `stream` does."""

    produced = Signal(object)
    ended = Signal(str)  # what went wrong, if anything did

    def __init__(self) -> None:
        super().__init__()
        self._link: Link | None = None
        self._problem = ""

    @property
    def running(self) -> bool:
        return self._link is not None

    def start(self, function: str, *arguments: object, cancellable: bool = False) -> None:
        self._link, self._problem = Link(Child(stream, function, cancellable, *arguments)), CRASHED
        self._link.received.connect(self._take)
        self._link.ended.connect(self._finish)

    def cancel(self) -> None:
        """Asks a cancellable one to end in good order."""
        if self._link:
            self._link.child.send(None)

    def stop(self, patience: float = 0) -> None:
        """Waits for it to end, or kills it. Nothing more is heard of it."""
        if self._link:
            self._link.end(patience)
        self._link = None

    def _take(self, item: object) -> None:
        if isinstance(item, Failed | Finished):
            self._problem = item.message if isinstance(item, Failed) else ""
        else:
            self.produced.emit(item)

    def _finish(self) -> None:
        self._link = None
        self.ended.emit(self._problem)
