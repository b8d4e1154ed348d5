"""Completing the message that tells the window of a frame."""

from collections.abc import Generator, Iterator
from pathlib import Path

import numpy as np

from simloupe.dumps.outputs import check_outputs
from simloupe.engine.budget import TimeBudget
from simloupe.engine.messages import Picture
from simloupe.engine.stages.compute import ComputedFrame
from simloupe.kernels.arrays import bytes_in_use
from simloupe.scenes.core import protocols
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.saving import inputs_beside_state, save_state
from simloupe.scenes.viewing.tools import ToolEffect


class SendStage:
    """Adds all that the simulation says of its frame, and the result of any tool that was used on it."""

    def __init__(self) -> None:
        self._diagnosing = TimeBudget(0.03, least_seconds_apart=0.1)

    def __call__(self, frame: ComputedFrame, picture: Picture) -> Iterator[None]:
        plan, request, simulation = frame.plan, frame.plan.request, frame.runner.simulation
        picture.improvable = request.settled and (plan.coarse or frame.refinable)
        if (errors := frame.differences) is not None and not request.dump:
            picture.difference = (float(errors.max()), float(np.sqrt(np.mean(errors * errors))))
        if not request.dump:
            picture.effect = yield from _act(frame)
            if request.retunable and isinstance(simulation, protocols.Retunable):
                picture.retuned = simulation.retuned(request.index)
            picture.discovered = frame.discovered
            if isinstance(simulation, protocols.Interactive):
                picture.panel = simulation.panel(plan.aspect)
            if isinstance(simulation, protocols.Concluding):
                picture.conclusion = simulation.conclusion()
            if request.settled or self._diagnosing.due:
                with self._diagnosing.spending():
                    picture.diagnostics = frame.runner.diagnostics()
        if isinstance(simulation, protocols.HasMarks):
            picture.marks = simulation.marks(request.channel, plan.aspect)
        if isinstance(simulation, protocols.HasAxes):
            picture.axes = simulation.axes(request.channel, request.index, plan.aspect)
        picture.device_bytes = bytes_in_use()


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
