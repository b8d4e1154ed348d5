"""Comparing every frame of two runs that are replayed side by side, as `diff` does."""

from simloupe.ui.playback.job import BackgroundJob
from simloupe.ui.playback.player import Player
from simloupe.verify.differences import FrameDifference, total_difference


class PairScan(BackgroundJob):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self.frames: list[FrameDifference] = []
        self._failure = ""
        self.produced.connect(self.frames.append)
        self.ended.connect(self._note)
        player.opened.connect(self._begin)
        self._begin()

    def _begin(self) -> None:
        self.stop()
        self.frames.clear()
        self._failure = ""
        if (dump := self._player.wanted.dump) and dump.against:
            self.start("simloupe.verify.differences:by_frame", dump, dump.against)

    def _note(self, failure: str) -> None:
        self._failure = failure

    def points(self) -> list[tuple[int, float, float]]:
        """Each frame's worst and RMS difference."""
        return [
            (one.index, one.worst.difference if one.worst else 0, one.rms) for one in self.frames if not one.problem
        ]

    def summary(self) -> str:
        """Nothing is said to agree until all of it has been read."""
        dump, index = self._player.wanted.dump, self._player.wanted.index
        assert dump and dump.against
        here = [f"here, worst in {one.worst}" for one in self.frames[index : index + 1] if one.worst]
        if self._failure or self.running:
            whole = [self._failure or f"compared {len(self.frames):,} frames so far"]
        else:
            whole = str(total_difference(dump, dump.against, self.frames)).splitlines()
        return "\n".join(line[0].upper() + line[1:] for line in [*whole, *here] if not line.startswith("worst in"))
