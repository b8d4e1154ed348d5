"""Which of an array's axes make its picture. It is all done with views, since a table of cells would outweigh it."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.viewing.projection import GridProjection

_MOST_COMPONENTS, _FEWEST_POINTS = 4, 5
_SIZES = {"graph": (540, 960), "points": (720, 720)}


@dataclass(frozen=True)
class AxisLayout:
    """How an array is drawn, and which of its axes are sliced."""

    drawing: Literal["grid", "colours", "graph", "points"]
    shape: tuple[int, ...]  # with at least two axes, and none further that is 1 long
    order: tuple[int, ...]  # of the axes: those that are sliced, and then the rows' and the columns'

    @classmethod
    def of(cls, shape: tuple[int, ...], as_grid: bool, transposed: bool) -> "AxisLayout":
        shape = tuple(side for side in shape if side > 1)
        if len(shape) < 2:
            return cls("grid" if as_grid else "graph", (1, math.prod(shape)), (0, 1))
        if len(shape) == 2 and min(shape) <= 3 and max(shape) >= _FEWEST_POINTS and not as_grid:
            return cls("points", shape, (0, 1) if shape[0] < shape[1] else (1, 0))
        components = len(shape) > 2 and shape[-1] <= _MOST_COMPONENTS
        first = len(shape) - 2 - components
        sliced = (*range(first), *range(first + 2, len(shape)))
        order = (*sliced, *((first + 1, first) if transposed else (first, first + 1)))
        return cls("colours" if components and shape[-1] > 2 and not as_grid else "grid", shape, order)

    @property
    def sides(self) -> tuple[int, ...]:
        return tuple(self.shape[axis] for axis in self.order)

    @property
    def size(self) -> tuple[int, int]:
        """The rows and columns of its image."""
        return _SIZES.get(self.drawing) or (self.sides[-2], self.sides[-1])

    @property
    def middle(self) -> int:
        """The first slice that lies half way along each axis of space."""
        sides = self.sides[:-2]
        return (
            int(np.ravel_multi_index([side // 2 * (side > _MOST_COMPONENTS) for side in sides], sides)) if sides else 0
        )

    def arranged(self, values: Numbers) -> Numbers:
        return values.reshape(self.shape).transpose(self.order)

    def slice_at(self, number: int) -> tuple[int, ...]:
        sides = self.sides[:-2]
        return tuple(map(int, np.unravel_index(min(number, math.prod(sides) - 1), sides)))


@dataclass(frozen=True)
class SlicedProjection:
    """A pixel stands for the cells of all its slices, and the cursor reads the slice that is shown."""

    grid: GridProjection
    layout: AxisLayout
    slice: int

    def places(self, cells: Cells) -> tuple[Numbers, Numbers]:
        indices = np.unravel_index(cells, self.layout.shape)
        row, column = (indices[axis] for axis in self.layout.order[-2:])
        return self.grid.places(row * self.grid.columns + column)

    def cell_at(self, x: float, y: float) -> int | None:
        if (pixel := self.grid.cell_at(x, y)) is None:
            return None
        layout, indices = self.layout, (*self.layout.slice_at(self.slice), *divmod(pixel, self.grid.columns))
        return int(np.ravel_multi_index([indices[at] for at in np.argsort(layout.order)], layout.shape))

    def rasterise(self, levels: NDArray[np.uint8], width: int, height: int) -> NDArray[np.uint8]:
        highest = self.layout.arranged(levels).max(axis=tuple(range(len(self.layout.shape) - 2)))
        return self.grid.rasterise(highest, width, height)
