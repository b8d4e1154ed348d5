"""A planar straight-line graph: segments that part the plane into faces, some of which are holes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from simloupe.scenes.errors import InputError
from simloupe.scenes.geometry.figures import check_untangled
from simloupe.scenes.geometry.joining import join_lines
from simloupe.scenes.geometry.loops import Notes, check_loops, extent
from simloupe.scenes.geometry.networks import Network, bridges
from simloupe.scenes.oracle import Cells, Numbers

_ON_A_SEGMENT = 1e-9  # of the size
_INNER = "Segments with the domain on both sides, and no hole point, are no boundary, though they can part `regions`"


def partition_loops(
    segments: Numbers, names: Sequence[str], holes: Numbers, widest_gap: float, notes: Notes
) -> tuple[list[Numbers], Numbers]:
    """The domain's loops, in the order of their segments, and the segments that lie within it."""
    size = extent([segments.reshape(-1, 2)])
    if not 1e-100 < size < 1e100:
        raise InputError(f"The outline is {size:g} wide. Give a closed shape, of an ordinary size.")
    reach = _ON_A_SEGMENT * size
    pieces, sources = _cut(segments, widest_gap * size, reach)
    every = shapely.STRtree(shapely.get_parts(shapely.polygonize(shapely.linestrings(pieces))))
    faces = np.delete(every.geometries, every.query(shapely.points(holes), "within")[1])
    rings = _rings_along(pieces, shapely.union_all(faces))
    idle, uses = np.flatnonzero(rings < 0), (rings >= 0).astype(int)  # the sides on which each has the domain
    uses[idle[shapely.STRtree(faces).query(shapely.points(pieces[idle].mean(axis=1)), "dwithin", reach / 2)[0]]] = 2
    outside = np.flatnonzero(uses == 0)
    outside = np.delete(outside, every.query(shapely.points(pieces[outside].mean(axis=1)), "dwithin", reach)[0])
    if len(outside):
        Network(list(pieces[outside]), [names[at] for at in sources[outside]], 0, size).check_gaps()
    if not len(faces):
        raise InputError("Its segments shut nothing in, or every part has a hole point. Close it, or move that point.")
    for reason, count in {"Segments outside the domain are left out": 0, _INNER: 2}.items():
        for at in sources[uses == count]:
            notes.add(reason, names[at].removeprefix("the segment on "))
    order = dict.fromkeys(rings[uses == 1].tolist())
    check_loops(len(order))
    return [loop for ring in order for loop in join_lines(list(pieces[rings == ring]), 0)], pieces[uses == 2]


def _rings_along(pieces: Numbers, region: Any) -> Cells:
    """For each piece, the number of the region's ring that it is part of, or −1."""
    corners, owners = shapely.get_coordinates(shapely.get_rings(shapely.get_parts(region)), return_index=True)
    within = owners[:-1] == owners[1:]
    sides = np.stack([corners[:-1], corners[1:]], axis=1)[within]
    _, kinds = np.unique(np.sort(np.concatenate([pieces, sides]) @ [1, 1j]), axis=0, return_inverse=True)
    rings = np.full(len(kinds), -1)
    rings[kinds.ravel()[len(pieces) :]] = owners[:-1][within]
    return rings[kinds.ravel()[: len(pieces)]]


def _cut(segments: Numbers, gap: float, reach: float) -> tuple[Numbers, Numbers]:
    """Pieces that meet only at their ends, and the segment that each came from. Narrow gaps are bridged."""
    sources = np.flatnonzero((segments[:, 0] != segments[:, 1]).any(axis=1))
    spans = bridges(segments[sources].reshape(-1, 2), gap)
    pieces = np.concatenate([segments[sources], segments[sources].reshape(-1, 2)[spans]])
    sources = np.concatenate([sources, sources[spans[:, 0] // 2]])
    check_untangled(pieces[:, 0], pieces[:, 1])
    lines, points = shapely.linestrings(pieces), np.unique(pieces.reshape(-1, 2), axis=0)
    point, line = shapely.STRtree(lines).query(shapely.points(points), "dwithin", reach)
    between = (points[point, None] != pieces[line]).any(axis=2).all(axis=1)
    for at in np.unique(line[between]):  # rounding leaves a vertex beside the segment that it was meant to be on
        met = points[point[between & (line == at)]]
        start, end = pieces[at]
        lines[at] = shapely.LineString([start, *met[np.argsort((met - start) @ (end - start))], end])
    if not between.any() and shapely.multilinestrings(lines).is_simple:
        return pieces, sources
    noded = shapely.get_parts(shapely.union_all(lines))
    corners, owners = shapely.get_coordinates(noded, return_index=True)
    pieces = np.stack([corners[:-1], corners[1:]], axis=1)[owners[:-1] == owners[1:]]
    nearest = shapely.STRtree(lines).nearest(shapely.points(pieces.mean(axis=1)))
    order = np.argsort(nearest, kind="stable")
    return pieces[order], sources[nearest[order]]
