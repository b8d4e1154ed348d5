"""Running an export. While the device computes a frame, threads write, hash and check the ones before it."""

import contextlib
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from time import monotonic

from simloupe.dumps.metadata import DumpFiles
from simloupe.dumps.outputs import check_outputs, check_room
from simloupe.dumps.writer import DumpWriter
from simloupe.export import movies
from simloupe.export.job import Cancelled, Event, Job, Meter, Notice, Outcome, Progress
from simloupe.export.maker import ExportFrame, FrameMaker
from simloupe.export.plots import save_plots
from simloupe.export.rows import RowMaker
from simloupe.scenes.core.protocols import Concluding, Snapshot
from simloupe.scenes.errors import RunError, ScriptError
from simloupe.scenes.files.saving import inputs_beside_state, save_state
from simloupe.scenes.oracle import OutOfReachError
from simloupe.verify.report import Finding, Tally
from simloupe.verify.verdict import Verdict, judge

_FRAMES_IN_FLIGHT = 4
_SECONDS_BETWEEN_CHECKPOINTS = 5.0


class _Export:
    def __init__(self, job: Job, cancelled: Cancelled, stack: contextlib.ExitStack) -> None:
        self._job, self._cancelled, parameters = job, cancelled, job.scene.parameters
        self._shown = job.pictures.frames_of(parameters.frames)
        self._end = parameters.frames if job.directory or job.plots or job.state else self._shown.stop
        self._writer = (
            DumpWriter(job.directory, job.scene, job.channel, job.tier, job.verify) if job.directory else None
        )
        needs = movies.planned(job.pictures, job.scene, self._shown)
        self._check_outputs([path for path, _ in needs])
        self._maker = None if job.cluster else FrameMaker(job)
        self._oracle = job.checked_scene.oracle()
        self._cluster = None
        if job.cluster:
            from simloupe.export.cluster import Cluster

            self._cluster = stack.enter_context(Cluster(job, RowMaker if job.scene.parameters.stateful else FrameMaker))
        if writer := self._writer:
            name = self._maker.device.name if self._maker else ""
            growth = stack.enter_context(writer).plan(resume=job.resume, overwrite=job.overwrite, device=name)
            needs.append((writer.files.metadata, growth))
        check_room(needs)
        self._sinks = stack.enter_context(movies.sinks(job.pictures, job.scene, len(self._shown)))
        if writer:
            writer.begin()  # last, since it removes what --overwrite replaces
        self._stored = writer.metadata.frames_done if writer else 0
        self._threads = stack.enter_context(ThreadPoolExecutor(_FRAMES_IN_FLIGHT))
        self._done = self._first_to_make()
        self._skipped = 0 if writer or not self._sinks else self._done  # which count for nothing in its progress
        kept = self._writer.metadata.verdicts[: self._done] if self._writer else []
        self._failures = [
            f"frame {index}: it failed before the export was resumed"
            for index, verdict in enumerate(kept)
            if verdict and not verdict["passed"]
        ]
        self._diagnostics = dict(enumerate(self._writer.metadata.diagnostics if self._writer else []))
        self._tally = Tally()
        self._unjudged: dict[int, str] = {}  # the reason, by frame
        self._next_checkpoint = monotonic() + _SECONDS_BETWEEN_CHECKPOINTS

    def _first_to_make(self) -> int:
        needs_every_frame = self._job.plots or self._job.scene.parameters.stateful
        if self._sinks:  # a movie needs stored frames painted again
            return 0 if needs_every_frame else min(self._shown.start, self._stored if self._writer else self._end)
        return self._stored if self._writer or needs_every_frame else self._end - 1  # for the last state alone

    def _check_outputs(self, pictures: list[Path]) -> None:
        job = self._job
        outputs = [*pictures, *filter(None, [job.plots, job.state])]
        dump = self._writer.paths(outputs) if self._writer else []
        check_outputs([*pictures, *filter(None, [job.plots])], job.scene.inputs, dump)
        if job.state:
            check_outputs(outputs, inputs_beside_state(job.scene, job.state), dump)
        movies.check_replaced(job.pictures, pictures)

    def run(self) -> Iterator[Event]:
        if warning := movies.rate_warning(self._job.pictures):
            yield Notice(warning)
        if self._stored:
            yield Notice(f"Resuming after {self._stored} finished frames.")
        yield Progress(self._done - self._skipped, total := self._end - self._skipped)
        meter, concluded, simulation = Meter(total), "", self._maker and self._maker.runner.simulation
        waiting: deque[tuple[ExportFrame, Snapshot | None, Future[tuple[str | None, Verdict | None]]]] = deque()
        try:
            with contextlib.closing(self._frames()) as frames:
                for made in frames:
                    work = self._threads.submit(self._write_and_check, made)
                    waiting.append((made, self._snapshot(made.index), work))
                    if not concluded and isinstance(simulation, Concluding) and (concluded := simulation.conclusion()):
                        yield Notice(f"At frame {made.index}: {concluded}")
                    while waiting and (len(waiting) > _FRAMES_IN_FLIGHT or waiting[0][2].done()):
                        self._commit(*waiting.popleft())
                        yield meter.progress(self._done - self._skipped)
        except (RunError, ScriptError):
            for sound in waiting:
                self._commit(*sound)
            self._save_plots()  # they show what led up to it
            raise
        while waiting:
            self._commit(*waiting.popleft())
            yield meter.progress(self._done - self._skipped)
        written = [self._writer.files.metadata] if self._writer else []
        if whole := self._done == self._end and movies.finished(self._sinks, self._cancelled):
            written += [sink.path for sink in self._sinks]
            if warning := movies.size_warning(self._job.pictures):
                yield Notice(warning)
            written += self._save_plots()
            if self._job.state:
                runner = (self._maker or FrameMaker(self._job)).runner
                runner.seek(self._end - 1)
                if said := str(save_state(self._job.scene, runner, self._job.state)):
                    yield Notice(said)
                written.append(self._job.state)
        checks = tuple(self._tally.lines()) if self._tally.statuses else ()
        yield Outcome(self._done - self._skipped, total, tuple(written), tuple(self._failures), not whole, checks)

    def _save_plots(self) -> list[Path]:
        if not (self._job.plots and self._diagnostics):
            return []
        save_plots(self._job.scene, self._diagnostics, self._job.plots)
        return [self._job.plots]

    def _frames(self) -> Generator[ExportFrame, None, None]:
        indices = range(self._done, self._end)
        if self._cluster:
            yield from self._cluster.made(indices, self._cancelled)
            return
        assert self._maker
        if self._done and self._writer and (checkpoint := self._writer.checkpoint()):
            self._maker.runner.restore(*checkpoint)
        for index in indices:
            if (made := self._maker.make(index, self._cancelled)) is None:
                return
            yield made

    def _snapshot(self, index: int) -> Snapshot | None:
        due = monotonic() >= self._next_checkpoint or index == self._end - 1
        if not (due and self._maker and self._writer and index >= self._stored):
            return None
        self._next_checkpoint = monotonic() + _SECONDS_BETWEEN_CHECKPOINTS
        return self._maker.runner.snapshot()

    def _write_and_check(self, made: ExportFrame) -> tuple[str | None, Verdict | None]:
        digest = None
        if self._writer and made.values is not None and made.index >= self._stored:
            digest = self._writer.stage(made.index, made.values)
        verdict = min(made.on_the_way, key=lambda one: (one.passed, one.conclusive), default=None)
        if made.evidence and (verdict is None or verdict.passed):
            try:
                verdict = judge(self._oracle, made.evidence)
            except OutOfReachError as error:
                self._unjudged[made.index] = str(error)
        return digest, verdict

    def _commit(
        self, made: ExportFrame, snapshot: Snapshot | None, work: Future[tuple[str | None, Verdict | None]]
    ) -> None:
        digest, verdict = work.result()
        if verdict and not verdict.passed:
            self._failures.append(f"frame {made.index}: {verdict.reason}")
        if verdict:
            self._tally.add(replace(Finding.of(verdict), index=made.index))
        elif made.evidence:
            self._tally.add(Finding(made.index, "unconfirmed", self._unjudged.pop(made.index)))
        if self._writer and digest:
            self._writer.note_device(made.device.backend, made.device.name)
            self._writer.commit(digest, made.diagnostics, verdict.summary() if verdict else None)
            if snapshot:
                self._writer.save_checkpoint(made.index, snapshot)
        if self._job.plots:
            self._diagnostics[made.index] = made.diagnostics
        if made.picture is not None and made.index in self._shown:
            for sink in self._sinks:
                sink.add(made.index, made.picture)
        self._done += 1


def export(job: Job, cancelled: Cancelled) -> Iterator[Event]:
    """Yields progress, and last an outcome. After a cancel the finished frames stay, and no movie is made."""
    job = replace(job, scene=job.scene.surveyed(job.backend, job.tier).for_channel(job.channel))
    if job.resume and job.directory and (record := DumpFiles(job.directory, job.scene.name).record()):
        job = replace(job, scene=job.scene.resuming(record.scene))
    with contextlib.ExitStack() as stack:
        for event in _Export(job, cancelled, stack).run():
            if isinstance(event, Outcome):
                stack.close()  # everything is on the disk before the outcome says so
            yield event
