"""A script's fields and ndarrays: finding them, reading them, and watching them for a NaN."""

import copy
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np
import taichi as ti
from numpy.typing import NDArray

from simloupe.kernels import internals
from simloupe.kernels.annotations import Array, Int, Static, Value
from simloupe.kernels.lanes import is_finite
from simloupe.kernels.tiers import EXACT

_DEPTH, _MOST_ITEMS = 3, 32  # of the objects and lists that are looked into
_REALS = (ti.f16, ti.f32, ti.f64)
_shapes: dict[Any, tuple[int, ...]] = {}  # of fields, which are never freed, and which Taichi is slow to tell


def fields_in(names: Mapping[str, Any]) -> dict[str, Any]:
    """Also those in structs, short lists, dicts and the script's own objects, named as `grid.u` or `v[2]`."""
    return dict(found for name, value in list(names.items()) for found in _within(name, value, _DEPTH))


def _within(name: str, value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    if not (parts := _parts_of(type(value))):  # type: ignore[arg-type]
        return
    if isinstance(value, ti.Ndarray | ti.Field) and not isinstance(value, ti.StructField):
        if isinstance(value, ti.Ndarray) or _is_placed(value):
            yield name, value
    elif depth and not name.startswith("__"):
        for suffix, part in parts(value):
            yield from _within(name + suffix, part, depth - 1)


@cache
def _parts_of(kind: type) -> Callable[[Any], list[tuple[str, Any]]] | None:
    """How to look into a value of this type, unless it can hold no field. It is asked of each name in each frame."""
    if issubclass(kind, ti.StructField):
        return lambda struct: [(f".{key}", struct.get_member_field(key)) for key in struct.keys]
    if issubclass(kind, list | tuple):
        return lambda items: [(f"[{at}]", item) for at, item in enumerate(items)] if len(items) <= _MOST_ITEMS else []
    if issubclass(kind, dict):
        return lambda items: [(f".{key}", item) for key, item in items.items()] if len(items) <= _MOST_ITEMS else []
    foreign = kind.__module__.partition(".")[0] in ("builtins", "numpy", "taichi", "simloupe", "logging", "argparse")
    if issubclass(kind, ti.Ndarray | ti.Field) or not (foreign or issubclass(kind, type)):
        return lambda owner: [(f".{key}", item) for key, item in getattr(owner, "__dict__", {}).items()]
    return None


def _is_placed(field: Any) -> bool:
    if field not in _shapes and internals.is_placed(field):
        parts = () if isinstance(field, ti.ScalarField) else (field.n,) if field.m == 1 else (field.n, field.m)
        _shapes[field] = (*field.shape, *parts)
    return field in _shapes


def shape_of(field: Any) -> tuple[int, ...]:
    """Of what `to_numpy` gives, without the cost of making that."""
    return (*field.shape, *field.element_shape) if isinstance(field, ti.Ndarray) else _shapes[field]


def read(field: Any) -> NDArray[Any]:
    """It takes plain numbers and NumPy's arrays too."""
    with internals.unrecorded():
        return np.asarray(field.to_numpy()) if isinstance(field, ti.Ndarray | ti.Field) else np.array(field)


def write(field: Any, values: NDArray[Any]) -> None:
    with internals.unrecorded():
        field.from_numpy(values)


class Copies:
    """Copies that stay on the device, since few of them are ever read."""

    def __init__(self) -> None:
        self._kept: dict[tuple[Any, ...], Any] = {}

    def of(self, name: str, field: Any) -> Any:
        if not isinstance(field, ti.Ndarray | ti.Field):
            return copy.copy(field)
        if (key := (name, field.dtype, shape_of(field))) not in self._kept:
            self._kept[key] = _like(field)
        with internals.unrecorded():
            self._kept[key].copy_from(field)
        return self._kept[key]


def _like(field: Any) -> Any:
    parts = shape_of(field)[len(field.shape) :]
    kind = (ti.types.vector if len(parts) == 1 else ti.types.matrix)(*parts, field.dtype) if parts else field.dtype
    return (ti.ndarray if isinstance(field, ti.Ndarray) else ti.field)(kind, field.shape)


@ti.func
def _scan(cells: Static, found: Static) -> None:
    for cell in ti.grouped(cells):
        value = cells[cell]
        if not is_finite(ti.cast(_total(value), ti.f64)):
            found = 1  # noqa: F841 (it is passed by reference)


@ti.func
def _total(value: Value) -> Value:
    """Scaled, so that finite parts cannot overflow."""
    return (value * 2**-8).sum() if ti.static(internals.is_vector(value)) else value


@ti.kernel
def _scan_fields(fields: Static) -> Int:
    found = 0
    for field in ti.static(fields):
        _scan(field, found)
    return found


@ti.kernel
def _scan_ndarray(array: Array) -> Int:
    found = 0
    _scan(array, found)
    return found


def first_not_finite(named: Mapping[str, Any]) -> tuple[str, tuple[int, ...], float] | None:
    """The name, the cell and the value. Nothing is copied from the device unless there is one."""
    real = {id(field): field for field in named.values() if field.dtype in _REALS}
    fields = tuple(field for field in _shapes if id(field) in real)  # in one order, even if the script swaps names
    with EXACT.applied(), internals.unrecorded():
        arrays = (_scan_ndarray(array) for array in real.values() if isinstance(array, ti.Ndarray))
        if not ((fields and _scan_fields(fields)) or any(arrays)):
            return None
        for name, field in named.items():
            for cell in np.argwhere(~np.isfinite(values := read(field)))[:1] if id(field) in real else ():
                return name, tuple(cell.tolist()), float(values[tuple(cell)])
    return None
