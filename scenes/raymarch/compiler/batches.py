"""Many moving solids placed at once. The arithmetic is that of one at a time, on arrays with an element for each."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from simloupe.scenes.expressions.tree import Scalar
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.raymarch.compiler.bounds import hull_extent
from simloupe.scenes.raymarch.compiler.placing import Placed, Transform, Zone
from simloupe.scenes.raymarch.language.shapes import PLACINGS, Shape
from simloupe.scenes.raymarch.language.solids import Primitive

_FEWEST = 6  # of a batch. Fewer are quicker one at a time


def _chain(part: Shape) -> Iterator[Shape]:
    while part.kind in (*PLACINGS, "paint"):
        yield part
        part = part.children[0]


def _is_rigid(part: Shape, node: Placed) -> bool:
    """Whether it is one bounded solid, which keeps its proportions and has a plain paint."""
    return (
        node.solid is not None
        and bool(node.solid.hull)
        and not (node.solid.table or node.solid.centre)
        and not any("t" in number.uses for number in node.shape.numbers)
        and all(len(set(link.numbers)) == 1 or link.kind != "scale" for link in _chain(part))
    )


def _columns(rows: Sequence[Sequence[Any]]) -> tuple[Any, ...]:
    return tuple(np.array(rows).T.copy())


class SolidBatch:
    """Rigid parts that are placed by the same sequence of steps. Those of one instruction are adjacent."""

    def __init__(self, nodes: Mapping[Shape, Placed], places: Mapping[Scalar, int]) -> None:
        solids = {part: node.solid for part, node in nodes.items() if node.solid}
        self.parts = sorted(nodes, key=lambda part: solids[part].instruction)
        self._links = [
            (links[0], np.array(_columns([[places[number] for number in link.numbers] for link in links])))
            for links in zip(*map(_chain, self.parts), strict=True)
        ]
        ordered = [solids[part] for part in self.parts]
        self._hull = _columns([solid.hull for solid in ordered])
        self._material = _columns([nodes[part].material for part in self.parts])
        self.slopes = np.array([solid.slope for solid in ordered])
        self._solids: list[tuple[slice, Primitive]] = []
        for name in dict.fromkeys(names := [solid.instruction for solid in ordered]):
            some = slice(names.index(name), names.index(name) + names.count(name))
            scales: Any = np.array([solid.scale for solid in ordered[some]])
            numbers = _columns([solid.numbers for solid in ordered[some]])
            self._solids.append((some, Primitive(name, numbers, scale=1.0 if (scales == 1).all() else scales)))

    def placed(self, values: Numbers, zone: Zone) -> tuple[Numbers, list[tuple[int, Placed]]]:
        """Each part's box, and for each instruction how many parts it draws and their node."""
        ones: Any = np.ones(len(self.parts))
        frame, material = (
            Transform(tuple(map(tuple, np.multiply.outer(zone.frame.rows, ones))), ones, ones),
            self._material,
        )
        for link, places in self._links:
            if link.kind == "move":
                frame = frame.moved(*values[places])
            elif link.kind == "turn":
                frame = frame.turned(link.detail, *values[places[1:]])
            elif link.kind == "reflect":
                frame = frame.reflected(*values[places])
            elif link.kind == "scale":
                frame = frame.grown(values[places[0]])
        for link, places in reversed(self._links):  # an outer paint covers an inner one
            if link.kind == "paint":
                material = (*material[: link.detail], *values[places], *material[link.detail + len(places) :])
        boxes = np.array(hull_extent(self._hull, frame, np.sqrt)).T
        boxes[:, :3], boxes[:, 3:] = np.maximum(boxes[:, :3], -zone.reach), np.minimum(boxes[:, 3:], zone.reach)
        rows, paints, nodes = np.array(frame.rows), np.array(material), []
        for some, solid in self._solids:
            gain: Any = np.asarray(frame.gain)[some]
            own = Transform(tuple(map(tuple, rows[..., some])), gain, gain)
            nodes.append((len(gain), Placed(self.parts[some.start], own, (), (), solid, tuple(paints[:, some]))))
        return boxes, nodes


def batches_of(nodes: Mapping[Shape, Placed], places: Mapping[Scalar, int]) -> list[SolidBatch]:
    alike: dict[object, dict[Shape, Placed]] = defaultdict(dict)
    for part, node in nodes.items():
        if _is_rigid(part, node) and all(number in places for link in _chain(part) for number in link.numbers):
            alike[tuple((link.kind, link.detail) for link in _chain(part))][part] = node
    return [SolidBatch(some, places) for some in alike.values() if len(some) >= _FEWEST]
