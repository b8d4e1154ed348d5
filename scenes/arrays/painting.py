"""Painting another program's frames. They stay on the host in their own type, since float32 could hide detail."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.colour import BACKDROP, FAULT, PALETTE_SIZE
from simloupe.kernels.tiers import Tier
from simloupe.scenes.arrays.layout import SlicedProjection
from simloupe.scenes.arrays.parameters import ArrayParameters
from simloupe.scenes.core.grid import GridSimulation, extremes, span_of
from simloupe.scenes.core.simulation import DeviceSlice
from simloupe.scenes.errors import InputError
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.viewing.axes import Axes
from simloupe.scenes.viewing.marks import ColourBar, Label, Mark
from simloupe.scenes.viewing.palettes import palette
from simloupe.scenes.viewing.projection import PointProjection, Projection

_CELLS_AT_ONCE = 1 << 16
_MARGIN = 0.04  # round a graph or points
Pixels = NDArray[np.uint32]


class StoredArrays(GridSimulation[ArrayParameters]):
    def __init__(self, parameters: ArrayParameters, tier: Tier, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        self._frame: Numbers = np.zeros(0)
        self._span = (0.0, 1.0)

    def compute(self, index: int) -> None:
        raise InputError("Another program's frames can only be replayed.")

    def planes_needed(self) -> int:
        return 0

    def replay(self, index: int, channel: str, values: Numbers) -> None:
        self._frame = values

    def values_of(self, channel: str) -> DeviceSlice:
        """Only an injected fault needs them on the device."""
        self.values = self.values.at_least(self._frame.size)
        with np.errstate(over="ignore"):
            self.values.write(self._frame)
        return DeviceSlice(self.values, 0, self._frame.size)

    def overwritten(self) -> None:
        self._frame = self.values.read(self._frame.size)

    @property
    def upward(self) -> bool:  # type: ignore[override]
        return self.parameters.look.axes != "image" or self.parameters.layout.drawing in ("graph", "points")

    def image_shape(self) -> tuple[int, int]:
        return self.parameters.layout.size

    def colour(self, channel: str, image: DeviceArray) -> None:
        drawing, shown = self.parameters.layout.drawing, self._shown()
        self._span = self._leader._span if self._leader else self._own_span(shown)
        if drawing in ("graph", "points"):
            image.write(self._graph(shown[0]) if drawing == "graph" else self._points(shown))
            return
        rows, columns = self.image_shape()
        for first in range(0, rows, step := max(_CELLS_AT_ONCE // columns, 1)):
            block = shown[..., first : first + step, :]
            pixels = self._mixed(block) if drawing == "colours" else self._mapped(self._shares(block))
            finite = np.isfinite(block).reshape(-1, *pixels.shape).all(axis=0)
            image.write(np.where(finite, pixels, np.uint32(FAULT)), first * columns)

    def projection(self, channel: str, aspect: float) -> Projection:
        layout, grid = self.parameters.layout, self.fitted(aspect)
        if layout.drawing in ("grid", "colours"):
            return SlicedProjection(grid, layout, self.parameters.look.slice)
        row, column = self._pixels(self._shown())
        x, y = (column + 0.5 - grid.left) / grid.across, (row + 0.5 - grid.top) / grid.down
        cells_together = layout.shape[1] if layout.order == (1, 0) else 1
        return PointProjection(np.repeat(x, cells_together), np.repeat(y, cells_together))

    def marks(self, channel: str, aspect: float) -> Sequence[Mark]:
        if self.parameters.layout.drawing == "grid":
            return [ColourBar(self.parameters.look.palette, *self._span, channel)]
        return [Label((1.0, 1.0), "{:.4g} to {:.4g}".format(*self._span))]

    def axes(self, channel: str, index: int, aspect: float) -> Axes | None:
        if self.parameters.layout.drawing not in ("grid", "colours"):
            return None
        titles = ("x index", "y index") if self.parameters.look.axes == "xy" else ("column", "row")
        return Axes.of_cells(self.fitted(aspect), titles)

    def _shown(self) -> Numbers:
        """A plane; or three, for colours; or a row for a graph, or for each of the points' x and y."""
        layout = self.parameters.layout
        arranged, at = layout.arranged(self._frame), layout.slice_at(self.parameters.look.slice)
        if layout.drawing == "colours":
            return np.asarray(arranged[at[:-1]][:3])
        return arranged[:2] if layout.drawing == "points" else arranged[at]

    def _own_span(self, shown: Numbers) -> tuple[float, float]:
        low, high = self.parameters.look.range
        if low != high:
            return low, high
        if self.parameters.layout.drawing != "colours":
            return span_of(shown)
        low, high = extremes(shown) or (0, 0)
        return min(low, 0), 255 if shown.dtype == np.uint8 else max(high, 1)

    def _shares(self, values: Numbers) -> Numbers:
        """Of the way along the span. Halves are subtracted, which cannot overflow."""
        low, high = self._span
        with np.errstate(all="ignore"):
            shares: Numbers = (np.multiply(values, 0.5, dtype=float) - low / 2) / (high / 2 - low / 2)
        return shares

    def _mapped(self, shares: Numbers) -> Pixels:
        with np.errstate(invalid="ignore"):
            places = (shares.clip(0, 1) * PALETTE_SIZE).astype(np.intp)
        return np.asarray(palette(self.parameters.look.palette, PALETTE_SIZE).take(places, mode="clip"))

    def _mixed(self, planes: Numbers) -> Pixels:
        with np.errstate(invalid="ignore"):
            red, green, blue = (self._shares(planes).clip(0, 1) * 255 + 0.5).astype(np.uint32)
        return np.asarray(red | green << 8 | blue << 16 | np.uint32(0xFF000000))

    def _pixels(self, shown: Numbers) -> tuple[Numbers, Numbers]:
        """Each item's row and column, which are not finite if it is not."""
        rows, columns = self.image_shape()
        x = self._shares(shown[0]) if len(shown) > 1 else np.linspace(0, 1, shown.shape[1])
        inset = (_MARGIN + (1 - 2 * _MARGIN) * share for share in (self._shares(shown[-1]), x))
        return next(inset) * (rows - 1), next(inset) * (columns - 1)

    def _graph(self, values: Numbers) -> Pixels:
        """Each column is filled between the least and the greatest of its values, so that no spike is lost."""
        (rows, columns), (row, column) = self.image_shape(), self._pixels(values[None])
        finite, low, high = np.isfinite(values), np.full(columns, np.inf), np.full(columns, -np.inf)
        if finite.any():
            edges, row = np.arange(int(column[0]), int(column[-1]) + 2), row[finite].clip(-9, rows + 9)
            crossed = np.interp(edges, column[finite], row)
            at = np.concatenate([column[finite].astype(int), edges[:-1], edges[:-1]])
            heights = np.concatenate([row, crossed[:-1], crossed[1:]])
            np.minimum.at(low, at, heights)
            np.maximum.at(high, at, heights)
        height = np.arange(rows)[:, None]
        pixels = np.where((height >= low - 1) & (height <= high + 1), self._mapped(np.array(0.8)), np.uint32(BACKDROP))
        pixels[:, column[~finite].astype(int)] = FAULT
        return pixels

    def _points(self, places: Numbers) -> Pixels:
        """Brighter where they crowd."""
        (rows, columns), (row, column) = self.image_shape(), self._pixels(places)
        seen = (row >= 0) & (row < rows - 1) & (column >= 0) & (column < columns - 1)
        corners = row[seen].astype(int) * columns + column[seen].astype(int)
        counts = np.bincount(corners, minlength=rows * columns)
        counts = sum(np.roll(counts, offset) for offset in (1, columns, columns + 1)) + counts
        crowding = np.log1p(counts) / np.log1p(max(counts.max(), 1))
        return np.where(counts > 0, self._mapped(0.45 + 0.55 * crowding), np.uint32(BACKDROP))
