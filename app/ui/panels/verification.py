"""The verification panel."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QWidget

from simloupe.engine.messages import FAULTS, Checked, Picture
from simloupe.ui.playback.check_log import CheckLog
from simloupe.ui.playback.player import Player
from simloupe.ui.viewport.view import View
from simloupe.ui.widgets import parts, theme
from simloupe.ui.widgets.plot import ErrorPlot
from simloupe.verify.verdict import ALTERED, Verdict

_REFRESH_MS = 200
_POINT_AT_A_CELL = "Point at the view to compare one cell."


class VerificationPanel(QWidget):
    def __init__(self, player: Player, check_log: CheckLog, view: View) -> None:
        super().__init__()
        self._player, self._check_log, self._view = player, check_log, view
        self._seeking_worst = False
        self.badge_colour = ""
        self.badge = parts.label(wrap=True)
        self.badge.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.counts, self.details = parts.label(role="muted"), parts.label(wrap=True)
        self.cursor_reading = parts.label(_POINT_AT_A_CELL, "muted", wrap=True)
        self.plot = ErrorPlot()
        self.checking = QCheckBox("Check every frame")
        self.checking.setChecked(True)
        self.checking.setToolTip("Compares 256 scattered cells, and a row and a column, with a NumPy oracle.")
        self.checking.toggled.connect(lambda on: player.want(checking=on))
        tip = "Pauses, checks every cell, and draws the errors over the view."
        self.whole = parts.button("Whole frame", self._check_whole_frame, tip, checkable=True)
        tip = "Shows the cell that is furthest from what the oracle expects."
        self.worst = parts.button("Go to worst", self._go_to_worst, tip)
        tip = "Spoils this frame on the device, to show that the check catches it."
        self.fault = parts.choice({None: "Inject a fault…", **FAULTS}, tip)
        self.fault.activated.connect(lambda _: self._inspect(whole=True, fault=self.fault.currentData()))
        controls = (self.checking, parts.row(self.whole, self.worst), self.fault)
        # Text comes last, so that it moves no button.
        parts.column(self.badge, self.counts, self.plot, *controls, self.details, self.cursor_reading, on=self)
        player.changed.connect(self._follow_controls)
        player.checked.connect(self._take_check)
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
        log, player = self._check_log, self._player
        checked = log.latest if player.playing and player.wanted.checking else log.current
        verdict = checked.verdict if checked else None
        self._set_badge(*self._headline(checked))
        self.counts.setText(
            f"{log.checked:,} checked · {max(log.shown - log.checked, 0):,} skipped · {log.failed:,} failed"
        )
        lines = [*(_details(verdict) if verdict else []), _sentence(checked.note) if checked else ""]
        self.details.setText("\n".join(filter(None, lines)))
        self.plot.draw((one.index, one.worst_error, one.rms_error) for one in log.history)
        if player.wanted.probe is None:
            self.cursor_reading.setText(_POINT_AT_A_CELL)

    def _headline(self, checked: Checked | None) -> tuple[str, str]:
        wanted = self._player.wanted
        if checked and checked.verdict and not checked.verdict.passed:
            return f"Frame {checked.verdict.index} failed", theme.FAILED
        if checked and checked.verdict and not checked.verdict.conclusive:
            return f"Frame {checked.verdict.index} is unconfirmed", theme.UNCHECKED
        if checked and checked.verdict and (checked.mapped or not wanted.whole):
            return f"Frame {checked.verdict.index} passed", theme.PASSED
        if wanted.whole and not (checked and not checked.verdict):
            return "Checking the whole frame…", theme.UNCHECKED
        return "Not checked" + (" yet" if wanted.checking and not checked else ""), theme.UNCHECKED

    def _set_badge(self, text: str, colour: str) -> None:
        self.badge.setText(text)
        if colour != self.badge_colour:
            self.badge_colour, ink = colour, theme.ON_PICTURE if colour == theme.UNCHECKED else theme.BACKDROP
            self.badge.setStyleSheet(
                f"background: {colour}; color: {ink}; font-weight: bold; padding: 8px; border-radius: 6px"
            )


def _details(verdict: Verdict) -> list[str]:
    lines = [
        f"{'All ' * verdict.whole}{verdict.checked:,} cells of {verdict.channel}, {verdict.tier}",
        f"{verdict.excluded:,} left out as ill-conditioned",
        f"Worst error {verdict.worst_error:.2g}, RMS {verdict.rms_error:.2g}",
    ]
    lines += [f"{'✓' if law.holds else '✗'} {law.name}: {law.value:.2g}" for law in verdict.laws]
    lines += [f"✗ {ALTERED}"] * verdict.altered
    return [*lines, f"{verdict.wrong:,} wrong; {verdict.worst}"] if verdict.wrong else lines


def _sentence(note: str) -> str:
    return note and f"{note[0].upper()}{note[1:].removesuffix('.')}."
