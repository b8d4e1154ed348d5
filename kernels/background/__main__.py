"""The process that compiles. It works in the folder that its results are to be in."""

import contextlib
import pickle
import pkgutil
import sys

from simloupe.kernels import device
from simloupe.kernels.background import on_cpu, on_cuda
from simloupe.kernels.tiers import TIERS

with contextlib.suppress(KeyboardInterrupt):
    running, calls = pickle.load(sys.stdin.buffer)
    device.start(running.backend, running.threads, print_kernel_asm=running.is_cuda)
    kernels = [(pkgutil.resolve_name(name), TIERS[tier], arguments) for name, tier, arguments in calls]
    (on_cuda if running.is_cuda else on_cpu).export(kernels)
