"""Checking the frames of a dump."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from simloupe.dumps.metadata import versions
from simloupe.dumps.reader import Dump
from simloupe.scenes.oracle import FOREIGN, Cells, Evidence, Numbers, Oracle, OutOfReachError
from simloupe.verify.processes import process_pool
from simloupe.verify.sampling import affordable_cells
from simloupe.verify.verdict import ALTERED, Verdict, errors_between, judge

_RERUN_TOLERANCE = 1e-3  # between fast runs on different devices, as a share of the frame's RMS value
_SECONDS_WORTH_A_POOL = 4.0


@dataclass(frozen=True)
class Finding:
    index: int
    status: Literal["passed", "failed", "unconfirmed"]
    reason: str = ""
    verdict: Verdict | None = None


def stored_evidence(dump: Dump, index: int, frame: Numbers, cells: Cells) -> Evidence:
    return Evidence(index, dump.tier, cells, {dump.channel: frame.ravel()[cells]})


def needs_rerun(dump: Dump) -> bool:
    return dump.scene.parameters.stateful and dump.tier != FOREIGN


def reruns_alike(dump: Dump, backend: str, device: str) -> bool:
    """Whether making the run again here must give the same bytes."""
    made = dump.metadata
    return dump.tier == "exact" or (made.backend, made.device, made.versions) == (backend, device, versions())


def verify(dump: Dump, indices: Sequence[int], backend: str) -> Iterator[Finding]:
    oracle = dump.scene.oracle()
    seconds = len(indices) * dump.scene.parameters.cells * oracle.seconds_for_a_cell(dump.tier)
    if needs_rerun(dump):
        yield from _Rerun(dump, backend).findings(indices)
    elif dump.scene.parameters.stateful or len(indices) == 1 or seconds < _SECONDS_WORTH_A_POOL:
        yield from (_by_oracle(dump, index, oracle) for index in indices)
    else:
        with process_pool(min(os.cpu_count() or 1, len(indices), 16)) as pool:
            yield from pool.map(_by_oracle, [dump] * len(indices), indices)


def _concluded(dump: Dump, index: int, frame: Numbers, verdict: Verdict, *problems: str) -> Finding:
    verdict = replace(verdict, altered=dump.is_altered(index, frame))
    reasons = [*problems, verdict.reason]
    if any(reasons) and not (verdict.altered or dump.metadata.inputs) and (copies := dump.files.copies(dump.metadata)):
        reasons.append(f"or else {copies[0].name} has been edited, which this dump has no checksum to show")
    reason = "; ".join(filter(None, reasons))
    if reason:
        return Finding(index, "failed", f"{dump.files.frame(index).name} is wrong: {reason}", verdict)
    if not verdict.conclusive:
        return Finding(index, "unconfirmed", "every cell that was checked is ill-conditioned", verdict)
    return Finding(index, "passed", verdict=verdict)


def _by_oracle(dump: Dump, index: int, oracle: Oracle[Any] | None = None) -> Finding:
    if problem := dump.problem(index):
        return Finding(index, "failed", problem)
    oracle, frame = oracle or dump.scene.oracle(), dump.unchecked(index)
    cells = affordable_cells(oracle, dump.tier, index)
    try:
        return _concluded(dump, index, frame, judge(oracle, stored_evidence(dump, index, frame, cells)))
    except OutOfReachError as error:
        if dump.is_altered(index, frame):
            return Finding(index, "failed", f"{dump.files.frame(index).name} is wrong: {ALTERED}")
        return Finding(index, "unconfirmed", str(error))


class _Rerun:
    """Makes a run with state again from its recipe. The oracle checks that run, and the stored frames must match it."""

    def __init__(self, dump: Dump, backend: str) -> None:
        from simloupe.kernels import device

        running = device.start(backend)
        self._dump, self._oracle = dump, dump.scene.oracle()
        self._alike = reruns_alike(dump, running.backend, running.name)
        self._runner = dump.scene.runner(dump.tier, [dump.channel])
        self._last_drift = 0.0

    def findings(self, indices: Sequence[int]) -> Iterator[Finding]:
        for index in indices:
            problem = self._dump.problem(index)
            yield Finding(index, "failed", problem) if problem else self._finding(index)

    def _finding(self, index: int) -> Finding:
        dump, runner = self._dump, self._runner
        runner.seek(index)
        stored, made = dump.unchecked(index), runner.read(dump.channel)
        verdict = judge(self._oracle, runner.evidence(affordable_cells(self._oracle, dump.tier, index)))
        errors = errors_between(made.ravel(), stored.ravel()).astype(float)
        drift = float(np.sqrt(np.mean(errors**2) / (np.nanmean(np.square(made, dtype=float)) + 1e-300)))
        if drift <= (0 if self._alike else _RERUN_TOLERANCE):
            self._last_drift = drift
            return _concluded(dump, index, stored, verdict)
        intact = _concluded(dump, index, stored, verdict).status == "passed"
        if intact and not self._alike and self._last_drift > _RERUN_TOLERANCE / 10:
            return Finding(
                index, "unconfirmed", f"a fast run from {dump.metadata.device} has drifted from this device's"
            )
        cell = int(errors.argmax())
        difference = (
            f"{np.count_nonzero(errors):,} cells differ from the run made again; the worst is {dump.channel} at "
            f"{dump.scene.parameters.describe(cell)}: expected {made.flat[cell]:.9g}, got {stored.flat[cell]:.9g}"
        )
        return _concluded(dump, index, stored, verdict, difference)
