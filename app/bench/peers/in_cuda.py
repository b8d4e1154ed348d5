"""The classic workloads in CUDA C, compiled by CuPy. Each is launched as a CUDA graph, which costs the host least."""

from functools import partial
from importlib.resources import files
from typing import Any

import cupy
import numpy as np

from simloupe.bench.peers import Baseline
from simloupe.scenes.mandelbrot.parameters import ClassicMandelbrot
from simloupe.scenes.nbody.systems import ClassicDisk
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.portable import fill
from simloupe.scenes.raymarch.parameters import ClassicRaymarch
from simloupe.scenes.tensors.parameters import Tensor, Warp
from simloupe.scenes.wos.parameters import ClassicWalks

_BLOCK, _STRIP = 256, 4
_TILE, _BAND = (8, 16), (64, 4)  # of threads: square where neighbours end together, and wide where they share loads


def _baseline(name: str, shape: tuple[int, ...], grid: Any, block: Any, *inputs: Any) -> Baseline:
    options = (f"-DBLOCK={_BLOCK}", f"-DSTRIP={_STRIP}", "--use_fast_math")
    kernel = cupy.RawKernel((files("simloupe.bench.peers") / "classic.cu").read_text("utf-8"), name, options=options)
    kernel.compile()
    out = cupy.full(shape, np.nan, np.float32)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        kernel(grid, block, (*inputs, out))
        graph = stream.end_capture()

    def read(_in_use: object = (kernel, inputs)) -> Numbers:
        stream.synchronize()
        return np.asarray(out.get())

    return Baseline(partial(graph.launch, stream), read)


def _of_list(name: str, shape: tuple[int, ...], *inputs: Any) -> Baseline:
    return _baseline(name, shape, (-(-shape[-1] // _BLOCK),), (_BLOCK,), *inputs)


def _of_grid(name: str, shape: tuple[int, ...], block: tuple[int, int], strip: int, *inputs: Any) -> Baseline:
    rows, columns = shape
    grid = (-(-columns // block[0]), -(-rows // (block[1] * strip)))
    return _baseline(name, shape, grid, block, np.int32(rows), np.int32(columns), *inputs)


def _of_bodies(scene: ClassicDisk, _tuned: bool) -> Baseline:
    bodies = cupy.asarray(fill(np.arange(4 * scene.bodies)).reshape(4, -1).T.copy())
    return _of_list("forces", scene.dimensions, bodies, np.int32(scene.bodies), np.float32(scene.softening_squared))


def _of_walks(scene: ClassicWalks, _tuned: bool) -> Baseline:
    rules = (np.int32(scene.walks), *map(np.uint32, scene.key), np.float32(scene.epsilon), np.int32(scene.cap))
    return _of_list("walks", scene.dimensions, cupy.asarray(scene.starts(), order="C"), *rules)


def _of_mandelbrot(scene: ClassicMandelbrot, _tuned: bool) -> Baseline:
    grid = scene.grid(0)
    view = map(np.float32, (grid.origin.real, grid.origin.imag, grid.by_column.real, grid.by_row.imag))
    return _of_grid("mandelbrot", scene.dimensions, _TILE, 1, *view, np.int32(scene.iterations))


def _of_raymarch(scene: ClassicRaymarch, _tuned: bool) -> Baseline:
    return _of_grid("raymarch", scene.dimensions, _TILE, 1, np.int32(scene.steps), np.float32(scene.far))


def _of_tensor(scene: Tensor, _tuned: bool) -> Baseline:
    transform = map(np.float32, scene.transform() if isinstance(scene, Warp) else ())
    return _of_grid(scene.kind, scene.dimensions, _BAND, _STRIP, cupy.asarray(scene.inputs()), *transform)


BASELINES = {
    "nbody": _of_bodies,
    "wos": _of_walks,
    "mandelbrot": _of_mandelbrot,
    "raymarch": _of_raymarch,
    "stencil": _of_tensor,
    "warp2d": _of_tensor,
}
