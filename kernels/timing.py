"""Where a frame's time went."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass
class Timings:
    """Seconds by the host's clock. A kernel's time is its launches plus their synchronising."""

    kernels: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    compile: float = 0.0
    readback: float = 0.0


active: Timings | None = None


@contextmanager
def recording() -> Iterator[Timings]:
    """Times every launch and copy inside the block, at the price of a synchronise after each."""
    global active
    outer, active = active, Timings()
    try:
        yield active
    finally:
        active = outer
