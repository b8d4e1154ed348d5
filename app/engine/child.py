"""A spawned process with a pipe to it."""

import contextlib
import multiprocessing
import pkgutil
import signal
import sys
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, TypeAlias

from simloupe.engine.messages import Failed, Finished
from simloupe.kernels.driver import CudaUnavailableError
from simloupe.scenes.errors import explained

Pipe: TypeAlias = "Connection[Any, Any]"
_SECONDS_TO_CLEAN_UP = 1.0


class Child:
    """`main` gets its end of the pipe, and ends when the pipe closes: a child never outlives its parent."""

    def __init__(self, main: Callable[..., None], *arguments: Any) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_run, args=(main, theirs, *arguments))
        self.process.start()
        theirs.close()

    def send(self, message: object) -> None:
        with contextlib.suppress(OSError):  # a death shows on the reading side
            self.pipe.send(message)

    def end(self, patience: float) -> None:
        """Asks the child to stop, and ends it if it has not within `patience` seconds."""
        self.send(None)
        self.process.join(patience)
        self.process.terminate()
        self.process.join(_SECONDS_TO_CLEAN_UP)
        self.process.kill()
        self.process.join()


def _run(main: Callable[..., None], pipe: Pipe, *arguments: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    with contextlib.suppress(EOFError, ConnectionError):
        main(pipe, *arguments)


def failure(error: Exception) -> Failed:
    if (message := explained(error)) or isinstance(error, CudaUnavailableError):
        return Failed(message or str(error))
    traceback.print_exception(error)
    return Failed(f"Unexpected {type(error).__name__}: {error}")


def stream(pipe: Pipe, function: str, cancellable: bool, *arguments: Any) -> None:
    """A child's `main` that sends what a function yields, and last a `Failed` or a `Finished`.

    The function is named as "module:function", so that only the child loads Taichi. A cancellable one is given a last
    argument, which says whether the parent wants it to stop.
    """
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that it cleans up
    try:
        for item in pkgutil.resolve_name(function)(*arguments, *[pipe.poll] * cancellable):
            pipe.send(item)
        pipe.send(Finished())
    except ConnectionError:
        raise
    except Exception as error:
        pipe.send(failure(error))
