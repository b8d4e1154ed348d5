"""What a simulation's author writes. A `Runner` drives it, and `protocols` holds what it may offer besides."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, Generic, NamedTuple

import numpy as np

from simloupe.kernels import primitives
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.tiers import EXACT, Tier
from simloupe.scenes.oracle import Cells, Numbers, P
from simloupe.scenes.viewing.projection import Projection


class DeviceSlice(NamedTuple):
    """Consecutive cells of a device array."""

    array: DeviceArray
    first: int
    size: int

    def read(self) -> Numbers:
        return self.array.read(self.size, self.first)

    def write(self, values: Numbers) -> None:
        self.array.write(values, self.first)

    def at(self, cells: Cells) -> Numbers:
        return sample(self.array, cells, self.first)

    def total(self) -> int:
        """The sum of the finite values' whole parts."""
        EXACT.launch(primitives.total, *self, _sum())
        return int(_sum().read()[0])


class Simulation(ABC, Generic[P]):
    """Makes frames on the device. For a frame that is a grid, `GridSimulation` leaves only `compute` to write."""

    def __init__(self, parameters: P, tier: Tier, channels: Iterable[str]) -> None:
        self.parameters = parameters  # replaced when only its presentation changes
        self.tier = tier  # may change between frames; the state stays
        self.channels = tuple(dict.fromkeys(channels))  # what must be computed

    @abstractmethod
    def compute(self, index: int) -> Iterator[None] | None:
        """Makes a frame. It may yield wherever it can be abandoned, and must then still be able to make any frame."""

    @abstractmethod
    def values_of(self, channel: str) -> DeviceSlice: ...

    @abstractmethod
    def paint(self, channel: str, canvas: DeviceArray, width: int, height: int) -> None:
        """Colours the frame into packed RGBA, top row first."""

    @abstractmethod
    def projection(self, channel: str, aspect: float) -> Projection:
        """Where `paint` puts each cell."""


def sample(array: DeviceArray, cells: Cells, first: int = 0) -> Numbers:
    """Reads some cells of an array without copying the rest."""
    return _sampler(array.dtype)(array, first, cells)


@cache
def _sampler(dtype: np.dtype[Any]) -> primitives.Sampler:
    return primitives.Sampler(dtype)


@cache
def _sum() -> DeviceArray:
    return DeviceArray(1, np.int64)
