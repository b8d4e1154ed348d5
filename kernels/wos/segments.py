"""The geometry of an outline: segments in the plane, in trees of capsules. `Segments` is all that a walk asks of it."""

from typing import Any, NamedTuple

import taichi as ti

from simloupe.kernels.annotations import Array, Float, Int, Static, Value, Vec2
from simloupe.kernels.geometry.bvh import NOWHERE, least
from simloupe.kernels.wos.balls import Disc, perpendicular
from simloupe.kernels.wos.walls import widest_star

LIFT = 2.0**-21  # how far inside a wall a walk stands, so that rounding cannot put it outside
_MARGIN = 8 * LIFT  # and how far from the wall's ends


@ti.dataclass
class Capsule:
    """What lies within `radius` of a line, round a run of segments."""

    start: Vec2
    axis: Vec2
    length: Float  # negated if the run is not one unbroken line
    radius: Float
    slope: Float  # the steepest of a segment against the axis; negated if no corner in it can be a silhouette
    first: Int

    @ti.func
    def seen_from(self, point: Static) -> Value:
        """A point's place along the axis and across it, and its distance from the axis."""
        way = point - self.start
        along, across = self.axis.dot(way), self.axis.cross(way)
        beyond = max(-along, along - abs(self.length), 0.0)
        return along, across, ti.sqrt(beyond * beyond + across * across)


@ti.dataclass
class Segment:
    """A piece of the boundary. It has the domain on its left. A place on it is a share of its length."""

    start: Vec2
    along: Vec2
    over_squared: Float
    over_length: Float
    before: Vec2  # the last segment's `along`, if their corner can be a silhouette
    own_start: Vec2  # as the user gave it, so that `x == 1` holds all along an edge at 1
    own_along: Vec2
    rule: Float
    robin: Float  # at least the most that the coefficient is on it, in the frame

    @ti.func
    def nearest(self, point: Static) -> Value:
        return min(max((point - self.start).dot(self.along) * self.over_squared, 0.0), 1.0)

    @ti.func
    def for_formulas(self, share: Value) -> Value:
        return self.own_start + share * self.own_along

    @ti.func
    def just_inside(self, share: Value) -> Value:
        """A point for a walk to stand on, and the unit normal that points into the domain."""
        margin, normal = min(self.over_length * _MARGIN, 0.5), perpendicular(self.along) * self.over_length
        return self.start + (min(max(share, margin), 1 - margin) * self.along + normal * LIFT), normal


@ti.dataclass
class ClosestPoint:
    """The query for the nearest segment."""

    point: Vec2

    @ti.func
    def bounds(self, node: Static) -> Value:
        """An unbroken line from one end of the axis to the other passes within the radius of every point on it."""
        _, _, distance = node.seen_from(self.point)
        return distance - node.radius, ti.select(node.length > 0, distance + node.radius, NOWHERE)

    @ti.func
    def measure(self, segment: Static) -> Value:
        return ((self.point - segment.start) - segment.nearest(self.point) * segment.along).norm()


@ti.dataclass
class ClosestSilhouette:
    """The nearest corner at which the boundary turns out of sight."""

    point: Vec2

    @ti.func
    def bounds(self, node: Static) -> Value:
        along, across, distance = node.seen_from(self.point)
        farthest = max(along, abs(node.length) - along) + node.radius
        edge_on = (node.slope >= 0) & (abs(across) - node.radius <= node.slope * farthest)
        return ti.select(edge_on, distance - node.radius, NOWHERE), NOWHERE

    @ti.func
    def measure(self, segment: Static) -> Value:
        way, corner = self.point - segment.start, (segment.before.x != 0) | (segment.before.y != 0)
        before, after = segment.before.cross(way), segment.along.cross(way)
        return ti.select(corner & (min(before, after) <= 0) & (max(before, after) >= 0), way.norm(), NOWHERE)


@ti.dataclass
class RobinRadius:
    """The widest star in which no wall's reflectance is negative. No wall has a coefficient above `robin`."""

    point: Vec2
    robin: Float

    @ti.func
    def bounds(self, node: Static) -> Value:
        along, across, distance = node.seen_from(self.point)
        farthest, slope = max(along, abs(node.length) - along) + node.radius, abs(node.slope)
        height = (abs(across) - node.radius - slope * farthest) / ti.sqrt(1 + slope * slope)
        return 0.999 * widest_star(distance - node.radius, max(height, LIFT), self.robin), NOWHERE

    @ti.func
    def measure(self, segment: Static) -> Value:
        way = self.point - segment.start
        distance = (way - segment.nearest(self.point) * segment.along).norm()
        height = segment.along.cross(way) * segment.over_length
        facing = (segment.robin > 0) & (height > -LIFT)
        return ti.select(facing, widest_star(distance, max(height, LIFT), max(segment.robin, 1e-9)), NOWHERE)


@ti.dataclass
class Ray:
    """The query for the first segment that a ray meets."""

    origin: Vec2
    direction: Vec2
    after: Float  # the distance that a hit must exceed
    entering_too: Int  # or else only leaving the domain counts

    @ti.func
    def bounds(self, node: Static) -> Value:
        way = node.start - self.origin
        side, ahead = self.direction.cross(way), self.direction.dot(way)
        far_side = side + abs(node.length) * self.direction.cross(node.axis)
        far_ahead = ahead + abs(node.length) * self.direction.dot(node.axis)
        short = max(min(side, far_side), -max(side, far_side), self.after - max(ahead, far_ahead))
        return ti.select(short <= node.radius, min(ahead, far_ahead) - node.radius, NOWHERE), NOWHERE

    @ti.func
    def crossing(self, segment: Static) -> Value:
        """How far along the ray, and where on the segment. Neighbours see the same vertex, so no ray slips by."""
        near, far = segment.start - self.origin, (segment.start + segment.along) - self.origin
        side, far_side = self.direction.cross(near), self.direction.cross(far)
        distance, share = NOWHERE, 0.0
        if ((side < 0) != (far_side < 0)) & ((side < 0) | self.entering_too):
            share, ahead = side / (side - far_side), self.direction.dot(near)
            ahead += share * (self.direction.dot(far) - ahead)
            distance = ti.select(ahead > self.after, ahead, NOWHERE)
        return distance, share

    @ti.func
    def measure(self, segment: Static) -> Value:
        return self.crossing(segment)[0]


class Segments(NamedTuple):
    """A walk's geometry. Another needs the same members, and primitives with `rule`, `robin` and three methods."""

    nodes: Array
    table: Array
    dirichlet: Any  # a tree for each kind of boundary
    neumann: Any

    dimensions, lift, Ball, Ray = 2, LIFT, Disc, Ray  # type: ignore[misc]

    @ti.func
    def node(self, at: Value) -> Value:
        x, y, axis_x, axis_y, length, radius, slope, first = [self.nodes[8 * at + k] for k in ti.static(range(8))]
        return Capsule((x, y), (axis_x, axis_y), length, radius, slope, int(first))

    @ti.func
    def primitive(self, at: Value) -> Value:
        row = [self.table[14 * at + k] for k in ti.static(range(14))]
        return Segment(row[:2], row[2:4], row[4], row[5], row[6:8], row[8:10], row[10:12], row[12], row[13])

    @ti.func
    def closest(self, tree: Static, point: Value, guess: Value) -> Value:
        """The distance, and the primitive or −1. A good guess at it halves the work."""
        query, any_there = ClosestPoint(point), tree.count > 0
        limit = ti.select(any_there, query.measure(self.primitive(max(guess, 0))), NOWHERE)
        return least(self, tree, query, limit, ti.select(any_there, guess, -1))

    @ti.func
    def silhouette(self, point: Value, limit: Value) -> Value:
        return least(self, self.neumann, ClosestSilhouette(point), limit, -1)[0]

    @ti.func
    def robin_radius(self, point: Value, limit: Value, robin: Value) -> Value:
        return least(self, self.neumann, RobinRadius(point, robin), limit, -1)[0]

    @ti.func
    def first_wall(self, ray: Value, limit: Value) -> Value:
        """How far along the ray, and the primitive or −1."""
        return least(self, self.neumann, ray, limit, -1)
