"""Answering the window's requests."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from simloupe.dumps.outputs import check_outputs
from simloupe.engine.auditor import Auditor
from simloupe.engine.checkers import Check
from simloupe.engine.easel import Easel
from simloupe.engine.faults import plant
from simloupe.engine.messages import Picture, Request
from simloupe.engine.pacing import Pacer, Ration
from simloupe.engine.ring import Ring
from simloupe.engine.timeline import Timeline
from simloupe.kernels import timing
from simloupe.kernels.arrays import DeviceArray, bytes_in_use
from simloupe.scenes.core import protocols
from simloupe.scenes.core.runner import Runner
from simloupe.scenes.core.simulation import Simulation
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.saving import inputs_beside_state, save_state
from simloupe.scenes.files.scene import Scene
from simloupe.scenes.start_cache import release_starts
from simloupe.scenes.viewing.tools import ToolEffect
from simloupe.verify import stored
from simloupe.verify.verdict import error_levels, errors_between

_OTHER_TIER = {"exact": "fast", "fast": "exact"}


class Studio:
    def __init__(self, ring: Ring, submit: Callable[[Check], None]) -> None:
        self.auditor = Auditor(submit)
        self._ring = ring
        self._canvas = DeviceArray(1, np.uint32)
        self._pacers = defaultdict[str, Pacer](Pacer)
        self._identity: object = None
        self._main: Timeline | None = None
        self._twin: Timeline | None = None  # the other tier's run, or a replay made again
        self._diagnosing = Ration(0.03, least_seconds_apart=0.1)

    @property
    def activity(self) -> str:
        simulation = self._main and self._main.runner.simulation
        return simulation.activity if isinstance(simulation, protocols.ReportsActivity) else ""

    def forget(self) -> None:
        self._identity = self._main = self._twin = None

    def answer(self, request: Request) -> Generator[None, None, Picture]:
        """Yields wherever the request can be dropped."""
        began, pacer, scene = perf_counter(), self._pacers[request.scene.name], request.scene
        plan = pacer.plan(request)
        if plan.computed:
            size = dict(zip(("width", "height"), plan.computed, strict=True))
            scene = scene.with_parameters(scene.parameters.model_copy(update=size))
        if self._main and type(self._main.runner.parameters) is not type(scene.parameters):
            release_starts()
        main = self._timeline(request, scene)
        runner = main.runner
        held = (runner.index, runner.made_with) == (request.index, request.tier)
        self._canvas = self._canvas.at_least(plan.canvas[0] * plan.canvas[1])
        easel = Easel(self._ring, self._canvas, plan.canvas, request, runner.simulation)
        at_rest = request.settled and not plan.coarse and not request.dump and request.compare == "off"
        refiner = runner.simulation if at_rest and isinstance(runner.simulation, protocols.Refinable) else None
        with timing.recording() as spent:
            if request.dump:
                runner.replay(request.index, request.channel, request.dump.unchecked(request.index))
            else:
                yield from main.compute(request.index)
            if held and refiner and refiner.can_refine():
                yield from refiner.refine()
            yield from self._show(request, scene, runner, easel)
        picture = Picture(request.run, self.auditor.serial, request.index, scene.parameters.size_in_words, easel.layers)
        picture.timings[request.tier] = spent
        if request.compare != "off" and not request.dump:
            yield from self._compare(request, runner, easel, picture)
        compiling = sum(one.totals()[timing.COMPILE] for one in picture.timings.values())
        seconds = perf_counter() - began - compiling
        if plan.computed:
            pacer.finished(request, plan, None if held else seconds)
        else:  # a smaller canvas helps only where painting is a good part of the time
            pacer.finished(request, plan, min(seconds, 3 * easel.seconds))
        yield from self._annotate(request, scene, runner, easel, picture)
        picture.improvable = request.settled and (plan.coarse or bool(refiner and refiner.can_refine()))
        return picture

    def _timeline(self, request: Request, scene: Scene) -> Timeline:
        stateful = scene.parameters.stateful
        identity = (
            scene.model,
            request.dump and request.dump.files,
            stateful or request.channel,
            stateful and request.run,
            scene.parameters.attached_digests(),
        )
        if identity != self._identity or self._main is None or not self._main.runner.adopt(scene.parameters):
            self.forget()  # frees the old arrays first
            self._identity, self._main = identity, Timeline(scene.runner(request.tier, [request.channel]))
        main = self._main.runner
        main.tier = request.tier
        if stateful:
            main.simulation.channels = (request.channel,)
        twin_tier = request.dump.tier if request.dump else _OTHER_TIER[request.tier]
        twin = self._twin and self._twin.runner
        if not (stored.needs_rerun(request.dump) if request.dump else request.compare != "off"):
            self._twin = None
        elif not twin or twin.tier != twin_tier or not twin.adopt(scene.parameters):
            self._twin = Timeline(scene.runner(twin_tier, [request.channel]))
            self._twin.begin_at(main)
        return self._main

    def _show(self, request: Request, scene: Scene, runner: Runner[Simulation[Any]], easel: Easel) -> Iterator[None]:
        """Paints the frame and has it checked, with any fault that was asked for."""
        made = (request.index, runner.made_with, request.channel, request.fault, request.run)
        self.auditor.identify((self._identity, scene.parameters.numeric_settings(), made))
        sound = yield from plant(request, runner)
        try:
            easel.paint(runner.simulation)
            if request.checking or request.whole:
                probe = easel.projection.cell_at(*request.probe) if request.probe else None
                yield from self.auditor.check(request, scene, runner, self._twin, probe)
        finally:
            if sound is not None:
                runner.write(request.channel, sound)

    def _compare(
        self, request: Request, runner: Runner[Simulation[Any]], easel: Easel, picture: Picture
    ) -> Iterator[None]:
        assert self._twin
        twin = self._twin.runner
        with timing.recording() as picture.timings[twin.tier]:
            yield from self._twin.compute(request.index)
            if request.compare == "split":
                easel.paint(twin.simulation)
        errors = errors_between(*(one.read(request.channel).ravel() for one in (runner, twin)))
        picture.difference = (float(errors.max()), float(np.sqrt(np.mean(errors * errors))))
        if request.compare == "difference":
            easel.draw_levels(error_levels(errors))

    def _annotate(
        self, request: Request, scene: Scene, runner: Runner[Simulation[Any]], easel: Easel, picture: Picture
    ) -> Iterator[None]:
        report, simulation = self.auditor.report, runner.simulation
        if report and request.whole and report.error_map is not None and "levels" not in easel.layers:
            easel.draw_levels(report.error_map)
        if report and (verdict := report.checked.verdict) and request.settled:
            picture.worst_place, *picture.wrong_places = easel.places(verdict.worst.cell, *verdict.wrong_cells)
        if not request.dump:
            picture.effect = yield from _run_action(request, scene, runner, easel.aspect)
            if request.exploring and isinstance(simulation, protocols.Retunable):
                picture.retuned = simulation.retuned(request.index)
            if isinstance(simulation, protocols.Concluding):
                picture.conclusion = simulation.conclusion()
            if request.settled or self._diagnosing.due:
                with self._diagnosing.spending():
                    picture.diagnostics = runner.diagnostics()
        picture.device_bytes = bytes_in_use()
        if isinstance(simulation, protocols.HasMarks):
            picture.marks = simulation.marks(request.channel, easel.aspect)


def _run_action(
    request: Request, scene: Scene, runner: Runner[Simulation[Any]], aspect: float
) -> Generator[None, None, ToolEffect | None]:
    """A refusal is only a message: the run is sound, and must not be lost."""
    try:
        if isinstance(request.action, Path):
            check_outputs([request.action], inputs_beside_state(scene, request.action))
            save_state(scene, runner, request.action)
            return ToolEffect(f"Saved frame {request.index} as {request.action}.")
        if request.action and isinstance(runner.simulation, protocols.UsesTools):
            return (yield from runner.simulation.use(request.action, request.index, aspect))
        return None
    except InputError as error:
        return ToolEffect(str(error))
