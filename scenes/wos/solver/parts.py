"""The part of a boundary that a flux is asked for: a loop, or wherever a formula holds."""

from typing import NamedTuple

import numpy as np

from simloupe.scenes.expressions import Formula
from simloupe.scenes.expressions.intervals import enclosure
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.wos.boundary import Boundary


class Part(NamedTuple):
    """Some of a boundary.

    Its points are in the frame, each on a primitive that `owners` names. With no loop or formula it is all.
    """

    boundary: Boundary
    loop: int | None = None
    where: Formula | None = None

    def holds(self, points: Numbers, owners: Cells) -> Numbers:
        if self.where:
            return np.asarray(np.nan_to_num(self.where(*self.boundary.on_tips(points, owners).T, portable=True)) != 0)
        return np.asarray((self.boundary.loops[owners] == self.loop) | (self.loop is None))

    def covers(self, pieces: Numbers, owners: Cells) -> tuple[Numbers, Numbers]:
        """Whether it is sure to hold all over each piece, and whether it may hold anywhere on it."""
        if not self.where:
            return (whole := self.holds(pieces[:, 0], owners)), whole
        low, high = enclosure(
            self.where, *(self.boundary.on_tips(end, owners) for end in (pieces.min(1), pieces.max(1)))
        )
        return (low > 0) | (high < 0), (low != 0) | (high != 0)
