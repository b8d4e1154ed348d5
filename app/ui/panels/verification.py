"""The verification panel."""

from PySide6.QtWidgets import QCheckBox, QWidget

from simloupe.engine.budget import TimeBudget
from simloupe.engine.messages import FAULTS, Checked, Picture
from simloupe.ui.panels.badge import Badge
from simloupe.ui.panels.frame_plot import ErrorPlot
from simloupe.ui.playback.check_log import CheckLog
from simloupe.ui.playback.dump_check import DumpCheck
from simloupe.ui.playback.player import Player
from simloupe.ui.playback.run_comparison import RunComparison
from simloupe.ui.playback.side_b_log import SideBLog
from simloupe.ui.viewport.view import View
from simloupe.ui.widgets import parts
from simloupe.verify.report import Finding
from simloupe.verify.stored import needs_rerun
from simloupe.verify.verdict import Verdict

_REFRESH_MS = 200
_POINT_AT_A_CELL = "Point at the view to compare one cell."


class VerificationPanel(QWidget):
    def __init__(self, player: Player, check_log: CheckLog, view: View) -> None:
        super().__init__()
        self._player, self._check_log, self._view = player, check_log, view
        self._seeking_worst = False
        self.badge, self.dump_check = Badge(), DumpCheck(player, check_log)
        self.run_comparison = RunComparison(player)
        self.badge_b, self.side_b_log = Badge(), SideBLog(player)
        self.badges = QWidget()  # which the window keeps in sight
        parts.column(self.badge, self.badge_b, on=self.badges, spacing=4)
        self.counts, self.details = parts.label(role="muted"), parts.label(wrap=True)
        self.details.setMinimumWidth(1)
        self.cursor_reading = parts.label(_POINT_AT_A_CELL, "muted", wrap=True)
        self.plot = ErrorPlot(player, "Error")
        self.plot.setFixedHeight(ErrorPlot.HEIGHT)
        self._plotting = TimeBudget(0.01, least_seconds_apart=1.0)  # painting it costs more than most checks
        self.checking = QCheckBox("Check frames as they play")
        self.checking.setChecked(True)
        self.checking.setToolTip(
            "Compares 256 scattered cells, and a row and a column, with an oracle, as time allows."
        )
        self.checking.toggled.connect(lambda on: player.want(checking=on))
        tip = "Pauses, checks every cell, and draws the errors over the view."
        self.whole = parts.button("Whole frame", self._check_whole_frame, tip, checkable=True)
        tip = "Shows the cell that is furthest from what the oracle expects."
        self.worst = parts.button("Go to worst", self._go_to_worst, tip)
        tip = "Spoils this frame on the device, to show that the check catches it."
        self.fault = parts.choice({None: "Inject a fault…", **FAULTS}, tip)
        self.fault.activated.connect(lambda _: self._inspect(whole=True, fault=self.fault.currentData()))
        tip = "Checks every frame of this replay, as `simloupe verify` does."
        self.whole_dump = parts.button("", self.dump_check.start_or_stop, tip)
        tip = "Runs the script again, in the fast tier and on the CPU too, and says where the runs first differ."
        self.compare_runs = parts.button("", self.run_comparison.start_or_stop, tip)
        self.next_failure = parts.button("Next failure", self.go_to_next_failure, "Goes to the next red frame (N).")
        buttons = (parts.row(self.whole, self.worst), parts.row(self.whole_dump, self.compare_runs, self.next_failure))
        controls = (self.checking, *buttons, self.fault)
        # Text comes last, so that it moves no button.
        parts.column(self.counts, self.plot, *controls, self.details, self.cursor_reading, on=self)
        player.changed.connect(self._follow_controls)
        player.restarted.connect(self.refresh)
        player.checked.connect(self._take_check)
        player.checked_b.connect(self._take_check)
        player.shown.connect(self._take_picture)
        parts.every(_REFRESH_MS, self.refresh, self)
        self.refresh()

    def _inspect(self, **changes: object) -> None:
        self._player.playing = False
        self._player.want(**changes)

    def _check_whole_frame(self, on: bool) -> None:
        self._inspect(whole=on, fault=self._player.wanted.fault if on else None)

    def _go_to_worst(self) -> None:
        latest = self._check_log.latest
        self._seeking_worst = True
        self._inspect(
            whole=True, index=latest.verdict.index if latest and latest.verdict else self._player.wanted.index
        )

    def go_to_next_failure(self) -> None:
        """After the last comes the first."""
        if failed := [finding.index for finding in self._check_log.failures]:
            index = next((index for index in failed if index > self._player.wanted.index), failed[0])
            self._inspect(index=index, whole=True, fault=None)

    def _follow_controls(self) -> None:
        self.whole.setChecked(self._player.wanted.whole)
        self.fault.setCurrentIndex(max(self.fault.findData(self._player.wanted.fault), 0))
        if not self._player.wanted.whole:
            self._seeking_worst = self._view.marking_worst = False

    def _take_picture(self, picture: Picture) -> None:
        current = self._check_log.current
        if self._seeking_worst and current and current.mapped and picture.worst_place and "levels" in picture.layers:
            self._seeking_worst = False
            self._view.show_worst(picture.worst_place)
        if not self._player.playing:
            self.refresh()  # at once, so that the last frame's green never stands over this one

    def _take_check(self, checked: Checked) -> None:
        if checked.readings:
            self.cursor_reading.setText("\n".join(map(str, checked.readings)))
        if not self._player.playing:
            self.refresh()

    def refresh(self) -> None:
        log, wanted, failures = self._check_log, self._player.wanted, self._check_log.failures
        moving = self._player.playing and wanted.checking
        put_off = moving and wanted.dump is not None and needs_rerun(wanted.dump)  # so an old pass must not linger
        checked = log.latest if moving and not put_off else log.current
        finding = self._finding(checked)
        waiting = "Checking the whole frame…" if wanted.whole else "Not checked" + " yet" * wanted.checking
        compared = wanted.compare != "off"
        self.badge_b.setHidden(not compared)
        self.badge.state(finding, failures, "Not checked until paused" if put_off else waiting, "A" * compared)
        if compared:
            self._state_side_b(moving)
        skipped = max(log.shown - log.checked, 0)
        self.counts.setText(f"{log.checked:,} checked · {skipped:,} skipped · {len(failures):,} failed")
        failure = next((one for one in failures if one.index == wanted.index), failures[0] if failures else None)
        lines = [f"✗ Frame {failure.index}: {failure.reason}" if failure else ""]
        lines += [f"✗ Side B, frame {one.index}: {one.reason}" for one in self.side_b_log.failures[:1]]
        lines += [_sentence(finding.reason) if finding and not finding.fault else ""]
        lines += (
            [*_details(checked.verdict, lines[0]), _sentence(checked.caveat)] if checked and checked.verdict else []
        )
        self.details.setText("\n".join(filter(None, lines)))
        if not self._player.playing or self._plotting.due:
            with self._plotting.spending():
                self.plot.show_points((one.index, one.worst_error, one.rms_error) for one in log.history)
        if wanted.probe is None:
            self.cursor_reading.setText(_POINT_AT_A_CELL)
        self.next_failure.setEnabled(bool(failures))
        self.whole_dump.setEnabled(wanted.dump is not None)
        done = f"Stop at {self.dump_check.tally.statuses.total() / self._player.frames:.0%}"
        self.whole_dump.setText(done if self.dump_check.running else "Whole dump")
        runs = self.run_comparison
        self.whole_dump.setVisible(not runs.is_possible)
        self.compare_runs.setVisible(runs.is_possible)
        self.compare_runs.setText(f"Stop at {runs.share_done:.0%}" if runs.running else "Compare runs")

    def _state_side_b(self, moving: bool) -> None:
        wanted, picture = self._player.wanted, self._player.picture
        waiting = "Not checked" + " yet" * (wanted.checking and wanted.dump is None)
        if picture and picture.side_b and picture.side_b.problem and not picture.side_b.serial:
            waiting = "No frame"
        self.badge_b.state(self.side_b_log.finding(moving), self.side_b_log.failures, waiting, "B")

    def _finding(self, checked: Checked | None) -> Finding | None:
        """A pass gives way to a more thorough check of the same frame, even one that is still under way."""
        if checked is None or checked.finding.status != "passed":
            return checked.finding if checked else None
        standing = self._check_log.findings.get(checked.finding.index)
        if standing and standing.status != "passed":
            return standing
        return checked.finding if checked.mapped or not self._player.wanted.whole else None


def _details(verdict: Verdict, said: str) -> list[str]:
    laws, cells = (*verdict.laws, *verdict.accuracy.laws), f"{'all ' * verdict.whole}{verdict.checked:,} cells"
    return [
        f"Frame {verdict.index}: {cells} of {verdict.channel}, {verdict.tier}",
        f"{verdict.excluded:,} left out as ill-conditioned",
        f"Worst error {verdict.worst_error:.2g}, RMS {verdict.rms_error:.2g}",
        *(f"{'✓' if law.holds else '✗'} {law}" for law in laws if str(law) not in said),
        _sentence(verdict.accuracy.note),
    ]


def _sentence(note: str) -> str:
    """One that begins with a name, such as a file's, keeps that name's letter case."""
    first = note[:1].upper() if note.partition(" ")[0].rstrip(",:").replace("'", "").isalpha() else note[:1]
    return note and f"{first}{note[1:].removesuffix('.')}."
