"""Answering the window's requests: computing, painting, and gathering evidence."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from functools import cache
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simloupe.engine.checkers import Check, Report
from simloupe.engine.faults import with_fault
from simloupe.engine.messages import Layer, Picture, Place, Request
from simloupe.engine.pacing import Pacer, Size
from simloupe.engine.ring import Ring
from simloupe.engine.timeline import Timeline
from simloupe.kernels import device, timing
from simloupe.kernels.arrays import DeviceArray
from simloupe.scenes.oracle import Cells, Evidence, Numbers
from simloupe.scenes.projection import Projection
from simloupe.scenes.scene import Scene
from simloupe.scenes.simulation import Simulation
from simloupe.verify import stored
from simloupe.verify.sampling import affordable_cells, sampled_cells
from simloupe.verify.verdict import error_levels, errors_between

_OTHER_TIER = {"exact": "fast", "fast": "exact"}
_SECONDS_BETWEEN_DIAGNOSTICS = 0.25
_PIXELS_IN_A_LEVEL = 2  # levels are drawn coarser than colours, so that a single cell can be seen


class Studio:
    def __init__(self, ring: Ring, submit: Callable[[Check], None]) -> None:
        self._ring, self._submit = ring, submit
        self._canvas = DeviceArray(1, np.uint32)
        self._pacers: dict[str, Pacer] = {}
        self._identity: object = None
        self._main: Timeline | None = None
        self._twin: Timeline | None = None  # the other tier's run, or a replay made again
        self._content: object = None
        self._serial = 0
        self._asked: set[tuple[bool, int | None]] = set()  # the checks of this frame that have been submitted
        self._report: Report | None = None
        self._diagnosed = 0.0

    def note(self, report: Report) -> None:
        """Called from the checkers' threads."""
        held = self._report
        if held is None or report.checked.replaces(held.checked):
            self._report = report

    def forget(self) -> None:
        self._identity = self._main = self._twin = None

    def answer(self, request: Request) -> Generator[None, None, Picture]:
        """Yields wherever the request can be dropped."""
        began = perf_counter()
        pacer = self._pacers.setdefault(request.scene.name, Pacer(device.current().is_cuda))
        computed, canvas = pacer.sizes(request)
        scene = request.scene
        if computed:
            scene = scene.with_parameters(
                scene.parameters.model_copy(update={"width": computed[0], "height": computed[1]})
            )
        main = self._timeline(request, scene)
        simulation, timings, layers = main.simulation, {}, dict[str, Layer]()
        with timing.recording() as timings[request.tier]:
            if request.dump:
                simulation.show(request.index, request.channel, request.dump[request.index])
            else:
                yield from main.compute(request.index)
            self._identify(request, scene, simulation)
            sound = yield from self._plant(request, simulation)
            try:
                self._paint(request, simulation, canvas, request.tier, layers)
                projection = cache(lambda: simulation.projection(request.channel, canvas[0] / canvas[1]))
                if request.checking or request.whole:
                    yield from self._check(request, scene, simulation, projection)
            finally:
                if sound is not None:
                    simulation.write(request.channel, sound)
        report = self._report
        if report and report.checked.serial != self._serial:
            report = None
        levels, difference = report.error_map if report and request.whole else None, None
        if request.compare != "off" and not request.dump:
            assert self._twin
            with timing.recording() as timings[self._twin.simulation.tier]:
                yield from self._twin.compute(request.index)
                if request.compare == "split":
                    self._paint(request, self._twin.simulation, canvas, self._twin.simulation.tier, layers)
            errors = errors_between(*(one.read(request.channel).ravel() for one in (simulation, self._twin.simulation)))
            difference = (float(errors.max()), float(np.sqrt(np.mean(errors * errors))))
            levels = error_levels(errors) if request.compare == "difference" else levels
        if levels is not None:
            width, height = (max(side // _PIXELS_IN_A_LEVEL, 1) for side in canvas)
            self._layer(request, "levels", (width, height), layers)[:] = projection().rasterise(levels, width, height)
        picture = Picture(
            request.run, self._serial, request.index, _size_in_words(scene), layers, timings, difference=difference
        )
        if not request.dump and (request.settled or began - self._diagnosed > _SECONDS_BETWEEN_DIAGNOSTICS):
            picture, self._diagnosed = replace(picture, diagnostics=simulation.diagnostics()), began
        if report and (verdict := report.checked.verdict) and request.settled:
            worst, *wrong = _places(projection(), verdict.worst.cell, *verdict.wrong_cells)
            picture = replace(picture, worst_place=worst, wrong_places=tuple(wrong))
        compiling = sum(spent.compile for spent in timings.values())
        if not request.settled:
            pacer.took(perf_counter() - began - compiling)
            if compiling and not scene.parameters.stateful:
                simulation.index = None  # a first launch counts as compiling; a second gives the kernel's own time
        return picture

    def _timeline(self, request: Request, scene: Scene) -> Timeline:
        stateful = scene.parameters.stateful
        identity = (
            scene.model,
            request.dump and request.dump.files,
            stateful or request.channel,
            stateful and request.run,
        )
        if identity != self._identity or self._main is None or not self._main.simulation.adopt(scene.parameters):
            self.forget()  # frees the old arrays first
            self._identity, self._main = identity, Timeline(scene.simulation(request.tier, [request.channel]))
        main = self._main.simulation
        main.tier = request.tier
        if stateful:
            main.channels = (request.channel,)
        twin_tier = request.dump.tier if request.dump else _OTHER_TIER[request.tier]
        twin = self._twin and self._twin.simulation
        if not (stored.needs_rerun(request.dump) if request.dump else request.compare != "off"):
            self._twin = None
        elif not twin or twin.tier != twin_tier or not twin.adopt(scene.parameters):
            self._twin = Timeline(scene.simulation(twin_tier, [request.channel]))
            self._twin.begin_at(main)
        return self._main

    def _identify(self, request: Request, scene: Scene, simulation: Simulation[Any]) -> None:
        made = (request.index, simulation.made_with, request.channel, request.fault, request.run)
        if (content := (self._identity, scene.parameters.numeric_settings(), made)) != self._content:
            self._content, self._serial = content, self._serial + 1
            self._asked = set()

    def _plant(self, request: Request, simulation: Simulation[Any]) -> Generator[None, None, Numbers | None]:
        """Spoils the frame on the device, if asked to, and returns the sound one."""
        if request.fault is None:
            return None
        sound = simulation.read(request.channel)
        if request.fault != "stale":
            spoiled = with_fault(request.fault, sound)
        elif request.dump:
            spoiled = request.dump[request.index - 1]
        else:
            other = request.scene.with_parameters(simulation.parameters).simulation(request.tier, [request.channel])
            neighbour = Timeline(other)
            neighbour.begin_at(simulation)
            yield from neighbour.compute(request.index + 1)
            spoiled = other.read(request.channel)
        simulation.write(request.channel, spoiled)
        return sound

    def _layer(self, request: Request, name: str, size: Size, layers: dict[str, Layer]) -> NDArray[np.uint8]:
        used = sum(4 * layer.width * layer.height for layer in layers.values())
        layers[name] = Layer(self._ring.start_of(request.slot) + used, *size)
        return self._ring.image(layers[name], 1 if name == "levels" else 4)

    def _paint(
        self, request: Request, simulation: Simulation[Any], size: Size, name: str, layers: dict[str, Layer]
    ) -> None:
        self._canvas = self._canvas.at_least(size[0] * size[1])
        simulation.paint(request.channel, self._canvas, *size)
        self._canvas.read_into(self._layer(request, name, size, layers))

    def _check(
        self, request: Request, scene: Scene, simulation: Simulation[Any], projection: Callable[[], Projection]
    ) -> Iterator[None]:
        probe = projection().cell_at(*request.probe) if request.probe else None
        whole = request.whole and request.settled and not any(mapped for mapped, _ in self._asked)
        if not whole and self._asked and (probe is None or (False, probe) in self._asked):
            return
        if whole:
            cells = affordable_cells(scene.oracle(), request.dump.tier if request.dump else request.tier, request.index)
        else:
            cells = sampled_cells(scene.parameters, request.index)
        if probe is not None and probe not in cells:
            cells = np.append(cells, probe)
        evidence = (
            (yield from self._replayed(request, simulation, cells)) if request.dump else simulation.evidence(cells)
        )
        if evidence:
            self._asked = {asked for asked in self._asked if asked[0]} | {(whole, probe)}
            self._submit(Check(request.run, self._serial, scene, evidence, probe, whole))

    def _replayed(
        self, request: Request, simulation: Simulation[Any], cells: Cells
    ) -> Generator[None, None, Evidence | None]:
        """With state, a stored frame is judged in the context of its run made again, which waits for a pause."""
        assert request.dump
        evidence = stored.stored_evidence(request.dump, request.index, simulation.read(request.channel), cells)
        running = device.current()
        if self._twin is None or not stored.reruns_alike(request.dump, running.backend, running.name):
            return evidence
        if not request.settled:
            return None
        yield from self._twin.compute(request.index)
        return replace(evidence, context=self._twin.simulation.evidence(cells).context)


def _places(projection: Projection, *cells: int) -> list[Place]:
    x, y = projection.places(np.array(cells))
    return list(zip(x.tolist(), y.tolist(), strict=True))


def _size_in_words(scene: Scene) -> str:
    parameters = scene.parameters
    return f"{parameters.width} × {parameters.height}" if parameters.is_grid else f"m = {parameters.shape[-1]:,}"
