"""Checking every frame of the dump that is being replayed, as `verify` does."""

from simloupe.scenes.errors import InputError
from simloupe.ui.playback.check_log import CheckLog
from simloupe.ui.playback.job import BackgroundJob
from simloupe.ui.playback.player import Player
from simloupe.verify.report import Finding, Tally


class DumpCheck(BackgroundJob):
    def __init__(self, player: Player, log: CheckLog) -> None:
        super().__init__()
        self._player, self._log = player, log
        self.tally = Tally()
        self.produced.connect(self._take_finding)
        self.ended.connect(self._report)
        player.leaving.connect(self.stop)

    def start_or_stop(self) -> None:
        if (dump := self._player.wanted.dump) is None:
            raise InputError("No dump is being replayed. Drop a dump's folder on the window first.")
        if self.running:
            self.stop()
            return
        self._player.set_playing(False)
        self.tally = Tally()
        self.start("simloupe.verify.stored:verify", dump, range(len(dump)), self._player.backend)

    def _take_finding(self, finding: Finding) -> None:
        self.tally.add(finding)
        self._log.note_stored(finding)

    def _report(self, problem: str) -> None:
        tally, player = self.tally, self._player
        passed = tally.statuses["passed"]
        counts = f"{passed:,} of {player.frames:,} frames passed"
        if tally.cells["sampled"]:
            counts += f", {tally.cells['sampled']:,} being too costly to check whole"
        lines = [f"The check of the dump did not finish. {problem}"] if problem else [counts, *tally.lines()]
        (player.told if passed == player.frames and not problem else player.noticed).emit("\n".join(lines))
