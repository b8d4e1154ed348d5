"""Walks in the unit disk, on the device."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from simloupe.kernels import device, primitives
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.pacing import Slicer
from simloupe.kernels.threads import LaunchShape, shape_for
from simloupe.kernels.tiers import EXACT, Tier
from simloupe.kernels.wos import disk, single_walks
from simloupe.scenes.core.grid import GridSimulation
from simloupe.scenes.core.simulation import DeviceSlice
from simloupe.scenes.oracle import Evidence, Numbers
from simloupe.scenes.viewing.axes import Axes
from simloupe.scenes.viewing.projection import PointProjection, Projection
from simloupe.scenes.wos.equation import LEAST_EPSILON
from simloupe.scenes.wos.parameters import ClassicWalks, DiskPicture, WalkParameters
from simloupe.scenes.wos.problem import Problem
from simloupe.scenes.wos.solver.pixels import Pixels
from simloupe.scenes.wos.solver.running_mean import RunningMean
from simloupe.scenes.wos.solver.surveys import Surveyor
from simloupe.scenes.wos.solver.walker import Walker

_W = TypeVar("_W", bound=WalkParameters)
_WORK_IN_A_WALK = 400
_WALKS_IN_A_BIN = 12
_CONTOURS = 24
_REACH = 0.93  # of the grid of single walks, from the disk's centre
_STEPS_SHOWN = (0.0, 16.0)


class _InTheDisk(GridSimulation[_W], Surveyor):
    """Walks in the unit disk, which can be probed."""

    @cached_property
    def slicer(self) -> Slicer:
        return Slicer()

    @property
    def walker(self) -> Walker:
        """The general solver, whose epsilon is a share of the diameter."""
        scene = self.parameters
        problem = Problem(
            dirichlet="x**3 - 3*x*y**2", seed=scene.seed, epsilon=max(scene.epsilon / 2, LEAST_EPSILON), cap=scene.cap
        )
        return Walker(problem)


def _walks(scene: WalkParameters, starts: int, first: int, end: int) -> dict[str, Any]:
    return {"first": first, "end": end, "starts": starts, "key": scene.key, "epsilon": scene.epsilon, "cap": scene.cap}


class DiskSimulation(RunningMean[DiskPicture], _InTheDisk[DiskPicture]):
    totalled = disk.TOTALS

    @cached_property
    def pixels(self) -> Pixels:
        """Released checkpoints have totals for the pixels outside too."""
        scene = self.parameters
        x, y, inside = scene.centres(np.arange(scene.width), np.arange(scene.height)[:, None])
        return Pixels(np.reshape(np.broadcast_arrays(x, y), (2, -1)), inside, walked=np.ones_like(inside))

    def walk(self, totals: Sequence[DeviceArray], numbers: range) -> Iterator[None]:
        scene, shape = self.parameters, shape_for(cuda=LaunchShape(1, 64), cpu=LaunchShape(8, 32))
        fixed = shape, scene.form == "fold", self.pixels.starts.points, *totals

        def launch(first: int, end: int) -> None:
            walks = _walks(scene, scene.cells, first, end)
            self.tier.launch(disk.pixel_walks, *fixed, walks, (numbers.start, numbers.stop))

        # A pixel's walks are summed in float32 within a launch, so they must stay together.
        return self.slicer.run(launch, scene.cells, _WORK_IN_A_WALK * len(numbers))

    def diagnostics(self, index: int) -> dict[str, float]:
        capped = DeviceSlice(self.totals[0], disk.TOTALS.index("capped") * self.pixels.count, self.pixels.count)
        return {"walks_per_pixel": self.walks, "capped_walks": capped.total()}

    def context(self, evidence: Evidence) -> dict[str, Any]:
        walks = self.walks * math.ceil(math.pi / 4 * min(self.parameters.dimensions) ** 2)
        return super().context(evidence) | {"lost": (self.diagnostics(evidence.index)["capped_walks"], 0, walks)}

    def axes(self, channel: str, index: int, aspect: float) -> Axes:
        y, x = (side / min(self.parameters.dimensions) for side in self.parameters.dimensions)
        return Axes.of_grid(self.fitted(aspect), ("x", "y"), (-x, x), (y, -y))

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

    planes = single_walks.PLANES

    def __init__(self, parameters: ClassicWalks, tier: Tier, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        self._starts = DeviceArray.of(parameters.starts())
        self._side = max(math.isqrt(parameters.walks // _WALKS_IN_A_BIN), 8)
        column, row = self._grid_places().astype(np.int32)
        self._bins = DeviceArray.of(row * np.int32(self._side) + column)
        self._sums, self._means = DeviceArray(2 * self._side**2, np.int64), DeviceArray(self._side**2)

    def _grid_places(self) -> Numbers:
        places: Numbers = (self.parameters.starts() * np.array([[0.5], [-0.5]], np.float32) / _REACH + 0.5) * self._side
        return places

    def image_shape(self) -> tuple[int, int]:
        return self._side, self._side

    def launch(self, first: int, end: int) -> None:
        scene, shape = self.parameters, shape_for(cuda=single_walks.QUEUED, cpu=single_walks.PACKED)
        kernel = single_walks.queued_walks if device.on_cuda() else single_walks.packed_walks
        walks = _walks(scene, scene.walks, first, end)
        self.tier.launch(kernel, shape, scene.form == "fold", self._starts, self.values, walks)

    def compute(self, index: int) -> Iterator[None]:
        return self.slicer.run(self.launch, self.parameters.walks, _WORK_IN_A_WALK)

    def diagnostics(self, index: int) -> dict[str, float]:
        return {"steps": self.values_of("steps").total(), "capped_walks": self.values_of("capped").total()}

    def context(self, evidence: Evidence) -> dict[str, Any]:
        return {"lost": (self.values_of("capped").total(), 0, self.parameters.walks)}

    def projection(self, channel: str, aspect: float) -> Projection:
        fit, (column, row) = self.fitted(aspect), self._grid_places()
        return PointProjection((column - fit.left) / fit.across, (row - fit.top) / fit.down)

    def axes(self, channel: str, index: int, aspect: float) -> Axes:
        return Axes.of_grid(self.fitted(aspect), ("x", "y"), (-_REACH, _REACH), (_REACH, -_REACH))

    def colour(self, channel: str, image: DeviceArray) -> None:
        first, walks = self.values_of(channel).first, self.parameters.walks
        EXACT.launch(
            primitives.bin_means, self.values, first, self._bins, walks, self._sums, self._means, self._side**2
        )
        style = ("balance", (-1.0, 1.0)) if channel == "value" else ("magma", _STEPS_SHOWN)
        self.ramp(DeviceSlice(self._means, 0, self._means.size), image, *style, blank_nan=True)
