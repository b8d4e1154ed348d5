"""The machine's two ceilings: how quickly it copies memory, and how quickly it multiplies and adds."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter

import numpy as np
import taichi as ti

from simloupe.kernels import device
from simloupe.kernels.annotations import Array, Float, Int
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.lanes import lane_numbers
from simloupe.kernels.tiers import FAST
from simloupe.kernels.timing import Limits

_THREADS, _CHAINS, _UNROLLED, _ROUNDS = 1 << 20, 8, 32, 128
_CUDA_VALUES, _CPU_VALUES, _MATRIX_SIDE = 1 << 26, 1 << 24, 1024  # the copies are larger than any cache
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


def measure() -> Limits:
    """Bytes count both reading and writing. The CPU's rate is BLAS's, since Taichi does not fuse there."""
    running = device.current()
    if running.is_cuda:
        source, target = DeviceArray(_CUDA_VALUES), DeviceArray(_CUDA_VALUES)
        copying = _least_seconds(lambda: target.copy_from(source), 8)
        return Limits(flops_of_the_card(), 8 * _CUDA_VALUES / copying)
    sources, targets = np.ones((2, running.threads, _CPU_VALUES // running.threads), np.float32)
    with ThreadPoolExecutor(running.threads) as pool:
        copying = _least_seconds(lambda: list(pool.map(np.copyto, targets, sources)))
    matrix, other = np.random.default_rng(0).random((2, _MATRIX_SIDE, _MATRIX_SIDE), np.float32)
    return Limits(2 * _MATRIX_SIDE**3 / _least_seconds(lambda: matrix @ other), 2 * sources.nbytes / copying)
