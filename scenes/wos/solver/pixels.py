"""The pixels inside a domain, and how their totals become a frame."""

import math

import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.wos import estimates
from simloupe.scenes.expressions import formula
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.wos.outlines.loops import enclosed_grid
from simloupe.scenes.wos.problem import Problem
from simloupe.scenes.wos.solver import stencils
from simloupe.scenes.wos.solver.walker import Starts, Walker, undefined_near


def _on_device(values: Numbers, dtype: type, least: int = 1) -> DeviceArray:
    """An array cannot be empty, but a thin domain may hold no pixel's centre."""
    return DeviceArray.of(values.astype(dtype)) if values.size else DeviceArray(least, dtype)


class Pixels:
    """Walks start from the centres of the pixels inside, which are numbered in the frame's order."""

    def __init__(self, problem: Problem) -> None:
        self._problem, boundary = problem, problem.boundary
        x, y = problem.centres()
        inside = enclosed_grid(boundary.starts, boundary.ends, x, y).ravel()
        self.homes = np.flatnonzero(inside)  # each start's cell
        self.start_of = np.where(inside, np.cumsum(inside) - 1, -1).astype(np.int32)
        self.slots = DeviceArray.of(self.start_of)
        row, column = np.divmod(self.homes, problem.width)
        self._points = np.stack([x[column], y[row]])
        self.starts = Starts(_on_device(self._points, np.float32, 2), _on_device(self.homes, np.int32))
        self._truths: dict[str, DeviceArray] = {}
        self._rows = DeviceArray(max(-(-self.count // estimates.RUN), 1) * len(estimates.FIGURES), np.float64)

    @property
    def count(self) -> int:
        return len(self.homes)

    def placed(self, among: int | slice = slice(None)) -> Numbers:
        return self._problem.boundary.outline.placed(self._points.T[among])

    def evaluated(self, text: str) -> Numbers:
        return formula(text)(*self.placed().T, portable=True)

    def figures(self, values: DeviceArray, totals: DeviceArray, walks: int, solution: str) -> dict[str, float]:
        if solution not in self._truths:
            with np.errstate(over="ignore"):
                self._truths = {solution: _on_device(self.evaluated(solution or "0"), np.float32)}
        arrays = (values, totals, self.starts.names, self._truths[solution], self._rows)
        estimates.figures(*arrays, self._problem.cells, self.count)
        parts = dict(zip(estimates.FIGURES, self._rows.read().reshape(-1, len(estimates.FIGURES)).T, strict=True))
        if undefined := int(parts["undefined"].max()):
            raise undefined_near(self.placed(undefined - 1))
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

    def __init__(self, problem: Problem, pixels: Pixels, walker: Walker) -> None:
        self.own = DeviceArray(len(estimates.PLANES) * problem.cells)  # each pixel's estimates from its own walks
        self._problem, decay = problem, problem.screening * problem.pixel**2
        levels = np.zeros(problem.cells, np.int32)
        levels[pixels.homes] = stencils.levels(walker.clearances(pixels.starts), problem.pixel, decay)[: pixels.count]
        self._levels, self._sourced = DeviceArray.of(levels), DeviceArray(problem.cells, np.float64)
        for_values, for_source = stencils.stencils(decay)
        self._taps = self._listed(for_values)
        if formula(problem.source).constant != 0:
            source = np.zeros(problem.cells, np.float32)
            with np.errstate(over="ignore"):
                source[pixels.homes] = (
                    pixels.evaluated(problem.source) * (problem.pixel * problem.boundary.outline.unit) ** 2
                )
            sizes = problem.cells, len(for_source)
            estimates.source_terms(
                DeviceArray.of(source), self._levels, *self._listed(for_source), self._sourced, *sizes
            )

    def _listed(self, grids: Numbers) -> tuple[DeviceArray, DeviceArray]:
        level, row, column = np.nonzero(grids)
        offsets = (row - stencils.REACH) * self._problem.width + (column - stencils.REACH)
        taps = np.concatenate([np.searchsorted(level, np.arange(len(grids) + 1)), offsets])
        return DeviceArray.of(taps.astype(np.int32)), DeviceArray.of(grids[level, row, column])

    def share(self, values: DeviceArray) -> None:
        sizes = self._problem.cells, len(stencils.RADII) + 1
        estimates.shared_means(self.own, self._sourced, self._levels, *self._taps, values, *sizes)

    def around(self, cells: Cells) -> Cells:
        """Every cell that those may draw on."""
        steps = np.arange(-stencils.REACH, stencils.REACH + 1)
        if len(cells) * len(steps) ** 2 > 4 * self._problem.cells:
            return np.arange(self._problem.cells)
        wanted = np.zeros(self._problem.cells, bool)
        wanted[np.clip(cells[:, None, None] + steps[:, None] * self._problem.width + steps, 0, len(wanted) - 1)] = True
        return np.flatnonzero(wanted)
