"""Checking the frames of a dump."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from simloupe.dumps.metadata import versions
from simloupe.dumps.reader import Dump
from simloupe.scenes.arrays.oracle import not_finite
from simloupe.scenes.arrays.parameters import ArrayParameters
from simloupe.scenes.arrays.scene import scene_of
from simloupe.scenes.files.scene import Scene
from simloupe.scenes.oracle import FOREIGN, Cells, Evidence, Numbers, Oracle, OutOfReachError, Reference
from simloupe.verify.processes import process_pool
from simloupe.verify.report import Finding
from simloupe.verify.sampling import affordable_cells
from simloupe.verify.verdict import ALTERED, Verdict, judge

_SECONDS_WORTH_A_POOL = 4.0


def stored_evidence(dump: Dump, index: int, frame: Numbers, cells: Cells) -> Evidence:
    return Evidence(index, dump.tier, cells, {dump.channel: frame.ravel()[cells]})


def flaw(scene: Scene, frame: Numbers) -> str:
    """What is wrong with a frame that its oracle cannot judge, if anything shows."""
    return not_finite(scene.parameters, frame) if isinstance(scene.parameters, ArrayParameters) else ""


def has_no_oracle(scene: Scene) -> bool:
    return isinstance(scene.parameters, ArrayParameters) and not scene.reference


def needs_rerun(dump: Dump) -> bool:
    return dump.scene.parameters.stateful and dump.tier != FOREIGN


def reruns_alike(dump: Dump, backend: str, device: str) -> bool:
    """Whether making the run again here must give the same bytes."""
    made = dump.metadata
    return dump.tier == "exact" or (made.backend, made.device, made.versions) == (backend, device, versions())


def verify(dump: Dump, indices: Sequence[int], backend: str, seconds: float | None = None) -> Iterator[Finding]:
    """`seconds` is how long the check of one frame may take."""
    oracle = dump.scene.oracle()
    cost = len(indices) * dump.scene.parameters.cells * oracle.seconds_for_a_cell(dump.tier)
    if needs_rerun(dump):
        yield from _by_rerun(dump, indices, backend, seconds)
    elif dump.scene.parameters.stateful or len(indices) == 1 or cost < _SECONDS_WORTH_A_POOL:
        yield from (_by_oracle(dump, seconds, index, oracle) for index in indices)
    else:
        with process_pool(min(os.cpu_count() or 1, len(indices), 16)) as pool:
            yield from pool.map(partial(_by_oracle, dump, seconds), indices)


def against(reference: Reference, index: int, channel: str, frame: Numbers) -> Finding:
    """Judges one frame that is at hand."""
    oracle = scene_of(channel, channel, frame.shape, 1).with_reference(reference).oracle()
    try:
        return Finding.of(judge(oracle, Evidence(index, FOREIGN, np.arange(frame.size), {channel: frame.ravel()})))
    except OutOfReachError as error:
        return Finding(index, "unconfirmed", str(error))


def _unreadable(dump: Dump, index: int) -> Finding | None:
    fault = dump.fault(index)
    return Finding(index, "failed", dump.problem(index) or "", fault=fault) if fault else None


def _concluded(dump: Dump, frame: Numbers, verdict: Verdict) -> Finding:
    finding = Finding.of(verdict := replace(verdict, altered=dump.is_altered(verdict.index, frame)))
    if not finding.fault:
        return finding
    reason = f"{dump.files.frame(verdict.index).name} is {finding.fault}: {finding.reason}"
    unexplained = verdict.as_written is False and not (verdict.altered or dump.metadata.inputs)
    if unexplained and (copies := dump.files.copies(dump.metadata)):
        reason += f"; or else {copies[0].name} has been edited, which this dump has no checksum to show"
    return replace(finding, reason=reason)


def _by_oracle(dump: Dump, seconds: float | None, index: int, oracle: Oracle[Any] | None = None) -> Finding:
    if finding := _unreadable(dump, index):
        return finding
    oracle, frame = oracle or dump.scene.oracle(), dump.unchecked(index)
    cells = affordable_cells(oracle, dump.tier, index, seconds)
    try:
        return _concluded(dump, frame, judge(oracle, stored_evidence(dump, index, frame, cells)))
    except OutOfReachError as error:
        if found := ALTERED if dump.is_altered(index, frame) else flaw(dump.scene, frame):
            return Finding(index, "failed", f"{dump.files.frame(index).name} is wrong: {found}", fault="wrong")
        return Finding(index, "unconfirmed", str(error))


def _by_rerun(dump: Dump, indices: Sequence[int], backend: str, seconds: float | None) -> Iterator[Finding]:
    from simloupe.kernels import device
    from simloupe.scenes.core.protocols import Steerable
    from simloupe.verify.reruns import NearRerun, Rerun, SteeredRerun

    running = device.start(backend)
    runner = dump.scene.runner(dump.tier, [dump.channel])
    unlike = SteeredRerun if isinstance(runner.simulation, Steerable) else NearRerun
    rerun = (Rerun if reruns_alike(dump, running.backend, running.name) else unlike)(dump, runner, seconds)
    for index in indices:
        yield _unreadable(dump, index) or _concluded(dump, frame := dump.unchecked(index), rerun.verdict(index, frame))
