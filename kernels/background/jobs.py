"""Asking for kernels, and launching those that have come."""

import atexit
import contextlib
import logging
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from functools import partial
from typing import Any

from simloupe.kernels import device, stopwatch, subnormals
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.background import on_cpu, on_cuda
from simloupe.kernels.launch import launcher_of
from simloupe.kernels.ptx.loaded import LoadedKernel
from simloupe.kernels.tiers import Tier

_SECONDS_TO_GATHER = 0.2  # a frame's kernels are compiled together
_Variant = tuple[Any, str, tuple[Any, ...]]  # a kernel, a tier's name and a signature
# None for one that has been asked for, and is not ready or has failed.
_loaded: dict[_Variant, on_cpu.LoadedKernel | LoadedKernel | None] = {}
_loading = threading.Lock()  # the CPU's second runtime serves one thread at a time
_job: "_Job | None" = None


def launched(tier: Tier, kernel: Any, arguments: tuple[Any, ...], wanted: bool = True) -> bool:
    """Launches a kernel if it is ready. One that is `wanted` soon will be, unless another first argument is."""
    global _job
    launcher = launcher_of(kernel)
    variant = (kernel, tier.name, launcher.signature(arguments))
    if (ready := _loaded.get(variant)) and _loading.acquire(blocking=False):
        try:
            stopwatch.queued(launcher.name, partial(ready.launch, arguments), partial(launcher.cost, arguments))
        finally:
            _loading.release()
        return True
    if wanted and variant not in _loaded:
        if not (_job and _job.is_alive()):
            _job = _Job(arguments[0])
        if _job.subject == arguments[0]:
            _job.add(variant, arguments)
        else:
            _job.cancel()
    return False


class _Job(threading.Thread):
    """Some kernels with the same first argument. One that comes too late is asked for again at its next launch."""

    def __init__(self, subject: Any) -> None:
        super().__init__(daemon=True)
        self.subject, self._examples = subject, dict[_Variant, tuple[Any, ...]]()
        self._gathering, self._cancelled, self._guard = True, threading.Event(), threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self.start()

    def add(self, variant: _Variant, arguments: tuple[Any, ...]) -> None:
        with self._guard:
            if self._gathering:
                example = [one.dtype if isinstance(one, DeviceArray) else one for one in arguments[:-1]]
                self._examples[variant], _loaded[variant] = (*example, (0, 0)), None

    def cancel(self) -> None:
        with self._guard:
            self._cancelled.set()
            if self._process:
                self._process.kill()

    def run(self) -> None:
        self._cancelled.wait(_SECONDS_TO_GATHER)
        try:
            with tempfile.TemporaryDirectory() as folder:
                self._compile(folder)
                if not self._cancelled.is_set():
                    self._load(folder)
                    return
        except (OSError, RuntimeError) as error:  # as on a full card. The caller's other kernel goes on serving
            logging.getLogger(__name__).warning("Compiling in the background failed, so frames stay slower: %s", error)
            return
        for variant in self._examples:
            del _loaded[variant]

    def _compile(self, folder: str) -> None:
        with self._guard:
            self._gathering = False
            if self._cancelled.is_set():
                return
            command, pipe = [sys.executable, "-m", str(__package__)], subprocess.PIPE
            paths = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}  # it starts in another folder
            streams: Any = {"stdin": pipe, "stdout": pipe, "stderr": subprocess.STDOUT}
            self._process = subprocess.Popen(command, cwd=folder, env=os.environ | paths, **streams)
        said = b""
        calls = [(f"{one.__module__}:{one.__name__}", tier, given) for (one, tier, _), given in self._examples.items()]
        flushing = None if subnormals.INHERITED else subnormals.addresses(subnormals.flushing)
        with contextlib.suppress(BrokenPipeError), self._process as process:
            assert process.stdin and process.stdout
            pickle.dump((device.current(), folder, calls, flushing), process.stdin)
            process.stdin.flush()
            said = process.stdout.read()
        if (status := self._process.wait()) and not self._cancelled.is_set():
            raise RuntimeError(said.decode(errors="replace").strip().rpartition("\n")[2] or f"status {status}")

    def _load(self, folder: str) -> None:
        kernels = [(kernel, example) for (kernel, *_), example in self._examples.items()]
        with _loading:
            ready = on_cuda.load(folder, kernels) if device.on_cuda() else on_cpu.load(folder, kernels)
            _loaded.update(zip(self._examples, ready, strict=True))


@atexit.register
def stop() -> None:
    """Ends the job that is under way. A process must not end while one of its threads is inside LLVM."""
    if _job:
        _job.cancel()
        _job.join()
