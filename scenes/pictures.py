"""Simulations whose frames are pictures."""

import math
from abc import abstractmethod
from collections.abc import Iterable
from functools import cache
from typing import ClassVar

import numpy as np

from simloupe.kernels import picture
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.colour import PALETTE_SIZE
from simloupe.kernels.tiers import EXACT, FAST
from simloupe.scenes.navigation import Magnifier
from simloupe.scenes.oracle import P
from simloupe.scenes.palettes import palette
from simloupe.scenes.projection import GridProjection, Projection
from simloupe.scenes.simulation import Simulation

_MOST_TAPS = 4


class PictureSimulation(Simulation[P]):
    """Painted in two steps: an image with a pixel for each cell, which is then fitted to the canvas."""

    planes: ClassVar[tuple[str, ...]]
    upward: ClassVar[bool] = False  # row 0 is the bottom of the picture

    def __init__(self, parameters: P, tier: str, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        self.values = DeviceArray(self._planes_needed() * parameters.cells)
        self._image = DeviceArray(1, np.uint32)

    @abstractmethod
    def _colour(self, channel: str, image: DeviceArray) -> None: ...

    def _planes_needed(self) -> int:
        return len(self.planes)

    def _image_shape(self) -> tuple[int, int]:
        return self.parameters.height, self.parameters.width

    def _start_of(self, channel: str) -> int:
        return self.planes.index(channel) * self.parameters.cells

    def adopt(self, parameters: P) -> bool:
        if super().adopt(parameters):
            return True
        if parameters.stateful or not parameters.is_grid:
            return False
        self.parameters, self.index = parameters, None
        self.values = self.values.at_least(self._planes_needed() * parameters.cells)
        return True

    def projection(self, channel: str, aspect: float) -> Projection:
        return self._fitted(aspect)

    def paint(self, channel: str, canvas: DeviceArray, width: int, height: int) -> None:
        rows, columns = self._image_shape()
        fit = self._fitted(width / height)
        if (rows, columns) == (height, width) and self._view() == Magnifier() and not self.upward:
            self._colour(channel, canvas)
            return
        self._image = self._image.at_least(rows * columns)
        self._colour(channel, self._image)
        across, down = fit.across / width, fit.down / height
        taps = min(math.ceil(across - 1e-6), _MOST_TAPS) if across > 0.25 else 1
        crop = {"corner": (fit.left, fit.top), "step": (across, down), "taps": taps}
        EXACT.launch(picture.resize, self._image, columns, rows, canvas, width, height, crop)

    def _view(self) -> Magnifier:
        return getattr(self.parameters, "view", Magnifier())

    def _fitted(self, aspect: float) -> GridProjection:
        rows, columns = self._image_shape()
        if self.parameters.fills_view and abs(aspect * rows - columns) < 2 + aspect:  # no more than rounding
            return GridProjection(rows, columns, 0, 0, columns, rows)
        return GridProjection.fitted(rows, columns, aspect, self._view(), self.upward)

    def _ramp(
        self,
        values: DeviceArray,
        first: int,
        image: DeviceArray,
        name: str,
        span: tuple[float, float],
        contours: int = 0,
        blank_nan: bool = False,
    ) -> None:
        rows, columns = self._image_shape()
        ramp = {"low": span[0], "high": span[1], "contours": contours, "blank_nan": blank_nan}
        FAST.launch(picture.colour_ramp, values, first, columns * rows, device_palette(name), ramp, image)


@cache
def device_palette(name: str) -> DeviceArray:
    return DeviceArray.of(palette(name, PALETTE_SIZE))
