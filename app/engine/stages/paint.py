"""Painting a frame, and what its last check found, into the shared ring."""

from contextlib import nullcontext
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simloupe.engine.checkers import Report
from simloupe.engine.messages import Layer, Picture
from simloupe.engine.ring import Ring
from simloupe.engine.stages.kept_run import ComputedFrame
from simloupe.engine.stages.plan import FramePlan, Size
from simloupe.kernels import timing
from simloupe.kernels.arrays import DeviceArray
from simloupe.scenes.core.runner import Runner
from simloupe.verify.verdict import error_levels

_PIXELS_IN_A_LEVEL = 2  # levels are drawn coarser than colours, so that a single cell can be seen


class Painting(NamedTuple):
    picture: Picture  # with its layers, and the places of the cells that a check has pointed out
    seconds: float  # spent on its colours
    probed_cell: int | None = None  # under the cursor


class PaintStage:
    def __init__(self, ring: Ring) -> None:
        self._ring, self._canvas = ring, DeviceArray(1, np.uint32)

    def __call__(self, frame: ComputedFrame, report: Report | None) -> Painting:
        plan, request, began = frame.plan, frame.plan.request, perf_counter()
        picture = Picture(request.run, frame.serial, request.index, plan.scene.parameters.size_in_words)
        compared = frame.compared
        self._colour(plan, frame.runner, picture, compared.names[0] if compared else frame.runner.tier)
        if compared and compared.frame and request.compare != "difference":
            picture.sides, picture.beside = compared.names, request.compare == "beside"
            with timing.recording(compared.timings) if compared.timings else nullcontext():
                self._colour(plan, compared.frame.runner, picture, compared.names[1])
        seconds = perf_counter() - began
        report = report if report and report.checked.serial == frame.serial else None
        verdict = report.checked.verdict if report and request.settled else None
        levels = report.error_map if report and request.whole else None
        if compared and compared.differences is not None and request.compare == "difference":
            levels = error_levels(compared.differences)
        if levels is None and not (verdict or request.probe):
            return Painting(picture, seconds)  # a projection of bodies would read them all back
        projection = frame.runner.simulation.projection(request.channel, plan.aspect)
        if levels is not None:
            width, height = (max(side // _PIXELS_IN_A_LEVEL, 1) for side in plan.canvas)
            self._layer(plan, picture, "levels", (width, height), 1)[:] = projection.rasterise(levels, width, height)
        if verdict:
            x, y = projection.places(np.array([verdict.worst.cell, *verdict.wrong_cells]))
            picture.worst_place, *picture.wrong_places = zip(x.tolist(), y.tolist(), strict=True)
        return Painting(picture, seconds, projection.cell_at(*request.probe) if request.probe else None)

    def _colour(self, plan: FramePlan, runner: Runner[Any], picture: Picture, name: str) -> None:
        self._canvas = self._canvas.at_least(plan.canvas[0] * plan.canvas[1])
        runner.simulation.paint(plan.request.channel, self._canvas, *plan.canvas)
        self._canvas.read_into(self._layer(plan, picture, name, plan.canvas, 4))

    def _layer(self, plan: FramePlan, picture: Picture, name: str, size: Size, depth: int) -> NDArray[np.uint8]:
        used = sum(4 * layer.width * layer.height for layer in picture.layers.values())
        picture.layers[name] = Layer(self._ring.start_of(plan.request.slot) + used, *size)
        return self._ring.image(picture.layers[name], depth)
