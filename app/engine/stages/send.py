"""Completing the message that tells the window of a frame."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from simloupe.dumps.outputs import check_outputs
from simloupe.engine.budget import TimeBudget
from simloupe.engine.messages import Picture
from simloupe.engine.stages.kept_run import Compared, ComputedFrame
from simloupe.kernels.arrays import bytes_in_use
from simloupe.kernels.tiers import TIERS
from simloupe.scenes.core import protocols
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.saving import inputs_beside_state, save_state
from simloupe.scenes.viewing.axes import Axes
from simloupe.scenes.viewing.marks import Label, Mark
from simloupe.scenes.viewing.tools import ToolEffect

_PLACE_OF_A_PROBLEM = (0.02, 0.5)


class SendStage:
    """Adds all that the simulation says of its frame, and the result of any tool that was used on it."""

    def __init__(self) -> None:
        self._diagnosing, self._describing = TimeBudget(0.03), TimeBudget(0.01, least_seconds_apart=0.25)
        self._run = 0

    def __call__(self, frame: ComputedFrame, picture: Picture) -> Iterator[None]:
        plan, request, simulation = frame.plan, frame.plan.request, frame.runner.simulation
        refinable = frame.refinable or (frame.other is not None and frame.other.refinable)
        picture.improvable = request.settled and (plan.coarse or refinable)
        if not request.dump:
            picture.effect = yield from _act(frame)
            if request.retunable and isinstance(simulation, protocols.Retunable):
                picture.retuned = simulation.retuned(request.index)
            picture.discovered = frame.discovered
            if isinstance(simulation, protocols.Interactive):
                picture.panel = simulation.panel(plan.aspect)
            if isinstance(simulation, protocols.Concluding):
                picture.conclusion = simulation.conclusion()
            self._measure(frame, picture)
        picture.marks, picture.axes = _marks_and_axes(frame)
        if frame.compared:
            _add_comparison(frame.compared, picture)
        picture.device_bytes = bytes_in_use()

    def _measure(self, frame: ComputedFrame, picture: Picture) -> None:
        """Curves are drawn from every frame where the time allows, since a quick swing would alias."""
        request = frame.plan.request
        is_first, self._run = request.run != self._run, request.run
        self._diagnosing.grant(request.idle_seconds, part=0.5)  # checks have a claim on it too
        due = is_first or request.settled or request.measuring or self._diagnosing.due
        with self._diagnosing.spending() if due else nullcontext():
            picture.measured = _measured(frame, due)
            if frame.compared and frame.other:
                frame.compared.told.measured = _measured(frame.other, due)
        picture.diagnostics = picture.measured[request.index] if due else None
        if request.settled or is_first or self._describing.due:
            with self._describing.spending():
                picture.arithmetic = {tier: frame.runner.arithmetic(tier) for tier in TIERS}


def _measured(frame: ComputedFrame, itself: bool) -> dict[int, dict[str, float]]:
    measured = frame.passed | ({frame.plan.request.index: frame.runner.diagnostics()} if itself else {})
    frame.passed.clear()
    return measured


def _marks_and_axes(frame: ComputedFrame) -> tuple[Sequence[Mark], Axes | None]:
    request, simulation, aspect = frame.plan.request, frame.runner.simulation, frame.plan.aspect
    return (
        simulation.marks(request.channel, aspect) if isinstance(simulation, protocols.HasMarks) else (),
        simulation.axes(request.channel, request.index, aspect) if isinstance(simulation, protocols.HasAxes) else None,
    )


def _add_comparison(compared: Compared, picture: Picture) -> None:
    picture.side_b = compared.told
    if compared.told.problem:  # or A alone would pass for two sides that agree
        picture.marks = [*picture.marks, Label(_PLACE_OF_A_PROBLEM, compared.told.problem.partition(". ")[0])]
    else:
        picture.captions = compared.captions
    if compared.frame and picture.sides:
        picture.other_marks, picture.other_axes = _marks_and_axes(compared.frame)
    if compared.frame and (errors := compared.differences) is not None:
        picture.difference = (float(errors.max()), float(np.sqrt(np.mean(np.square(errors, dtype=np.float64)))))


def _act(frame: ComputedFrame) -> Generator[None, None, ToolEffect | None]:
    """A refusal is only a message: the run is sound, and must not be lost."""
    plan, action, index = frame.plan, frame.plan.request.action, frame.plan.request.index
    try:
        if isinstance(action, Path):
            check_outputs([action], inputs_beside_state(plan.scene, action))
            saved = save_state(plan.scene, frame.runner, action)
            return ToolEffect(f"Saved frame {index} as {action}. {saved}".strip())
        if action and isinstance(frame.runner.simulation, protocols.UsesTools):
            return (yield from frame.runner.simulation.use(action, index, plan.aspect))
        return None
    except InputError as error:
        return ToolEffect(str(error))
