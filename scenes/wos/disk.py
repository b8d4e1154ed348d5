"""Walks in the unit disk, on the device."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from simloupe.kernels import device, primitives
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.tiers import EXACT, Tier
from simloupe.kernels.wos import disk, singles
from simloupe.scenes.core.grid import GridSimulation
from simloupe.scenes.core.protocols import Snapshot
from simloupe.scenes.core.simulation import DeviceSlice, sample
from simloupe.scenes.oracle import Evidence, Numbers
from simloupe.scenes.viewing.projection import PointProjection, Projection
from simloupe.scenes.wos.parameters import ClassicWalks, DiskPicture, WalkParameters
from simloupe.scenes.wos.problem import LEAST_EPSILON, Problem
from simloupe.scenes.wos.solver.walker import probed

_W = TypeVar("_W", bound=WalkParameters)
_WORK_IN_A_WALK = 400
_WALKS_IN_A_BIN = 12
_CONTOURS = 24
_STEPS_SHOWN = (0.0, 16.0)


class _InTheDisk(GridSimulation[_W]):
    """Walks in the unit disk, which can be probed."""

    def probe(self, points: Sequence[tuple[float, float]], walks: int, error: float) -> Iterator[dict[str, float]]:
        """By the general solver, whose epsilon is a share of the diameter."""
        scene = self.parameters
        problem = Problem(
            dirichlet="x**3 - 3*x*y**2", seed=scene.seed, epsilon=max(scene.epsilon / 2, LEAST_EPSILON), cap=scene.cap
        )
        return probed(problem, self.tier, points, walks, error)


class DiskSimulation(_InTheDisk[DiskPicture]):
    planes = disk.PICTURE_PLANES

    def __init__(self, parameters: DiskPicture, tier: Tier, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        # A frame writes new totals beside the last ones, so it can be abandoned, and its walks checked alone.
        self._totals, self._earlier = (DeviceArray(len(disk.TOTALS) * parameters.cells, np.float64) for _ in range(2))
        self._batches = 0

    @property
    def _walks(self) -> int:
        return self._batches * self.parameters.walks_per_frame

    def compute(self, index: int) -> Iterator[None]:
        scene = self.parameters
        if self._batches > index:
            self._batches = 0
        while self._batches <= index:
            fixed = (self.tier, disk.tuned_shape(), scene.form == "fold", self._totals, self._earlier)
            walk = (*scene.key, scene.epsilon, scene.cap, scene.pixel, self._walks, scene.walks_per_frame)
            for first, end in device.current().slices(scene.cells, _WORK_IN_A_WALK * scene.walks_per_frame):
                disk.pixel_walks(*fixed, scene.width, scene.height, first, end, *walk)
                yield
            self._totals, self._earlier, self._batches = self._earlier, self._totals, self._batches + 1
        self._estimate()

    def _estimate(self) -> None:
        scene = self.parameters
        disk.estimates(self.tier, self._totals, self.values, scene.width, scene.height, self._walks)

    def diagnostics(self, index: int) -> dict[str, float]:
        return {"walks_per_pixel": self._walks, "capped_walks": self.values_of("capped").total()}

    def snapshot(self) -> Snapshot:
        return {"totals": self._totals.read(), "earlier": self._earlier.read()}

    def restore(self, index: int, snapshot: Snapshot) -> bool:
        self._totals.write(snapshot["totals"])
        self._earlier.write(snapshot["earlier"])
        self._batches = index + 1
        self._estimate()
        return True

    def context(self, evidence: Evidence) -> dict[str, Any]:
        planes = np.arange(3)[:, None] * self.parameters.cells + evidence.cells
        earlier = sample(self._earlier, planes.ravel()).reshape(planes.shape)
        return {"earlier": earlier * (self._batches > 1), "capped": self.values_of("capped").total()}

    def colour(self, channel: str, image: DeviceArray) -> None:
        largest_stderr = 0.75 / math.sqrt(self.parameters.walks_per_frame)
        style = {
            "value": ("balance", (-1.0, 1.0), _CONTOURS),
            "stderr": ("magma", (0.0, largest_stderr / 4), 0),
            "steps": ("magma", _STEPS_SHOWN, 0),
        }[channel]
        self.ramp(self.values_of(channel), image, *style, blank_nan=True)


class WalksSimulation(_InTheDisk[ClassicWalks]):
    """Shown as the mean of the walks that start in each square of a grid."""

    planes = disk.WALK_PLANES

    def __init__(self, parameters: ClassicWalks, tier: Tier, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        self._starts = DeviceArray.of(parameters.starts())
        self._side = max(math.isqrt(parameters.walks // _WALKS_IN_A_BIN), 8)
        column, row = self._grid_places().astype(np.int32)
        self._bins = DeviceArray.of(row * np.int32(self._side) + column)
        self._sums, self._means = DeviceArray(2 * self._side**2, np.int64), DeviceArray(self._side**2)

    def _grid_places(self) -> Numbers:
        places: Numbers = (self.parameters.starts() * np.array([[0.5], [-0.5]], np.float32) / 0.93 + 0.5) * self._side
        return places

    def image_shape(self) -> tuple[int, int]:
        return self._side, self._side

    def launcher(self, index: int) -> Callable[[int, int], None]:
        """Takes a range of the walks."""
        scene = self.parameters
        launch = partial(singles.launch_walks(self.tier, scene.form == "fold"), self._starts, self.values, scene.walks)
        rules = (*scene.key, scene.epsilon, scene.cap)
        return lambda first, end: launch(first, end, *rules)

    def compute(self, index: int) -> Iterator[None]:
        launch = self.launcher(index)
        for first, end in device.current().slices(self.parameters.walks, _WORK_IN_A_WALK):
            launch(first, end)
            yield

    def diagnostics(self, index: int) -> dict[str, float]:
        return {"steps": self.values_of("steps").total(), "capped_walks": self.values_of("capped").total()}

    def context(self, evidence: Evidence) -> dict[str, Any]:
        return {"capped": self.values_of("capped").total()}

    def projection(self, channel: str, aspect: float) -> Projection:
        fit, (column, row) = self.fitted(aspect), self._grid_places()
        return PointProjection((column - fit.left) / fit.across, (row - fit.top) / fit.down)

    def colour(self, channel: str, image: DeviceArray) -> None:
        first, walks = self.values_of(channel).first, self.parameters.walks
        EXACT.launch(
            primitives.bin_means, self.values, first, self._bins, walks, self._sums, self._means, self._side**2
        )
        style = ("balance", (-1.0, 1.0)) if channel == "value" else ("magma", _STEPS_SHOWN)
        self.ramp(DeviceSlice(self._means, 0, self._means.size), image, *style, blank_nan=True)
