"""The reference orbit: one point iterated in arbitrary precision, and kept as floats with exponents of their own."""

from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from time import perf_counter
from typing import Any

import gmpy2
import numpy as np

from simloupe.kernels.mandelbrot.formula import EscapeFormula
from simloupe.scenes.oracle import Numbers

SECONDS_BETWEEN_YIELDS = 0.02
_SPARE_BITS = 88  # beyond the zoom's: enough to place a pixel of the largest picture to float64's precision
_STEPS_AT_ONCE = 128
_ESCAPED = 4.0  # not 2, since a pixel may stay inside a radius that its reference has only just crossed
_TINY, _NARROW = 2.0**-500, 2.0**-6
Point = tuple[Decimal, Decimal]


def bits_for(zoom: Decimal) -> int:
    """In steps, so that zooming seldom needs a new orbit."""
    return -(-(max(zoom.adjusted() + 1, 0) * 10 // 3 + _SPARE_BITS) // 64) * 64


def point(re: Decimal, im: Decimal, bits: int) -> Any:
    """Whole multiples of 2^−bits, since a part far smaller than the other would slow every product."""
    with gmpy2.context(precision=bits + 8):
        parts = (gmpy2.rint(gmpy2.mul_2exp(gmpy2.mpfr(str(part)), bits)) for part in (re, im))
        return gmpy2.mpc(*(gmpy2.div_2exp(part, bits) for part in parts))


class ReferenceOrbit:
    """Z₀ = 0, Z₁ = `start`, and so on.

    A row is Z's two parts, the margin 4 − |Z|², and the exponents of Z and the margin. If the formula reflects, Z's
    parts follow again, and then an exponent for each.
    """

    def __init__(self, formula: EscapeFormula, start: Point, c: Point, bits: int) -> None:
        self.formula, self._context = formula, gmpy2.context(precision=bits)
        self._c, self._next = point(*c, bits), gmpy2.mpc(point(*start, bits), precision=bits)
        self._rows = np.zeros((_STEPS_AT_ONCE + 1, 9 if formula.reflects else 5))
        self._rows[0, 2] = 4
        self.last_step = 0
        self.escaped = False

    @property
    def rows(self) -> Numbers:
        return self._rows[: self.last_step + 1]

    def extend(self, steps: int) -> Iterator[None]:
        """Goes on to at least this step, unless it escapes. What is done before it is abandoned is kept."""
        due = perf_counter() + SECONDS_BETWEEN_YIELDS
        while self.last_step < steps and not self.escaped:
            with self._context:
                self._advance()
            if perf_counter() > due:
                yield
                due = perf_counter() + SECONDS_BETWEEN_YIELDS

    def _advance(self) -> None:
        of, c, z = self.formula.precisely, self._c, self._next
        precise, rounded = [], []
        for step in range(self.last_step + 1, self.last_step + 1 + _STEPS_AT_ONCE):
            precise.append(z)
            rounded.append(near := complex(z))
            if step > 1 and not (-_ESCAPED < near.real < _ESCAPED and -_ESCAPED < near.imag < _ESCAPED):
                self.escaped = True
                break
            z = of(z) + c
        if self.last_step + len(rounded) >= len(self._rows):
            self._rows = np.concatenate([self._rows, np.zeros_like(self._rows)])
        rows = self._rows[self.last_step + 1 : self.last_step + 1 + len(rounded)]
        rows[:, :2] = np.array(rounded).view(np.float64).reshape(-1, 2)
        if self.formula.reflects:
            rows[:, 5:7], rows[:, 7:9] = np.frexp(rows[:, :2])
            for at, part in np.argwhere(np.abs(rows[:, :2]) < _TINY).tolist():
                rows[at, 7 + part], rows[at, 5 + part] = gmpy2.frexp(precise[at].imag if part else precise[at].real)
        squares = rows[:, 0] * rows[:, 0] + rows[:, 1] * rows[:, 1]
        rows[:, 2] = 4 - squares
        for at in np.flatnonzero(squares < _TINY).tolist():
            rows[at, 3] = exponent = max(
                (gmpy2.get_exp(x) for x in (precise[at].real, precise[at].imag) if x), default=0
            )
            rows[at, :2] = [self._context.mul_2exp(x, -exponent) for x in (precise[at].real, precise[at].imag)]
        for at in np.flatnonzero(np.abs(rows[:, 2]) < _NARROW).tolist():
            rows[at, 4], rows[at, 2] = self._context.frexp(self._context.sub(4, self._context.norm(precise[at])))
        self._next, self.last_step = z, self.last_step + len(rounded)


@lru_cache(maxsize=3)
def orbit_of(formula: EscapeFormula, start: Point, c: Point, bits: int) -> ReferenceOrbit:
    """Shared by a process's simulations, so that another channel, tier or size does not start it again."""
    return ReferenceOrbit(formula, start, c, bits)
