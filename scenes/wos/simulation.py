"""Walks on the device."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from simloupe.kernels import device, primitives
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.tiers import EXACT
from simloupe.kernels.wos import disk, singles
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.pictures import PictureSimulation
from simloupe.scenes.projection import PointProjection, Projection
from simloupe.scenes.wos.parameters import ClassicWalks, DiskPicture, WalkParameters
from simloupe.scenes.wos.problem import LEAST_EPSILON, Problem
from simloupe.scenes.wos.walker import probed

_W = TypeVar("_W", bound=WalkParameters)
_WORK_IN_A_WALK = 400
_WALKS_IN_A_BIN = 12
_CONTOURS = 24
_STEPS_SHOWN = (0.0, 16.0)


class _InTheDisk(PictureSimulation[_W]):
    def probe(
        self, points: Sequence[tuple[float, float]], walks: int, error: float = 0.0
    ) -> Iterator[dict[str, float]]:
        """By the general solver, whose epsilon is a share of the diameter."""
        scene = self.parameters
        problem = Problem(
            dirichlet="x**3 - 3*x*y**2", seed=scene.seed, epsilon=max(scene.epsilon / 2, LEAST_EPSILON), cap=scene.cap
        )
        return probed(problem, self.arithmetic, points, walks, error)


class DiskSimulation(_InTheDisk[DiskPicture]):
    planes = disk.PICTURE_PLANES

    def __init__(self, parameters: DiskPicture, tier: str, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        # A frame writes new totals beside the last ones, so it can be abandoned, and its walks checked alone.
        self._totals, self._earlier = (DeviceArray(len(disk.TOTALS) * parameters.cells, np.float64) for _ in range(2))
        self._batches = 0
        self._sample_totals = primitives.Sampler(np.float64)

    @property
    def _walks(self) -> int:
        return self._batches * self.parameters.walks_per_frame

    def _compute(self, index: int) -> Iterator[None]:
        scene = self.parameters
        if self._batches > index:
            self._batches = 0
        while self._batches <= index:
            fixed = (self.arithmetic, disk.tuned_shape(), scene.form == "fold", self._totals, self._earlier)
            walk = (*scene.key, scene.epsilon, scene.cap, scene.pixel, self._walks, scene.walks_per_frame)
            for first, end in device.current().slices(scene.cells, _WORK_IN_A_WALK * scene.walks_per_frame):
                disk.pixel_walks(*fixed, scene.width, scene.height, first, end, *walk)
                yield
            self._totals, self._earlier, self._batches = self._earlier, self._totals, self._batches + 1
        self._estimate()

    def _estimate(self) -> None:
        scene = self.parameters
        disk.estimates(self.arithmetic, self._totals, self.values, scene.width, scene.height, self._walks)

    def diagnostics(self) -> dict[str, float]:
        return {"walks_per_pixel": self._walks, "capped_walks": self._sum("capped")}

    def snapshot(self) -> dict[str, Numbers]:
        return {"totals": self._totals.read(), "earlier": self._earlier.read()}

    def restore(self, index: int, snapshot: Mapping[str, Numbers]) -> None:
        self._totals.write(snapshot["totals"])
        self._earlier.write(snapshot["earlier"])
        self.index, self._batches = index, index + 1
        self._estimate()

    def _context(self, cells: Cells) -> dict[str, Any]:
        planes = np.arange(3)[:, None] * self.parameters.cells + cells
        earlier = self._sample_totals(self._earlier, 0, planes.ravel()).reshape(planes.shape)
        return {"earlier": earlier * (self._batches > 1), "capped": self._sum("capped")}

    def show(self, index: int, channel: str, values: Numbers) -> None:
        super().show(index, channel, values)
        self._batches = 0

    def _colour(self, channel: str, image: DeviceArray) -> None:
        largest_stderr = 0.75 / math.sqrt(self.parameters.walks_per_frame)
        style = {
            "value": ("balance", (-1.0, 1.0), _CONTOURS),
            "stderr": ("magma", (0.0, largest_stderr / 4), 0),
            "steps": ("magma", _STEPS_SHOWN, 0),
        }[channel]
        self._ramp(self.values, self._start_of(channel), image, *style, blank_nan=True)


class WalksSimulation(_InTheDisk[ClassicWalks]):
    """Shown as the mean of the walks that start in each square of a grid."""

    planes = disk.WALK_PLANES

    def __init__(self, parameters: ClassicWalks, tier: str, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        self._starts = DeviceArray.of(parameters.starts())
        self._side = max(math.isqrt(parameters.walks // _WALKS_IN_A_BIN), 8)
        column, row = self._grid_places().astype(np.int32)
        self._bins = DeviceArray.of(row * np.int32(self._side) + column)
        self._sums, self._means = DeviceArray(2 * self._side**2, np.int64), DeviceArray(self._side**2)

    def _grid_places(self) -> Numbers:
        places: Numbers = (self.parameters.starts() * np.array([[0.5], [-0.5]], np.float32) / 0.93 + 0.5) * self._side
        return places

    def _image_shape(self) -> tuple[int, int]:
        return self._side, self._side

    def launcher(self, index: int) -> Callable[[int, int], None]:
        """Takes a range of the walks."""
        scene = self.parameters
        launch = partial(
            singles.launch_walks(self.arithmetic, scene.form == "fold"), self._starts, self.values, scene.walks
        )
        rules = (*scene.key, scene.epsilon, scene.cap)
        return lambda first, end: launch(first, end, *rules)

    def _compute(self, index: int) -> Iterator[None]:
        launch = self.launcher(index)
        for first, end in device.current().slices(self.parameters.walks, _WORK_IN_A_WALK):
            launch(first, end)
            yield

    def diagnostics(self) -> dict[str, float]:
        return {"steps": self._sum("steps"), "capped_walks": self._sum("capped")}

    def _context(self, cells: Cells) -> dict[str, Any]:
        return {"capped": self._sum("capped")}

    def projection(self, channel: str, aspect: float) -> Projection:
        fit, (column, row) = self._fitted(aspect), self._grid_places()
        return PointProjection((column - fit.left) / fit.across, (row - fit.top) / fit.down)

    def _colour(self, channel: str, image: DeviceArray) -> None:
        first, walks = self._start_of(channel), self.parameters.walks
        EXACT.launch(
            primitives.bin_means, self.values, first, self._bins, walks, self._sums, self._means, self._side**2
        )
        style = ("balance", (-1.0, 1.0)) if channel == "value" else ("magma", _STEPS_SHOWN)
        self._ramp(self._means, 0, image, *style, blank_nan=True)
