"""The geometry of a closed mesh: triangles in space, in trees of turned boxes. `Triangles` is all that a walk asks."""

from typing import Any, NamedTuple

import taichi as ti

from simloupe.kernels.annotations import Array, Float, Int, Static, Value, Vec3
from simloupe.kernels.geometry.bvh import NOWHERE, least
from simloupe.kernels.geometry.simplices import Nearest, box_at, corners_at, pierced, squared_gap, way_to, way_to_side
from simloupe.kernels.lanes import load
from simloupe.kernels.wos.spheres import Sphere, frame_about
from simloupe.kernels.wos.walls import widest_star

LIFT = 2.0**-20  # how far inside a wall a walk stands, so that rounding cannot put it outside
NODE, PRIMITIVE = 16, 32  # numbers in a row of each table
_MARGIN = 8 * LIFT  # and how far from the triangle's sides
_Rows: Any = ti.types.matrix(3, 3, ti.f32)


@ti.dataclass
class Triangle:
    """A piece of the boundary. Its normal points into the domain. A place on it is a share for each corner."""

    corners: _Rows
    normal: Vec3
    beyond: _Rows  # for each side that can be a silhouette, the next triangle's normal; or zeros
    own: _Rows  # a corner and two sides as the user gave them, so that `x == 1` holds all over a face at 1
    rule: Float
    robin: Float  # at least the most that the coefficient is on it, in the frame

    @ti.func
    def nearest(self, point: Static) -> Value:
        near = point + way_to(self, point)
        a, b, c = self.corners[0, :] - near, self.corners[1, :] - near, self.corners[2, :] - near
        shares = ti.max(ti.Matrix.rows([b.cross(c), c.cross(a), a.cross(b)]) @ self.normal, 1e-20)
        return shares / shares.sum()

    @ti.func
    def for_formulas(self, shares: Value) -> Value:
        return self.own[0, :] + (shares.y * self.own[1, :] + shares.z * self.own[2, :])

    @ti.func
    def just_inside(self, shares: Value) -> Value:
        """A point for a walk to stand on, and the unit normal that points into the domain."""
        u, v = self.corners[1, :] - self.corners[0, :], self.corners[2, :] - self.corners[0, :]
        over_heights = Vec3((v - u).norm(), v.norm(), u.norm()) / u.cross(v).dot(self.normal)
        clear = ti.max(shares, ti.min(over_heights * _MARGIN, 1.0))
        clear /= clear.sum()
        return self.corners[0, :] + ((clear.y * u + clear.z * v) + self.normal * LIFT), self.normal


@ti.func
def _least_height(box: Static, point: Value, slope: Value) -> Value:
    """Along the box's first axis, from any plane that passes through the box and leans by no more than that."""
    seen = abs(box.axes @ (point - box.centre))
    return seen.x - box.half.x - slope * (seen.yz + box.half.yz).norm()


@ti.dataclass
class ClosestSilhouette:
    """The nearest edge at which the boundary turns out of sight. It measures squared distances."""

    point: Vec3

    @ti.func
    def bounds(self, box: Static) -> Value:
        edge_on = (box.slope >= 0) & (_least_height(box, self.point, box.slope) <= 0)
        return ti.select(edge_on, squared_gap(box, self.point), NOWHERE), NOWHERE

    @ti.func
    def measure(self, triangle: Static) -> Value:
        found = NOWHERE
        for side in ti.static(range(3)):
            start, beyond = triangle.corners[side, :] - self.point, triangle.beyond[side, :]
            here, there = triangle.normal.dot(start), beyond.dot(start)
            if (beyond != 0).any() & (min(here, there) <= 0) & (max(here, there) >= 0):
                along = triangle.corners[(side + 1) % 3, :] - triangle.corners[side, :]
                found = min(found, way_to_side(start, along).norm_sqr())
        return found


@ti.dataclass
class RobinRadius:
    """The widest star in which no wall's reflectance is negative. No wall has a coefficient above `robin`."""

    point: Vec3
    robin: Float

    @ti.func
    def bounds(self, box: Static) -> Value:
        slope = abs(box.slope)
        height = _least_height(box, self.point, slope) / ti.sqrt(1 + slope * slope)
        return 0.999 * widest_star(ti.sqrt(squared_gap(box, self.point)), max(height, LIFT), self.robin), NOWHERE

    @ti.func
    def measure(self, triangle: Static) -> Value:
        distance, height = way_to(triangle, self.point).norm(), triangle.normal.dot(self.point - triangle.corners[0, :])
        facing = (triangle.robin > 0) & (height > -LIFT)
        return ti.select(facing, widest_star(distance, max(height, LIFT), max(triangle.robin, 1e-9)), NOWHERE)


@ti.dataclass
class Ray:
    """The query for the first triangle that a ray meets."""

    origin: Vec3
    direction: Vec3
    after: Float  # the distance that a hit must exceed
    entering_too: Int  # or else only leaving the domain counts

    @ti.func
    def bounds(self, box: Static) -> Value:
        start, way = box.axes @ (self.origin - box.centre), box.axes @ self.direction
        rate = 1 / ti.select(abs(way) < 1e-12, 1e-12, way)
        middle, reach = -start * rate, box.half * abs(rate)
        near, far = (middle - reach).max(), (middle + reach).min()
        return ti.select((max(near, self.after) <= far) & (box.half.x >= 0), near, NOWHERE), NOWHERE

    @ti.func
    def crossing(self, triangle: Static) -> Value:
        """How far along the ray, and where on the triangle."""
        seen = (triangle.corners - ti.Matrix.rows([self.origin] * 3)) @ frame_about(self.direction).transpose()
        sense, shares = pierced(seen)
        ahead = shares.dot(seen[:, 2])
        met = ((sense < 0) | ((sense > 0) & self.entering_too)) & (ahead > self.after)
        return ti.select(met, ahead, NOWHERE), shares

    @ti.func
    def measure(self, triangle: Static) -> Value:
        return self.crossing(triangle)[0]


class Triangles(NamedTuple):
    """A walk's geometry, with the members of `Segments`."""

    nodes: Array
    table: Array
    dirichlet: Any  # a tree for each kind of boundary
    neumann: Any

    dimensions, lift, Ball, Ray = 3, LIFT, Sphere, Ray  # type: ignore[misc]

    @ti.func
    def node(self, at: Value) -> Value:
        """`slope` is the tangent of the most that a normal leans from the box's; negated if it has no silhouette."""
        box = box_at(self.nodes, NODE * at, int(self.nodes[NODE * at + 13]), 3)
        return ti.Struct(
            centre=box.centre, axes=box.axes, half=box.half, first=box.first, slope=self.nodes[NODE * at + 12]
        )

    @ti.func
    def primitive(self, at: Value) -> Value:
        first = PRIMITIVE * at
        corners, beyond, own = [corners_at(self.table, first + offset, 3) for offset in ti.static((0, 12, 21))]
        return Triangle(
            corners, load(self.table, first + 9, 3), beyond, own, self.table[first + 30], self.table[first + 31]
        )

    @ti.func
    def closest(self, tree: Static, point: Value, guess: Value) -> Value:
        """The distance, and the primitive or −1. A good guess at it halves the work."""
        any_there = tree.count > 0
        limit = ti.select(any_there, Nearest(point).measure(self.primitive(max(guess, 0))), NOWHERE)
        squared, found = least(self, tree, Nearest(point), limit, ti.select(any_there, guess, -1))
        return ti.select(any_there, ti.sqrt(squared), NOWHERE), found

    @ti.func
    def silhouette(self, point: Value, limit: Value) -> Value:
        squared, found = least(self, self.neumann, ClosestSilhouette(point), limit * limit, -1)
        return ti.select(found < 0, limit, ti.sqrt(squared))

    @ti.func
    def robin_radius(self, point: Value, limit: Value, robin: Value) -> Value:
        return least(self, self.neumann, RobinRadius(point, robin), limit, -1)[0]

    @ti.func
    def first_wall(self, ray: Value, limit: Value) -> Value:
        """How far along the ray, and the primitive or −1."""
        return least(self, self.neumann, ray, limit, -1)
