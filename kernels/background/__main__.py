"""The process that compiles. It works in the folder that its results are to be in."""

import contextlib
import os
import pickle
import pkgutil
import shutil
import sys
import threading

from simloupe.kernels import device
from simloupe.kernels.background import on_cpu, on_cuda
from simloupe.kernels.tiers import TIERS


def _end_with_the_parent(folder: str) -> None:
    """It holds standard input open until it has read all of standard output."""
    os.read(sys.stdin.fileno(), 1)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


with contextlib.suppress(KeyboardInterrupt):
    running, folder, calls, flushing = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_the_parent, args=(folder,), daemon=True).start()
    device.start(running.backend, running.threads)
    kernels = [(pkgutil.resolve_name(name), TIERS[tier], arguments) for name, tier, arguments in calls]
    if running.is_cuda:
        on_cuda.export(kernels)
    else:
        on_cpu.export(kernels, flushing)
