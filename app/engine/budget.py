"""Keeping work that the picture does not need to a share of the time."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter


class TimeBudget:
    """Work that took a second, with a share of a tenth, is next due ten seconds after it began."""

    def __init__(self, share: float, least_seconds_apart: float = 0.0) -> None:
        self._share, self._least = share, least_seconds_apart
        self._next = self._last_cost = self._last_delay = 0.0

    @property
    def due(self) -> bool:
        return perf_counter() >= self._next

    def grant(self, idle_seconds: float, part: float = 1.0) -> None:
        """Time that nothing else wanted may be spent on work that fits it. Longer work makes a frame late."""
        if self._last_delay <= idle_seconds:
            self._next -= part * idle_seconds / self._share

    def charge(self, seconds: float) -> None:
        """For work that another thread will do."""
        self._next += seconds / self._share

    @contextmanager
    def spending(self, seconds_elsewhere: float = 0.0) -> Iterator[None]:
        began = perf_counter()
        yield
        self._last_delay = perf_counter() - began
        cost = self._last_delay + seconds_elsewhere
        usual, self._last_cost = min(cost, self._last_cost), cost  # one slow turn may only have been compiling
        self._next = began + max(usual / self._share, self._least)
