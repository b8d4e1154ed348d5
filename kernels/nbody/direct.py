"""Gravity by direct summation.

A body's acceleration is summed in a fixed order: the sources fall into CHUNKS equal runs, each run is summed from zero,
and then the runs are. That order is part of the result. Tiles, blocks and lanes are not. Only the fast tier may take
another order. Massless sources add nothing, so leaving them out changes no byte.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import taichi as ti
from numpy.typing import NDArray

from simloupe.kernels.annotations import Array, Static, Value
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.device import on_cuda
from simloupe.kernels.internals import instruction, type_of
from simloupe.kernels.lanes import filled, gathered, lane_numbers, reinterpreted
from simloupe.kernels.launch import costing
from simloupe.kernels.nbody.paired import PairedPass
from simloupe.kernels.nbody.state import ACCELERATION, MASS, PLANES, POSITION, SOURCE, ForceSlice
from simloupe.kernels.threads import LaunchShape, shape_for
from simloupe.kernels.tiers import Tier, is_exact

CHUNKS = 32
_MANY_BODIES = 49152  # with many, there are enough pairs of tiles to fill a card
_PAIRED_ON_CPU = range(1024, 131_073)  # with more, its sums would take much memory
_TAME_PLACE, _TAME = 2.0**18, 2.0**40  # so a pull's weight is within 2 to the ±100, and its remainders are normal
_counted = costing(lambda share: (20 * share["terms"] * (count := share["end"] - share["first"]), 28 * count))


class _Form(NamedTuple):
    """What a kernel is compiled for."""

    softened: bool
    planes: int  # 3 for the acceleration, or 4 with the potential
    listed: bool = False  # the sources are those of a list, and not all the bodies


LISTED = _Form(False, 4, listed=True)


@ti.func
def _pull(form: Static, sums: Static, target: Static, source: Value, softening2: Value, tame: Static = False) -> None:
    """Adds one source, (x, y, z, G·mass), to the targets' sums of acceleration and potential."""
    dx, dy, dz = source.x - target[0], source.y - target[1], source.z - target[2]
    square = softening2 + dx * dx + dy * dy + dz * dz  # this order saves an instruction
    if ti.static(is_exact()):
        square = dx * dx + dy * dy + dz * dz + softening2
    weight = source.w / (square * ti.sqrt(square))  # the CPU's divider beats an estimate with Newton's steps
    if ti.static(tame):
        weight = instruction("over_cubed_root", ti.f32, source.w, square)
    if ti.static(on_cuda() and not is_exact()):
        inverse = ti.rsqrt(square)
        weight = (source.w * inverse) * (inverse * inverse)
    if ti.static(not form.softened):  # a body does not pull itself
        weight = ti.select(square > 0, weight, 0.0)
    for plane, factor in ti.static(enumerate((dx, dy, dz, square)[: form.planes])):
        sums[plane] += weight * factor


def _listing(bodies: int, sources: NDArray[np.integer]) -> NDArray[np.int32]:
    """The number of runs that hold a source; where in this list each starts, and the last ends; and the sources."""
    starts = np.unique(sources // -(-bodies // CHUNKS), return_index=True)[1]
    return np.concatenate([[len(starts)], np.append(starts, len(sources)) + len(starts) + 2, sources]).astype(np.int32)


@ti.func
def sum_pulls(lanes: Static, form: Static, state: Static, sources: Static, share: Static, first: Value) -> None:
    """Takes the targets from `first` on, one in each lane, through every chunk."""
    bodies, zero, softening2 = share.bodies, type_of(state[0])(0.0), ti.cast(share.softening2, type_of(state[0]))
    body = ti.min(first + lane_numbers(lanes), share.end - 1)
    target = [gathered(state, (POSITION + axis) * bodies + body) for axis in ti.static(range(3))]
    run = (bodies + CHUNKS - 1) // CHUNKS
    totals = [filled(lanes, zero) for _ in ti.static(range(form.planes))]
    for chunk in range(sources[0] if ti.static(form.listed) else CHUNKS):
        sums = [filled(lanes, zero) for _ in ti.static(range(form.planes))]
        start, stop = chunk * run, ti.min((chunk + 1) * run, bodies)
        if ti.static(form.listed):
            start, stop = sources[chunk + 1], sources[chunk + 2]
        for at in range(start, stop):
            other = sources[at] if ti.static(form.listed) else at
            _pull(form, sums, target, gathered(state, ti.Vector(SOURCE) * bodies + other), softening2)
        for plane in ti.static(range(form.planes)):
            totals[plane] += sums[plane]
    for plane, lane in ti.static(ti.ndrange(form.planes, lanes)):
        state[(ACCELERATION + plane) * bodies + body[lane]] = totals[plane][lane]


@_counted
@ti.kernel
def forces(shape: Static, form: Static, state: Array, sources: Array, share: ForceSlice) -> None:
    """For the CPU, for float64, and for test particles."""
    ti.loop_config(block_dim=shape.block)
    for thread in range((share.end - share.first + shape.lanes - 1) // shape.lanes):
        sum_pulls(shape.lanes, form, state, sources, share, share.first + thread * shape.lanes)


@ti.func
def _packed(low: Value, high: Value) -> Value:
    """Two floats in one word: Taichi cannot align shared memory for wider loads, and this halves their number."""
    return ti.cast(ti.bit_cast(low, ti.u32), ti.u64) | ti.cast(ti.bit_cast(high, ti.u32), ti.u64) << 32


@ti.func
def _unpacked(first: Value, second: Value) -> Value:
    return reinterpreted(ti.cast(ti.Vector([first, first >> 32, second, second >> 32]), ti.u32), ti.f32)


@ti.func
def _all_tame(target: Static, source: Value, softening2: Value) -> Value:
    """Whether a block's targets and its tile of sources are all within the range of `over_cubed_root`."""
    mass, tame = ti.abs(source.w), (softening2 > 1 / _TAME) & (softening2 < _TAME / 4)
    for axis in ti.static(range(3)):
        tame = tame & (ti.abs(source[axis]) < _TAME_PLACE) & (ti.abs(target[axis]) < _TAME_PLACE).all()
    return ti.simt.block.sync_all_nonzero(ti.cast(tame & (mass < _TAME) & ((mass > 1 / _TAME) | (mass == 0)), ti.i32))


@_counted
@ti.kernel
def tiled_forces(shape: Static, form: Static, state: Array, partial: Array, share: ForceSlice) -> None:
    """For CUDA: a block takes one chunk of sources through a shared tile, so that even few bodies fill the card."""
    span, tame = ti.static(shape.block * shape.lanes, form.softened and is_exact())
    ti.loop_config(block_dim=shape.block)
    for thread in range((share.end - share.first + span - 1) // span * CHUNKS * shape.block):
        tile = ti.simt.block.SharedArray((shape.block * 2,), ti.u64)
        block, member = thread // shape.block, thread % shape.block
        bodies, softening2 = share.bodies, float(share.softening2)
        first, chunk, run = share.first + block // CHUNKS * span, block % CHUNKS, (bodies + CHUNKS - 1) // CHUNKS
        body = ti.min(first + member + lane_numbers(shape.lanes) * shape.block, share.end - 1)
        target = [gathered(state, (POSITION + axis) * bodies + body) for axis in ti.static(range(3))]
        sums = [filled(shape.lanes, 0.0) for _ in ti.static(range(form.planes))]
        start, stop = chunk * run, ti.min((chunk + 1) * run, bodies)
        while start < stop:
            x, y, z, mass = gathered(state, ti.Vector(SOURCE) * bodies + ti.min(start + member, stop - 1))
            tile[member * 2] = _packed(x, y)
            tile[member * 2 + 1] = _packed(z, ti.select(start + member < stop, mass, 0.0))
            ti.simt.block.sync()
            count = ti.min(stop - start, shape.block)
            if ti.static(tame):
                if not _all_tame(target, ti.Vector([x, y, z, mass]), softening2):
                    for other in range(count):
                        _pull(form, sums, target, _unpacked(tile[2 * other], tile[2 * other + 1]), softening2)
                    count = 0
            for group in range((count + 7) >> 3):  # massless padding adds nothing
                for at in ti.static(range(0, 16, 2)):
                    source = _unpacked(tile[group * 16 + at], tile[group * 16 + at + 1])
                    _pull(form, sums, target, source, softening2, tame)
            ti.simt.block.sync()
            start += shape.block
        for plane, lane in ti.static(ti.ndrange(form.planes, shape.lanes)):
            partial[(chunk * 4 + plane) * bodies + body[lane]] = sums[plane][lane]

    for item in range((share.end - share.first) * form.planes):
        count = share.end - share.first
        at, total = item // count * share.bodies + share.first + item % count, 0.0
        for chunk in ti.static(range(CHUNKS)):
            total += partial[chunk * 4 * share.bodies + at]
        state[ACCELERATION * share.bodies + at] = total


@costing(lambda share: (20 * share["bodies"] ** 2, 28 * share["bodies"]))
@ti.kernel
def plain_forces(state: Array, share: ForceSlice) -> None:
    """The obvious loop, which `bench --plain` times."""
    for body in range(share.bodies):
        planes, total = ti.Vector(SOURCE[:3]) * share.bodies, ti.Vector([0.0, 0.0, 0.0])
        for other in range(share.bodies):
            apart = gathered(state, planes + other) - gathered(state, planes + body)
            inverse = ti.rsqrt(apart.norm_sqr() + float(share.softening2))
            total += apart * (state[MASS * share.bodies + other] * inverse**3)
        for axis in ti.static(range(3)):
            state[(ACCELERATION + axis) * share.bodies + body] = total[axis]


class ForcePass:
    """Fills the acceleration planes, and on request Σ G·m/√(d² + softening²), from the positions and masses.

    A pass is a run of calls whose ranges cover the bodies in order. The planes are whole only after the last.
    """

    def __init__(self, state: DeviceArray, softening2: float, massive: NDArray[np.integer] | None = None) -> None:
        self.bodies = state.size // PLANES
        self._state, self._softening2, self._massive = state, softening2, massive
        self._listed = massive is not None and 2 * len(massive) <= self.bodies
        self.terms = len(massive) if massive is not None and self._listed else self.bodies  # in a body's sum

    @cached_property
    def sources(self) -> DeviceArray:
        return DeviceArray.of(_listing(self.bodies, np.arange(self.bodies) if self._massive is None else self._massive))

    def share(self, first: int, end: int) -> dict[str, float]:
        return {"bodies": self.bodies, "terms": self.terms, "first": first, "end": end, "softening2": self._softening2}

    @cached_property
    def _partial(self) -> DeviceArray:
        return DeviceArray(CHUNKS * 4 * self.bodies)

    @cached_property
    def _paired(self) -> PairedPass:
        return PairedPass(self._state, self._softening2)

    def __call__(self, tier: Tier, first: int, end: int, potential: bool = False) -> None:
        share, softened, planes = self.share(first, end), self._softening2 > 0, 3 + potential
        tiles = LaunchShape(2, 128)
        if self._listed:
            shape = shape_for(cuda=LaunchShape(1, 64), cpu=LaunchShape(64 // self._state.dtype.itemsize, 256))
            tier.launch(forces, shape, LISTED, self._state, self.sources, share)
        elif self._state.dtype == np.float64:  # one variant serves
            shape = shape_for(cuda=LaunchShape(1, 64), cpu=LaunchShape(8, 4))
            tier.launch(forces, shape, _Form(False, 4), self._state, self.sources, share)
        elif not (on_cuda() or tier.exact) and self.bodies in _PAIRED_ON_CPU:
            self._paired(first, end, planes)
        elif not on_cuda():  # The unsoftened form suits any softening, and LLVM vectorises the potential only in that.
            shape = shape_for(cuda=tiles, cpu=LaunchShape(32, 1))
            tier.launch(forces, shape, _Form(softened and not potential, planes), self._state, self.sources, share)
        elif tier.exact or self.bodies < _MANY_BODIES:
            shape = shape_for(cuda=tiles, cpu=tiles)
            tier.launch(tiled_forces, shape, _Form(softened, planes), self._state, self._partial, share)
        else:
            self._paired(first, end, planes)
