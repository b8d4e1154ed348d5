"""Starting Taichi, once in a process, on CUDA or the CPU."""

import contextlib
import ctypes
import io
import os
import platform
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import taichi as ti

from simloupe.kernels import driver


@dataclass(frozen=True)
class Device:
    backend: str
    name: str
    threads: int
    quick_float64: bool = True

    @property
    def is_cuda(self) -> bool:
        return self.backend == "cuda"

    def slices(self, items: int, steps_each: float) -> Iterator[tuple[int, int]]:
        """Cuts work into ranges of about a tenth of a second, between which it can be dropped."""
        steps = 5e10 if self.is_cuda else 1e8 * self.threads
        size = max(int(steps / steps_each), 65536 if self.is_cuda else 64 * self.threads)
        for first in range(0, items, size):
            yield first, min(first + size, items)


_running: Device | None = None
_libc = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
_taichis_environment = ctypes.create_string_buffer(64)


def start(backend: str = "auto", threads: int | None = None, **options: Any) -> Device:
    """Starts a back end, or returns the one that runs. Taichi corrupts memory if it is started twice.

    `options` are for `ti.init`.
    """
    global _running
    if _running is None:
        _running = _initialise(_find(backend, threads or _usable_cores()), options)
    elif backend not in ("auto", _running.backend):
        if backend == "cuda":
            driver.cards()
        raise ValueError(f"This process already runs on {_running.backend}; use another process for {backend}.")
    return _running


def current() -> Device:
    return _running or start()


def on_cuda() -> bool:
    return current().is_cuda


def synchronise() -> None:
    if current().is_cuda:  # a CPU kernel has finished when its launch returns
        driver.synchronise()


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _find(backend: str, threads: int) -> Device:
    if backend != "cpu":
        try:
            return Device("cuda", driver.cards()[0], threads, driver.float64_slowdown() <= 4)
        except driver.CudaUnavailableError:
            if backend == "cuda":
                raise
    return Device("cpu", f"{platform.machine()}, {threads} thread{'s' * (threads > 1)}", threads)


def _initialise(device: Device, options: dict[str, Any]) -> Device:
    # One fixed share of a loop for each thread would leave cores idle.
    options = {"cpu_max_num_threads": device.threads, "make_cpu_multithreading_loop": False} | options
    with _float_environment_kept(), contextlib.redirect_stdout(io.StringIO()):  # Taichi prints a greeting
        ti.init(
            arch=ti.cuda if device.is_cuda else ti.cpu,
            enable_fallback=False,
            log_level=ti.CRITICAL,  # its log goes to standard output, and errors are raised as well
            unrolling_limit=0,  # lanes are unrolled on purpose
            **options,
        )
        _libc.fegetenv(_taichis_environment)
    return device


@contextlib.contextmanager
def _float_environment_kept() -> Iterator[None]:
    """ti.init makes the calling thread flush subnormals to zero, which would change the caller's NumPy results."""
    environment = ctypes.create_string_buffer(64)
    _libc.fegetenv(environment)
    try:
        yield
    finally:
        _libc.fesetenv(environment)


@contextlib.contextmanager
def flushing_subnormals() -> Iterator[None]:
    """As the threads that run kernels do."""
    with _float_environment_kept():
        _libc.fesetenv(_taichis_environment)
        yield
