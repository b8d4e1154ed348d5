"""Making a poster's tiles on the device."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.recfunctions import unstructured_to_structured

from simloupe.export.job import Cancelled
from simloupe.export.poster.job import Poster
from simloupe.kernels import device
from simloupe.kernels.arrays import DeviceArray
from simloupe.scenes.core import protocols
from simloupe.scenes.core.grid import GridSimulation
from simloupe.scenes.core.runner import Runner
from simloupe.scenes.files.scene import Scene
from simloupe.scenes.oracle import Evidence, Numbers
from simloupe.scenes.viewing.tiles import TiledParameters
from simloupe.verify.sampling import routine_cells, splitmix64

COLOURS = ("R", "G", "B")
_OVERLAP = 2  # in samples. A painter may read a pixel's neighbours, as slope lighting does
_FRAMES_OF_CHECKS, _FEWEST_CHECKED = 4, 128  # the tiles share the cells of so many frames' routine checks


@dataclass(frozen=True)
class MadeTile:
    """One tile's pixels and evidence, on their way to being kept and checked."""

    number: int
    pixels: Numbers  # a field for each of `COLOURS`, and in an EXR for each raw channel
    scene: Scene  # of this tile alone
    evidence: Evidence | None


def raw_channels(poster: Poster) -> tuple[str, ...]:
    return poster.scene.parameters.raw_channels if poster.is_exr else ()


class TileMaker:
    """Keeps one run for all the tiles, so that they share what is slow to set up, such as a reference orbit."""

    def __init__(self, poster: Poster) -> None:
        device.start(poster.backend)
        self._poster, self._canvas = poster, DeviceArray(1, np.uint32)
        self._runner: Runner[Any] | None = None

    def make(self, number: int, cancelled: Cancelled = lambda: False) -> MadeTile | None:
        poster = self._poster
        scene, size, own = self._cut(number)
        if not (self._runner and self._runner.adopt(scene.parameters)):
            self._runner = scene.runner(poster.tier, [poster.channel, *raw_channels(poster)])
        runner, simulation = self._runner, self._runner.simulation
        if cancelled() or any(cancelled() for _ in runner.compute(poster.frame)):
            return None
        runner.stop_at_a_fault()
        if isinstance(simulation, protocols.Converging) and any(
            cancelled() for _ in simulation.converge(poster.channel)
        ):
            return None
        colours, raw = self._colours(runner, size, own), self._raw(runner, size, own)
        pixels = np.empty(colours.shape, colours.dtype.descr + [(name, np.float32) for name in raw])
        for name, plane in ({name: colours[name] for name in COLOURS} | raw).items():
            pixels[name] = plane
        checked = poster.checked and (scene.parameters.is_grid or number == 0)  # all tiles show the same bodies
        return MadeTile(number, pixels, scene, self._evidence(runner, scene) if checked else None)

    def _cut(self, number: int) -> tuple[Scene, tuple[int, int], tuple[slice, slice]]:
        """The tile's scene and its size, with the overlap, and the rows and columns that are the tile's own."""
        poster, whole = self._poster, self._poster.samples
        left, top, width, height = (side * poster.supersample for side in poster.box(number))
        start = max(left - _OVERLAP, 0), max(top - _OVERLAP, 0)
        size = min(left + width + _OVERLAP, whole[0]) - start[0], min(top + height + _OVERLAP, whole[1]) - start[1]
        own = np.s_[top - start[1] : top - start[1] + height, left - start[0] : left - start[0] + width]
        if isinstance(parameters := poster.scene.parameters, TiledParameters):
            return poster.scene.with_parameters(parameters.tiled(start, size, whole)), size, own
        return poster.scene.with_settings({"width": size[0], "height": size[1]}), size, own

    def _colours(self, runner: Runner[Any], size: tuple[int, int], own: tuple[slice, slice]) -> Numbers:
        poster, simulation = self._poster, runner.simulation
        deep = (
            poster.is_deep and isinstance(simulation, protocols.PaintsDeep) and simulation.paints_deep(poster.channel)
        )
        word, part = (np.uint64, np.uint16) if deep else (np.uint32, np.uint8)
        if (self._canvas.dtype, self._canvas.size) != (np.dtype(word), size[0] * size[1]):
            self._canvas = DeviceArray(size[0] * size[1], word)
        simulation.paint(poster.channel, self._canvas, *size)
        samples = self._canvas.read().view(part).reshape(size[1], size[0], 4)[own][..., :3]
        gain, kept = (257 if poster.is_deep and not deep else 1), np.uint16 if poster.is_deep else np.uint8
        if (count := poster.supersample**2) * gain > 1:
            samples = (_summed(samples, poster.supersample, np.uint32) * gain + count // 2) // count
        return np.asarray(unstructured_to_structured(samples.astype(kept), names=COLOURS))

    def _raw(self, runner: Runner[Any], size: tuple[int, int], own: tuple[slice, slice]) -> dict[str, Numbers]:
        """Light is averaged. Another channel gives the pixel's middle sample, since a mean count means nothing."""
        simulation, factor, planes = runner.simulation, self._poster.supersample, dict[str, Numbers]()
        for channel in raw_channels(self._poster) if isinstance(simulation, GridSimulation) else ():
            if (values := runner.read(channel)).shape[:2] != size[::-1]:
                continue
            values = (values[::-1] if simulation.upward else values)[own]
            if values.ndim == 2:
                planes[channel] = values[factor // 2 :: factor, factor // 2 :: factor]
            elif values.shape[2:] == (3,):
                means = _summed(values, factor, np.float32) / factor**2
                planes |= {f"{channel}.{name}": means[..., at] for at, name in enumerate(COLOURS)}
        return planes

    def _evidence(self, runner: Runner[Any], scene: Scene) -> Evidence:
        cells = routine_cells(scene, self._poster.frame)
        tiles = self._poster.tiles if scene.parameters.is_grid else 1
        share = max(len(cells) * _FRAMES_OF_CHECKS // tiles, _FEWEST_CHECKED)
        return runner.evidence(np.sort(cells[np.argsort(splitmix64(cells))[:share]]))


def _summed(samples: Numbers, factor: int, kind: Any) -> Numbers:
    """Over each square of so many samples a side."""
    total: Numbers = np.zeros_like(samples[::factor, ::factor], kind, order="C")
    for down, across in np.ndindex(factor, factor):
        total += samples[down::factor, across::factor]
    return total
