"""What a run's checks come to, frame by frame and as a whole."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from simloupe.verify.verdict import Status, Verdict

_REASONS_SHOWN = 3


@dataclass(frozen=True)
class Finding:
    """The outcome for one frame. A frame that could not be read or judged has no verdict."""

    index: int
    status: Status
    reason: str = ""
    verdict: Verdict | None = None
    fault: str = ""  # what a failed frame is, such as "missing", "wrong" or "inaccurate"

    @classmethod
    def of(cls, verdict: Verdict) -> "Finding":
        fault = "" if verdict.passed else "wrong" if verdict.as_written is False else "inaccurate"
        return cls(verdict.index, verdict.status, verdict.reason or verdict.doubt, verdict, fault)

    def summary(self) -> dict[str, Any]:
        unjudged = {"verdict": self.status, "as_written": False if self.fault else None, "accurate": None}
        return {"frame": self.index} | (self.verdict.summary() if self.verdict else unjudged) | {"reason": self.reason}


class Tally:
    """Adds findings up, for the few lines that end a report."""

    def __init__(self) -> None:
        self.statuses, self.cells = Counter[str](), Counter[str]()
        self.faults = defaultdict[str, list[int]](list)
        self._doubts = defaultdict[str, list[int]](list)
        self._notes: dict[str, None] = {}
        self._accurate = 0
        self._worst: tuple[float, str] = (0.0, "")

    def add(self, finding: Finding) -> None:
        self.statuses[finding.status] += 1
        if finding.status == "failed":
            self.faults[finding.fault].append(finding.index)
        elif finding.status == "unconfirmed":
            self._doubts[finding.reason].append(finding.index)
        if verdict := finding.verdict:
            self.cells.update(checked=verdict.checked, excluded=verdict.excluded, sampled=int(not verdict.whole))
            self._accurate += bool(verdict.accurate)
            self._notes[verdict.accuracy.note] = None
            if verdict.accurate is False:
                self._worst = max(self._worst, (verdict.accuracy.severity, verdict.remedy))

    def counts(self) -> str:
        cells, statuses = self.cells, self.statuses
        counts = f"{statuses['passed']} of {statuses.total()} frames passed, {statuses['failed']} failed"
        partly = f"{cells['sampled']} too costly to check whole, unless --seconds allows more"
        return counts + bool(cells["checked"]) * (
            f" ({partly if cells['sampled'] else 'whole frames'}; "
            f"{cells['checked']:,} cells, {cells['excluded']:,} left out as ill-conditioned)"
        )

    def lines(self) -> Iterator[str]:
        for fault, frames in self.faults.items():
            yield f"{fault}: {frames_text(frames)}"
        if self._doubts:
            doubts = [f"{reason} ({frames_text(frames)})" for reason, frames in self._doubts.items()]
            more = [f"and {len(doubts) - _REASONS_SHOWN} more reasons"] * (len(doubts) > _REASONS_SHOWN)
            many = "1 frame is" if (count := self.statuses["unconfirmed"]) == 1 else f"{count} frames are"
            yield f"{many} unconfirmed: {'; '.join(doubts[:_REASONS_SHOWN] + more)}"
        total, inaccurate = self.statuses.total(), len(self.faults.get("inaccurate", ()))
        wrong, right = self.statuses["failed"] - inaccurate, self.statuses["passed"] + inaccurate
        yield f"computed as written: {_answer(right, wrong, total, 'unconfirmed')}"
        notes = "; ".join([note for note in self._notes if note][:_REASONS_SHOWN])
        yield f"accurate: {_answer(self._accurate, inaccurate, total, 'not judged')}" + f" ({notes})" * bool(notes)
        if remedy := self._worst[1]:
            yield f"remedy: {remedy}"


def _answer(yes: int, no: int, total: int, unknown: str) -> str:
    counts = {word: count for word, count in {"no": no, "yes": yes, unknown: total - yes - no}.items() if count}
    if len(counts) == 1:
        return next(iter(counts))
    return ", ".join(f"{word} in {count}" for word, count in counts.items()) + f" of {total} frames"


def frames_text(frames: Iterable[int]) -> str:
    """Such as "frames 2, 5–9"."""
    runs = [[frame for _, frame in run] for _, run in groupby(enumerate(frames), lambda pair: pair[1] - pair[0])]
    ranges = ", ".join(f"{run[0]}–{run[-1]}" if run[1:] else str(run[0]) for run in runs)
    return f"frame{'s' * (not ranges.isdigit())} {ranges}"
