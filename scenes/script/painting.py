"""Painting a script's channels, whether they are live or stored."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.colour import BACKDROP, FAULT, PALETTE_SIZE
from simloupe.kernels.script.picture import colour_picture
from simloupe.kernels.tiers import EXACT, Tier
from simloupe.scenes.core.grid import GridSimulation
from simloupe.scenes.core.simulation import DeviceSlice
from simloupe.scenes.oracle import Cells
from simloupe.scenes.script.layout import NO_CELL, ArrangedProjection, arranged
from simloupe.scenes.script.parameters import PICTURE, RecordedScript, refuse
from simloupe.scenes.viewing.palettes import palette
from simloupe.scenes.viewing.projection import Projection


class StoredScript(GridSimulation[RecordedScript]):
    """Shows the frames that it is given, and runs nothing."""

    def __init__(self, parameters: RecordedScript, tier: Tier, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        self._arrays: dict[str, DeviceArray] = {}
        self._painted = PICTURE

    def compute(self, index: int) -> Iterator[None]:
        refuse(self.parameters)

    def planes_needed(self) -> int:
        return 1

    def shape_of(self, channel: str) -> tuple[int, ...]:
        return self.parameters.shape_of(channel)

    def values_of(self, channel: str) -> DeviceSlice:
        size = math.prod(self.shape_of(channel))
        if channel not in self._arrays or self._arrays[channel].size != size:
            self._arrays[channel] = DeviceArray(size)
        return DeviceSlice(self._arrays[channel], 0, size)

    def image_shape(self) -> tuple[int, int]:
        rows, columns, _ = self._cells().shape
        return rows, columns

    def paint(self, channel: str, canvas: DeviceArray, width: int, height: int) -> None:
        self._painted = channel
        super().paint(channel, canvas, width, height)

    def projection(self, channel: str, aspect: float) -> Projection:
        self._painted = channel
        return ArrangedProjection(self.fitted(aspect), self._cells(), self._slice())

    def colour(self, channel: str, image: DeviceArray) -> None:
        if channel == PICTURE:
            EXACT.launch(colour_picture, self.values_of(channel).array, math.prod(self.image_shape()), image)
            return
        cells = self._cells()[:, :, self._slice()]
        values = self.values_of(channel).read()[cells].astype(float)
        finite = np.isfinite(values) & (cells != NO_CELL)
        low, high = (values[finite].min(), values[finite].max()) if finite.any() else (0, 0)
        places = np.where(finite, values - low, 0) * ((PALETTE_SIZE - 1) / (high - low or 1))
        colours = np.where(finite, palette("magma", PALETTE_SIZE)[places.astype(int)], np.uint32(FAULT))
        image.write(np.where(cells == NO_CELL, np.uint32(BACKDROP), colours))

    def _cells(self) -> Cells:
        return arranged(self.shape_of(self._painted), self._painted == PICTURE)

    def _slice(self) -> int:
        return int(min(self.parameters.look.slice, self._cells().shape[2] - 1))
