"""Direct gravity that works out each pair once, for many bodies in the fast tier on CUDA.

The bodies fall into an odd number of tiles. Tile i meets tile i + k, for k up to half that number, and a warp takes one
meeting: each lane holds some bodies of the first tile, while those of the second pass from lane to lane with their
sums. No two warps of a round add to the same sums, so no atomics are needed and a run repeats bit for bit.
"""

import math

import taichi as ti

from simloupe.kernels.annotations import Array, Float, Int, Static, Value, func
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.launch import Kernel, costing
from simloupe.kernels.tiers import FAST
from simloupe.kernels.values import filled, gathered, lane_numbers

_TILE = 1024
_LANES = 8
_MOST_SLOTS = 32  # values of k in a round; each has its own two sets of sums
_WARP, _BLOCK, _BLOCKS = 32, 64, 8192


@func
def _passed_on(value: Value, lane: Value) -> Value:
    return ti.simt.warp.shfl_sync_f32(ti.u32(0xFFFFFFFF), value, lane + 1)


@func
def _bodies(state: Static, mass_plane: Static, bodies: Value, body: Value) -> Value:
    """x, y, z and G·mass. Padding has no mass."""
    at = ti.min(body, bodies - 1)
    planes = [gathered(state, plane * bodies + at) for plane in ti.static((0, 1, 2, mass_plane))]
    return planes[0], planes[1], planes[2], ti.select(body < bodies, planes[3], 0.0)


@func
def _meet(softened: Static, held: Static, sums: Static, passing: Static, theirs: Static, softening2: Value) -> None:
    dx, dy, dz = passing[0] - held[0], passing[1] - held[1], passing[2] - held[2]
    square = dz * dz + (dy * dy + (dx * dx + softening2))
    inverse = ti.rsqrt(square)
    if ti.static(not softened):
        inverse = ti.select(square > 0, inverse, 0.0)
    cube = inverse * inverse * inverse
    pull, push = cube * passing[3], cube * held[3]
    for axis, factor in ti.static(enumerate((dx, dy, dz, square)[: len(sums)])):
        sums[axis] += pull * factor
        for lane in ti.static(range(dx.n)):
            theirs[axis] += push[lane] * (factor[lane] if ti.static(axis == 3) else -factor[lane])


@costing(lambda bodies, first, end: (40 * _TILE * bodies * (end - first), 0))
@Kernel
def paired_forces(
    tier: Static,
    lanes: Static,
    softened: Static,
    planes: Static,
    mass_plane: Static,
    state: Array,
    partial: Array,
    bodies: Int,
    tiles: Int,
    first: Int,
    end: Int,
    softening2: Float,
) -> None:
    """One round: k from `first` to `end`. The round that starts from 0 clears the sums that it uses."""
    ti.loop_config(block_dim=_BLOCK)
    for thread in range(_BLOCKS * _BLOCK):
        meeting, lane, padded = thread // _WARP, thread % _WARP, tiles * _TILE
        while meeting < tiles * (end - first):
            slot, tile = meeting // tiles, meeting % tiles
            other = (tile + first + slot) % tiles
            for part in range(_TILE // (_WARP * lanes)):
                body = tile * _TILE + part * (_WARP * lanes) + lane + _WARP * lane_numbers(lanes)
                held = _bodies(state, mass_plane, bodies, body)
                sums = [filled(lanes, 0.0) for _ in ti.static(range(planes))]
                for group in range(_TILE // _WARP):
                    visitor = other * _TILE + group * _WARP + lane
                    loaded = _bodies(state, mass_plane, bodies, ti.Vector([visitor]))
                    passing, theirs = ti.Vector([loaded[k][0] for k in ti.static(range(4))]), filled(planes, 0.0)
                    for _ in range(_WARP):
                        _meet(softened, held, sums, passing, theirs, softening2)
                        for k in ti.static(range(4)):
                            passing[k] = _passed_on(passing[k], lane)
                        for k in ti.static(range(planes)):
                            theirs[k] = _passed_on(theirs[k], lane)
                    for k in ti.static(range(planes)):
                        at = ((2 * slot + 1) * 4 + k) * padded + visitor
                        # A tile that meets itself has already counted each pair from both ends.
                        added = ti.select(other == tile, 0.0, theirs[k])
                        partial[at] = ti.select(first + part > 0, partial[at], 0.0) + added
                for k, one in ti.static(ti.ndrange(planes, lanes)):
                    at = (2 * slot * 4 + k) * padded + body[one]
                    partial[at] = ti.select(first > 0, partial[at], 0.0) + sums[k][one]
            meeting += _BLOCKS * _BLOCK // _WARP


@Kernel
def add_pairs(state: Array, first_plane: Int, planes: Int, partial: Array, bodies: Int, tiles: Int, slots: Int) -> None:
    ti.loop_config(block_dim=256)
    for item in range(planes * bodies):
        total = 0.0
        for side in range(2 * slots):
            total += partial[(side * 4 + item // bodies) * tiles * _TILE + item % bodies]
        state[first_plane * bodies + item] = total


class PairedPass:
    """Takes ranges of bodies as `ForcePass` does, but as shares of the work: the last range writes all the sums."""

    def __init__(self, state: DeviceArray, bodies: int, first_plane: int, mass_plane: int, softening2: float) -> None:
        self._state, self._bodies, self._softening2 = state, bodies, softening2
        self._first_plane, self._mass_plane = first_plane, mass_plane
        self._tiles = math.ceil(bodies / _TILE) | 1
        self._offsets = (self._tiles + 1) // 2
        self._rounds = math.ceil(self._offsets / _MOST_SLOTS)
        self._slots = math.ceil(self._offsets / self._rounds)
        self._partial = DeviceArray(2 * self._slots * 4 * self._tiles * _TILE)

    def __call__(self, first: int, end: int, potential: bool) -> None:
        bodies, planes, slots = self._bodies, 3 + potential, self._slots
        fixed = (FAST, _LANES, self._softening2 > 0, planes, self._mass_plane, self._state, self._partial)
        for turn in range(first * self._rounds // bodies, end * self._rounds // bodies):
            offsets = (turn * slots, min((turn + 1) * slots, self._offsets))
            paired_forces(*fixed, bodies, self._tiles, *offsets, self._softening2)
        if end == bodies:
            add_pairs(self._state, self._first_plane, planes, self._partial, bodies, self._tiles, slots)
