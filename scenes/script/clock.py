"""Noticing that a script reads the clock, which no tier can make the same in another run."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

_CLOCKS = [f"{name}{unit}" for name in ("time", "perf_counter", "monotonic", "process_time") for unit in ("", "_ns")]


def readings_in(folder: Path) -> dict[str, None]:
    """From now on, the result gains each place where a file in the folder reads it."""
    places: dict[str, None] = {}

    def noticed(own: Callable[[], Any]) -> Callable[[], Any]:
        def read() -> Any:
            if (file := Path((caller := sys._getframe(1)).f_code.co_filename)).parent == folder:
                places[f"{file.name}, line {caller.f_lineno}"] = None
            return own()

        return read

    for name in _CLOCKS:
        setattr(time, name, noticed(getattr(time, name)))
    return places
