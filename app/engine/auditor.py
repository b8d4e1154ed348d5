"""Gathering evidence of the frames that the window shows, and keeping what the checkers find."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from simloupe.engine.checkers import Check, Report
from simloupe.engine.messages import Request
from simloupe.engine.pacing import Ration
from simloupe.engine.timeline import Timeline
from simloupe.kernels import device
from simloupe.scenes.core.runner import Runner
from simloupe.scenes.files.scene import Scene
from simloupe.scenes.oracle import Cells, Evidence
from simloupe.verify import stored
from simloupe.verify.sampling import affordable_cells, sampled_cells

_SHARE_OF_THE_TIME = 0.1


class Auditor:
    """A frame is known by a serial number, which changes whenever its numbers do."""

    def __init__(self, submit: Callable[[Check], None]) -> None:
        self.serial = 0
        self._submit = submit
        self._content: object = None
        self._asked: set[tuple[bool, int | None]] = set()  # the checks of this frame that have been submitted
        self._report: Report | None = None
        self._ration = Ration(_SHARE_OF_THE_TIME)

    def identify(self, content: object) -> None:
        if content != self._content:
            self._content, self.serial, self._asked = content, self.serial + 1, set()

    def note(self, report: Report) -> None:
        """Called from the checkers' threads."""
        held = self._report
        if held is None or report.checked.replaces(held.checked):
            self._report = report

    @property
    def report(self) -> Report | None:
        """On this frame."""
        report = self._report
        return report if report and report.checked.serial == self.serial else None

    def check(
        self, request: Request, scene: Scene, runner: Runner[Any], rerun: Timeline | None, probe: int | None
    ) -> Iterator[None]:
        whole = request.whole and request.settled and not any(mapped for mapped, _ in self._asked)
        if not whole and self._asked and (probe is None or (False, probe) in self._asked):
            return
        if not (request.settled or self._ration.due):
            return
        with self._ration.spending():
            if whole:
                tier = request.dump.tier if request.dump else request.tier
                cells = affordable_cells(scene.oracle(), tier, request.index)
            else:
                cells = sampled_cells(scene.parameters, request.index)
            if probe is not None and probe not in cells:
                cells = np.append(cells, probe)
            replayed = _replayed(request, runner, rerun, cells)
            evidence = (yield from replayed) if request.dump else runner.evidence(cells)
            dump = request.dump
            altered = dump is not None and dump.is_altered(request.index, dump.unchecked(request.index))
        if evidence:
            self._asked = {asked for asked in self._asked if asked[0]} | {(whole, probe)}
            self._submit(Check(request.run, self.serial, scene, evidence, probe, whole, altered))


def _replayed(
    request: Request, runner: Runner[Any], rerun: Timeline | None, cells: Cells
) -> Generator[None, None, Evidence | None]:
    """With state, a stored frame is judged in the context of its run made again, which waits for a pause."""
    assert request.dump
    evidence = stored.stored_evidence(request.dump, request.index, runner.read(request.channel), cells)
    running = device.current()
    if rerun is None or not stored.reruns_alike(request.dump, running.backend, running.name):
        return evidence
    if not request.settled:
        return None
    yield from rerun.compute(request.index)
    return replace(evidence, context=rerun.runner.evidence(cells).context)
