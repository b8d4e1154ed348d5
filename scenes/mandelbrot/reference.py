"""A reference orbit and its skips on the device, and frames as offsets from it."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import gmpy2
import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.mandelbrot import perturbed as kernel
from simloupe.kernels.mandelbrot.direct import DOUBLE, SINGLE
from simloupe.kernels.mandelbrot.formula import Quadratic
from simloupe.scenes.mandelbrot.orbit import Orbit, bits_for, orbit_of
from simloupe.scenes.mandelbrot.parameters import Grid, Mandelbrot
from simloupe.scenes.mandelbrot.skips import NEVER, Extended, runs_of
from simloupe.scenes.oracle import Numbers

_ROWS_AT_ONCE = 16 * kernel.LONGEST_SKIP


class Precision(NamedTuple):
    """The floats that perturbation works in, and their limits. Its numbers are powers of two."""

    real: Any
    dtype: Any
    reach: int  # how large δ may be beside Z in a skip, whose relative error is about the square of that
    floor: int  # δ can be a plain float from here up, since its square is one too
    least: int  # the smallest number that is stored as itself; smaller ones are stored as this, times an exponent


PRECISIONS = {
    "exact": Precision(DOUBLE, np.float64, -24, -450, -960),
    "fast": Precision(SINGLE, np.float32, -12, -40, -80),
}


def orbit_for(formula: Quadratic, scene: Mandelbrot) -> Orbit:
    """One for all of a zoom's frames."""
    return orbit_of(formula, *scene.reference_point(), bits_for(scene.deepest))


def offsets(scene: Mandelbrot, index: int) -> tuple[Grid, int]:
    """A frame's grid about the reference, in units of a power of two, and that power."""
    with gmpy2.context(precision=53):
        scale, pixel = gmpy2.frexp(gmpy2.mpfr(str(4 / scene.decimal_zoom(index) / scene.height)))
        gaps = (part - origin for part, origin in zip(scene.centre, scene.reference_point(), strict=True))
        re, im = (float(gmpy2.mul_2exp(gmpy2.mpfr(str(gap)), max(-scale, 0))) / 2.0 ** max(scale, 0) for gap in gaps)
    return scene.grid_about(complex(re, im), float(pixel)), int(scale)


class ReferenceTables:
    """A reference orbit and its skips, on the device.

    The tables grow with the iteration limit. A row never changes, so their length cannot change a frame.
    """

    def __init__(self, orbit: Orbit, precision: Precision) -> None:
        self.orbit, self.precision = orbit, precision
        self.last_step = 0
        self._columns = (kernel.POINT_COLUMNS, kernel.SKIP_COLUMNS, kernel.EXPONENT_COLUMNS)
        self.tables = [DeviceArray(1, dtype) for dtype in (precision.dtype, precision.dtype, np.int32)]

    def prepare(self, iterations: int, report: Callable[[str], None]) -> Iterator[None]:
        steps = iterations + 1
        for _ in self.orbit.extend(steps):
            report(f"Reference orbit, {self.orbit.last_step / steps:.0%}")
            yield
        last = min(steps, self.orbit.last_step)
        while self.last_step < last:
            self._make_room(last + 1)
            first = self.last_step - self.last_step % kernel.LONGEST_SKIP
            rows = self.orbit.rows[first : min(first + _ROWS_AT_ONCE, last) + 1]
            for table, columns, values in zip(self.tables, self._columns, self._tabulated(rows), strict=True):
                table.write(values, first * columns)
            self.last_step = first + len(rows) - 1
            if self.last_step < last:
                report(f"Skipping table, {self.last_step / last:.0%}")
                yield

    def _make_room(self, rows: int) -> None:
        for at, (table, columns) in enumerate(zip(self.tables, self._columns, strict=True)):
            if table.size < rows * columns:
                self.tables[at] = DeviceArray(rows * columns, table.dtype)
                self.tables[at].write(table.read())

    def _tabulated(self, rows: Numbers) -> tuple[Numbers, Numbers, Numbers]:
        """The first row is a multiple of the longest skip, and so the middle of none."""
        points, skips, exponents = (np.zeros((len(rows), columns)) for columns in self._columns)
        z = Extended(rows[:, 0], rows[:, 1], rows[:, 3]).normalised()
        margin = Extended(rows[:, 2], 0 * rows[:, 2], rows[:, 4]).normalised()
        for number, column, parts in ((z, kernel.Z_EXPONENT, (0, 1)), (margin, kernel.MARGIN_EXPONENT, (2,))):
            stored = np.maximum(number.exponent, self.precision.least)
            points[:, parts] = np.stack([np.ldexp(part, stored) for part in number[: len(parts)]], axis=1)
            exponents[:, column] = number.exponent - stored
        steps = slice(1, None)
        for length, runs in runs_of(self.orbit.formula, z.at(steps), margin.at(steps), self.precision.reach):
            middles = slice(length // 2, length * len(runs.a.x), length)
            terms = (runs.a, runs.b, runs.c)
            skips[middles] = np.stack([part for term in terms for part in term[:2]], axis=1)
            limits = (np.floor(np.maximum(limit, 2 * NEVER)) for limit in (runs.delta_limit, runs.offset_limit))
            exponents[middles, kernel.A_EXPONENT :] = np.stack([*(one.exponent for one in terms), *limits], axis=1)
        for table in (points, skips):  # back ends treat subnormal numbers differently
            table[np.abs(table) < np.finfo(self.precision.dtype).tiny] = 0
        return points, skips, exponents
