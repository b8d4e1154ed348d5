"""Bilinear approximation with a square term: runs of a reference's steps, each merged into δ ← A·δ + C·δ² + B·δc.

What is left out is of the order of (C·δ/A)² and of B·δc/Z. So for a given error, δ may reach the square root of what it
could without C. A run has a limit for δ and another for δc, so the same table serves every zoom and size. Only + and ×
on real numbers are used, which round alike on every machine.

A fold only reflects δ, so long as δ crosses no crease. So such a run has the same form, in δ or in its conjugate, and
one more term, in the conjugate of δc.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from simloupe.kernels.mandelbrot.formula import EscapeFormula
from simloupe.kernels.mandelbrot.perturbed import LONGEST_SKIP
from simloupe.scenes.oracle import Numbers

NEVER = -(1 << 24)  # the exponent of zero, and the limit of a run that cannot be skipped
_MARGIN_BITS = 8  # a skipped δ stays this far short of carrying z across |z| = 2
_CREASE_BITS = 4  # and of carrying it across a crease


class Extended(NamedTuple):
    """(x + iy)·2^exponent"""

    x: Numbers
    y: Numbers
    exponent: Numbers

    def normalised(self) -> "Extended":
        size, shift = np.frexp(np.maximum(np.abs(self.x), np.abs(self.y)))
        exponent = np.where(size == 0, NEVER, np.clip(self.exponent + shift, NEVER, -NEVER))
        return Extended(np.ldexp(self.x, -shift), np.ldexp(self.y, -shift), exponent.astype(np.int32))

    def times(self, other: "Extended") -> "Extended":
        x, y = self.x * other.x - self.y * other.y, self.x * other.y + self.y * other.x
        return Extended(x, y, self.exponent + other.exponent)

    def plus(self, other: "Extended") -> "Extended":
        exponent = np.maximum(self.exponent, other.exponent)
        mine, theirs = (np.ldexp(1.0, np.maximum(one.exponent - exponent, -200)) for one in (self, other))
        return Extended(self.x * mine + other.x * theirs, self.y * mine + other.y * theirs, exponent)

    def scaled(self, across: Numbers | float, up: Numbers | float) -> "Extended":
        return Extended(self.x * across, self.y * up, self.exponent)

    def log2(self) -> Numbers:
        """Of the modulus, to within 0.05."""
        fraction, exponent = np.frexp(self.x * self.x + self.y * self.y)
        logarithm: Numbers = self.exponent + (exponent + 2 * fraction - 2) / 2
        return logarithm

    def at(self, chosen: slice) -> "Extended":
        return Extended(self.x[chosen], self.y[chosen], self.exponent[chosen])


class Runs(NamedTuple):
    """Runs of steps, each merged into one skip. Limits are logarithms to base 2."""

    a: Extended
    b: Extended
    c: Extended
    delta_limit: Numbers
    offset_limit: Numbers
    handedness: Numbers  # −1 where the run conjugates δ
    of_conjugate: Extended | None  # of δc, if the formula reflects

    def paired(self, reach: int) -> "Runs":
        first, second = slice(0, len(self.delta_limit) - 1, 2), slice(1, None, 2)
        hand, then = self.handedness[second], self.a.at(second)
        a, b, c = (term.at(first).scaled(1.0, hand) for term in (self.a, self.b, self.c))
        linear = then.times(a).normalised()
        square = then.times(c).plus(self.c.at(second).times(a.times(a))).normalised()
        gain, of_conjugate = b.log2(), None
        if self.of_conjugate is not None:
            both = b, self.of_conjugate.at(first).scaled(1.0, hand)
            gain = np.maximum(gain, both[1].log2()) + 1
            b, other = (Extended(*np.where(hand > 0, *pair)) for pair in (both, both[::-1]))  # conjugating swaps them
            b, other = (one._replace(exponent=one.exponent.astype(np.int32)) for one in (b, other))
            of_conjugate = then.times(other).plus(self.of_conjugate.at(second)).normalised()
        delta_limit = np.minimum(self.delta_limit[first], self.delta_limit[second] - a.log2())
        offset_limit = np.minimum(self.offset_limit[first], self.offset_limit[second])
        return Runs(
            linear,
            then.times(b).plus(self.b.at(second)).normalised(),
            square,
            np.minimum(delta_limit, linear.log2() - square.log2() + reach),  # a slow passage bends δ at every step
            np.minimum(offset_limit, self.delta_limit[second] + reach - gain),
            self.handedness[first] * hand,
            of_conjugate,
        )


def runs_of(
    formula: EscapeFormula, z: Extended, margin: Extended, parts: list[Extended], reach: int
) -> Iterator[tuple[int, Runs]]:
    """Each length from 2 up, with the runs of it that these steps hold end to end. δ may be 2^reach of Z.

    `parts` are Z's own, as real numbers, if the formula reflects.
    """
    ones, power = np.ones_like(z.x), formula.power
    limit = np.where(margin.x > 0, np.minimum(z.log2() + reach, margin.log2() - _MARGIN_BITS), NEVER)
    if formula.creased:
        limit = np.minimum(limit, np.minimum(*(part.log2() for part in parts)) - _CREASE_BITS)
    across, up = formula.signs(*([part.x for part in parts] or z[:2]))
    folded, one = z.scaled(across, up), Extended(ones, 0 * ones, 0 * z.exponent)
    raised = one  # to the power less 2
    for _ in range(power - 2):
        raised = raised.times(folded).normalised()
    slope = raised.times(folded).scaled(power * across, power * across)
    bend, zero = raised.scaled(math.comb(power, 2), math.comb(power, 2)), one.scaled(0.0, 0.0).normalised()
    runs = Runs(slope, one, bend, limit, 0 * ones, across * up, zero if formula.reflects else None)
    length = 2
    while length <= min(LONGEST_SKIP, len(ones)):
        runs = runs.paired(reach)
        yield length, runs
        length *= 2
