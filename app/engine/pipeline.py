"""A frame's way through the worker: plan, compute, paint, check, send."""

from collections.abc import Generator
from time import perf_counter

from simloupe.engine.checkers import Check, Checkers
from simloupe.engine.messages import Picture, Request
from simloupe.engine.ring import Ring
from simloupe.engine.stages.check import CheckStage
from simloupe.engine.stages.compute import ComputeStage
from simloupe.engine.stages.paint import PaintStage
from simloupe.engine.stages.plan import PlanStage
from simloupe.engine.stages.send import SendStage
from simloupe.kernels import device, timing

_SECONDS_TO_TIME_A_LAUNCH, _SHARE_FOR_TIMING = 60e-6, 0.02  # on a card, where only some frames are timed
_SAMPLES, _SECONDS_BETWEEN_COUNTS = 1024, 0.5  # of work that depends on the data
_LONGEST_WAIT = 1.5  # between two frames that are playing


class Pipeline:
    """Turns each of the window's requests into a picture, and perhaps evidence for the checkers."""

    def __init__(self, ring: Ring, checkers: Checkers) -> None:
        self._checkers = checkers
        self.plan, self.compute, self.paint = PlanStage(), ComputeStage(), PaintStage(ring)
        self.check, self.check_b, self.send = CheckStage("A"), CheckStage("B"), SendStage()
        self._next_timed = self._next_counted = self._finished = 0.0
        self._index = 0

    def answer(self, request: Request) -> Generator[None, None, tuple[Picture, list[Check]]]:
        """Yields wherever the request can be dropped."""
        began, report = perf_counter(), self._checkers.latest
        plan = self.plan(request)
        moving = not request.settled and request.index - self._index in (0, 1)
        whole = not (moving and device.on_cuda() and began < self._next_timed)
        counting = whole and (request.settled or began >= self._next_counted)
        self._next_counted = began + _SECONDS_BETWEEN_COUNTS if counting else self._next_counted
        with timing.recording(timing.Timings(whole, _SAMPLES * counting)) as spent:
            frame = yield from self.compute(plan)
            picture, seconds_painting, probed_cell = self.paint(frame, report)
            checks = [self.check(frame, probed_cell, self._checkers.usual_seconds)]
            if frame.other and not request.dump:
                checks.append(self.check_b(frame.other, None, self._checkers.usual_seconds))
        frame.remove_fault()
        picture.timings = {request.tier: spent}
        if frame.compared and frame.compared.timings:
            picture.timings = dict(zip(frame.compared.names, (spent, frame.compared.timings), strict=True))
        frames = [frame, *filter(None, [frame.other])]
        was_held = all(one.was_held for one in frames)
        spans = [span for one in picture.timings.values() for span in one.spans]
        # A script goes on with a frame whose request was dropped, so its compiling may have begun before this one.
        compiling = sum(seconds for name, start, seconds in spans if name == timing.COMPILE and start >= began)
        self.plan.learn(plan, perf_counter() - began - compiling, seconds_painting, was_held)
        if whole:
            self._next_timed = perf_counter() + len(spans) * _SECONDS_TO_TIME_A_LAUNCH / _SHARE_FOR_TIMING
        yield from self.send(frame, picture)
        waited, self._finished = began - self._finished, perf_counter()
        picture.began, picture.seconds = began, self._finished - began
        picture.repainted = was_held and not any(one.refinable for one in frames)
        picture.idle_seconds = waited if request.index == self._index + 1 and waited < _LONGEST_WAIT else 0.0
        self._index = request.index
        return picture, list(filter(None, checks))
