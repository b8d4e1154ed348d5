"""A reference orbit and its skips on the device, and frames as offsets from it."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import gmpy2
import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.mandelbrot import perturbed as kernel
from simloupe.kernels.mandelbrot.direct import DOUBLE, SINGLE
from simloupe.kernels.mandelbrot.formula import EscapeFormula
from simloupe.scenes.mandelbrot.orbit import ReferenceOrbit, bits_for, orbit_of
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


def orbits_for(formula: EscapeFormula, scene: Mandelbrot) -> tuple[ReferenceOrbit, ...]:
    """For all of a zoom's frames: the orbit of 0 and, in a Julia set, that of the reference point too."""
    start, bits = scene.reference_point(), bits_for(scene.finest(scene.deepest))
    c = scene.julia_point or start
    return tuple(orbit_of(formula, first, c, bits) for first in dict.fromkeys((c, start)))


def offsets(scene: Mandelbrot, index: int) -> tuple[Grid, int]:
    """A frame's grid about the reference, in units of a power of two, and that power."""
    with gmpy2.context(precision=53):
        scale, pixel = gmpy2.frexp(gmpy2.mpfr(str(4 / scene.decimal_zoom(index) / scene.whole_size[1])))
        gaps = (part - origin for part, origin in zip(scene.centre, scene.reference_point(), strict=True))
        re, im = (float(gmpy2.mul_2exp(gmpy2.mpfr(str(gap)), max(-scale, 0))) / 2.0 ** max(scale, 0) for gap in gaps)
    return scene.grid_about(complex(re, im), float(pixel)), int(scale)


class ReferenceTables:
    """Reference orbits and their skips, on the device. Each orbit begins at a multiple of the longest skip.

    The tables grow with the iteration limit. An orbit's rows never change, so their number cannot change a frame.
    """

    def __init__(self, orbits: tuple[ReferenceOrbit, ...], precision: Precision) -> None:
        self.orbits, self.precision, self._formula = orbits, precision, orbits[0].formula
        self._firsts, self._steps = [0] * len(orbits), [0] * len(orbits)
        self._columns = kernel.columns_for(self._formula)
        self.tables = [DeviceArray(1, dtype) for dtype in (precision.dtype, precision.dtype, np.int32)]

    @property
    def places(self) -> dict[str, int]:
        """As the kernel takes them."""
        first = self._firsts[-1]
        return {"last_step": self._steps[0], "start": first + 1, "start_ends": first + self._steps[-1]}

    def prepare(self, iterations: int, report: Callable[[str], None]) -> Iterator[None]:
        steps, origin = iterations + 1, 0
        for at, orbit in enumerate(self.orbits):
            for _ in orbit.extend(steps):
                report(f"Reference orbit, {orbit.last_step / steps:.0%}")
                yield
            if self._firsts[at] != origin:
                self._firsts[at], self._steps[at] = origin, 0
            last = min(steps, orbit.last_step)
            while self._steps[at] < last:
                self._steps[at + 1 :] = [0] * len(self._steps[at + 1 :])  # these may be written over
                self._make_room(origin + last + 1)
                first = self._steps[at] - self._steps[at] % kernel.LONGEST_SKIP
                rows = orbit.rows[first : min(first + _ROWS_AT_ONCE, last) + 1]
                for table, columns, values in zip(self.tables, self._columns, self._tabulated(rows), strict=True):
                    table.write(values, (origin + first) * columns)
                self._steps[at] = first + len(rows) - 1
                if self._steps[at] < last:
                    report(f"Skipping table, {self._steps[at] / last:.0%}")
                    yield
            origin += (self._steps[at] // kernel.LONGEST_SKIP + 1) * kernel.LONGEST_SKIP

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
        steps, own = slice(1, None), []
        for at in range(2 * self._formula.reflects):
            part = Extended(rows[:, 5 + at], 0 * z.x, rows[:, 7 + at]).normalised()
            skips[:, kernel.PARTS + at], exponents[:, kernel.PART_EXPONENTS + at] = part.x, part.exponent
            own.append(part.at(steps))
        for length, runs in runs_of(self._formula, z.at(steps), margin.at(steps), own, self.precision.reach):
            middles, b = slice(length // 2, length * len(runs.a.x), length), runs.b
            if (other := runs.of_conjugate) is not None:
                b, other = b.plus(other.scaled(0.0, 0.0)), other.plus(b.scaled(0.0, 0.0))  # to one exponent
                skips[middles, kernel.OF_CONJUGATE : kernel.PARTS] = np.stack(other[:2], axis=1)
                exponents[middles, kernel.CONJUGATES] = runs.handedness < 0
            terms = (runs.a, b, runs.c)
            skips[middles, : kernel.OF_CONJUGATE] = np.stack([part for term in terms for part in term[:2]], axis=1)
            limits = (np.floor(np.maximum(limit, 2 * NEVER)) for limit in (runs.delta_limit, runs.offset_limit))
            row = np.stack([*(one.exponent for one in terms), *limits], axis=1)
            exponents[middles, kernel.A_EXPONENT : kernel.CONJUGATES] = row
        for table in (points, skips):  # back ends treat subnormal numbers differently
            table[np.abs(table) < np.finfo(self.precision.dtype).tiny] = 0
        return points, skips, exponents
