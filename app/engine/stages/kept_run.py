"""One run in the worker, kept for as long as requests can go on from it."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any

from simloupe.engine.messages import OtherSide
from simloupe.engine.stages.plan import FramePlan
from simloupe.engine.timeline import Timeline
from simloupe.kernels import timing
from simloupe.kernels.script.controls import UserEvent
from simloupe.scenes.core import protocols
from simloupe.scenes.core.runner import Runner
from simloupe.scenes.core.simulation import Simulation
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.start_cache import release_starts
from simloupe.scenes.viewing.tools import plots_of

_MOST_STOPS = 500
_FREE_SECONDS, _SHARE_FOR_MEASURING = 0.2, 0.1  # by which measuring may lengthen a jump


@dataclass
class ComputedFrame:
    """A finished frame on the device."""

    plan: FramePlan
    serial: int  # changes whenever the frame's numbers do
    runner: Runner[Simulation[Any]]
    was_held: bool = False  # from an earlier request
    discovered: Mapping[str, Any] = field(default_factory=dict)  # what the request had wrong, and `plan` has right
    passed: dict[int, dict[str, float]] = field(default_factory=dict)  # diagnostics of earlier frames, until sent
    refinable: bool = False  # the same request again would improve its picture
    stored: Numbers | None = None  # a replayed frame, in the type that it was stored in
    rerun: Runner[Simulation[Any]] | None = None  # the stored run, made again
    sound: Numbers | None = None  # its values, while a fault is planted in it
    compared: "Compared | None" = None

    @property
    def other(self) -> "ComputedFrame | None":
        """Side B's frame."""
        return self.compared.frame if self.compared else None

    def remove_fault(self) -> None:
        if self.sound is not None:
            self.runner.write(self.plan.request.channel, self.sound)


@dataclass
class Compared:
    """What a comparison has set beside a frame."""

    told: OtherSide  # to the window
    frame: ComputedFrame | None = None  # there is none if side B cannot be made
    names: tuple[str, str] = ("A", "B")  # of the sides' layers and timings
    captions: tuple[str, str] = ("A", "B")
    differences: Numbers | None = None  # of each cell
    timings: timing.Timings | None = None  # B's


class KeptRun:
    def __init__(self) -> None:
        self._serial = 0
        self._content: object = None
        self.forget()

    @property
    def activity(self) -> str:
        simulation = self._timeline and self._timeline.runner.simulation
        return simulation.activity if isinstance(simulation, protocols.ReportsActivity) else ""

    def forget(self) -> None:
        self._identity: object = None
        self._timeline: Timeline | None = None
        self._passed: dict[int, dict[str, float]] = {}
        self.events: dict[int, Sequence[UserEvent]] = {}

    def timeline(self, plan: FramePlan) -> Timeline:
        """A new one, unless the last can go on."""
        request, scene, kept = plan.request, plan.scene, self._timeline
        if kept and type(kept.runner.parameters) is not type(scene.parameters):
            release_starts()
        identity = (
            scene.model,
            request.dump and request.dump.files,
            request.run if scene.parameters.stateful else request.channel,
            scene.parameters.attached_digests(),
        )
        if identity != self._identity or kept is None or not kept.runner.adopt(scene.parameters):
            del kept
            self.forget()  # frees the old arrays first
            self._identity, self._timeline = identity, Timeline(scene.runner(request.tier, [request.channel]))
        assert self._timeline
        self._timeline.runner.tier, self._timeline.runner.simulation.channels = request.tier, (request.channel,)
        return self._timeline

    def compute(self, plan: FramePlan) -> Generator[None, None, ComputedFrame]:
        request, timeline = plan.request, self.timeline(plan)
        runner, simulation = timeline.runner, timeline.runner.simulation
        held = (runner.index, runner.made_with) == (request.index, request.tier)
        self.events |= request.events
        if isinstance(simulation, protocols.Interactive):
            simulation.events = self.events
        yield from self._measure_on_the_way(timeline, request.index, request.measuring)
        yield from timeline.compute(request.index)
        if found := simulation.discovered() if isinstance(simulation, protocols.Discovering) else {}:
            plan = replace(plan, request=request.with_discovered(found))
            runner.adopt(plan.scene.parameters)
        frame = ComputedFrame(plan, self._serial_of(plan, runner), runner, held, found, self._passed)
        if request.settled and not plan.coarse and isinstance(simulation, protocols.Refinable):
            if held and simulation.can_refine():
                yield from simulation.refine()
            frame.refinable = simulation.can_refine()
        return frame

    def _measure_on_the_way(self, timeline: Timeline, index: int, at_any_cost: bool) -> Iterator[None]:
        """A run with state passes the frames that a jump leaves out, so its curves need have no gap."""
        runner, first = timeline.runner, timeline.resumes_at(index)
        stops = range(first + (runner.index == first), index, 1 + (index - first) // _MOST_STOPS)
        if not (stops and runner.parameters.stateful and plots_of(runner.parameters)):
            return
        began, spent = perf_counter(), 0.0
        for stop in stops:
            yield from timeline.compute(stop)
            now = perf_counter()
            if at_any_cost or spent < _FREE_SECONDS + _SHARE_FOR_MEASURING * (now - began):
                self._passed[stop] = runner.diagnostics()
                spent += perf_counter() - now

    def replay(self, plan: FramePlan, values: Numbers) -> ComputedFrame:
        runner = self.timeline(plan).runner
        runner.replay(plan.request.index, plan.request.channel, values)
        return ComputedFrame(plan, self._serial_of(plan, runner), runner, stored=values)

    def _serial_of(self, plan: FramePlan, runner: Runner[Any]) -> int:
        request = plan.request
        made = (request.index, runner.made_with, request.channel, request.fault, request.run)
        if (content := (self._identity, runner.settings, made)) != self._content:
            self._content, self._serial = content, self._serial + 1
        return self._serial
