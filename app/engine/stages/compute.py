"""Computing a frame, or loading a stored one, with whatever it is compared with."""

from collections.abc import Generator

from simloupe.dumps.reader import Dump
from simloupe.engine.faults import plant
from simloupe.engine.stages.kept_run import ComputedFrame, KeptRun
from simloupe.engine.stages.plan import FramePlan
from simloupe.engine.stages.side_b import SideB
from simloupe.engine.timeline import Timeline
from simloupe.kernels import device
from simloupe.verify import stored


class ComputeStage:
    def __init__(self) -> None:
        self._main, self._side_b = KeptRun(), SideB()
        self._rerun: tuple[object, Timeline] | None = None  # a stored run that is made again, with its files

    @property
    def activity(self) -> str:
        return self._main.activity or self._side_b.run.activity

    def forget(self) -> None:
        self._main.forget()
        self._side_b.forget()
        self._rerun = None

    def __call__(self, plan: FramePlan) -> Generator[None, None, ComputedFrame]:
        yield from self._side_b.prepare(plan, self._main)
        if plan.request.dump:
            frame = yield from self._replay(plan, plan.request.dump)
        else:
            self._rerun = None
            frame = yield from self._main.compute(plan)
        frame.compared = yield from self._side_b.beside(frame, self._main)
        frame.sound = yield from plant(frame.plan.request, frame.runner)
        return frame

    def _replay(self, plan: FramePlan, dump: Dump) -> Generator[None, None, ComputedFrame]:
        request = plan.request
        frame = self._main.replay(plan, dump.unchecked(request.index))
        if not _is_made_again(dump):
            self._rerun = None
            return frame
        identity = (dump.files, dump.tier, request.run)
        if not self._rerun or self._rerun[0] != identity or not self._rerun[1].runner.adopt(plan.scene.parameters):
            self._rerun = None  # frees the old arrays first
            self._rerun = identity, Timeline(plan.scene.runner(dump.tier, [request.channel]))
        frame.rerun = self._rerun[1].runner
        if request.settled and (request.checking or request.whole):  # too slow to do while playing
            yield from self._rerun[1].compute(request.index)
        return frame


def _is_made_again(dump: Dump) -> bool:
    """With state, a stored frame is judged in the context of its run, if this device would give the same bytes."""
    return stored.needs_rerun(dump) and stored.reruns_alike(dump, device.current().backend, device.current().name)
