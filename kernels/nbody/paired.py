"""Direct gravity that works out each pair once, for many bodies in the fast tier on CUDA.

The bodies fall into an odd number of tiles. Tile i meets tile i + k, for k up to half that number, and a warp takes one
meeting: each lane holds some bodies of the first tile, while those of the second pass from lane to lane with their
sums. No two warps of a round add to the same sums, so no atomics are needed and a run repeats bit for bit.
"""

import math

import taichi as ti

from simloupe.kernels.annotations import Array, Int, Static, Value
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.lanes import filled, gathered, lane_numbers
from simloupe.kernels.launch import costing
from simloupe.kernels.nbody.state import ACCELERATION, PLANES, SOURCE, Share
from simloupe.kernels.tiers import FAST

_TILE = 1024
_LANES = 8
_MOST_SLOTS = 32  # values of k in a round; each has its own two sets of sums
_WARP, _BLOCK, _BLOCKS = 32, 64, 8192


@ti.func
def _passed_on(value: Value, lane: Value) -> Value:
    return ti.simt.warp.shfl_sync_f32(ti.u32(0xFFFFFFFF), value, lane + 1)


@ti.func
def _sources(state: Static, bodies: Value, body: Value) -> Value:
    """x, y, z and G·mass. Padding has no mass."""
    x, y, z, mass = [gathered(state, plane * bodies + ti.min(body, bodies - 1)) for plane in ti.static(SOURCE)]
    return x, y, z, ti.select(body < bodies, mass, 0.0)


@ti.func
def _meet(softened: Static, own: Static, sums: Static, passing: Static, theirs: Static, softening2: Value) -> None:
    dx, dy, dz = passing[0] - own[0], passing[1] - own[1], passing[2] - own[2]
    square = dz * dz + (dy * dy + (dx * dx + softening2))
    inverse = ti.rsqrt(square)
    if ti.static(not softened):
        inverse = ti.select(square > 0, inverse, 0.0)
    cube = inverse * inverse * inverse
    pull, push = cube * passing[3], cube * own[3]
    for axis, factor in ti.static(enumerate((dx, dy, dz, square)[: len(sums)])):
        sums[axis] += pull * factor
        for lane in ti.static(range(dx.n)):
            theirs[axis] += push[lane] * (factor[lane] if ti.static(axis == 3) else -factor[lane])


@costing(lambda share: (40 * _TILE * share["bodies"] * (share["end"] - share["first"]), 0))
@ti.kernel
def paired_forces(softened: Static, planes: Static, state: Array, partial: Array, tiles: Int, share: Share) -> None:
    """One round: k from `first` to `end`. The round that starts from 0 clears the sums that it uses."""
    ti.loop_config(block_dim=_BLOCK)
    for thread in range(_BLOCKS * _BLOCK):
        meeting, lane, padded = thread // _WARP, thread % _WARP, tiles * _TILE
        bodies, first, softening2 = share.bodies, share.first, float(share.softening2)
        while meeting < tiles * (share.end - first):
            slot, tile = meeting // tiles, meeting % tiles
            other = (tile + first + slot) % tiles
            for part in range(_TILE // (_WARP * _LANES)):
                body = tile * _TILE + part * (_WARP * _LANES) + lane + _WARP * lane_numbers(_LANES)
                own = _sources(state, bodies, body)
                sums = [filled(_LANES, 0.0) for _ in ti.static(range(planes))]
                for group in range(_TILE // _WARP):
                    visitor = other * _TILE + group * _WARP + lane
                    loaded = _sources(state, bodies, ti.Vector([visitor]))
                    passing, theirs = ti.Vector([loaded[k][0] for k in ti.static(range(4))]), filled(planes, 0.0)
                    for _ in range(_WARP):
                        _meet(softened, own, sums, passing, theirs, softening2)
                        for k in ti.static(range(4)):
                            passing[k] = _passed_on(passing[k], lane)
                        for k in ti.static(range(planes)):
                            theirs[k] = _passed_on(theirs[k], lane)
                    for k in ti.static(range(planes)):
                        at = ((2 * slot + 1) * 4 + k) * padded + visitor
                        # A tile that meets itself has already counted each pair from both ends.
                        added = ti.select(other == tile, 0.0, theirs[k])
                        partial[at] = ti.select(first + part > 0, partial[at], 0.0) + added
                for k, one in ti.static(ti.ndrange(planes, _LANES)):
                    at = (2 * slot * 4 + k) * padded + body[one]
                    partial[at] = ti.select(first > 0, partial[at], 0.0) + sums[k][one]
            meeting += _BLOCKS * _BLOCK // _WARP


@ti.kernel
def add_pairs(state: Array, planes: Int, partial: Array, bodies: Int, tiles: Int, slots: Int) -> None:
    ti.loop_config(block_dim=256)
    for item in range(planes * bodies):
        total = 0.0
        for side in range(2 * slots):
            total += partial[(side * 4 + item // bodies) * tiles * _TILE + item % bodies]
        state[ACCELERATION * bodies + item] = total


class PairedPass:
    """Takes ranges of bodies as `ForcePass` does, but as shares of the work: the last range writes all the sums."""

    def __init__(self, state: DeviceArray, softening2: float) -> None:
        self._state, self._bodies, self._softening2 = state, state.size // PLANES, softening2
        self._tiles = math.ceil(self._bodies / _TILE) | 1
        self._offsets = (self._tiles + 1) // 2
        self._rounds = math.ceil(self._offsets / _MOST_SLOTS)
        self._slots = math.ceil(self._offsets / self._rounds)
        self._partial = DeviceArray(2 * self._slots * 4 * self._tiles * _TILE)

    def __call__(self, first: int, end: int, planes: int) -> None:
        bodies, slots, softening2 = self._bodies, self._slots, self._softening2
        for turn in range(first * self._rounds // bodies, end * self._rounds // bodies):
            last = min((turn + 1) * slots, self._offsets)
            share = {"bodies": bodies, "first": turn * slots, "end": last, "softening2": softening2}
            FAST.launch(paired_forces, softening2 > 0, planes, self._state, self._partial, self._tiles, share)
        if end == bodies:
            FAST.launch(add_pairs, self._state, planes, self._partial, bodies, self._tiles, slots)
