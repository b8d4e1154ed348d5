"""Searching a bounding volume hierarchy, whatever its volumes and primitives are.

Volumes only prune, and have slack, so they may use any arithmetic. Primitives are measured exactly and ties go to the
first, so an answer is the one that trying every primitive would give.
"""

import taichi as ti

from simloupe.kernels.annotations import Int, Static, Value
from simloupe.kernels.tiers import FAST

NOWHERE = 1e9


@ti.dataclass
class Tree:
    """Its place in a geometry's tables. Node k has children 2k and 2k + 1, and the last hold two primitives each."""

    first_node: Int
    nodes: Int
    first: Int  # of its primitives
    count: Int


@ti.func
def _put_off(node: Value, trail: Value) -> Value:
    """The latest sibling that was left for later, or 0, and its trail."""
    up = ti.math.popcnt((trail & -trail) - 1) & 31
    return ti.select(trail > 0, (node >> up) ^ 1, 0), (trail >> up) ^ 1


@ti.func
def least(geometry: Static, tree: Static, query: Static, limit: Value, holder: Value) -> Value:
    """The least `query.measure(primitive)` and its primitive, or else `limit` and its holder.

    `query.bounds(node)` gives what the least in a node is at least and at most. Bits of `trail` stand in for a stack.
    """
    best, found, reach = limit, holder, limit
    node, trail = min(tree.count, 1), 0
    while node > 0:
        while (node > 0) & (2 * node < tree.nodes):  # a loop of its own, so that a card's threads reach leaves together
            left, left_at_most = FAST.inlined(query.bounds)(geometry.node(tree.first_node + 2 * node))
            right, right_at_most = FAST.inlined(query.bounds)(geometry.node(tree.first_node + 2 * node + 1))
            reach = min(reach, left_at_most, right_at_most)
            descending = min(left, right) <= reach
            other, rest = _put_off(node, trail)
            node = ti.select(descending, 2 * node + ti.select(right < left, 1, 0), other)
            trail = ti.select(descending, 2 * trail + ti.select(max(left, right) <= reach, 1, 0), rest)
        if node > 0:
            first = geometry.node(tree.first_node + node).first
            for child in range(2):
                at = tree.first + min(first + child, tree.count - 1)
                measured = query.measure(geometry.primitive(at))
                if (measured < best) | ((measured == best) & (at < found)):
                    best, found = measured, at
            reach = min(reach, best)
            node, trail = _put_off(node, trail)
    return best, found


@ti.func
def total(geometry: Static, tree: Static, query: Static) -> Value:
    """The sum of `query.count(primitive)` over the leaves that `query.touches`. They must be packed to the left."""
    found, node = 0, min(tree.count, 1)
    while node > 0:
        touched = FAST.inlined(query.touches)(geometry.node(tree.first_node + node))
        if touched & (2 * node < tree.nodes):
            node *= 2
        else:
            if touched:
                for at in range(2 * node - tree.nodes, min(2 * node - tree.nodes + 2, tree.count)):
                    found += query.count(geometry.primitive(tree.first + at))
            node += 1
            node >>= ti.math.popcnt((node & -node) - 1)
            node = ti.select(node == 1, 0, node)
    return found
