"""A picture without its middle. `hole` is the middle's first cell, or the number of cells if nothing is left out."""

import taichi as ti

from simloupe.kernels.annotations import Value, traced
from simloupe.kernels.arithmetic import held


def _hole_size(hole: Value, columns: Value, cells: Value) -> tuple[Value, Value]:
    return held(columns - 2 * (hole % columns)), held(ti.max(cells // columns - 2 * (hole // columns), 0))


@traced
def cell_at(place: Value, hole: Value, columns: Value, cells: Value) -> Value:
    """The cell at a place in the ring's own row-major order."""
    width, height = _hole_size(hole, columns, cells)
    rows_crossed = ti.min((place - hole) // ti.max(columns - width, 1) + 1, height)
    return held(place + ti.max(rows_crossed, 0) * width)


@traced
def place_of(cell: Value, hole: Value, columns: Value, cells: Value) -> Value:
    width, height = _hole_size(hole, columns, cells)
    return held(cell - ti.max(ti.min((cell - hole) // columns + 1, height), 0) * width)
