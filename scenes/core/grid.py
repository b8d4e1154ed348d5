"""Simulations whose frames are grids."""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, ClassVar

import numpy as np

from simloupe.kernels import picture
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.colour import PALETTE_SIZE
from simloupe.kernels.tiers import EXACT, FAST, Tier
from simloupe.scenes.core.simulation import DeviceSlice, Simulation
from simloupe.scenes.oracle import Numbers, P
from simloupe.scenes.viewing.marks import ColourBar, Mark
from simloupe.scenes.viewing.navigation import FreeViewParameters, Magnifier
from simloupe.scenes.viewing.palettes import palette
from simloupe.scenes.viewing.projection import GridProjection, Projection

_MOST_TAPS = 4


class GridSimulation(Simulation[P]):
    """Painted in two steps: an image with a pixel for each cell, which is then fitted to the canvas."""

    planes: ClassVar[tuple[str, ...]] = ()  # of `values`, each with a cell for each of a frame's; or else the channels
    upward: ClassVar[bool] = False  # row 0 is the bottom of the picture

    def __init__(self, parameters: P, tier: Tier, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        self.values = DeviceArray(self.planes_needed() * parameters.cells or 1)
        self._image = DeviceArray(1, np.uint32)
        self._last_ramp: tuple[str, float, float] | None = None  # its palette and its span
        self._leader: Any = None  # side A of a comparison, if this is side B

    def scale_like(self, other: Any) -> None:
        self._leader = other

    def shared_span(self, span: tuple[float, float]) -> tuple[float, float]:
        """That of the leader's last ramp, if there is one, so that a colour means one value on both sides."""
        return self._leader._last_ramp[1:] if self._leader and self._leader._last_ramp else span

    def colour(self, channel: str, image: DeviceArray) -> None:
        """A ramp from the frame's least finite value to its greatest."""
        self.ramp(self.values_of(channel), image, "magma", span_of(self.values_of(channel).read()))

    def planes_needed(self) -> int:
        return len(self.planes or self.parameters.channels)

    def image_shape(self) -> tuple[int, int]:
        return self.parameters.height, self.parameters.width

    def values_of(self, channel: str) -> DeviceSlice:
        cells = self.parameters.cells
        return DeviceSlice(self.values, (self.planes or self.parameters.channels).index(channel) * cells, cells)

    def projection(self, channel: str, aspect: float) -> Projection:
        return self.fitted(aspect)

    def paint(self, channel: str, canvas: DeviceArray, width: int, height: int) -> None:
        rows, columns = self.image_shape()
        fit, self._last_ramp = self.fitted(width / height), None
        if (rows, columns) == (height, width) and self._view() == Magnifier() and not self.upward:
            self.colour(channel, canvas)
            return
        self._image = self._image.at_least(rows * columns)
        self.colour(channel, self._image)
        across, down = fit.across / width, fit.down / height
        taps = min(math.ceil(across - 1e-6), _MOST_TAPS) if across > 0.25 else 1
        crop = {"corner": (fit.left, fit.top), "step": (across, down), "taps": taps}
        EXACT.launch(picture.resize, self._image, columns, rows, canvas, width, height, crop)

    def marks(self, channel: str, aspect: float) -> Sequence[Mark]:
        return [ColourBar(*self._last_ramp, channel)] if self._last_ramp else []

    def _view(self) -> Magnifier:
        return getattr(self.parameters, "view", Magnifier())

    def fitted(self, aspect: float) -> GridProjection:
        rows, columns = self.image_shape()
        same_shape = abs(aspect * rows - columns) < 2 + aspect  # but for rounding
        if isinstance(self.parameters, FreeViewParameters) and same_shape:
            return GridProjection(rows, columns, 0, 0, columns, rows)
        return GridProjection.fitted(rows, columns, aspect, self._view(), self.upward)

    def ramp(
        self,
        values: DeviceSlice,
        image: DeviceArray,
        name: str,
        span: tuple[float, float],
        contours: int = 0,
        blank_nan: bool = False,
    ) -> None:
        """Spreads a palette over `span`."""
        span = self.shared_span(span)
        self._last_ramp = name, *span
        count, colours = math.prod(self.image_shape()), device_palette(name)
        ramp = {"low": span[0], "high": span[1], "contours": contours, "blank_nan": blank_nan}
        FAST.launch(picture.colour_ramp, values.array, values.first, count, colours, ramp, image)


class AdaptableGridSimulation(GridSimulation[P]):
    """Reads its parameters afresh for each frame, so a drag or a new size needs no new simulation."""

    def adapt(self, parameters: P) -> bool:
        self.values = self.values.at_least(self.planes_needed() * parameters.cells)
        return True


def extremes(values: Numbers) -> tuple[float, float] | None:
    """The least and the greatest of those that are finite."""
    ends = float(values.min()), float(values.max())
    if all(map(math.isfinite, ends)):
        return ends
    return extremes(finite) if (finite := values[np.isfinite(values)]).size else None


def span_of(values: Numbers) -> tuple[float, float]:
    """For a ramp, so it is never empty."""
    low, high = extremes(values) or (0.0, 0.0)
    return low, high if high > low else low + max(abs(low), 1)


@cache
def device_palette(name: str) -> DeviceArray:
    return DeviceArray.of(palette(name, PALETTE_SIZE))
