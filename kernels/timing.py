"""Where a frame's time went."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter

COMPILE, COPIES = "compile", "copies"


@dataclass(frozen=True)
class Limits:
    """What the machine can do in a second."""

    flops: float
    moved_bytes: float

    def share(self, flops: float, moved_bytes: float, seconds: float) -> float:
        """The least time that the work could take, over the time that it took."""
        return max(flops / self.flops, moved_bytes / self.moved_bytes) / seconds

    def share_in_words(self, flops: float, moved_bytes: float, seconds: float) -> str:
        """Data that fits a cache can move quicker than memory allows. Nothing excuses flops that pass their limit."""
        cached = self.share(0, moved_bytes, seconds) > 1 >= self.share(flops, 0, seconds)
        return "cached" if cached else _percentage(self.share(flops, moved_bytes, seconds))


@dataclass(frozen=True)
class Speed:
    """A card's rates of arithmetic, as shares of an H100's."""

    float32: float = 1.0
    float64: float = 1.0


@dataclass
class Timings:
    """Seconds. A kernel's are by the clock of the device that ran it."""

    whole: bool = True  # or else only compiling is timed, which costs nothing
    samples: int = 0  # of a launch's results, from which to count work that depends on the data. With 0 it is left out
    spans: list[tuple[str, float, float]] = field(default_factory=list)  # a name, when it began, and how long it took
    work: dict[str, tuple[float, float]] = field(default_factory=dict)  # flops and bytes, of kernels that count them
    settle: Callable[[], None] | None = None  # adds the spans that a card has yet to give

    def add(self, name: str, began: float) -> None:
        self.spans.append((name, began, perf_counter() - began))

    def count(self, name: str, flops: float, moved_bytes: float) -> None:
        if flops or moved_bytes:
            earlier = self.work.get(name, (0, 0))
            self.work[name] = (earlier[0] + flops, earlier[1] + moved_bytes)

    def settled(self) -> None:
        settle, self.settle = self.settle, None
        if settle:
            settle()

    def totals(self) -> defaultdict[str, float]:
        self.settled()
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


def _percentage(share: float) -> str:
    """With at least one digit that is not 0."""
    return f"{share:.{0 if share >= 0.0095 else 1 if share >= 0.00095 else 2}%}" if share >= 1e-4 else "<0.01%"


@contextmanager
def recording(into: Timings | None = None) -> Iterator[Timings]:
    """Times what is inside the block, and waits for the device at its end. A block in another is timed as that is."""
    global active
    outer, spent = active, into or Timings(active.whole if active else True)
    active = spent
    try:
        yield spent
    finally:
        active = outer
        spent.settled()
