"""Work that the threads of a warp share. On the CPU a warp is one thread, so the same kernel goes item by item.

Every member of a warp must make each call. Values are int32.
"""

import taichi as ti

from simloupe.kernels.annotations import Static, Value
from simloupe.kernels.device import on_cuda
from simloupe.kernels.internals import compile_time
from simloupe.kernels.lanes import quotient

_ALL = 0xFFFFFFFF


@compile_time
def size() -> int:
    return 32 if on_cuda() else 1


@ti.func
def place_of(thread: Value) -> Value:
    """Its warp's number, and its own in that warp."""
    return quotient(thread, size()), thread & size() - 1


@ti.func
def wait() -> None:
    """What any member has stored is then seen by all."""
    if ti.static(on_cuda()):
        ti.simt.warp.sync(ti.u32(_ALL))


@ti.func
def sums(value: Value, member: Value) -> Value:
    """Of the values of the members before this one, and of all."""
    so_far, total = value, value
    if ti.static(on_cuda()):
        for distance in ti.static((1, 2, 4, 8, 16)):
            earlier = ti.simt.warp.shfl_up_i32(ti.u32(_ALL), so_far, distance)
            so_far += ti.select(member >= distance, earlier, 0)
        total = ti.simt.warp.shfl_sync_i32(ti.u32(_ALL), so_far, 31)
    return so_far - value, total


@ti.func
def equals(value: Value, bits: Static, member: Value) -> Value:
    """How many members have this value, which has so many bits: before this one, and in all."""
    before, total = 0, 1
    if ti.static(on_cuda()):
        alike = -1
        for bit in ti.static(range(bits)):
            own = value >> bit & 1
            alike &= ti.simt.warp.ballot(own) ^ own - 1
        before, total = ti.math.popcnt(alike & (1 << member) - 1), ti.math.popcnt(alike)
    return before, total
