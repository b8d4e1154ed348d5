"""Comparing evidence with what its oracle expects."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from simloupe.scenes.oracle import Accuracy, Cells, Evidence, Expectation, Law, Numbers, Oracle

# An error map has a level for each cell: 0 for no error, a ramp over the decades of error, and two marks above it.
SMALLEST_ERROR, LARGEST_ERROR = 1e-8, 1e2
RAMP_TOP, EXCLUDED, WRONG = 253, 254, 255
_WRONG_CELLS_KEPT = 200
ALTERED = "its checksum is not the recorded one"
Status = Literal["passed", "failed", "unconfirmed"]


@dataclass(frozen=True)
class Reading:
    """One cell of one channel."""

    cell: int
    place: str
    channel: str
    expected: float
    got: float
    allowed: float
    excluded: bool

    def __str__(self) -> str:
        allowance = "ill-conditioned" if self.excluded else f"allowed ±{self.allowed:.2g}"
        return f"{self.channel} at {self.place}: expected {self.expected:.9g}, got {self.got:.9g} ({allowance})"


@dataclass(frozen=True)
class Verdict:
    """Answers two questions apart: `as_written` and `accurate`. None is no answer."""

    index: int
    tier: str
    channel: str  # the one that the errors are of
    checked: int
    excluded: int
    wrong: int
    whole: bool
    worst_error: float
    rms_error: float
    worst: Reading
    wrong_cells: tuple[int, ...]  # the first few
    laws: tuple[Law, ...]
    accuracy: Accuracy
    doubt: str = ""  # why the check cannot confirm the frame
    altered: bool = False  # a stored frame does not have its recorded checksum
    mismatch: str = ""  # how a stored frame differs from its run made again

    @property
    def as_written(self) -> bool | None:
        if self.wrong or self.altered or self.mismatch or not all(law.holds for law in self.laws):
            return False
        return None if self.doubt else True

    @property
    def accurate(self) -> bool | None:
        """It is judged only in a frame that is known to have been computed as written."""
        return all(law.holds for law in self.accuracy.laws) if self.as_written and self.accuracy.laws else None

    @property
    def passed(self) -> bool:
        """Neither answer is no. That confirms the frame only if the verdict is `conclusive`."""
        return False not in (self.as_written, self.accurate)

    @property
    def conclusive(self) -> bool:
        return self.as_written is not None

    @property
    def status(self) -> Status:
        return "failed" if not self.passed else "passed" if self.conclusive else "unconfirmed"

    @property
    def remedy(self) -> str:
        return self.accuracy.remedy if self.accurate is False else ""

    @property
    def reason(self) -> str:
        """Why it failed."""
        reasons = [str(law) for law in (self.accuracy.laws if self.as_written else self.laws) if not law.holds]
        if self.wrong:
            reasons = [
                f"{self.wrong:,} of {self.checked:,} checked cells are wrong; the worst is {self.worst}",
                self.doubt,
            ]
        return "; ".join(filter(None, [self.mismatch, *reasons, ALTERED * self.altered]))

    def summary(self) -> dict[str, Any]:
        """For a dump's metadata, and for `verify --json`."""
        answers = {"verdict": self.status, "as_written": self.as_written, "accurate": self.accurate}
        words = {"reason": self.reason or self.doubt, "remedy": self.remedy, "accuracy_note": self.accuracy.note}
        counts = {"passed": self.passed, "checked": self.checked, "excluded": self.excluded, "wrong": self.wrong}
        errors = {"worst_error": self.worst_error, "rms_error": self.rms_error}
        return answers | {key: text for key, text in words.items() if text} | counts | errors


def errors_between(expected: Numbers, got: Numbers) -> Numbers:
    """Infinite wherever one is NaN and the other is not."""
    with np.errstate(invalid="ignore"):
        errors: Numbers = np.abs(expected - got)
    if (strange := np.isnan(errors)).any():
        errors[strange] = np.where(np.isnan(expected[strange]) & np.isnan(got[strange]), 0, np.inf)
    return errors


def error_levels(errors: Numbers) -> NDArray[np.uint8]:
    decades = np.log10(np.clip(errors, SMALLEST_ERROR, LARGEST_ERROR, dtype=np.float32) / np.float32(SMALLEST_ERROR))
    ramp = 1 + decades * np.float32((RAMP_TOP - 1) / np.log10(LARGEST_ERROR / SMALLEST_ERROR))
    levels: NDArray[np.uint8] = ramp.astype(np.uint8) * (errors > 0)
    return levels


def _mostly_left_out(expectation: Expectation) -> bool:
    """A frame that lacks its subject, such as a view of the sky alone, is judged by all of its cells."""
    excluded = expectation.excluded
    return bool((excluded[expectation.subject] if expectation.subject.any() else excluded).mean() > 0.5)


class Comparison:
    """A check in full detail. Its `verdict` is the small part that is kept and sent."""

    def __init__(self, oracle: Oracle[Any], evidence: Evidence) -> None:
        self._oracle, self._evidence = oracle, evidence
        expected = oracle.expect(evidence)
        self._expected: dict[str, Expectation] = {channel: expected[channel] for channel in evidence.values}
        self._channel = next(iter(evidence.values))
        self._errors, self._wrong = {}, {}
        for channel, expectation in self._expected.items():
            got = evidence.values[channel]
            errors = self._errors[channel] = errors_between(expectation.values, got)
            if oracle.expects_infinities:
                errors[expectation.values == got] = 0
            # Being ill-conditioned excuses any number, but never a NaN.
            self._wrong[channel] = ~(errors <= expectation.allowed) & ~(expectation.excluded & np.isfinite(got))
        self._any_wrong = np.logical_or.reduce(list(self._wrong.values()))

    def verdict(self) -> Verdict:
        evidence, excluded = self._evidence, self._expected[self._channel].excluded
        failing = [name for name, wrong in self._wrong.items() if wrong.any()] or [self._channel]
        channel = max(failing, key=lambda name: bool(np.isinf(self._errors[name]).any()))  # a NaN before its effects
        ranked = self._wrong[channel] if self._any_wrong.any() else ~excluded
        counted = self._errors[self._channel][~excluded].astype(float)
        return Verdict(
            index=evidence.index,
            tier=evidence.tier,
            channel=self._channel,
            checked=len(evidence.cells),
            excluded=int(excluded.sum()),
            wrong=int(self._any_wrong.sum()),
            whole=len(evidence.cells) == self._oracle.parameters.cells,
            worst_error=float(counted.max(initial=0)),
            rms_error=float(np.sqrt(np.mean(counted**2))) if len(counted) else 0.0,
            worst=self._reading(channel, int(np.where(ranked, self._errors[channel], -1).argmax())),
            wrong_cells=tuple(evidence.cells[self._any_wrong][:_WRONG_CELLS_KEPT].tolist()),
            laws=tuple(self._oracle.laws(evidence)),
            accuracy=self._oracle.accuracy(evidence),
            doubt=self._oracle.doubt(evidence) if any(map(_mostly_left_out, self._expected.values())) else "",
        )

    def readings(self, cell: int) -> list[Reading]:
        """One for each channel, if the cell was checked."""
        found: Cells = np.flatnonzero(self._evidence.cells == cell)
        return [self._reading(channel, at) for at in found[:1] for channel in self._expected]

    def error_map(self) -> NDArray[np.uint8]:
        """A level for every cell of the frame."""
        levels = error_levels(self._errors[self._channel])
        levels[self._expected[self._channel].excluded] = EXCLUDED
        levels[self._any_wrong] = WRONG
        everywhere = np.zeros(self._oracle.parameters.cells, np.uint8)
        everywhere[self._evidence.cells] = levels
        return everywhere

    def _reading(self, channel: str, at: int) -> Reading:
        cell, expectation = int(self._evidence.cells[at]), self._expected[channel]
        numbers = (expectation.values[at], self._evidence.values[channel][at], expectation.allowed[at])
        expected, got, allowed = map(float, numbers)
        place = self._oracle.parameters.describe(cell)
        return Reading(cell, place, channel, expected, got, allowed, bool(expectation.excluded[at]))


def judge(oracle: Oracle[Any], evidence: Evidence) -> Verdict:
    return Comparison(oracle, evidence).verdict()
