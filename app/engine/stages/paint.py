"""Painting a frame, and what its last check found, into the shared ring."""

from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simloupe.engine.checkers import Report
from simloupe.engine.messages import Layer
from simloupe.engine.ring import Ring
from simloupe.engine.stages.compute import ComputedFrame
from simloupe.engine.stages.plan import FramePlan, Size
from simloupe.kernels import timing
from simloupe.kernels.arrays import DeviceArray
from simloupe.scenes.core.runner import Runner
from simloupe.scenes.viewing.marks import Place
from simloupe.verify.verdict import error_levels

_PIXELS_IN_A_LEVEL = 2  # levels are drawn coarser than colours, so that a single cell can be seen


@dataclass
class Painting:
    """A frame's images in the ring, and where some of its cells lie in them."""

    layers: dict[str, Layer] = field(default_factory=dict)
    seconds: float = 0.0  # spent on its colours
    probed_cell: int | None = None  # under the cursor
    worst_place: Place | None = None
    wrong_places: list[Place] = field(default_factory=list)


class PaintStage:
    def __init__(self, ring: Ring) -> None:
        self._ring, self._canvas = ring, DeviceArray(1, np.uint32)

    def __call__(self, frame: ComputedFrame, report: Report | None) -> Painting:
        plan, request, painting, began = frame.plan, frame.plan.request, Painting(), perf_counter()
        self._colour(plan, frame.runner, painting)
        if frame.twin and frame.twin_timings and request.compare == "split":
            with timing.recording(frame.twin_timings[frame.twin.tier]):
                self._colour(plan, frame.twin, painting)
        painting.seconds = perf_counter() - began
        report = report if report and report.checked.serial == frame.serial else None
        verdict = report.checked.verdict if report and request.settled else None
        levels = report.error_map if report and request.whole else None
        if frame.differences is not None and request.compare == "difference":
            levels = error_levels(frame.differences)
        if levels is None and not (verdict or request.probe):
            return painting  # a projection of bodies would read them all back
        projection = frame.runner.simulation.projection(request.channel, plan.aspect)
        if levels is not None:
            width, height = (max(side // _PIXELS_IN_A_LEVEL, 1) for side in plan.canvas)
            self._layer(plan, painting, "levels", (width, height), 1)[:] = projection.rasterise(levels, width, height)
        if verdict:
            x, y = projection.places(np.array([verdict.worst.cell, *verdict.wrong_cells]))
            painting.worst_place, *painting.wrong_places = zip(x.tolist(), y.tolist(), strict=True)
        if request.probe:
            painting.probed_cell = projection.cell_at(*request.probe)
        return painting

    def _colour(self, plan: FramePlan, runner: Runner[Any], painting: Painting) -> None:
        self._canvas = self._canvas.at_least(plan.canvas[0] * plan.canvas[1])
        runner.simulation.paint(plan.request.channel, self._canvas, *plan.canvas)
        self._canvas.read_into(self._layer(plan, painting, runner.tier, plan.canvas, 4))

    def _layer(self, plan: FramePlan, painting: Painting, name: str, size: Size, depth: int) -> NDArray[np.uint8]:
        used = sum(4 * layer.width * layer.height for layer in painting.layers.values())
        painting.layers[name] = Layer(self._ring.start_of(plan.request.slot) + used, *size)
        return self._ring.image(painting.layers[name], depth)
