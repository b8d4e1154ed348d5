"""How a child process reports what became of its work."""

import pkgutil
import signal
import sys
import traceback
from typing import Any

from simloupe.engine.child import Pipe
from simloupe.engine.messages import Failed, Finished
from simloupe.kernels.driver import CudaUnavailableError
from simloupe.scenes.errors import explained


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
