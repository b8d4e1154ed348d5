"""Gravity by Barnes and Hut's method, with quadrupoles.

GROUP neighbours along the curve walk the octree together: a warp on a card, one thread's vector lanes on the CPU. They
open a node if any of them is within its reach. So all take one path, with no stack, and both back ends sum the same
terms in the same order.

A thread holds its targets in batches of lanes. A batch is rows of x, y, z and then the four sums.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import taichi as ti
from numpy.typing import NDArray

from simloupe.kernels.annotations import Array, Static, Value
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.device import on_cuda
from simloupe.kernels.internals import type_of
from simloupe.kernels.lanes import filled, load, reinterpreted, store
from simloupe.kernels.launch import costing
from simloupe.kernels.nbody import octree
from simloupe.kernels.nbody.state import ACCELERATION, MASS, PLANES, POSITION, ForceSlice
from simloupe.kernels.threads import LaunchShape, shape_for
from simloupe.kernels.tiers import Tier, is_exact

GROUP = 32
TERMS_FOR_A_BODY = 2000  # roughly, at the usual theta
_SUMS, _ROWS = 3, 8


@ti.func
def _inverse_root(square: Value) -> Value:
    """1/√square, or 0 for 0: a body does not pull itself."""
    inverse = square
    if ti.static(is_exact() and type_of(square) == ti.f32):
        # Three of Newton's steps from a guess made of its bits. Exact division is several times slower on a card.
        inverse = reinterpreted(0x5F375A86 - (reinterpreted(square, ti.i32) >> 1), ti.f32)
        for _ in ti.static(range(3)):
            inverse *= 1.5 - square * 0.5 * inverse * inverse
    else:
        inverse = ti.rsqrt(square)
    return ti.select(square > 0, inverse, 0.0)


@ti.func
def _pull_of_body(dx: Value, dy: Value, dz: Value, mass: Value, softening2: Value) -> Value:
    inverse = _inverse_root(softening2 + dx * dx + dy * dy + dz * dz)
    depth = inverse * mass
    pull = depth * (inverse * inverse)
    return pull * dx, pull * dy, pull * dz, depth


@ti.func
def _pull_of_node(dx: Value, dy: Value, dz: Value, nodes: Static, at: Value, softening2: Value) -> Value:
    """The softened potential to second order. A unit vector keeps its high powers within float32's range."""
    xx, xy, xz, yy, yz, zz = load(nodes, at + octree.SPREAD, 6)
    trace, inverse = nodes[at + octree.TRACE], _inverse_root(dx * dx + dy * dy + dz * dz + softening2)
    x, y, z = dx * inverse, dy * inverse, dz * inverse
    bent_x, bent_y, bent_z = x * xx + y * xy + z * xz, x * xy + y * yy + z * yz, x * xz + y * yz + z * zz
    along, inverse2 = x * bent_x + y * bent_y + z * bent_z, inverse * inverse
    depth = inverse * nodes[at + octree.WEIGHT]
    tide = depth * inverse * inverse2
    radial = depth * inverse + tide * (along * 2.5 - trace)
    depth += depth * inverse2 * (along * 0.5 - trace * (1 / 3))
    return radial * x - tide * bent_x, radial * y - tide * bent_y, radial * z - tide * bent_z, depth


@ti.func
def _apart(targets: Static, batch: Value, lanes: Static, source: Value) -> Value:
    return [source[axis] - load(targets, batch + axis * lanes, lanes) for axis in ti.static(range(3))]


@ti.func
def _add(targets: Static, batch: Value, lanes: Static, terms: Static) -> None:
    sums = [load(targets, batch + (_SUMS + row) * lanes, lanes) + terms[row] for row in ti.static(range(4))]
    for row in ti.static(range(4)):
        store(targets, batch + (_SUMS + row) * lanes, sums[row])


@ti.func
def _walk(lanes: Static, targets: Static, first: Value, tree: Static, softening2: Value) -> None:
    points, links, nodes = ti.static(tree)
    batches, size = ti.static(1 if on_cuda() else GROUP // lanes, _ROWS * lanes)
    node = 0
    while True:
        at, link = node * octree.NUMBERS, node * octree.LINKS
        centre, reach, near = load(nodes, at + octree.CENTRE, 3), nodes[at + octree.REACH], 0
        node = links[link + octree.NEXT]
        for batch in range(batches):
            dx, dy, dz = _apart(targets, first + batch * size, lanes, centre)
            near += ti.select(dx * dx + dy * dy + dz * dz < reach, 1, 0).sum()
        if ti.static(on_cuda()):
            near = ti.simt.warp.any_nonzero(ti.u32(0xFFFFFFFF), near)
        if near == 0:
            for batch in range(batches):
                dx, dy, dz = _apart(targets, first + batch * size, lanes, centre)
                _add(targets, first + batch * size, lanes, _pull_of_node(dx, dy, dz, nodes, at, softening2))
        elif links[link + octree.CHILD]:
            node = links[link + octree.CHILD]
        else:
            for other in range(links[link + octree.FIRST], links[link + octree.END]):
                source = load(points, 4 * other, 4)
                for batch in range(batches):
                    dx, dy, dz = _apart(targets, first + batch * size, lanes, source)
                    _add(targets, first + batch * size, lanes, _pull_of_body(dx, dy, dz, source.w, softening2))
        if node == 0:
            break


def _walk_cost(state: DeviceArray, share: Mapping[str, int]) -> tuple[float, float]:
    """Nothing records the nodes that a group opens, so this is only each body's place and sums."""
    return 0, (7 * state.dtype.itemsize + 4) * (min(GROUP * share["end"], share["bodies"]) - GROUP * share["first"])


@costing(_walk_cost)
@ti.kernel
def walk(
    shape: Static,
    points: Array,
    links: Array,
    nodes: Array,
    order: Array,
    scratch: Array,
    state: Array,
    share: ForceSlice,
) -> None:
    """On a card the targets are in registers. On the CPU they are in memory: only then does LLVM vectorise a row."""
    ti.loop_config(block_dim=shape.block)
    for thread in range((share.end - share.first) * ti.static(GROUP if on_cuda() else 1)):
        bodies, softening2 = share.bodies, ti.cast(share.softening2, type_of(points[0]))
        if ti.static(on_cuda()):
            place = ti.min(share.first * GROUP + thread, bodies - 1)
            target = filled(_ROWS, type_of(points[0])(0.0))
            target[:3] = load(points, 4 * place, 3)
            _walk(1, target, 0, (points, links, nodes), softening2)
            store(state, ACCELERATION * bodies + order[place], target[_SUMS : _SUMS + 4], bodies)
        else:
            start, first = (share.first + thread) * GROUP, thread * (_ROWS * GROUP)
            for member, row in ti.ndrange(GROUP, _ROWS):
                given = points[4 * ti.min(start + member, bodies - 1) + row % 4]
                scratch[first + _cell(member, row, shape.lanes)] = ti.select(row < _SUMS, given, 0.0)
            _walk(shape.lanes, scratch, first, (points, links, nodes), softening2)
            for member, axis in ti.ndrange(ti.min(GROUP, bodies - start), 4):
                total = scratch[first + _cell(member, _SUMS + axis, shape.lanes)]
                state[(ACCELERATION + axis) * bodies + order[start + member]] = total


@ti.func
def _cell(member: Value, row: Value, lanes: Static) -> Value:
    return (member // lanes * _ROWS + row) * lanes + member % lanes


class TreePass:
    """Fills the same planes as `ForcePass`: `build`, and then `walk` for all of the groups."""

    def __init__(self, state: DeviceArray, softening2: float, theta: float) -> None:
        self._state, self._bodies, self._softening2 = state, state.size // PLANES, softening2
        self._octree = octree.Octree(state, theta)
        self.build = self._octree.build
        self.groups = -(-self._bodies // GROUP)
        self._scratch = DeviceArray(1 if on_cuda() else _ROWS * GROUP * self.groups, state.dtype)

    def walk(self, tier: Tier, first: int, end: int) -> None:
        tree, shape = self._octree, shape_for(cuda=LaunchShape(1, 64), cpu=LaunchShape(16, 4))
        shape = shape._replace(lanes=1 << shape.lanes.bit_length() - 1)  # which must divide a group
        share = {"bodies": self._bodies, "first": first, "end": end, "softening2": self._softening2}
        tier.launch(walk, shape, tree.points, tree.links, tree.nodes, tree.order, self._scratch, self._state, share)


def rod_test(tier: Tier, real: np.dtype[Any], theta: float) -> tuple[NDArray[Any], ...]:
    """The positions, G·m and accelerations of a short rod at the origin, and of massless bodies far round it."""
    rod, shell = (
        np.outer((2, 3, 6), np.linspace(-4e-3, 4e-3, 2 * GROUP)),
        np.random.default_rng(0).normal(size=(3, 8 * GROUP)),
    )
    position = np.hstack([rod, shell / np.linalg.norm(shell, axis=0)]).astype(real)
    gm, bodies = np.repeat([1.0, 0.0], [2 * GROUP, 8 * GROUP]), 10 * GROUP
    state = DeviceArray(PLANES * bodies, real)
    state.write(position, POSITION * bodies)
    state.write(gm, MASS * bodies)
    solver = TreePass(state, 0.0, theta)
    solver.build()
    solver.walk(tier, 0, solver.groups)
    return position, gm, state.read(3 * bodies, ACCELERATION * bodies).reshape(3, bodies)
