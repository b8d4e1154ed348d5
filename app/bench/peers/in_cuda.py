"""Tiled forces and walks in CUDA C, compiled and launched by CuPy."""

from functools import partial
from typing import Any

import cupy
import numpy as np

from simloupe.bench.peers import Baseline
from simloupe.scenes.nbody.systems import ClassicDisk
from simloupe.scenes.portable import fill
from simloupe.scenes.wos.parameters import ClassicWalks

_BLOCK = 256
_SOURCE = r"""
extern "C" __global__ void forces(const float4* bodies, int count, float softening2, float* out) {
    __shared__ float4 tile[BLOCK];
    const int i = blockIdx.x * BLOCK + threadIdx.x;
    const float4 own = bodies[min(i, count - 1)];
    float ax = 0, ay = 0, az = 0;
    for (int start = 0; start < count; start += BLOCK) {
        const int j = start + threadIdx.x;
        tile[threadIdx.x] = j < count ? bodies[j] : make_float4(0, 0, 0, 0);
        __syncthreads();
        #pragma unroll 32
        for (int k = 0; k < BLOCK; k++) {
            const float4 other = tile[k];
            const float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
            const float inverse = rsqrtf(softening2 + dx * dx + dy * dy + dz * dz);
            const float weight = other.w * inverse * inverse * inverse;
            ax += weight * dx, ay += weight * dy, az += weight * dz;
        }
        __syncthreads();
    }
    if (i < count) out[i] = ax, out[count + i] = ay, out[2 * count + i] = az;
}

__device__ uint2 philox(unsigned counter, uint2 key) {
    unsigned c0 = counter, c1 = 0, c2 = 0, c3 = 0;
    #pragma unroll
    for (int round = 0; round < 10; round++) {
        const unsigned long long first = 0xD2511F53ull * c0, second = 0xCD9E8D57ull * c2;
        c0 = unsigned(second >> 32) ^ c1 ^ key.x, c2 = unsigned(first >> 32) ^ c3 ^ key.y;
        c1 = unsigned(second), c3 = unsigned(first);
        key.x += 0x9E3779B9, key.y += 0xBB67AE85;
    }
    return make_uint2(c0, c1);
}

extern "C" __global__ void walks(
    const float* starts, int count, unsigned low, unsigned high, float epsilon, int cap, float* out
) {
    const int i = blockIdx.x * BLOCK + threadIdx.x;
    if (i >= count) return;
    const uint2 key = philox(i, make_uint2(low, high));
    float x = starts[i], y = starts[count + i];
    for (int step = 0; step < cap; step++) {
        const float radius = fmaxf(1 - sqrtf(x * x + y * y), 0);
        if (radius <= epsilon) break;
        const float angle = (philox(step, key).x >> 8) * (6.2831853f / 16777216);
        x += radius * cosf(angle), y += radius * sinf(angle);
    }
    const float inverse = rsqrtf(fmaxf(x * x + y * y, 1e-6f));
    x *= inverse, y *= inverse;
    out[i] = x * x * x - 3 * x * y * y;
}
"""


def _baseline(name: str, tuned: bool, shape: tuple[int, ...], *inputs: Any) -> Baseline:
    kernel = cupy.RawKernel(_SOURCE, name, options=(f"-DBLOCK={_BLOCK}", *["--use_fast_math"] * tuned))
    out = cupy.full(shape, np.nan, np.float32)
    return Baseline(partial(kernel, (-(-shape[-1] // _BLOCK),), (_BLOCK,), (*inputs, out)), out.get)


def _of_bodies(scene: ClassicDisk, tuned: bool) -> Baseline:
    bodies = cupy.asarray(fill(np.arange(4 * scene.bodies)).reshape(4, -1).T.copy())
    sizes = (np.int32(scene.bodies), np.float32(scene.softening_squared))
    return _baseline("forces", tuned, scene.dimensions, bodies, *sizes)


def _of_walks(scene: ClassicWalks, tuned: bool) -> Baseline:
    rules = (np.int32(scene.walks), *map(np.uint32, scene.key), np.float32(scene.epsilon), np.int32(scene.cap))
    return _baseline("walks", tuned, scene.dimensions, cupy.asarray(scene.starts(), order="C"), *rules)


BASELINES = {"nbody": _of_bodies, "wos": _of_walks}
