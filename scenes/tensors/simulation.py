"""Tensor workloads on the device."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.tensors import cells, rows
from simloupe.kernels.tiers import Tier
from simloupe.scenes.core.grid import GridSimulation
from simloupe.scenes.core.runner import Runner
from simloupe.scenes.core.workload import Workload
from simloupe.scenes.tensors.oracle import TensorOracle
from simloupe.scenes.tensors.parameters import Tensor, Warp
from simloupe.scenes.viewing.axes import Axes


class TensorSimulation(GridSimulation[Tensor]):
    def __init__(self, parameters: Tensor, tier: Tier, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        self._inputs = DeviceArray.of(np.pad(parameters.inputs(), (0, parameters.width + 1)))  # for the warp's edge

    def launcher(self) -> Callable[[], None]:
        scene, launch, arrays = self.parameters, self.tier.launch, (self._inputs, self.values)
        if scene.kind == "ewchain":
            return partial(launch, cells.ewchain, cells.tuned_shape(), *arrays, scene.cells)
        if scene.kind == "stencil":
            return partial(
                launch, cells.stencil, cells.tuned_shape(), cells.neighbours(scene.width), *arrays, *scene.dimensions
            )
        if isinstance(scene, Warp):
            affine = dict(zip(("ca", "sa", "tx", "ty"), scene.transform(), strict=True))
            return partial(launch, cells.warp2d, cells.tuned_shape(8), *arrays, *scene.dimensions, affine)
        return partial(
            launch, rows.normalise_rows, rows.RowForm.of(scene.kind, scene.width), *arrays, *scene.dimensions
        )

    def compute(self, index: int) -> Iterator[None]:
        self.launcher()()
        yield

    def image_shape(self) -> tuple[int, int]:
        side = math.isqrt(self.parameters.cells)
        return super().image_shape() if self.parameters.is_grid else (side, side)

    def axes(self, channel: str, index: int, aspect: float) -> Axes | None:
        return Axes.of_cells(self.fitted(aspect)) if self.parameters.is_grid else None

    def colour(self, channel: str, image: DeviceArray) -> None:
        scene = self.parameters
        span = (0.5 / scene.width, 1.6 / scene.width) if scene.kind == "softmax" else scene.shown
        self.ramp(self.values_of(channel), image, "balance", span)


def workloads(scene: Tensor, tier: str) -> Iterator[Workload]:
    runner = Runner(TensorSimulation, scene, tier, ["value"])
    evidence, flops = partial(runner.evidence, unfinished=0), scene.flops_for_a_cell * scene.cells
    yield Workload(runner.simulation.launcher(), evidence, TensorOracle(scene), flops, scene.moved_bytes)
