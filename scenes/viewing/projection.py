"""Where a frame's cells fall on a canvas. Places are fractions of the canvas, from its top left."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.viewing.navigation import Magnifier

PICK_REACH = 0.03
_DOTS_COVER, _LARGEST_DOT = 0.02, 1 / 50  # of an error map's area, and a radius as a share of its shorter side


class Projection(Protocol):
    """Maps between a frame's cells and places on a canvas."""

    def places(self, cells: Cells) -> tuple[Numbers, Numbers]: ...

    def cell_at(self, x: float, y: float) -> int | None: ...

    def rasterise(self, levels: NDArray[np.uint8], width: int, height: int) -> NDArray[np.uint8]:
        """One level for each cell becomes an image. A pixel takes the highest under it, so that no cell is lost."""


@dataclass(frozen=True)
class GridProjection:
    """Canvas place (x, y) shows column left + x·across and row top + y·down."""

    rows: int
    columns: int
    left: float
    top: float
    across: float
    down: float

    @classmethod
    def fitted(cls, rows: int, columns: int, aspect: float, view: Magnifier, upward: bool = False) -> "GridProjection":
        """The whole frame with square cells, then magnified. `upward` puts row 0 at the bottom."""
        down = max(rows, columns / aspect) / view.zoom
        reach = down * view.zoom
        left, top = columns / 2 + view.x * reach - down * aspect / 2, rows / 2 + view.y * reach - down / 2
        return cls(rows, columns, left, rows - top if upward else top, down * aspect, -down if upward else down)

    def places(self, cells: Cells) -> tuple[Numbers, Numbers]:
        row, column = np.divmod(cells, self.columns)
        return (column + 0.5 - self.left) / self.across, (row + 0.5 - self.top) / self.down

    def cell_at(self, x: float, y: float) -> int | None:
        row, column = math.floor(self.top + y * self.down), math.floor(self.left + x * self.across)
        return row * self.columns + column if 0 <= row < self.rows and 0 <= column < self.columns else None

    def rasterise(self, levels: NDArray[np.uint8], width: int, height: int) -> NDArray[np.uint8]:
        image = _pooled_rows(levels.reshape(self.rows, self.columns), self.top, self.down, height)
        return _pooled_rows(image.T, self.left, self.across, width).T


@dataclass(frozen=True)
class ColourProjection:
    """A grid with three cells for each pixel: red, green and blue."""

    pixels: GridProjection

    def places(self, cells: Cells) -> tuple[Numbers, Numbers]:
        return self.pixels.places(cells // 3)

    def cell_at(self, x: float, y: float) -> int | None:
        pixel = self.pixels.cell_at(x, y)
        return None if pixel is None else 3 * pixel + 1  # green, which is most of its brightness

    def rasterise(self, levels: NDArray[np.uint8], width: int, height: int) -> NDArray[np.uint8]:
        return self.pixels.rasterise(levels.reshape(-1, 3).max(axis=1), width, height)


def _pooled_rows(image: NDArray[np.uint8], start: float, span: float, count: int) -> NDArray[np.uint8]:
    edges = start + np.arange(count + 1) * (span / count)
    first = np.floor(np.minimum(edges[:-1], edges[1:]) + 1e-6).astype(int)
    last = np.maximum(np.ceil(np.maximum(edges[:-1], edges[1:]) - 1e-6).astype(int) - 1, first)
    padded = np.pad(image, ((1, 1), (0, 0)))
    pooled = np.zeros((count, image.shape[1]), np.uint8)
    for offset in range(int((last - first).max()) + 1):
        np.maximum(pooled, padded[np.clip(np.minimum(first + offset, last), -1, len(image)) + 1], out=pooled)
    return pooled


@dataclass(frozen=True)
class PointProjection:
    """Points, each with one cell in every plane of the frame. One that cannot be seen is at NaN."""

    x: Numbers
    y: Numbers

    def places(self, cells: Cells) -> tuple[Numbers, Numbers]:
        return self.x[cells % len(self.x)], self.y[cells % len(self.x)]

    def cell_at(self, x: float, y: float) -> int | None:
        distances = np.nan_to_num(np.hypot(self.x - x, self.y - y), nan=np.inf)
        nearest = int(distances.argmin())
        return nearest if distances[nearest] < PICK_REACH else None

    def rasterise(self, levels: NDArray[np.uint8], width: int, height: int) -> NDArray[np.uint8]:
        """The fewer the points, the larger their dots, which are never under 2 × 2 pixels."""
        highest = levels.reshape(-1, len(self.x)).max(axis=0)
        seen = (highest > 0) & (self.x >= 0) & (self.x < 1) & (self.y >= 0) & (self.y < 1)
        roomy = math.sqrt(_DOTS_COVER * width * height / (math.pi * len(self.x)))
        radius = max(int(min(roomy, _LARGEST_DOT * min(width, height))), 1)
        image = np.zeros((height + 2 * radius, width + 2 * radius), np.uint8)
        row, column = (self.y[seen] * height).astype(int), (self.x[seen] * width).astype(int)
        for down, across in np.ndindex(2 * radius, 2 * radius):
            if math.hypot(down + 0.5 - radius, across + 0.5 - radius) <= radius:
                np.maximum.at(image, (row + down, column + across), highest[seen])
        return image[radius - 1 :, radius - 1 :][:height, :width]
