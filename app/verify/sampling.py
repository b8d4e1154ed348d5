"""Which cells of a frame a check reads."""

import math
from functools import lru_cache

import numpy as np

from simloupe.scenes.files.scene import Scene
from simloupe.scenes.oracle import Cells, Numbers, Oracle
from simloupe.scenes.portable import GOLDEN
from simloupe.scenes.settings.parameters import Parameters

SAMPLES = 256
_CELLS_ON_A_LINE = 512
_SECONDS_FOR_A_WHOLE_FRAME, _SECONDS_FOR_A_PART = 15.0, 5.0


def splitmix64(values: Cells) -> Numbers:
    mixed: Numbers = values.astype(np.uint64) + 0x9E3779B97F4A7C15
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB
    mixed ^= mixed >> 31
    return np.asarray(mixed)


@lru_cache(maxsize=8)
def standard_cells(total: int, count: int = SAMPLES) -> Cells:
    """The ends, the middle and the thirds, and then a fixed scatter."""
    scatter = splitmix64(np.arange(count - 5) + total) % total
    return np.concatenate([[0, total - 1, total // 2, total // 3, total // 3 * 2], scatter.astype(np.int64)])


def sampled_cells(parameters: Parameters, index: int) -> Cells:
    """The standard cells. A picture adds a row and a column that move from frame to frame.

    Scattered cells mostly land where a picture is flat, and so can miss a shift. Lines must cross its edges.
    """
    cells = [standard_cells(parameters.cells)]
    if parameters.is_grid:
        rows, columns = parameters.dimensions[0], math.prod(parameters.dimensions[1:])
        place = 0.2 + 0.6 * ((0.5 + index * GOLDEN) % 1)
        cells.append(int(place * rows) * columns + np.arange(0, columns, -(-columns // _CELLS_ON_A_LINE)))
        cells.append(np.arange(0, rows, -(-rows // _CELLS_ON_A_LINE)) * columns + int(place * columns))
    ordered = np.sort(np.concatenate(cells))
    chosen = ordered[np.diff(ordered, prepend=-1) > 0]  # np.unique is several times slower
    if len(chosen) > (most := parameters.cells_to_check(index)):
        chosen = np.sort(chosen[np.argsort(splitmix64(chosen + index))[:most]])
    return chosen


def routine_cells(scene: Scene, index: int) -> Cells:
    """A user's reference gives whole frames, so no cell is passed over."""
    parameters = scene.parameters
    whole = scene.reference or parameters.brings_a_reference
    return np.arange(parameters.cells) if whole else sampled_cells(parameters, index)


def affordable_cells(oracle: Oracle[Parameters], tier: str, index: int, seconds: float | None = None) -> Cells:
    """Every cell, or the routine ones and as many more as the oracle can manage in the time."""
    parameters = oracle.parameters
    cost = parameters.cells * oracle.seconds_for_a_cell(tier)
    if cost <= (seconds or _SECONDS_FOR_A_WHOLE_FRAME):
        return np.arange(parameters.cells)
    spread = _lattice(parameters, cost / (seconds or _SECONDS_FOR_A_PART), index)
    return np.union1d(spread, sampled_cells(parameters, index))


def _lattice(parameters: Parameters, sparseness: float, index: int) -> Cells:
    """One cell in so many. A wrong tile can slip through a scatter, but not through a mesh that is finer than it.

    The mesh moves from frame to frame, and each of its rows is shifted, so that it follows no one lane of a kernel.
    """
    columns = math.prod(parameters.dimensions[1:]) if parameters.is_grid else parameters.dimensions[-1]
    rows = np.arange(parameters.cells // columns)
    down = min(int(math.sqrt(sparseness)), len(rows)) if parameters.is_grid else 1
    rows, across = rows[index % down :: down, None], min(sparseness / down, columns)
    shift = (index + rows // down * parameters.is_grid) * GOLDEN % 1  # a body's coordinates cost no more than one
    places = ((np.arange(math.ceil(columns / across)) + shift) * across).astype(np.int64)
    return np.asarray((rows * columns + places)[places < columns])
