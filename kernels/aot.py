"""Running kernels that were compiled ahead of time, through the C interface that comes with Taichi."""

import ctypes
import os
import platform
from ctypes import c_char_p, c_size_t, c_uint32, c_uint64, c_void_p
from functools import cache
from typing import Any

import numpy as np
import taichi as ti

from simloupe.kernels import device, internals, subnormals

# From taichi_core.h. A TiArgument is 40 words: its type, and then from the third its value. An array's value is its
# memory, a count of dimensions and 16 sizes, the same for its elements, and their type.
_ARCHES = {"cuda": 3, "x86_64": 4, "AMD64": 4, "arm64": 5}
_WORDS, _VALUE, _DIMENSIONS, _ELEMENT_TYPE = 40, 2, 4, 38
_INTEGER, _REAL, _ARRAY = range(3)
_ELEMENT_TYPES = {"float32": 1, "float64": 2, "int32": 5, "uint32": 10}


class Runtime:
    """A second runtime beside Taichi's own, on the same device. It works on the first one's arrays."""

    def __init__(self) -> None:
        folder, backend = internals.LIBRARIES, device.current().backend
        os.environ["TI_LIB_DIR"] = str(folder / "runtime")
        (path,) = (path for path in folder.glob("c_api/*/*taichi_c_api.*") if path.suffix != ".lib")
        self._library = ctypes.CDLL(str(path))
        self._library.ti_launch_kernel.argtypes = (c_void_p, c_void_p, c_uint32, c_void_p)
        arch = _ARCHES["cuda" if backend == "cuda" else platform.machine()]
        self._handle = subnormals.flushed(self._made, "create_runtime", arch, 0)  # its threads inherit that
        self._import, self._memories = f"import_{backend}_memory", dict[tuple[int, int], int]()

    @staticmethod
    @cache
    def shared() -> "Runtime":
        return Runtime()

    def loaded(self, folder: str, kernels: list[tuple[Any, tuple[Any, ...]]]) -> list["LoadedKernel"]:
        """Each is given with its signature, and was exported under its number."""
        module = self._made("load_aot_module", self._handle, c_char_p(os.fsencode(folder)))
        handles = [self._made("get_aot_module_kernel", module, b"%d" % number) for number in range(len(kernels))]
        return [LoadedKernel(self, handle, *kernel) for handle, kernel in zip(handles, kernels, strict=True)]

    def memory(self, address: int, size: int) -> int:
        if (address, size) not in self._memories:
            made = self._made(self._import, self._handle, c_void_p(address), c_size_t(size))
            self._memories[address, size] = int(made.value or 0)
        return self._memories[address, size]

    def launch(self, kernel: c_void_p, arguments: Any) -> None:
        subnormals.flushed(self._library.ti_launch_kernel, self._handle, kernel, len(arguments), arguments.ctypes.data)
        self._raise_any_error()

    def _made(self, name: str, *arguments: Any) -> c_void_p:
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


class LoadedKernel:
    """Each number in a struct or a vector is an argument of its own."""

    def __init__(self, runtime: Runtime, handle: c_void_p, kernel: Any, signature: tuple[Any, ...]) -> None:
        self._runtime, self._handle = runtime, handle
        flat = list(internals.flat_parameters(kernel))
        self._arguments = np.zeros((len(flat), _WORDS), np.uint32)
        self._arrays = [(slot, at) for slot, (at, _, kind) in enumerate(flat) if kind is None]
        self._numbers = []
        for kind, code, dtype in ((ti.f32, _REAL, np.float32), (ti.i32, _INTEGER, np.int32)):
            slots = [slot for slot, (_, _, own) in enumerate(flat) if own is not None and own == kind]
            self._arguments[slots, 0] = code
            self._numbers.append((self._arguments.view(dtype)[:, _VALUE], slots, [flat[slot][:2] for slot in slots]))
        assert len(self._arrays) + sum(len(slots) for _, slots, _ in self._numbers) == len(flat), "32 bits at most"
        for slot, at in self._arrays:
            self._arguments[slot, [0, _DIMENSIONS, _ELEMENT_TYPE]] = _ARRAY, 1, _ELEMENT_TYPES[signature[at].name]
            self._arguments.view(np.uint64)[slot, _VALUE // 2] = runtime.memory(0, 0)
        runtime.launch(handle, self._arguments)  # over no threads

    def launch(self, arguments: tuple[Any, ...]) -> None:
        for column, slots, paths in self._numbers:
            values = []
            for at, keys in paths:
                value = arguments[at]
                for key in keys:
                    value = value[key]
                values.append(value)
            column[slots] = values
        for slot, at in self._arrays:
            array = arguments[at]
            memory = self._runtime.memory(array.address, array.size * array.dtype.itemsize)
            self._arguments[slot, _VALUE : _DIMENSIONS + 2] = memory & 0xFFFFFFFF, memory >> 32, 1, array.size
        self._runtime.launch(self._handle, self._arguments)
