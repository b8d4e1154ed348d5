"""Control flow for `traced` Python, by way of Taichi's own builder of statements."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import taichi as ti

from simloupe.kernels.annotations import Value
from simloupe.kernels.values import number


def _builder() -> Any:
    return ti.lang.impl.get_runtime().compiling_callable.ast_builder()


def _here() -> Any:
    return ti._lib.core.DebugInfo(ti.lang.impl.get_runtime().get_current_src_info())


def local_array(size: int, kind: Any) -> Value:
    """Taichi learns a variable's type from an assignment. This one never runs, so the array costs nothing to make."""
    array, zero = ti.lang.expr.Expr(_builder().expr_alloca(_here())), number(0 if kind == ti.i32 else 0.0, kind)
    with when(0):
        assign(array, ti.lang.expr.Expr(_builder().make_matrix_expr([size], kind, [zero.ptr] * size, _here())))
    return array


def assign(variable: Value, value: Value) -> None:
    variable._assign(value)


def either(condition: Value, then: Callable[[], None], otherwise: Callable[[], None]) -> None:
    with _branch(condition):
        then()
    _builder().begin_frontend_if_false()
    otherwise()
    _builder().pop_scope()


@contextmanager
def _branch(condition: Value) -> Iterator[None]:
    ti.lang.impl.begin_frontend_if(_builder(), condition, _here())
    _builder().begin_frontend_if_true()
    yield
    _builder().pop_scope()


@contextmanager
def when(condition: Value) -> Iterator[None]:
    with _branch(condition):
        yield
    _builder().begin_frontend_if_false()
    _builder().pop_scope()


def switch(choice: Value, cases: Sequence[Callable[[], None]], first: int = 0) -> None:
    if len(cases) == 1:
        cases[0]()
        return
    half = len(cases) // 2
    either(
        choice < first + half,
        lambda: switch(choice, cases[:half], first),
        lambda: switch(choice, cases[half:], first + half),
    )


@contextmanager
def counting(first: Value, end: Value) -> Iterator[Value]:
    counter = ti.lang.expr.Expr(_builder().make_id_expr(""))
    _builder().begin_frontend_range_for(counter.ptr, *(ti.lang.expr.Expr(one).ptr for one in (first, end)), _here())
    yield counter
    _builder().end_frontend_range_for()


@contextmanager
def looping() -> Iterator[None]:
    _builder().begin_frontend_while(number(1, ti.i32).ptr, _here())
    yield
    _builder().pop_scope()


def leave_if(condition: Value) -> None:
    with when(condition):
        _builder().insert_break_stmt(_here())
