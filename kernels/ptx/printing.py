"""Getting a kernel's PTX, which Taichi gives out only as a file in the current folder."""

import ctypes
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, contextmanager
from functools import cache
from pathlib import Path

_CLONE_FS = 0x200


@cache
def _thread_with_its_own_folder() -> ThreadPoolExecutor | None:
    """Other threads may be using relative paths. Only Linux has such a thread, and a container may forbid it."""
    thread = ThreadPoolExecutor(1)
    if sys.platform != "linux" or thread.submit(_libc().unshare, _CLONE_FS).result():
        return None
    thread.submit(os.chdir, os.sep).result()  # the present folder may be deleted
    return thread


def is_possible() -> bool:
    return _thread_with_its_own_folder() is not None


def printed_aside(print_ptx: Callable[[], None]) -> str:
    """Where `is_possible`. No other thread notices."""
    thread = _thread_with_its_own_folder()
    assert thread
    with _without_blank_lines():
        return thread.submit(printed_by, print_ptx).result()


def printed_by(print_ptx: Callable[[], None]) -> str:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        print_ptx()
        (printed,) = Path(folder).iterdir()
        return printed.read_text("ascii").partition("\0")[0]


@cache
def _libc() -> ctypes.CDLL:
    library = ctypes.CDLL("libc.so.6")  # Taichi binds to its `stdout`, and not to any copy in the interpreter
    library.fopen.restype = ctypes.c_void_p
    return library


@contextmanager
def _without_blank_lines() -> Iterator[None]:
    """Taichi prints two when the driver refuses. Swapping C's stream leaves Python's own output alone."""
    stream, nowhere = ctypes.c_void_p.in_dll(_libc(), "stdout"), _libc().fopen(os.fsencode(os.devnull), b"w")
    own, stream.value = stream.value, nowhere
    try:
        yield
    finally:
        stream.value = own
        _libc().fclose(ctypes.c_void_p(nowhere))
