"""What the checks have found of each frame."""

from collections import defaultdict, deque
from dataclasses import dataclass, replace

from PySide6.QtCore import QObject

from simloupe.engine.messages import Checked, Picture
from simloupe.ui.playback.player import Player
from simloupe.verify.report import Finding
from simloupe.verify.verdict import Verdict

_HISTORY = 600


@dataclass(frozen=True)
class _Entry:
    """The finding that stands for a frame."""

    finding: Finding
    making: object  # changes when the frame is made again: a serial, or its file's time and size
    reach: int  # the cells that a whole check covered; 0 for a sampled one

    def outranks(self, earlier: "_Entry") -> bool:
        """A sample can miss what a whole check found, even in a frame that has been computed again."""
        new, old = self.finding, earlier.finding
        if self.making == earlier.making:
            return (bool(new.fault), self.reach) >= (bool(old.fault), earlier.reach)
        answer = new.verdict and (new.verdict.accurate if old.fault == "inaccurate" else new.verdict.as_written)
        return not old.fault or (answer is not None and self.reach >= earlier.reach)


class CheckLog(QObject):
    """A frame is known by its serial, so a pass of frame 7 at one size or tier says nothing about it at another.

    A failure stands until its frame is made again. A replay makes nothing, so there it stands until the file changes.
    """

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self._dumps = defaultdict[object, dict[int, _Entry]](dict)
        self._clear()
        player.restarted.connect(self._clear)
        player.shown.connect(self._take_picture)
        player.checked.connect(self._take_check)

    def _clear(self) -> None:
        self.shown = self.checked = self.failed = 0
        self.latest: Checked | None = None
        self.history: deque[Verdict] = deque(maxlen=_HISTORY)
        self._serial_at: dict[int, int] = {}
        self._outcomes: dict[int, bool] = {}  # by serial, for the last few
        self._newest_serial = 0
        self._tiers = defaultdict[str, dict[int, _Entry]](dict)
        if (dump := self._player.wanted.dump) is not None:
            self._stored = self._dumps[dump.files, dump.scene.reference, repr(dump.scene.parameters.numeric_settings())]
            for index in list(self._stored):
                self._forget_if_made_again(index)

    @property
    def current(self) -> Checked | None:
        """The check of the frame that is on the screen."""
        picture = self._player.picture
        return self.latest if self.latest and picture and self.latest.serial == picture.serial else None

    @property
    def findings(self) -> dict[int, Finding]:
        """By frame. An injected fault counts only while it is on the screen."""
        frames, found = self._player.frames, {index: entry.finding for index, entry in self._entries().items()}
        if (current := self.current) and current.injected:
            found[current.finding.index] = current.finding
        return {index: finding for index, finding in found.items() if index < frames}

    @property
    def failures(self) -> list[Finding]:
        return sorted((finding for finding in self.findings.values() if finding.fault), key=lambda one: one.index)

    def note_stored(self, finding: Finding) -> None:
        """Takes a finding of the check of the whole dump, which sees more than any check of one frame."""
        self._enter(finding, self._stamp(finding.index), self._player.parameters.cells + 1)

    def _entries(self, tier: str = "") -> dict[int, _Entry]:
        """Without state, the other tier's frames are another run's."""
        wanted = self._player.wanted
        if wanted.dump is not None:
            return self._stored
        return self._tiers["" if wanted.scene.parameters.stateful else tier or wanted.tier]

    def _stamp(self, index: int) -> object:
        assert self._player.wanted.dump is not None
        try:
            status = self._player.wanted.dump.files.frame(index).stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size

    def _forget_if_made_again(self, index: int) -> None:
        entries, replayed = self._entries(), self._player.wanted.dump is not None
        if (entry := entries.get(index)) and (
            entry.making != self._stamp(index) if replayed else not entry.finding.fault
        ):
            del entries[index]

    def _enter(self, finding: Finding, making: object, reach: int, tier: str = "") -> None:
        entries, entry = self._entries(tier), _Entry(finding, making, reach)
        if self._player.wanted.dump is not None:
            self._forget_if_made_again(finding.index)
        if finding.index not in entries or entry.outranks(entries[finding.index]):
            brief = replace(entry, finding=replace(finding, verdict=None))  # a long run has many passes
            entries[finding.index] = brief if finding.status == "passed" else entry

    def _take_picture(self, picture: Picture) -> None:
        if picture.run != self._player.wanted.run:
            return
        if picture.serial != self._newest_serial:
            self._newest_serial = self._serial_at[picture.index] = picture.serial
            self.shown += 1
            self._forget_if_made_again(picture.index)

    def _take_check(self, checked: Checked) -> None:
        finding, verdict = checked.finding, checked.verdict
        if self.latest is None or checked.replaces(self.latest):
            self.latest = checked
        if not checked.injected and (finding.fault or self._serial_at.get(finding.index) == checked.serial):
            making = checked.serial if self._player.wanted.dump is None else self._stamp(finding.index)
            reach = verdict.checked if verdict and checked.mapped else 0
            self._enter(finding, making, reach, verdict.tier if verdict else "")
        if finding.status == "unconfirmed":
            return
        earlier = self._outcomes.get(checked.serial)
        passed = self._outcomes[checked.serial] = not finding.fault and earlier is not False
        self.checked += earlier is None
        self.failed += not passed and earlier is not False
        if len(self._outcomes) > _HISTORY:
            del self._outcomes[next(iter(self._outcomes))]
        if verdict and (earlier is None or checked.mapped):
            self.history.append(verdict)
