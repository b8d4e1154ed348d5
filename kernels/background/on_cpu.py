"""Kernels as Taichi's ahead-of-time modules, which the C interface that comes with it loads and launches."""

import ctypes
import os
import platform
from ctypes import c_char_p, c_size_t, c_uint32, c_uint64, c_void_p
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from simloupe.kernels import device, internals, subnormals
from simloupe.kernels.launch import launcher_of
from simloupe.kernels.tiers import EXACT, Tier

# From taichi_core.h. A TiArgument is 40 words: its type, and then from the third its value. An array's value is its
# memory, a count of dimensions and 16 sizes, the same for its elements, and their type.
_X64, _ARM64 = 4, 5
_WORDS, _VALUE, _DIMENSIONS, _ELEMENT_TYPE = 40, 2, 4, 38
_INTEGER, _REAL, _ARRAY = range(3)
_ELEMENT_TYPES = {"float32": 1, "float64": 2, "int32": 5, "uint32": 10}
_ARRIVED = np.zeros(2, np.int32)  # for `on_each_thread`. The runtime keeps its address


def export(kernels: list[tuple[Any, Tier, tuple[Any, ...]]], flushing: subnormals.Addresses | None) -> None:
    """`flushing` is of the process that will load them, if its new threads do not inherit that mode."""

    def add(name: str, kernel: Any, tier: Tier, arguments: tuple[Any, ...]) -> None:
        with tier.applied((launcher := launcher_of(kernel)).simplified):
            add_to_module(name, kernel, launcher.stand_ins(arguments))

    with internals.exporting(".") as add_to_module:
        for number, call in enumerate(kernels):
            add(str(number), *call)
        if flushing:
            with internals.uncached():
                add("on_each_thread", device.on_each_thread, EXACT, (flushing, 0, _ARRIVED.dtype))


def load(folder: str, kernels: list[tuple[Any, tuple[Any, ...]]]) -> list["LoadedKernel"]:
    runtime = _runtime()
    module = runtime.made("load_aot_module", runtime.handle, c_char_p(os.fsencode(folder)))
    if not subnormals.INHERITED:
        _flush_on_each_thread(runtime.made("get_aot_module_kernel", module, b"on_each_thread"))
    handles = [runtime.made("get_aot_module_kernel", module, b"%d" % number) for number in range(len(kernels))]
    return [LoadedKernel(handle, *kernel) for handle, kernel in zip(handles, kernels, strict=True)]


def _flush_on_each_thread(handle: c_void_p) -> None:
    """The second runtime has threads of its own. Only the main thread may make a device array, so NumPy's serves."""
    _ARRIVED.fill(0)
    arrived = SimpleNamespace(address=_ARRIVED.ctypes.data, size=_ARRIVED.size, dtype=_ARRIVED.dtype)
    kernel = LoadedKernel(handle, device.on_each_thread, (None, 0, _ARRIVED.dtype))
    kernel.launch((None, device.working_threads(), arrived))


class _Runtime:
    """A second Taichi runtime, beside Taichi's own. It works on the first one's arrays."""

    def __init__(self) -> None:
        os.environ["TI_LIB_DIR"] = str(internals.LIBRARIES / "runtime")
        found = (path for path in internals.LIBRARIES.glob("c_api/*/*taichi_c_api.*") if path.suffix != ".lib")
        self._library = ctypes.CDLL(str(next(found, "taichi_c_api")))
        self._library.ti_launch_kernel.argtypes = (c_void_p, c_void_p, c_uint32, c_void_p)
        arch = _ARM64 if platform.machine() == "arm64" else _X64
        create = partial(self.made, "create_runtime", arch, 0)
        self.handle = subnormals.flushed(create) if subnormals.INHERITED else create()
        self._memories: dict[tuple[int, int], int] = {}

    def memory(self, address: int, size: int) -> int:
        if (address, size) not in self._memories:
            made = self.made("import_cpu_memory", self.handle, c_void_p(address), c_size_t(size))
            self._memories[address, size] = int(made.value or 0)
        return self._memories[address, size]

    def launch(self, kernel: c_void_p, arguments: Any) -> None:
        subnormals.flushed(self._library.ti_launch_kernel, self.handle, kernel, len(arguments), arguments.ctypes.data)
        self._raise_any_error()

    def made(self, name: str, *arguments: Any) -> c_void_p:
        function = getattr(self._library, f"ti_{name}")
        function.restype = c_void_p
        made = c_void_p(function(*arguments))
        self._raise_any_error()
        return made

    def _raise_any_error(self) -> None:
        if self._library.ti_get_last_error(None, None):
            message = ctypes.create_string_buffer(1024)
            self._library.ti_get_last_error(ctypes.byref(c_uint64(len(message))), message)
            raise RuntimeError(f"Taichi's C interface failed: {message.value.decode()}")


_runtime = cache(_Runtime)


class LoadedKernel:
    """A kernel from an ahead-of-time module.

    Its arguments are kept in the C interface's layout, so that a launch only fills in their values.
    """

    def __init__(self, handle: c_void_p, kernel: Any, example: tuple[Any, ...]) -> None:
        self._handle, self._flat = handle, list(internals.flat_parameters(kernel))
        self._arguments = np.zeros((len(self._flat), _WORDS), np.uint32)
        self._columns = [kind and self._arguments.view(kind)[:, _VALUE] for *_, kind in self._flat]
        for slot, (at, _, kind) in enumerate(self._flat):
            self._arguments[slot, 0] = _ARRAY if kind is None else _REAL if kind is np.float32 else _INTEGER
            if kind is None:
                self._arguments[slot, _ELEMENT_TYPE] = _ELEMENT_TYPES[example[at].name]
                self._place(slot, 0, 0, 0)
        _runtime().launch(handle, self._arguments)  # over no threads: machine code is made at the first launch

    def _place(self, slot: int, address: int, size: int, item_size: int) -> None:
        memory = _runtime().memory(address, size * item_size)
        self._arguments[slot, _VALUE : _DIMENSIONS + 2] = memory & 0xFFFFFFFF, memory >> 32, 1, size

    def launch(self, arguments: tuple[Any, ...]) -> None:
        for slot, value in enumerate(internals.flat_arguments(self._flat, arguments)):
            if (column := self._columns[slot]) is None:
                self._place(slot, value.address, value.size, value.dtype.itemsize)
            else:
                column[slot] = value
        _runtime().launch(self._handle, self._arguments)
