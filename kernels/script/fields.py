"""A script's fields and ndarrays: finding them, reading them, and watching them for a NaN."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import taichi as ti
from numpy.typing import NDArray

from simloupe.kernels import internals
from simloupe.kernels.annotations import Array, Int, Static, Value
from simloupe.kernels.lanes import is_finite
from simloupe.kernels.tiers import EXACT


def fields_in(names: Mapping[str, Any]) -> dict[str, Any]:
    """Each member of a struct field counts as a field, under a dotted name."""
    found: dict[str, Any] = {}
    for name, value in list(names.items()):
        if isinstance(value, ti.StructField):
            found |= fields_in({f"{name}.{key}": value.get_member_field(key) for key in value.keys})
        elif isinstance(value, ti.Ndarray) or (isinstance(value, ti.Field) and internals.is_placed(value)):
            found[name] = value
    return found


def shape_of(field: Any) -> tuple[int, ...]:
    """Of what `to_numpy` gives, without the cost of making that."""
    if isinstance(field, ti.Ndarray):
        return (*field.shape, *field.element_shape)
    if isinstance(field, ti.MatrixField):
        return (*field.shape, field.n) if field.m == 1 else (*field.shape, field.n, field.m)
    return tuple(field.shape)


def read(field: Any) -> NDArray[Any]:
    with internals.unrecorded():
        return np.asarray(field.to_numpy())


@ti.func
def _is_not_finite(value: Value) -> Value:
    if ti.static(internals.is_vector(value)):
        return not is_finite(ti.cast((value * 2**-8).sum(), ti.f64))  # scaled, so that finite parts cannot overflow
    else:
        return not is_finite(ti.cast(value, ti.f64))


@ti.kernel
def _scan_field(field: Static) -> Int:
    found = 0
    for cell in ti.grouped(field):
        value = field[cell]
        if _is_not_finite(value):
            found = 1
    return found


@ti.kernel
def _scan_ndarray(array: Array) -> Int:
    found = 0
    for cell in ti.grouped(array):
        value = array[cell]
        if _is_not_finite(value):
            found = 1
    return found


def first_not_finite(fields: Mapping[str, Any]) -> tuple[str, tuple[int, ...], float] | None:
    """The name, the cell and the value. Only a field that holds one is copied from the device."""
    with EXACT.applied(), internals.unrecorded():
        for name, field in fields.items():
            scan = _scan_ndarray if isinstance(field, ti.Ndarray) else _scan_field
            if field.dtype in (ti.f16, ti.f32, ti.f64) and scan(field):
                values = read(field)
                for cell in np.argwhere(~np.isfinite(values))[:1]:
                    return name, tuple(cell.tolist()), float(values[tuple(cell)])
    return None
