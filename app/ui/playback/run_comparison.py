"""Checking a user's script against other runs of itself, as `verify` does."""

from simloupe.scenes.errors import InputError
from simloupe.ui.playback.job import BackgroundJob
from simloupe.ui.playback.player import Player
from simloupe.verify.report import Finding
from simloupe.verify.scripts import USUAL_FRAMES, is_a_script


class RunComparison(BackgroundJob):
    """Its runs are not the one on the screen, so they never colour the badge."""

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self.share_done, self._frames = 0.0, 1
        self._failure = ""
        self._lines: list[str] = []
        self.produced.connect(self._take_outcome)
        self.ended.connect(self._report)
        player.leaving.connect(self.stop)
        player.restarted.connect(self.stop)

    @property
    def is_possible(self) -> bool:
        return self._player.wanted.dump is None and is_a_script(self._player.wanted.scene)

    def start_or_stop(self) -> None:
        player = self._player
        if not self.is_possible:
            raise InputError("Only a script or a class can be compared with itself. Open its .py file first.")
        if self.running:
            self.stop()
            return
        player.set_playing(False)
        self._frames = min(max(USUAL_FRAMES, player.wanted.index + 1), player.frames)
        self.share_done, self._failure, self._lines = 0.0, "", []
        self.start("simloupe.verify.scripts:verify", player.wanted.scene, self._frames, player.backend)

    def _take_outcome(self, outcome: Finding | str) -> None:
        if isinstance(outcome, str):
            self._lines.append(f"{outcome[0].upper()}{outcome[1:]}.")
            return
        self.share_done = (outcome.index + 1) / self._frames
        if outcome.fault and not self._failure:
            self._failure = f"Frame {outcome.index}: {outcome.reason}"

    def _report(self, problem: str) -> None:
        heading = f"The comparison did not finish. {problem}" if problem else self._failure
        lines = [heading or f"Frames 0 to {self._frames - 1} were run again, without keys or sliders.", *self._lines]
        (self._player.noticed if heading else self._player.told).emit("\n".join(lines))
