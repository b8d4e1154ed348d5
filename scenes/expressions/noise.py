"""Random numbers on the lattice of whole numbers, and noise between them. `kernels/noise.py` has the same."""

from itertools import product
from typing import Any

import numpy as np

STEEPEST = 3.0  # noise's slope along any axis
_FARTHEST = 2.0**30
_AXES, _SEED = (0x8DA6B343, 0xD8163841, 0xCB1AB31F), 0x9E3779B9


def _cells(coordinate: Any, axis: int, step: int = 0) -> Any:
    cell = np.fmin(np.fmax(np.floor(coordinate), -_FARTHEST), _FARTHEST).astype(np.int64)
    return np.multiply((cell + step).astype(np.uint32), np.uint32(_AXES[axis]))


def _scrambled(*words: Any) -> Any:
    word = np.uint32(_SEED)
    for one in words:
        word = np.add(word, one)
    word = np.multiply(word ^ word >> np.uint32(16), np.uint32(0x7FEB352D))
    return (np.multiply(word ^ word >> np.uint32(15), np.uint32(0x846CA68B)) >> np.uint32(8)) * 2.0**-24


def lattice_hash(*point: Any) -> Any:
    """From 0 to 1, and the same throughout each unit cell."""
    return _scrambled(*(_cells(coordinate, axis) for axis, coordinate in enumerate(point)))


def noise(*point: Any) -> Any:
    """From −1 to 1: the hashes at a cell's corners, each weighted by how near it is."""
    sides = []
    for axis, coordinate in enumerate(point):
        share = coordinate - np.floor(coordinate)
        weight = share * share * (3 - 2 * share)
        sides.append([(_cells(coordinate, axis), 1 - weight), (_cells(coordinate, axis, 1), weight)])
    total: Any = -1.0
    for corner in product(*sides):
        term = 2 * _scrambled(*(word for word, _ in corner))
        for _, weight in corner:
            term = term * weight
        total = total + term
    return total
