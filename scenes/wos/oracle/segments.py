"""The host's own geometric queries, in float32. They use no tree: every segment of every block in reach is tried."""

import math
from collections.abc import Callable

import numpy as np

from simloupe.scenes.geometry.vectors import dot, norm
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.wos.oracle.balls import ReferenceDisc
from simloupe.scenes.wos.outlines.boundary import OutlineBoundary
from simloupe.scenes.wos.outlines.regions import Interfaces

_FEW = 32  # segments, which are not worth dividing into blocks
_SPARE = 1e-5


class ReferenceSegments:
    """A walk's queries of an outline.

    Points and directions are arrays with the rows x and y. Segments are numbered from the first one given.
    """

    ball, lift = ReferenceDisc(), 2.0**-21

    def __init__(self, boundary: OutlineBoundary, among: slice, robin_bounds: Numbers) -> None:
        starts, ends, tips = boundary.starts[among], boundary.ends[among], boundary.tips[among] - boundary.origin
        self.count, self.rules, self.robin = len(starts), boundary.rules[among], robin_bounds[among]
        self._start, self._end, self._before, self._own_start, self._own_along = (
            np.ascontiguousarray(part.T, np.float32)
            for part in (starts, ends, boundary.corners[among], tips[:, 0], tips[:, 1] - tips[:, 0])
        )
        self._along, squared = self._end - self._start, np.square(ends - starts).sum(axis=1)
        self._over_squared, self._over_length = (
            (1 / squared).astype(np.float32),
            (1 / np.sqrt(squared)).astype(np.float32),
        )
        self._corner = norm(self._before) > 0
        size = max(self.count if self.count <= _FEW else math.isqrt(self.count // 3), 1)
        self._blocks = np.minimum(np.arange(-(-self.count // size) * size), self.count - 1).reshape(-1, size)
        members = np.concatenate([self._start[:, self._blocks], self._end[:, self._blocks]], axis=2)
        self._middles = self._start.take(self._blocks[:, size // 2], 1)
        self._radii = np.hypot(*(members - self._middles[..., None])).max(axis=1) + _SPARE

    def _least(
        self, points: Numbers, limit: Numbers | None, measure: Callable[[Cells, Cells], Numbers]
    ) -> tuple[Numbers, Cells]:
        """For each point, the least measure below its limit and the first segment that has it; or the limit and −1."""
        best = np.full(points.shape[1], np.inf, np.float32) if limit is None else limit.copy()
        found = np.full(len(best), -1)
        if not self.count or not len(best):
            return best, found
        block, point = self._in_reach(points, limit)
        measures = measure(point[None], self._blocks.T.take(block, 1))
        values = measures.min(axis=0)
        better = np.flatnonzero(values < best[point])
        np.minimum.at(best, point[better], values[better])
        winners = better[values[better] == best[point[better]]][::-1]
        found[point[winners]] = self._blocks[block[winners], measures[:, winners].argmin(axis=0)]
        return best, found

    def _in_reach(self, points: Numbers, limit: Numbers | None) -> tuple[Cells, ...]:
        distances = norm(np.ascontiguousarray(points)[:, None] - self._middles[..., None])
        return np.nonzero(distances - self._radii[:, None] <= (distances.min(axis=0) if limit is None else limit))

    def share_nearest(self, points: Numbers, segment: Cells) -> Numbers:
        way = (points - self._start.take(segment, 1)) * self._along.take(segment, 1)
        shares: Numbers = np.minimum(np.maximum((way[0] + way[1]) * self._over_squared[segment], 0), 1)
        return shares

    def _distance(self, points: Numbers, segment: Cells) -> Numbers:
        way = points - self._start.take(segment, 1)
        return norm(way - self.share_nearest(points, segment) * self._along.take(segment, 1))

    def closest(self, points: Numbers) -> tuple[Numbers, Cells]:
        return self._least(points, None, lambda point, segment: self._distance(points.take(point, 1), segment))

    def robin_radius(self, points: Numbers, limit: Numbers) -> Numbers:
        def radius(point: Cells, segment: Cells) -> Numbers:
            here, robin = points.take(point, 1), self.robin[segment]
            height = _wedge(self._along.take(segment, 1), here - self._start.take(segment, 1))
            height *= self._over_length[segment]
            widest = widest_star(self._distance(here, segment), np.maximum(height, self.lift), robin)
            return np.where((robin > 0) & (height > -self.lift), widest, np.inf)

        return self._least(points, limit, radius)[0]

    def silhouette(self, points: Numbers, limit: Numbers) -> Numbers:
        def distance(point: Cells, segment: Cells) -> Numbers:
            way = points.take(point, 1) - self._start.take(segment, 1)
            facing = np.sign(_wedge(self._before.take(segment, 1), way)) * np.sign(
                _wedge(self._along.take(segment, 1), way)
            )
            return np.where(self._corner[segment] & (facing <= 0), norm(way), np.inf)

        return self._least(points, limit, distance)[0] if self._corner.any() else limit

    def crossing(self, points: Numbers, directions: Numbers, segment: Cells) -> tuple[Numbers, Numbers, Numbers]:
        """How far along the ray and the segment, and +1 for leaving the domain, −1 for entering, or 0 for a miss."""
        first, last = self._start.take(segment, 1) - points, self._end.take(segment, 1) - points
        near, far = _wedge(directions, first), _wedge(directions, last)
        share, first, last = near / (near - far), directions * first, directions * last
        ahead = first[0] + first[1]
        return ahead + share * ((last[0] + last[1]) - ahead), share, (near < 0).astype(np.int8) - (far < 0)

    def first_hit(
        self, points: Numbers, directions: Numbers, after: Numbers, limit: Numbers, entering_too: bool = False
    ) -> tuple[Numbers, Cells]:
        """`after` is never below −limit."""

        def distance(point: Cells, segment: Cells) -> Numbers:
            ahead, _, sense = self.crossing(points.take(point, 1), directions.take(point, 1), segment)
            return np.where((sense != 0 if entering_too else sense > 0) & (ahead > after[point]), ahead, np.inf)

        return self._least(points, limit, distance)

    def just_inside(self, segment: Cells, share: Numbers, lift: float) -> tuple[Numbers, Numbers]:
        """A point by a segment but clear of its ends, and the normal that points into the domain."""
        along, over_length = self._along.take(segment, 1), self._over_length[segment]
        margin = np.minimum(over_length * (8 * lift), 0.5)
        normal = np.stack([-along[1], along[0]]) * over_length
        return self._start.take(segment, 1) + (np.clip(share, margin, 1 - margin) * along + normal * lift), normal

    def own_place(self, segment: Cells, share: Numbers) -> Numbers:
        place: Numbers = self._own_start.take(segment, 1) + share * self._own_along.take(segment, 1)
        return place

    def crossed_leftwards(self, points: Numbers) -> Numbers:
        """Whether a level ray from each point crosses an odd number of segments. Float64 decides it exactly."""
        odd = np.zeros(points.shape[1], bool)
        for block in self._blocks[:, [0, -1]]:
            start, end = (tip[:, block[0] : block[1] + 1, None].astype(float) for tip in (self._start, self._end))
            level = np.flatnonzero(
                (points[1] >= min(start[1].min(), end[1].min())) & (points[1] < max(start[1].max(), end[1].max()))
            )
            here = points[:, None, level]
            sense = (start[1] <= here[1]).astype(int) - (end[1] <= here[1])
            odd[level] ^= np.logical_xor.reduce((sense != 0) & (sense * _wedge(end - start, here - start) <= 0))
        return odd


class ReferenceInterfaces(ReferenceSegments):
    """The segments between regions of different conductivity."""

    def __init__(self, interfaces: Interfaces) -> None:
        super().__init__(interfaces, slice(None), np.zeros(interfaces.count))
        self.sides = interfaces.sides.reshape(-1, 2).astype(np.float32)

    def widest(self, own: Cells, points: Numbers, limit: Numbers, turn: float, reach: float) -> Numbers:
        """The distance to a segment that is not nearly in line with one's own, or at most `reach` past one that is."""
        tangents = self._along.take(own, 1) * self._over_length[own]

        def radius(point: Cells, segment: Cells) -> Numbers:
            tangent, along = tangents.take(point, 1), self._along.take(segment, 1)
            distance = self._distance(points.take(point, 1), segment)
            alike = (self.rules[segment] == self.rules[own[point]]) & (dot(tangent, along) > 0)
            alike &= np.abs(_wedge(tangent, along)) * self._over_length[segment] <= turn
            return np.where(segment == own[point], np.inf, np.where(alike, np.maximum(distance, reach), distance))

        return self._least(points, limit, radius)[0]

    def conductivity_at(self, ends: Numbers, own: Cells, starts: Numbers) -> Numbers:
        way = np.maximum(norm(starts - ends), 1e-12)
        crossed = self.first_hit(ends, (starts - ends) / way, 0 * way, 0.99 * way, True)[1]
        segment = np.where(crossed < 0, own, crossed)
        right = _wedge(self._along.take(segment, 1), ends - self._start.take(segment, 1)) < 0
        return np.asarray(self.sides[self.rules[segment], right.astype(int)])


def widest_star(distance: Numbers, height: Numbers, robin: Numbers) -> Numbers:
    """The least of r + height/(robin·r) from that distance on."""
    worst = np.maximum(distance, np.sqrt(height / robin))
    return np.asarray(worst + height / robin / worst)


def _wedge(a: Numbers, b: Numbers) -> Numbers:
    product: Numbers = a[0] * b[1] - a[1] * b[0]
    return product
