"""Interfaces between conductivities, in the plane.

On a straight interface u is the mean over any circle, weighted by the conductivity on it. So a walk that comes within
the shell steps onto the interface, and keeps its next step with odds in proportion to the conductivity where that ends.
On a curve this is out by about a twelfth of the square of the angle that the curve turns through within the circle.
"""

from typing import Any, NamedTuple

import taichi as ti

from simloupe.kernels.annotations import Array, Float, Int, Static, Value, Vec2
from simloupe.kernels.geometry.bvh import NOWHERE, least
from simloupe.kernels.wos.segments import ClosestPoint, Ray


@ti.dataclass
class Layers:
    """Where a problem's conductivities are, and how sharply its interfaces may bend."""

    first_side: Int  # among the equation's numbers: for each rule, the conductivity on its left and on its right
    turn: Float  # the sine of the most that an interface may turn by within a circle
    reach: Float  # the widest circle in which it may turn at all


@ti.dataclass
class ClosestBend:
    """The widest circle, round a point of one segment, in which the interfaces are nearly its own line."""

    point: Vec2
    start: Vec2
    tangent: Vec2
    rule: Float
    turn: Float
    reach: Float

    @ti.func
    def bounds(self, node: Static) -> Value:
        return node.seen_from(self.point)[2] - node.radius, NOWHERE

    @ti.func
    def measure(self, segment: Static) -> Value:
        distance, alike = ClosestPoint(self.point).measure(segment), segment.rule == self.rule
        alike &= self.tangent.dot(segment.along) > 0
        alike &= abs(self.tangent.cross(segment.along)) * segment.over_length <= self.turn
        own = alike & (segment.start == self.start).all()
        return ti.select(own, NOWHERE, ti.select(alike, max(distance, self.reach), distance))


class InterfaceSearch(NamedTuple):
    """The queries that a walk makes of interfaces. `segments` has them all in its Dirichlet tree."""

    segments: Any
    layers: Any
    numbers: Array

    @ti.func
    def closest(self, point: Value, guess: Value) -> Value:
        return self.segments.closest(self.segments.dirichlet, point, guess)

    @ti.func
    def side(self, segment: Static, right: Value) -> Value:
        return self.numbers[self.layers.first_side + 2 * int(segment.rule) + ti.select(right, 1, 0)]

    @ti.func
    def widest(self, segment: Static, point: Value, limit: Value) -> Value:
        tangent = segment.along * segment.over_length
        query = ClosestBend(point, segment.start, tangent, segment.rule, self.layers.turn, self.layers.reach)
        return least(self.segments, self.segments.dirichlet, query, limit, -1)[0]

    @ti.func
    def conductivity_at(self, end: Value, own: Value, start: Value) -> Value:
        """Where a step from a segment ends, by the last interface that it crossed."""
        way = max((start - end).norm(), 1e-12)
        back = Ray(end, (start - end) / way, 0.0, True)
        crossed = least(self.segments, self.segments.dirichlet, back, 0.99 * way, -1)[1]
        segment = self.segments.primitive(ti.select(crossed < 0, own, crossed))
        return self.side(segment, segment.along.cross(end - segment.start) < 0)
