"""Computing a frame, or loading a stored one."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from simloupe.dumps.reader import Dump
from simloupe.engine.faults import plant
from simloupe.engine.messages import Request
from simloupe.engine.stages.plan import FramePlan
from simloupe.engine.timeline import Timeline
from simloupe.kernels import device, timing
from simloupe.kernels.script.controls import UserEvent
from simloupe.scenes.core import protocols
from simloupe.scenes.core.runner import Runner
from simloupe.scenes.core.simulation import Simulation
from simloupe.scenes.files.scene import Scene
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.start_cache import release_starts
from simloupe.verify import stored
from simloupe.verify.differences import distances
from simloupe.verify.verdict import errors_between

_OTHER_TIER = {"exact": "fast", "fast": "exact"}


@dataclass
class ComputedFrame:
    """A finished frame on the device."""

    plan: FramePlan
    serial: int  # changes whenever the frame's numbers do
    runner: Runner[Simulation[Any]]
    twin: Runner[Simulation[Any]] | None  # the run in the other tier, or a stored run made again
    was_held: bool  # from an earlier request
    discovered: Mapping[str, Any]  # settings that the request had wrong, and that `plan` has right
    refinable: bool = False  # the same request again would improve its picture
    twin_timings: dict[str, timing.Timings] = field(default_factory=dict)  # by tier
    differences: Numbers | None = None  # between the tiers, or from the frame that a replay is set against
    stored: Numbers | None = None  # a replayed frame, in the type that it was stored in
    rival: Runner[Simulation[Any]] | None = None  # holds the frame that it is set against
    sound: Numbers | None = None  # its values, while a fault is planted in it

    def remove_fault(self) -> None:
        if self.sound is not None:
            self.runner.write(self.plan.request.channel, self.sound)


class ComputeStage:
    """Keeps the run, and its twin, for as long as requests can go on from them."""

    def __init__(self) -> None:
        self._serial = 0
        self._content: object = None
        self.forget()

    @property
    def activity(self) -> str:
        simulation = self._main and self._main.runner.simulation
        return simulation.activity if isinstance(simulation, protocols.ReportsActivity) else ""

    def forget(self) -> None:
        self._identity: object = None
        self._main: Timeline | None = None
        self._twin: Timeline | None = None
        self._rival: Runner[Any] | None = None
        self._events: dict[int, Sequence[UserEvent]] = {}

    def __call__(self, plan: FramePlan) -> Generator[None, None, ComputedFrame]:
        request = plan.request
        found: Mapping[str, Any] = {}
        main = self._main_run(request, plan.scene)
        runner, twin = main.runner, self._twin_run(request, plan.scene, main)
        held = (runner.index, runner.made_with) == (request.index, request.tier)
        replayed = request.dump.unchecked(request.index) if request.dump else None
        if replayed is not None:
            runner.replay(request.index, request.channel, replayed)
        else:
            self._events |= request.events
            for one in filter(None, [main, twin]):
                if isinstance(one.runner.simulation, protocols.Interactive):
                    one.runner.simulation.events = self._events
            yield from main.compute(request.index)
            if isinstance(runner.simulation, protocols.Discovering) and (found := runner.simulation.discovered()):
                request = request.with_discovered(found)
                plan = replace(plan, request=request)
                for one in filter(None, [main, twin]):
                    one.runner.adopt(plan.scene.parameters)
        frame = ComputedFrame(
            plan, self._serial_of(request, runner), runner, twin.runner if twin else None, held, found
        )
        if request.dump:
            frame.stored = replayed
            self._set_against(frame, request.dump.against)
            if twin and request.settled and (request.checking or request.whole):  # too slow to do while playing
                yield from twin.compute(request.index)
        elif twin:
            with timing.recording() as frame.twin_timings[twin.runner.tier]:
                yield from twin.compute(request.index)
            frame.differences = errors_between(*(one.read(request.channel).ravel() for one in (runner, twin.runner)))
        elif request.settled and not plan.coarse and isinstance(runner.simulation, protocols.Refinable):
            if held and runner.simulation.can_refine():
                yield from runner.simulation.refine()
            frame.refinable = runner.simulation.can_refine()
        frame.sound = yield from plant(request, runner)
        return frame

    def _set_against(self, frame: ComputedFrame, other: Dump | None) -> None:
        """The other run's frames are painted as this one's are."""
        request, scene = frame.plan.request, frame.plan.scene
        if other is None or frame.stored is None or request.compare == "off" or request.index >= len(other):
            return
        values = other.unchecked(request.index).reshape(frame.stored.shape)
        if request.compare == "difference":
            frame.differences = distances(frame.stored.ravel(), values.ravel())
            return
        if not (self._rival and self._rival.adopt(scene.parameters)):
            self._rival = scene.runner(request.tier, [request.channel])
        self._rival.replay(request.index, request.channel, values)
        if isinstance(self._rival.simulation, protocols.SharesScale):
            self._rival.simulation.scale_like(frame.runner.simulation)
        frame.rival = self._rival

    def _main_run(self, request: Request, scene: Scene) -> Timeline:
        stateful = scene.parameters.stateful
        if self._main and type(self._main.runner.parameters) is not type(scene.parameters):
            release_starts()
        identity = (
            scene.model,
            request.dump and request.dump.files,
            request.run if stateful else request.channel,
            scene.parameters.attached_digests(),
        )
        if identity != self._identity or self._main is None or not self._main.runner.adopt(scene.parameters):
            self.forget()  # frees the old arrays first
            self._identity, self._main = identity, Timeline(scene.runner(request.tier, [request.channel]))
        self._main.runner.tier, self._main.runner.simulation.channels = request.tier, (request.channel,)
        return self._main

    def _twin_run(self, request: Request, scene: Scene, main: Timeline) -> Timeline | None:
        tier = request.dump.tier if request.dump else _OTHER_TIER[request.tier]
        if not (_is_made_again(request.dump) if request.dump else request.compare != "off"):
            self._twin = None
        elif not self._twin or self._twin.runner.tier != tier or not self._twin.runner.adopt(scene.parameters):
            self._twin = Timeline(scene.runner(tier, [request.channel]))
            self._twin.begin_at(main.runner)
        return self._twin

    def _serial_of(self, request: Request, runner: Runner[Any]) -> int:
        made = (request.index, runner.made_with, request.channel, request.fault, request.run)
        if (content := (self._identity, runner.settings, made)) != self._content:
            self._content, self._serial = content, self._serial + 1
        return self._serial


def _is_made_again(dump: Dump) -> bool:
    """With state, a stored frame is judged in the context of its run, if this device would give the same bytes."""
    return stored.needs_rerun(dump) and stored.reruns_alike(dump, device.current().backend, device.current().name)
