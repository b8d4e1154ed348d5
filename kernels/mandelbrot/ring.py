"""A picture without its middle. `hole` is the middle's first cell, or the number of cells if nothing is left out."""

import taichi as ti

from simloupe.kernels.annotations import Value


@ti.func
def cell_at(place: Value, hole: Value, columns: Value, cells: Value) -> Value:
    """The cell at a place in the ring's own row-major order."""
    width, height = columns - 2 * (hole % columns), ti.max(cells // columns - 2 * (hole // columns), 0)
    rows_crossed = ti.min((place - hole) // ti.max(columns - width, 1) + 1, height)
    return place + ti.max(rows_crossed, 0) * width


@ti.func
def place_of(cell: Value, corner: Value, size: Value) -> Value:
    """The other way, from a cell's column and row, for a hole with that top left corner."""
    rows_crossed = ti.min(cell.y - corner.y + ti.select(cell.x > corner.x, 1, 0), size.y - 2 * corner.y)
    return cell.y * size.x + cell.x - ti.max(rows_crossed, 0) * (size.x - 2 * corner.x)
