"""Undo and redo of a scene's parameters, which is also the way back through a zoom."""

from collections import deque
from time import monotonic

from PySide6.QtCore import QObject

from simloupe.scenes.parameters import Parameters
from simloupe.ui.player import Player

_DEPTH = 200
_SECONDS_IN_A_STROKE = 0.6


class History(QObject):
    """A drag or a turn of the wheel is one step, however many events it makes."""

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self._earlier: deque[tuple[Parameters, int]] = deque(maxlen=_DEPTH)
        self._later: deque[tuple[Parameters, int]] = deque()
        self._stroke_ends = 0.0
        player.opened.connect(self._clear)
        player.editing.connect(self._record)

    def undo(self) -> None:
        self._move(self._earlier, self._later)

    def redo(self) -> None:
        self._move(self._later, self._earlier)

    def _now(self) -> tuple[Parameters, int]:
        return self._player.wanted.scene.parameters, self._player.wanted.index

    def _clear(self) -> None:
        self._earlier.clear()
        self._later.clear()
        self._stroke_ends = 0.0

    def _record(self, by_gesture: bool) -> None:
        if not (by_gesture and monotonic() < self._stroke_ends):
            self._earlier.append(self._now())
        self._later.clear()
        self._stroke_ends = monotonic() + _SECONDS_IN_A_STROKE * by_gesture

    def _move(self, source: deque[tuple[Parameters, int]], other: deque[tuple[Parameters, int]]) -> None:
        if source:
            other.append(self._now())
            parameters, index = source.pop()
            self._stroke_ends = 0.0
            self._player.show_parameters(parameters, index if parameters.paced_by_frames else None)
