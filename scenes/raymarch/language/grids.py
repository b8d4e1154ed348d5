"""Distance grids from .npy files."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simloupe.scenes.errors import InputError
from simloupe.scenes.files.formats import Imported
from simloupe.scenes.settings.sources import kept_until_changed, mapped_array

MAX_SAMPLES = 512**3
_SHORTEST_AXIS = 8  # a shorter one is likelier to hold the coordinates of bodies, over several frames


@dataclass(frozen=True, eq=False)
class DistanceGrid:
    """Signed distances, sampled on a regular grid."""

    values: NDArray[np.float32]  # indexed [x, y, z]
    steepest: float  # the trilinear field changes no more than this over the length of a cell


def is_grid(path: Path) -> bool:
    shape = np.squeeze(mapped_array(path)).shape
    return len(shape) == 3 and min(shape) >= _SHORTEST_AXIS


def imported(path: Path, _settings: Mapping[str, Any]) -> Imported:
    shape = 'grid(3).colour("#e8e2d6").rotate(y=45*t)\n  | plane(-1.5).colour("#6f7784")'
    recipe = {"kind": "raymarch", "model": "sculpt", "shape": shape, "grid": str(path)}
    return Imported(recipe, ("The array is taken as signed distances, indexed [x, y, z], with y up.",))


def read_grid(path: str) -> DistanceGrid | None:
    return _read(Path(path)) if path else None


@kept_until_changed
def _read(path: Path) -> DistanceGrid:
    stored = np.squeeze(mapped_array(path))
    if stored.ndim != 3 or not 0 < stored.size <= MAX_SAMPLES:
        raise InputError(
            f"{path} has the shape {stored.shape}. A grid needs three axes, [x, y, z], with at least 2 samples along "
            "each and at most 512³ in all."
        )
    if stored.dtype.kind not in "fi":
        raise InputError(f"{path} holds {stored.dtype}. A grid needs signed distances, negative inside, as floats.")
    with np.errstate(over="ignore"):
        values = np.array(stored, np.float32, order="C")
    if not (usable := np.abs(values) < 1e15).all():
        place = np.unravel_index(usable.argmin(), values.shape)
        raise InputError(f"{path} holds {stored[place]} at {list(map(int, place))}. Every sample must be a distance.")
    if not values.min() < 0:
        raise InputError(f"{path} has no negative sample, so it holds no solid. Distances must be negative inside.")
    steepest = max(_steepest(values[at : at + 17]) for at in range(0, len(values) - 1, 16))  # in slabs, to save memory
    return DistanceGrid(values, steepest)


def _steepest(values: NDArray[np.float32]) -> float:
    """Within a cell, the slope along an axis lies between those of the four edges that run that way."""
    total = np.zeros([size - 1 for size in values.shape], np.float32)
    for axis in range(3):
        edges = np.square(np.diff(np.moveaxis(values, axis, 0), axis=0))
        edges = np.maximum(edges[:, 1:], edges[:, :-1])
        total += np.moveaxis(np.maximum(edges[:, :, 1:], edges[:, :, :-1]), 0, axis)
    return math.sqrt(total.max())
