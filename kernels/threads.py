"""How a kernel's work is spread over threads, on each back end."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import taichi as ti

from simloupe.kernels.annotations import Static, Value
from simloupe.kernels.device import on_cuda

_PAST_ANY_ITEM = 1 << 27


class LaunchShape(NamedTuple):
    """How work is split among lanes and blocks. It changes a kernel's speed and never its result."""

    lanes: int  # independent items in one thread; on the CPU, LLVM turns 8 or more into vector instructions
    block: int  # threads in a CUDA block, or in one task of the CPU's pool
    blocks: int = 8192  # on CUDA, for a loop over `threads`

    @property
    def stride(self) -> int:
        return self.blocks * self.block if on_cuda() else _PAST_ANY_ITEM


_forced_shape: LaunchShape | None = None


def shape_for(*, cuda: LaunchShape, cpu: LaunchShape) -> LaunchShape:
    return _forced_shape or (cuda if on_cuda() else cpu)


@ti.func
def threads(shape: Static, items: Static) -> Value:
    """The length of a kernel's loop, whose threads then go through the items by `shape.stride`.

    On CUDA it is fixed, since Taichi spends a whole launch on working out any other length.
    """
    return shape.stride if ti.static(on_cuda()) else items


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
