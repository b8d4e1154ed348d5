"""Where the points of a walk cache lie, and how its estimates are made.

Each set of estimates starts as one whole walk from every point. Then, again and again, every point takes a short walk
that ends in a mean of the last estimates over a disk. So do the pixels. Each step keeps the mean right and spreads the
noise further, and different sets share nothing, so the spread between them is an honest standard error.
"""

import math
from dataclasses import dataclass

import numpy as np

from simloupe.scenes.oracle import Numbers
from simloupe.scenes.wos.equation import kept_for_the_problem
from simloupe.scenes.wos.problem import Problem

PASSES = 12  # of short walks
NARROWEST, WIDEST = 2.3, 6.0  # disk, in spacings
STRIDE = 3.0  # the widest star of a short walk
_USUAL_POINTS, _MOST_PLACES = 8000, 4_000_000
_PIXELS_FOR_A_POINT = 6  # at least, so that a small picture is a quick one


def stream_of(turn: int) -> int:
    """Pixels have stream 0, and probes the odd ones."""
    return 2 * turn + 2


@dataclass(frozen=True, eq=False)
class CacheLattice:
    """The points of a walk cache. Lengths are in the frame, and float32 holds them exactly."""

    corner: Numbers
    spacing: float
    half: Numbers  # a disk must lie within this of the origin
    inside: Numbers  # by row and column

    @property
    def points(self) -> Numbers:
        """A row for each axis."""
        return np.asarray(self.corner[:, None] + np.array(np.nonzero(self.inside))[::-1] * self.spacing)

    @property
    def numbers(self) -> Numbers:
        return np.where(self.inside, np.cumsum(self.inside).reshape(self.inside.shape) - 1, 0)


@kept_for_the_problem
def lattice_of(problem: Problem) -> CacheLattice:
    sides, shares = problem.shown, (np.arange(256) + 0.5) / 256 - 0.5
    filled = float(problem.boundary.encloses_grid(shares * sides[0], shares * sides[1]).mean())
    count = min(problem.cache_points or _USUAL_POINTS, problem.cells / _PIXELS_FOR_A_POINT)
    spacing = math.sqrt(sides.prod() * max(min(filled / count, 1 / 16), 1 / _MOST_PLACES))
    spacing = math.ceil(max(spacing, sides.max() / 8192) * 2**20) / 2**20
    steps = np.ceil(sides / 2 / spacing) + 1.5
    x, y = (np.arange(-most, most + 1) * spacing for most in steps)
    return CacheLattice(-steps * spacing, spacing, (steps - 1) * spacing, problem.boundary.encloses_grid(x, y))
