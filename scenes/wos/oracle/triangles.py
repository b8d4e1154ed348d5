"""The host's own queries of triangles, in float32. Each tries every triangle whose sphere is in reach."""

from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np

from simloupe.scenes.geometry.reference import ReferenceSurface
from simloupe.scenes.geometry.vectors import cross, dot, norm
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.wos.oracle.segments import widest_star
from simloupe.scenes.wos.oracle.spheres import ReferenceSphere, perpendiculars
from simloupe.scenes.wos.outlines.faces import MeshBoundary

_FEW = 24  # triangles, which are all tried
_PAIRS_AT_ONCE = 4_000_000  # at worst
_Measure = Callable[[Cells, Cells], Numbers]  # of points and triangles


def _to_sides(starts: Numbers, along: Numbers) -> Numbers:
    shares = -dot(starts, along) / np.maximum(dot(along, along), 1e-30)
    return np.asarray(starts + np.minimum(np.maximum(shares, 0), 1) * along)


class _Candidates:
    """Some of the triangles, and the least of a measure over them."""

    def __init__(self, corners: Numbers, among: Cells) -> None:
        self._among, self._spheres = among, ReferenceSurface(corners[among]) if len(among) > _FEW else None

    def _improve(
        self, best: Numbers, found: Cells, points: Cells, measure: _Measure, pairs: Callable[..., tuple[Cells, Cells]]
    ) -> None:
        """Ties go to the first triangle, but none displaces a limit."""
        together = max(_PAIRS_AT_ONCE // max(len(self._among), 1), 4)
        for some in (points[at : at + together] for at in range(0, len(points), together)):
            point, at = pairs(some) if self._spheres else np.indices((len(some), len(self._among))).reshape(2, -1)
            point, triangle = some[point], self._among[at]
            measures = measure(point, triangle)
            better = np.flatnonzero((measures < best[point]) | ((measures == best[point]) & (triangle < found[point])))
            better = better[np.lexsort((triangle[better], measures[better]))[::-1]]
            best[point[better]], found[point[better]] = measures[better], triangle[better]

    def near(self, points: Numbers, limit: Numbers, measure: _Measure, power: float) -> tuple[Numbers, Cells]:
        """The measure to that power is at least the distance. So the search widens until it is past the best so far."""
        best, found, left = limit.copy(), np.full(len(limit), -1), np.arange(len(limit) * (len(self._among) > 0))
        spheres, points = self._spheres, points.astype(float)
        reach = spheres.reach(points) + 1e-5 if spheres else np.full(len(limit), np.inf)
        while len(left):
            reach = np.minimum(reach, best**power)
            self._improve(best, found, left, measure, lambda some: spheres.within(points[:, some], reach[some]))  # type: ignore[union-attr]  # noqa: B023
            left, reach = left[best[left] ** power > reach[left]], 3 * reach
        return best, found

    def along(self, rays: tuple[Numbers, Numbers, Numbers], limit: Numbers, measure: _Measure) -> tuple[Numbers, Cells]:
        best, found = limit.copy(), np.full(len(limit), -1)

        def pairs(some: Cells) -> tuple[Cells, Cells]:
            assert self._spheres
            return self._spheres.along(*(part[..., some].astype(float) for part in (*rays, limit)))

        self._improve(best, found, np.arange(len(limit) * (len(self._among) > 0)), measure, pairs)
        return best, found


class _Rows:
    """A run of a boundary's triangles, with the axis first, then the corner, and the triangle last."""

    def __init__(self, boundary: MeshBoundary, among: range) -> None:
        self._corners, self._beyond, tips = (
            part[among.start : among.stop] for part in (boundary.corners, boundary.beyond, boundary.tips)
        )
        own = np.concatenate([tips[:, :1] - boundary.origin, tips[:, 1:] - tips[:, :1]], axis=1)
        self.corners, self.beyond, self.own, self.normals = (
            np.ascontiguousarray(part.T, np.float32)
            for part in (self._corners, self._beyond, own, boundary.normals[among.start : among.stop])
        )

    @cached_property
    def every(self) -> _Candidates:
        return _Candidates(self._corners, np.arange(len(self._corners)))

    @cached_property
    def bent(self) -> _Candidates:
        return _Candidates(self._corners, np.flatnonzero(self._beyond.any(axis=(1, 2))))


_rows = lru_cache(maxsize=3)(_Rows)


class ReferenceTriangles:
    """A walk's queries of a mesh.

    It has the methods of `ReferenceSegments`. A spot is rows of a share for each corner.
    """

    ball, lift = ReferenceSphere(), 2.0**-20

    def __init__(self, boundary: MeshBoundary, among: slice, robin_bounds: Numbers) -> None:
        self._rows, self.rules = _rows(boundary, range(boundary.count)[among]), boundary.rules[among]
        self.count, self.robin = len(self.rules), robin_bounds[among]

    def _seen(self, points: Numbers, triangle: Cells) -> tuple[Numbers, Numbers, Numbers]:
        """The ways to the corners, the sides, and the normal."""
        corners = self._rows.corners.take(triangle, 2)
        return corners - points[:, None], corners[:, [1, 2, 0]] - corners, self._rows.normals.take(triangle, 1)

    def _way(self, points: Numbers, triangle: Cells) -> Numbers:
        starts, along, normal = self._seen(points, triangle)
        ways, over = _to_sides(starts, along), (dot(cross(normal[:, None], along), starts) < 0).all(axis=0)
        to_rim = ways[:, dot(ways, ways).argmin(axis=0), np.arange(len(triangle))]
        return np.where(over, normal * dot(normal, starts[:, 0]), to_rim)

    def share_nearest(self, points: Numbers, triangle: Cells) -> Numbers:
        ways, _, normal = self._seen(points + self._way(points, triangle), triangle)
        areas = np.maximum(dot(cross(ways[:, [1, 2, 0]], ways[:, [2, 0, 1]]), normal[:, None]), 1e-20)
        return np.asarray(areas / (areas[0] + areas[1] + areas[2]))

    def closest(self, points: Numbers) -> tuple[Numbers, Cells]:
        def squared(point: Cells, triangle: Cells) -> Numbers:
            way = self._way(points.take(point, 1), triangle)
            return dot(way, way)

        squares, found = self._rows.every.near(points, np.full(points.shape[1], np.inf, points.dtype), squared, 0.5)
        return np.sqrt(squares), found

    def silhouette(self, points: Numbers, limit: Numbers) -> Numbers:
        def squared(point: Cells, triangle: Cells) -> Numbers:
            starts, along, normal = self._seen(points.take(point, 1), triangle)
            beyond, ways = self._rows.beyond.take(triangle, 2), _to_sides(starts, along)
            facing = np.sign(dot(normal[:, None], starts)) * np.sign(dot(beyond, starts))
            return np.asarray(np.where(beyond.any(axis=0) & (facing <= 0), dot(ways, ways), np.inf).min(axis=0))

        squares, found = self._rows.bent.near(points, limit * limit, squared, 0.5)
        return np.where(found < 0, limit, np.sqrt(squares))

    def robin_radius(self, points: Numbers, limit: Numbers) -> Numbers:
        def radius(point: Cells, triangle: Cells) -> Numbers:
            here, robin = points.take(point, 1), self.robin[triangle]
            height = dot(self._rows.normals.take(triangle, 1), here - self._rows.corners[:, 0].take(triangle, 1))
            widest = widest_star(norm(self._way(here, triangle)), np.maximum(height, self.lift), robin)
            return np.where((robin > 0) & (height > -self.lift), widest, np.inf)

        return self._rows.every.near(points, limit, radius, 1)[0]

    def crossing(self, points: Numbers, directions: Numbers, triangle: Cells) -> tuple[Numbers, Numbers, Numbers]:
        """How far along the ray, where, and +1 for leaving the domain, −1 for entering, or 0 for a miss."""
        ways = self._rows.corners.take(triangle, 2) - points[:, None]
        x, y, z = (dot(ways, axis[:, None]) for axis in (*perpendiculars(directions), directions))
        next_x, next_y = x[[1, 2, 0]], y[[1, 2, 0]]
        swept, rising = x * next_y - y * next_x, (next_y > 0).astype(np.int8) - (y > 0)
        areas = np.abs(swept[[1, 2, 0]]) + 1e-30
        shares = areas / (areas[0] + areas[1] + areas[2])
        return dot(shares, z), shares, -(rising * (np.sign(swept) == rising)).sum(axis=0)

    def first_hit(
        self, points: Numbers, directions: Numbers, after: Numbers, limit: Numbers, entering_too: bool = False
    ) -> tuple[Numbers, Cells]:
        def distance(point: Cells, triangle: Cells) -> Numbers:
            ahead, _, sense = self.crossing(points.take(point, 1), directions.take(point, 1), triangle)
            return np.where((sense != 0 if entering_too else sense > 0) & (ahead > after[point]), ahead, np.inf)

        return self._rows.every.along((points, directions, after), limit, distance)

    def just_inside(self, triangle: Cells, shares: Numbers, lift: float) -> tuple[Numbers, Numbers]:
        (a, b, c), normal = self._rows.corners.take(triangle, 2).swapaxes(0, 1), self._rows.normals.take(triangle, 1)
        u, v = b - a, c - a
        over_heights = np.stack([norm(v - u), norm(v), norm(u)]) / dot(cross(u, v), normal)
        shares = np.maximum(shares, np.minimum(over_heights * (8 * lift), 1))
        shares = shares / (shares[0] + shares[1] + shares[2])
        return a + ((shares[1] * u + shares[2] * v) + normal * lift), normal

    def own_place(self, triangle: Cells, shares: Numbers) -> Numbers:
        corner, u, v = self._rows.own.take(triangle, 2).swapaxes(0, 1)
        return np.asarray(corner + (shares[1] * u + shares[2] * v))
