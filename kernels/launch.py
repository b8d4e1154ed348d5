"""Launching kernels cheaply, and timing them."""

import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache, partial
from time import perf_counter
from typing import Any

import taichi as ti

from simloupe.kernels import device, driver, internals, stopwatch, timing
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.ptx import printing
from simloupe.kernels.ptx.loaded import LoadedKernel

# A tier's `applied`. It is told whether Taichi's own optimiser is to run.
_Compiling = Callable[[bool], AbstractContextManager[None]]
_Variant = internals.CompiledKernel | LoadedKernel
compilations = 0  # so far, in this process


@cache
def _stand_in(dtype: Any) -> Any:
    """Compiling leaves its arguments in cyclic garbage, from which any thread might free a real array."""
    return DeviceArray(1, dtype).ndarray


def _title(kernel: Any) -> str:
    """Ours are in words, and a single one follows its module's name, as in "tree walk". A user's keep their names."""
    name, (package, _, module) = str(kernel.__name__).strip("_"), kernel.__module__.rpartition(".")
    if not package.startswith(str(__package__)):
        return name
    return (
        name.replace("_", " ")
        if "_" in name or name in kernel.__module__.split(".")
        else f"{module.replace('_', ' ')} {name}"
    )


class Launcher:
    """Keeps a kernel's variants: one for each tier, set of static arguments and type of array."""

    def __init__(self, kernel: Any) -> None:
        self._kernel, self.name = kernel, _title(kernel)
        self.parameters = internals.parameters_of(kernel)
        self._static = [at for at, kind in enumerate(self.parameters.values()) if isinstance(kind, ti.template)]
        self._arrays = [at for at, kind in enumerate(self.parameters.values()) if isinstance(kind, ti.types.ndarray)]
        self._variants: dict[tuple[Any, ...], _Variant] = {}
        self.simplified = True
        self.cost: Callable[[tuple[Any, ...]], tuple[float, float]] = lambda _: (0, 0)

    def __call__(self, compiling: _Compiling, arguments: tuple[Any, ...]) -> None:
        began = perf_counter()
        key = (compiling, *[arguments[at] for at in self._static], *[arguments[at].dtype for at in self._arrays])
        known = self._variants.get(key)
        variant = known or self._variants.setdefault(key, self._compile(compiling, arguments))
        if _recorded is not None:
            _recorded.append((variant, arguments))
        if known and timing.active:
            stopwatch.queued(self.name, partial(variant.launch, arguments), partial(self.cost, arguments))
            return
        variant.launch(arguments)
        if timing.active:  # machine code is made during the first launch
            device.synchronise()
            timing.active.add(timing.COMPILE, began)

    def signature(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        """What a variant is compiled for: static arguments, the types of arrays, and None for the rest."""
        return tuple(
            given.dtype if at in self._arrays else given if at in self._static else None
            for at, given in enumerate(arguments)
        )

    def stand_ins(self, signature: tuple[Any, ...]) -> list[Any]:
        return [_stand_in(given) if at in self._arrays else given for at, given in enumerate(signature)]

    def _compile(self, compiling: _Compiling, arguments: tuple[Any, ...]) -> _Variant:
        global compilations
        compilations += 1
        native = self.stand_ins(self.signature(arguments))
        with compiling(self.simplified):
            if not (device.on_cuda() and printing.is_possible()):
                return internals.CompiledKernel(self._kernel, native)
            print_ptx = internals.ptx_printer(self._kernel, native)
        return LoadedKernel(printing.printed_aside(print_ptx), self._kernel)


launcher_of = cache(Launcher)


def unsimplified(kernel: Any) -> Any:
    """Leaves all optimising to LLVM. Taichi's own passes are most of a long kernel's compile time."""
    launcher_of(kernel).simplified = False
    return kernel


def costing(count: Callable[..., tuple[float, float]]) -> Callable[[Any], Any]:
    """Gives a kernel the least flops that it does and bytes that it moves, from the arguments that `count` names."""

    def attach(kernel: Any) -> Any:
        launcher = launcher_of(kernel)
        places = [list(launcher.parameters).index(name) for name in inspect.signature(count).parameters]
        launcher.cost = lambda arguments: count(*[arguments[at] for at in places])
        return kernel

    return attach


_recorded: list[tuple[_Variant, tuple[Any, ...]]] | None = None


class Repeated:
    """Work that makes the same launches every time, and does nothing else. On a card they become one graph."""

    def __init__(self, work: Callable[[], None]) -> None:
        self._work = self._again = work
        self._launches: list[tuple[_Variant, tuple[Any, ...]]] = []  # which keep their arrays alive

    def __call__(self) -> None:
        if (timing.active and timing.active.whole) or _recorded is not None:
            self._work()
        elif self._launches:
            self._again()
        else:
            self._record()

    def _record(self) -> None:
        global _recorded
        _recorded = launches = list[tuple[_Variant, tuple[Any, ...]]]()
        try:
            self._work()
        finally:
            _recorded = None
        loaded = [(one, given) for one, given in launches if isinstance(one, LoadedKernel) and one.takes_values]
        if launches and len(loaded) == len(launches):
            self._again = driver.Graph(task for one, given in loaded for task in one.prepared(given)).launch
        self._launches = launches
