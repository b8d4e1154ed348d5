"""Mandelbrot frames on the device."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np

from simloupe.kernels import device
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.mandelbrot.colour import colour_frame
from simloupe.kernels.mandelbrot.direct import CHANNELS, DOUBLE, SINGLE, mandelbrot, tuned_shape
from simloupe.kernels.mandelbrot.perturbed import LONGEST_SKIP, perturbed, tuned_block
from simloupe.kernels.tiers import FAST, Tier
from simloupe.scenes.core.grid import AdaptableGridSimulation, device_palette
from simloupe.scenes.core.runner import Runner
from simloupe.scenes.mandelbrot.launches import Launch, LaunchSplitter
from simloupe.scenes.mandelbrot.limits import fitting_limit
from simloupe.scenes.mandelbrot.minibrot import visit_minibrot
from simloupe.scenes.mandelbrot.movie import RingMovie, Rings
from simloupe.scenes.mandelbrot.parameters import ClassicMandelbrot, Grid, Mandelbrot, MandelbrotParameters
from simloupe.scenes.mandelbrot.reference import PRECISIONS, Reference, offsets, orbit_for
from simloupe.scenes.oracle import Evidence
from simloupe.scenes.viewing.tools import ToolEffect, ToolUse

M = TypeVar("M", bound=MandelbrotParameters)
_GLOW_PIXELS = 6.0
_CELLS_TO_FIT_THE_LIMIT = 4096


def _numbers(grid: Grid) -> list[float]:
    steps = (grid.origin, grid.by_column, grid.by_row)
    return [*(part for step in steps for part in (step.real, step.imag)), grid.pixel]


class EscapeSimulation(AdaptableGridSimulation[M]):
    """Iterates c itself, and colours the result."""

    planes = CHANNELS

    def __init__(self, parameters: M, tier: Tier, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        self._fractions = DeviceArray(1)
        self._has_fractions = False

    def planes_needed(self) -> int:
        return 1 + max(CHANNELS.index(channel) for channel in self.channels)

    def _direct(self, grid: Grid, double: bool, hole: int | None) -> Launch:
        scene, real = self.parameters, DOUBLE if double else SINGLE
        variant = (self.tier, tuned_shape(), real, self.planes_needed(), hole is not None)
        frame, view = (self.values, scene.cells, scene.width, hole or 0), (scene.iterations, *_numbers(grid))
        return lambda first, end: mandelbrot(*variant, *frame, first, end, *view)

    def diagnostics(self, index: int) -> dict[str, float]:
        return {"count_sum": self.values_of("count").total()}

    def overwritten(self) -> None:
        self._has_fractions = False

    def landscape(self, channel: str) -> tuple[Any, ...]:
        """The arguments with which colouring kernels read a channel."""
        scene, split = self.parameters, self._has_fractions and channel == "smooth"
        first = self.values_of("count" if split else channel).first
        return self.values, self._fractions, first, int(split), scene.width, scene.height, scene.iterations

    def look(self, channel: str) -> tuple[Any, ...]:
        look, lit = self.parameters.look, channel == "smooth"
        relief = look.relief * self.parameters.height / 400  # the same look at every size
        return device_palette(look.palette), look.cycles, look.offset, relief * lit, look.outline * lit

    def colour(self, channel: str, image: DeviceArray) -> None:
        if channel == "distance":
            self.ramp(self.values_of(channel), image, "magma", (0.0, _GLOW_PIXELS))
        else:
            colour_frame(FAST, *self.landscape(channel), *self.look(channel), image)


class ClassicMandelbrotSimulation(EscapeSimulation[ClassicMandelbrot]):
    upward = True

    def launcher(self, index: int) -> Launch:
        return self._direct(self.parameters.grid(index), double=False, hole=None)

    def compute(self, index: int) -> Iterator[None]:
        launch = self.launcher(index)
        for first, end in device.current().slices(self.parameters.cells, self.parameters.iterations / 2):
            launch(first, end)
            yield

    def diagnostics(self, index: int) -> dict[str, float]:
        height = abs(self.parameters.grid(index).by_row) * self.parameters.height
        return {"view_height": height} | super().diagnostics(index)


class MandelbrotSimulation(EscapeSimulation[Mandelbrot]):
    def __init__(self, parameters: Mandelbrot, tier: Tier, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        self._reference: Reference | None = None
        self._splitter = LaunchSplitter()
        self.activity = ""
        self.skipping = True  # off for a baseline

    def is_perturbed(self, index: int) -> bool:
        """Consumer cards are slow at float64, so there the fast tier goes from float32 straight to perturbation."""
        early = not self.tier.exact and not device.current().quick_float64
        return self.parameters.is_deep(index) or (early and self.parameters.outgrows_float32(index))

    def compute(self, index: int) -> Iterator[None]:
        return self.compute_ring(index, self.parameters.cells, self.parameters.cells)

    def compute_ring(self, index: int, hole: int, count: int) -> Iterator[None]:
        """Computes the `count` cells that lie around a hole."""
        scene = self.parameters
        self._has_fractions = self.is_perturbed(index)
        if self._has_fractions:
            launch = yield from self._perturbed(index, hole)
        else:
            grid = scene.grid(index)
            launch = self._direct(grid, grid.double or (not self.tier.exact and scene.outgrows_float32(index)), hole)
        yield from self._splitter.run(launch, count, scene.iterations)

    def _perturbed(self, index: int, hole: int) -> Generator[None, None, Launch]:
        scene, precision, orbit = self.parameters, PRECISIONS[self.tier.name], orbit_for(self.parameters)
        if not self._reference or (self._reference.orbit, self._reference.precision) != (orbit, precision):
            self._reference = Reference(orbit, precision)
        reference, planes = self._reference, self.planes_needed()
        try:
            yield from reference.prepare(scene.iterations, self._report)
        finally:
            self._report("")
        self._fractions = self._fractions.at_least(scene.cells if planes > 1 else 1)
        grid, scale = offsets(scene, index)
        longest, floor = LONGEST_SKIP, precision.floor
        if not self.skipping:  # the baseline keeps to plain floats wherever δc is one
            longest, floor = 1, precision.least if scale > precision.least else floor
        variant = (self.tier, tuned_block(), precision.real, planes > 2, self.values, self._fractions)
        orbit_and_frame = (*reference.tables, reference.last_step, longest, floor, planes, scene.cells, scene.width)
        view = (scene.iterations, *_numbers(grid), scale)
        return lambda first, end: perturbed(*variant, *orbit_and_frame, hole, first, end, *view)

    def _report(self, activity: str) -> None:
        self.activity = activity

    def diagnostics(self, index: int) -> dict[str, float]:
        zoom = self.parameters.decimal_zoom(index)
        height = {"view_height": float(4 / zoom)} if float(4 / zoom) else {}  # past float64's range it would read 0
        return height | {"log10_zoom": float(zoom.log10())} | super().diagnostics(index)

    def retuned(self, index: int) -> Mapping[str, Any]:
        scene = self.parameters
        if not scene.adaptive:
            return {}
        cells = np.random.default_rng(0).integers(scene.cells, size=_CELLS_TO_FIT_THE_LIMIT)
        limit = fitting_limit(self.values_of("count").at(cells), scene.iterations, scene.decimal_zoom(index))
        return {} if limit == scene.iterations else {"iterations": limit}

    def use(self, use: ToolUse, index: int, aspect: float) -> Generator[None, None, ToolEffect]:
        try:
            return (yield from visit_minibrot(self.parameters, index, self._report))
        finally:
            self._report("")

    def movie(self, channel: str, check: Callable[[Evidence], None] | None) -> RingMovie | None:
        scene = self.parameters
        if not scene.keyframes or channel == "distance" or (rings := Rings.of(scene)) is None:
            return None
        return RingMovie(scene, rings, Runner(MandelbrotSimulation, rings.keyframes, self.tier.name, [channel]), check)
