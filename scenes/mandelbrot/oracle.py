"""Mandelbrot frames in NumPy.

An exact frame must equal this iteration bit for bit. For any other, the iteration also carries the radius of a disc
that holds every orbit that differs from it by rounding alone. That is all small perturbations of the input at once:
the count can lie only between the steps at which the disc first touches and wholly leaves |z| = 2.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from simloupe.scenes.mandelbrot.parameters import Grid, MandelbrotParameters
from simloupe.scenes.oracle import FOREIGN, Cells, Evidence, Expectation, Numbers, Oracle, in_blocks

_LOOSEST = 1.05
_STEPS_BETWEEN_DROPS = 16


@dataclass
class _Orbits:
    """Each point as it left, or at the last step if it stayed."""

    count: Numbers
    escaped: Numbers
    z: Numbers  # rows: x, y, and dz/dc in pixels
    earliest: Numbers
    latest: Numbers
    radius: Numbers


class MandelbrotOracle(Oracle[MandelbrotParameters]):
    def seconds_for_a_cell(self, tier: str) -> float:
        return 1e-7 + self.parameters.iterations * (3e-9 if tier == "exact" else 8e-9)

    def expect(self, evidence: Evidence) -> Mapping[str, Expectation]:
        grid = self.parameters.grid(evidence.index)
        return in_blocks(evidence.cells, lambda cells: self._expect(grid, cells, evidence.tier, set(evidence.values)))

    def _expect(self, grid: Grid, cells: Cells, tier: str, channels: set[str]) -> dict[str, Expectation]:
        real: Any = np.float64 if grid.double else np.float32
        row, column = (part.astype(real) for part in np.divmod(cells, self.parameters.width))
        cx = (real(grid.origin.real) + column * real(grid.by_column.real)) + row * real(grid.by_row.real)
        cy = (real(grid.origin.imag) + column * real(grid.by_column.imag)) + row * real(grid.by_row.imag)
        pixel = real(grid.pixel)
        # How far another order of rounding can move c: its terms are no larger than |origin| + |c|.
        slack = None if tier == "exact" else np.finfo(real).eps * 2 * (abs(grid.origin) + np.hypot(cx, cy))
        orbits = _iterate(cx, cy, pixel, self.parameters.iterations, slack, "distance" in channels)
        count = np.minimum(orbits.count, self.parameters.iterations)
        doubt = np.maximum(np.minimum(orbits.latest, self.parameters.iterations) - count, count - orbits.earliest)
        expected = {"count": Expectation.of(count, _LOOSEST if tier == FOREIGN else doubt, doubt > 1)}
        if channels - {"count"}:
            fraction, distance = _past_escape(orbits, cx, cy, pixel)
            smooth = count + fraction
            vague = (orbits.earliest != orbits.latest) | (orbits.radius > 0.02)
            rounding = np.where(orbits.escaped, (2e-6 if tier == "exact" else 1e-4) + 8 * orbits.radius, 0)
            expected["smooth"] = Expectation.of(smooth, rounding + 3e-7 * np.abs(smooth), vague)
            expected["distance"] = Expectation.of(distance, 1e-12 + 10 * rounding * distance, vague)
        return expected


def _step(z: Numbers, cx: Numbers, cy: Numbers, pixel: float, derivative: bool) -> None:
    x, y, dx, dy = z
    if derivative:
        z[2], z[3] = 2 * (x * dx - y * dy) + pixel, 2 * (x * dy + y * dx)
    z[0], z[1] = (x * x - y * y) + cx, (2 * x) * y + cy


def _iterate(cx: Numbers, cy: Numbers, pixel: float, limit: int, slack: Numbers | None, derivative: bool) -> _Orbits:
    size = len(cx)
    z = np.stack([cx, cy, np.full_like(cx, pixel), np.zeros_like(cx)])
    count, earliest, latest = np.full((3, size), limit + 1)  # a step past the limit stands for staying inside
    orbits = _Orbits(count, np.zeros(size, bool), z.copy(), earliest, latest, np.zeros(size))
    cell = np.arange(size)
    inside, untouched, unsettled = np.ones((3, size), bool)
    radius, length = slack, np.hypot(cx, cy)
    rounding = 3 * np.finfo(cx.dtype).eps
    for step in range(1, limit + 1):
        _step(z, cx, cy, pixel, derivative)
        square = z[0] * z[0] + z[1] * z[1]
        if slack is not None and radius is not None:
            radius = radius * (2 * length + radius) + (slack + rounding * length * length)
            length = np.sqrt(square)
            _mark(untouched, length + radius >= 2 - 2 * rounding, cell, earliest, step)
            _mark(unsettled, length - radius >= 2 + 2 * rounding, cell, latest, step)
        leaving = _mark(inside, square >= 4, cell, count, step)
        if len(leaving):
            orbits.escaped[cell[leaving]], orbits.z[:, cell[leaving]] = True, z[:, leaving]
            orbits.radius[cell[leaving]] = 0 if radius is None else radius[leaving]
        if step % _STEPS_BETWEEN_DROPS == 0:
            keep = inside | (unsettled & (count[cell] == step) & (slack is not None))
            if not keep.any():
                break
            z, cx, cy, cell, length = z[:, keep], cx[keep], cy[keep], cell[keep], length[keep]
            inside, untouched, unsettled = inside[keep], untouched[keep], unsettled[keep]
            if slack is not None and radius is not None:
                slack, radius = slack[keep], radius[keep]
    if slack is None:
        orbits.earliest = orbits.latest = count
    return orbits


def _mark(waiting: Numbers, reached: Numbers, cell: Cells, steps: Numbers, step: int) -> Cells:
    """Records this step for the waiting points that have reached a boundary, and returns them."""
    arrived = np.flatnonzero(waiting & reached)
    if len(arrived):
        waiting[arrived], steps[cell[arrived]] = False, step
    return arrived


def _past_escape(orbits: _Orbits, cx: Numbers, cy: Numbers, pixel: float) -> tuple[Numbers, Numbers]:
    z, steps = orbits.z, np.zeros(len(cx))
    for _ in range(4):
        going, further = z[0] * z[0] + z[1] * z[1] < 1e6, z.copy()
        _step(further, cx, cy, pixel, derivative=True)
        z, steps = np.where(going, further, z), steps + going
    square = np.maximum((z[0] * z[0] + z[1] * z[1]).astype(np.float64), 2)
    slope = np.maximum((z[2] * z[2] + z[3] * z[3]).astype(np.float32), 1e-24)
    distance = np.where(np.isfinite(slope), 0.5 * np.sqrt(square / slope) * np.log(square), 0)
    fraction = steps + 2 - np.log2(np.log(square))
    return np.where(orbits.escaped, fraction, 0), np.where(orbits.escaped, distance, 0)
