"""Oracles, run in processes of their own so that a check never holds up a picture."""

import contextlib
import multiprocessing
import os
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from time import process_time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simloupe.engine.child import Child, Pipe, received, send_in_place
from simloupe.engine.messages import Checked, Side
from simloupe.engine.outcomes import failure
from simloupe.scenes.files.scene import Scene
from simloupe.scenes.oracle import Evidence, Oracle, OutOfReachError
from simloupe.scenes.start_cache import release_starts
from simloupe.verify.processes import end_with
from simloupe.verify.report import Finding
from simloupe.verify.verdict import Comparison

_NICENESS = 5
_QUICK_SECONDS = 0.002  # two processes keep up with such checks, and each more would take tens of megabytes


@dataclass(frozen=True)
class Check:
    """A frame's evidence, on its way to an oracle."""

    run: int
    serial: int
    scene: Scene
    evidence: Evidence
    probe: int | None
    mapped: bool
    altered: bool  # a stored frame does not have its recorded checksum
    flaw: str  # what is wrong with a stored frame, even if its oracle cannot judge it
    injected: bool
    side: Side


@dataclass(frozen=True)
class Report:
    """What a checker found. The window is sent `checked`, and the rest stays in the worker."""

    checked: Checked
    error_map: NDArray[np.uint8] | None = None
    seconds: float = 0.0  # of a processor's time


def _unjudged_readings(check: Check) -> tuple[str, ...]:
    return tuple(
        f"{channel} at {check.scene.parameters.describe(check.evidence.cells[at])}: {values[at]:.9g}"
        for at in np.flatnonzero(check.evidence.cells == check.probe)[:1]
        for channel, values in check.evidence.values.items()
    )


def _serve(pipe: Pipe) -> None:
    if parent := multiprocessing.parent_process():
        end_with(parent.sentinel)
    oracles: dict[Side, tuple[tuple[object, ...], Oracle[Any]]] = {}  # each with what it was made for
    pipe.send(None)
    while check := received(pipe):
        answer = partial(Checked, check.run, check.serial, injected=check.injected, side=check.side)
        began, scene, evidence = process_time(), check.scene, check.evidence
        try:
            wanted = (scene.model, scene.parameters.numeric_settings(), scene.parameters.dimensions, scene.reference)
            if any(settings[0] != scene.model for settings, _ in oracles.values()):
                oracles.clear()
                release_starts()
            if check.side not in oracles or oracles[check.side][0] != wanted:
                oracles[check.side] = wanted, scene.oracle()
            oracle = oracles[check.side][1]
            comparison = Comparison(oracle, evidence)
            verdict = replace(comparison.verdict(), altered=check.altered)
            readings = () if check.probe is None else tuple(comparison.readings(check.probe))
            caveat = oracle.caveat(evidence.tier, verdict.channel)
            checked = answer(Finding.of(verdict), caveat=caveat, readings=readings, mapped=check.mapped)
            report = Report(checked, comparison.error_map() if check.mapped else None)
        except Exception as error:
            reason = str(error) if isinstance(error, OutOfReachError) else failure(error).message
            flawed = Finding(evidence.index, "failed", check.flaw, fault="wrong")
            finding = flawed if check.flaw else Finding(evidence.index, "unconfirmed", reason)
            report = Report(answer(finding, readings=_unjudged_readings(check)))
        pipe.send(replace(report, seconds=process_time() - began))


class Checkers:
    """A thread tends each process. When all are busy, only each side's newest frame waits; the rest are skipped."""

    def __init__(self, cores: int, deliver: Callable[[Checked], None]) -> None:
        os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the children: their matrices are small
        self.latest: Report | None = None  # of side A
        self._deliver = deliver
        self._seconds = deque([0.0], maxlen=2)
        self._changed = threading.Condition()
        self._waiting: dict[Side, Check] = {}  # the side that has waited longest is first
        self._open = True
        self._children: list[Child] = []
        self._most = min(max(cores // 2, 1), 8)
        self._grow_to(min(self._most, 2) if cores > 2 else 0)  # two cores are both busy with the first picture

    def _grow_to(self, count: int) -> None:
        for number in range(len(self._children), count):
            self._children.append(child := Child(_serve))
            if hasattr(os, "nice") and child.process.pid:  # from here, so that its imports yield to the first picture
                os.setpriority(os.PRIO_PROCESS, child.process.pid, os.nice(0) + _NICENESS)
            threading.Thread(target=self._tend, args=(number,), daemon=True).start()

    @property
    def usual_seconds(self) -> float:
        """That a sampled check takes. One slow turn may only have been an oracle's start."""
        return min(self._seconds)

    def submit(self, check: Check) -> None:
        with self._changed:
            waiting = self._waiting.get(check.side)
            if self._open:
                self._grow_to(self._most if waiting and self.usual_seconds > _QUICK_SECONDS else 1)
            if not (waiting and waiting.mapped and waiting.serial == check.serial):
                self._waiting[check.side] = check
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._open = False
            for child in self._children:
                child.process.kill()
                child.process.join()

    def _next(self) -> Check:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting)
            return self._waiting.pop(next(iter(self._waiting)))

    def _take(self, report: Report) -> None:
        with self._changed:
            if report.checked.side == "A" and (self.latest is None or report.checked.replaces(self.latest.checked)):
                self.latest = report
        if not report.checked.mapped:
            self._seconds.append(report.seconds)
        self._deliver(report.checked)

    def _tend(self, number: int) -> None:
        while True:
            pipe = self._children[number].pipe
            try:
                pipe.recv()
            except (EOFError, ConnectionError):  # it cannot even start, so another would do no better
                return
            with contextlib.suppress(EOFError, ConnectionError):  # if it dies, its frame stays unchecked
                while True:
                    send_in_place(pipe, self._next())
                    self._take(pipe.recv())
            with self._changed:
                if not self._open:
                    return
                self._children[number].end(0)
                self._children[number] = Child(_serve)
