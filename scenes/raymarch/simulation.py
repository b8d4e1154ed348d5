"""Raymarched frames on the device."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from simloupe.kernels import device
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.raymarch.ball_colours import colour_balls
from simloupe.kernels.raymarch.balls import CHANNELS, march, shade
from simloupe.kernels.raymarch.packets import Tiling, tuned_shape
from simloupe.kernels.tiers import FAST, Tier
from simloupe.scenes.core.grid import AdaptableGridSimulation
from simloupe.scenes.core.runner import Runner
from simloupe.scenes.core.workload import Workload
from simloupe.scenes.oracle import Numbers, P
from simloupe.scenes.raymarch.oracle import RaymarchOracle
from simloupe.scenes.raymarch.parameters import RaymarchParameters
from simloupe.scenes.viewing.tiles import TiledParameters


class TracedSimulation(AdaptableGridSimulation[P]):
    """Everything else follows from the depth."""

    def threads(self) -> int:
        tiling = Tiling(tuned_shape())
        return tiling.packets(self.parameters.width, self.parameters.height) * tiling.threads

    def slices(self, steps_for_a_ray: float, done: int = 0) -> Iterator[tuple[int, int]]:
        """Ranges of threads, in whole packets, after those that are done."""
        tiling = Tiling(tuned_shape())
        left = (self.threads() - done) // tiling.threads
        for first, end in device.current().slices(left, steps_for_a_ray * tiling.rays):
            yield done + first * tiling.threads, done + end * tiling.threads

    def paints_deep(self, channel: str) -> bool:
        return channel != "depth" and isinstance(self.parameters, TiledParameters)

    def checked_channels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.channels, "depth")))

    def replay(self, index: int, channel: str, values: Numbers) -> None:
        for _ in self.compute(index) or ():  # colours need the surfaces, which a stored shade does not hold
            pass
        self.values_of(channel).write(values)


class RaymarchSimulation(TracedSimulation[RaymarchParameters]):
    """Balls above a floor."""

    planes = CHANNELS

    def __init__(self, parameters: RaymarchParameters, tier: Tier, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        self._world = DeviceArray(1)

    def upload(self, index: int) -> tuple[Any, ...]:
        """Gives the arguments with which every kernel starts."""
        scene, (view, balls) = self.parameters, self.parameters.balls_at(index)
        self._world = self._world.at_least(view.size + balls.size)
        self._world.write(np.append(view, balls))
        self._frame = (tuned_shape(), len(balls), self._world, self.values, (scene.width, scene.height), scene.far)
        return self._frame

    def compute(self, index: int) -> Iterator[None]:
        frame, steps = self.upload(index), self.parameters.steps
        for first, end in self.slices(frame[1] * min(steps, 20)):
            self.tier.launch(march, *frame, steps, first, end)
            yield
        if "shade" in self.channels:
            self.tier.launch(shade, *frame, self.threads())

    def colour(self, channel: str, image: DeviceArray) -> None:
        if channel == "depth":
            self.ramp(self.values_of(channel), image, "magma", (self.parameters.far, 0.0), contours=24)
        else:
            FAST.launch(colour_balls, *self._frame, self.threads(), image)


def workloads(scene: RaymarchParameters, tier: str) -> Iterator[Workload]:
    """The depth of the classic frame 0."""
    runner = Runner(RaymarchSimulation, scene, tier, ["depth"])
    balls, evidence = runner.simulation, partial(runner.evidence, unfinished=0)
    launch = partial(balls.tier.launch, march, *balls.upload(0), scene.steps, 0, balls.threads())
    yield Workload(launch, evidence, RaymarchOracle(scene), 50 * scene.steps * scene.cells, 4 * scene.cells)
