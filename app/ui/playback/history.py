"""Undo and redo: of parameters, which is also the way back through a zoom, of comparisons, and of leaving a scene."""

from collections import deque
from dataclasses import replace
from time import monotonic
from typing import NamedTuple

from PySide6.QtCore import QObject

from simloupe.engine.messages import Request
from simloupe.scenes.settings.parameters import PacedParameters
from simloupe.ui.playback.player import Player

_DEPTH = 200
_SECONDS_IN_A_STROKE = 0.6


class _Step(NamedTuple):
    """What was wanted before a change, and whether the change left its scene."""

    wanted: Request
    another_scene: bool


class History(QObject):
    """A drag or a turn of the wheel is one step, however many events it makes."""

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self._earlier: deque[_Step] = deque(maxlen=_DEPTH)
        self._later: deque[_Step] = deque()
        self._stroke_ends = 0.0
        self._moving = False
        player.leaving.connect(self._record_leaving)
        player.editing.connect(self._record)
        player.comparing.connect(self._record)

    def undo(self) -> None:
        self._move(self._earlier, self._later)

    def redo(self) -> None:
        self._move(self._later, self._earlier)

    def _record_leaving(self) -> None:
        if not self._moving:
            self._record(another_scene=True)

    def _record(self, by_gesture: bool = False, another_scene: bool = False) -> None:
        if not (by_gesture and monotonic() < self._stroke_ends):
            self._earlier.append(_Step(self._player.wanted, another_scene))
        self._later.clear()
        self._stroke_ends = monotonic() + _SECONDS_IN_A_STROKE * by_gesture

    def _move(self, source: deque[_Step], other: deque[_Step]) -> None:
        if not source:
            return
        player, (wanted, another_scene) = self._player, source.pop()
        other.append(_Step(player.wanted, another_scene))
        self._stroke_ends, parameters = 0.0, wanted.scene.parameters
        if another_scene:
            self._moving = True
            source_left = wanted.scene if wanted.dump is None else replace(wanted.dump, scene=wanted.scene)
            player.open(source_left, tier=wanted.tier, channel=wanted.channel)
            self._moving = False
            player.playing &= not isinstance(parameters, PacedParameters)
        if another_scene or parameters != player.parameters:
            player.show_parameters(parameters, wanted.index if isinstance(parameters, PacedParameters) else None)
        self._compare_as_in(wanted)

    def _compare_as_in(self, earlier: Request) -> None:
        """The frame at which side B joined belongs to one run."""
        now = self._player.wanted
        if earlier.comparison.changed(since=now.comparison.since) != now.comparison:
            since = earlier.comparison.since if earlier.run == now.run else 0
            self._player.want(comparison=earlier.comparison.changed(since=since))
