"""How a kernel's work is spread over threads, on each back end."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from simloupe.kernels import device
from simloupe.kernels.annotations import Value, traced

_PAST_ANY_ITEM = 1 << 27


class Shape(NamedTuple):
    """How work is spread over threads. It changes a kernel's speed and never its result."""

    lanes: int  # independent items in one thread; on the CPU, LLVM turns 8 or more into vector instructions
    block: int  # threads in a CUDA block, or in one task of the CPU's pool
    blocks: int = 8192  # on CUDA, for a loop over `threads`


_forced_shape: Shape | None = None


def shape_for(*, cuda: Shape, cpu: Shape) -> Shape:
    return _forced_shape or (cuda if device.current().is_cuda else cpu)


@traced
def threads(shape: Shape, items: Value) -> Value:
    """The length of a kernel's loop, whose threads then go through the items by `stride`.

    On CUDA it is fixed, since Taichi spends a whole launch on working out any other length.
    """
    return shape.blocks * shape.block if device.current().is_cuda else items


@traced
def stride(shape: Shape) -> int:
    return shape.blocks * shape.block if device.current().is_cuda else _PAST_ANY_ITEM


@contextmanager
def forced(shape: Shape) -> Iterator[None]:
    """Launches every simulation kernel in one shape: for tuning, and for showing that results do not depend on it."""
    global _forced_shape
    _forced_shape = shape
    try:
        yield
    finally:
        _forced_shape = None
