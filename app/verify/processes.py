"""Processes for long checks, which end with their parent even in the middle of one."""

import contextlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.connection import wait
from typing import Any


def end_with(lifeline: Any) -> None:
    """Ends this process once the other end of a pipe is closed, as it is when its holder dies."""

    def watch() -> None:
        wait([lifeline])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=watch, daemon=True).start()


@contextlib.contextmanager
def process_pool(size: int) -> Iterator[ProcessPoolExecutor]:
    """Leaving the block drops the work that is under way."""
    context = multiprocessing.get_context("spawn")
    lifeline, ours = context.Pipe(duplex=False)
    with lifeline, ProcessPoolExecutor(size, context, end_with, (lifeline,)) as pool, ours:
        try:
            yield pool
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            raise
        pool.shutdown()
