"""Progress on standard error: a bar on a terminal, and an occasional plain line in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from simloupe.engine.budget import TimeBudget

_SECONDS_BETWEEN_LOG_LINES = 10.0


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@contextmanager
def progress() -> Iterator[Callable[[str, int, int | None], None]]:
    """Gives a function that takes a text, how much is done, and the total if known. Prints go above the bar."""
    if not sys.stderr.isatty():
        lines = TimeBudget(1, _SECONDS_BETWEEN_LOG_LINES)

        def log(text: str, *_: object) -> None:
            if lines.due:
                with lines.spending():
                    say(text)

        yield log
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    columns, console = (
        (BarColumn(), TextColumn("{task.description}", markup=False)),
        Console(stderr=True, soft_wrap=True),
    )
    with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        console.show_cursor()  # a second Ctrl-C ends the process before rich could bring it back
        task = bar.add_task("", total=None)
        yield lambda text, done, total: bar.update(task, description=text, completed=done, total=total)
