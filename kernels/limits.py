"""The machine's two ceilings: how quickly it copies memory, and how quickly it multiplies and adds."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter

import numpy as np
import taichi as ti

from simloupe.kernels import device
from simloupe.kernels.annotations import Array, Float, Int
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.internals import RegisterLanes, instruction, local_object, uninitialised
from simloupe.kernels.lanes import lane_numbers
from simloupe.kernels.launch import unsimplified
from simloupe.kernels.tiers import FAST
from simloupe.kernels.timing import Limits

_THREADS, _CHAINS, _UNROLLED, _ROUNDS = 1 << 20, 8, 32, 128
_CPU_LANES, _CPU_UNROLLED, _CPU_ROUNDS, _TASKS_FOR_A_THREAD = RegisterLanes(256), 8, 2048, 16
_CUDA_VALUES, _CPU_VALUES = 1 << 26, 1 << 24  # the copies are larger than any cache
_TRIES = 5


@ti.kernel
def _multiply_add(out: Array, rounds: Int, factor: Float, term: Float) -> None:
    ti.loop_config(block_dim=256)
    for thread in range(_THREADS):
        chains = (thread + lane_numbers(_CHAINS)) * 1e-6
        for _ in range(rounds):
            for _step in ti.static(range(_UNROLLED)):
                chains = chains * factor + term
        out[thread] = chains.sum()


@local_object
class _Chains:
    def __init__(self) -> None:
        self.values = uninitialised(ti.f32, _CHAINS, int(_CPU_LANES))


@unsimplified
@ti.kernel
def _multiply_add_in_lanes(out: Array, tasks: Int, rounds: Int, factor: Float, term: Float) -> None:
    """With the processor's widest fused instruction, which its BLAS may not know."""
    ti.loop_config(block_dim=1)
    for task in range(tasks):
        chains = _Chains()
        for lane in range(_CPU_LANES):
            chains.values[:, lane] = lane + lane_numbers(_CHAINS) * factor
        for _ in range(rounds):
            for lane in range(_CPU_LANES):
                values = chains.values[:, lane]
                for _step in ti.static(range(_CPU_UNROLLED)):
                    values = instruction("add_product", ti.f32, term, values, factor)
                chains.values[:, lane] = values
        out[task] = chains.values[task % _CHAINS, task % int(_CPU_LANES)]


def _least_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(_TRIES):
        device.synchronise()
        began = perf_counter()
        for _ in range(repeats):
            work()
        device.synchronise()
        times.append((perf_counter() - began) / repeats)
    return min(times)


def flops_of_the_card(briefly: bool = False) -> float:
    out, rounds = DeviceArray(_THREADS), _ROUNDS // 4 if briefly else _ROUNDS
    seconds = _least_seconds(lambda: FAST.launch(_multiply_add, out, rounds, 0.999, 0.001), 2)
    return 2 * _THREADS * _CHAINS * _UNROLLED * rounds / seconds


def _flops_of_the_cpu() -> float:
    out = DeviceArray(_TASKS_FOR_A_THREAD * device.current().threads)
    seconds = _least_seconds(lambda: FAST.launch(_multiply_add_in_lanes, out, out.size, _CPU_ROUNDS, 0.999, 0.001))
    return 2 * out.size * _CPU_LANES * _CHAINS * _CPU_UNROLLED * _CPU_ROUNDS / seconds


def measure() -> Limits:
    """Bytes count both reading and writing."""
    running = device.current()
    if running.is_cuda:
        source, target = DeviceArray(_CUDA_VALUES), DeviceArray(_CUDA_VALUES)
        copying = _least_seconds(lambda: target.copy_from(source), 8)
        return Limits(flops_of_the_card(), 8 * _CUDA_VALUES / copying)
    sources, targets = np.ones((2, running.threads, _CPU_VALUES // running.threads), np.float32)
    with ThreadPoolExecutor(running.threads) as pool:
        copying = _least_seconds(lambda: list(pool.map(np.copyto, targets, sources)))
    return Limits(_flops_of_the_cpu(), 2 * sources.nbytes / copying)
