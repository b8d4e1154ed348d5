"""Mandelbrot frames on the device."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np

from simloupe.kernels import device
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.mandelbrot.colour import colour_frame
from simloupe.kernels.mandelbrot.direct import CHANNELS, DOUBLE, SINGLE, mandelbrot, tuned_shape
from simloupe.kernels.mandelbrot.perturbed import LONGEST_SKIP, perturbed, tuned_block
from simloupe.kernels.tiers import FAST
from simloupe.scenes.mandelbrot.film import RingFilm, Rings
from simloupe.scenes.mandelbrot.limits import fitting_limit
from simloupe.scenes.mandelbrot.minibrot import visit_minibrot
from simloupe.scenes.mandelbrot.parameters import ClassicMandelbrot, Grid, Mandelbrot, MandelbrotParameters
from simloupe.scenes.mandelbrot.reference import PRECISIONS, Reference, offsets, orbit_for
from simloupe.scenes.mandelbrot.slicer import Launch, Slicer
from simloupe.scenes.oracle import Evidence, Numbers
from simloupe.scenes.pictures import PictureSimulation, device_palette
from simloupe.scenes.simulation import Film
from simloupe.scenes.tools import Effect, Use

M = TypeVar("M", bound=MandelbrotParameters)
_GLOW_PIXELS = 6.0
_CELLS_TO_FIT_THE_LIMIT = 4096


def _numbers(grid: Grid) -> list[float]:
    steps = (grid.origin, grid.by_column, grid.by_row)
    return [*(part for step in steps for part in (step.real, step.imag)), grid.pixel]


class EscapeSimulation(PictureSimulation[M]):
    """Iterates c itself, and colours the result."""

    planes = CHANNELS

    def __init__(self, parameters: M, tier: str, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        self._fractions = DeviceArray(1)
        self._has_fractions = False

    def _planes_needed(self) -> int:
        return 1 + max(CHANNELS.index(channel) for channel in self.channels)

    def _direct(self, grid: Grid, double: bool, hole: int | None) -> Launch:
        scene, real = self.parameters, DOUBLE if double else SINGLE
        variant = (self.arithmetic, tuned_shape(), real, self._planes_needed(), hole is not None)
        frame, view = (self.values, scene.cells, scene.width, hole or 0), (scene.iterations, *_numbers(grid))
        return lambda first, end: mandelbrot(*variant, *frame, first, end, *view)

    def diagnostics(self) -> dict[str, float]:
        return {"count_sum": self._sum("count")}

    def write(self, channel: str, values: Numbers) -> None:
        super().write(channel, values)
        self._has_fractions = False

    def landscape(self, channel: str) -> tuple[Any, ...]:
        """The arguments with which colouring kernels read a channel."""
        scene, split = self.parameters, self._has_fractions and channel == "smooth"
        first = self._start_of("count" if split else channel)
        return self.values, self._fractions, first, int(split), scene.width, scene.height, scene.iterations

    def look(self, channel: str) -> tuple[Any, ...]:
        look, lit = self.parameters.look, channel == "smooth"
        relief = look.relief * self.parameters.height / 400  # the same look at every size
        return device_palette(look.palette), look.cycles, look.offset, relief * lit, look.outline * lit

    def _colour(self, channel: str, image: DeviceArray) -> None:
        if channel == "distance":
            self._ramp(self.values, self._start_of(channel), image, "magma", (0.0, _GLOW_PIXELS))
        else:
            colour_frame(FAST, *self.landscape(channel), *self.look(channel), image)


class ClassicMandelbrotSimulation(EscapeSimulation[ClassicMandelbrot]):
    upward = True

    def launcher(self, index: int) -> Launch:
        return self._direct(self.parameters.grid(index), double=False, hole=None)

    def _compute(self, index: int) -> Iterator[None]:
        launch = self.launcher(index)
        for first, end in device.current().slices(self.parameters.cells, self.parameters.iterations / 2):
            launch(first, end)
            yield

    def diagnostics(self) -> dict[str, float]:
        assert self.index is not None
        height = abs(self.parameters.grid(self.index).by_row) * self.parameters.height
        return {"view_height": height} | super().diagnostics()


class MandelbrotSimulation(EscapeSimulation[Mandelbrot]):
    def __init__(self, parameters: Mandelbrot, tier: str, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        self._reference: Reference | None = None
        self._slicer = Slicer()
        self.skipping = True  # off for a baseline

    def is_perturbed(self, index: int) -> bool:
        """Consumer cards are slow at float64, so there the fast tier goes from float32 straight to perturbation."""
        early = self.tier == "fast" and not device.current().quick_float64
        return self.parameters.is_deep(index) or (early and self.parameters.outgrows_float32(index))

    def _compute(self, index: int) -> Iterator[None]:
        return self.compute_ring(index, self.parameters.cells, self.parameters.cells)

    def compute_ring(self, index: int, hole: int, count: int) -> Iterator[None]:
        """Computes the `count` cells that lie around a hole."""
        scene = self.parameters
        self._has_fractions = self.is_perturbed(index)
        if self._has_fractions:
            launch = yield from self._perturbed(index, hole)
        else:
            grid = scene.grid(index)
            launch = self._direct(grid, grid.double or (self.tier == "fast" and scene.outgrows_float32(index)), hole)
        yield from self._slicer.run(launch, count, scene.iterations)

    def _perturbed(self, index: int, hole: int) -> Generator[None, None, Launch]:
        scene, precision, orbit = self.parameters, PRECISIONS[self.tier], orbit_for(self.parameters)
        if not self._reference or (self._reference.orbit, self._reference.precision) != (orbit, precision):
            self._reference = Reference(orbit, precision)
        reference, planes = self._reference, self._planes_needed()
        try:
            yield from reference.prepare(scene.iterations, self._report)
        finally:
            self._report("")
        self._fractions = self._fractions.at_least(scene.cells if planes > 1 else 1)
        grid, scale = offsets(scene, index)
        longest, floor = LONGEST_SKIP, precision.floor
        if not self.skipping:  # the baseline keeps to plain floats wherever δc is one
            longest, floor = 1, precision.least if scale > precision.least else floor
        variant = (self.arithmetic, tuned_block(), precision.real, planes > 2, self.values, self._fractions)
        orbit_and_frame = (*reference.tables, reference.last_step, longest, floor, planes, scene.cells, scene.width)
        view = (scene.iterations, *_numbers(grid), scale)
        return lambda first, end: perturbed(*variant, *orbit_and_frame, hole, first, end, *view)

    def _report(self, activity: str) -> None:
        self.activity = activity

    def diagnostics(self) -> dict[str, float]:
        assert self.index is not None
        zoom = self.parameters.decimal_zoom(self.index)
        height = {"view_height": float(4 / zoom)} if float(4 / zoom) else {}  # past float64's range it would read 0
        return height | {"log10_zoom": float(zoom.log10())} | super().diagnostics()

    def retuned(self) -> Mapping[str, Any]:
        scene = self.parameters
        if not scene.adaptive or self.index is None:
            return {}
        cells = np.random.default_rng(0).integers(scene.cells, size=_CELLS_TO_FIT_THE_LIMIT)
        limit = fitting_limit(self._values_at("count", cells), scene.iterations, scene.decimal_zoom(self.index))
        return {} if limit == scene.iterations else {"iterations": limit}

    def use(self, use: Use, aspect: float) -> Generator[None, None, Effect]:
        assert self.index is not None
        try:
            return (yield from visit_minibrot(self.parameters, self.index, self._report))
        finally:
            self._report("")

    def film(self, channel: str, check: Callable[[Evidence], None] | None) -> Film | None:
        scene = self.parameters
        if not scene.keyframes or channel == "distance" or (rings := Rings.of(scene)) is None:
            return None
        return RingFilm(scene, rings, MandelbrotSimulation(rings.keyframes, self.tier, [channel]), check)
