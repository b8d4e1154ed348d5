"""Planning a frame's resolution, so that the preview stays quick."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from simloupe.engine.messages import Request
from simloupe.engine.ring import MAX_PIXELS
from simloupe.scenes.files.scene import Scene
from simloupe.scenes.settings.parameters import MAX_SIDE, clamped
from simloupe.scenes.viewing.navigation import FreeViewParameters

Size = tuple[int, int]
_SUPERSAMPLE = 2
_FINEST = 4.0  # enough to supersample, or to compute a classic frame whole
_COARSEST, _LEAST_SMOOTH_SCALE, _LEAST_CANVAS_SCALE = 0.08, 0.2, 0.55
_FRAME_SECONDS = 0.03
_SLOW_SECONDS = 0.25  # a wait that is noticed
# Supersampling starts under the first time and stops over the second. They are over four times apart, so it holds.
_QUICK_SECONDS, _NO_LONGER_QUICK_SECONDS = 0.003, 0.013


def _scaled(size: Size, scale: float) -> Size:
    scale = min(scale, MAX_SIDE / max(size))
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


@dataclass(frozen=True)
class FramePlan:
    """A request, with the sizes at which it is to be computed and painted."""

    request: Request
    scale: float  # the frame's resolution over the view's
    computed: Size | None  # where the scene's own size is not kept
    canvas: Size

    @cached_property
    def scene(self) -> Scene:
        scene = self.request.scene.for_channel(self.request.channel)
        if self.computed is None:
            return scene
        width, height = self.computed
        return scene.with_parameters(scene.parameters.model_copy(update={"width": width, "height": height}))

    @property
    def coarse(self) -> bool:
        return self.computed is not None and self.scale < _FINEST

    @property
    def aspect(self) -> float:
        return self.canvas[0] / self.canvas[1]


@dataclass
class _Pace:
    """What has been learnt of one scene's cost."""

    moving: float = _COARSEST  # the scale that keeps the frame rate
    seconds_at_full_scale: float = math.inf
    held: tuple[object, float] | None = None  # what the simulation holds, and at which scale

    def scale(self, request: Request) -> float:
        held = self.held[1] if self.held and self.held[0] == _content(request) else 0.0
        if not request.settled:
            return held or self.moving  # new colours need no new frame
        scale = max(2 * held or self.moving, math.sqrt(_SLOW_SECONDS / self.seconds_at_full_scale))
        return _FINEST if held >= 1 or scale >= _SUPERSAMPLE else 1.0 if scale > 0.6 else scale


class PlanStage:
    """While things move, resolution gives way to frame rate. At rest it rises in steps that each take a short while."""

    def __init__(self) -> None:
        self._paces = defaultdict[str, _Pace](_Pace)

    def __call__(self, request: Request) -> FramePlan:
        parameters, view, pace = request.scene.parameters, request.size, self._paces[request.scene.name]
        two_layers = request.compare in ("split", "beside")
        room = math.sqrt(MAX_PIXELS / (2 if two_layers else 1) / (view[0] * view[1])) - 0.002
        if parameters.stateful or not parameters.is_grid or request.dump:
            scale = _FINEST if request.settled else max(pace.moving, _LEAST_CANVAS_SCALE)
            return FramePlan(request, scale, None, _scaled(view, min(scale, 1, room)))
        scale = pace.scale(request)
        pace.held = None  # until this one is finished
        canvas = _scaled(view, min(scale, 1, room))
        if not isinstance(parameters, FreeViewParameters):
            own = (parameters.width, parameters.height)
            fitted = min(view[0] / own[0], view[1] / own[1])
            return FramePlan(request, scale, _scaled(own, 1 if scale == _FINEST else min(scale * fitted, 1)), canvas)
        inspecting = request.whole or request.fault or request.compare != "off"
        finer = scale >= _SUPERSAMPLE and room >= _SUPERSAMPLE * 0.99 and not inspecting
        return FramePlan(request, scale, _scaled(canvas, _SUPERSAMPLE) if finer else canvas, canvas)

    def learn(self, plan: FramePlan, seconds: float, seconds_painting: float, was_held: bool) -> None:
        pace = self._paces[plan.request.scene.name]
        pace.held = (_content(plan.request), plan.scale)
        if plan.computed is None:  # a smaller canvas helps only where painting is a good part of the time
            seconds = min(seconds, 3 * seconds_painting)
        elif was_held:  # which says nothing of its cost
            return
        pace.seconds_at_full_scale = seconds / min(plan.scale, _SUPERSAMPLE) ** 2
        if not plan.request.settled:
            pace.moving = _adapted(plan.scale, seconds)


def _content(request: Request) -> object:
    settings = request.scene.parameters.numeric_settings()
    return settings, request.index, request.tier, request.channel, request.size, request.comparison


def _adapted(scale: float, seconds: float) -> float:
    """Within a band around the target it holds still, so that the picture does not shimmer."""
    if scale >= 1 and seconds < (_NO_LONGER_QUICK_SECONDS if scale > 1 else _QUICK_SECONDS):
        return _FINEST
    ratio = math.sqrt(_FRAME_SECONDS / seconds)
    step = 1.0 if 0.93 < ratio < 1.2 else clamped(ratio, 0.25, 2.0 if ratio > 1.5 else 1.05)
    least = _COARSEST if seconds > _SLOW_SECONDS else min(scale, _LEAST_SMOOTH_SCALE)
    if seconds < _SLOW_SECONDS / 4:  # a frame's fixed costs are no reason to blur it
        least = min(2 * scale, _LEAST_SMOOTH_SCALE)
    return clamped(min(scale, _SUPERSAMPLE) * step, least, 1.0)
