"""Raymarched frames on the device."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from simloupe.kernels import device
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.raymarch.balls import CHANNELS, march, shade, tuned_shape
from simloupe.kernels.raymarch.materials import colour_surfaces
from simloupe.kernels.tiers import FAST, Tier
from simloupe.scenes.core.grid import AdaptableGridSimulation
from simloupe.scenes.oracle import Numbers, P
from simloupe.scenes.raymarch.parameters import RaymarchParameters


class TracedSimulation(AdaptableGridSimulation[P]):
    """Everything else follows from the depth."""

    def checked_channels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.channels, "depth")))

    def replay(self, index: int, channel: str, values: Numbers) -> None:
        for _ in self.compute(index) or ():  # colours need the surfaces, which a stored shade does not hold
            pass
        self.values_of(channel).write(values)


class RaymarchSimulation(TracedSimulation[RaymarchParameters]):
    planes = CHANNELS

    def __init__(self, parameters: RaymarchParameters, tier: Tier, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        self.stage = DeviceArray(1)
        self._balls = 0

    def launcher(self, index: int) -> Callable[[int, int], None]:
        """Sets the stage for a frame. The result computes the depth of a range of its cells."""
        scene = self.parameters
        stage = scene.stage(index)
        numbers = np.concatenate([stage.vectors.ravel(), stage.balls.ravel()])
        self.stage, self._balls = self.stage.at_least(numbers.size), len(stage.balls)
        self.stage.write(numbers)
        fixed = (self.tier, tuned_shape(), self._balls, self.stage, self.values, scene.width, scene.height)
        return lambda first, end: march(*fixed, first, end, scene.steps, scene.far)

    def compute(self, index: int) -> Iterator[None]:
        scene, launch = self.parameters, self.launcher(index)
        for first, end in device.current().slices(scene.cells, self._balls * min(scene.steps, 20)):
            launch(first, end)
            yield
        if "shade" in self.channels:
            size = (scene.width, scene.height)
            shade(self.tier, tuned_shape(), self.stage, self.values, self._balls, *size, scene.far)

    def colour(self, channel: str, image: DeviceArray) -> None:
        scene = self.parameters
        if channel == "depth":
            self.ramp(self.values_of(channel), image, "magma", (scene.far, 0.0), contours=24)
        else:
            size = (scene.width, scene.height)
            colour_surfaces(FAST, tuned_shape(), self.stage, self.values, self._balls, *size, scene.far, image)
