"""Gathering a frame's evidence for the checkers. This is the one place that decides which frames are checked."""

from dataclasses import replace

import numpy as np

from simloupe.engine.budget import TimeBudget
from simloupe.engine.checkers import Check
from simloupe.engine.messages import Side
from simloupe.engine.stages.kept_run import ComputedFrame
from simloupe.kernels import device
from simloupe.scenes.core.protocols import Converging
from simloupe.scenes.oracle import Cells, Evidence, Numbers
from simloupe.verify import stored
from simloupe.verify.sampling import affordable_cells, routine_cells
from simloupe.verify.verdict import ALTERED

_SHARE_OF_THE_TIME = 0.05  # half of what checks may cost: the window spends some too, in showing them
_SECONDS_IN_PASSING = 0.002  # that evidence and its verdict cost on their way between processes
_SECONDS_FOR_A_BYTE = 2e-9  # more, which counts where the evidence holds every one of a million bodies


class CheckStage:
    """A frame at rest is always checked. A moving one is checked when the budget allows."""

    def __init__(self, side: Side) -> None:
        self._side = side
        self._budget = TimeBudget(_SHARE_OF_THE_TIME)
        self._run = self._serial = 0
        self._converged = False
        self._asked: set[tuple[bool, int | None]] = set()  # of this frame: whether whole, and with which probed cell

    def __call__(self, frame: ComputedFrame, probe: int | None, oracle_seconds: float) -> Check | None:
        request, scene = frame.plan.request, frame.plan.scene
        if request.run != self._run:
            self._run, self._budget = request.run, TimeBudget(_SHARE_OF_THE_TIME)
        converged = isinstance(simulation := frame.runner.simulation, Converging) and simulation.has_converged()
        if frame.serial != self._serial or converged > self._converged:  # its light can be judged only now
            self._serial, self._asked = frame.serial, set()
        self._converged = converged
        self._budget.grant(request.idle_seconds)
        whole = request.whole and request.settled and not any(mapped for mapped, _ in self._asked)
        repeated = not whole and self._asked and (probe is None or (False, probe) in self._asked)
        affordable = request.settled or (self._budget.due and not frame.rerun)
        if repeated or not affordable or not (request.checking or request.whole):
            return None
        # On the CPU an oracle takes a core from the kernels.
        with self._budget.spending(_SECONDS_IN_PASSING + (0 if device.current().is_cuda else oracle_seconds)):
            if whole and not stored.has_no_oracle(scene):
                tier = request.dump.tier if request.dump else request.tier
                cells = affordable_cells(scene.oracle(), tier, request.index)
            else:
                cells = routine_cells(scene, request.index)
            evidence = _evidence(frame, cells if probe is None or probe in cells else np.append(cells, probe))
            dump, replayed = request.dump, frame.stored
            altered = dump is not None and replayed is not None and dump.is_altered(request.index, replayed)
            fault = evidence.context.get("fault", "").removeprefix(f"Frame {request.index}: ")  # a script's first NaN
            flaw = ALTERED if altered else stored.flaw(scene, _shown(frame)) if dump else fault
        self._budget.charge(_SECONDS_FOR_A_BYTE * sum(getattr(part, "nbytes", 0) for part in evidence.context.values()))
        self._asked = {asked for asked in self._asked if asked[0]} | {(whole, probe)}
        injected = request.fault is not None
        return Check(request.run, frame.serial, scene, evidence, probe, whole, altered, flaw, injected, self._side)


def _shown(frame: ComputedFrame) -> Numbers:
    """The device holds any injected fault, but only in float32."""
    request = frame.plan.request
    return frame.runner.read(request.channel) if frame.stored is None or request.fault else frame.stored


def _evidence(frame: ComputedFrame, cells: Cells) -> Evidence:
    request = frame.plan.request
    if not request.dump:
        return frame.runner.evidence(cells)
    evidence = stored.stored_evidence(request.dump, request.index, _shown(frame), cells)
    return replace(evidence, context=frame.rerun.evidence(cells).context) if frame.rerun else evidence
