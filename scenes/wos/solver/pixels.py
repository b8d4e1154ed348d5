"""The pixels inside a domain, and how their totals become a frame."""

import math

import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.tiers import EXACT
from simloupe.kernels.wos import estimates
from simloupe.scenes.expressions import formula
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.wos import stencils
from simloupe.scenes.wos.equation import BoundaryValueProblem
from simloupe.scenes.wos.problem import Problem
from simloupe.scenes.wos.solver.walker import Starts, Walker, on_device, undefined_near

_PRIME = 2_654_435_761


class Pixels:
    """Walks start from the centres of the pixels that are `walked`. Starts are numbered in the frame's order."""

    def __init__(
        self, points: Numbers, inside: Numbers, walked: Numbers, problem: BoundaryValueProblem | None = None
    ) -> None:
        self.cell_of, self.count = np.flatnonzero(walked), int(np.count_nonzero(walked))
        self.start_of = np.full(inside.size, -1, np.int32)  # −1 outside
        self.start_of[walked.ravel()] = np.arange(self.count, dtype=np.int32)
        self.start_of[~inside.ravel()] = -1
        self.points = points
        self.starts, self.starts_on_device = Starts.of(points, self.cell_of, problem), DeviceArray.of(self.start_of)

    def scattered(self, most: int) -> Cells:
        """Cells from all over the picture, with none twice."""
        return self.cell_of[np.arange(min(self.count, most)) * _PRIME % max(self.count, 1)]


class ProblemPixels(Pixels):
    """Those inside a domain, and the figures of their estimates."""

    def __init__(self, problem: BoundaryValueProblem) -> None:
        self._problem, inside = problem, problem.cells_inside()
        super().__init__(problem.points_of(np.flatnonzero(inside)), inside, inside, problem)
        self._truths: dict[str, DeviceArray] = {}
        self._rows = DeviceArray(max(-(-self.count // estimates.RUN), 1) * len(estimates.FIGURES), np.float64)

    def evaluated(self, text: str) -> Numbers:
        return self._problem.formula(text)(*self._problem.boundary.outline.placed(self.points.T).T, portable=True)

    @np.errstate(over="ignore")
    def figures(self, values: DeviceArray, totals: DeviceArray, walks: int, solution: str) -> dict[str, float]:
        if solution not in self._truths:
            self._truths = {solution: on_device(self.evaluated(solution or "0"))}
        arrays = (values, totals, self.starts.names, self._truths[solution], self._rows)
        EXACT.launch(estimates.figures, *arrays, self._problem.cells, self.count)
        parts = dict(zip(estimates.FIGURES, self._rows.read().reshape(-1, len(estimates.FIGURES)).T, strict=True))
        if undefined := int(parts["undefined"].max()):
            raise undefined_near(self._problem.boundary.outline.placed(self.points[:, undefined - 1]))
        sums, count = {name: math.fsum(part.tolist()) for name, part in parts.items()}, max(self.count, 1)
        error = math.sqrt(sums["squared_error"] / count)
        return {
            "walks_per_pixel": walks,
            "rms_stderr": math.sqrt(sums["variance"] / count),
            "worst_stderr": float(parts["worst_stderr"].max()),
            **({"rms_error": error} if solution and math.isfinite(error) else {}),
            "steps_per_walk": sums["steps"] / (count * walks),
            "capped_walks": int(sums["capped"]),
            "escaped_walks": int(sums["escaped"]),
        }


class MeanValueCache:
    """Improves each pixel's estimate with those of the pixels in a ball around it."""

    @np.errstate(over="ignore")
    def __init__(self, problem: Problem, pixels: ProblemPixels, walker: Walker) -> None:
        self.own = DeviceArray(len(problem.channels) * problem.cells)  # each pixel's estimates from its own walks
        self._problem, decay = problem, problem.screening * problem.pixel**2
        levels, source = np.zeros(problem.cells, np.int32), np.zeros(problem.cells, np.float32)
        levels[pixels.cell_of] = stencils.levels(walker.clearances(pixels.points), problem.pixel, decay)
        self._levels, self._sourced = DeviceArray.of(levels), DeviceArray(problem.cells, np.float64)
        self._taps, for_source = map(self._listed, stencils.stencils(decay))
        if formula(problem.source).constant != 0:
            area = (problem.pixel * problem.boundary.outline.unit) ** 2
            source[pixels.cell_of] = pixels.evaluated(problem.source) * area
            arrays = DeviceArray.of(source), self._levels, *for_source, self._sourced
            EXACT.launch(estimates.source_terms, *arrays, problem.cells)

    def _listed(self, grids: Numbers) -> tuple[DeviceArray, ...]:
        """Where each stencil's taps begin, and every tap's offset and weight."""
        level, row, column = np.nonzero(grids)
        firsts = np.searchsorted(level, np.arange(len(grids) + 1))
        offsets = (row - stencils.REACH) * self._problem.width + (column - stencils.REACH)
        return on_device(firsts, np.int32), on_device(offsets, np.int32), on_device(grids[level, row, column])

    def share(self, out: DeviceArray) -> None:
        EXACT.launch(
            estimates.shared_means, self.own, self._sourced, self._levels, *self._taps, out, self._problem.cells
        )

    def around(self, cells: Cells) -> Cells:
        """Every cell that those may draw on."""
        steps = np.arange(-stencils.REACH, stencils.REACH + 1)
        if len(cells) * len(steps) ** 2 > 4 * self._problem.cells:
            return np.arange(self._problem.cells)
        wanted = np.zeros(self._problem.cells, bool)
        wanted[np.clip(cells[:, None, None] + steps[:, None] * self._problem.width + steps, 0, len(wanted) - 1)] = True
        return np.flatnonzero(wanted)
