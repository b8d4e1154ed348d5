"""Gravity by Barnes and Hut's method, with quadrupoles.

GROUP neighbours along the curve walk the octree together: a warp on a card, one thread's vector lanes on the CPU. They
open a node if any of them is within its reach. So all take one path, with no stack, and both back ends sum the same
terms in the same order.
"""

import taichi as ti

from simloupe.kernels import device
from simloupe.kernels.annotations import Array, Double, Int, Static, Value, func, traced
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.control import assign
from simloupe.kernels.launch import Kernel
from simloupe.kernels.nbody.direct import ACCELERATION, PLANES
from simloupe.kernels.nbody.octree import (
    CENTRE,
    CHILD,
    END,
    FIRST,
    LINKS,
    NEXT,
    NUMBERS,
    REACH,
    SPREAD,
    TRACE,
    WEIGHT,
    Octree,
)
from simloupe.kernels.threads import LaunchShape
from simloupe.kernels.tiers import Tier
from simloupe.kernels.values import each, element, filled, held, triple, type_of

GROUP = 32
TERMS_FOR_A_BODY = 2000  # roughly, at the usual theta
_WARP, _VECTOR = LaunchShape(1, 128), LaunchShape(16, 4)
_SUMS, _ROWS = 3, 8


@traced
def _inverse_root(tier: Tier, square: Value) -> Value:
    """1/√square, or 0 for 0: a body does not pull itself."""
    square = held(square)
    if tier.exact and type_of(square) == ti.f32:
        # Three of Newton's steps from a guess made of its bits. Exact division is several times slower on a card.
        inverse = each(lambda lane: ti.bit_cast(0x5F375A86 - (ti.bit_cast(lane, ti.i32) >> 1), ti.f32), square)
        half = held(tier.mul(square, 0.5))
        for _ in range(3):
            inverse = held(tier.mul(inverse, 1.5 - tier.mul(tier.mul(half, inverse), inverse)))
    elif tier.exact or not device.current().is_cuda:
        inverse = tier.div(1, ti.sqrt(square))
    else:
        inverse = ti.rsqrt(square)
    return held(ti.select(square > 0, inverse, 0.0))


@func
def _pull_of_body(tier: Static, apart: Static, mass: Value, softening2: Value) -> Value:
    inverse = _inverse_root(tier, tier.dot(apart, apart, softening2))
    depth = tier.mul(inverse, mass)
    pull = tier.mul(depth, tier.mul(inverse, inverse))
    return tier.mul(pull, apart[0]), tier.mul(pull, apart[1]), tier.mul(pull, apart[2]), depth


@func
def _pull_of_node(tier: Static, apart: Static, nodes: Static, at: Value, softening2: Value) -> Value:
    """The softened potential to second order. Unit vectors keep its high powers within float32's range."""
    xx, xy, xz, yy, yz, zz = [nodes[at + SPREAD + pair] for pair in ti.static(range(6))]
    trace, inverse = nodes[at + TRACE], _inverse_root(tier, tier.dot(apart, apart) + softening2)
    towards = [tier.mul(apart[axis], inverse) for axis in ti.static(range(3))]
    bent = [tier.dot(towards, (xx, xy, xz)), tier.dot(towards, (xy, yy, yz)), tier.dot(towards, (xz, yz, zz))]
    along, inverse2 = tier.dot(towards, bent), tier.mul(inverse, inverse)
    depth = tier.mul(inverse, nodes[at + WEIGHT])
    pull = tier.mul(depth, inverse)
    tide = tier.mul(pull, inverse2)
    radial = pull + tier.mul(tide, tier.mul(along, 2.5) - trace)
    x, y, z = [tier.mul(radial, towards[axis]) - tier.mul(tide, bent[axis]) for axis in ti.static(range(3))]
    return x, y, z, depth + tier.mul(tier.mul(depth, inverse2), tier.mul(along, 0.5) - tier.mul(trace, 1 / 3))


@traced
def _row(desk: Value, first: Value, row: int, lanes: int) -> list[Value]:
    return [element(desk, first + (row * lanes + lane)) for lane in range(lanes)]


@traced
def _apart(desk: Value, first: Value, lanes: int, source: Value) -> list[Value]:
    """From the desk's bodies to a source."""
    source = held(source)
    places = [ti.Vector(_row(desk, first, axis, lanes)) for axis in range(3)]
    return [held(element(source, axis) - place) for axis, place in enumerate(places)]


@traced
def _add(desk: Value, first: Value, lanes: int, terms: list[Value]) -> None:
    rows = [_row(desk, first, _SUMS + axis, lanes) for axis in range(4)]
    totals = [held(ti.Vector(row) + term) for row, term in zip(rows, terms, strict=True)]
    for row, total in zip(rows, totals, strict=True):
        for lane, cell in enumerate(row):
            assign(cell, element(total, lane))


@func
def _walk(tier: Static, lanes: Static, desk: Static, first: Value, tree: Static, softening2: Value) -> None:
    """One thread's bodies lie on its desk, in batches of `lanes`. A batch is rows of x, y, z and then the four sums."""
    points, links, nodes = ti.static(tree)
    batches = ti.static(1 if lanes == 1 else GROUP // lanes)
    node = 0
    while True:
        at, link = node * NUMBERS, node * LINKS
        centre, reach, near = triple(nodes, at + CENTRE), nodes[at + REACH], 0
        node = links[link + NEXT]
        for batch in range(batches):
            apart = _apart(desk, first + batch * _ROWS * lanes, lanes, centre)
            near += ti.select(tier.dot(apart, apart) < reach, 1, 0).sum()
        if ti.static(lanes == 1):
            near = ti.simt.warp.any_nonzero(ti.u32(0xFFFFFFFF), near)
        if near == 0:
            for batch in range(batches):
                apart = _apart(desk, first + batch * _ROWS * lanes, lanes, centre)
                x, y, z, depth = _pull_of_node(tier, apart, nodes, at, softening2)
                _add(desk, first + batch * _ROWS * lanes, lanes, [x, y, z, depth])
        elif links[link + CHILD]:
            node = links[link + CHILD]
        else:
            for other in range(links[link + FIRST], links[link + END]):
                place, mass = triple(points, 4 * other), points[4 * other + 3]
                for batch in range(batches):
                    apart = _apart(desk, first + batch * _ROWS * lanes, lanes, place)
                    x, y, z, depth = _pull_of_body(tier, apart, mass, softening2)
                    _add(desk, first + batch * _ROWS * lanes, lanes, [x, y, z, depth])
        if node == 0:
            break


@Kernel
def walk(
    tier: Static,
    shape: Static,
    points: Array,
    links: Array,
    nodes: Array,
    order: Array,
    desks: Array,
    state: Array,
    bodies: Int,
    first_group: Int,
    groups: Int,
    softening_squared: Double,
) -> None:
    """On a card a desk is registers. On the CPU it is memory: only then does LLVM keep each row in a vector."""
    ti.loop_config(block_dim=shape.block)
    for thread in range(groups * GROUP if ti.static(shape.lanes == 1) else groups):
        softening2 = ti.cast(softening_squared, type_of(points[0]))
        if ti.static(shape.lanes == 1):
            place = ti.min(first_group * GROUP + thread, bodies - 1)
            desk = filled(_ROWS, ti.cast(0, type_of(points[0])))
            for axis in ti.static(range(3)):
                desk[axis] = points[4 * place + axis]
            _walk(tier, 1, desk, 0, (points, links, nodes), softening2)
            for axis in ti.static(range(4)):
                state[(ACCELERATION + axis) * bodies + order[place]] = desk[_SUMS + axis]
        else:
            start, first = (first_group + thread) * GROUP, thread * (_ROWS * GROUP)
            for member, row in ti.ndrange(GROUP, _ROWS):
                given = points[4 * ti.min(start + member, bodies - 1) + row % 4]
                desks[_cell(first, member, row, shape.lanes)] = ti.select(row < _SUMS, given, 0.0)
            _walk(tier, shape.lanes, desks, first, (points, links, nodes), softening2)
            for member, axis in ti.ndrange(ti.min(GROUP, bodies - start), 4):
                total = desks[_cell(first, member, _SUMS + axis, shape.lanes)]
                state[(ACCELERATION + axis) * bodies + order[start + member]] = total


@func
def _cell(first: Value, member: Value, row: Value, lanes: Static) -> Value:
    return first + (member // lanes * _ROWS + row) * lanes + member % lanes


class TreePass:
    """Fills the same planes as `ForcePass`: `build`, and then `walk` for all of the groups."""

    def __init__(self, state: DeviceArray, softening2: float, theta: float) -> None:
        self._state, self._bodies, self._softening2 = state, state.size // PLANES, softening2
        self._octree = Octree(state, theta)
        self.build = self._octree.build
        self.groups = -(-self._bodies // GROUP)
        self._desks = DeviceArray(1 if device.current().is_cuda else _ROWS * GROUP * self.groups, state.dtype)

    def walk(self, tier: Tier, first: int, end: int) -> None:
        tree, shape = self._octree, _WARP if device.current().is_cuda else _VECTOR
        arrays = (tree.points, tree.links, tree.nodes, tree.order, self._desks, self._state)
        walk(tier, shape, *arrays, self._bodies, first, end - first, self._softening2)
