"""The worker process: it owns the device, and answers one request at a time."""

from collections.abc import Generator
from multiprocessing.connection import wait
from time import monotonic
from typing import Any

from simloupe.engine.checkers import Checkers
from simloupe.engine.child import Pipe, failure
from simloupe.engine.messages import Dropped, Picture, Ready, Request
from simloupe.engine.ring import Ring

# A request that takes less is always finished, or a steady drag would never be answered with a picture.
_SECONDS_BEFORE_DROPPING = 0.2


def serve(pipe: Pipe, ring: Ring, backend: str) -> None:
    from simloupe.engine.studio import Studio
    from simloupe.kernels import arrays, device

    try:
        running = device.start(backend)
    except Exception as error:
        pipe.send(failure(error))
        return
    checkers = Checkers(running.threads)
    studio = Studio(ring, checkers.submit)

    def pass_on_reports(ready: list[Any]) -> None:
        for source in ready:
            if source is not pipe and (report := checkers.receive(source)):
                studio.note(report)
                pipe.send(report.checked)

    def finish(work: Generator[None, None, Picture]) -> object:
        deadline = monotonic() + _SECONDS_BEFORE_DROPPING
        try:
            while monotonic() < deadline or not pipe.poll():
                next(work)
                if monotonic() >= deadline:
                    pass_on_reports(wait(checkers.pipes, 0))
        except StopIteration as done:
            return done.value
        except Exception as error:
            studio.forget()
            return failure(error)
        work.close()
        return Dropped()

    try:
        with arrays.pinned(ring.memory):
            pipe.send(Ready(running.backend, running.name))
            while True:
                ready = wait([pipe, *checkers.pipes])
                pass_on_reports(ready)
                if pipe in ready:
                    if (message := pipe.recv()) is None:
                        return
                    if isinstance(message, Request):
                        pipe.send(finish(studio.answer(message)))
    finally:
        checkers.close()
