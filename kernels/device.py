"""Starting Taichi, once in a process, on CUDA or the CPU."""

import contextlib
import ctypes
import io
import os
import platform
from dataclasses import dataclass
from typing import Any

import numpy as np
import taichi as ti

from simloupe.kernels import driver, internals, subnormals
from simloupe.kernels.annotations import Array, Int, Static

MEMORY_CAP = "SIMLOUPE_DEVICE_MB"
USABLE = 0.9  # of a reservation. Taichi needs some, and leaves gaps
_LONGEST_WAIT = 100_000  # pauses, or several seconds


@dataclass(frozen=True)
class Device:
    """The back end that this process runs on."""

    backend: str
    name: str
    threads: int
    quick_float64: bool = True
    reserved: int = 0  # bytes, on a card without memory pools. Every array must then fit in them
    has_a_watchdog: bool = False

    @property
    def is_cuda(self) -> bool:
        return self.backend == "cuda"


_running: Device | None = None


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


def memory_cap() -> int | None:
    """In bytes."""
    return int(cap) * 10**6 if (cap := os.environ.get(MEMORY_CAP, "")).isdecimal() else None


def _reservation() -> int:
    """Half of what is free leaves room for the next process, such as an export beside the window."""
    if driver.has_memory_pools():
        return 0
    free, cap = driver.free_bytes(), memory_cap()
    return int(free / 2 if cap is None else min(max(cap / USABLE, 2**28), free * USABLE))


def _find(backend: str, threads: int) -> Device:
    if cards := driver.cards_for(backend):
        quick_float64 = driver.float64_slowdown() <= 4
        return Device("cuda", cards[0], threads, quick_float64, _reservation(), driver.has_a_watchdog())
    return Device("cpu", f"{platform.machine()}, {threads} thread{'s' * (threads > 1)}", threads)


def _initialise(device: Device, options: dict[str, Any]) -> Device:
    # One fixed share of a loop for each thread would leave cores idle.
    options = {"cpu_max_num_threads": device.threads, "make_cpu_multithreading_loop": False} | options
    if device.reserved and not options.keys() & {"device_memory_GB", "device_memory_fraction"}:
        options["device_memory_GB"] = device.reserved / 2**30
    with subnormals.learnt_from_taichi(), contextlib.redirect_stdout(io.StringIO()):  # Taichi prints a greeting
        ti.init(
            arch=ti.cuda if device.is_cuda else ti.cpu,
            enable_fallback=False,
            log_level=ti.CRITICAL,  # its log goes to standard output, and errors are raised as well
            unrolling_limit=0,  # lanes are unrolled on purpose
            **options,
        )
    if not (device.is_cuda or subnormals.INHERITED):
        set_on_each_thread(subnormals.flushing)
    return device


@ti.kernel
def on_each_thread(addresses: Static, threads: Int, arrived: Array):  # type: ignore[no-untyped-def]
    """Each turn waits for the others, so no thread can take two."""
    ti.loop_config(block_dim=1)
    for _ in range(threads):
        internals.call_at(addresses.setter, ti.u64(addresses.environment))
        count, looks = ti.atomic_add(arrived[0], 1) + 1, 0
        while count < threads and looks < _LONGEST_WAIT:
            internals.call_at(addresses.pause, ti.u64(1))
            count, looks = ti.atomic_add(arrived[0], arrived[1]), looks + 1  # a plain read might be hoisted


def working_threads() -> int:
    """Taichi leaves any others idle."""
    return min(internals.cpu_threads(), _usable_cores())


def set_on_each_thread(environment: ctypes.Array[Any]) -> None:
    """Gives all of Taichi's threads a floating-point environment."""
    with internals.uncached():
        on_each_thread(subnormals.addresses(environment), working_threads(), np.zeros(2, np.int32))
