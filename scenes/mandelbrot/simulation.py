"""Mandelbrot frames on the device."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from functools import lru_cache, partial
from typing import Any, TypeVar

import numpy as np

from simloupe.kernels import device
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.mandelbrot.colour import colour_frame
from simloupe.kernels.mandelbrot.direct import (
    CHANNELS,
    DOUBLE,
    SINGLE,
    EscapeForm,
    classic_mandelbrot,
    mandelbrot,
    tuned_shape,
)
from simloupe.kernels.mandelbrot.formula import FORMULAS
from simloupe.kernels.mandelbrot.perturbed import LONGEST_SKIP, perturbed, tuned_block
from simloupe.kernels.pacing import Launch, Slicer
from simloupe.kernels.tiers import FAST, Tier
from simloupe.scenes.core.arithmetic import Arithmetic
from simloupe.scenes.core.grid import AdaptableGridSimulation
from simloupe.scenes.core.runner import Runner
from simloupe.scenes.core.simulation import sample
from simloupe.scenes.mandelbrot.axes import grid_axes, view_axes
from simloupe.scenes.mandelbrot.colouring import SAMPLE_CELLS, Colouring, sample_cells
from simloupe.scenes.mandelbrot.limits import fitting_limit
from simloupe.scenes.mandelbrot.minibrot import unstretch, visit_minibrot
from simloupe.scenes.mandelbrot.movie import RingMovie, Rings
from simloupe.scenes.mandelbrot.parameters import (
    JULIA,
    UNSTRETCH,
    ClassicMandelbrot,
    Grid,
    Mandelbrot,
    MandelbrotParameters,
    too_far_apart,
)
from simloupe.scenes.mandelbrot.reference import PRECISIONS, ReferenceTables, offsets, orbits_for
from simloupe.scenes.oracle import Evidence, Numbers
from simloupe.scenes.viewing.axes import Axes
from simloupe.scenes.viewing.tiles import whole_size
from simloupe.scenes.viewing.tools import ToolEffect, ToolUse

M = TypeVar("M", bound=MandelbrotParameters)
_GLOW_PIXELS = 6.0
_CELLS_TO_FIT_THE_LIMIT = 4096


class EscapeSimulation(AdaptableGridSimulation[M]):
    """Iterates c itself, and colours the result."""

    planes = CHANNELS

    def __init__(self, parameters: M, tier: Tier, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        self._fractions = DeviceArray(1)
        self._has_fractions = False
        self._colouring = Colouring()
        self._slicers: dict[tuple[Any, ...], Slicer] = {}

    def sliced(self, launch: Launch, cells: int, real: Any, perturbing: bool = False) -> Iterator[None]:
        """Skips and cycles make most cells far cheaper than the limit, but any cell may take all of it."""
        slicer = self._slicers.setdefault((self.tier, real, perturbing), Slicer(float64=real == DOUBLE))
        return slicer.run(launch, cells, self.parameters.iterations / 2)

    def planes_needed(self) -> int:
        return 1 + max(CHANNELS.index(channel) for channel in self.channels)

    def view(self, grid: Grid, hole: int | None = None) -> dict[str, Any]:
        """As the kernels take it."""
        steps = {"origin": grid.origin, "by_column": grid.by_column, "by_row": grid.by_row}
        size = {"columns": grid.columns, "cells": grid.cells, "hole": grid.cells if hole is None else hole}
        rest = {"pixel": grid.pixel, "limit": self.parameters.iterations}
        return {name: (step.real, step.imag) for name, step in steps.items()} | size | rest

    def form(self, real: Any, planes: int, long: bool = True) -> EscapeForm:
        name, power = self.parameters.step
        return EscapeForm(FORMULAS[name](power), real, planes, long, planes > 2 and self.parameters.is_skewed)

    def diagnostics(self, index: int) -> dict[str, float]:
        return {"count_sum": self.values_of("count").total()}

    def overwritten(self) -> None:
        self._has_fractions = False

    def landscape(self, channel: str) -> tuple[Any, ...]:
        """The arguments with which colouring kernels read a channel."""
        scene, split = self.parameters, self._has_fractions and channel == "smooth"
        first = self.values_of("count" if split else channel).first
        land = {"first": first, "split": split, "size": (scene.width, scene.height), "limit": scene.iterations}
        return self.values, self._fractions, land

    def look(self, channel: str, escaped: Callable[[], Numbers]) -> tuple[Any, ...]:
        scene = self.parameters
        return self._colouring.arguments(scene.look, scene.step[1], whole_size(scene), channel == "smooth", escaped)

    def escaped_values(self, channel: str) -> Numbers:
        """Of a sample of the frame."""
        cells, split = sample_cells(self.parameters.cells), self._has_fractions and channel == "smooth"
        values = self.values_of("count" if split else channel).at(cells).astype(np.float64)
        escaped = np.isfinite(values) & (values != self.parameters.iterations)
        whole: Numbers = (values + (sample(self._fractions, cells) if split else 0))[escaped]
        return whole

    def colour(self, channel: str, image: DeviceArray) -> None:
        if channel == "distance":
            self.ramp(self.values_of(channel), image, "magma", (0.0, _GLOW_PIXELS))
        else:
            FAST.launch(
                colour_frame,
                *self.landscape(channel),
                *self.look(channel, partial(self.escaped_values, channel)),
                image,
            )


class ClassicMandelbrotSimulation(EscapeSimulation[ClassicMandelbrot]):
    upward = True

    def launcher(self, index: int) -> Launch:
        form, past = self.form(SINGLE, self.planes_needed(), long=False), self.parameters.steps_past_escape
        view = self.view(self.parameters.grid(index))
        return partial(self.tier.launch, classic_mandelbrot, tuned_shape(), form, past, self.values, view)

    def compute(self, index: int) -> Iterator[None]:
        return self.sliced(self.launcher(index), self.parameters.cells, SINGLE)

    def axes(self, channel: str, index: int, aspect: float) -> Axes:
        return grid_axes(self.parameters.grid(index), self.fitted(aspect))

    def diagnostics(self, index: int) -> dict[str, float]:
        height = abs(self.parameters.grid(index).by_row) * self.parameters.height
        return {"view_height": height} | super().diagnostics(index)


class MandelbrotSimulation(EscapeSimulation[Mandelbrot]):
    def __init__(self, parameters: Mandelbrot, tier: Tier, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        self._reference: ReferenceTables | None = None
        self._pilot_values, self._was_perturbed = DeviceArray(1), False
        self._index = 0
        self.activity = ""
        self.skipping = True  # off for a baseline

    def is_perturbed(self, index: int, tier: str = "") -> bool:
        """Consumer cards are slow at float64, so there the fast tier goes from float32 straight to perturbation."""
        early = (tier or self.tier.name) != "exact" and not device.current().quick_float64
        return self.parameters.is_deep(index) or (early and self.parameters.outgrows_float32(index))

    def compute(self, index: int) -> Iterator[None]:
        return self.compute_ring(index, self.parameters.cells, self.parameters.cells)

    def compute_ring(self, index: int, hole: int, count: int) -> Iterator[None]:
        """Computes the `count` cells that lie around a hole."""
        scene, self._index = self.parameters, index
        self._has_fractions = self._was_perturbed = self.is_perturbed(index) or (yield from self._pilot(index))
        if self._has_fractions:
            real = PRECISIONS[self.tier.name].real
            launch = yield from self._perturbed(index, hole)
        else:
            real = DOUBLE if scene.is_double(index, self.tier.name) else SINGLE
            launch = self._direct(scene.grid(index), real, self.values, hole)
        yield from self.sliced(launch, count, real, self._has_fractions)

    def _orbits(self, grid: Grid) -> dict[str, Any]:
        c = grid.c or 0j
        return {"past": self.parameters.steps_past_escape, "julia": grid.c is not None, "c": (c.real, c.imag)}

    def _direct(self, grid: Grid, real: Any, out: DeviceArray, hole: int | None = None) -> Launch:
        form, view = self.form(real, self.planes_needed()), self.view(grid, hole)
        return partial(self.tier.launch, mandelbrot, tuned_shape(), form, out, view, self._orbits(grid))

    def _pilot(self, index: int) -> Generator[None, None, bool]:
        """Whether a frame that float64 can resolve needs perturbation all the same."""
        counts = []
        for grid in self.parameters.pilots(index, self.tier.name):
            self._pilot_values = self._pilot_values.at_least(self.planes_needed() * grid.cells)
            launch = self._direct(grid, DOUBLE, self._pilot_values)
            yield from self.sliced(launch, grid.cells, DOUBLE)
            counts.append(self._pilot_values.read(grid.cells))
        return bool(counts) and too_far_apart(*counts)

    def context(self, evidence: Evidence) -> Mapping[str, Any]:
        return {"perturbed": self._was_perturbed}

    def arithmetic(self, tier: str, index: int) -> Arithmetic:
        scene, precision, is_held = self.parameters, PRECISIONS[tier], tier == self.tier.name
        if self._was_perturbed if is_held else self.is_perturbed(index, tier):
            extended = offsets(scene, index)[1] < precision.floor
            method = "Each pixel is perturbed from one orbit in arbitrary precision"
            method += ", and has an exponent of its own while it is too close for a float." if extended else "."
            return Arithmetic("extended " * extended + np.dtype(precision.dtype).name, method)
        unsure = not is_held and bool(scene.pilots(index, tier))
        method = "Each pixel is iterated directly" + ", or is perturbed if a trial shows the need" * unsure
        return Arithmetic("float64" if scene.is_double(index, tier) else "float32", f"{method}.")

    def _perturbed(self, index: int, hole: int) -> Generator[None, None, Launch]:
        scene, precision, planes = self.parameters, PRECISIONS[self.tier.name], self.planes_needed()
        form = self.form(precision.real, max(planes, 2))
        orbits = orbits_for(form.formula, scene)
        if not self._reference or (self._reference.orbits, self._reference.precision) != (orbits, precision):
            self._reference = ReferenceTables(orbits, precision)
        reference = self._reference
        try:
            yield from reference.prepare(scene.iterations, self._report)
        finally:
            self._report("")
        self._fractions = self._fractions.at_least(scene.cells if planes > 1 else 1)
        grid, scale = offsets(scene, index)
        longest, floor = LONGEST_SKIP, precision.floor
        if not self.skipping:  # the baseline keeps to plain floats wherever δc is one
            longest, floor = 1, precision.least if scale > precision.least else floor
        arrays = (self.values, self._fractions)
        launch = partial(self.tier.launch, perturbed, tuned_block(), form, *arrays, *reference.tables)
        job = {"view": self.view(grid, hole), "orbits": self._orbits(grid), "scale": scale, "smooth": planes > 1}
        job |= reference.places | {
            "longest": longest,
            "floor": floor,
            "creeps": planes > 1 and scene.smoothing == "far",
        }
        return lambda first, end: launch(job | {"first": first, "end": end})

    def escaped_values(self, channel: str) -> Numbers:
        if not (scene := self.parameters).tile:
            return super().escaped_values(channel)
        whole = scene.untiled()  # so that every tile has the same colours
        return _escaped_in(whole.coarsened(min(whole.cells, SAMPLE_CELLS)), self._index, self.tier.name, channel)

    def paints_deep(self, channel: str) -> bool:
        return channel != "distance"

    def axes(self, channel: str, index: int, aspect: float) -> Axes | None:
        return view_axes(self.parameters, index, self.fitted(aspect))

    def _report(self, activity: str) -> None:
        self.activity = activity

    def diagnostics(self, index: int) -> dict[str, float]:
        zoom = self.parameters.decimal_zoom(index)
        height = {"view_height": float(4 / zoom)} if float(4 / zoom) else {}  # past float64's range it would read 0
        return height | {"log10_zoom": float(zoom.log10())} | super().diagnostics(index)

    def retuned(self, index: int) -> Mapping[str, Any]:
        scene = self.parameters
        if not (scene.adaptive or scene.auto_limit):
            return {}
        cells = np.random.default_rng(0).integers(scene.cells, size=_CELLS_TO_FIT_THE_LIMIT)
        limit = fitting_limit(self.values_of("count").at(cells), scene.iterations, scene.decimal_zoom(index))
        return {} if limit == scene.iterations else {"iterations": limit}

    def use(self, use: ToolUse, index: int, aspect: float) -> Generator[None, None, ToolEffect]:
        at = next((((x - 0.5) * aspect, y - 0.5) for x, y in use.places), None)
        if use.tool == JULIA.name and at:
            return _to_or_from_julia(self.parameters, index, at)
        if use.tool == UNSTRETCH.name:
            return (yield from unstretch(self.parameters, index))
        return (yield from self.find(at, index))

    def find(self, at: tuple[float, float] | None, index: int) -> Generator[None, None, ToolEffect]:
        try:
            return (yield from visit_minibrot(self.parameters, index, at, self._report))
        finally:
            self._report("")

    def movie(self, channel: str, check: Callable[[Evidence], None] | None) -> RingMovie | None:
        scene = self.parameters
        if not scene.keyframes or channel == "distance" or (rings := Rings.of(scene)) is None:
            return None
        return RingMovie(scene, rings, Runner(MandelbrotSimulation, rings.keyframes, self.tier.name, [channel]), check)


@lru_cache(maxsize=1)
def _escaped_in(scene: Mandelbrot, index: int, tier: str, channel: str) -> Numbers:
    runner = Runner(MandelbrotSimulation, scene, tier, [channel])
    runner.seek(index)
    return runner.simulation.escaped_values(channel)


def _to_or_from_julia(scene: Mandelbrot, index: int, at: tuple[float, float]) -> ToolEffect:
    whole = {"zoom": "1.4", "stretch": 1, "reference": (), "frames": 1}
    if scene.julia:
        return ToolEffect(
            "The Julia set's c is at the centre.",
            whole | dict(zip(("re", "im"), scene.julia, strict=True)) | {"julia": ()},
        )
    zoom = scene.decimal_zoom(index)
    return ToolEffect("", whole | {"julia": scene.place_at(*at, zoom, zoom), "re": "0", "im": "0"})
