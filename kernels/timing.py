"""Where a frame's time went."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter

COMPILE, READBACK = "compile", "readback"


@dataclass(frozen=True)
class Limits:
    """What the machine can do in a second."""

    flops: float
    moved_bytes: float

    def share(self, flops: float, moved_bytes: float, seconds: float) -> float:
        """The least time that the work could take, over the time that it took."""
        return max(flops / self.flops, moved_bytes / self.moved_bytes) / seconds


@dataclass
class Timings:
    """Seconds by the host's clock. A kernel's time is its launches plus their synchronising."""

    spans: list[tuple[str, float, float]] = field(default_factory=list)  # a name, when it began, and how long it took
    work: dict[str, tuple[float, float]] = field(default_factory=dict)  # flops and bytes, of kernels that count them

    def add(self, name: str, began: float, flops: float = 0, moved_bytes: float = 0) -> None:
        self.spans.append((name, began, perf_counter() - began))
        if flops or moved_bytes:
            earlier = self.work.get(name, (0, 0))
            self.work[name] = (earlier[0] + flops, earlier[1] + moved_bytes)

    def totals(self) -> defaultdict[str, float]:
        totals = defaultdict[str, float](float)
        for name, _, seconds in self.spans:
            totals[name] += seconds
        return totals


active: Timings | None = None


def duration(seconds: float) -> str:
    size, unit = next((pair for pair in ((1, "s"), (1e-3, "ms")) if seconds >= pair[0]), (1e-6, "µs"))
    return (
        f"{seconds / size:.{0 if seconds >= 100 * size or unit == 'µs' else 1 if seconds >= 10 * size else 2}f} {unit}"
    )


@contextmanager
def recording(into: Timings | None = None) -> Iterator[Timings]:
    """Times every launch and copy inside the block, at the price of a synchronise after each."""
    global active
    outer, active = active, into or Timings()
    try:
        yield active
    finally:
        active = outer
