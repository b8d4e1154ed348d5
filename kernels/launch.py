"""Launching kernels cheaply, each compiled with its own tier's flags."""

import inspect
from collections.abc import Callable
from functools import cache, partial
from time import perf_counter
from typing import Any

import taichi as ti

from simloupe.kernels import device, timing
from simloupe.kernels.annotations import Array, Double, Float, Int, Static, Word
from simloupe.kernels.arithmetic import Tier
from simloupe.kernels.arrays import DeviceArray

_SETTERS = {id(Int): "set_arg_int", id(Word): "set_arg_uint", id(Float): "set_arg_float", id(Double): "set_arg_float"}


@cache
def _stand_in(dtype: Any) -> Any:
    """Compiling leaves its arguments in cyclic garbage, from which any thread might free a real array."""
    return DeviceArray(1, dtype).ndarray


class Kernel:
    """A Taichi kernel with a short launch path: Taichi's own spends 30 to 100 µs of Python on each call.

    Taichi's `fast_math` is a setting of the whole program, but it is read only while a kernel compiles. Setting it for
    each variant lets both tiers live in one process and share arrays. Kernels that take no tier are compiled exact.
    """

    def __init__(self, body: Callable[..., None]) -> None:
        self.name = body.__name__.strip("_")
        self._taichi = ti.kernel(body)._primal
        self._taichi.return_type = ()  # Taichi fails on a plain `-> None`
        kinds = [argument.annotation for argument in self._taichi.arguments]
        self._static = [position for position, kind in enumerate(kinds) if kind is Static]
        self._arrays = [position for position, kind in enumerate(kinds) if kind is Array]
        passed = [(position, kind) for position, kind in enumerate(kinds) if kind is not Static]
        context = ti._lib.core.KernelLaunchContext
        self._array_slots = [(position, (slot,)) for slot, (position, kind) in enumerate(passed) if kind is Array]
        self._scalar_slots = [
            (position, (slot,), getattr(context, _SETTERS[id(kind)]))
            for slot, (position, kind) in enumerate(passed)
            if kind is not Array
        ]
        self.simplified = True
        self.cost: Callable[[tuple[Any, ...]], tuple[float, float]] = lambda _: (0, 0)
        self.argument_names = [argument.name for argument in self._taichi.arguments]
        self._variants: dict[tuple[Any, ...], tuple[Any, Any, Any]] = {}

    def __call__(self, *arguments: Any) -> None:
        began, known = perf_counter(), len(self._variants)
        self.ready(arguments)()
        if _recorded is not None:
            _recorded.append((self, arguments))
        if timing.active:
            device.synchronise()
            if len(self._variants) > known:  # machine code is made during the first launch
                timing.active.add(timing.COMPILE, began)
            else:
                timing.active.add(self.name, began, *self.cost(arguments))

    def ready(self, arguments: tuple[Any, ...]) -> Callable[[], None]:
        """A launch with its arguments in place. It serves once, since Taichi's launcher spoils them."""
        key = (*[arguments[at] for at in self._static], *[arguments[at].dtype for at in self._arrays])
        variant = self._variants.get(key)
        if variant is None:
            variant = self._variants[key] = self._compile(arguments)
        program, source, compiled = variant
        context = source.make_launch_context()
        for position, slot in self._array_slots:
            context.set_arg_ndarray(slot, arguments[position].ndarray.arr)
        for position, slot, setter in self._scalar_slots:
            setter(context, slot, arguments[position])
        return partial(program.launch_kernel, compiled, context)

    def _compile(self, arguments: tuple[Any, ...]) -> tuple[Any, Any, Any]:
        program = device.program()
        fast = any(isinstance(tier, Tier) and not tier.exact for tier in arguments)
        # On the CPU the flag fuses nothing, and lets LLVM vectorise across steps instead of lanes, which is slower.
        program.config().fast_math = fast and device.current().is_cuda
        program.config().advanced_optimization = self.simplified
        native = [
            _stand_in(argument.dtype) if at in self._arrays else argument for at, argument in enumerate(arguments)
        ]
        source = self._taichi.compiled_kernels[self._taichi.ensure_compiled(*native)]
        return program, source, program.compile_kernel(program.config(), program.get_device_caps(), source)


def unsimplified(kernel: Kernel) -> Kernel:
    """Leaves all optimising to LLVM. Taichi's own passes are most of a long kernel's compile time."""
    kernel.simplified = False
    return kernel


def costing(count: Callable[..., tuple[float, float]]) -> Callable[[Kernel], Kernel]:
    """Gives a kernel its flops and its least bytes moved, from the arguments that `count` names."""

    def attach(kernel: Kernel) -> Kernel:
        places = [kernel.argument_names.index(name) for name in inspect.signature(count).parameters]
        kernel.cost = lambda arguments: count(*[arguments[at] for at in places])
        return kernel

    return attach


_recorded: list[tuple[Kernel, tuple[Any, ...]]] | None = None


class Repeated:
    """Work that makes the same launches every time, and does nothing else.

    Putting arguments in place takes longer than launching. So the next time's are made ready while the device computes.
    """

    def __init__(self, work: Callable[[], None]) -> None:
        self._work = work
        self._launches: list[tuple[Kernel, tuple[Any, ...]]] = []
        self._ready: list[Callable[[], None]] = []

    def __call__(self) -> None:
        global _recorded
        if timing.active or _recorded is not None:
            self._work()
            return
        for launch in self._ready:
            launch()
        if not self._ready:
            _recorded = self._launches = []
            try:
                self._work()
            finally:
                _recorded = None
        self._ready = [kernel.ready(arguments) for kernel, arguments in self._launches]
