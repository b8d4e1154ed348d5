"""Timing a dump beside a plain write of the same bytes with the same syncing."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter_ns

from simloupe.bench.rows import Row, failed_row, timing_row
from simloupe.dumps.reader import open_dump
from simloupe.dumps.writer import write_synced
from simloupe.export.job import Job, Outcome
from simloupe.export.run import export
from simloupe.scenes.files.scene import Scene

_SAMPLES = 3


def writing_rows(scene: Scene, tier: str, backend: str, directory: Path) -> Iterator[Row]:
    dumps, writes, frames = [], [], scene.parameters.frames
    for _ in range(1 + _SAMPLES):  # the first round compiles, and is dropped
        with tempfile.TemporaryDirectory(dir=directory) as scratch:
            began = perf_counter_ns()
            *_, outcome = export(
                Job(scene, Path(scratch), scene.channel(None), tier=tier, backend=backend), lambda: False
            )
            dumps.append(perf_counter_ns() - began)
            frame = open_dump(Path(scratch))[-1]
        assert isinstance(outcome, Outcome)
        if outcome.failures:
            yield failed_row(scene.name, tier, outcome.failures[0])
            return
        with tempfile.TemporaryDirectory(dir=directory) as scratch:
            began = perf_counter_ns()
            for index in range(frames):
                write_synced(Path(scratch, f"{index}.f32"), frame.data)
            writes.append(perf_counter_ns() - began)
    for metric, times in (("dump_ns", dumps), ("plain_write_ns", writes)):
        yield timing_row(scene.name, metric, tier, times[1:], moved_bytes=frames * frame.nbytes)
