"""Flat arrays in device memory. They are Taichi ndarrays, which unlike fields are freed and never force a recompile."""

import ctypes
import gc
import math
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from simloupe.kernels import device, driver, internals, stopwatch, timing
from simloupe.kernels.device import MEMORY_CAP
from simloupe.kernels.ptx.arguments import ALIGNMENT

# The collector may drop an array on any thread, but freeing it off the device's thread aborts the process. So a
# dropped array waits here until the next one is made.
_dropped: list[Any] = []
_alive: "weakref.WeakSet[DeviceArray]" = weakref.WeakSet()


def bytes_in_use() -> int:
    return sum(array.size * array.dtype.itemsize for array in _alive)


def _check_room(size: int) -> None:
    """Running out of what Taichi has reserved would end the whole context, so that is refused in good time."""
    cap, reserved = device.memory_cap(), device.current().reserved
    most = min(math.inf if cap is None else cap, reserved * device.USABLE or math.inf)
    if most < math.inf and bytes_in_use() + size > most:
        gc.collect()
        if bytes_in_use() + size <= most:
            return
        if cap is not None and bytes_in_use() + size > cap:
            raise MemoryError(f"Another {size / 1e6:,.1f} MB would pass the cap of {MEMORY_CAP}={cap // 10**6}.")
        raise MemoryError(
            f"Another {size / 1e6:,.1f} MB would pass the {most / 1e6:,.0f} MB that were reserved on this card, which "
            f"has no memory pools. Set {MEMORY_CAP} to reserve more, if the card has it free."
        )


class DeviceArray:
    """A flat array on the device.

    Starts as zeros. Copies go straight through the driver: Taichi's own compile a kernel and are slower.
    """

    def __init__(self, size: int, dtype: DTypeLike = np.float32) -> None:
        self.size = size
        self.dtype = np.dtype(dtype)
        self._on_cuda = device.current().is_cuda
        _check_room(size * self.dtype.itemsize)
        _dropped.clear()
        try:
            self.ndarray, self.address = internals.allocate(self.dtype.type, size)
        except RuntimeError as error:
            megabytes = size * self.dtype.itemsize / 1e6
            raise MemoryError(f"The device has no room for another {megabytes:,.0f} MB.") from error
        assert not self.address % ALIGNMENT
        _alive.add(self)
        weakref.finalize(self, _dropped.append, self.ndarray)

    @classmethod
    def of(cls, values: NDArray[Any]) -> "DeviceArray":
        array = cls(values.size, values.dtype)
        array.write(values)
        return array

    def at_least(self, size: int) -> "DeviceArray":
        """This array if it is large enough and not far too large, else a new one."""
        return self if size <= self.size <= 16 * size else DeviceArray(size, self.dtype)

    def write(self, values: NDArray[Any], first: int = 0) -> None:
        values = np.ascontiguousarray(values, self.dtype)
        copy = driver.copy_to_device if self._on_cuda else ctypes.memmove
        stopwatch.copied(copy, self._address_of(first, values.size), values.ctypes.data, values.nbytes)

    def copy_from(self, other: "DeviceArray") -> None:
        copy = driver.copy_on_device if self._on_cuda else ctypes.memmove
        given = self.address, other._address_of(0, self.size), self.size * self.dtype.itemsize
        stopwatch.queued(timing.COPIES, partial(copy, *given))

    def read(self, count: int | None = None, first: int = 0) -> NDArray[Any]:
        values = np.empty(self.size - first if count is None else count, self.dtype)
        self.read_into(values, first)
        return values

    def read_into(self, values: NDArray[Any], first: int = 0) -> None:
        if not values.flags.c_contiguous:
            raise ValueError("The destination must be contiguous.")
        copy = driver.copy_to_host if self._on_cuda else ctypes.memmove
        source = self._address_of(first, values.nbytes // self.dtype.itemsize)
        stopwatch.copied(copy, values.ctypes.data, source, values.nbytes)

    def _address_of(self, first: int, count: int) -> int:
        if not 0 <= first <= first + count <= self.size:
            raise IndexError(f"Cells {first} to {first + count} are outside an array of {self.size}.")
        return self.address + first * self.dtype.itemsize


@contextmanager
def pinned(memory: NDArray[Any]) -> Iterator[None]:
    """Page-locks host memory if the driver will, which makes copies from a card about five times quicker.

    It refuses under a low limit on locked memory, and for memory that is backed by a file on a disk.
    """
    with ExitStack() as undo:
        if device.current().is_cuda:
            with suppress(RuntimeError):
                driver.pin(memory.ctypes.data, memory.nbytes)
                undo.callback(driver.unpin, memory.ctypes.data)
        yield
