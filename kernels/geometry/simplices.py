"""Queries of segments in the plane and triangles in space, in the turned boxes of scenes/geometry/boxes.py.

A primitive is a struct whose `corners` are the rows of a matrix. A triangle also has a unit `normal`, or zeros.
"""

from typing import Any, NamedTuple

import taichi as ti

from simloupe.kernels.annotations import Array, Static, Value, Vec3
from simloupe.kernels.geometry.bvh import NOWHERE, Tree, least, total
from simloupe.kernels.internals import compile_time
from simloupe.kernels.lanes import load

_SHORT = 1 - 1e-5  # a box's squared distance is lessened by this, for the rounding of points that are far away


@ti.func
def box_at(table: Static, first: Value, leaf: Value, dimensions: Static) -> Value:
    """The node whose row starts at `first`. If it is a leaf, its primitives start at `leaf`."""
    centre, across = load(table, first, dimensions), load(table, first + dimensions, dimensions)
    half = load(table, first + dimensions * dimensions, dimensions)
    if ti.static(dimensions == 2):
        return ti.Struct(centre=centre, axes=ti.Matrix.rows([across, [-across.y, across.x]]), half=half, first=leaf)
    else:
        aside = load(table, first + 6, 3)
        return ti.Struct(
            centre=centre, axes=ti.Matrix.rows([across, aside, across.cross(aside)]), half=half, first=leaf
        )


@ti.func
def corners_at(table: Static, first: Value, dimensions: Static) -> Value:
    return ti.Matrix(
        [
            [table[first + dimensions * row + at] for at in ti.static(range(dimensions))]
            for row in ti.static(range(dimensions))
        ]
    )


@ti.func
def squared_gap(box: Static, point: Value) -> Value:
    """No more than the squared distance to anything in the box."""
    return ti.max(abs(box.axes @ (point - box.centre)) - box.half, 0.0).norm_sqr() * _SHORT


@ti.func
def way_to_side(start: Value, along: Value) -> Value:
    """From the origin to the nearest point of a segment."""
    return start + min(max(-start.dot(along) / max(along.norm_sqr(), 1e-30), 0.0), 1.0) * along


@ti.func
def way_to(primitive: Static, point: Value) -> Value:
    """From a point to the nearest point of a primitive."""
    corners = primitive.corners
    way = way_to_side(corners[0, :] - point, corners[1, :] - corners[0, :])
    if ti.static(point.n == 3):
        over = 1
        for side in ti.static(range(3)):
            start, along = corners[side, :] - point, corners[(side + 1) % 3, :] - corners[side, :]
            over &= primitive.normal.cross(along).dot(start) < 0
            if ti.static(side):
                other = way_to_side(start, along)
                way = ti.select(other.norm_sqr() < way.norm_sqr(), other, way)
        way = ti.select(over, primitive.normal * primitive.normal.dot(corners[0, :] - point), way)
    return way


@ti.func
def _turns(a: Value, b: Value) -> Value:
    """±1 if a side crosses the positive x axis. It is the very opposite for the same side run backwards."""
    rising = ti.select(b.y > 0, 1, 0) - ti.select(a.y > 0, 1, 0)
    left, right = a.x * b.y, a.y * b.x
    return ti.select(((rising > 0) & (left > right)) | ((rising < 0) & (right > left)), rising, 0)


@ti.func
def pierced(seen: Value) -> Value:
    """How the z axis meets a triangle: +1 along its normal, −1 against it, or 0; and its corners' shares there.

    Neighbours count their common side oppositely, whatever the rounding, so no ray slips between them.
    """
    a, b, c = seen[0, :2], seen[1, :2], seen[2, :2]
    sense, shares = _turns(a, b) + _turns(b, c) + _turns(c, a), Vec3(0.0)
    if sense != 0:
        shares = abs(Vec3(b.cross(c), c.cross(a), a.cross(b))) + 1e-30
        shares /= shares.sum()
    return sense, shares


@compile_time
class Nearest(NamedTuple):
    """The query for the nearest primitive. It measures squared distances."""

    point: Any

    @ti.func
    def bounds(self, box: Static) -> Value:
        return squared_gap(box, self.point), NOWHERE

    @ti.func
    def measure(self, primitive: Static) -> Value:
        return way_to(primitive, self.point).norm_sqr()


@compile_time
class Winding(NamedTuple):
    """Counts the crossings of a ray along x in the plane, or along z in space."""

    point: Any

    @ti.func
    def touches(self, box: Static) -> Value:
        start, way = box.axes @ (self.point - box.centre), box.axes[:, 0 if ti.static(self.point.n == 2) else 2]
        rate = 1 / ti.select(abs(way) < 1e-12, 1e-12, way)
        middle, reach = -start * rate, (box.half + 1e-6 * abs(start).sum()) * abs(rate)
        return max((middle - reach).max(), 0.0) <= (middle + reach).min()

    @ti.func
    def count(self, primitive: Static) -> Value:
        seen = primitive.corners - ti.Matrix.rows([self.point] * ti.static(self.point.n))
        if ti.static(self.point.n == 2):
            return _turns(seen[0, :], seen[1, :])
        else:
            sense, shares = pierced(seen)
            return ti.select(shares.dot(seen[:, 2]) > 0, sense, 0)


@compile_time
class _Table(NamedTuple):
    """As `table_of` lays it out."""

    numbers: Array
    first: Any
    nodes: Any
    dimensions: int

    @ti.func
    def node(self, at: Value) -> Value:
        return box_at(self.numbers, self._row(at), 2 * at - self.nodes, self.dimensions)

    @ti.func
    def _row(self, at: Value) -> Value:
        return self.first + at * (self.dimensions * (self.dimensions + 1))

    @ti.func
    def primitive(self, at: Value) -> Value:
        first = self._row(self.nodes) + at * (4 if ti.static(self.dimensions == 2) else 12)
        corners = corners_at(self.numbers, first, self.dimensions)
        if ti.static(self.dimensions == 2):
            return ti.Struct(corners=corners)
        else:
            return ti.Struct(corners=corners, normal=load(self.numbers, first + 9, 3))


@ti.func
def signed_distance(numbers: Static, first: Value, point: Value) -> Value:
    """Negative wherever the surface winds round the point, so bodies that overlap are one solid."""
    tree = Tree(0, int(numbers[first]), 0, int(numbers[first + 1]))
    table = ti.static(_Table(numbers, first, tree.nodes, point.n))
    distance = ti.sqrt(least(table, tree, Nearest(point), NOWHERE, -1)[0])
    return ti.select(total(table, tree, Winding(point)) != 0, -distance, distance)
