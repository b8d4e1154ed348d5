"""Starting the worker. This imports little, so that the worker can load Taichi while the window loads Qt."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from simloupe.engine.child import Child, Pipe
from simloupe.engine.ring import Ring


class Worker(NamedTuple):
    """A worker process, with the memory that it paints into."""

    ring: Ring
    child: Child


@contextmanager
def loading() -> Iterator[None]:
    """What is made in here lasts, so the garbage collector leaves it alone: going through it would be a stall."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def spawn_worker(ring: Ring, backend: str) -> Child:
    return Child(_serve, ring, backend)


@contextmanager
def started(backend: str) -> Iterator[Worker]:
    ring = Ring()
    child = spawn_worker(ring, backend)
    try:
        yield Worker(ring, child)
    finally:
        child.end(0)


def _serve(pipe: Pipe, ring: Ring, backend: str) -> None:
    with loading():
        from simloupe.engine.worker import serve
    serve(pipe, ring, backend)
