"""How a kernel's work is spread over threads, on each back end."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import taichi as ti

from simloupe.kernels.device import on_cuda


class LaunchShape(NamedTuple):
    """How work is split among lanes and blocks. It changes a kernel's speed and never its result."""

    lanes: int  # independent items in one thread; on the CPU, LLVM turns 8 or more into vector instructions
    block: int  # threads in a CUDA block, or in one task of the CPU's pool


_forced_shape: LaunchShape | None = None


def shape_for(*, cuda: LaunchShape, cpu: LaunchShape) -> LaunchShape:
    return _forced_shape or (cuda if on_cuda() else cpu)


@ti.func
def together() -> None:
    """Waits for the rest of a team: one block on CUDA, and one thread on the CPU."""
    if ti.static(on_cuda()):
        ti.simt.block.sync()


@contextmanager
def forced(shape: LaunchShape) -> Iterator[None]:
    """Launches every simulation kernel in one shape: for tuning, and for showing that results do not depend on it."""
    global _forced_shape
    _forced_shape = shape
    try:
        yield
    finally:
        _forced_shape = None
