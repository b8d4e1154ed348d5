"""Merging a drawing's figures into one domain. Those that overlap are united, and one within another is a hole."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from shapely.geometry.polygon import orient

from simloupe.scenes.errors import InputError
from simloupe.scenes.geometry.loops import Notes, check_loops, crossings, decimals_for, dot, extent, segments_of
from simloupe.scenes.geometry.networks import nodes_of
from simloupe.scenes.geometry.outline import near_pairs
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.settings.sources import stop_if_cancelled

Colour = tuple[float, ...]  # red, green, blue and opacity, from 0 to 1
_WHITE = 0.98
_HAIRLINE = 2e-5  # of the size: where figures are merged, rounding leaves cracks and slivers as wide
_CONTACT = 1e-7  # of the size
_MOST_PAIRS, _MOST_NEAR_SEGMENTS, _AT_ONCE, _SAMPLES = 5_000_000, 500_000, 64, 64


@dataclass(frozen=True, eq=False)
class Figure:
    """One shape of a drawing: its loops, and how they are painted."""

    name: str
    loops: Sequence[Numbers]
    fill: Colour | None = None
    stroke: Colour | None = None
    rule: str = ""  # "evenodd" or "nonzero". With neither, it is nonzero only if the loops meet
    clips: Sequence[Any] = ()  # regions, outside which it is not drawn

    @property
    def is_inked(self) -> bool:
        return bool(self.fill) and not _is_white(self.fill)

    @property
    def is_paper(self) -> bool:
        """It is the colour of the page, so it rubs out what lies under it."""
        return _is_white(self.fill) and (not self.stroke or _is_white(self.stroke))


def _is_white(colour: Colour | None) -> bool:
    return colour is not None and min(colour) >= _WHITE


def _ring(loop: Numbers) -> Any:
    return shapely.LineString(np.concatenate([loop, loop[:1]]))


def _polygons(region: Any) -> list[Any]:
    return [one for one in shapely.get_parts(shapely.get_parts(region)) if one.geom_type == "Polygon" and one.area]


def check_untangled(starts: Numbers, ends: Numbers) -> None:
    """Cutting segments wherever they cross could take very long."""
    moves = (starts != ends).any(axis=1)
    if moves.any() and len(near_pairs(starts[moves], ends[moves])[0]) > 8 * moves.sum() + _MOST_NEAR_SEGMENTS:
        raise InputError("Too many of its lines cross. Remove hatching, and unite shapes in the drawing program.")


def filled_region(loops: Sequence[Numbers], rule: str) -> Any:
    """The region that a fill rule gives them."""
    stop_if_cancelled()
    if not (loops := [loop for loop in loops if len(loop) > 2 and (loop != loop[0]).any()]):
        return shapely.Polygon()
    edges = shapely.MultiLineString(list(map(_ring, loops)))
    if (simple := edges.is_simple) and len(loops) == 1:
        return shapely.Polygon(loops[0])
    if not simple:
        check_untangled(*segments_of(loops)[:2])
    faces = shapely.get_parts(shapely.polygonize(shapely.get_parts(shapely.union_all(edges))))
    points, (starts, ends, _) = shapely.get_coordinates(shapely.point_on_surface(faces)), segments_of(loops)
    windings = np.zeros(len(faces), int)
    for segment, face, x in crossings(starts, ends, points[:, 1]):
        np.add.at(windings, face, np.where(ends[segment, 1] < starts[segment, 1], 1, -1) * (x <= points[face, 0]))
    windings = windings % 2 if rule == "evenodd" or (simple and not rule) else windings
    return shapely.union_all(faces[windings > 0 if rule == "positive" else windings != 0])


def merge_figures(figures: Sequence[Figure], tolerance: float, notes: Notes) -> list[Numbers]:
    """Figures come in the order of their painting. A loop that nothing has cut keeps its vertices and its place."""
    sources = [loop for figure in figures for loop in figure.loops]
    if not sources:
        raise InputError(" ".join(["There is no outline in it. Draw at least one closed shape.", *notes.sentences()]))
    size = extent(sources)
    try:
        if len(figures) > 1:
            check_untangled(*segments_of(sources)[:2])
        owners, parts = _parts(figures, 2 * tolerance * size, notes)
        levels = _levels(owners, parts, 2 * tolerance * size, size, notes)
        solids = []
        for level in range(0, levels.max(initial=-1) + 1, 2):
            stop_if_cancelled()
            solids.append(shapely.union_all(parts[levels == level]) - shapely.union_all(parts[levels == level + 1]))
        loops = _loops(shapely.union_all(solids), sources, size)
    except shapely.errors.GEOSException as error:
        raise InputError(f"Its shapes cannot be merged ({error}). Unite them in the drawing program.") from None
    if not loops:
        raise InputError(" ".join(["It encloses nothing. Draw at least one closed shape.", *notes.sentences()]))
    return loops


def _meeting(regions: Any, others: Any) -> Iterator[tuple[Cells, Cells]]:
    """The pairs whose boxes meet, in batches."""
    tree, count = shapely.STRtree(others), 0
    for first in range(0, len(regions), _AT_ONCE):
        stop_if_cancelled()
        one, other = tree.query(regions[first : first + _AT_ONCE])
        if (count := count + len(one)) > _MOST_PAIRS:
            raise InputError("Too many of its shapes overlap. Unite them in the drawing program.")
        yield one + first, other


def _parts(figures: Sequence[Figure], reach: float, notes: Notes) -> tuple[list[Figure], Any]:
    """The connected pieces that are left to be seen of the figures, and whose each is."""
    regions: Any = np.array([filled_region(figure.loops, figure.rule) for figure in figures], object)
    for at, figure in enumerate(figures):
        if (
            len(figure.loops) > 1
            and not figure.rule
            and regions[at].area < filled_region(figure.loops, "nonzero").area * 0.999999
        ):
            notes.add("A loop within another is a hole, unless fill-rule is set to nonzero", figure.name)
        for clip in figure.clips:
            shapely.prepare(clip)
            if not clip.covers(regions[at]):
                regions[at] = shapely.MultiPolygon(_polygons(regions[at] & clip))
    paper, inked = np.array([(figure.is_paper, figure.is_inked) for figure in figures]).T
    paper &= not paper.all()
    covers, used = defaultdict[int, list[Any]](list), set[int]()
    for ones, others in _meeting(*(np.where(one, regions, shapely.Polygon()) for one in (paper, inked))):
        for over, under in zip(ones[ones > others], others[ones > others], strict=True):
            covers[under].append(regions[over])
            used.add(over)
    for under, over in covers.items():
        regions[under] = regions[under] - shapely.union_all(over)
    for at in sorted(set(np.flatnonzero(paper).tolist()) - used):
        notes.add("White with no ink under it is taken as the page", figures[at].name)
    kept = ~paper & ~_retraced(regions, inked, reach)
    pieces = [(figures[at], part) for at in np.flatnonzero(kept).tolist() for part in _polygons(regions[at])]
    return [figure for figure, _ in pieces], np.array([part for _, part in pieces], object)


def _retraced(regions: Any, inked: Numbers, reach: float) -> Numbers:
    """Which only draw a line round what is inked already. Such a line round a hole must not fill it."""
    retraced, lines = np.zeros(len(regions), bool), np.flatnonzero(~inked & ~shapely.is_empty(regions))
    if inked.any() and len(lines):
        shares = (np.arange(_SAMPLES) + 0.5) / _SAMPLES
        points = shapely.line_interpolate_point(shapely.boundary(regions[lines])[:, None], shares, normalized=True)
        near = np.zeros(points.size, bool)
        near[shapely.STRtree(points.ravel()).query(shapely.boundary(regions[inked]), "dwithin", reach)[1]] = True
        retraced[lines] = near.reshape(points.shape).all(axis=1)
    return retraced


def _levels(owners: Sequence[Figure], parts: Any, reach: float, size: float, notes: Notes) -> Cells:
    """How many parts each lies within. It may touch one at a point, but to share an edge is to overlap."""
    areas, boxes, around = shapely.area(parts), shapely.bounds(parts).reshape(-1, 4) * [-1, -1, 1, 1], defaultdict(list)
    shapely.prepare(parts)
    for ones, others in _meeting(parts, parts):
        possible = (areas[ones] > areas[others]) & (boxes[ones] + reach >= boxes[others]).all(axis=1)
        ones, others = ones[possible], others[possible]
        clear = shapely.contains_properly(parts[ones], parts[others])
        for outer, inner, is_clear in zip(ones, others, clear, strict=True):
            if not (is_clear or _touches_from_within(parts[inner], parts[outer], reach, _CONTACT * size)):
                continue
            over, under = owners[outer], owners[inner]
            if outer > inner and over.fill and over.fill[3] == 1 and over.fill != under.fill:
                notes.add("What is painted over is no hole", under.name)
                continue
            around[inner].append(outer)
    levels, standing_out = np.zeros(len(parts), int), {owner for at, owner in enumerate(owners) if at not in around}
    for inner in sorted(around, key=lambda at: -areas[at]):
        figure = owners[inner]
        if figure.fill and not figure.stroke and all(owners[at].fill == figure.fill for at in around[inner]):
            if figure in standing_out:  # the rest of it is ink, so this is too
                continue
            notes.add("A shape within another is a hole, though their colours are the same", figure.name)
        levels[inner] = levels[around[inner]].max() + 1
    return levels


def _touches_from_within(inner: Any, outer: Any, reach: float, contact: float) -> bool:
    """Chords of curves that touch may cross, by up to `reach`."""
    stop_if_cancelled()
    if not outer.intersects(inner) or (inner - outer).area > reach * inner.length / 100:
        return False
    edge = shapely.clip_by_rect(outer.boundary, *np.add(inner.bounds, np.array([-1, -1, 1, 1]) * reach))
    return bool((inner.boundary & edge.buffer(contact)).length < 1e-3 * inner.length)


def _loops(region: Any, sources: Sequence[Numbers], size: float) -> list[Numbers]:
    def key(loop: Numbers) -> bytes:
        stop_if_cancelled()
        return np.unique(loop[:, 0] + 1j * loop[:, 1] + 0.0).tobytes()

    lines = np.array(list(map(_ring, sources)), object)
    known = {key(sources[at]): at for at in np.flatnonzero(shapely.is_simple(lines))[::-1]}
    found, pieces = _rings(region), np.array(_polygons(region), object)
    check_loops(len(found) // 2)  # healing may join some
    apart = len(pieces) < 2 or shapely.STRtree(pieces).query(pieces, "dwithin", _CONTACT * size).shape[1] == len(pieces)
    if found and not (apart and all(key(loop) in known for loop in found)):
        corners = np.concatenate(found).round(decimals_for(size))
        _, firsts, nodes = np.unique(nodes_of(corners, _CONTACT * size), return_index=True, return_inverse=True)
        rounded = np.split(corners[firsts[nodes]], np.cumsum(list(map(len, found)))[:-1])
        found = [loop[(loop != np.roll(loop, 1, axis=0)).any(axis=1)] for loop in rounded]
        found = _rings(filled_region(_snapped_together(found, _HAIRLINE * size), "positive"))
    tree, ordered = shapely.STRtree(lines), list[tuple[int, tuple[float, ...], Numbers]]()
    for loop in found:
        if (at := known.get(key(loop))) is not None:
            ordered.append((at, (), sources[at]))
        elif shapely.Polygon(loop).area > _HAIRLINE * size * (ring := _ring(loop)).length / 4:
            first = tree.query(ring, "dwithin", _HAIRLINE * size).min(initial=len(sources))
            loop = np.roll(loop, -np.lexsort(loop.T)[0], axis=0)
            ordered.append((first, tuple(loop[0]), loop))
    return [loop for *_, loop in sorted(ordered, key=lambda one: one[:2])]


def _rings(region: Any) -> list[Numbers]:
    """Each with the region on its left."""
    oriented = [orient(one) for one in _polygons(region)]
    return [shapely.get_coordinates(ring)[:-1] for ring in shapely.get_rings(np.array(oriented, object))]


def _snapped_together(loops: Sequence[Numbers], reach: float) -> list[Numbers]:
    """Bends each segment through the vertices that nearly lie on it, so that edges which nearly coincide do."""
    starts, ends, owners = segments_of(loops)
    along = ends - starts
    lengths = np.sqrt(dot(along, along))
    tree = shapely.STRtree(shapely.linestrings(np.stack([starts, ends], axis=1)))
    vertex, segment = tree.query(shapely.points(starts), "dwithin", reach)
    shares = dot(starts[vertex] - starts[segment], along[segment]) / lengths[segment] ** 2
    reached = np.cumsum(lengths) - lengths
    between = np.abs(reached[segment] + shares * lengths[segment] - reached[vertex])
    between = np.minimum(between, np.bincount(owners, lengths)[owners[vertex]] - between)
    met = ((owners[vertex] != owners[segment]) | (between > 4 * reach)) & (np.abs(shares - 0.5) < 0.5 + 1e-9)
    own = np.arange(len(starts))
    vertex, segment = np.append(own, vertex[met]), np.append(own, segment[met])
    order = np.lexsort((np.append(np.full(len(own), -1.0), shares[met]), segment))
    return np.split(starts[vertex[order]], np.flatnonzero(np.diff(owners[segment[order]])) + 1)
