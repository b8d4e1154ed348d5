"""From a document's shapes to an outline."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from simloupe.scenes.errors import InputError
from simloupe.scenes.geometry.figures import Figure, filled_region, merge_figures
from simloupe.scenes.geometry.joining import join_lines, loops_among
from simloupe.scenes.geometry.loops import Drawing, Notes, check_count, decimals_for, extent
from simloupe.scenes.geometry.svg import paths
from simloupe.scenes.geometry.svg.layout import Group, SvgLayout, SvgShape
from simloupe.scenes.geometry.svg.styles import Document
from simloupe.scenes.geometry.svg.units import PIXELS, PIXELS_IN_FORMAT_1, affine
from simloupe.scenes.oracle import Numbers

_WIDEST_GAP = 1e-3  # of the size: minified paths end where they began only as nearly as their few digits allow
_WIDE_STROKE = 0.02  # of the size
_Placed = tuple[SvgShape, Numbers, tuple[tuple[Group, Numbers], ...]]


def read(path: Path, tolerance: float, as_drawn: bool = True) -> Drawing:
    """`tolerance` is how far a curve's chords may stray from it, as a share of the drawing's size.

    Unless `as_drawn`, the edge of every painted shape is a loop, whatever its colour, its clips and what it overlaps.
    """
    try:
        with np.errstate(all="raise", under="ignore"):
            document = Document(path)
            layout, notes = SvgLayout(document, PIXELS if as_drawn else PIXELS_IN_FORMAT_1), document.notes
            shapes = _painted(layout, notes)
            rough = [[paths.flattened(one, matrix, 8) for one in shape.subpaths] for shape, matrix, _ in shapes]
            if as_drawn:
                kept = _on_the_page(layout, shapes, rough, notes)
                shapes, rough = [shapes[at] for at in kept], [rough[at] for at in kept]
            size = extent([line for lines in rough for line in lines])
            if not 1e-100 < size < 1e100:
                raise InputError(f"The drawing is {size:g} wide. Draw at least one closed shape, of an ordinary size.")
            flattener = _Flattener(tolerance, size)
            lines = flattener.lines(shapes)
            if not as_drawn:
                return Drawing(join_lines([line for own in lines for line in own], _WIDEST_GAP), notes.sentences())
            figures = list(_figures(shapes, lines, flattener, notes))
    except RecursionError:
        raise InputError("Its groups or styles are nested too deeply. Ungroup them.") from None
    except ArithmeticError:
        raise InputError("A number in it is out of range. Mend it, or save as plain SVG.") from None
    return Drawing(merge_figures(figures, tolerance, notes), notes.sentences())


def _painted(layout: SvgLayout, notes: Notes) -> list[_Placed]:
    """If nothing has any paint, the shapes can only be meant as bare outlines."""
    shapes = [
        (shape, matrix, clips)
        for shape, matrix, clips in layout.root.shapes(affine())
        if shape.visible and shape.subpaths and matrix[0, 0] * matrix[1, 1] != matrix[0, 1] * matrix[1, 0]
    ]
    painted = [one for one in shapes if one[0].fill or one[0].stroke]
    for shape, *_ in shapes:
        if not (shape.fill or shape.stroke):
            notes.add(f"Shapes with no paint are {'left out' if painted else 'taken as outlines'}", shape.name)
    if not shapes:
        raise InputError(" ".join(["There is no outline in it. Draw at least one closed shape.", *notes.sentences()]))
    return painted or shapes


def _on_the_page(
    layout: SvgLayout, shapes: Sequence[_Placed], rough: Sequence[list[Numbers]], notes: Notes
) -> list[int]:
    """A shape is left out if all of it is off the page, and so is all that its box meets."""
    x, y, width, height = layout.page
    if math.isnan(width + height) or (layout.root.matrix != affine()).any():
        return list(range(len(shapes)))
    boxes = np.array([[*points.min(axis=0), *points.max(axis=0)] for points in map(np.concatenate, rough)])
    page, margin = np.array([x, y, x + width, y + height]), _WIDEST_GAP * max(width, height)
    kept: Any = (boxes[:, :2] <= page[2:]).all(axis=1) & (boxes[:, 2:] >= page[:2]).all(axis=1)
    if not kept.any():
        return list(range(len(shapes)))
    beyond = (boxes[:, :2] < page[:2] - margin).any(axis=1) | (boxes[:, 2:] > page[2:] + margin).any(axis=1)
    outlines = shapely.box(*boxes.T)
    kept[shapely.STRtree(outlines).query(shapely.union_all(outlines[kept & beyond]), "intersects")] = True
    for at in np.flatnonzero(beyond).tolist():
        if not (kept[at] and shapes[at][2]):
            reason = "What reaches past the view box is kept whole" if kept[at] else "What is off the page is left out"
            notes.add(reason, shapes[at][0].name)
    return np.flatnonzero(kept).tolist()


class _Flattener:
    """Replaces curves with chords that stray from them by no more than a tolerance."""

    def __init__(self, tolerance: float, size: float) -> None:
        self.size, self._stray, self._segments = size, tolerance * size, 0
        self._regions: dict[Group, Any] = {}

    def lines(self, shapes: Sequence[_Placed]) -> list[list[Numbers]]:
        """For each subpath of each shape."""
        counts = []
        for shape, matrix, _ in shapes:
            stretch = float(np.linalg.norm(matrix[:2, :2], 2))
            counts.append([[paths.chords(it, stretch, self._stray) for it in one.pieces] for one in shape.subpaths])
            self._segments += sum(map(sum, counts[-1]))
            check_count(self._segments)
        decimals = decimals_for(self.size)
        return [
            [paths.flattened(one, matrix, own).round(decimals) for one, own in zip(shape.subpaths, its, strict=True)]
            for (shape, matrix, _), its in zip(shapes, counts, strict=True)
        ]

    def region(self, clip: Group, matrix: Numbers) -> Any:
        """What a clip path or a mask lets through."""
        if clip not in self._regions:
            shapes, region = [one for one in clip.shapes(matrix) if one[0].fill], shapely.Polygon()
            for (shape, _, clips), lines in zip(shapes, self.lines(shapes), strict=True):
                assert shape.fill
                own = filled_region(lines, shape.rule or "nonzero")
                own = shapely.intersection_all([own, *(self.region(*one) for one in clips)])
                dark = clip.by_brightness and max(shape.fill[:3]) == 0
                region = (region - own if shape.fill[3] == 1 else region) if dark else region | own
            self._regions[clip] = region
        return self._regions[clip]


def _figures(
    shapes: Sequence[_Placed], lines: Sequence[list[Numbers]], flattener: _Flattener, notes: Notes
) -> Iterator[Figure]:
    """Open lines that meet end to end make a loop. A fill closes any other by itself."""
    owned = [(at, line) for at, own in enumerate(lines) for line in own]
    is_open = [(line[0] != line[-1]).any() for _, line in owned]
    fills = [bool(shapes[at][0].fill) and len(line) > 2 for at, line in owned]
    bare = [at for at, (owner, _) in enumerate(owned) if is_open[at] and (shapes[owner][0].stroke or not fills[at])]
    tips = {tuple(owned[at][1][end]) for at in bare for end in (0, -1)}
    loose = [at for at, (_, line) in enumerate(owned) if is_open[at] and {tuple(line[0]), tuple(line[-1])} & tips]
    names = [shapes[owned[at][0]][0].name for at in loose]
    dispensable = [fills[at] or not shapes[owned[at][0]][0].stroke for at in loose]
    chains = loops_among([owned[at][1] for at in loose], names, _WIDEST_GAP, flattener.size, dispensable)
    firsts = {loose[members[0]]: loop for members, loop in chains}
    chained = {loose[member] for members, _ in chains for member in members}
    loops: list[list[Numbers]] = [[] for _ in shapes]
    for at, (owner, line) in enumerate(owned):
        if at in firsts or (at not in chained and (fills[at] or not is_open[at])):
            loops[owner].append(firsts.get(at, line))
        elif at not in chained:
            notes.add("Lines that close no loop are left out", shapes[owner][0].name)
    for (shape, matrix, clips), own in zip(shapes, loops, strict=True):
        if (
            own
            and shape.stroke
            and shape.stroke_width * np.linalg.norm(matrix[:2, :2], 2) > _WIDE_STROKE * flattener.size
        ):
            notes.add("The edge runs along the middle of a wide stroke", shape.name)
        regions = [flattener.region(*one) for one in clips]
        for part in [own] if shape.fill else [[loop] for loop in own]:
            yield Figure(shape.name, part, shape.fill, shape.stroke, shape.rule if shape.fill else "", regions)
