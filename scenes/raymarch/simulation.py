"""Raymarched frames on the device."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.pacing import Slicer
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

Span = tuple[int, int]  # of threads


class TracedSimulation(AdaptableGridSimulation[P]):
    """Everything else follows from the depth."""

    def threads(self) -> int:
        tiling = Tiling(tuned_shape())
        return tiling.packets(self.parameters.width, self.parameters.height) * tiling.threads

    @cached_property
    def slicers(self) -> defaultdict[Hashable, Slicer]:
        """Of packets: one for each kernel, and for each form of it that has a speed of its own."""
        return defaultdict(lambda: Slicer(Tiling(tuned_shape()).threads))

    def launch_span(self, form: Hashable, launch: Callable[[Span], None], steps_for_a_ray: float, done: int) -> int:
        """Launches some of the threads after those that are done, in whole packets, and gives the end of them."""
        tiling = Tiling(tuned_shape())
        each = tiling.threads
        return each * self.slicers[form].take(
            lambda first, end: launch((first * each, end * each)),
            self.threads() // each,
            steps_for_a_ray * tiling.rays,
            done // each,
        )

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
        frame, steps, done = self.upload(index), self.parameters.steps, 0
        while done < self.threads():
            work = max(frame[1], 1) * min(steps, 20)
            done = self.launch_span(march, lambda span: self.tier.launch(march, *frame, steps, *span), work, done)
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
