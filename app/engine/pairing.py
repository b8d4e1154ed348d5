"""Two runs of one scene: what side B's settings come to, which of its frames goes with A's, and what to call each."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

from simloupe.engine.comparison import ComparisonSetup
from simloupe.engine.messages import Request
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.scene import Scene
from simloupe.scenes.settings.declared import DeclaredParameter, declared
from simloupe.scenes.settings.parameters import Parameters
from simloupe.scenes.viewing.navigation import FreeViewParameters

_SAME_TIME = 1e-12  # relative: the rounding of dt times a count, and no more
_MOST_FRAMES_IN_ONE = 1000
_LONGEST_VALUE = 28


@runtime_checkable
class KeepsTime(Protocol):
    """Parameters whose frames do not lie at `dt` times `substeps` from 0."""

    def time_at(self, index: int) -> float: ...


class _Clock(NamedTuple):
    first: float  # the time of frame 0
    frame: float  # the length of a frame
    substeps: int | None

    def at(self, index: int) -> float:
        return self.first + index * self.frame


def _clock(parameters: Parameters) -> _Clock | None:
    values = {entry.key: entry.value for entry in declared(parameters)}
    substeps = values.get("substeps")
    if isinstance(parameters, KeepsTime):
        return _Clock(first := parameters.time_at(0), parameters.time_at(1) - first, substeps)
    dt = values.get("dt")
    if not (isinstance(dt, int | float) and dt > 0 and isinstance(substeps, int | None)):  # a class's may be anything
        return None
    return _Clock(0.0, dt * (substeps or 1), substeps)


def comparable(parameters: Parameters) -> dict[str, DeclaredParameter]:
    """The settings in which two sides may differ. They share the run's length, its files and the view's size."""
    has_a_size = parameters.is_grid and not isinstance(parameters, FreeViewParameters)
    shared = {"frames", *parameters.attached(), *(() if has_a_size else ("width", "height"))}
    return {entry.key: entry for entry in declared(parameters) if entry.key not in shared}


def captions(runs: Sequence[tuple[Scene, str]], ignored: Collection[str] = ()) -> list[str]:
    """For each scene in its tier, its own values of whatever is not the same in all of them."""
    entries = [comparable(scene.parameters) for scene, _ in runs]
    keys = [
        key
        for key in entries[0]
        if key.partition(".")[0] not in ignored
        and any(key in own and own[key].value != entries[0][key].value for own in entries)
    ]
    files = [key for key in runs[0][0].parameters.attached() if len({getattr(s.parameters, key) for s, _ in runs}) > 1]
    tiers_differ = len({tier for _, tier in runs}) > 1
    return [
        ", ".join(
            [tier] * tiers_differ
            + [f"{key} = {_brief(own[key].text)}" for key in keys if key in own]
            + [f"{key} = {Path(getattr(scene.parameters, key)).name or 'none'}" for key in files]
        )
        for own, (scene, tier) in zip(entries, runs, strict=True)
    ]


def _brief(text: str) -> str:
    text = " ".join(text.split()) or "none"
    half = _LONGEST_VALUE // 2
    return text if len(text) <= _LONGEST_VALUE else f"{text[:half]}…{text[-half:]}"


class Pairing:
    """Side B of a scene. Making one refuses settings that cannot be compared."""

    def __init__(self, scene: Scene, tier: str, comparison: ComparisonSetup) -> None:
        self.tier, self._clock = comparison.tier_beside(tier), _clock(scene.parameters)
        self.scene = self._with_settings(scene, comparison) if comparison.settings else scene
        self._own_clock = _clock(self.scene.parameters)
        if self._clock and self._own_clock and self._clock.frame > _MOST_FRAMES_IN_ONE * self._own_clock.frame:
            raise InputError(
                f"Side B would need over {_MOST_FRAMES_IN_ONE:,} frames for each of A's. Give it longer frames."
            )
        a, b = captions([(scene, tier), (self.scene, self.tier)])
        self.captions = (f"A: {a}", f"B: {b}") if a else ("A", "B: the same as A")

    def _with_settings(self, scene: Scene, comparison: ComparisonSetup) -> Scene:
        settings, allowed = comparison.settings, comparable(scene.parameters)
        for key in settings:
            if key.lower() in type(scene.parameters).model_fields and key.lower() not in allowed:
                raise InputError(f"Side B cannot differ in {key}, which both sides share.")
        other = replace(scene, chosen=scene.chosen | settings.keys()).with_settings(settings)
        ours, theirs = self._clock, _clock(other.parameters)
        if not (ours and theirs and theirs.substeps) or "substeps" in settings or ours.frame == theirs.frame:
            return other
        steps = theirs.substeps * ours.frame / theirs.frame
        if steps > max(allowed["substeps"].limits, default=math.inf):
            raise InputError(f"Side B would need {steps:.3g} steps in a frame to keep up with A. Give it a longer dt.")
        return other.with_settings({"substeps": max(round(steps), 1)})

    def index_at(self, index: int) -> int:
        """B's frame that is nearest in simulated time to A's, or that has its number where there is no such time."""
        if not (self._clock and self._own_clock):
            return index
        return max(round((self._clock.at(index) - self._own_clock.first) / self._own_clock.frame), 0)

    def is_in_step(self, index: int) -> bool:
        times = self._times(index)
        return times is None or math.isclose(*times, rel_tol=_SAME_TIME)

    def step_in_words(self, index: int) -> str:
        if not (self._clock and (times := self._times(index))):
            return f"Both sides show frame {index:,}, as there is no simulated time to go by."
        if self.is_in_step(index):
            return f"In step: both sides are at time {times[0]:.6g}."
        digits = next(count for count in range(6, 18) if len({f"{time:.{count}g}" for time in times}) > 1)
        return (
            f"Not in step: A is at time {times[0]:.{digits}g}, and B's nearest frame at {times[1]:.{digits}g}. "
            f"They keep in step if B's frames divide A's, which last {self._clock.frame:.15g}."
        )

    def _times(self, index: int) -> tuple[float, float] | None:
        if not (self._clock and self._own_clock):
            return None
        return self._clock.at(index), self._own_clock.at(self.index_at(index))


def unlike_shapes(a: Scene, b: Scene, channel: str) -> str:
    """Why their cells cannot be subtracted, if they cannot."""
    ours, theirs = (scene.parameters.for_channel(channel) for scene in (a, b))
    if ours.dimensions == theirs.dimensions:
        return ""
    return f"A has {ours.size_in_words} and B has {theirs.size_in_words}, so there is no difference to take."


def check_comparison(request: Request) -> None:
    """Refuses at once whatever can be known without running side B."""
    comparison = request.comparison
    if request.dump and (comparison.settings or (comparison.mode != "off" and not request.dump.against)):
        raise InputError("A replay computes nothing, so it can be compared only with another dump. Open its scene.")
    if comparison.mode == "off" or not comparison.settings:
        return
    other = Pairing(request.scene, request.tier, comparison).scene
    if comparison.mode == "difference" and (reason := unlike_shapes(request.scene, other, request.channel)):
        raise InputError(f"{reason} Show them side by side.")
