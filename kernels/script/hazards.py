"""Noticing, as a script's kernels compile, what the exact tier cannot make the same everywhere.

It goes by how the source reads, so it also names some sums that no two threads in fact share.
"""

import ast
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import taichi as ti

from simloupe.kernels import internals

_SUMS = (ti.atomic_add, ti.atomic_sub, ti.atomic_mul)
_ATOMICS = (*_SUMS, ti.atomic_min, ti.atomic_max, ti.atomic_and, ti.atomic_or, ti.atomic_xor)


def _spelt(index: ast.expr) -> list[str]:
    return [ast.unparse(part) for part in (index.elts if isinstance(index, ast.Tuple) else [index])]


class Hazards:
    """What may make a script's runs differ. `found` has the reasons for each kernel, by its name."""

    def __init__(self) -> None:
        self.found: dict[str, set[str]] = {}
        self._indices: list[str] | None = None  # of the parallel loop that is being compiled
        self._outside: set[str] = set()  # the variables that its threads share
        self._unused: Any = None  # the expression that is a whole statement

    @contextmanager
    def noticed(self) -> Iterator[None]:
        with ExitStack() as stack:
            hooks = {ast.For: self._loop, ast.AugAssign: self._update, ast.Call: self._call, ast.Expr: self._statement}
            for kind, build in hooks.items():
                stack.enter_context(internals.building(kind, build))
            yield

    def _note(self, reason: str) -> None:
        self.found.setdefault(internals.kernel_being_compiled(), set()).add(reason)

    def _loop(self, build: Callable[[], None], node: Any, variables: set[str] | None) -> None:
        unrolled = isinstance(node.iter, ast.Call) and ast.unparse(node.iter.func).rpartition(".")[2] == "static"
        if self._indices is not None or unrolled:
            return build()
        if internals.kernel_being_compiled().endswith(".grad"):
            self._note("autodiff")
        self._indices, self._outside = _spelt(node.target), variables or set()
        try:
            build()
        finally:
            self._indices = None

    def _update(self, build: Callable[[], None], node: Any, variables: set[str] | None) -> None:
        build()
        if isinstance(node.op, ast.Add | ast.Sub | ast.Mult):
            self._accumulate(node.target, in_kernel=variables is not None)

    def _statement(self, build: Callable[[], None], node: Any, variables: set[str] | None) -> None:
        self._unused = node.value
        build()

    def _call(self, build: Callable[[], None], node: Any, variables: set[str] | None) -> None:
        used = node is not self._unused
        build()
        if (function := internals.built(node.func)) is ti.random:
            self._note("ti.random")
        elif any(function is atomic for atomic in _ATOMICS):
            if used and self._is_shared(node.args[0], in_kernel=variables is not None):
                self._note("the order of atomics")
            if any(function is atomic for atomic in _SUMS):
                self._accumulate(node.args[0], in_kernel=variables is not None)
        elif self._indices is not None and internals.appends(function):
            self._note("the order of appends")

    def _accumulate(self, target: ast.expr, in_kernel: bool) -> None:
        if internals.is_real(internals.built(target)) and self._is_shared(target, in_kernel):
            self._note("float atomics")

    def _is_shared(self, target: ast.expr, in_kernel: bool) -> bool:
        if self._indices is None:
            return False
        while isinstance(target, ast.Subscript | ast.Attribute):
            if isinstance(target, ast.Subscript) and internals.is_in_memory(internals.built(target.value)):
                return not in_kernel or not set(self._indices) <= set(_spelt(target.slice))
            target = target.value
        return in_kernel and ast.unparse(target) in self._outside
