"""The classic workloads in NVIDIA Warp: a thread for each body, pixel, walk or row.

It runs with its defaults and `wp.launch` or, when tuned, with fast math and a recorded launch.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import warp as wp

from simloupe.bench.peers import Baseline
from simloupe.scenes.mandelbrot.parameters import ClassicMandelbrot
from simloupe.scenes.nbody.systems import ClassicDisk
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.portable import fill
from simloupe.scenes.raymarch.parameters import ClassicRaymarch
from simloupe.scenes.tensors.parameters import Tensor, Warp
from simloupe.scenes.wos.parameters import ClassicWalks

# ruff: noqa: UP018  (Warp takes a bare literal for a constant, and float(0.0) for a variable)

wp.config.log_level = wp.LOG_WARNING  # it would greet on standard output
Row: Any = wp.array(dtype=wp.float32)
Grid: Any = wp.array2d(dtype=wp.float32)
Bodies: Any = wp.array(dtype=wp.vec4)
Word: Any = wp.uint32
Words: Any = wp.vec2ui
_TAU = 6.283185307179586


def _forces(bodies: Bodies, softening2: float, out: Grid) -> None:
    i = wp.tid()
    own = bodies[i]
    total = wp.vec3()
    for j in range(bodies.shape[0]):
        other = bodies[j]
        d = wp.vec3(other[0] - own[0], other[1] - own[1], other[2] - own[2])
        inverse = 1.0 / wp.sqrt(wp.dot(d, d) + softening2)
        total += d * (other[3] * inverse * inverse * inverse)
    for axis in range(3):
        out[axis, i] = total[axis]


def _mandelbrot(x0: float, y0: float, across: float, up: float, limit: int, out: Grid) -> None:
    row, column = wp.tid()
    cx = x0 + float(column) * across
    cy = y0 + float(row) * up
    x = cx
    y = cy
    count = int(0)  # noqa: RUF046
    while count < limit:
        real = (x * x - y * y) + cx
        y = (2.0 * x) * y + cy
        x = real
        count += 1
        if x * x + y * y >= 4.0:
            break
    out[row, column] = float(count)


def _raymarch(limit: int, far: float, out: Grid) -> None:
    row, column = wp.tid()
    u = (float(column) + 0.5) * (2.0 / float(out.shape[1])) - 1.0
    v = 1.0 - (float(row) + 0.5) * (2.0 / float(out.shape[0]))
    ray = wp.normalize(wp.vec3(u, v, 1.4))
    t = float(0.0)
    for _step in range(limit):
        p = wp.vec3(0.0, 1.2, 0.0) + ray * t
        d = wp.min(p[1], wp.length(p - wp.vec3(0.0, 1.0, 6.0)) - 1.0)
        d = wp.min(d, wp.length(p - wp.vec3(-2.2, 0.6, 5.0)) - 0.6)
        d = wp.min(d, wp.length(p - wp.vec3(1.9, 0.8, 7.5)) - 0.8)
        t = wp.min(t + wp.max(d, 0.0), far)
        if d < 1e-4 or t >= far:
            break
    out[row, column] = t


@wp.func
def _philox(counter: Word, low: Word, high: Word) -> Words:
    c0 = counter
    c1 = wp.uint32(0)
    c2 = wp.uint32(0)
    c3 = wp.uint32(0)
    for _round in range(10):
        first = wp.uint64(c0) * wp.uint64(0xD2511F53)
        second = wp.uint64(c2) * wp.uint64(0xCD9E8D57)
        c0 = wp.uint32(second >> wp.uint64(32)) ^ c1 ^ low
        c2 = wp.uint32(first >> wp.uint64(32)) ^ c3 ^ high
        c1 = wp.uint32(second)
        c3 = wp.uint32(first)
        low = low - wp.uint32(0x61C88647)  # + 0x9E3779B9, whose literal Warp would take for an int32
        high = high - wp.uint32(0x4498517B)  # + 0xBB67AE85
    return wp.vec2ui(c0, c1)


def _walks(starts: Grid, low: Word, high: Word, epsilon: float, cap: int, out: Row) -> None:
    i = wp.tid()
    key = _philox(wp.uint32(i), low, high)
    x = starts[0, i]
    y = starts[1, i]
    for step in range(cap):
        radius = wp.max(1.0 - wp.sqrt(x * x + y * y), 0.0)
        if radius <= epsilon:
            break
        word = _philox(wp.uint32(step), key[0], key[1])[0]
        angle = float(word >> wp.uint32(8)) * (_TAU / 16777216.0)
        x += radius * wp.cos(angle)
        y += radius * wp.sin(angle)
    length = wp.sqrt(wp.max(x * x + y * y, 1e-6))
    x = x / length
    y = y / length
    out[i] = x * x * x - 3.0 * x * y * y


def _softmax(x: Grid, out: Grid) -> None:
    row = wp.tid()
    largest = x[row, 0]
    total = float(0.0)
    for column in range(out.shape[1]):
        largest = wp.max(largest, x[row, column])
    for column in range(out.shape[1]):
        total += wp.exp(x[row, column] - largest)
    for column in range(out.shape[1]):
        out[row, column] = wp.exp(x[row, column] - largest) / total


def _layernorm(x: Grid, out: Grid) -> None:
    row = wp.tid()
    total = float(0.0)
    squares = float(0.0)
    for column in range(out.shape[1]):
        total += x[row, column]
    mean = total / float(out.shape[1])
    for column in range(out.shape[1]):
        squares += (x[row, column] - mean) * (x[row, column] - mean)
    scale = 1.0 / wp.sqrt(squares / float(out.shape[1]) + 1e-5)
    for column in range(out.shape[1]):
        out[row, column] = (x[row, column] - mean) * scale * x[out.shape[0], column] + x[out.shape[0] + 1, column]


def _rmsnorm(x: Grid, out: Grid) -> None:
    row = wp.tid()
    squares = float(0.0)
    for column in range(out.shape[1]):
        squares += x[row, column] * x[row, column]
    scale = 1.0 / wp.sqrt(squares / float(out.shape[1]) + 1e-5)
    for column in range(out.shape[1]):
        out[row, column] = x[row, column] * scale * x[out.shape[0], column]


def _stencil(x: Grid, out: Grid) -> None:
    row, column = wp.tid()
    total = float(0.0)
    if row > 0:
        total += x[row - 1, column]
    if row + 1 < x.shape[0]:
        total += x[row + 1, column]
    if column > 0:
        total += x[row, column - 1]
    if column + 1 < x.shape[1]:
        total += x[row, column + 1]
    out[row, column] = 0.25 * total


def _warp2d(x: Grid, ca: float, sa: float, tx: float, ty: float, out: Grid) -> None:
    row, column = wp.tid()
    across = wp.clamp(float(column) * ca + float(row) * sa + tx, 0.0, float(x.shape[1] - 1))
    down = wp.clamp(float(row) * ca - float(column) * sa + ty, 0.0, float(x.shape[0] - 1))
    left = int(across)
    top = int(down)
    right = wp.min(left + 1, x.shape[1] - 1)
    bottom = wp.min(top + 1, x.shape[0] - 1)
    upper = wp.lerp(x[top, left], x[top, right], across - float(left))
    lower = wp.lerp(x[bottom, left], x[bottom, right], across - float(left))
    out[row, column] = wp.lerp(upper, lower, down - float(top))


def _ewchain(x: Row, out: Row) -> None:
    i = wp.tid()
    value = x[i]
    for _round in range(4):
        value = wp.tanh(value * value + x[i])
    out[i] = value


@cache
def _kernel(body: Callable[..., None], tuned: bool) -> Any:
    return wp.kernel(body, module="unique", enable_backward=False, module_options={"fast_math": tuned})


def _baseline(body: Callable[..., None], tuned: bool, threads: Any, shape: Any, *inputs: Any) -> Baseline:
    out = wp.full(shape, np.nan, dtype=wp.float32)
    launch = partial(wp.launch, _kernel(body, tuned), threads, [*inputs, out])
    return Baseline(launch(record_cmd=True).launch if tuned else launch, out.numpy)


def _on_device(values: Numbers, dtype: Any = wp.float32) -> Any:
    return wp.array(np.ascontiguousarray(values), dtype=dtype)


def _of_bodies(scene: ClassicDisk, tuned: bool) -> Baseline:
    bodies = _on_device(fill(np.arange(4 * scene.bodies)).reshape(4, -1).T, wp.vec4)
    return _baseline(_forces, tuned, scene.bodies, scene.dimensions, bodies, scene.softening_squared)


def _of_mandelbrot(scene: ClassicMandelbrot, tuned: bool) -> Baseline:
    grid = scene.grid(0)
    view = (grid.origin.real, grid.origin.imag, grid.by_column.real, grid.by_row.imag, scene.iterations)
    return _baseline(_mandelbrot, tuned, scene.dimensions, scene.dimensions, *view)


def _of_raymarch(scene: ClassicRaymarch, tuned: bool) -> Baseline:
    return _baseline(_raymarch, tuned, scene.dimensions, scene.dimensions, scene.steps, scene.far)


def _of_walks(scene: ClassicWalks, tuned: bool) -> Baseline:
    rules = (*map(wp.uint32, scene.key), scene.epsilon, scene.cap)
    return _baseline(_walks, tuned, scene.walks, scene.dimensions, _on_device(scene.starts()), *rules)


def _of_tensor(body: Callable[..., None], by_row: bool, scene: Tensor, tuned: bool) -> Baseline:
    """Gamma and beta are further rows of the input."""
    inputs = _on_device(scene.inputs().reshape(-1, scene.width) if scene.is_grid else scene.inputs())
    transform = scene.transform() if isinstance(scene, Warp) else ()
    return _baseline(body, tuned, scene.height if by_row else scene.dimensions, scene.dimensions, inputs, *transform)


BASELINES = {
    "nbody": _of_bodies,
    "mandelbrot": _of_mandelbrot,
    "raymarch": _of_raymarch,
    "wos": _of_walks,
    **{body.__name__[1:]: partial(_of_tensor, body, True) for body in (_softmax, _layernorm, _rmsnorm)},
    **{body.__name__[1:]: partial(_of_tensor, body, False) for body in (_stencil, _warp2d, _ewchain)},
}
