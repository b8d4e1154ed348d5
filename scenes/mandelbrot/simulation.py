"""Mandelbrot frames on the device."""

from collections.abc import Callable, Iterator

from simloupe.kernels import device, picture
from simloupe.kernels.arithmetic import FAST
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.mandelbrot.direct import CHANNELS, DOUBLE, SINGLE, mandelbrot, tuned_shape
from simloupe.scenes.mandelbrot.parameters import MandelbrotParameters
from simloupe.scenes.simulation import PictureSimulation, device_palette

_GLOW_PIXELS = 6.0


class MandelbrotSimulation(PictureSimulation[MandelbrotParameters]):
    planes = CHANNELS

    def _planes_needed(self) -> int:
        return 1 + max(CHANNELS.index(channel) for channel in self.channels)

    def launcher(self, index: int) -> Callable[[int, int], None]:
        """Computes a range of a frame's cells."""
        scene = self.parameters
        grid = scene.grid(index)
        steps = [part for step in (grid.origin, grid.by_column, grid.by_row) for part in (step.real, step.imag)]
        real = DOUBLE if grid.double else SINGLE
        fixed = (self.arithmetic, tuned_shape(), real, self._planes_needed(), self.values, scene.cells)
        view = (scene.iterations, *steps, grid.pixel)
        return lambda first, end: mandelbrot(*fixed, scene.width, first, end, *view)

    def _compute(self, index: int) -> Iterator[None]:
        launch = self.launcher(index)
        for first, end in device.current().slices(self.parameters.cells, self.parameters.iterations / 2):
            launch(first, end)
            yield

    def diagnostics(self) -> dict[str, float]:
        assert self.index is not None
        height = abs(self.parameters.grid(self.index).by_row) * self.parameters.height
        return {"view_height": height, "count_sum": self._sum("count")}

    def _colour(self, channel: str, image: DeviceArray) -> None:
        scene, look, first = self.parameters, self.parameters.look, self._start_of(channel)
        if channel == "distance":
            self._ramp(self.values, first, image, "magma", (0.0, _GLOW_PIXELS))
            return
        relief = look.relief * scene.height / 400 if channel == "smooth" else 0.0  # the same look at every size
        colours = (device_palette(look.palette), scene.iterations, look.cycles, look.offset, relief)
        picture.colour_escape(FAST, self.values, first, scene.width, scene.height, *colours, image)


class ClassicMandelbrotSimulation(MandelbrotSimulation):
    upward = True
