"""Kernels as the PTX that Taichi prints, which the driver loads and launches."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from simloupe.kernels import device, driver, internals
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.tiers import Tier

_ARRAY = np.dtype([("size", np.int32), ("address", np.uint64)], align=True)
_ENTRY = re.compile(rb"\.entry (\w+_kernel_(\d+)_\w+)\([^)]*\)\s*\.maxntid (\d+)")
_RUNTIME_WORDS, _SCRATCH_BYTES = 8192, 4096


def export(kernels: list[tuple[Any, Tier, tuple[Any, ...]]]) -> None:
    """Taichi prints a kernel at its first launch."""
    for number, (kernel, tier, arguments) in enumerate(kernels):
        tier.launch(kernel, *[DeviceArray(1, one) if isinstance(one, np.dtype) else one for one in arguments])
        device.synchronise()
        max(Path().glob("taichi_kernel_nvptx_*.ptx")).rename(f"{number}.ptx")


def load(folder: str, kernels: list[tuple[Any, tuple[Any, ...]]]) -> list["LoadedKernel"]:
    driver.share_context()
    return [LoadedKernel(Path(folder, f"{at}.ptx").read_bytes(), kernel) for at, (kernel, _) in enumerate(kernels)]


class LoadedKernel:
    """A kernel from PTX.

    Its tasks each take a context: the address of the arguments, and that of Taichi's runtime.

    All that they read in the runtime is the address of some scratch memory, so every word of ours holds that.
    """

    def __init__(self, ptx: bytes, kernel: Any) -> None:
        module, entries = driver.load_module(ptx), sorted(_ENTRY.findall(ptx), key=lambda entry: int(entry[1]))
        self._tasks = [(driver.function_of(module, name), int(block)) for name, _, block in entries]
        assert len(entries) == ptx.count(b".entry "), "each task states the size of its blocks"
        self._flat = list(internals.flat_parameters(kernel))
        fields = [(str(slot), _ARRAY if kind is None else kind) for slot, (*_, kind) in enumerate(self._flat)]
        self._arguments = np.zeros(1, np.dtype(fields, align=True))
        arguments, runtime, scratch = map(driver.allocate, (self._arguments.nbytes, 8 * _RUNTIME_WORDS, _SCRATCH_BYTES))
        words = np.full(_RUNTIME_WORDS, scratch, np.uint64)
        driver.copy_to_device(runtime, words.ctypes.data, words.nbytes)
        self._address, self._context = arguments, np.array([arguments, runtime, 0, 0], np.uint64)

    def launch(self, arguments: tuple[Any, ...]) -> None:
        values = internals.flat_arguments(self._flat, arguments)
        self._arguments[0] = tuple((one.size, one.address) if isinstance(one, DeviceArray) else one for one in values)
        driver.queue_copy_to_device(self._address, self._arguments.ctypes.data, self._arguments.nbytes)
        first, end = arguments[-1]
        for function, block in self._tasks:  # one whose block is a single thread reads the span
            blocks = max(-(-(end - first) // block), 1) if block > 1 else 1
            driver.launch(function, blocks, block, self._context.ctypes.data)
