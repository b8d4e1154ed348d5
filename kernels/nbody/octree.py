"""Building an octree: sort the bodies along a Morton curve, split ranges from the top, and sum moments from the bottom.

Threads race to number the nodes, but nothing depends on the numbers: children are linked in the curve's order. The
arithmetic is exact in both tiers, since it is a small part of a force pass.
"""

from itertools import pairwise

import numpy as np
import taichi as ti

from simloupe.kernels.annotations import Array, Float, Int, Static, Value
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.counting import tallying
from simloupe.kernels.internals import type_of
from simloupe.kernels.lanes import filled, gathered, lane_numbers, load, store
from simloupe.kernels.launch import Repeated, costing
from simloupe.kernels.nbody.state import PLANES, POSITION, SOURCE
from simloupe.kernels.sorting import RadixSort
from simloupe.kernels.tiers import EXACT

LEAF = 24  # the most bodies in a leaf
# A node's links. CHILD is 0 in a leaf. NEXT is the node that follows all of this one's, or 0 after the last.
CHILD, NEXT, FIRST, END, LINKS = range(5)
# A node's numbers: its centre of mass, the square of the distance within which it must be opened, its G·mass, its
# second moments about that centre (times 3, over its mass), half of their trace, and the sum of the squares of
# its bodies' shares of its mass.
CENTRE, REACH, WEIGHT, SPREAD, TRACE, GRAIN, NUMBERS = 0, 3, 4, 5, 11, 12, 16
PAIRS = ((0, 0), (0, 1), (0, 2), (1, 1), (1, 2), (2, 2))

_BITS = 21  # of a key, for each axis
_MOST_LEVELS = _BITS + 11  # bodies with equal keys are split into eighths
_SAMPLES, _STRAYS = 256, 3
_CELLS_ACROSS_SAMPLE = 1 << 15
_MIDDLE_CELL = 0xAAAAA  # a third of the way across a cell at every level, so that no boundary cuts a disk's plane
_SPREADING = (
    (32, 0x1F00000000FFFF),
    (16, 0x1F0000FF0000FF),
    (8, 0x100F00F00F00F00F),
    (4, 0x10C30C30C30C30C3),
    (2, 0x1249249249249249),
)
_SIDE2_OVER_NORM = 2.309  # for an even cube
_BLOCK = 128


@ti.func
def _sample(state: Static, bodies: Value, axis: Value, which: Value) -> Value:
    return state[(POSITION + axis) * bodies + ti.cast(ti.cast(which, ti.i64) * bodies // _SAMPLES, ti.i32)]


@costing(lambda state, bodies: (0, (3 * state.dtype.itemsize + 12) * bodies))
@ti.kernel
def _make_keys(state: Array, bodies: Int, bulk: Array, keys: Array, order: Array) -> None:
    """The grid is fitted to the bulk of a sample, so that an outlier cannot crowd all the rest into one cell.

    Bodies beyond the grid take the nearest cell. That costs no accuracy: a node's size comes from its bodies.
    """
    ti.loop_config(block_dim=_BLOCK)
    for at in range(3 * _SAMPLES):
        axis, own = at // _SAMPLES, at % _SAMPLES
        value, rank = _sample(state, bodies, axis, own), 0
        for other in range(_SAMPLES):
            rival = _sample(state, bodies, axis, other)
            rank += ti.select(other < own, rival <= value, rival < value)
        if rank == _STRAYS or rank == _SAMPLES - 1 - _STRAYS:
            bulk[ti.select(rank == _STRAYS, axis, 3 + axis)] = value

    ti.loop_config(block_dim=_BLOCK)
    for body in range(bodies):
        low, high = load(bulk, 0, 3), load(bulk, 3, 3)
        side = ti.max((high - low).max(), 1e-25)
        cells = (load(state, POSITION * bodies + body, 3, bodies) - low) * (_CELLS_ACROSS_SAMPLE / side)
        cells = ti.min(ti.max(cells, -_MIDDLE_CELL), (1 << _BITS) - 1 - _MIDDLE_CELL)
        bits = ti.cast(ti.floor(cells, ti.i32) + _MIDDLE_CELL & (1 << _BITS) - 1, ti.u64)
        for shift, mask in ti.static(_SPREADING):
            bits = (bits | bits << shift) & ti.u64(mask)
        keys[body], order[body] = bits[0] << 2 | bits[1] << 1 | bits[2], body


@costing(lambda state, bodies: (0, (8 * state.dtype.itemsize + 4) * bodies))
@ti.kernel
def _line_up(state: Array, bodies: Int, order: Array, points: Array, links: Array, levels: Array) -> None:
    """Copies (x, y, z, G·mass) into the curve's order, and plants the root."""
    ti.loop_config(block_dim=_BLOCK)
    for at in range(bodies):
        store(points, 4 * at, gathered(state, ti.Vector(SOURCE) * bodies + order[at]))
        if at == 0:
            links[NEXT], links[FIRST], links[END], levels[0], levels[1] = 0, 0, bodies, 0, 1


@ti.func
def _ends_of_octants(keys: Static, start: Value, stop: Value) -> Value:
    """At the first level where the keys differ or, if none does, of equal parts. The searches run side by side."""
    differing, shift = keys[start] ^ keys[stop - 1], 0
    while differing >> shift > 7:
        shift += 3
    low, high = filled(8, start), filled(8, stop)
    if differing == 0:
        low = ti.min(start + (stop - start + 7 >> 3) * (lane_numbers(8) + 1), stop)
    else:
        while (low < high).any():
            middle = low + high >> 1
            inside = (int(gathered(keys, ti.min(middle, stop - 1)) >> shift) & 7 <= lane_numbers(8)) & (low < high)
            low, high = ti.select(inside, middle + 1, low), ti.select(inside, high, middle)
    return low


@tallying(lambda levels, level: (0, 12 * int(np.ptp(levels.read(2, level)))))
@ti.kernel
def _split(keys: Array, links: Array, levels: Array, level: Int, room: Int) -> None:
    """`levels` holds the first node of each level. This one's children make up the next, unless there is no room."""
    levels[level + 2] = levels[level + 1]
    ti.loop_config(block_dim=_BLOCK)
    for node in range(levels[level], ti.select(levels[level + 1] <= room, levels[level + 1], 0)):
        start, stop = links[node * LINKS + FIRST], links[node * LINKS + END]
        eldest = 0
        if stop - start > LEAF:
            ends = _ends_of_octants(keys, start, stop)
            children = ti.select(ends > ti.types.vector(8, int)(start, ends[0:7]), 1, 0).sum()
            eldest = ti.atomic_add(levels[level + 2], children)
            child, after = eldest, links[node * LINKS + NEXT]
            for octant in ti.static(range(8)):
                if ends[octant] > start and eldest + children <= room:
                    links[child * LINKS + NEXT] = ti.select(ends[octant] < stop, child + 1, after)
                    links[child * LINKS + FIRST], links[child * LINKS + END] = start, ends[octant]
                    child, start = child + 1, ends[octant]
        links[node * LINKS + CHILD] = eldest


@costing(lambda nodes, first, end: (0, (GRAIN + 7) * nodes.dtype.itemsize * (end - first)))
@ti.kernel
def _sum_moments(
    points: Array, links: Array, nodes: Array, boxes: Array, first: Int, end: Int, inverse_theta: Float
) -> None:
    """A leaf sums its bodies, and any other node its children. Massless ones count for nothing, not even size."""
    ti.loop_config(block_dim=_BLOCK)
    for node in range(first, end):
        zero = ti.cast(0, type_of(points[0]))
        eldest, start, stop = links[node * LINKS + CHILD], links[node * LINKS + FIRST], links[node * LINKS + END]
        if eldest:
            start, stop = eldest, eldest + 1
            while links[(stop - 1) * LINKS + NEXT] != links[node * LINKS + NEXT]:
                stop += 1
        # The centre moves towards each part in turn (Welford's update): nothing overflows, and nothing cancels.
        weight, grain, spread = zero, zero, filled(6, zero)
        centre, low, high = filled(3, zero), filled(3, zero), filled(3, zero)
        for part in range(start, stop):
            mass, own_grain, place, own = zero, zero + 1, filled(3, zero), filled(6, zero)
            least, most = place, place
            if eldest:
                mass, place = nodes[part * NUMBERS + WEIGHT], load(nodes, part * NUMBERS + CENTRE, 3)
                own, own_grain = load(nodes, part * NUMBERS + SPREAD, 6), nodes[part * NUMBERS + GRAIN]
                least, most = load(boxes, part * 6, 3), load(boxes, part * 6 + 3, 3)
            else:
                mass, place = points[4 * part + 3], load(points, 4 * part, 3)
                least, most = place, place
            if mass > 0:
                if weight == 0:
                    centre, low, high = place, least, most
                low, high = ti.min(low, least), ti.max(high, most)
                share, rest, apart = mass / (weight + mass), weight / (weight + mass), place - centre
                lever = apart * (rest * 3)
                between = ti.Vector([lever[row] * apart[column] for row, column in ti.static(PAIRS)])
                spread = spread * rest + (own + between) * share
                grain = rest * (grain * rest) + share * (own_grain * share)
                centre, weight = centre + apart * share, weight + mass
        trace = (spread[0] + spread[3] + spread[5]) * 0.5
        reach = _reach(centre - low, high - centre, spread, trace, grain, inverse_theta)
        numbers = ti.types.vector(GRAIN + 1, type_of(zero))(centre, reach * reach, weight, spread, trace, grain)
        store(nodes, node * NUMBERS, numbers)
        store(boxes, node * 6, low)
        store(boxes, node * 6 + 3, high)


@ti.func
def _reach(below: Value, above: Value, spread: Value, trace: Value, grain: Value, inverse_theta: Value) -> Value:
    """Size over theta, from the middle of the box. However large theta is, the whole box lies within reach.

    The size is the longest side, or more where that would understate the error: if the second moments exceed an even
    cube's, or if a few bodies hold most of the mass, so that their higher moments do not average out.
    """
    xx, xy, xz, yy, yz, zz = spread * (1 / ti.max(trace, 1e-30))
    norm = ti.sqrt(xx * xx + yy * yy + zz * zz + (xy * xy + xz * xz + yz * yz) * 2)
    size = ti.max((below + above).max(), ti.sqrt(norm * trace * _SIDE2_OVER_NORM))
    reach = size * (1 + grain) * inverse_theta + (below - above).norm() * 0.5
    return ti.max(reach, ti.max(below, above).norm() * 1.05)


class Octree:
    """After `build`, `points` holds the bodies in the curve's order, and `order` says which each is."""

    def __init__(self, state: DeviceArray, theta: float) -> None:
        self._state, self._bodies = state, state.size // PLANES
        self._inverse_theta = 1 / max(theta, 1e-9)
        self._sorter = RadixSort(self._bodies)
        self._sort, self.order = Repeated(self._sorter), self._sorter.values
        self._bulk, self._firsts = DeviceArray(6, state.dtype), DeviceArray(_MOST_LEVELS + 2, np.int32)
        self.levels: list[tuple[int, int]] = []  # the range of nodes in each
        self.points = DeviceArray(4 * self._bodies, state.dtype)
        self._make_room(self._bodies // 4 + 1)

    def build(self) -> None:
        EXACT.launch(_make_keys, self._state, self._bodies, self._bulk, self._sorter.keys, self.order)
        self._sort()
        while not self._link():
            self._make_room(2 * self._room)
        for level in reversed(self.levels):
            EXACT.launch(_sum_moments, self.points, self.links, self.nodes, self._boxes, *level, self._inverse_theta)

    def _link(self) -> bool:
        """False if the nodes outgrow their arrays. The host waits to look only from the depth of the last tree on."""
        EXACT.launch(_line_up, self._state, self._bodies, self.order, self.points, self.links, self._firsts)
        for level in range(_MOST_LEVELS):
            EXACT.launch(_split, self._sorter.keys, self.links, self._firsts, level, self._room)
            if level + 1 >= len(self.levels):
                firsts = self._firsts.read(level + 3).tolist()
                if firsts[-1] == firsts[-2]:
                    break
        self.levels = [(first, end) for first, end in pairwise(firsts) if first < end]
        return bool(firsts[-1] <= self._room)

    def _make_room(self, nodes: int) -> None:
        self._room, self.links = nodes, DeviceArray(LINKS * nodes, np.int32)
        self.nodes, self._boxes = (DeviceArray(each * nodes, self._state.dtype) for each in (NUMBERS, 6))
