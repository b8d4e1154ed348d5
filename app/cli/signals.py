"""Ctrl-C and SIGTERM."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Interrupted(BaseException):
    """Ends a command, with its clean-up. Its argument is the signal's number."""


def interrupt(number: int) -> None:
    raise Interrupted(number)


@contextmanager
def on_stop(handle: Callable[[int], None]) -> Iterator[None]:
    """The first signal goes to `handle`, and a second ends the process at once."""

    def receive(number: int, _frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        handle(number)

    before = {number: signal.signal(number, receive) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
