"""Direct gravity that works out each pair once, for many bodies in the fast tier.

The bodies fall into an odd number of tiles. Tile i meets tile i + k, for k up to half that number, and a warp takes one
meeting: each lane holds some bodies of the first tile, while those of the second pass from lane to lane with their
sums. No two warps of a round add to the same sums, so no atomics are needed and a run repeats bit for bit. On the
CPU a thread takes a meeting, with the second tile in vector lanes.
"""

import math

import taichi as ti

from simloupe.kernels.annotations import Array, Int, Static, Value
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.device import on_cuda
from simloupe.kernels.internals import RegisterLanes, instruction, local_object, uninitialised
from simloupe.kernels.lanes import filled, gathered, lane_numbers, load
from simloupe.kernels.launch import costing, unsimplified
from simloupe.kernels.nbody.state import ACCELERATION, PLANES, SOURCE, ForceSlice
from simloupe.kernels.tiers import FAST

_TILE, _CPU_TILE = 1024, RegisterLanes(256)
_LANES, _TOGETHER = 8, 2  # bodies of the first tile that a thread holds, on CUDA and on the CPU
_PAIR_FLOPS = 26
_MOST_SLOTS = 32  # values of k in a round; each has its own two sets of sums
_WARP, _BLOCK = 32, 64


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


@costing(lambda share: (_PAIR_FLOPS * _TILE * share["bodies"] * (share["end"] - share["first"]), 0))
@ti.kernel
def paired_forces(
    softened: Static, planes: Static, state: Array, partial: Array, tiles: Int, share: ForceSlice
) -> None:
    """One round: k from `first` to `end`. The round that starts from 0 clears the sums that it uses."""
    ti.loop_config(block_dim=_BLOCK)
    for thread in range(tiles * (share.end - share.first) * _WARP):
        meeting, lane, padded = thread // _WARP, thread % _WARP, tiles * _TILE
        bodies, first, softening2 = share.bodies, share.first, float(share.softening2)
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


@local_object
class _Visitors:
    """A tile in a thread's own memory, which LLVM knows that nothing else can reach."""

    def __init__(self) -> None:
        self.sources, self.sums = (uninitialised(ti.f32, 4, int(_CPU_TILE)) for _ in range(2))

    @ti.func
    def meet(self, softened: Static, planes: Static, own: Static, softening2: Value) -> Value:
        """Gives the sums of a few bodies, a column each."""
        sums = ti.Matrix.zero(ti.f32, 4, _TOGETHER)
        for lane in range(_CPU_TILE):
            source, theirs = self.sources[:, lane], self.sums[:, lane]
            for one in ti.static(range(_TOGETHER)):
                apart = ti.Vector([source[axis] - own[axis][one] for axis in ti.static(range(3))])
                square = softening2
                for axis in ti.static(range(3)):
                    square = instruction("add_product", ti.f32, square, apart[axis], apart[axis])
                inverse = instruction("reciprocal_root", ti.f32, square)
                if ti.static(not softened):
                    inverse = ti.select(square > 0, inverse, 0.0)
                cube = inverse * inverse * inverse
                pull, push = cube * source[3], cube * -own[3][one]
                for plane in ti.static(range(planes)):
                    factor = square if ti.static(plane == 3) else apart[plane]
                    sums[plane, one] = instruction("add_product", ti.f32, sums[plane, one], pull, factor)
                    theirs[plane] = instruction("add_product", ti.f32, theirs[plane], push, factor)
            for plane in ti.static(range(planes)):
                self.sums[plane, lane] = theirs[plane]
        return sums


@costing(lambda share: (_PAIR_FLOPS * _CPU_TILE * share["bodies"] * (share["end"] - share["first"]), 0))
@unsimplified
@ti.kernel
def paired_forces_in_lanes(
    softened: Static, planes: Static, state: Array, partial: Array, tiles: Int, share: ForceSlice
) -> None:
    ti.loop_config(block_dim=1)
    for meeting in range(tiles * (share.end - share.first)):
        bodies, length, visitors = share.bodies, int(_CPU_TILE), _Visitors()
        slot, tile, padded = meeting // tiles, meeting % tiles, tiles * length
        other = (tile + share.first + slot) % tiles
        for lane in range(length):
            loaded = _sources(state, bodies, ti.Vector([other * length + lane]))
            for k in ti.static(range(4)):
                visitors.sources[k, lane], visitors.sums[k, lane] = loaded[k][0], 0.0
        for group in range(length // _TOGETHER):
            body, sums = tile * length + group * _TOGETHER, ti.Matrix.zero(ti.f32, 4, _TOGETHER)
            if body < bodies and other * length < bodies:
                own = _sources(state, bodies, body + lane_numbers(_TOGETHER))
                sums = visitors.meet(softened, planes, own, float(share.softening2))
            for k, one in ti.static(ti.ndrange(planes, _TOGETHER)):
                at = (2 * slot * 4 + k) * padded + body + one
                partial[at] = ti.select(share.first > 0, partial[at], 0.0) + sums[k, one]
        for k in ti.static(range(planes)):
            for lane in range(length):
                at = ((2 * slot + 1) * 4 + k) * padded + other * length + lane
                added = ti.select(other == tile, 0.0, visitors.sums[k, lane] * (-1.0 if ti.static(k == 3) else 1.0))
                partial[at] = ti.select(share.first > 0, partial[at], 0.0) + added


@costing(lambda planes, bodies, slots: (2 * slots * planes * bodies, 4 * (2 * slots + 1) * planes * bodies))
@ti.kernel
def add_pairs(lanes: Static, state: Array, planes: Int, partial: Array, bodies: Int, padded: Int, slots: Int) -> None:
    ti.loop_config(block_dim=256 // lanes)
    for item in range(planes * padded // lanes):
        plane, body, total = item * lanes // padded, item * lanes % padded, filled(lanes, 0.0)
        for side in range(2 * slots):
            total += load(partial, (side * 4 + plane) * padded + body, lanes)
        for lane in ti.static(range(lanes)):
            if body + lane < bodies:
                state[(ACCELERATION + plane) * bodies + body + lane] = total[lane]


class PairedPass:
    """Takes ranges of bodies as `ForcePass` does, but as shares of the work: the last range writes all the sums."""

    def __init__(self, state: DeviceArray, softening2: float) -> None:
        self._state, self._bodies, self._softening2 = state, state.size // PLANES, softening2
        tile = _TILE if on_cuda() else _CPU_TILE
        self._tiles = math.ceil(self._bodies / tile) | 1
        self._padded = self._tiles * tile
        self._offsets = (self._tiles + 1) // 2
        self._rounds = math.ceil(self._offsets / _MOST_SLOTS)
        self._slots = math.ceil(self._offsets / self._rounds)
        self._partial = DeviceArray(2 * self._slots * 4 * self._padded)

    def __call__(self, first: int, end: int, planes: int) -> None:
        bodies, slots, softening2 = self._bodies, self._slots, self._softening2
        kernel, lanes = (paired_forces, 1) if on_cuda() else (paired_forces_in_lanes, 16)
        for turn in range(first * self._rounds // bodies, end * self._rounds // bodies):
            last = min((turn + 1) * slots, self._offsets)
            share = {"bodies": bodies, "first": turn * slots, "end": last, "softening2": softening2}
            FAST.launch(kernel, softening2 > 0, planes, self._state, self._partial, self._tiles, share)
        if end == bodies:
            FAST.launch(add_pairs, lanes, self._state, planes, self._partial, bodies, self._padded, slots)
