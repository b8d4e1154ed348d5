"""Choosing a frame's colours and contours. They follow from its values alone, so a replay looks as the run did."""

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from simloupe.kernels import primitives
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.tiers import FAST
from simloupe.kernels.wos import painting
from simloupe.scenes.core.grid import device_palette
from simloupe.scenes.settings.parameters import clamped
from simloupe.scenes.viewing.marks import ColourBar
from simloupe.scenes.wos.equation import BoundaryValueProblem
from simloupe.scenes.wos.pictures.annotations import Viewport
from simloupe.scenes.wos.problem import Problem
from simloupe.scenes.wos.solver.pixels import Pixels

_SAMPLES = 2048
_CAPTIONS = {"value": "u", "stderr": "standard error", "steps": "steps in a walk"}


class Scale(NamedTuple):
    """How a frame's values map to colours."""

    palette: str
    low: float
    high: float
    noise: float  # between neighbouring pixels


def _round_step(least: float) -> float:
    decade = 10.0 ** math.floor(math.log10(least))
    return next(step * decade for step in (1, 2, 2.5, 5, 10) if step * decade >= least * (1 - 1e-9))


class FieldPainter(ABC):
    def __init__(self, values: DeviceArray, pixels: Pixels) -> None:
        self._values, self._pixels, self._sample = values, pixels, primitives.Sampler(np.float32)
        self._cells = pixels.scattered(_SAMPLES)
        self.leader: FieldPainter | None = None  # whose range of values this one takes
        self._range = (0.0, 0.0)

    def scale(self, problem: BoundaryValueProblem, channel: str, first: int) -> Scale:
        look, cells = problem.look, np.clip(self._cells + np.array([[0], [-1], [1]]), 0, problem.cells - 1)
        found = self._sample(self._values, first, cells.ravel()).reshape(3, -1).astype(float) if cells.size else cells
        values, bends = (part[np.isfinite(part)] for part in (found[0], found[1] + found[2] - 2 * found[0]))
        low, high = np.quantile(values, (0.002, 0.998)) if len(values) else (0.0, 0.0)
        low, high = self._range = self.leader._range if self.leader else (low, high)
        low = low if channel == "value" else 0.0
        step = _round_step(max(high - low, 1e-4 * abs(high)) / 12 or 0.1)
        low, high = step * math.floor(low / step + 0.3), step * math.ceil(high / step - 0.3)
        both_signs = min(-low, high) > (high - low) / 5
        low, high = (-max(-low, high), max(-low, high)) if both_signs else (low, max(high, low + step))
        if channel == "value" and look.low != look.high:
            low, high, both_signs = look.low, look.high, look.low * look.high < 0
        palette = look.palette if look.palette != "auto" else "balance" if both_signs else "heat"
        return Scale(palette, low, high, float(np.sqrt(np.quantile(bends**2, 0.6))) if len(bends) else 0.0)

    def bar(self, problem: BoundaryValueProblem, channel: str, first: int) -> ColourBar:
        return ColourBar(*self.scale(problem, channel, first)[:3], _CAPTIONS[channel])

    def style(self, problem: BoundaryValueProblem, channel: str, scale: Scale, height: int) -> dict[str, float]:
        contours, span = problem.look.contours * (channel == "value"), scale.high - scale.low
        spacing = _round_step(abs(span) / max(contours, 1))
        ink = 0.42 * clamped(1.3 - 3 * scale.noise / spacing, 0, 1) * (contours > 0)  # contours of noise say nothing
        return {"low": scale.low, "span": span, "spacing": spacing, "ink": ink, "pen": max(height / 900, 1)}

    @abstractmethod
    def paint(self, problem: Any, channel: str, first: int, canvas: DeviceArray, width: int, height: int) -> None: ...


class SolutionPainter(FieldPainter):
    def __init__(self, values: DeviceArray, pixels: Pixels) -> None:
        super().__init__(values, pixels)
        self._covered = DeviceArray(1, np.uint8)  # which of the canvas's pixels are inside
        self._covers: tuple[object, ...] = ()

    def paint(self, problem: Problem, channel: str, first: int, canvas: DeviceArray, width: int, height: int) -> None:
        fit, scale = Viewport(problem, width / height).fit, self.scale(problem, channel, first)
        step = fit.down / height
        if self._covers != (fit, width, height):
            x, y = problem.in_frame(
                fit.left + (np.arange(width) + 0.5) * step, fit.top + (np.arange(height) + 0.5) * step
            )
            self._covered, self._covers = self._covered.at_least(width * height), (fit, width, height)
            self._covered.write(problem.boundary.encloses_grid(x, y))
        style = self.style(problem, channel, scale, height)
        view = {"frame": (problem.width, problem.height), "canvas": (width, height), "corner": (fit.left, fit.top)}
        arrays = self._values, self._pixels.starts_on_device, self._covered, canvas
        FAST.launch(
            painting.field, *arrays, view | {"first": first, "step": step}, device_palette(scale.palette), style
        )
