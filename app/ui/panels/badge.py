"""The badge that sums the checks up."""

import re
from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame

from simloupe.ui.panels.comparison_form import STEP_DIGITS
from simloupe.ui.widgets import parts, theme
from simloupe.verify.report import Finding


def _for_the_form(remedy: str) -> str:
    """`--set a=1 --set b=2` as `a = 1, b = 2`, with a step that is short enough to type."""
    remedy = re.sub(r"(?<=--set dt=)\d+\.\d+(e-?\d+)?", lambda step: f"{float(step[0]):.{STEP_DIGITS}g}", remedy)
    return re.sub(r"--set (\S+?)=", r"\1 = ", re.sub(r"(--set \S+) (?=--set )", r"\1, ", remedy))


class Badge(QFrame):
    """A headline, the answers to the two questions, and any remedy. It is red for as long as any failure stands."""

    stated = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.colour = ""
        self.headline, self.answers = parts.label(wrap=True), parts.label(wrap=True)
        self.headline.setStyleSheet("font-weight: bold")
        for label in (self.headline, self.answers):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
            label.setMinimumWidth(1)
        parts.column(self.headline, self.answers, on=self, margins=(8, 6, 8, 6), spacing=2)

    def state(self, finding: Finding | None, failures: Sequence[Finding], waiting: str, side: str = "") -> None:
        """`finding` is of the frame in view, and `waiting` says why there is none. In a comparison it has a `side`."""
        verdict = finding.verdict if finding else None
        failures = failures or [one for one in [finding] if one and one.fault]  # as just after a change of tier
        headline, colour, written, accurate = waiting, theme.UNCHECKED, "not known", "not known"
        if finding and finding.status == "unconfirmed":
            headline, colour, written = f"Frame {finding.index} is unconfirmed", theme.WARNING, "unconfirmed"
        elif finding and verdict and verdict.as_written:
            headline, colour, written = f"Frame {finding.index} passed", theme.PASSED, "yes"
            accurate = "yes" if verdict.accurate else "not judged"
        inaccurate = [one for one in failures if one.fault == "inaccurate"]
        if inaccurate:
            headline, colour, accurate = "The run is inaccurate", theme.FAILED, f"no, by frame {inaccurate[0].index}"
        if wrong := [one for one in failures if one.fault != "inaccurate"]:
            named = finding if finding and finding.fault not in ("", "inaccurate") else wrong[0]
            more = f", and {len(wrong) - 1:,} more" * (len(wrong) > 1)
            headline, colour, written = f"Frame {named.index} failed{more}", theme.FAILED, f"no, in frame {named.index}"
        lines = [f"Computed as written: {written}", f"Accurate: {accurate}"]
        remedies = [(one.verdict.accuracy.severity, one.verdict.remedy) for one in inaccurate if one.verdict]
        if remedy := max(remedies, default=(0, ""))[1]:
            lines.append(f"Remedy: {_for_the_form(remedy)}")
        self.headline.setText(f"{side}: {headline}" if side else headline)
        self.answers.setText("\n".join(lines))
        if colour != self.colour:
            self.colour, ink = colour, theme.ON_PICTURE if colour == theme.UNCHECKED else theme.BACKDROP
            self.setStyleSheet(f"Badge {{ background: {colour}; border-radius: 6px }} QLabel {{ color: {ink} }}")
        self.stated.emit()
