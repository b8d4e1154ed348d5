"""Where the cells of an array of any shape fall in a picture."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.viewing.projection import GridProjection

NO_CELL = -1
_MOST_COMPONENTS = 4


def is_a_grid(shape: tuple[int, ...]) -> bool:
    return len(shape) > 1 and (shape[1] > _MOST_COMPONENTS or shape[0] <= _MOST_COMPONENTS)


def arranged_sides(shape: tuple[int, ...]) -> tuple[int, int]:
    """The rows and the columns of a field's picture."""
    columns = math.isqrt(shape[0] - 1) + 1
    return (shape[1], shape[0]) if is_a_grid(shape) else (-(-shape[0] // columns), columns)


@lru_cache(maxsize=2)
def arranged(shape: tuple[int, ...], is_picture: bool) -> Cells:
    """The cell at each row, column and slice. A grid has x across and y upward, and a list is wrapped like text."""
    cells = np.arange(math.prod(shape))
    if is_picture:
        return cells.reshape(shape)
    if is_a_grid(shape):
        return cells.reshape(*shape[:2], -1).transpose(1, 0, 2)[::-1]
    columns, items = arranged_sides(shape)[1], cells.reshape(shape[0], -1)
    return np.pad(items, ((0, -shape[0] % columns), (0, 0)), constant_values=NO_CELL).reshape(
        -1, columns, items.shape[1]
    )


@dataclass(frozen=True)
class ArrangedProjection:
    """A pixel stands for the cells of all its slices, and the cursor reads the slice that is shown."""

    grid: GridProjection
    cells: Cells
    slice: int

    def places(self, cells: Cells) -> tuple[Numbers, Numbers]:
        pixels = np.empty(self.cells.size + 1, np.int64)
        pixels[self.cells.ravel()] = np.arange(self.cells.size) // self.cells.shape[2]
        return self.grid.places(pixels[cells])

    def cell_at(self, x: float, y: float) -> int | None:
        if (pixel := self.grid.cell_at(x, y)) is None:
            return None
        cell = int(self.cells[*divmod(pixel, self.grid.columns), self.slice])
        return None if cell == NO_CELL else cell

    def rasterise(self, levels: NDArray[np.uint8], width: int, height: int) -> NDArray[np.uint8]:
        return self.grid.rasterise(np.append(levels, np.uint8(0))[self.cells].max(axis=2), width, height)
