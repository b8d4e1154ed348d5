"""A kernel that the driver has loaded from PTX."""

import struct
from functools import cache
from typing import Any

import numpy as np

from simloupe.kernels import driver, internals
from simloupe.kernels.ptx.arguments import SCRATCH_IN_THE_RUNTIME, by_value
from simloupe.kernels.ptx.bounds import Bounds
from simloupe.kernels.ptx.tasks import put_together, taken_apart

_SCRATCH_BYTES = 1 << 20  # as in Taichi
_WRAPPED = {"I": 2**32, "Q": 2**64}  # a whole number of either sign, as C would convert it


@cache
def _scratch() -> int:
    return driver.allocate(_SCRATCH_BYTES)


@cache
def _runtime() -> int:
    """Stands in for Taichi's. Any other address in it is null, so a kernel that needs the real one fails."""
    words = np.zeros(2 * SCRATCH_IN_THE_RUNTIME // 8, np.uint64)
    words[SCRATCH_IN_THE_RUNTIME // 8] = _scratch()
    driver.copy_to_device(address := driver.allocate(words.nbytes), words.ctypes.data, words.nbytes)
    return address


def _offsets_of_addresses(notation: str) -> list[int]:
    ends = [at + len(internals.ARRAY) for at in range(len(notation)) if notation.startswith(internals.ARRAY, at)]
    return [struct.calcsize(notation[:end]) - 8 for end in ends]


class LoadedKernel:
    """One variant of a `ti.kernel`, which the driver launches."""

    def __init__(self, ptx: str, kernel: Any) -> None:
        notation, self._leaves = internals.layout_of(kernel)
        self._pack, size = struct.Struct(notation + "Q").pack, struct.calcsize(notation + "0Q")
        rest, tasks = taken_apart(ptx)
        rewritten = [one for task in tasks if (one := by_value(task, size, _offsets_of_addresses(notation)))]
        self.takes_values = len(rewritten) == len(tasks)  # or else its arguments must be copied to the card
        self._bounds = Bounds(rewritten if self.takes_values else tasks, size, internals.saturating_blocks())
        module = driver.load_module(put_together(rest, self._bounds.launched).encode())
        self._tasks = [(driver.function_of(module, task.name.encode()), task.block) for task in self._bounds.launched]
        self._address, self._copied = 0 if self.takes_values else driver.allocate(size + 8), b""

    def launch(self, arguments: tuple[Any, ...]) -> None:
        for task in self.prepared(arguments):
            driver.launch(*task)

    def prepared(self, arguments: tuple[Any, ...]) -> list[driver.Launch]:
        """They serve any number of times, if it `takes_values`."""
        given = self._packed(arguments)
        bounds, grids = self._bounds(given)
        if not self.takes_values:
            if given != self._copied:
                driver.queue_copy_to_device(self._address, given)
            self._copied, given = given, struct.pack("4Q", self._address, _runtime(), 0, 0)
        return [(task, blocks, block, given + bounds) for (task, block), blocks in zip(self._tasks, grids, strict=True)]

    def _packed(self, arguments: tuple[Any, ...]) -> bytes:
        values: list[float] = []
        for at, keys, kind in self._leaves:
            value = arguments[at]
            for key in keys:
                value = value[key]
            if kind is internals.ARRAY:
                values += value.size, value.address
            else:
                values.append(int(value) % _WRAPPED[kind] if kind in _WRAPPED else value)
        return self._pack(*values, _scratch())
