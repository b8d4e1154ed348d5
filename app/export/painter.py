"""Painting a simulation's frames at any size."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.picture import resize
from simloupe.kernels.tiers import EXACT
from simloupe.scenes.core.protocols import Converging, KeyframeMovie
from simloupe.scenes.core.simulation import Simulation


class Painter:
    """Paints pictures of one size for an export, with supersampling."""

    def __init__(self, size: tuple[int, int], supersample: int) -> None:
        self._width, self._height, self._factor = *size, supersample
        self._fine_size = (self._width * supersample, self._height * supersample)
        self._canvas = DeviceArray(self._width * self._height, np.uint32)
        self._fine = DeviceArray(self._canvas.size * supersample**2, np.uint32) if supersample > 1 else self._canvas

    def paint(self, source: Simulation[Any] | KeyframeMovie, channel: str) -> NDArray[np.uint8]:
        """Rows of RGBA, the top one first."""
        width, height, factor = self._width, self._height, self._factor
        if isinstance(source, Converging):
            for _ in source.converge(channel):
                pass
        source.paint(channel, self._fine, *self._fine_size)
        if factor > 1:
            crop = {"corner": (0, 0), "step": (factor, factor), "taps": factor}
            EXACT.launch(resize, self._fine, *self._fine_size, self._canvas, width, height, crop)
        return self._canvas.read().view(np.uint8).reshape(height, width, 4)
