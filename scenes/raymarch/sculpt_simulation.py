"""Sculpted frames on the device."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from simloupe.kernels import device
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.raymarch.lighting import VIEWS, develop, light
from simloupe.kernels.raymarch.packets import Tiling, tuned_shape
from simloupe.kernels.raymarch.surfaces import PLANES, trace
from simloupe.kernels.tiers import FAST, Tier
from simloupe.scenes.core.grid import device_palette
from simloupe.scenes.raymarch.grids import Grid, read_grid
from simloupe.scenes.raymarch.sculpt import Look, Sculpt
from simloupe.scenes.raymarch.sculpture import sculpture_of
from simloupe.scenes.raymarch.simulation import TracedSimulation
from simloupe.scenes.raymarch.tape import TapeMaker

PASSES = 8  # of a paused picture
_SCATTER = (0.7548776662466927, 0.5698402909980532)  # their multiples cover a pixel evenly
_STEPS_FOR_A_RAY, _STEPS_FOR_A_NODE = 200, 20  # in the units of `Device.slices`
# Linear light: the zenith, the horizon, the ground and the sun.
_SKIES = {
    "day": ((0.1, 0.24, 0.62), (0.62, 0.72, 0.86), (0.2, 0.18, 0.16), (1.5, 1.33, 1.1)),
    "dusk": ((0.03, 0.07, 0.24), (0.72, 0.36, 0.24), (0.07, 0.05, 0.06), (1.9, 1.1, 0.58)),
    "studio": ((0.6, 0.66, 0.82), (0.035, 0.04, 0.055), (0.04, 0.04, 0.05), (1.7, 1.62, 1.5)),
    "night": ((0.012, 0.022, 0.07), (0.03, 0.035, 0.09), (0.005, 0.006, 0.012), (0.36, 0.48, 0.8)),
}


class SculptSimulation(TracedSimulation[Sculpt]):
    planes = PLANES

    def __init__(self, parameters: Sculpt, tier: Tier, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        self._maker = TapeMaker()
        self._tape, self._samples, self._settings, self._means = (DeviceArray(1) for _ in range(4))
        self._grid: Grid | None = None
        self._look: Look | None = None  # of the last picture, if there has been one
        self._distance = 1.0  # from the camera to its target
        self._passes = 0
        self._lit_to = 0  # the threads of an abandoned pass that are done

    def compute(self, index: int) -> Iterator[None]:
        scene = self.parameters
        tape = self._maker.tape(scene, index)
        self._tape = self._tape.at_least(tape.size)
        self._tape.write(tape)
        if (grid := read_grid(scene.grid)) and grid is not self._grid:
            self._grid, self._samples = grid, DeviceArray.of(grid.values)
        camera = scene.camera_at(index)
        self._distance, self._passes, self._lit_to = math.dist(camera.position, camera.target), 0, 0
        arrays = (self._tape, self._samples, self.values)
        for first, end in self._slices(0):
            trace(self.tier, tuned_shape(), *arrays, scene.width, scene.height, first, end)
            yield
        if self._look and scene.look.show == "colour":  # it will be painted, and here the work can still be dropped
            yield from self.refine()

    def _slices(self, done: int) -> Iterator[tuple[int, int]]:
        tiling, scene = Tiling(tuned_shape()), self.parameters
        left = tiling.count(scene.width, scene.height) - done // tiling.threads
        nodes = (max if scene.bounds else sum)([part.nodes for part in sculpture_of(scene.shape).parts])
        for first, end in device.current().slices(left, (_STEPS_FOR_A_RAY + _STEPS_FOR_A_NODE * nodes) * tiling.size):
            yield done + first * tiling.threads, done + end * tiling.threads

    def can_refine(self) -> bool:
        lit = self._look is not None and self.parameters.look.show == "colour"
        return lit and (self._passes < PASSES or self._look != self.parameters.look)

    def refine(self) -> Iterator[None]:
        scene, look = self.parameters, self.parameters.look
        if look != self._look:
            self._look, self._passes, self._lit_to = look, 0, 0
        switches = (look.shadows, look.softness, look.occlusion, 1 + look.reflections, look.fog, look.exposure)
        settings = np.concatenate([*_SKIES[look.sky], switches])
        self._settings, self._means = self._settings.at_least(settings.size), self._means.at_least(3 * scene.cells)
        self._settings.write(settings)
        arrays = (self._tape, self._samples, self._settings, self.values, self._means)
        shift = [(0.5 + self._passes * stride) % 1 for stride in _SCATTER]
        for first, end in self._slices(self._lit_to):
            light(FAST, tuned_shape(), *arrays, scene.width, scene.height, *shift, self._passes, first, end)
            self._lit_to = end
            yield
        self._passes, self._lit_to = self._passes + 1, 0

    def diagnostics(self, index: int) -> dict[str, float]:
        return {
            "mean_steps": self.values_of("steps").total() / self.parameters.cells,
            "exhausted_rays": self.values_of("exhausted").total(),
        }

    def colour(self, channel: str, image: DeviceArray) -> None:
        scene = self.parameters
        if channel == "depth":
            farthest = min(scene.far, 2 * self._distance)  # spends the palette on what the camera looks at
            self.ramp(self.values_of(channel), image, "magma", (farthest, farthest / 5), contours=24)
            return
        if scene.look.show == "colour" and (not self._passes or self._look != scene.look):
            for _ in self.refine():
                pass
        view = VIEWS.index(scene.look.show)
        develop(FAST, self._tape, self.values, self._means, device_palette("magma"), scene.cells, view, image)
