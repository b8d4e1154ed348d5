"""A cache of estimates on a square lattice in the plane, at which a walk can end by the mean value property."""

from typing import Any, NamedTuple

import taichi as ti

from simloupe.kernels.annotations import Array, Float, Int, Static, Value, Vec2
from simloupe.kernels.philox import uniform


@ti.dataclass
class Lattice:
    """Walk number `first + k` reads the k-th set of estimates, each of `count` points."""

    corner: Vec2
    spacing: Float
    columns: Int
    half: Vec2  # a disk must lie within this of the origin
    narrowest: Float  # disk
    widest: Float  # or 0, for walks that are to read nothing
    stride: Float  # the widest star on the way to one, since a long step is a noisy one
    first: Int
    count: Int


class Cache(NamedTuple):
    """`numbers` gives the number of each of the lattice's points, row by row, or 0 outside the domain."""

    lattice: Any
    numbers: Array
    estimates: Array

    @ti.func
    def reach(self, geometry: Static, walk: Static, limit: Value) -> Value:
        """The radius of a disk that is clear of the boundary and holds enough points, or 0."""
        reach = min(limit, self.lattice.widest, (self.lattice.half - abs(walk.point)).min())
        reach = ti.select(walk.normal.any(), 0.0, reach)
        if (reach >= self.lattice.narrowest) & (geometry.neumann.count > 0):
            reach = min(reach, geometry.closest(geometry.neumann, walk.point, geometry.neumann.first)[0])
        return ti.select(reach >= self.lattice.narrowest, reach, 0.0)

    @ti.func
    def mean(self, ball: Static, number: Value) -> Value:
        """Under the weight (1 − r²)². Also its mean of r² over the whole disk's, which the source's term goes by."""
        place = (ball.centre - self.lattice.corner) / self.lattice.spacing
        span = ball.radius / self.lattice.spacing
        low, high, scale = ti.ceil(place - span, ti.i32), ti.floor(place + span, ti.i32), 1 / (span * span)
        first, sums = (number - self.lattice.first) * self.lattice.count, ti.Vector([0.0] * 4)
        for row in range(low.y, high.y + 1):
            for column in range(low.x, high.x + 1):
                square = (ti.Vector([column, row]) - place).norm_sqr() * scale
                if square < 1:
                    weight = (1 - square) * (1 - square)
                    estimate = float(self.estimates[first + self.numbers[row * self.lattice.columns + column]])
                    sums += weight * ti.Vector([estimate, 1.0, square, square * square])
        # I₀ by its series, whose later terms take the whole disk's moments.
        q = ball.exit_time() * ball.screening
        growth = sums[1] + q * (sums[2] + q * (sums[3] / 4 + q * sums[1] * (1 / 720 + q / 20160)))
        return sums[0] / growth, 4 * sums[2] / growth

    @ti.func
    def share(self, words: Static) -> Value:
        """Of the radius, as dense as that weight."""
        return ti.sqrt(min(uniform(words[0]), uniform(words[1]), uniform(words[2])))
