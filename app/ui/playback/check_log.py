"""The record of which frames have been checked in this run."""

from collections import deque

from PySide6.QtCore import QObject

from simloupe.engine.messages import Checked, Picture
from simloupe.ui.playback.player import Player
from simloupe.verify.verdict import Verdict

_HISTORY = 600


class CheckLog(QObject):
    """A frame is known by its serial, so a verdict on frame 7 at one size or tier says nothing about it at another."""

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self._clear()
        player.restarted.connect(self._clear)
        player.shown.connect(self._take_picture)
        player.checked.connect(self._take_check)

    def _clear(self) -> None:
        self.shown = self.checked = self.failed = 0
        self.latest: Checked | None = None
        self.passed_at: dict[int, bool] = {}  # by frame index, for the frame that was last shown there
        self.history: deque[Verdict] = deque(maxlen=_HISTORY)
        self.differences: deque[tuple[int, float, float]] = deque(maxlen=_HISTORY)
        self._serial_at: dict[int, int] = {}
        self._outcomes: dict[int, bool] = {}  # by serial, for the last few
        self._newest_serial = 0

    @property
    def current(self) -> Checked | None:
        """The check of the frame that is on the screen."""
        picture = self._player.picture
        return self.latest if self.latest and picture and self.latest.serial == picture.serial else None

    def _take_picture(self, picture: Picture) -> None:
        if picture.run != self._player.wanted.run:
            return
        if picture.serial != self._newest_serial:
            self._newest_serial = self._serial_at[picture.index] = picture.serial
            self.shown += 1
            self.passed_at.pop(picture.index, None)
        if picture.difference is None or (self.differences and picture.index < self.differences[-1][0]):
            self.differences.clear()
        if picture.difference and not (self.differences and picture.index == self.differences[-1][0]):
            self.differences.append((picture.index, *picture.difference))

    def _take_check(self, checked: Checked) -> None:
        latest, verdict = self.latest, checked.verdict
        if latest is None or checked.replaces(latest):
            self.latest = checked
        if verdict is None or not verdict.conclusive:
            return
        earlier = self._outcomes.get(checked.serial)
        passed = self._outcomes[checked.serial] = verdict.passed and earlier is not False
        self.checked += earlier is None
        self.failed += not passed and earlier is not False
        if len(self._outcomes) > _HISTORY:
            del self._outcomes[next(iter(self._outcomes))]
        if self._serial_at.get(verdict.index) == checked.serial:
            self.passed_at[verdict.index] = passed
        if earlier is None or checked.mapped:
            self.history.append(verdict)
