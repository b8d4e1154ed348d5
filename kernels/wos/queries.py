"""Closest points, silhouettes and rays, through a tree of capsules.

Capsules only prune, and have slack, so they may use any arithmetic. Segments are measured exactly and ties go to the
first, so an answer is the one that trying every segment would give.
"""

from types import SimpleNamespace
from typing import Any

import taichi as ti

from simloupe.kernels.annotations import Static, Value, func, traced
from simloupe.kernels.tiers import EXACT, FAST
from simloupe.kernels.values import element, held

NOWHERE = 1e9
# "length" is negated if the run is not one unbroken line. "slope" is negative if no corner in it can be a silhouette.
NODE = ("x", "y", "ux", "uy", "length", "radius", "slope", "first")
# After the segment in the frame come the one before it, if they make such a corner, and its place for formulas.
SEGMENT = (
    *("x", "y", "dx", "dy", "over_squared", "over_length", "before_x", "before_y"),
    *("own_x", "own_y", "own_dx", "own_dy", "rule"),
)


def _row(table: Any, names: tuple[str, ...], at: Value) -> SimpleNamespace:
    """Only the columns that are used get loaded."""
    first = held(at * len(names))
    return SimpleNamespace(**{name: element(table, first + k) for k, name in enumerate(names)})


@traced
def _first_segment(nodes: Any, at: Value) -> Value:
    return ti.cast(_row(nodes, NODE, at).first, ti.i32)


@traced
def column(segments: Any, at: Value, name: str) -> Value:
    return held(getattr(_row(segments, SEGMENT, at), name))


@traced
def cross(ax: Value, ay: Value, bx: Value, by: Value) -> Value:
    return held(EXACT.mul(ax, by) - EXACT.mul(ay, bx))


@traced
def length(x: Value, y: Value) -> Value:
    x, y = held(x), held(y)
    return held(ti.sqrt(EXACT.dot((x, y), (x, y))))


def _seen_from(node: SimpleNamespace, x: Value, y: Value) -> tuple[Value, Value, Value]:
    """A point's place along a capsule's axis and across it, and its distance from the axis."""
    rx, ry = held(x - node.x), held(y - node.y)
    along, across = held(node.ux * rx + node.uy * ry), held(node.ux * ry - node.uy * rx)
    beyond = held(ti.max(-along, along - ti.abs(node.length), 0.0))
    return along, across, held(FAST.sqrt(beyond * beyond + across * across))


@traced
def _distance_bounds(nodes: Any, at: Value, query: Any) -> tuple[Value, Value]:
    """An unbroken line from one end of the axis to the other passes within the radius of every point on it."""
    node = _row(nodes, NODE, at)
    distance = _seen_from(node, *query)[2]
    return distance - node.radius, ti.select(node.length > 0, distance + node.radius, NOWHERE)


@traced
def share_nearest(segments: Any, at: Value, x: Value, y: Value) -> Value:
    one = _row(segments, SEGMENT, at)
    share = EXACT.mul(EXACT.dot((x - one.x, y - one.y), (one.dx, one.dy)), one.over_squared)
    return held(ti.min(ti.max(share, 0.0), 1.0))


@traced
def _distance(segments: Any, at: Value, query: Any) -> Value:
    (x, y), one = query, _row(segments, SEGMENT, at)
    share = share_nearest(segments, at, x, y)
    return length((x - one.x) - EXACT.mul(share, one.dx), (y - one.y) - EXACT.mul(share, one.dy))


@traced
def _silhouette_bounds(nodes: Any, at: Value, query: Any) -> tuple[Value, Value]:
    node = _row(nodes, NODE, at)
    along, across, distance = _seen_from(node, *query)
    farthest = ti.max(along, ti.abs(node.length) - along) + node.radius
    edge_on = (node.slope >= 0) & (ti.abs(across) - node.radius <= node.slope * farthest)
    return ti.select(edge_on, distance - node.radius, NOWHERE), NOWHERE


@traced
def _silhouette(segments: Any, at: Value, query: Any) -> Value:
    one = _row(segments, SEGMENT, at)
    rx, ry = held(query[0] - one.x), held(query[1] - one.y)
    before, after = cross(one.before_x, one.before_y, rx, ry), cross(one.dx, one.dy, rx, ry)
    corner = (one.before_x != 0) | (one.before_y != 0)
    return ti.select(corner & (ti.min(before, after) <= 0) & (ti.max(before, after) >= 0), length(rx, ry), NOWHERE)


@traced
def _ray_bounds(nodes: Any, at: Value, query: Any) -> tuple[Value, Value]:
    (x, y, dx, dy, after, _), node = query, _row(nodes, NODE, at)
    rx, ry = held(node.x - x), held(node.y - y)
    side, ahead = held(dx * ry - dy * rx), held(dx * rx + dy * ry)
    far_side = held(side + ti.abs(node.length) * (dx * node.uy - dy * node.ux))
    far_ahead = held(ahead + ti.abs(node.length) * (dx * node.ux + dy * node.uy))
    short = ti.max(ti.min(side, far_side), -ti.max(side, far_side), after - ti.max(ahead, far_ahead))
    return ti.select(short <= node.radius, ti.min(ahead, far_ahead) - node.radius, NOWHERE), NOWHERE


@func
def crossing(segments: Static, at: Value, query: Static) -> Value:
    """How far along the ray and along the segment they cross. Neighbours see the same vertex, so no ray slips by."""
    x, y, dx, dy, after, entering_too = ti.static(query)
    ax, ay = column(segments, at, "x"), column(segments, at, "y")
    bx, by = (ax + column(segments, at, "dx")) - x, (ay + column(segments, at, "dy")) - y
    ax, ay = ax - x, ay - y
    side, far_side = cross(dx, dy, ax, ay), cross(dx, dy, bx, by)
    distance, share = NOWHERE, 0.0
    if ((side < 0) != (far_side < 0)) & ((side < 0) | entering_too):
        share = EXACT.div(side, side - far_side)
        ahead = EXACT.dot((dx, dy), (ax, ay))
        ahead += EXACT.mul(share, EXACT.dot((dx, dy), (bx, by)) - ahead)
        distance = ti.select(ahead > after, ahead, NOWHERE)
    return distance, share


@func
def _hit(segments: Static, at: Value, query: Static) -> Value:
    distance, _ = crossing(segments, at, query)
    return distance


@traced
def _put_off(node: Value, trail: Value) -> tuple[Value, Value]:
    """The latest sibling that was left for later, or 0, and its trail."""
    up = held(ti.math.popcnt((trail & -trail) - 1) & 31)
    return held(ti.select(trail > 0, (node >> up) ^ 1, 0)), held((trail >> up) ^ 1)


@func
def _least(bounds: Static, measure: Static, tree: Static, query: Static, limit: Value, holder: Value) -> Value:
    """The least measure and its segment, or else `limit` and its holder. Bits of `trail` stand in for a stack."""
    nodes, segments, first_node, leaves, first_segment, count = ti.static(tree)
    best, found, reach = limit, holder, limit
    node, trail = ti.min(count, 1), 0
    while node > 0:
        while (node > 0) & (2 * node < leaves):  # a loop of its own, so that a card's threads reach leaves together
            left, left_at_most = bounds(nodes, first_node + 2 * node, query)
            right, right_at_most = bounds(nodes, first_node + 2 * node + 1, query)
            reach = ti.min(reach, left_at_most, right_at_most)
            descending = ti.min(left, right) <= reach
            other, rest = _put_off(node, trail)
            node = ti.select(descending, 2 * node + ti.select(right < left, 1, 0), other)
            trail = ti.select(descending, 2 * trail + ti.select(ti.max(left, right) <= reach, 1, 0), rest)
        if node > 0:
            first = _first_segment(nodes, first_node + node)
            for child in range(2):
                at = first_segment + ti.min(first + child, count - 1)
                measured = measure(segments, at, query)
                if (measured < best) | ((measured == best) & (at < found)):
                    best, found = measured, at
            reach = ti.min(reach, best)
            node, trail = _put_off(node, trail)
    return best, found


@traced
def closest(tree: Any, x: Value, y: Value, guess: Value) -> Value:
    """A tree is its nodes and segments, and four numbers that place it among them. A good guess halves the work."""
    _, segments, *_, count = tree
    limit = ti.select(count > 0, _distance(segments, ti.max(guess, 0), (x, y)), NOWHERE)
    return _least(_distance_bounds, _distance, tree, (x, y), limit, ti.select(count > 0, guess, -1))


@traced
def silhouette(tree: Any, x: Value, y: Value, limit: Value) -> Value:
    """The nearest corner at which the boundary turns out of sight."""
    return _least(_silhouette_bounds, _silhouette, tree, (x, y), limit, -1)


@traced
def first_hit(tree: Any, ray: Any, limit: Value) -> Value:
    """A ray is x, y, a unit direction, the distance that a hit must exceed, and whether entering the domain counts."""
    return _least(_ray_bounds, _hit, tree, ray, limit, -1)
