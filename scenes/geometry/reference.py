"""Queries of segments in the plane or triangles in space, for oracles. They share nothing with the kernels' boxes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from simloupe.scenes.oracle import Cells, Numbers

_BRANCHES = 4
_POINTS_AT_ONCE = 1024
_SPARE = 1e-5  # of the size
_SKEW = np.array([0.3713906763541037, 0.7427813527082074, 0.5570860145311556]) + np.array([0.0123, 0, 0.0456])


def _dot(a: Any, b: Any) -> Any:
    return np.einsum("i...,i...->...", a, b)


def _to_segments(points: Numbers, starts: Numbers, ends: Numbers) -> Any:
    way, along = points - starts, ends - starts
    way -= np.clip(_dot(way, along) / np.maximum(_dot(along, along), 1e-300), 0, 1) * along
    return _dot(way, way)


def _to_triangles(points: Numbers, a: Numbers, b: Numbers, c: Numbers) -> Any:
    """By the normal equations of the triangle's plane."""
    u, v, way = b - a, c - a, points - a
    uu, uv, vv, wu, wv = _dot(u, u), _dot(u, v), _dot(v, v), _dot(way, u), _dot(way, v)
    determinant = uu * vv - uv * uv
    s, t = (wu * vv - wv * uv) / determinant, (wv * uu - wu * uv) / determinant
    way -= s * u + t * v
    rim = np.minimum(np.minimum(_to_segments(points, a, b), _to_segments(points, b, c)), _to_segments(points, c, a))
    return np.where((s >= 0) & (t >= 0) & (s + t <= 1), np.fmin(_dot(way, way), rim), rim)


def _crossings(points: Numbers, way: Numbers, first: Numbers, *others: Numbers) -> Any:
    """+1 or −1 for each primitive that a ray meets, by Cramer's rule."""
    columns = [way[:, None], *(first - other for other in others)]

    def determinant(*of: Numbers) -> Any:
        a, b = of[:2]
        return a[0] * b[1] - a[1] * b[0] if len(of) == 2 else _dot(a, np.cross(b, of[2], axis=0))

    whole = determinant(*columns)
    ahead, *shares = (
        determinant(*columns[:at], first - points, *columns[at + 1 :]) / whole for at in range(len(columns))
    )
    return np.sign(whole) * ((ahead > 0) & (np.min(shares, axis=0) >= 0) & (np.sum(shares, axis=0) <= 1))


class ReferenceSurface:
    """Primitives in a tree of spheres. Points are arrays with a row for each axis."""

    def __init__(self, corners: Numbers) -> None:
        from scipy.spatial import KDTree

        self._middles = KDTree(corners.mean(axis=1), leafsize=1)
        self._order = np.array(self._middles.indices)
        self._corners = np.ascontiguousarray(corners.transpose(1, 2, 0))
        self._spare = _SPARE * float(np.ptp(corners, axis=(0, 1)).max())
        self._levels: list[tuple[Numbers, Numbers]] = []
        points, span = np.concatenate(corners[self._order], dtype=float).T, corners.shape[1]
        while not self._levels or len(self._levels[0][1]) > _BRANCHES:
            firsts = np.arange(0, points.shape[1], span)
            centres = (np.minimum.reduceat(points, firsts, 1) + np.maximum.reduceat(points, firsts, 1)) / 2
            ways = points - centres.repeat(span, axis=1)[:, : points.shape[1]]
            self._levels.insert(0, (centres, np.sqrt(np.maximum.reduceat(_dot(ways, ways), firsts)) + self._spare))
            span *= _BRANCHES

    def _pairs(self, points: Numbers, gap: Callable[[Numbers, Cells], Numbers]) -> tuple[Cells, Cells]:
        """Each point with each primitive whose sphere is no smaller than the `gap` of the way to its centre."""
        point, node = np.arange(points.shape[1]), np.zeros(points.shape[1], np.int64)
        for centres, radii in self._levels:
            point, node = point.repeat(_BRANCHES), (node[:, None] * _BRANCHES + np.arange(_BRANCHES)).ravel()
            point, node = point[node < len(radii)], node[node < len(radii)]
            near = gap(centres.take(node, 1) - points.take(point, 1), point) <= radii[node]
            point, node = point[near], node[near]
        return point, self._order[node]

    def _squared(self, points: Numbers, primitives: Cells) -> Any:
        corners = self._corners.take(primitives, 2).astype(float, copy=False)
        return (_to_segments if len(corners) == 2 else _to_triangles)(points, *corners)

    @np.errstate(all="ignore")
    def reach(self, points: Numbers) -> Numbers:
        """No less than the distance."""
        return np.asarray(np.sqrt(self._squared(points, self._middles.query(points.T, eps=0.05)[1])))

    def within(self, points: Numbers, reach: Numbers) -> tuple[Cells, Cells]:
        """Pairs of a point and a primitive, among which are all that are so near."""
        return self._pairs(points, lambda ways, point: np.sqrt(_dot(ways, ways)) - reach[point])

    def along(self, points: Numbers, ways: Numbers, low: Numbers, high: Numbers) -> tuple[Cells, Cells]:
        """The same for those that a stretch of each unit ray may meet."""

        def gap(offsets: Numbers, point: Cells) -> Numbers:
            way = ways.take(point, 1)
            offsets = offsets - np.clip(_dot(offsets, way), low[point], high[point]) * way
            return np.asarray(np.sqrt(_dot(offsets, offsets)))

        return self._pairs(points, gap)

    @np.errstate(all="ignore")
    def distances(self, points: Numbers) -> Numbers:
        squares = np.square(reach := self.reach(points))
        point, primitive = self.within(points, reach)
        np.minimum.at(squares, point, self._squared(points.take(point, 1), primitive))
        return np.asarray(np.sqrt(squares))

    @np.errstate(all="ignore")
    def encloses(self, points: Numbers) -> Numbers:
        """Whether the surface winds round each point, by a ray in a direction that no drawing favours."""
        way, count = _SKEW[: len(points)] / np.linalg.norm(_SKEW[: len(points)]), points.shape[1]
        point, primitive = self.along(points, way[:, None].repeat(count, 1), np.zeros(count), np.full(count, np.inf))
        senses = _crossings(points.take(point, 1), way, *self._corners.take(primitive, 2))
        return np.asarray(np.bincount(point, senses, count) != 0)

    def signed_distances(self, *coordinates: Any) -> Numbers:
        points = np.array(np.broadcast_arrays(*coordinates), float)
        flat, found = points.reshape(len(points), -1), np.full(points[0].size, np.nan)
        usable = np.flatnonzero((np.abs(flat) < 1e100).all(axis=0))
        for among in np.split(usable, range(_POINTS_AT_ONCE, len(usable), _POINTS_AT_ONCE)):
            found[among] = self.distances(flat[:, among]) * np.where(self.encloses(flat[:, among]), -1, 1)
        return found.reshape(points.shape[1:])
