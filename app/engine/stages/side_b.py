"""Side B of a comparison: a second run of the scene, or another program's frames."""

from collections.abc import Generator, Iterator
from dataclasses import replace

from simloupe.dumps.reader import Dump
from simloupe.engine.messages import OtherSide, Request
from simloupe.engine.pairing import Pairing, unlike_shapes
from simloupe.engine.stages.kept_run import Compared, ComputedFrame, KeptRun
from simloupe.engine.stages.plan import FramePlan
from simloupe.kernels import timing
from simloupe.scenes.core import protocols
from simloupe.scenes.errors import InputError, ScriptError, explained
from simloupe.verify.differences import distances
from simloupe.verify.verdict import errors_between


class SideB:
    """Whatever goes wrong with it is only told, so that side A plays on."""

    def __init__(self) -> None:
        self.run = KeptRun()
        self._number = 0  # of its run
        self._asked: object = None
        self._pairing: Pairing | str = ""  # or why there can be none
        self.forget()

    def forget(self) -> None:
        self.run.forget()
        self._identity: object = None
        self._took_over: int | None = None  # at which frame; 0 if it is a run of its own, and None until it has begun
        self._stopped: tuple[int, str] | None = None  # at which frame, and why

    def prepare(self, plan: FramePlan, main: KeptRun) -> Iterator[None]:
        """Comes before A's frame is computed, since B may take over the state that A holds."""
        request, comparison = plan.request, plan.request.comparison
        pairing = self._paired(request) if request.compare != "off" and not request.dump else ""
        if isinstance(pairing, str):
            if not (request.dump and request.dump.against):
                self.forget()
            return
        stateful = request.scene.parameters.stateful
        since = comparison.since if stateful and not comparison.settings else 0
        # Where B has A's tier, it goes on through a switch of tier as A does.
        tier = comparison.tier if stateful and comparison.settings else pairing.tier
        if (identity := (request.run, tier, since, pairing.scene.parameters.run_settings())) != self._identity:
            self.forget()
            self._identity, self._number = identity, self._number + 1
        if self._took_over is None and since:
            at = replace(plan, request=replace(request, index=since, settled=False))
            state = (yield from main.compute(at)).runner
            self._took_over = since * self.run.timeline(self._plan(at, pairing, main)).begin_at(state)
        self._took_over = self._took_over or 0

    def beside(self, frame: ComputedFrame, main: KeptRun) -> Generator[None, None, Compared | None]:
        request, pairing = frame.plan.request, self._pairing
        if request.compare == "off":
            return None
        if request.dump:
            return self._replayed(frame, request.dump.against) if request.dump.against else None
        if isinstance(pairing, str):
            return Compared(OtherSide(problem=pairing))
        names = (request.tier, pairing.tier) if request.tier != pairing.tier else ("A", "B")
        compared = Compared(OtherSide(self._number), names=names, captions=pairing.captions)
        plan = self._plan(frame.plan, pairing, main)
        if self._stopped and plan.request.index >= self._stopped[0]:
            return replace(compared, told=OtherSide(self._number, problem=self._stopped[1]))
        try:
            pairing.scene.channel(request.channel)
            with timing.recording() as compared.timings:
                other = compared.frame = yield from self.run.compute(plan)
        except Exception as error:
            if not (reason := explained(error)):
                raise
            return replace(compared, told=self._stop(plan, error, f"Side B has stopped. {reason}"))
        _share_scale(frame, other)
        compared.told = self._told(frame, other, pairing)
        if not pairing.is_in_step(request.index):  # said in the picture too, which may be shown without the panels
            compared.captions = pairing.captions[0], pairing.captions[1].replace("B:", "B, not in step:", 1)
        elif not _unlike(frame, other):
            values = (one.runner.read_unrounded(request.channel).ravel() for one in (frame, other))
            compared.differences = errors_between(*values)
        return compared

    def _paired(self, request: Request) -> Pairing | str:
        if (asked := (request.scene, request.tier, request.comparison)) != self._asked:
            self._asked = asked
            try:
                self._pairing = Pairing(*asked)
            except InputError as error:
                self._pairing = f"Side B cannot be run. {error}"
        return self._pairing

    def _plan(self, plan: FramePlan, pairing: Pairing, main: KeptRun) -> FramePlan:
        """A's, at the same share of B's own size."""
        request, computed = plan.request, plan.computed
        ours, theirs = request.scene.parameters, pairing.scene.parameters
        if computed:
            width, height = computed[0] * theirs.width / ours.width, computed[1] * theirs.height / ours.height
            computed = max(round(width), 1), max(round(height), 1)
        own = Request(
            pairing.scene,
            request.channel,
            index=pairing.index_at(request.index),
            tier=pairing.tier,
            run=self._number,
            size=request.size,
            settled=request.settled,
            checking=request.checking or request.whole,
            measuring=request.measuring,
            events=main.events,
        )
        return replace(plan, request=own, computed=computed)

    def _stop(self, plan: FramePlan, error: Exception, problem: str) -> OtherSide:
        """Each later frame would only run it from the start to the same end."""
        if plan.scene.parameters.stateful:
            self._stopped = plan.request.index, problem
        if not isinstance(error, ScriptError):
            self.run.forget()
            self._took_over = None
        return OtherSide(self._number, problem=problem)

    def _told(self, frame: ComputedFrame, other: ComputedFrame, pairing: Pairing) -> OtherSide:
        request, simulation = frame.plan.request, other.runner.simulation
        remarks, problem = [pairing.step_in_words(request.index)], ""
        if self._took_over and request.index >= self._took_over:
            remarks.append(f"B took over A's state at frame {self._took_over:,}.")
        if isinstance(simulation, protocols.Concluding) and (conclusion := simulation.conclusion()):
            remarks.append(f"Side B has ended. {conclusion}")
        if request.compare != "difference":
            remarks.append(_unlike(frame, other))
        elif not (problem := _unlike(frame, other)) and not pairing.is_in_step(request.index):
            problem = "The sides are not in step at this frame, so there is no difference to take."
        return OtherSide(self._number, other.serial, other.plan.request.index, tuple(filter(None, remarks)), problem)

    def _replayed(self, frame: ComputedFrame, dump: Dump) -> Compared:
        """The other run's frames are painted as this one's are."""
        request = frame.plan.request
        assert frame.stored is not None
        if request.index >= len(dump):
            return Compared(OtherSide(problem=f"Side B has only {len(dump):,} frames."))
        values = dump.unchecked(request.index).reshape(frame.stored.shape)
        if request.compare == "difference":
            return Compared(OtherSide(), differences=distances(frame.stored.ravel(), values.ravel()))
        _share_scale(frame, other := self.run.replay(frame.plan, values))
        return Compared(OtherSide(), other)


def _unlike(frame: ComputedFrame, other: ComputedFrame) -> str:
    return unlike_shapes(frame.plan.request.scene, other.plan.request.scene, frame.plan.request.channel)


def _share_scale(frame: ComputedFrame, other: ComputedFrame) -> None:
    if isinstance(other.runner.simulation, protocols.SharesScale):
        other.runner.simulation.scale_like(frame.runner.simulation)
