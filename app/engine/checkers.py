"""Oracles, run in processes of their own so that a check never holds up a picture."""

import os
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from simloupe.engine.child import Child, Pipe, failure
from simloupe.engine.messages import Checked
from simloupe.scenes.oracle import Evidence, OutOfReachError
from simloupe.scenes.scene import Scene
from simloupe.verify.verdict import Comparison

_NICENESS = 5


@dataclass(frozen=True)
class Check:
    run: int
    serial: int
    scene: Scene
    evidence: Evidence
    probe: int | None
    mapped: bool


@dataclass(frozen=True)
class Report:
    checked: Checked
    error_map: NDArray[np.uint8] | None = None


def _serve(pipe: Pipe) -> None:
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    settings, oracle = None, None
    pipe.send(None)
    while check := pipe.recv():
        blank, evidence = Checked(check.run, check.serial, None), check.evidence
        try:
            if (wanted := (check.scene.model, check.scene.parameters.numeric_settings())) != settings or not oracle:
                settings, oracle = wanted, check.scene.oracle()
            comparison = Comparison(oracle, evidence)
            verdict = comparison.verdict()
            readings = () if check.probe is None else tuple(comparison.readings(check.probe))
            note = oracle.caveat(evidence.tier, verdict.channel)
            checked = replace(blank, verdict=verdict, note=note, readings=readings, mapped=check.mapped)
            report = Report(checked, comparison.error_map() if check.mapped else None)
        except OutOfReachError as error:
            report = Report(replace(blank, note=str(error)))
        except Exception as error:
            report = Report(replace(blank, note=failure(error).message))
        pipe.send(report)


class Checkers:
    """When all are busy, only the newest frame waits; those before it are skipped."""

    def __init__(self, cores: int) -> None:
        os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the children: their matrices are small
        self._children = [Child(_serve) for _ in range(min(max(cores // 2, 1), 8))]
        self._idle: list[Child] = []
        self._waiting: Check | None = None

    @property
    def pipes(self) -> list[Pipe]:
        return [child.pipe for child in self._children]

    def submit(self, check: Check) -> None:
        waiting = self._waiting
        if not (waiting and waiting.mapped and waiting.serial == check.serial):
            self._waiting = check
        self._dispatch()

    def receive(self, pipe: Pipe) -> Report | None:
        child = self._children[self.pipes.index(pipe)]
        try:
            report: Report | None = pipe.recv()
        except (EOFError, ConnectionError):  # its frame stays unchecked
            child.end(0)
            self._children = [Child(_serve) if other is child else other for other in self._children]
            self._idle = [other for other in self._idle if other is not child]
            return None
        self._idle.append(child)
        self._dispatch()
        return report

    def close(self) -> None:
        for child in self._children:
            child.end(0)

    def _dispatch(self) -> None:
        if self._waiting and self._idle:
            self._idle.pop().send(self._waiting)
            self._waiting = None
