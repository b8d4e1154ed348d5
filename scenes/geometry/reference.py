"""Queries of segments in the plane or triangles in space, for oracles. They share nothing with the kernels' boxes."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from simloupe.scenes.geometry.loops import expand_ranges
from simloupe.scenes.oracle import Cells, Numbers

_BRANCHES, _FEWEST_SQUARES = 4, 128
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


@np.errstate(all="ignore")
def squared_distances(points: Numbers, corners: Numbers) -> Any:
    return (_to_segments if len(corners) == 2 else _to_triangles)(points, *corners.astype(float, copy=False))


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


class _Shadows:
    """Primitives sorted into the squares of a grid on which they may cast a shadow along `way`."""

    def __init__(self, corners: Numbers, way: Numbers) -> None:
        self._lean = way[:-1, None] / way[-1]
        flat = [self._cast(corner) for corner in corners]
        low, high = np.min(flat, axis=0), np.max(flat, axis=0)
        self._first, count = low.min(axis=1, keepdims=True), low.shape[1]
        size, across = float((high - self._first).max()) or 1.0, max(int(count ** (1 / len(low)) / 2), _FEWEST_SQUARES)
        while True:  # long slivers would be in too many of a fine grid's
            self._side, self._shape = size / across, (across,) * len(low)
            firsts = self._square(low - _SPARE * size)
            spans = self._square(high + _SPARE * size) - firsts + 1
            if (across := across // 2) == 0 or spans.prod(axis=0).sum() <= 4 * count + 2**18:
                break
        primitive, keys = np.arange(count), np.zeros(count, np.int64)
        for first, span in zip(firsts, spans, strict=True):
            run, square = expand_ranges(first[primitive], span[primitive])
            primitive, keys = primitive[run], keys[run] * self._shape[0] + square
        self._primitives = np.sort(keys << 32 | primitive) & 0xFFFFFFFF
        self._starts = np.append(0, np.cumsum(np.bincount(keys, minlength=math.prod(self._shape))))

    def _cast(self, points: Numbers) -> Numbers:
        return np.asarray(points[:-1] - self._lean * points[-1])

    def _square(self, flat: Numbers) -> Cells:
        return np.asarray(np.clip((flat - self._first) / self._side, 0, self._shape[0] - 1), np.int64)

    def over(self, points: Numbers) -> tuple[Cells, Cells]:
        keys = np.ravel_multi_index(tuple(self._square(self._cast(points))), self._shape)
        point, at = expand_ranges(self._starts[keys], self._starts[keys + 1] - self._starts[keys])
        return point, self._primitives[at]


class ReferenceSurface:
    """Primitives in a tree of spheres, and in a grid for rays. Points are arrays with a row for each axis."""

    def __init__(self, corners: Numbers) -> None:
        self._corners = np.ascontiguousarray(corners.transpose(1, 2, 0))

    @cached_property
    def _shadows(self) -> _Shadows:
        return _Shadows(self._corners, _SKEW[: len(self._corners)])

    @cached_property
    def _middles(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self._corners.mean(axis=0).T, leafsize=2, compact_nodes=False)

    @cached_property
    def _levels(self) -> list[tuple[Numbers, Numbers]]:
        points = self._corners.take(self._middles.indices, 2).astype(float, copy=False)
        low, high = points.min(axis=0), points.max(axis=0)
        centres, spare = (low + high) / 2, _SPARE * float((high.max(axis=1) - low.min(axis=1)).max())
        radii = np.sqrt(np.max([_dot(corner - centres, corner - centres) for corner in points], axis=0)) + spare
        levels = [(centres, radii)]
        while len(radii) > _BRANCHES:  # a sphere holds its children's, or else just their box
            firsts, below = np.arange(0, len(radii), _BRANCHES), centres
            low, high = np.minimum.reduceat(low, firsts, 1), np.maximum.reduceat(high, firsts, 1)
            ways = below - (centres := (low + high) / 2).repeat(_BRANCHES, axis=1)[:, : len(radii)]
            radii = np.maximum.reduceat(np.sqrt(_dot(ways, ways)) + radii, firsts)
            radii = np.minimum(radii, np.sqrt(_dot(high - low, high - low)) / 2 + spare)
            levels.insert(0, (centres, radii))
        return levels

    def _pairs(self, points: Numbers, gap: Callable[[Numbers, Cells], Numbers]) -> tuple[Cells, Cells]:
        """Each point with each primitive whose sphere is no smaller than the `gap` of the way to its centre."""
        point, node = np.arange(points.shape[1]), np.zeros(points.shape[1], np.int64)
        for centres, radii in self._levels:
            point, node = point.repeat(_BRANCHES), (node[:, None] * _BRANCHES + np.arange(_BRANCHES)).ravel()
            point, node = point[node < len(radii)], node[node < len(radii)]
            near = gap(centres.take(node, 1) - points.take(point, 1), point) <= radii[node]
            point, node = point[near], node[near]
        return point, self._middles.indices[node]

    def _squared(self, points: Numbers, primitives: Cells) -> Any:
        return squared_distances(points, self._corners.take(primitives, 2))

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

    def touches(self, points: Numbers, reach: float) -> Numbers:
        point, primitive = self.within(points, np.full(points.shape[1], reach))
        near = self._squared(points.take(point, 1), primitive) <= reach * reach
        return np.bincount(point[near], minlength=points.shape[1]) > 0

    @np.errstate(all="ignore")
    def crossings(self, points: Numbers) -> tuple[Cells, Cells, Numbers]:
        """Of a ray from each point, in a direction that no drawing favours: the point, the primitive and the sense."""
        way, found = _SKEW[: len(points)], [np.zeros((3, 0), np.int64)]
        for first in range(0, points.shape[1], _POINTS_AT_ONCE):
            point, primitive = self._shadows.over(some := points[:, first : first + _POINTS_AT_ONCE])
            senses = _crossings(some.take(point, 1), way, *self._corners.take(primitive, 2))
            found.append(np.stack([first + point, primitive, senses])[:, np.abs(senses) == 1].astype(np.int64))
        point, primitive, senses = np.concatenate(found, axis=1)
        return point, primitive, senses

    def crossed(self, points: Numbers) -> Cells:
        return np.bincount(self.crossings(points)[0], minlength=points.shape[1])

    def encloses(self, points: Numbers) -> Numbers:
        """Whether the surface winds round each point."""
        point, _, senses = self.crossings(points)
        return np.asarray(np.bincount(point, senses, points.shape[1]) != 0)

    def signed_distances(self, *coordinates: Any) -> Numbers:
        points = np.array(np.broadcast_arrays(*coordinates), float)
        flat, found = points.reshape(len(points), -1), np.full(points[0].size, np.nan)
        usable = np.flatnonzero((np.abs(flat) < 1e100).all(axis=0))
        for among in np.split(usable, range(_POINTS_AT_ONCE, len(usable), _POINTS_AT_ONCE)):
            found[among] = self.distances(flat[:, among]) * np.where(self.encloses(flat[:, among]), -1, 1)
        return found.reshape(points.shape[1:])
