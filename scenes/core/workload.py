"""What a scene gives `bench` to time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from simloupe.scenes.oracle import Cells, Evidence, Oracle


@dataclass(frozen=True)
class Workload:
    """One timed computation, with what checks it and what it costs."""

    launch: Callable[[], None]  # computes the whole result afresh
    evidence: Callable[[Cells], Evidence]
    oracle: Oracle[Any]
    flops: int
    moved_bytes: int
    kernel: str = "tuned"  # or "plain": the obvious loop, as a baseline
    form: str | None = None
    note: str = ""  # such as an error that was measured
    slow: bool = False  # a launch takes so long that only `kernel_ns` is timed, with few samples
    scale: float = 1.0  # the whole work over the sample of it that a launch computes
