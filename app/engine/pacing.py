"""Keeping the preview quick: its resolution, and how often its costly extras are done."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import perf_counter

from simloupe.engine.messages import Request
from simloupe.engine.ring import MAX_PIXELS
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
class Plan:
    scale: float  # the frame's resolution over the view's
    computed: Size | None  # where the scene's own size is not kept
    canvas: Size

    @property
    def coarse(self) -> bool:
        return self.computed is not None and self.scale < _FINEST


class Pacer:
    """While things move, resolution gives way to frame rate. At rest it rises in steps that each take a short while."""

    def __init__(self) -> None:
        self._moving = _COARSEST
        self._held: tuple[object, float] | None = None  # what the simulation holds, and at which scale
        self._seconds_at_full_scale = math.inf

    def plan(self, request: Request) -> Plan:
        parameters, view = request.scene.parameters, request.size
        room = math.sqrt(MAX_PIXELS / (2 if request.compare == "split" else 1) / (view[0] * view[1])) - 0.002
        if parameters.stateful or not parameters.is_grid or request.dump:
            scale = _FINEST if request.settled else max(self._moving, _LEAST_CANVAS_SCALE)
            return Plan(scale, None, _scaled(view, min(scale, 1, room)))
        scale = self._scale(request)
        self._held = None  # until this one is finished
        canvas = _scaled(view, min(scale, 1, room))
        if not isinstance(parameters, FreeViewParameters):
            own = (parameters.width, parameters.height)
            fitted = min(view[0] / own[0], view[1] / own[1])
            return Plan(scale, _scaled(own, 1 if scale == _FINEST else min(scale * fitted, 1)), canvas)
        inspecting = request.whole or request.fault or request.compare != "off"
        finer = scale >= _SUPERSAMPLE and room >= _SUPERSAMPLE * 0.99 and not inspecting
        return Plan(scale, _scaled(canvas, _SUPERSAMPLE) if finer else canvas, canvas)

    def finished(self, request: Request, plan: Plan, seconds: float | None) -> None:
        """`seconds` is None if the frame was already held, which says nothing of its cost."""
        self._held = (_content(request), plan.scale)
        if seconds is None:
            return
        self._seconds_at_full_scale = seconds / min(plan.scale, _SUPERSAMPLE) ** 2
        if not request.settled:
            self._moving = _adapted(plan.scale, seconds)

    def _scale(self, request: Request) -> float:
        held = self._held[1] if self._held and self._held[0] == _content(request) else 0.0
        if not request.settled:
            return held or self._moving  # new colours need no new frame
        scale = max(2 * held or self._moving, math.sqrt(_SLOW_SECONDS / self._seconds_at_full_scale))
        return _FINEST if held >= 1 or scale >= _SUPERSAMPLE else 1.0 if scale > 0.6 else scale


def _content(request: Request) -> object:
    return request.scene.parameters.numeric_settings(), request.index, request.tier, request.channel, request.size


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


class Ration:
    """Keeps a chore to a share of the time."""

    def __init__(self, share: float, least_seconds_apart: float = 0.0) -> None:
        self._share, self._least = share, least_seconds_apart
        self._next = self._last_cost = 0.0

    @property
    def due(self) -> bool:
        return perf_counter() >= self._next

    @contextmanager
    def spending(self) -> Iterator[None]:
        began = perf_counter()
        yield
        cost = perf_counter() - began
        usual, self._last_cost = min(cost, self._last_cost), cost  # one slow turn may only have been compiling
        self._next = began + clamped(usual / self._share, self._least, 2.0)
