"""A zoom's pictures from rings, which compute each part of the plane once, at the size at which it leaves the view.

Keyframes are a quarter of an octave apart. The middle of one is all of the next, so only the ring around it is
computed. Together the rings are an exponential map with square corners, at 1.2 frames' pixels for each octave.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Protocol

import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.mandelbrot.colour import NEAREST_PIXEL, SAMPLE_COLUMNS, colour_rings, keep_ring, sample_rings
from simloupe.kernels.tiers import FAST
from simloupe.scenes.core.runner import Runner
from simloupe.scenes.mandelbrot.colouring import sample_cells
from simloupe.scenes.mandelbrot.oracle.frames import MandelbrotOracle
from simloupe.scenes.mandelbrot.parameters import Mandelbrot
from simloupe.scenes.oracle import Cells, Evidence, Numbers, Oracle
from simloupe.scenes.portable import GOLDEN

_WIDEST_LOG_RATIO = math.log(2) / 4
_OVERLAP = 3  # pixels by which a ring reaches into the next keyframe, for rounding and for slopes
_WORTHWHILE = 0.8  # the most that keyframes may cost, as a share of the frames
_MOST_BYTES = 2 << 30
_CELLS_TO_CHECK = 256


@dataclass(frozen=True)
class Rings:
    """How a zoom is cut into keyframes, and the ring that each adds."""

    keyframes: Mandelbrot  # always inwards; the last is computed whole
    log_ratio: float
    left: int
    top: int

    @classmethod
    def of(cls, scene: Mandelbrot) -> "Rings | None":
        """None if they would save little, or need too much memory."""
        outer, inner = sorted((scene.start_zoom, scene.zoom), key=Decimal)
        depth = float((Decimal(inner) / Decimal(outer)).ln())
        if depth == 0:
            return None
        steps = math.ceil(depth / _WIDEST_LOG_RATIO)
        keyframes = scene.model_copy(update={"start_zoom": outer, "zoom": inner, "frames": steps + 1})
        left, top = (math.ceil(side / 2 * -math.expm1(-depth / steps)) + _OVERLAP for side in scene.dimensions[::-1])
        rings = cls(keyframes, depth / steps, left, top)
        saves = steps * rings.cells + scene.cells < _WORTHWHILE * scene.frames * scene.cells
        has_a_hole = 2 * left < scene.width and 2 * top < scene.height
        return rings if has_a_hole and saves and 4 * rings.floats <= _MOST_BYTES else None

    @property
    def hole(self) -> int:
        return self.top * self.keyframes.width + self.left

    @property
    def cells(self) -> int:
        return self.keyframes.cells - (self.keyframes.width - 2 * self.left) * (self.keyframes.height - 2 * self.top)

    @property
    def last(self) -> int:
        return self.keyframes.frames - 1

    @property
    def slots(self) -> int:
        """How many rings one picture can show."""
        return min(
            math.ceil(math.log(max(self.keyframes.dimensions) / 2 / NEAREST_PIXEL) / self.log_ratio) + 2, self.last
        )

    @property
    def floats(self) -> int:
        return (self.slots * self.cells + self.keyframes.cells) * SAMPLE_COLUMNS


class RingSource(Protocol):
    """What a movie needs of the keyframes' simulation."""

    channels: tuple[str, ...]

    def compute_ring(self, index: int, hole: int, count: int) -> Iterator[None]: ...
    def landscape(self, channel: str) -> tuple[Any, ...]: ...
    def look(self, channel: str, escaped: Callable[[], Numbers]) -> tuple[Any, ...]: ...


class RingMovie:
    """A zoom's `KeyframeMovie`. Its runner is of the keyframes, in the channel to be shown."""

    def __init__(
        self, scene: Mandelbrot, rings: Rings, runner: Runner[Any], check: Callable[[Evidence], None] | None
    ) -> None:
        self._simulation: RingSource = runner.simulation
        self.oracle: Oracle[Any] = MandelbrotOracle(rings.keyframes)
        self._scene, self._rings, self._runner, self._check = scene, rings, runner, check
        self._samples = DeviceArray(rings.floats)
        self._pixels = DeviceArray.of(sample_cells(scene.cells).astype(np.int32))
        self._values = DeviceArray(2 * self._pixels.size)
        self._held: dict[int, int] = {}  # the keyframe in each slot
        self._place = 0.0  # of the picture, in keyframes
        in_ring = np.ones(scene.dimensions, bool)
        in_ring[rings.top : -rings.top, rings.left : -rings.left] = False
        self._ring_cells = np.flatnonzero(in_ring)

    def _shown(self) -> range:
        outermost = int(self._place)
        innermost = outermost + self._rings.slots - 1
        return range(outermost, (self._rings.last if innermost >= self._rings.last - 1 else innermost) + 1)

    def compute(self, index: int) -> Iterator[None]:
        scene, rings, simulation = self._scene, self._rings, self._simulation
        self._place = abs(index - (scene.frames - 1 - scene.deepest_frame)) * rings.last / (scene.frames - 1)
        for keyframe in self._shown():
            whole = keyframe == rings.last
            slot = rings.slots if whole else keyframe % rings.slots
            if self._held.get(slot) == keyframe:
                continue
            hole, count = (scene.cells, scene.cells) if whole else (rings.hole, rings.cells)
            yield from simulation.compute_ring(keyframe, hole, count)
            landscape = simulation.landscape(simulation.channels[0])
            FAST.launch(keep_ring, *landscape, hole, count, self._samples, slot * rings.cells)
            self._held[slot] = keyframe
            if self._check:
                self._check(self._runner.evidence(self._cells_to_check(keyframe, count), keyframe))

    def _cells_to_check(self, keyframe: int, computed: int) -> Cells:
        keyframes = self._rings.keyframes
        count = math.ceil(min(keyframes.cells_to_check(keyframe) * computed / keyframes.cells, _CELLS_TO_CHECK))
        places = np.unique(((keyframe * count + np.arange(count)) * GOLDEN % 1 * computed).astype(np.int64))
        return places if computed == keyframes.cells else self._ring_cells[places]

    def paint(self, channel: str, canvas: DeviceArray, width: int, height: int) -> None:
        rings, shown = self._rings, self._shown()
        assert (height, width) == rings.keyframes.dimensions, "a movie is painted at its own size"
        dive = {"size": (width, height), "corner": (rings.left, rings.top), "ring_cells": rings.cells}
        dive |= {"slots": rings.slots, "last": rings.last, "log_ratio": rings.log_ratio}
        dive |= {"outermost": shown[0], "innermost": shown[-1], "beyond": self._place - shown[0]}

        def escaped() -> Numbers:
            FAST.launch(sample_rings, self._samples, dive, self._pixels, self._pixels.size, self._values)
            counts, fractions = self._values.read().astype(np.float64).reshape(-1, 2).T
            values: Numbers = (counts + fractions)[counts >= 0]
            return values

        FAST.launch(colour_rings, self._samples, dive, *self._simulation.look(channel, escaped), canvas)
