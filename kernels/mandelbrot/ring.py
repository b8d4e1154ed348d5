"""A picture without its middle. `hole` is the middle's first cell, or the number of cells if nothing is left out."""

import taichi as ti

from simloupe.kernels.annotations import Value, traced
from simloupe.kernels.values import held


@traced
def cell_at(place: Value, hole: Value, columns: Value, cells: Value) -> Value:
    """The cell at a place in the ring's own row-major order."""
    width, height = held(columns - 2 * (hole % columns)), ti.max(cells // columns - 2 * (hole // columns), 0)
    rows_crossed = ti.min((place - hole) // ti.max(columns - width, 1) + 1, height)
    return held(place + ti.max(rows_crossed, 0) * width)


@traced
def place_of(column: Value, row: Value, left: Value, top: Value, columns: Value, rows: Value) -> Value:
    """The other way, for a hole whose first cell is in column `left` of row `top`."""
    rows_crossed = ti.min(row - top + ti.select(column > left, 1, 0), rows - 2 * top)
    return held(row * columns + column - ti.max(rows_crossed, 0) * (columns - 2 * left))
