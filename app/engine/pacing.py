"""Choosing the preview's resolution so that it keeps its frame rate."""

import math

from simloupe.engine.messages import Request
from simloupe.engine.ring import MAX_PIXELS
from simloupe.scenes.parameters import MAX_SIDE, clamped

Size = tuple[int, int]
_SUPERSAMPLE = 2
_LEAST_SCALE, _LEAST_CANVAS_SCALE = 0.2, 0.55


def _scaled(size: Size, scale: float) -> Size:
    scale = min(scale, MAX_SIDE / max(size))
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


class Pacer:
    """`scale` is the frame's resolution over the view's."""

    def __init__(self, on_cuda: bool) -> None:
        self._target = 0.009 if on_cuda else 0.033
        self._scale = 4.0 if on_cuda else 0.5

    def sizes(self, request: Request) -> tuple[Size | None, Size]:
        """The size to compute, where the scene's own is not kept, and the size to paint."""
        parameters, view = request.scene.parameters, request.size
        room = math.sqrt(MAX_PIXELS / (2 if request.compare == "split" else 1) / (view[0] * view[1])) - 0.002
        scale = math.inf if request.settled else self._scale
        if parameters.stateful or not parameters.is_grid or request.dump:
            return None, _scaled(view, min(max(scale, _LEAST_CANVAS_SCALE), 1, room))
        canvas = _scaled(view, min(scale, 1, room))
        if not parameters.fills_view:
            own = (parameters.width, parameters.height)
            fitted = min(view[0] / own[0], view[1] / own[1])
            return _scaled(own, min(scale * fitted, 1)), canvas
        inspecting = request.whole or request.fault or request.compare != "off"
        finer = scale >= _SUPERSAMPLE and room >= _SUPERSAMPLE * 0.99 and not inspecting
        return (_scaled(canvas, _SUPERSAMPLE) if finer else canvas), canvas

    def took(self, seconds: float) -> None:
        """Within a band around the target it holds still, so that the picture does not shimmer."""
        if not 0.7 * self._target < seconds < 1.15 * self._target:
            step = clamped(math.sqrt(self._target / seconds), 0.7, 1.05)
            self._scale = clamped(self._scale * step, _LEAST_SCALE, 4)
