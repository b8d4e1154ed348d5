"""The few CUDA driver calls that Taichi lacks: finding a card without starting, plain copies, pinned memory, launches.

Unlike Taichi's own calls, those that may wait release the GIL.
"""

import contextlib
import ctypes
import sys
import weakref
from collections.abc import Iterable
from functools import cache, partial

_HOST_REGISTER_PORTABLE = 1
_KERNEL_EXEC_TIMEOUT = 17
_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO = 87
_MEMORY_POOLS_SUPPORTED = 115


class CudaUnavailableError(RuntimeError):
    """CUDA was asked for and is not there."""


@cache
def _library(load: type[ctypes.CDLL] = ctypes.CDLL) -> ctypes.CDLL:
    return load("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")


def _error(name: str, status: int) -> RuntimeError:
    reason = ctypes.c_char_p()
    _library().cuGetErrorString(status, ctypes.byref(reason))
    return RuntimeError(f"{name}: {(reason.value or b'unknown error').decode()}")


def call(name: str, *arguments: object) -> None:
    if status := getattr(_library(), name)(*arguments):
        raise _error(name, status)


def cards() -> list[str]:
    """The names of the visible CUDA devices. There is at least one, or this raises with the cause and the fix."""
    try:
        call("cuInit", 0)
    except OSError:
        raise CudaUnavailableError(
            "CUDA is not available: no NVIDIA driver was found. Install one, or use --backend cpu."
        ) from None
    except RuntimeError as error:
        raise CudaUnavailableError(
            f"CUDA is not available ({error}). Check nvidia-smi and CUDA_VISIBLE_DEVICES, or use --backend cpu."
        ) from None
    count = ctypes.c_int()
    call("cuDeviceGetCount", ctypes.byref(count))
    names = [ctypes.create_string_buffer(256) for _ in range(count.value)]
    for ordinal, name in enumerate(names):
        call("cuDeviceGetName", name, len(name), ordinal)
    return [name.value.decode() for name in names]


def cards_for(backend: str) -> list[str]:
    """The cards that a choice of back end would use. There are none for the CPU, or for `auto` without CUDA."""
    try:
        return [] if backend == "cpu" else cards()
    except CudaUnavailableError:
        if backend == "cuda":
            raise
        return []


def _attribute(number: int) -> int:
    call("cuDeviceGetAttribute", ctypes.byref(value := ctypes.c_int()), number, 0)
    return value.value


def float64_slowdown() -> int:
    """How many times slower the first card is in float64: 2 for a data centre's, and 32 or 64 for a consumer's."""
    return _attribute(_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO)


def has_a_watchdog() -> bool:
    """Whether the first card ends a long launch, as one that drives a display does."""
    return bool(_attribute(_KERNEL_EXEC_TIMEOUT))


def has_memory_pools() -> bool:
    """Old cards, many virtual ones and Windows' TCC mode have none. A driver before CUDA 11.2 cannot even be asked."""
    supported = ctypes.c_int()
    with contextlib.suppress(RuntimeError):
        call("cuDeviceGetAttribute", ctypes.byref(supported), _MEMORY_POOLS_SUPPORTED, 0)
    return bool(supported.value)


def free_bytes() -> int:
    """Of the first card. It opens the context that Taichi goes on to use."""
    context, free, total = ctypes.c_void_p(), ctypes.c_size_t(), ctypes.c_size_t()
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)
    call("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
    return free.value


def copy_to_host(host: int, device: int, size: int) -> None:
    call("cuMemcpyDtoH_v2", ctypes.c_void_p(host), ctypes.c_uint64(device), ctypes.c_size_t(size))


def copy_to_device(device: int, host: int, size: int) -> None:
    call("cuMemcpyHtoD_v2", ctypes.c_uint64(device), ctypes.c_void_p(host), ctypes.c_size_t(size))


def copy_on_device(target: int, source: int, size: int) -> None:
    call("cuMemcpyDtoD_v2", ctypes.c_uint64(target), ctypes.c_uint64(source), ctypes.c_size_t(size))


def synchronise() -> None:
    call("cuCtxSynchronize")


def pin(host: int, size: int) -> None:
    call("cuMemHostRegister_v2", ctypes.c_void_p(host), ctypes.c_size_t(size), _HOST_REGISTER_PORTABLE)


def unpin(host: int) -> None:
    call("cuMemHostUnregister", ctypes.c_void_p(host))


# Running PTX without Taichi.


def share_context() -> None:
    """Lets this thread use the card's primary context, which is Taichi's."""
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context := ctypes.c_void_p()), 0)
    call("cuCtxSetCurrent", context)


def allocate(size: int) -> int:
    """For as long as the process lasts."""
    call("cuMemAlloc_v2", ctypes.byref(address := ctypes.c_uint64()), ctypes.c_size_t(size))
    return address.value


def load_module(ptx: bytes) -> ctypes.c_void_p:
    call("cuModuleLoadData", ctypes.byref(module := ctypes.c_void_p()), ptx)
    return module


def function_of(module: ctypes.c_void_p, name: bytes) -> ctypes.c_void_p:
    call("cuModuleGetFunction", ctypes.byref(function := ctypes.c_void_p()), module, name)
    return function


def queue_copy_to_device(device: int, source: bytes) -> None:
    """The source is read at once, and written after the work that is already queued."""
    call("cuMemcpyHtoDAsync_v2", ctypes.c_uint64(device), source, ctypes.c_size_t(len(source)), None)


Launch = tuple[ctypes.c_void_p, int, int, bytes]  # a function, its blocks, their threads, and its one argument
_Arguments = ctypes.c_char_p * 1


def launch(function: ctypes.c_void_p, blocks: int, threads: int, argument: bytes) -> None:
    """It keeps the GIL, which a busy thread would not give back for 5 ms."""
    queue = _library(ctypes.PyDLL).cuLaunchKernel
    if status := queue(function, blocks, 1, 1, threads, 1, 1, 0, None, _Arguments(argument), None):
        raise _error("cuLaunchKernel", status)


class _KernelNode(ctypes.Structure):
    _fields_ = (
        ("function", ctypes.c_void_p),
        ("blocks", ctypes.c_uint * 3),
        ("threads", ctypes.c_uint * 3),
        ("shared_bytes", ctypes.c_uint),
        ("arguments", ctypes.POINTER(ctypes.c_char_p)),
        ("extra", ctypes.c_void_p),
    )


class Graph:
    """Launches that the card makes one after another, for one call of the host."""

    def __init__(self, launches: Iterable[Launch]) -> None:
        call("cuGraphCreate", ctypes.byref(graph := ctypes.c_void_p()), 0)
        last = ctypes.c_void_p()
        for function, blocks, threads, argument in launches:
            node = ctypes.byref(_KernelNode(function, (blocks, 1, 1), (threads, 1, 1), 0, _Arguments(argument)))
            after = (ctypes.byref(last), ctypes.c_size_t(1)) if last else (None, ctypes.c_size_t(0))
            call("cuGraphAddKernelNode", ctypes.byref(last := ctypes.c_void_p()), graph, *after, node)
        call("cuGraphInstantiate_v2", ctypes.byref(ready := ctypes.c_void_p()), graph, None, None, ctypes.c_size_t(0))
        call("cuGraphDestroy", graph)
        weakref.finalize(self, _library().cuGraphExecDestroy, ready).atexit = False
        self._queue = partial(_library(ctypes.PyDLL).cuGraphLaunch, ready, None)

    def launch(self) -> None:
        if status := self._queue():
            raise _error("cuGraphLaunch", status)
