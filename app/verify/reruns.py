"""Making a run with state again from its recipe. The oracle checks that run, and the stored frames must match it."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from simloupe.dumps.reader import Dump
from simloupe.scenes.core.protocols import Steerable
from simloupe.scenes.core.runner import Runner
from simloupe.scenes.oracle import Numbers
from simloupe.verify.sampling import affordable_cells
from simloupe.verify.verdict import Verdict, errors_between, judge

# As shares of a frame's RMS value: how near another device's must be to pass, and the doubt at which steering starts.
_NEAR, _STRAYING = 1e-3, 1e-4
_OVER_THE_TWIN = 10
_FRAMES_TO_RECOVER = 3  # after the run was lost, in which its velocities may still be far off


def _rms(values: Numbers) -> float:
    return float(np.sqrt(np.nanmean(np.square(values, dtype=float))))


class Rerun:
    """Makes a stored run again, where it must give the same bytes here."""

    def __init__(self, dump: Dump, runner: Runner[Any], seconds: float | None) -> None:
        self._dump, self._oracle, self._seconds = dump, dump.scene.oracle(), seconds
        self._runner = runner

    def verdict(self, index: int, stored: Numbers) -> Verdict:
        self._runner.seek(index)
        cells = affordable_cells(self._oracle, self._dump.tier, index, self._seconds)
        verdict = judge(self._oracle, self._runner.evidence(cells))
        mismatch, doubt = self._compared(index, stored)
        return replace(verdict, mismatch=mismatch, doubt=doubt or verdict.doubt)

    def _compared(self, index: int, stored: Numbers) -> tuple[str, str]:
        """How the stored frame is wrong, if it is, and why it cannot be confirmed, if it cannot."""
        return self._mismatch(self._runner.read(self._dump.channel), stored, 0), ""

    def _mismatch(self, made: Numbers, stored: Numbers, allowed: Numbers | float) -> str:
        errors = errors_between(made, stored)
        if not (wrong := ~(errors <= allowed) | np.isinf(errors)).any():
            return ""
        cell, dump = int(np.where(wrong, errors, 0).argmax()), self._dump
        return (
            f"{np.count_nonzero(wrong):,} cells differ from the run made again; the worst is {dump.channel} at "
            f"{dump.scene.parameters.describe(cell)}: expected {made.flat[cell]:.9g}, got {stored.flat[cell]:.9g}"
        )


class NearRerun(Rerun):
    """For another device's fast run, whose differences do not grow, such as a running mean."""

    def _compared(self, index: int, stored: Numbers) -> tuple[str, str]:
        made = self._runner.read(self._dump.channel)
        near = np.sqrt(np.mean(errors_between(made, stored).astype(float) ** 2)) <= _NEAR * _rms(made)
        return "" if near else self._mismatch(made, stored, 0), ""


class SteeredRerun(Rerun):
    """For another device's fast run of a chaotic system.

    A twin that is jostled by rounding shows how far two correct runs can have parted. Once that is far, both are
    steered onto each stored frame, so that the next is judged by its own steps.
    """

    def __init__(self, dump: Dump, runner: Runner[Any], seconds: float | None) -> None:
        super().__init__(dump, runner, seconds)
        self._twin = dump.scene.runner(dump.tier, [dump.channel])
        assert isinstance(self._runner.simulation, Steerable) and isinstance(self._twin.simulation, Steerable)
        self._simulations = self._runner.simulation, self._twin.simulation
        for simulation in self._simulations:
            simulation.imitate(dump.metadata.backend)
        self._reached, self._steering, self._last_lost = -1, False, -math.inf

    def verdict(self, index: int, stored: Numbers) -> Verdict:
        for earlier in range(self._reached + 1, index):
            self._runner.seek(earlier)
            if not self._dump.problem(earlier):
                self._compared(earlier, self._dump.unchecked(earlier))
        return super().verdict(index, stored)

    def _compared(self, index: int, stored: Numbers) -> tuple[str, str]:
        self._twin.seek(index)
        self._reached, channel, (own, twin) = index, self._dump.channel, self._simulations
        made, leeway = self._runner.read(channel), own.leeway(channel)
        parted = float((np.abs(self._twin.read(channel) - made) / leeway).max())
        allowed, size = leeway * max(_OVER_THE_TWIN * parted, 1), _rms(made - made.mean(axis=-1, keepdims=True))
        excused = np.inf if index <= self._last_lost + _FRAMES_TO_RECOVER else allowed
        mismatch = self._mismatch(made, stored, np.where(stored == 0, leeway, excused))  # chaos never lands on zero
        self._steering |= _rms(allowed - leeway) > _STRAYING * size
        if self._steering and not mismatch:
            for simulation in self._simulations:
                simulation.steer(channel, stored)
        twin.jostle(np.float32 if self._steering else None)
        if mismatch or (np.abs(stored - made) <= leeway + _NEAR * size).all():
            return mismatch, ""
        self._last_lost = index
        return "", f"chaos has parted this device's fast run from that of {self._dump.metadata.device}"
