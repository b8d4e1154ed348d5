"""The worker process: it owns the device, and answers one request at a time."""

import contextlib
import threading
from collections.abc import Callable, Generator
from time import monotonic
from typing import TypeVar, cast

from simloupe.engine.checkers import Checkers
from simloupe.engine.child import Pipe
from simloupe.engine.messages import Dropped, Ready, Request, WarmUp, Working
from simloupe.engine.outcomes import failure
from simloupe.engine.pipeline import Pipeline
from simloupe.engine.ring import Ring
from simloupe.kernels import arrays, device, limits, pacing
from simloupe.kernels.timing import Speed
from simloupe.scenes.errors import ScriptError

T = TypeVar("T")
# A request that takes less is always finished, or a steady drag would never be answered with a picture.
_SECONDS_BEFORE_DROPPING = 0.2
_ANSWERS_BEFORE_MEASURING = 10  # the machine's limits, which must not hold up the first pictures


def _finished(work: Generator[None, None, T], superseded: Callable[[], bool], tell: Callable[[], None]) -> T | None:
    """None if the work was dropped."""
    deadline = next_word = monotonic() + _SECONDS_BEFORE_DROPPING
    try:
        while monotonic() < deadline or not superseded():
            next(work)
            if monotonic() > next_word:
                next_word = monotonic() + _SECONDS_BEFORE_DROPPING
                tell()
    except StopIteration as done:
        return cast(T, done.value)
    work.close()
    return None


def serve(pipe: Pipe, ring: Ring, backend: str) -> None:
    try:
        running = device.start(backend)
    except Exception as error:
        pipe.send(failure(error))
        return
    speaking = threading.Lock()

    def say(message: object) -> None:
        with speaking:
            pipe.send(message)

    with contextlib.closing(Checkers(running.threads, say)) as checkers, arrays.pinned(ring.memory):
        pipeline = Pipeline(ring, checkers)
        # Presets suit a data centre's card, so only a consumer's is measured before the first picture.
        say(Ready(running.backend, running.name, Speed() if running.quick_float64 else pacing.speed()))
        answered, measured = 0, False
        while message := pipe.recv():
            if isinstance(message, WarmUp):
                with contextlib.suppress(Exception):  # the first real request will meet it again, and report it
                    _finished(Pipeline(ring, checkers).answer(message.request), pipe.poll, lambda: None)
            if not isinstance(message, Request):
                continue
            try:
                done = _finished(pipeline.answer(message), pipe.poll, lambda: say(Working(pipeline.compute.activity)))
                answer, checks = done or (Dropped(), [])
                say(answer)
                for check in checks:  # only now, so that a verdict never overtakes its picture
                    checkers.submit(check)
            except ConnectionError:
                raise
            except Exception as error:
                if not isinstance(error, ScriptError):
                    pipeline.compute.forget()
                say(failure(error))
            answered += 1
            if not measured and (message.settled or answered > _ANSWERS_BEFORE_MEASURING):
                measured = True
                with contextlib.suppress(MemoryError):  # the overlay can do without
                    say(limits.measure())
