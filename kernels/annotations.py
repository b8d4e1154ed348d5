"""Annotations that both Taichi and mypy accept. Kernel modules cannot postpone annotations: Taichi evaluates them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import taichi as ti

_Function = TypeVar("_Function", bound=Callable[..., Any])

if TYPE_CHECKING:
    Array: TypeAlias = Any
    Static: TypeAlias = Any
    Int: TypeAlias = Any
    Word: TypeAlias = Any
    Float: TypeAlias = Any
    Double: TypeAlias = Any
else:
    Array = ti.types.ndarray()
    Static = ti.template()
    Int = ti.i32
    Word = ti.u32
    Float = ti.f32
    Double = ti.f64

# A scalar or a vector of lanes, of any type, inside a kernel.
Value: TypeAlias = Any


def func(body: _Function) -> _Function:
    """`ti.func`, with `Value` annotations allowed: Taichi wants an argument of any type left bare."""
    body.__annotations__ = {name: kind for name, kind in body.__annotations__.items() if kind not in (Value, None)}
    compiled: _Function = ti.func(body)
    return compiled


def traced(body: _Function) -> _Function:
    """Marks plain Python that builds an expression. It compiles far quicker than a `func`, which is parsed per call."""
    body._is_wrapped_kernel = True  # type: ignore[attr-defined]  # or Taichi warns of a foreign call
    return body
