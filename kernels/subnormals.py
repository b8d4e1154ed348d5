"""The CPU's kernels flush subnormal results to zero, whichever thread runs them, and nothing else does.

It is a mode of each thread. `ti.init` sets it on its caller, where it would change NumPy's results. Taichi's own
threads get it only where a new thread inherits it, which it does not on Windows. And the serial parts of a kernel run
on the thread that launches it.
"""

import ctypes
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

_libc = ctypes.PyDLL("ucrtbase" if sys.platform == "win32" else None)  # too brief to give up the GIL for
_Environment = ctypes.c_uint64 * 8  # room for any system's fenv_t
_pause = ctypes.CDLL("kernel32").Sleep if sys.platform == "win32" else _libc.usleep
INHERITED = sys.platform == "linux"  # by a new thread. Setting it costs a tenth of a second, so it is spared there
usual, flushing = _Environment(), _Environment()
_libc.fegetenv(flushing)  # until it is learnt


class Addresses(NamedTuple):
    """What a kernel needs to set the mode of the thread that runs it. They hold only in this process."""

    setter: int
    pause: int
    environment: int


def addresses(environment: ctypes.Array[Any]) -> Addresses:
    return Addresses(*(ctypes.cast(one, ctypes.c_void_p).value or 0 for one in (_libc.fesetenv, _pause, environment)))


@contextmanager
def learnt_from_taichi() -> Iterator[None]:
    """Goes round `ti.init`, which knows how to set the mode on each processor."""
    _libc.fegetenv(usual)
    try:
        yield
        _libc.fegetenv(flushing)
    finally:
        _libc.fesetenv(usual)


def flushed(launch: Callable[..., Any], *arguments: Any) -> Any:
    _libc.fegetenv(before := _Environment())
    _libc.fesetenv(flushing)
    try:
        return launch(*arguments)
    finally:
        _libc.fesetenv(before)
