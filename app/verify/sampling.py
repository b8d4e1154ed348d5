"""Which cells of a frame a check reads."""

from functools import lru_cache

import numpy as np

from simloupe.scenes.oracle import Cells, Numbers, Oracle
from simloupe.scenes.portable import GOLDEN
from simloupe.scenes.settings.parameters import Parameters

SAMPLES = 256
_CELLS_ON_A_LINE = 512
_SECONDS_FOR_A_WHOLE_FRAME = 15.0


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
        rows, columns = parameters.dimensions
        place = 0.2 + 0.6 * ((0.5 + index * GOLDEN) % 1)
        cells.append(int(place * rows) * columns + np.arange(0, columns, -(-columns // _CELLS_ON_A_LINE)))
        cells.append(np.arange(0, rows, -(-rows // _CELLS_ON_A_LINE)) * columns + int(place * columns))
    ordered = np.sort(np.concatenate(cells))
    chosen = ordered[np.diff(ordered, prepend=-1) > 0]  # np.unique is several times slower
    if len(chosen) > (most := parameters.cells_to_check(index)):
        chosen = np.sort(chosen[np.argsort(splitmix64(chosen + index))[:most]])
    return chosen


def affordable_cells(oracle: Oracle[Parameters], tier: str, index: int) -> Cells:
    """Every cell, or as many as the oracle can manage in about a quarter of a minute."""
    total = oracle.parameters.cells
    if (seconds := total * oracle.seconds_for_a_cell(tier)) <= _SECONDS_FOR_A_WHOLE_FRAME:
        return np.arange(total)
    count = max(int(total * _SECONDS_FOR_A_WHOLE_FRAME / seconds / 3), 5)
    return np.union1d(standard_cells(total, count), sampled_cells(oracle.parameters, index))
