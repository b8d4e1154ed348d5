"""Painting a script's channels, whether they are live or stored."""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.script.picture import colour_cells, colour_picture
from simloupe.kernels.tiers import EXACT, FAST, Tier
from simloupe.scenes.core.grid import GridSimulation, device_palette, span_of
from simloupe.scenes.core.simulation import DeviceSlice
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.script.layout import ArrangedProjection, arranged, is_a_grid
from simloupe.scenes.script.parameters import PICTURE, RecordedScript, refuse
from simloupe.scenes.viewing.axes import Axes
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

    def axes(self, channel: str, index: int, aspect: float) -> Axes | None:
        """A field's indices. What the script's own picture shows is not known."""
        if channel == PICTURE or not is_a_grid(self.shape_of(channel)):
            return None
        fit = self.fitted(aspect)
        return Axes.of_grid(fit, ("x index", "y index"), (-0.5, fit.columns - 0.5), (fit.rows - 0.5, -0.5), whole=True)

    def colour(self, channel: str, image: DeviceArray) -> None:
        if channel == PICTURE:
            EXACT.launch(colour_picture, self.values_of(channel).array, math.prod(self.image_shape()), image)
            return
        look, cells = self.parameters.look, _on_device(self.shape_of(channel), self._slice())
        low, high = look.range if look.range[0] != look.range[1] else self.shared_span(span_of(self.sliced(channel)))
        self._last_ramp = look.palette, low, high
        ramp = {"low": low, "high": high, "contours": 0, "blank_nan": False}
        values, colours = self.values_of(channel).array, device_palette(look.palette)
        FAST.launch(colour_cells, values, cells, cells.size, colours, ramp, image)

    def sliced(self, channel: str) -> Numbers:
        """The values of a field that are shown."""
        slices = arranged(self.shape_of(channel), False).shape[2]
        return self.values_of(channel).read()[min(self.parameters.look.slice, slices - 1) :: slices]

    def _cells(self) -> Cells:
        return arranged(self.shape_of(self._painted), self._painted == PICTURE)

    def _slice(self) -> int:
        return int(min(self.parameters.look.slice, self._cells().shape[2] - 1))


@lru_cache(maxsize=1)
def _on_device(shape: tuple[int, ...], which: int) -> DeviceArray:
    return DeviceArray.of(arranged(shape, False)[:, :, which].astype(np.int32))
