"""Checking a user's script as it runs: against its reference, and against other runs of itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np

from simloupe.kernels import driver
from simloupe.scenes.errors import InputError, ScriptError
from simloupe.scenes.files.scene import Scene
from simloupe.scenes.oracle import Evidence, Numbers, Oracle, OutOfReachError
from simloupe.scenes.script.messages import Advance, Shown, cell_name, is_comparable
from simloupe.scenes.script.parameters import PICTURE, NamedScript
from simloupe.scenes.script.run import ScriptRun
from simloupe.verify.report import Finding
from simloupe.verify.verdict import errors_between, judge

USUAL_FRAMES = 10


def is_a_script(scene: Scene) -> bool:
    return isinstance(scene.parameters, NamedScript)


def _parameters(scene: Scene) -> NamedScript:
    if not isinstance(scene.parameters, NamedScript):
        raise InputError(f"{scene.name} is not a script or a class. Name a .py file, or dump it and verify the folder.")
    return scene.parameters


def _values(run: ScriptRun, channel: str) -> Numbers:
    values: Numbers = run.ask(channel)
    return values[:, ::-1, :3].transpose(1, 0, 2) if channel == PICTURE else values


class ReferenceCheck:
    """Holds every cell of each channel to the reference, where that has an answer."""

    def __init__(self, scene: Scene, backend: str, tier: str, channel: str | None = None) -> None:
        self.run, self.tier = ScriptRun(_parameters(scene), backend), tier
        self.confirmed: dict[str, None] = {}  # channels
        self._scene, self._channel = scene, channel
        self._oracles: dict[str, Oracle[Any]] = {}

    def next_frame(self) -> Finding:
        for _ in self.run.advance(Advance(self.tier)):
            pass
        return self.finding()

    def channels(self) -> list[str]:
        """The picture comes last, since it only follows from the fields."""
        shapes = {name: shape for name, shape in self.run.shown.shapes.items() if is_comparable(shape)}
        return [self._scene.channel(self._channel)] if self._channel else sorted(shapes, key=PICTURE.__eq__)

    def finding(self) -> Finding:
        run = self.run
        if run.fault:
            return Finding(run.index, "failed", run.fault.removeprefix(f"Frame {run.index}: "), fault="not finite")
        if found := run.discovered(_parameters(self._scene)):
            self._scene, self._oracles = self._scene.with_discovered(found), {}
        context = run.context()
        findings = [self._judged(channel, context) for channel in self.channels()]
        return min(findings, key=lambda one: ("failed", "passed", "unconfirmed").index(one.status))

    def _judged(self, channel: str, context: dict[str, object]) -> Finding:
        if channel not in self._oracles:
            self._oracles[channel] = self._scene.for_channel(channel).oracle()
        with np.errstate(over="ignore"):
            values = _values(self.run, channel).astype(np.float32).ravel()
        evidence = Evidence(self.run.index, self.tier, np.arange(values.size), {channel: values}, context)
        try:
            verdict = judge(self._oracles[channel], evidence)
        except OutOfReachError as error:
            return Finding(self.run.index, "unconfirmed", str(error))
        self.confirmed[channel] = None
        return Finding.of(verdict)


@dataclass
class _OtherRun:
    """Another run, and the first way in which it has differed."""

    title: str
    run: ScriptRun
    tier: str
    difference: str = ""

    def compare(self, first: ReferenceCheck) -> None:
        if self.run.fault:
            self.difference = self.run.fault
        elif self.run.shown.shapes != first.run.shown.shapes:
            self.difference = f"frame {self.run.index} has other channels or shapes"
        elif unlike := _differences(first.run, self.run, first.channels()):
            self.difference = f"frame {self.run.index} differs{_first_writer(first.run, self.run)}: {unlike[0]}"

    def steps(self) -> Iterator[None]:
        try:
            yield from self.run.advance(Advance(self.tier))
        except ScriptError as error:
            self.difference = str(error)


def _differences(one: ScriptRun, other: ScriptRun, channels: Sequence[str]) -> list[str]:
    found = []
    for channel in channels:
        ours, theirs = _values(one, channel), _values(other, channel)
        if (unlike := (ours != theirs) & ((ours == ours) | (theirs == theirs))).any():
            errors = errors_between(*(np.atleast_1d(values).astype(float) for values in (ours, theirs)))
            cell = np.unravel_index(np.where(unlike, errors, -1).argmax(), ours.shape)
            worst = f"{cell_name(channel, cell)} is {ours[cell]!s} and {theirs[cell]!s}"
            found.append(f"{np.count_nonzero(unlike):,} of {ours.size:,} cells of {channel}; at worst, {worst}")
    return found


def _first_writer(one: ScriptRun, other: ScriptRun) -> str:
    answers: list[object] = [None, None]

    def again(at: int, run: ScriptRun) -> Iterator[None]:
        answers[at] = yield from run.again(fingerprinted=True)

    for _ in zip_longest(again(0, one), again(1, other)):
        pass
    trails = [answer.fingerprints if isinstance(answer, Shown) else () for answer in answers]
    for (writer, ours), (_, theirs) in zip(*trails, strict=False):
        if fields := [name for name in ours if ours[name] != theirs.get(name)]:
            return f", first in {fields[0]} after {writer}"
    return ""


def verify(scene: Scene, frames: int, backend: str, channel: str | None = None) -> Iterator[Finding | str]:
    """A finding for each frame of the exact tier, and then a line for each comparison.

    Two exact runs that differ fail that frame, unless a kernel or the clock has been named as a cause.
    """
    parameters, backend = _parameters(scene), "cuda" if driver.cards_for(backend) else "cpu"
    others = {"a second run": (backend, "exact"), "the fast tier": (backend, "fast")}
    others |= {"the CPU": ("cpu", "exact")} if backend == "cuda" else {}
    first = ReferenceCheck(scene, backend, "exact", channel)
    twins = [
        _OtherRun(title, ScriptRun(parameters, where, quiet=True), tier) for title, (where, tier) in others.items()
    ]
    for _ in range(frames):
        alike = [twin for twin in twins if not twin.difference]
        for _ in zip_longest(first.run.advance(Advance("exact")), *(twin.steps() for twin in alike)):
            pass
        finding = first.finding()
        if first.run.fault:
            yield finding
            yield f"finite values: no, so only {first.run.index} frames were compared"
            break
        for twin in alike:
            if not twin.difference:
                twin.compare(first)
            if twin.difference and twin.tier == "exact" and not (first.run.shown.hazards or finding.fault):
                finding = Finding(finding.index, "failed", f"in {twin.title}, {twin.difference}", fault="unrepeatable")
        yield finding
    else:
        yield f"finite values: {'yes' if parameters.stop_at_nan else 'not looked for, since stop_at_nan is false'}"
    yield from (f"against {twin.title}: {twin.difference or 'the same values'}" for twin in twins)
    if backend == "cpu":
        yield "the CPU against CUDA: not compared, since only the CPU is in use"
    if first.confirmed:
        yield f"held to the reference: {', '.join(first.confirmed)}"
    else:
        yield "agreeing with itself does not make it right: that takes a reference"
