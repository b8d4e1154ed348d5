"""Compiling kernels while others run.

Taichi holds the GIL as it compiles. So another process compiles ahead of time, and a thread loads the result through
Taichi's C interface, whose calls release the GIL. Such a kernel's last argument is a span of threads, and an empty span
must do nothing: machine code is made during a first launch.
"""

import atexit
import contextlib
import pickle
import pkgutil
import subprocess
import sys
import tempfile
import threading
from time import perf_counter
from typing import Any, NamedTuple

from simloupe.kernels import device, internals, timing
from simloupe.kernels.aot import LoadedKernel, Runtime
from simloupe.kernels.launch import launcher_of
from simloupe.kernels.tiers import TIERS, Tier

_SECONDS_TO_GATHER = 0.2  # a frame's kernels are compiled together


class _Variant(NamedTuple):
    kernel: str
    tier: str
    arguments: tuple[Any, ...]  # the static ones, the types of arrays, and None for the rest


_loaded: dict[_Variant, LoadedKernel | None] = {}  # None if it has been asked for, and is not ready or has failed
_loading = threading.Lock()  # the C interface serves one thread at a time
_job: "_Job | None" = None


def launched(tier: Tier, kernel: Any, arguments: tuple[Any, ...], wanted: bool = True) -> bool:
    """Launches a kernel if it is ready. One that is `wanted` soon will be, unless another first argument is."""
    global _job
    launcher, began = launcher_of(kernel), perf_counter()
    variant = _Variant(f"{kernel.__module__}:{kernel.__name__}", tier.name, launcher.signature(arguments))
    if (ready := _loaded.get(variant)) and _loading.acquire(blocking=False):
        try:
            ready.launch(arguments)
        finally:
            _loading.release()
        if timing.active:
            device.synchronise()
            timing.active.add(launcher.name, began, *launcher.cost(arguments))
        return True
    if wanted and variant not in _loaded:
        if _job and _job.is_alive() and _job.variants[0].arguments[0] != arguments[0]:
            _job.cancel()
        if not (_job and _job.is_alive()):
            _job = _Job(variant)
        _job.add(variant)
    return False


class _Job(threading.Thread):
    def __init__(self, first: _Variant) -> None:
        super().__init__(daemon=True)
        self.variants, self._gathering, self._cancelled = [first], True, threading.Event()
        self._guard = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        _loaded[first] = None
        self.start()

    def add(self, variant: _Variant) -> None:
        """One that comes too late is asked for again at its next launch."""
        with self._guard:
            if self._gathering and variant not in _loaded:
                self.variants.append(variant)
                _loaded[variant] = None

    def cancel(self) -> None:
        with self._guard:
            self._gathering = False
            self._cancelled.set()
            if self._process:
                self._process.kill()

    def run(self) -> None:
        self._cancelled.wait(_SECONDS_TO_GATHER)
        with tempfile.TemporaryDirectory() as folder:
            if self._compiled(folder):
                with _loading:
                    kernels = [(pkgutil.resolve_name(one.kernel), one.arguments) for one in self.variants]
                    _loaded.update(zip(self.variants, Runtime.shared().loaded(folder, kernels), strict=True))
            elif self._cancelled.is_set():
                for variant in self.variants:
                    del _loaded[variant]

    def _compiled(self, folder: str) -> bool:
        """If it fails, as it may on a full card, the caller's other kernel goes on serving."""
        with self._guard:
            self._gathering = False
            if self._cancelled.is_set():
                return False
            command, quiet = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet)
        running = device.current()
        self._process.communicate(
            pickle.dumps((running.backend, running.threads, folder, list(map(tuple, self.variants))))
        )
        return self._process.returncode == 0 and not self._cancelled.is_set()


@atexit.register
def stop() -> None:
    """Ends the job that is under way. A process must not end while one of its threads is inside LLVM."""
    if _job:
        _job.cancel()
        _job.join()


def _compile(backend: str, threads: int, folder: str, variants: list[tuple[str, str, tuple[Any, ...]]]) -> None:
    device.start(backend, threads)
    with internals.exporting(folder) as export:
        for number, (name, tier, arguments) in enumerate(variants):
            launcher = launcher_of(kernel := pkgutil.resolve_name(name))
            with TIERS[tier].applied(launcher.simplified):
                export(str(number), kernel, launcher.stand_ins(arguments))


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        _compile(*pickle.load(sys.stdin.buffer))
