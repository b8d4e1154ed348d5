"""Sculpted frames with path-traced light."""

from collections.abc import Generator, Iterable, Iterator
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from simloupe.kernels import device
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.raymarch.packets import Tiling, tuned_shape
from simloupe.kernels.raymarch.tracing.paths import tone_map, trace_paths
from simloupe.kernels.tiers import FAST, Tier
from simloupe.scenes.core.runner import Runner
from simloupe.scenes.core.simulation import DeviceSlice, sample
from simloupe.scenes.core.workload import Workload
from simloupe.scenes.oracle import Evidence, Numbers
from simloupe.scenes.raymarch.language.reader import read_shape
from simloupe.scenes.raymarch.light.oracle import LitOracle
from simloupe.scenes.raymarch.light.sources import tracing_of
from simloupe.scenes.raymarch.sculpt import simulation as sculpt
from simloupe.scenes.raymarch.sculpt.parameters import RADIANCE, Sculpt
from simloupe.scenes.viewing.projection import ColourProjection, Projection
from simloupe.scenes.viewing.tools import ToolEffect, ToolUse

_LONGEST_PASS = 32  # in samples. In a long one, few lanes wait for the rest of their packet
_SECONDS_BETWEEN_PICTURES = 0.1
_PATHS_WORTH_COMPILING = 2e8  # for fewer, waiting for the shape's own kernel costs more than it saves
_STEPS_FOR_A_PATH, _STEPS_FOR_A_NODE = 800, 40  # nominal, as a `Slicer` takes them


class Film:
    """A frame's samples so far. A pass adds some to every pixel, a span of threads at a time."""

    def __init__(self) -> None:
        self.totals, self.radiance, self.sources = (DeviceArray(1) for _ in range(3))
        self.tracing: dict[str, Any] = {}
        self.lit_by: object = None  # the settings that it was started with, or None if it holds nothing
        self.samples = self.samples_after_pass = self.threads_done = 0

    def start(self, scene: Sculpt, index: int) -> None:
        self.tracing, sources = tracing_of(scene, index)
        self.sources = DeviceArray.of(sources)
        self.make_room(scene)
        self.lit_by, self.samples, self.samples_after_pass, self.threads_done = scene.lit_by, 0, 0, 0

    def make_room(self, scene: Sculpt) -> None:
        self.totals, self.radiance = (array.at_least(3 * scene.pixels) for array in (self.totals, self.radiance))


class LitSimulation(sculpt.SculptSimulation):
    """The channel `radiance` is a film with all its samples. A traced picture of `shade` is that film as it fills."""

    def __init__(self, parameters: Sculpt, tier: Tier, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        self._film, self._index = Film(), 0

    def planes_needed(self) -> int:
        return -(-super().planes_needed() * self.parameters.pixels // self.parameters.cells)

    def compute(self, index: int) -> Iterator[None]:
        self._film.lit_by, self._index = None, index
        yield from super().compute(index)
        if RADIANCE in self.channels:
            yield from self._fill_film()

    def values_of(self, channel: str) -> DeviceSlice:
        pixels = self.parameters.pixels
        if channel == RADIANCE:
            return DeviceSlice(self._film.radiance, 0, 3 * pixels)
        return DeviceSlice(self.values, self.planes.index(channel) * pixels, pixels)

    def _samples_taken(self) -> int:
        return self._film.samples if self._film.lit_by == self.parameters.lit_by else 0

    def _is_traced(self, channel: str) -> bool:
        return channel == "shade" and self.parameters.is_traced and self.parameters.look.show == "colour"

    def _add_samples(self, most: int, hurried: bool = False) -> None:
        """To one span of threads. A new pass takes up to `most` of them."""
        scene, film = self.parameters, self._film
        if film.lit_by != scene.lit_by:
            film.start(scene, self._index)
        steps = _STEPS_FOR_A_PATH + _STEPS_FOR_A_NODE * sum(read_shape(scene.shape).work)
        form, tiling = self._form(self.tier, trace_paths), Tiling(tuned_shape())
        if not film.threads_done:
            affordable = self.slicers[form].longest_repeats(self.threads() // tiling.threads, steps * tiling.rays)
            film.samples_after_pass = min(film.samples + min(most, affordable), scene.light.samples)
        tracing = film.tracing | {"samples": (film.samples, film.samples_after_pass)}
        frame = (tuned_shape(), self._marching, self._tape, self._samples)
        arguments = (*frame, tracing, film.sources, film.totals, film.radiance)
        launch = partial(self._programs.launch, self.tier, trace_paths, *arguments, hurried=hurried)
        steps *= film.samples_after_pass - film.samples
        film.threads_done = self.launch_span(form, launch, steps, film.threads_done) % self.threads()
        if not film.threads_done:
            film.samples = film.samples_after_pass

    def _fill_film(self) -> Iterator[None]:
        long = self.parameters.pixels * self.parameters.light.samples > _PATHS_WORTH_COMPILING
        while self._samples_taken() < self.parameters.light.samples:
            self._add_samples(_LONGEST_PASS, long)
            yield

    def converge(self, channel: str) -> Iterator[None]:
        if self._is_traced(channel):
            yield from self._fill_film()

    def has_converged(self) -> bool:
        return self._samples_taken() == self.parameters.light.samples

    def can_refine(self) -> bool:
        return not self.has_converged() if any(map(self._is_traced, self.channels)) else super().can_refine()

    def refine(self) -> Iterator[None]:
        previewed = self._passes and self._look == self.parameters.look  # the quick picture comes first
        if previewed and any(map(self._is_traced, self.channels)):
            self._trace_for_a_moment()
        else:
            yield from super().refine()

    def _trace_for_a_moment(self) -> None:
        """To the end of a pass at most. It cannot be abandoned, since the window would then start the film again."""
        deadline = perf_counter() + _SECONDS_BETWEEN_PICTURES
        while True:
            self._add_samples(min(max(self._samples_taken() // 2, 1), _LONGEST_PASS))
            device.synchronise()
            if not self._film.threads_done or perf_counter() > deadline:
                return

    def diagnostics(self, index: int) -> dict[str, float]:
        taken = self._samples_taken()
        return super().diagnostics(index) | ({"samples": taken} if taken and not self.parameters.in_colour else {})

    def colour(self, channel: str, image: DeviceArray) -> None:
        scene, film, rows = self.parameters, self._film, 0
        if channel == RADIANCE or (self._is_traced(channel) and self._samples_taken()):
            rows = scene.height
        else:
            super().colour(channel, image)
            if self._is_traced(channel) and film.lit_by == scene.lit_by:  # the first pass is on its way down
                tiling = Tiling(tuned_shape())
                rows = film.threads_done // tiling.threads // tiling.packets(scene.width, 1) * tiling.height
        if rows:
            FAST.launch(tone_map, film.radiance, rows * scene.width, scene.look.exposure, image)

    def projection(self, channel: str, aspect: float) -> Projection:
        return ColourProjection(self.fitted(aspect)) if channel == RADIANCE else self.fitted(aspect)

    def checked_channels(self) -> tuple[str, ...]:
        """The others have a cell for each pixel, and radiance has three."""
        if self.parameters.in_colour:
            return (RADIANCE,)
        return tuple(channel for channel in super().checked_channels() if channel != RADIANCE)

    def context(self, evidence: Evidence) -> dict[str, Any]:
        if self.parameters.in_colour or not self.has_converged():
            return {}
        return {RADIANCE: sample(self._film.radiance, (3 * evidence.cells[:, None] + np.arange(3)).ravel())}

    def use(self, use: ToolUse, index: int, aspect: float) -> Generator[None, None, ToolEffect]:
        yield
        return ToolEffect(settings=self.parameters.framed(index, aspect))

    def replay(self, index: int, channel: str, values: Numbers) -> None:
        if channel == RADIANCE:
            self._film.make_room(self.parameters)
            self.values_of(channel).write(values)
        else:
            super().replay(index, channel, values)


def workloads(scene: Sculpt, tier: str) -> Iterator[Workload]:
    """A traced scene's is its whole picture of frame 0, with all its samples."""
    if not scene.is_traced:
        yield from sculpt.workloads(scene, tier)
        return
    runner, canvas = Runner(LitSimulation, scene, tier, ["depth", RADIANCE]), DeviceArray(scene.pixels, np.uint32)

    def launch() -> None:
        runner.seek(0, afresh=True)
        runner.simulation.paint(RADIANCE, canvas, scene.width, scene.height)

    note = f"a path-traced picture of {scene.light.samples} samples"
    yield Workload(launch, runner.evidence, LitOracle(scene), 0, 12 * scene.pixels, note=note, slow=True)
