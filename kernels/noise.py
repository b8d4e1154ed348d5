"""Random numbers on the lattice of whole numbers, and value noise. A hash is integer arithmetic, and so has the same
bits on every back end, in either tier. Coordinates may be scalars or vectors of lanes.
"""

from typing import Any

import taichi as ti

from simloupe.kernels.annotations import Value
from simloupe.kernels.internals import held

_FARTHEST = 2.0**30  # back ends differ in what a float beyond an integer's range becomes
_STRIDES, _SEED = (0x8DA6B343, 0xD8163841, 0xCB1AB31F), 0x9E3779B9


def _word(number: int) -> Value:
    return ti.cast(number - (number >> 31 << 32), ti.u32)


def _key(cells: list[Value]) -> Value:
    key = _word(_SEED)
    for cell, stride in zip(cells, _STRIDES, strict=False):
        key = key + ti.cast(ti.cast(ti.min(ti.max(cell, -_FARTHEST), _FARTHEST), ti.i32), ti.u32) * _word(stride)
    return held(key)


def _bits(key: Value) -> Value:
    """24 of them, as a float."""
    key = held((key ^ key >> 16) * _word(0x7FEB352D))
    return held(ti.cast(ti.cast((key ^ key >> 15) * _word(0x846CA68B) >> 8, ti.i32), ti.f32))


def lattice_hash(*point: Value) -> Value:
    return _bits(_key([ti.floor(coordinate) for coordinate in point])) * 2.0**-24


def noise(*point: Value) -> Value:
    cells = [held(ti.floor(coordinate)) for coordinate in point]
    shares = [held(coordinate - cell) for coordinate, cell in zip(point, cells, strict=True)]
    weights = [held(share * share * (3 - (share + share))) for share in shares]

    def blended(key: Value, axis: int) -> Any:
        if axis == len(point):
            return _bits(key)
        near, far = blended(key, axis + 1), blended(held(key + _word(_STRIDES[axis])), axis + 1)
        return held(near + (far - near) * weights[axis])

    return blended(_key(cells), 0) * 2.0**-23 - 1
