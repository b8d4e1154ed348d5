"""The classic workloads in Numba: float32 loops under `prange`, with `fastmath`, on as many threads as ours."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np
from numba import float32, prange, uint32, uint64

from simloupe.bench.peers import Baseline
from simloupe.kernels import device
from simloupe.scenes.mandelbrot.parameters import ClassicMandelbrot
from simloupe.scenes.nbody.systems import ClassicDisk
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.portable import fill
from simloupe.scenes.raymarch.parameters import ClassicRaymarch
from simloupe.scenes.wos.parameters import ClassicWalks

# A bare literal would make the arithmetic float64.
_ZERO, _HALF, _ONE, _TWO, _THREE, _FOUR = np.array([0, 0.5, 1, 2, 3, 4], np.float32)


def _forces(x: Numbers, y: Numbers, z: Numbers, mass: Numbers, softening2: float, out: Numbers) -> None:
    for i in prange(len(x)):
        ax = ay = az = _ZERO
        for j in range(len(x)):
            dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
            inverse = _ONE / np.sqrt(dx * dx + dy * dy + dz * dz + softening2)
            weight = mass[j] * inverse * inverse * inverse
            ax, ay, az = ax + weight * dx, ay + weight * dy, az + weight * dz
        out[0, i], out[1, i], out[2, i] = ax, ay, az


def _mandelbrot(x0: float, y0: float, across: float, up: float, limit: int, out: Numbers) -> None:
    for row in prange(out.shape[0]):
        for column in range(out.shape[1]):
            cx, cy = x0 + float32(column) * across, y0 + float32(row) * up
            x, y, count = cx, cy, 0
            while count < limit:
                x, y, count = (x * x - y * y) + cx, (_TWO * x) * y + cy, count + 1
                if x * x + y * y >= _FOUR:
                    break
            out[row, column] = count


@numba.njit(fastmath=True, inline="always")
def _to_ball(x: float, y: float, z: float, ball: tuple[float, float, float, float]) -> Any:
    dx, dy, dz = x - float32(ball[0]), y - float32(ball[1]), z - float32(ball[2])
    return np.sqrt(dx * dx + dy * dy + dz * dz) - float32(ball[3])


def _raymarch(limit: int, far: float, out: Numbers) -> None:
    rows, columns = out.shape
    for row in prange(rows):
        for column in range(columns):
            u = (float32(column) + _HALF) * (_TWO / float32(columns)) - _ONE
            v = _ONE - (float32(row) + _HALF) * (_TWO / float32(rows))
            inverse = _ONE / np.sqrt(u * u + v * v + float32(1.4) * float32(1.4))
            t = _ZERO
            for _ in range(limit):
                x, y, z = t * (u * inverse), float32(1.2) + t * (v * inverse), t * (float32(1.4) * inverse)
                d = min(y, _to_ball(x, y, z, (0.0, 1.0, 6.0, 1.0)))
                d = min(d, _to_ball(x, y, z, (-2.2, 0.6, 5.0, 0.6)), _to_ball(x, y, z, (1.9, 0.8, 7.5, 0.8)))
                t = min(t + max(d, _ZERO), far)
                if d < float32(1e-4) or t >= far:
                    break
            out[row, column] = t


@numba.njit(inline="always")
def _philox(counter: int, low: int, high: int) -> tuple[Any, Any]:
    c0, c1, c2, c3, k0, k1 = uint32(counter), uint32(0), uint32(0), uint32(0), uint32(low), uint32(high)
    for _ in range(10):
        first, second = uint64(c0) * uint64(0xD2511F53), uint64(c2) * uint64(0xCD9E8D57)
        c0, c2 = uint32((second >> uint64(32)) ^ c1 ^ k0), uint32((first >> uint64(32)) ^ c3 ^ k1)
        c1, c3, k0, k1 = uint32(second), uint32(first), uint32(k0 + uint32(0x9E3779B9)), uint32(k1 + uint32(0xBB67AE85))
    return c0, c1


def _walks(starts: Numbers, low: int, high: int, epsilon: float, cap: int, out: Numbers) -> None:
    for i in prange(len(out)):
        key, x, y = _philox(i, low, high), starts[0, i], starts[1, i]
        for step in range(cap):
            radius = max(_ONE - np.sqrt(x * x + y * y), _ZERO)
            if radius <= epsilon:
                break
            angle = float32(_philox(step, key[0], key[1])[0] >> 8) * float32(2 * np.pi / 2**24)
            x, y = x + radius * np.cos(angle), y + radius * np.sin(angle)
        length = np.sqrt(max(x * x + y * y, float32(1e-6)))
        x, y = x / length, y / length
        out[i] = x * x * x - _THREE * x * y * y


def _baseline(body: Callable[..., None], tuned: bool, shape: tuple[int, ...], *inputs: Any) -> Baseline:
    numba.set_num_threads(min(device.current().threads, numba.config.NUMBA_NUM_THREADS))
    out = np.full(shape, np.nan, np.float32)
    inputs = tuple(np.float32(one) if isinstance(one, float) else one for one in inputs)
    compiled = numba.njit(body, parallel=True, fastmath=tuned, error_model="numpy")
    return Baseline(partial(compiled, *inputs, out), lambda: out)


def _of_bodies(scene: ClassicDisk, tuned: bool) -> Baseline:
    planes = fill(np.arange(4 * scene.bodies)).reshape(4, -1)
    return _baseline(_forces, tuned, scene.dimensions, *planes, scene.softening_squared)


def _of_mandelbrot(scene: ClassicMandelbrot, tuned: bool) -> Baseline:
    grid = scene.grid(0)
    view = (grid.origin.real, grid.origin.imag, grid.by_column.real, grid.by_row.imag, scene.iterations)
    return _baseline(_mandelbrot, tuned, scene.dimensions, *view)


def _of_raymarch(scene: ClassicRaymarch, tuned: bool) -> Baseline:
    return _baseline(_raymarch, tuned, scene.dimensions, scene.steps, scene.far)


def _of_walks(scene: ClassicWalks, tuned: bool) -> Baseline:
    return _baseline(_walks, tuned, scene.dimensions, scene.starts(), *scene.key, scene.epsilon, scene.cap)


BASELINES = {"nbody": _of_bodies, "mandelbrot": _of_mandelbrot, "raymarch": _of_raymarch, "wos": _of_walks}
