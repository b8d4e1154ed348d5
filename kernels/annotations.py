"""Annotations that both Taichi and mypy accept. Kernel modules cannot postpone annotations: Taichi evaluates them."""

import inspect
from typing import TYPE_CHECKING, Any, TypeAlias

import taichi as ti

if TYPE_CHECKING:
    Array: TypeAlias = Any
    Static: TypeAlias = Any
    Value: TypeAlias = Any
    Int: TypeAlias = Any
    Word: TypeAlias = Any
    Float: TypeAlias = Any
    Double: TypeAlias = Any
    Vec2: TypeAlias = Any
    Vec3: TypeAlias = Any
    Double2: TypeAlias = Any
    Int2: TypeAlias = Any
    Word2: TypeAlias = Any
else:
    Array = ti.types.ndarray()
    Static = ti.template()  # known as the kernel compiles, or passed to a function by reference
    Value = inspect.Parameter.empty  # a function's argument of any type, which Taichi wants left bare
    Int = ti.i32
    Word = ti.u32
    Float = ti.f32
    Double = ti.f64
    Vec2 = ti.types.vector(2, ti.f32)
    Vec3 = ti.types.vector(3, ti.f32)
    Double2 = ti.types.vector(2, ti.f64)
    Int2 = ti.types.vector(2, ti.i32)
    Word2 = ti.types.vector(2, ti.u32)
