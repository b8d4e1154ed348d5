"""What the checks have found of side B of a comparison."""

from PySide6.QtCore import QObject

from simloupe.engine.messages import Checked, Picture
from simloupe.ui.playback.player import Player
from simloupe.verify.report import Finding


class SideBLog(QObject):
    """A failure stands until side B starts again."""

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self._run: int | None = None
        self._clear()
        player.restarted.connect(self._clear)
        player.shown.connect(self._take_picture)
        player.checked_b.connect(self._take_check)

    def _clear(self) -> None:
        self._run = None
        self._latest: Checked | None = None
        self._failures: dict[int, Finding] = {}
        self._statuses: dict[int, str] = {}
        self._shown_with: dict[int, int] = {}  # B's frame for each of A's

    @property
    def statuses(self) -> dict[int, str]:
        """By the frame of A's that each was shown with, since B's frames may be of another length."""
        statuses = self._statuses | dict.fromkeys(self._failures, "failed")
        return {ours: statuses[theirs] for ours, theirs in self._shown_with.items() if theirs in statuses}

    @property
    def failures(self) -> list[Finding]:
        return [self._failures[index] for index in sorted(self._failures)]

    def finding(self, moving: bool) -> Finding | None:
        """Of the frame on the screen or, while things move, of the last that was judged."""
        other = self._player.picture.side_b if self._player.picture else None
        if not (self._latest and other and other.serial):
            return None
        return self._latest.finding if moving or self._latest.serial == other.serial else None

    def _take_picture(self, picture: Picture) -> None:
        run = picture.side_b.run if picture.side_b and picture.run == self._player.wanted.run else None
        if run != self._run:
            self._clear()
            self._run = run
        if run is not None and picture.side_b and picture.side_b.serial:
            self._shown_with[picture.index] = picture.side_b.index

    def _take_check(self, checked: Checked) -> None:
        if checked.run != self._run:
            return
        if self._latest is None or checked.replaces(self._latest):
            self._latest = checked
        self._statuses[checked.finding.index] = checked.finding.status
        if checked.finding.fault:
            self._failures[checked.finding.index] = checked.finding
