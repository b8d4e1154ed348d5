"""Gravity by direct summation.

The state is one array of planes, each as long as there are bodies. A body's acceleration is summed in a fixed order:
the sources fall into CHUNKS equal runs, each run is summed from zero, and then the runs are. That order is part of the
result. Tiles, blocks and lanes are not. Only the fast tier may take another order.
"""

from functools import cached_property

import numpy as np
import taichi as ti

from simloupe.kernels import device
from simloupe.kernels.annotations import Array, Double, Float, Int, Static, Value, func
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.launch import Kernel, costing
from simloupe.kernels.nbody.paired import PairedPass
from simloupe.kernels.threads import LaunchShape, shape_for
from simloupe.kernels.tiers import Tier
from simloupe.kernels.values import filled, gathered, lane_numbers, type_of

POSITION, VELOCITY, ACCELERATION, POTENTIAL = 0, 3, 6, 9
EARLIER_POSITION, EARLIER_VELOCITY, MASS, PLANES = 10, 13, 16, 17
CHUNKS = 32
_FEW_BODIES, _MANY_BODIES = 8192, 49152  # with many, there are enough pairs of tiles to fill a card
_NARROW, _VECTOR = LaunchShape(2, 128), LaunchShape(32, 1)
_counted = costing(lambda bodies, first, end: (20 * bodies * (end - first), 28 * (end - first)))


@func
def _pull(
    tier: Static, softened: Static, potential: Static, sums: Static, target: Static, source: Value, softening2: Value
) -> None:
    """Adds one source, (x, y, z, G·mass), to the targets' sums of acceleration and potential."""
    dx, dy, dz = source[0] - target[0], source[1] - target[1], source[2] - target[2]
    square = tier.dot((dx, dy, dz), (dx, dy, dz), softening2)  # starting from the softening saves an instruction
    if ti.static(tier.exact):
        square = tier.dot((dx, dy, dz), (dx, dy, dz)) + softening2
    weight = tier.over_root_cubed(source[3], square)
    if ti.static(not softened):  # a body does not pull itself
        weight = ti.select(square > 0, weight, 0.0)
    for axis, factor in ti.static(enumerate((dx, dy, dz, square)[: 3 + potential])):
        sums[axis] = sums[axis] + tier.mul(weight, factor)


@_counted
@Kernel
def forces(
    tier: Static,
    shape: Static,
    softened: Static,
    potential: Static,
    state: Array,
    bodies: Int,
    first: Int,
    end: Int,
    softening_squared: Double,
) -> None:
    """For the CPU, and for float64: a thread takes its lanes through every chunk."""
    ti.loop_config(block_dim=shape.block)
    for thread in range((end - first + shape.lanes - 1) // shape.lanes):
        zero, softening2 = ti.cast(0, type_of(state[0])), ti.cast(softening_squared, type_of(state[0]))
        body = ti.min(first + thread * shape.lanes + lane_numbers(shape.lanes), end - 1)
        target = [gathered(state, (POSITION + axis) * bodies + body) for axis in ti.static(range(3))]
        run = (bodies + CHUNKS - 1) // CHUNKS
        totals = [filled(shape.lanes, zero) for _ in ti.static(range(4))]
        for chunk in range(CHUNKS):
            sums = [filled(shape.lanes, zero) for _ in ti.static(range(4))]
            for other in range(chunk * run, ti.min((chunk + 1) * run, bodies)):
                source = ti.Vector([state[plane * bodies + other] for plane in ti.static((0, 1, 2, MASS))])
                _pull(tier, softened, potential, sums, target, source, softening2)
            for axis in ti.static(range(4)):
                totals[axis] = totals[axis] + sums[axis]
        for axis, lane in ti.static(ti.ndrange(3 + potential, shape.lanes)):
            state[(ACCELERATION + axis) * bodies + body[lane]] = totals[axis][lane]


@func
def _paired(low: Value, high: Value) -> Value:
    """Two floats in one word: Taichi cannot align shared memory for wider loads, and this halves their number."""
    return ti.cast(ti.bit_cast(low, ti.u32), ti.u64) | ti.cast(ti.bit_cast(high, ti.u32), ti.u64) << 32


@func
def _unpaired(first: Value, second: Value) -> Value:
    halves = ti.cast(ti.Vector([first, first >> 32, second, second >> 32]), ti.u32)
    return ti.Vector([ti.bit_cast(halves[part], ti.f32) for part in ti.static(range(4))])


@func
def _chunk_sums(
    tier: Static,
    shape: Static,
    softened: Static,
    potential: Static,
    state: Static,
    tile: Static,
    bodies: Value,
    body: Value,
    chunk: Value,
    member: Value,
    softening2: Value,
) -> Value:
    """A block takes one chunk of sources through its shared tile."""
    target = [gathered(state, (POSITION + axis) * bodies + body) for axis in ti.static(range(3))]
    run = (bodies + CHUNKS - 1) // CHUNKS
    start, stop = chunk * run, ti.min((chunk + 1) * run, bodies)
    sums = [filled(shape.lanes, 0.0) for _ in ti.static(range(4))]
    while start < stop:
        other = ti.min(start + member, stop - 1)
        mass = ti.select(start + member < stop, state[MASS * bodies + other], 0.0)
        tile[member * 2] = _paired(state[POSITION * bodies + other], state[(POSITION + 1) * bodies + other])
        tile[member * 2 + 1] = _paired(state[(POSITION + 2) * bodies + other], mass)
        ti.simt.block.sync()
        for group in range((ti.min(stop - start, shape.block) + 7) >> 3):  # massless padding adds nothing
            for offset in ti.static(range(8)):
                source = _unpaired(tile[group * 16 + offset * 2], tile[group * 16 + offset * 2 + 1])
                _pull(tier, softened, potential, sums, target, source, softening2)
        ti.simt.block.sync()
        start += shape.block
    return sums


@_counted
@Kernel
def tiled_forces(
    tier: Static,
    shape: Static,
    softened: Static,
    potential: Static,
    blocks: Static,
    state: Array,
    partial: Array,
    bodies: Int,
    first: Int,
    end: Int,
    softening2: Float,
) -> None:
    """For CUDA: each chunk has its own blocks, so that even few bodies fill the card.

    The loops have fixed lengths and stride over the work: Taichi spends a whole launch on working out any other length.
    """
    span = ti.static(shape.block * shape.lanes)
    ti.loop_config(block_dim=shape.block)
    for thread in range(ti.static(blocks * shape.block)):
        tile = ti.simt.block.SharedArray((shape.block * 2,), ti.u64)
        block, member = thread // shape.block, thread % shape.block
        while first + block // CHUNKS * span < end:
            chunk = block % CHUNKS
            body = ti.min(first + block // CHUNKS * span + member + lane_numbers(shape.lanes) * shape.block, end - 1)
            sums = _chunk_sums(tier, shape, softened, potential, state, tile, bodies, body, chunk, member, softening2)
            for axis, lane in ti.static(ti.ndrange(3 + potential, shape.lanes)):
                partial[(chunk * 4 + axis) * bodies + body[lane]] = sums[axis][lane]
            block += blocks

    for thread in range(ti.static(blocks * 16)):
        item = thread
        while item < (end - first) * (3 + potential):
            at = item // (end - first) * bodies + first + item % (end - first)
            total = 0.0
            for chunk in ti.static(range(CHUNKS)):
                total = total + partial[chunk * 4 * bodies + at]
            state[ACCELERATION * bodies + at] = total
            item += blocks * 16


class ForcePass:
    """Fills the acceleration planes, and on request Σ G·m/√(d² + softening²), from the positions and masses.

    A pass is a run of calls whose ranges cover the bodies in order. The planes are whole only after the last.
    """

    def __init__(self, state: DeviceArray, softening2: float) -> None:
        self.bodies = state.size // PLANES
        self._state, self._softening2 = state, softening2
        self._double = state.dtype == np.float64
        self._tiled = device.current().is_cuda and not self._double

    @cached_property
    def _partial(self) -> DeviceArray:
        return DeviceArray(CHUNKS * 4 * self.bodies)

    @cached_property
    def _paired(self) -> PairedPass:
        return PairedPass(self._state, self.bodies, ACCELERATION, MASS, self._softening2)

    def __call__(self, tier: Tier, first: int, end: int, potential: bool = False) -> None:
        softened, work = self._softening2 > 0, (self.bodies, first, end, self._softening2)
        if self._tiled and not tier.exact and self.bodies >= _MANY_BODIES:
            self._paired(first, end, potential)
        elif self._tiled:
            blocks = 1024 if self.bodies <= _FEW_BODIES else 16384
            shape = shape_for(cuda=_NARROW, cpu=_NARROW)
            tiled_forces(tier, shape, softened, potential, blocks, self._state, self._partial, *work)
        elif self._double:  # one variant serves
            forces(tier, shape_for(cuda=LaunchShape(1, 64), cpu=LaunchShape(8, 4)), False, True, self._state, *work)
        else:  # The unsoftened form is right for any softening. LLVM vectorises the potential in that form alone.
            forces(
                tier, shape_for(cuda=_VECTOR, cpu=_VECTOR), softened and not potential, potential, self._state, *work
            )
