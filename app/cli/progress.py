"""Progress on standard error."""

import sys
from time import monotonic

_SECONDS_BETWEEN_LOG_LINES = 10.0


class StatusLine:
    """One line that rewrites itself on a terminal, and an occasional line in a log."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._next = 0.0

    def show(self, text: str) -> None:
        if monotonic() >= self._next:
            self._next = monotonic() + (0.1 if self._live else _SECONDS_BETWEEN_LOG_LINES)
            print(
                f"\r{text}\033[K" if self._live else text, end="" if self._live else "\n", file=sys.stderr, flush=True
            )

    def clear(self) -> None:
        if self._live:
            print("\r\033[K", end="", file=sys.stderr, flush=True)

    def say(self, text: str) -> None:
        self.clear()
        print(text, file=sys.stderr)
