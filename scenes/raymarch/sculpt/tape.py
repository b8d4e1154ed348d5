"""The tape of a frame: a hierarchy of boxes over its parts, and their instructions."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simloupe.kernels.raymarch.fields import END, FOLLOWING, NODE, PER_SLOPE, ROUTINE, SHAPING
from simloupe.scenes.errors import PlacedError, RunError
from simloupe.scenes.expressions.tree import Scalar
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.raymarch.compiler.assembler import Assembler
from simloupe.scenes.raymarch.compiler.batches import SolidBatch, batches_of
from simloupe.scenes.raymarch.compiler.bounds import Bounds
from simloupe.scenes.raymarch.compiler.hierarchy import hierarchy
from simloupe.scenes.raymarch.compiler.placing import Box, Placed, Zone
from simloupe.scenes.raymarch.language.files import Table
from simloupe.scenes.raymarch.language.reader import SLIDER, read_shape, walk
from simloupe.scenes.raymarch.language.shapes import Shape
from simloupe.scenes.raymarch.sculpt.parameters import Sculpt, Sight
from simloupe.scenes.raymarch.sculpt.tables import Tables

_PADDING = 0.2  # in finest steps, so that a ray enters a box outside its shape
_NOWHERE = (1.0, 1.0, 1.0, 0.0, 0.0, 0.0)  # the box of a part that is empty, or out of sight
_OTHER_TIMES = {0.37: 0.0, 7.3: 1.0, 1013.7: 0.618}  # each with how far along its sliders are


class Code(NamedTuple):
    """The instructions of some parts. A part's form is its instructions without their numbers."""

    words: Numbers
    lengths: list[tuple[int, int]]  # of each one's shaping, and of its painting
    forms: list[tuple[int, ...]]

    @classmethod
    def of(cls, parts: Sequence[Assembler]) -> "Code":
        words: list[float] = []
        for part in parts:
            words += part.shaping + part.painting
        lengths = [(len(part.shaping), len(part.painting)) for part in parts]
        return cls(np.array(words), lengths, [tuple(part.form) for part in parts])

    @classmethod
    def of_batch(cls, parts: int, batch: Assembler) -> "Code":
        words = np.empty((len(batch.shaping) + len(batch.painting), parts))
        for at, word in enumerate(batch.shaping + batch.painting):
            words[at] = word
        return cls(words.T.ravel(), [(len(batch.shaping), len(batch.painting))] * parts, [tuple(batch.form)] * parts)

    @classmethod
    def joined(cls, pieces: Sequence["Code"]) -> "Code":
        words, lengths, forms = zip(*pieces, strict=True)
        return cls(np.concatenate(words), list(chain(*lengths)), list(chain(*forms)))


class Tape(NamedTuple):
    """Every part's instructions are on it, seen or not, so that each number keeps its place from frame to frame."""

    words: NDArray[np.float32]
    end_of_nodes: int
    code: Code
    variations: Callable[[], Iterator[Code]]  # the same shape's, wherever its sliders, its time and its camera may be


class _Parts(NamedTuple):
    """Members of the outermost union."""

    bounds: Numbers  # a row each: its box, and its field's steepest slope
    code: Code


class _Layout:
    """A shape's parts at one setting of its sliders: those that are still, batches that move, and the rest."""

    def __init__(self, scene: Sculpt, index: int, zone: Zone, place: Callable[[Table], int]) -> None:
        self._tree, self._files, self._bounded = read_shape(scene.shape), scene.files, scene.bounds
        tree, numbers = self._tree, self._tree.numbers_at(scene.variables_at(index))
        moving = {part: zone.placed(part, numbers, self._files) for part in tree.parts if part in tree.moving}
        self._batches: list[SolidBatch] = batches_of(moving, tree.places) if scene.bounds else []
        batched = dict.fromkeys(part for batch in self._batches for part in batch.parts)
        self._still = [part for part in tree.parts if part not in moving and scene.bounds]
        self._loose = [part for part in moving if part not in batched] if scene.bounds else list(tree.parts)
        self._loose_numbers = tree.selecting(self._loose)
        self._still_parts = self._one_by_one(self._still, numbers, zone, place)
        # Rays meet parts in the order written, where their places do not decide it.
        order = {part: at for at, part in enumerate([*self._still, *self._loose, *batched])}
        self.written_order = np.array([order[part] for part in tree.parts] if scene.bounds else [0])

    def parts(self, values: Numbers, zone: Zone, place: Callable[[Table], int]) -> _Parts:
        pieces = [self._still_parts, self._one_by_one(self._loose, self._loose_numbers(values), zone, place)]
        bounds, codes = [piece.bounds for piece in pieces], [piece.code for piece in pieces]
        for batch in self._batches:
            boxes, nodes = batch.placed(values, zone)
            bounds.append(np.column_stack([boxes, batch.slopes]))
            codes += [Code.of_batch(parts, Assembler({}, place, node)) for parts, node in nodes]
        return _Parts(np.concatenate(bounds), Code.joined(codes))

    def code(self, values: Numbers, zone: Zone, place: Callable[[Table], int]) -> Code:
        """With nothing remembered, and no bounds."""
        shapes = [*self._still, *self._loose, *(part for batch in self._batches for part in batch.parts)]
        numbers = self._tree.selecting(shapes)(values)
        return self._assembled([zone.placed(shape, numbers, self._files) for shape in shapes], numbers, place)

    def _assembled(self, nodes: list[Placed], numbers: Mapping[Scalar, float], place: Callable[[Table], int]) -> Code:
        groups = [[node] for node in nodes] if self._bounded or not nodes else [nodes]
        return Code.of([Assembler(numbers, place, *group) for group in groups])

    def _one_by_one(
        self, shapes: list[Shape], numbers: Mapping[Scalar, float], zone: Zone, place: Callable[[Table], int]
    ) -> _Parts:
        nodes, bounds = [zone.placed(shape, numbers, self._files) for shape in shapes], Bounds(numbers)
        if self._bounded or not nodes:
            boxes = [(node, bounds.extent(node, zone.box)) for node in nodes]
            rows = [(*(box or _NOWHERE), bounds.slope(node, box) if box else 1) for node, box in boxes]
        else:
            rows = [(*zone.box, self._steepest(nodes, bounds, zone.box))]
        return _Parts(np.array(rows).reshape(-1, 7), self._assembled(nodes, numbers, place))

    def _steepest(self, nodes: Iterable[Placed], bounds: Bounds, zone: Box) -> float:
        """A twist's bound need only hold at the surface. A formula's must hold wherever rays go."""
        everywhere = any(one.kind in ("displace", "field") for part in self._tree.parts for one in walk(part))
        return max(bounds.slope(node, (None if everywhere else bounds.extent(node, zone)) or zone) for node in nodes)


class Compiler:
    """Makes each frame's tape, and remembers the parts that do not move."""

    def __init__(self) -> None:
        self._laid_out_for: object = None
        self.tables = Tables()

    @np.errstate(all="ignore")
    def tape(self, scene: Sculpt, index: int, sight: Sight) -> Tape:
        try:
            parts = self._parts(scene, index, sight.zone)
        except PlacedError as error:
            raise RunError(f"At t = {index * scene.dt:g}, shape, {error}") from None
        code, layout, order = parts.code, self._layout, self._layout.written_order
        seen = order[~(parts.bounds[order, :3] > parts.bounds[order, 3:6]).any(axis=1)]
        boxes, following, leaves = hierarchy(parts.bounds[seen, :6], sight.view.eye.tolist())
        nodes, padding = np.zeros((len(boxes), NODE)), _PADDING * sight.growth * sight.unit
        nodes[:, :3], nodes[:, 3:6], nodes[:, FOLLOWING] = boxes[:, :3] - padding, boxes[:, 3:] + padding, following
        nodes[:, FOLLOWING] *= NODE
        ends, routines = np.cumsum([nodes.size, *(one for pair in code.lengths for one in pair)]), routines_of(code)
        shown, rows = seen[leaves[leaves >= 0]], leaves >= 0
        nodes[rows, SHAPING : END + 1] = ends[2 * shown[:, None] + np.arange(3)]
        nodes[rows, PER_SLOPE], nodes[rows, ROUTINE] = 1 / parts.bounds[shown, 6], np.array(routines)[shown]
        words = np.concatenate([nodes.ravel(), code.words])
        if not np.abs(words).max() < 1e38:
            used = [nodes.ravel(), *(words[ends[2 * part] : ends[2 * part + 2]] for part in seen)]
            if not np.abs(np.concatenate(used)).max(initial=0) < 1e38:
                raise RunError(
                    f"At t = {index * scene.dt:g}, a number in the shape is undefined or too large. Clamp it."
                )
        return Tape(words.astype(np.float32), nodes.size, code, lambda: _variations(layout, scene, sight.zone))

    def _parts(self, scene: Sculpt, index: int, zone: Zone) -> _Parts:
        tree, files = read_shape(scene.shape), scene.files
        if self._laid_out_for != (wanted := (tree, files, zone, scene.sliders, scene.bounds)):
            self._laid_out_for = None
            self.tables.clear(files.grid)
            self._layout, self._laid_out_for = _Layout(scene, index, zone, self.tables.place), wanted
            self.tables.keep()
        self.tables.rewind()
        return self._layout.parts(tree.values_at(scene.variables_at(index)), zone, self.tables.place)


def routines_of(code: Code) -> list[int]:
    """Parts of one form share a routine."""
    numbers: dict[Any, int] = {}
    return [numbers.setdefault(form, len(numbers)) for form in code.forms]


def _variations(layout: _Layout, scene: Sculpt, zone: Zone) -> Iterator[Code]:
    """Whatever depends on a variable is also nudged, in case it stands still at all of these times."""
    tree, chance, tables = read_shape(scene.shape), np.random.default_rng(0), count()
    for time, share in _OTHER_TIMES.items():
        sliders = {SLIDER + name: one.low + (one.high - one.low) * share for name, one in tree.sliders.items()}
        values = tree.values_at(sliders | {"t": time})
        values += tree.varies * chance.uniform(1e-4, 1e-3, len(values)) * (1 + np.abs(values))
        elsewhere = zone._replace(centre=tuple(chance.uniform(-9, 9, 3).tolist())) if scene.centred else zone
        if np.isfinite(values).all():
            yield layout.code(values, elsewhere, lambda _: next(tables))
