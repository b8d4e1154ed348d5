"""Cutting a frame into launches that are short enough to be dropped, when its cost is not known."""

from collections.abc import Callable, Iterator
from time import perf_counter

from simloupe.kernels import device

Launch = Callable[[int, int], None]  # computes a range of a frame's cells
_SECONDS = 0.1
_MOST_GROWTH = 4
_CELLS_TO_FILL_A_CARD = 1 << 18
_FEWEST_CPU_SLICES = 32  # the cells to come may cost far more than those that were timed


class LaunchSplitter:
    """Skips and cycles make most cells far cheaper than the limit. So it starts from the limit, and goes by the clock.

    On a card each launch waits for its slowest cell, so what was learnt is kept for as long as the limit stays.
    """

    def __init__(self) -> None:
        self._limit = self._size = 0

    def run(self, launch: Launch, count: int, limit: int) -> Iterator[None]:
        running = device.current()
        _, least = next(running.slices(count, limit / 2))
        least = max(least, _CELLS_TO_FILL_A_CARD) if running.is_cuda else least
        most = count if running.is_cuda else count // _FEWEST_CPU_SLICES
        if limit != self._limit:
            self._limit, self._size = limit, 0
        first = 0
        while first < count:
            began, end = perf_counter(), min(first + max(min(self._size, most), least), count)
            launch(first, end)
            if least < count:
                device.synchronise()
                affordable = int((end - first) * _SECONDS / (perf_counter() - began))
                self._size = min(affordable, _MOST_GROWTH * max(self._size, least))
            first = end
            yield
