"""A spawned process with a pipe to it."""

import contextlib
import multiprocessing
import pickle
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, TypeAlias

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


def send_in_place(pipe: Pipe, message: object) -> None:
    """`send` would hold the GIL while it copied a message's arrays, which takes long for a million bodies."""
    arrays: list[pickle.PickleBuffer] = []
    pipe.send((pickle.dumps(message, pickle.HIGHEST_PROTOCOL, buffer_callback=arrays.append), len(arrays)))
    for array in arrays:
        pipe.send_bytes(array.raw())


def received(pipe: Pipe) -> Any:
    """What `send_in_place` has sent."""
    pickled, arrays = pipe.recv()
    return pickle.loads(pickled, buffers=[bytearray(pipe.recv_bytes()) for _ in range(arrays)])


def _run(main: Callable[..., None], pipe: Pipe, *arguments: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    with contextlib.suppress(EOFError, ConnectionError):
        main(pipe, *arguments)
