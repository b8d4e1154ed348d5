"""Three of the sculpt presets in CUDA C. As ours does, a frame's time includes placing its solids on the host."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib.resources import files
from itertools import cycle

import numpy as np

from simloupe.scenes.core.workload import Workload
from simloupe.scenes.oracle import FOREIGN, Cells, Evidence, Numbers
from simloupe.scenes.raymarch.sculpt.lights import SKIES
from simloupe.scenes.raymarch.sculpt.parameters import Sculpt

SOURCE = files(__package__) / "shapes.cu"
_FRAME = np.dtype([("words", np.float32, 34 + 64 * 15)])


def _lava(turn: float) -> Numbers:
    """The drops' centres, and a ball that holds them with their blends."""
    k = np.arange(6)
    x, y, z = 0.85 * np.sin(turn + 2.4 * k), 1.45 + 0.75 * np.sin(2 * turn + 1.3 * k), 0.7 * np.cos(turn + 3.7 * k)
    centres = np.column_stack([x, y, z])
    middle = centres.mean(axis=0)
    return np.concatenate([centres.ravel(), middle, [np.linalg.norm(centres - middle, axis=1).max() + 0.56 + 0.2]])


def _crowd(turn: float) -> Numbers:
    """Each solid's centre, the rows that turn a point into its frame, and its colour."""
    j, i = np.divmod(np.arange(64), 8)
    centres = (1.15 * (i - 3.5), 0.95 + 0.42 * np.sin(2 * turn - 0.9 * np.hypot(i - 3.5, j - 3.5)), 1.15 * (j - 3.5))
    angles, hue = turn + np.radians([40 * i, 25 * j]), 0.42 * (i + j)
    (sx, sy), (cx, cy) = np.sin(angles), np.cos(angles)
    rows = (cy, 0 * cy, -sy, sx * sy, cx, sx * cy, cx * sy, -sx, cx * cy)
    colours = (0.62 + 0.38 * np.cos(hue), 0.56 + 0.36 * np.cos(hue - 2.1), 0.6 + 0.38 * np.cos(hue + 2.1))
    return np.array([*centres, *rows, *colours]).T.ravel()


SCENES: dict[str, Callable[[float], Numbers]] = {
    "sculpt_lava": _lava,
    "sculpt_crowd": _crowd,
    "sculpt_bulb": lambda _: np.zeros(0),
}


def frames_of(name: str, scene: Sculpt) -> Iterator[Numbers]:
    """The kernel's first argument, for each frame in turn. The camera's path is worked out beforehand."""
    look, frame = scene.look, np.zeros(1, _FRAME)
    lighting = (*np.ravel(SKIES[look.sky]), scene.far, look.softness, look.occlusion, look.reflections, look.fog)
    views = [scene.sight(at).view._replace(eye=np.array(scene.camera_at(at).position)) for at in range(scene.frames)]
    for index, given in cycle(enumerate([np.concatenate([*view, lighting, [look.exposure]]) for view in views])):
        words = np.concatenate([given, [time := index * scene.dt], SCENES[name](math.tau * time / 8)])
        frame["words"][0, : len(words)] = words
        yield frame


def workloads(name: str, scene: Sculpt, ours: Workload) -> Iterator[Workload]:
    import cupy

    options = (f"-DSCENE={list(SCENES).index(name)}", "--use_fast_math", "--std=c++17")
    kernel, frames = cupy.RawKernel(SOURCE.read_text(), "picture", options=options), frames_of(name, scene)
    depths, pixels = cupy.full(scene.cells, np.nan, np.float32), cupy.zeros(scene.cells, np.uint32)
    tiles, sizes = (-(-scene.width // 8), -(-scene.height // 8)), (np.int32(scene.width), np.int32(scene.height))

    def evidence(cells: Cells) -> Evidence:
        return Evidence(0, FOREIGN, cells, {"depth": depths.get()[cells]})

    def launch() -> None:
        kernel(tiles, (8, 8), (next(frames), *sizes, depths, pixels))

    yield replace(ours, launch=launch, evidence=evidence, kernel="plain")
