"""Regions of different conductivity, and the interfaces between them."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from simloupe.scenes.errors import InputError, PlacedError
from simloupe.scenes.geometry.loops import Drawing, check_count, enclosed, place
from simloupe.scenes.geometry.outline import circle
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.settings.sources import number_or_nan
from simloupe.scenes.wos.outlines.boundary import OutlineBoundary

FROM_THE_FILE = "file"
_MOST_REGIONS, _GREATEST_RATIO = 1024, 1e6
_GRID, _SLIVER = 2.0**-23, 2e-6  # in the frame
_FORM = (
    "Write each region as a conductivity above 0 and a circle, a polygon or a point of a .poly's part, as in "
    "`10: [x, y, radius]`, `2: [[0, 0], [1, 0], [0, 1]]` or `5: [x, y]`; or write `file` for a .poly's own."
)


class Region(NamedTuple):
    """A part of the domain with a conductivity of its own."""

    conductivity: float
    shape: Numbers  # a point, a circle, or a polygon's corners


@dataclass(frozen=True, eq=False)
class Interfaces(OutlineBoundary):
    """Segments inside the domain. A segment's rule is its row of `sides`."""

    sides: Numbers  # the conductivity on the left, which is the greater, and on the right
    borders: Sequence[tuple[float, Numbers]]  # each conductivity, and the segments round its parts, in the frame

    def conductivity_at(self, points: Numbers) -> Numbers:
        found = np.ones(len(points))
        for conductivity, segments in self.borders:
            found[enclosed(segments[:, 0], segments[:, 1], points)] = conductivity
        return found


@lru_cache(maxsize=16)
def regions_in(text: str) -> tuple[Region | None, ...]:
    """None stands for those of the outline's file."""
    text, found = re.sub(r"#.*", "", text), list[Region | None]()
    for entry in re.finditer(r"[^\s;](?:[^;\n]|\n(?=\s*[\[\]]))*", text):
        head, _, body = entry[0].partition(":")
        try:
            shape, conductivity = np.array(json.loads(body), float), number_or_nan(head.strip())
        except (ValueError, TypeError, RecursionError, OverflowError):
            shape, conductivity = np.zeros(0), math.nan
        drawn = shape.shape[1:] == (2,) and len(shape) > 2
        if entry[0].strip().lower() == FROM_THE_FILE:
            found.append(None)
        elif (drawn or shape.shape == (2,) or (shape.shape == (3,) and shape[2] > 0)) and 0 < conductivity < math.inf:
            found.append(Region(conductivity, shape))
        else:
            shape = np.array(np.nan)
        if not np.isfinite(shape).all() or len(found) > _MOST_REGIONS:
            reason = _FORM if len(found) <= _MOST_REGIONS else f"Only {_MOST_REGIONS:,} regions are allowed."
            raise PlacedError(reason, text.count("\n", 0, at := entry.start()) + 1, at - text.rfind("\n", 0, at))
    return tuple(found)


def _faces(segments: Numbers) -> Numbers:
    import shapely

    noded = shapely.union_all(shapely.linestrings(segments), grid_size=_GRID)
    return np.asarray(shapely.get_parts(shapely.polygonize([noded])))


def _painted(boundary: OutlineBoundary, regions: Sequence[Region], inner: Numbers, tolerance: float) -> Any:
    """The parts that all the lines cut the domain into, and the conductivity of each."""
    import shapely

    outline, shapes = boundary.outline, []
    inner = outline.framed(inner)
    ways = inner - inner[:, ::-1]  # each is lengthened a little, or rounding could leave it short of another
    inner += 4 * _GRID * ways / np.maximum(np.abs(ways).max(axis=2, keepdims=True), _GRID)
    lines = [np.stack([boundary.starts, boundary.ends], axis=1), inner]
    parts = _faces(np.concatenate(lines))
    for region in regions:
        if np.abs(region.shape[..., :2] - outline.centre).max() > 1e3 * outline.size:
            raise InputError(f"The region at {place(region.shape.ravel()[:2])} reaches too far from the outline.")
        if region.shape.shape == (2,):
            marked = parts[shapely.contains_xy(parts, *outline.framed(region.shape))]
            shapes.append(marked[0] if len(marked) else shapely.Polygon())
        else:
            corners = region.shape if region.shape.ndim == 2 else circle(region.shape, tolerance * outline.size)
            shapes.append(shapely.Polygon(corners := outline.framed(corners)))
            lines.append(np.stack([corners, np.roll(corners, -1, axis=0)], axis=1))
            check_count(sum(map(len, lines)))
    faces = _faces(np.concatenate(lines))
    points = shapely.get_coordinates(shapely.point_on_surface(faces))
    inside, conductivities = boundary.encloses(points), np.ones(len(faces))
    for region, shape in zip(regions, shapes, strict=True):
        if not (covered := inside & shapely.contains_xy(shape, *points.T)).any():
            raise InputError(f"The region at {place(region.shape.ravel()[:2])} covers none of the domain. Move it.")
        conductivities[covered] = region.conductivity
    return faces[inside], conductivities[inside]


def _of_the_file(drawing: Drawing) -> list[Region]:
    if not len(drawing.regions):
        raise InputError("regions says `file`, but the outline is no .poly file with regions. List them instead.")
    if (wrong := drawing.regions[drawing.regions[:, 2] <= 0]).size:
        raise InputError(
            f"The region at {place(wrong[0, :2])} has the attribute {wrong[0, 2]:g}, which is no conductivity. "
            "Give each its own in regions, as in `5: [x, y]`."
        )
    return [Region(row[2], row[:2]) for row in drawing.regions]


def interfaces_of(
    boundary: OutlineBoundary, given: Sequence[Region | None], drawing: Drawing, tolerance: float
) -> Interfaces:
    """Later regions lie over earlier ones, and the rest has conductivity 1."""
    import shapely
    from shapely.geometry.polygon import orient

    regions = [region for one in given for region in ([one] if one else _of_the_file(drawing))]
    faces, conductivities = _painted(boundary, regions, drawing.inner, tolerance)
    left_of = {
        edge: number
        for number, face in enumerate(faces)
        for ring in shapely.get_rings(orient(face))
        for edge in zip(ring.coords, ring.coords[1:], strict=False)
    }
    shared = [(edge, left, left_of[edge[::-1]]) for edge, left in left_of.items() if edge[::-1] in left_of]
    thin = shapely.area(faces) < _SLIVER * shapely.length(faces)
    for _, left, right in sorted(shared, key=lambda one: math.dist(*one[0])):
        if thin[left] and not thin[right]:  # rounding's sliver, between edges that were meant to be one
            conductivities[left] = conductivities[right]
    if conductivities.max() > _GREATEST_RATIO * conductivities.min():
        raise InputError(f"Conductivities may differ by a factor of {_GREATEST_RATIO:g}. Make an insulator a hole.")
    between, around = defaultdict(list), defaultdict(list)
    for edge, left, right in shared:
        if conductivities[left] > conductivities[right]:
            between[conductivities[left], conductivities[right]].append(edge)
    for edge, left in left_of.items():
        around[float(conductivities[left])].append(edge)
    sides, tips, rules = sorted(between), [np.zeros((0, 2, 2))], list[int]()
    for rule, pair in enumerate(sides):
        chains = shapely.line_merge(shapely.MultiLineString(sorted(between[pair])), directed=True)
        for corners in map(shapely.get_coordinates, shapely.get_parts(chains)):
            tips.append(np.stack([corners[:-1], corners[1:]], axis=1))
            rules += [rule] * len(tips[-1])
    placed, numbers = boundary.outline.placed(np.concatenate(tips)), np.array(rules, int)
    borders = [(conductivity, np.array(edges)) for conductivity, edges in around.items()]
    straight = np.zeros((len(rules), 2))
    return Interfaces(boundary.outline, len(rules), placed, numbers, numbers, False, straight, np.array(sides), borders)
