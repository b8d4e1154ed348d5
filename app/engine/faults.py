"""Planted errors, to show what the checks catch."""

from collections.abc import Generator
from typing import Any

import numpy as np

from simloupe.engine.messages import Request
from simloupe.engine.timeline import Timeline
from simloupe.scenes.core.runner import Runner
from simloupe.scenes.oracle import Numbers


def with_fault(fault: str, frame: Numbers) -> Numbers:
    """Any but "stale", which needs another frame."""
    if fault == "shift":
        return np.roll(frame, 1, axis=-1)
    spoiled = frame.copy()
    cell = tuple(int(side * share) for side, share in zip(frame.shape, (0.71, 0.43), strict=False))
    spoiled[cell] = np.nan if fault == "nan" else np.nan_to_num(frame[cell]) - 0.25 * np.nanmax(np.abs(frame)) - 0.01
    return spoiled


def plant(request: Request, runner: Runner[Any]) -> Generator[None, None, Numbers | None]:
    """Spoils the frame on the device, if asked to, and returns the sound one."""
    if request.fault is None:
        return None
    sound = runner.read(request.channel)
    if request.fault != "stale":
        spoiled = with_fault(request.fault, sound)
    elif request.dump:
        spoiled = request.dump.unchecked((request.index - 1) % len(request.dump))
    else:
        other = request.scene.with_parameters(runner.parameters).runner(request.tier, [request.channel])
        neighbour = Timeline(other)
        neighbour.begin_at(runner)
        yield from neighbour.compute(request.index + 1)
        spoiled = other.read(request.channel)
    runner.write(request.channel, spoiled)
    return sound
