"""One picture's layers, painted into the shared ring."""

from functools import cached_property
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simloupe.engine.messages import Layer, Request
from simloupe.engine.pacing import Size
from simloupe.engine.ring import Ring
from simloupe.kernels.arrays import DeviceArray
from simloupe.scenes.core.simulation import Simulation
from simloupe.scenes.viewing.marks import Place
from simloupe.scenes.viewing.projection import Projection

_PIXELS_IN_A_LEVEL = 2  # levels are drawn coarser than colours, so that a single cell can be seen


class Easel:
    def __init__(
        self, ring: Ring, canvas: DeviceArray, size: Size, request: Request, simulation: Simulation[Any]
    ) -> None:
        self.layers: dict[str, Layer] = {}
        self.seconds = 0.0  # spent painting
        self.aspect = size[0] / size[1]
        self._ring, self._canvas, self._size, self._request, self._simulation = ring, canvas, size, request, simulation

    @cached_property
    def projection(self) -> Projection:
        return self._simulation.projection(self._request.channel, self.aspect)

    def paint(self, simulation: Simulation[Any]) -> None:
        began = perf_counter()
        simulation.paint(self._request.channel, self._canvas, *self._size)
        self._canvas.read_into(self._layer(simulation.tier.name, self._size, 4))
        self.seconds += perf_counter() - began

    def draw_levels(self, levels: NDArray[np.uint8]) -> None:
        width, height = (max(side // _PIXELS_IN_A_LEVEL, 1) for side in self._size)
        self._layer("levels", (width, height), 1)[:] = self.projection.rasterise(levels, width, height)

    def places(self, *cells: int) -> list[Place]:
        x, y = self.projection.places(np.array(cells))
        return list(zip(x.tolist(), y.tolist(), strict=True))

    def _layer(self, name: str, size: Size, depth: int) -> NDArray[np.uint8]:
        used = sum(4 * layer.width * layer.height for layer in self.layers.values())
        self.layers[name] = Layer(self._ring.start_of(self._request.slot) + used, *size)
        return self._ring.image(self.layers[name], depth)
