"""The tape of a frame: a hierarchy of boxes over its parts, and their instructions."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simloupe.kernels.raymarch.fields import NODE
from simloupe.scenes.errors import PlacedError, RunError
from simloupe.scenes.raymarch.compiler.assembler import Assembler
from simloupe.scenes.raymarch.compiler.bounds import Bounds, around
from simloupe.scenes.raymarch.compiler.placing import Box, Zone
from simloupe.scenes.raymarch.language.reader import read_shape, walk
from simloupe.scenes.raymarch.language.shapes import Shape
from simloupe.scenes.raymarch.sculpt.parameters import Sculpt, Sight
from simloupe.scenes.raymarch.sculpt.tables import Tables

_PADDING = 0.2  # in finest steps, so that a ray enters a box outside its shape
_GROUP = 4


class _Part(NamedTuple):
    """A member of the outermost union, with its bounds and its instructions."""

    box: Box
    slope: float
    shaping: list[float]
    painting: list[float]


class Compiler:
    """Remembers the parts that do not move."""

    def __init__(self) -> None:
        self._still: dict[Shape, _Part | None] = {}
        self._still_in: object = None
        self.tables = Tables()

    def tape(self, scene: Sculpt, index: int, sight: Sight) -> tuple[NDArray[np.float32], int]:
        """And where its hierarchy ends."""
        try:
            parts = self._parts(scene, index, sight.zone)
        except PlacedError as error:
            raise RunError(f"At t = {index * scene.dt:g}, shape, {error}") from None
        padding = _PADDING * sight.growth * sight.unit
        nodes: list[tuple[Box, int, _Part | None]] = []
        _arrange(parts, sight.view.eye.tolist(), nodes)
        end = NODE * len(nodes)
        words: list[float] = []
        code: list[float] = []
        for box, following, part in nodes:
            words += [box[0] - padding, box[1] - padding, box[2] - padding]
            words += [box[3] + padding, box[4] + padding, box[5] + padding, NODE * following]
            if part:
                start = end + len(code)
                code += part.shaping + part.painting
                words += [start, start + len(part.shaping), end + len(code), 1 / part.slope, 0]
            else:
                words += [0, 0, 0, 0, 0]
        tape = np.array(words + code or [0.0])  # a device has no empty arrays
        if not np.abs(tape).max() < 1e38:
            raise RunError(f"At t = {index * scene.dt:g}, a number in the shape is undefined or too large. Clamp it.")
        return tape.astype(np.float32), end

    def _parts(self, scene: Sculpt, index: int, zone: Zone) -> list[_Part]:
        tree, files = read_shape(scene.shape), scene.files
        numbers = tree.numbers_at(scene.variables_at(index))
        bounds = Bounds(numbers)
        if not scene.bounds:
            self.tables.clear(files.grid)
            first, *others = nodes = [zone.placed(shape, numbers, files) for shape in tree.parts]
            whole = Assembler(numbers, self.tables.place)
            whole.add(first)
            for other in others:
                whole.join("union", other)
            # A twist's bound need only hold at the surface. A displacement's must hold wherever rays go.
            displaced = any(one.kind == "displace" for part in tree.parts for one in walk(part))
            boxes = [None if displaced else bounds.extent(node, zone.box) for node in nodes]
            slope = max(bounds.slope(node, box or zone.box) for node, box in zip(nodes, boxes, strict=True))
            return [_Part(zone.box, slope, whole.shaping, whole.painting)]

        def part_of(shape: Shape) -> _Part | None:
            node = zone.placed(shape, numbers, files)
            if (box := bounds.extent(node, zone.box)) is None:
                return None
            assembler = Assembler(numbers, self.tables.place)
            assembler.add(node)
            return _Part(box, bounds.slope(node, box), assembler.shaping, assembler.painting)

        if self._still_in != (tree, files, zone, scene.sliders):
            self.tables.clear(files.grid)
            self._still = {shape: part_of(shape) for shape in tree.parts if shape not in tree.moving}
            self._still_in = (tree, files, zone, scene.sliders)
            self.tables.keep()
        self.tables.rewind()
        parts = [part_of(shape) if shape in tree.moving else self._still[shape] for shape in tree.parts]
        return [part for part in parts if part]


def _arrange(parts: list[_Part], eye: list[float], nodes: list[tuple[Box, int, _Part | None]]) -> None:
    """Appends each node's box, the node after its subtree, and its part. Nearer halves come first."""
    if len(parts) <= _GROUP:
        for part in parts:
            nodes.append((part.box, len(nodes) + 1, part))
        return
    box = around([part.box for part in parts])
    axis = max(range(3), key=lambda axis: box[axis + 3] - box[axis])
    span = box[axis + 3] - box[axis]
    large = [part for part in parts if part.box[axis + 3] - part.box[axis] > 0.6 * span]
    if 0 < len(large) < len(parts):  # such as a floor, which would swell every group that held it
        halves = [large, [part for part in parts if part.box[axis + 3] - part.box[axis] <= 0.6 * span]]
    else:
        backwards = eye[axis] > (box[axis] + box[axis + 3]) / 2
        parts = sorted(parts, key=lambda part: part.box[axis] + part.box[axis + 3], reverse=backwards)
        halves = [parts[: len(parts) // 2], parts[len(parts) // 2 :]]
    for half in halves:
        at = len(nodes)
        if len(half) > 1:
            nodes.append((box, 0, None))
        _arrange(half, eye, nodes)
        if len(half) > 1:
            nodes[at] = (around([part.box for part in half]), len(nodes), None)
