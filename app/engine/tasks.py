"""Long jobs that the window runs in processes of their own. Each imports Taichi only once it is there."""

from collections.abc import Iterator
from itertools import takewhile

from simloupe.conformance.result import Result
from simloupe.dumps.reader import Dump
from simloupe.export.job import Cancelled, Event, Job, Pictures


def export(job: Job, cancelled: Cancelled) -> Iterator[Event]:
    from simloupe.export import run

    return run.export(job, cancelled)


def encode(dump: Dump, pictures: Pictures, backend: str, cancelled: Cancelled) -> Iterator[Event]:
    from simloupe.export import encoding

    return encoding.encode(dump, pictures, backend, cancelled)


def conformance(backend: str, cancelled: Cancelled) -> Iterator[Result]:
    from simloupe.conformance import suite

    return takewhile(lambda _: not cancelled(), suite.conformance(backend, ("exact", "fast")))
