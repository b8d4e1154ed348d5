"""A domain in space: what lies inside an odd number of closed surfaces."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from simloupe.scenes.errors import InputError
from simloupe.scenes.geometry.boxes import unit_normals
from simloupe.scenes.geometry.graphs import components
from simloupe.scenes.geometry.loops import place
from simloupe.scenes.geometry.meshes import Mesh, read_mesh
from simloupe.scenes.geometry.outline import LocalFrame
from simloupe.scenes.geometry.reference import ReferenceSurface
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.settings.sources import kept_until_changed

_CREASE = 0.866  # the cosine of 30°. Triangles that meet at less than that are one face
_TRIED = 16384  # places on the surface, for overlaps
_BESIDE = 2.0**-30
_OFF_CENTRE = np.array([0.2794, 0.3311, 0.3895])  # bodies touch at corners and middles


@dataclass(frozen=True, eq=False)
class Body(LocalFrame):
    """A domain in space. Its mesh is in the user's coordinates, and faces out of the domain."""

    mesh: Mesh
    depths: Cells  # for each shell, how many others are round it
    parents: Cells  # and the innermost of those, or −1
    corners: Numbers  # of the triangles in the frame, whichever way they turn
    search: ReferenceSurface  # of those

    @cached_property
    def normals(self) -> Numbers:
        return unit_normals(self.mesh.vertices[self.mesh.faces])

    @cached_property
    def faces(self) -> Cells:
        """Which face each triangle is on. Faces end at sharp edges, and are numbered in the order of the file."""
        one, other = (sides // 3 for sides in self.mesh.edges.pairs[:2])
        x, y, z = (self.normals[one] * self.normals[other]).T
        smooth, thin = x + y + z > _CREASE, np.asarray(~self.normals.any(axis=1))
        for ends in ((one, other), (other, one)):  # a triangle with no direction joins one neighbour, and bridges none
            joins = np.flatnonzero(thin[ends[0]] & ~thin[ends[1]])
            smooth[joins[np.unique(ends[0][joins], return_index=True)[1]]] = True
            thin[ends[0][joins]] = False
        return components(len(self.normals), one[smooth], other[smooth])

    @property
    def face_count(self) -> int:
        return int(self.faces.max()) + 1

    def encloses(self, points: Numbers) -> Numbers:
        """Of rows x, y and z in the frame."""
        return np.asarray(self.search.crossed(points) % 2 == 1)


@kept_until_changed
def read_body(path: Path) -> Body:
    return body_of(read_mesh(path))


def body_of(mesh: Mesh) -> Body:
    """Whichever way the file turns each shell, one within another is a cavity."""
    _check_closed(mesh)
    frame = LocalFrame.round(mesh.vertices, "mesh")
    volumes = np.bincount(mesh.shells, mesh.volumes())
    if (empty := np.abs(volumes) <= 1e-15 * mesh.size**3).any():
        spot = mesh.vertices[mesh.faces[(mesh.shells == empty.argmax()).argmax(), 0]]
        raise InputError(f"The surface through {place(spot)} encloses nothing. Remove it, or give it some thickness.")
    corners = frame.framed(mesh.vertices)[mesh.faces]
    search, areas = ReferenceSurface(corners), _areas(corners)
    ranked = np.lexsort((-areas, mesh.shells)) if len(volumes) > 1 else areas.argmax(0, keepdims=True)
    largest = ranked[np.flatnonzero(np.diff(mesh.shells[ranked], prepend=-1))]
    depths, parents = _nesting(search, mesh.shells, _OFF_CENTRE @ corners[largest])
    turned = ((volumes < 0) ^ (depths % 2 == 1))[mesh.shells]
    tried = np.append(largest, np.searchsorted(np.cumsum(areas), (np.arange(_TRIED) + 0.5) * (areas.sum() / _TRIED)))
    _check_overlaps(frame, search, corners[tried], turned[tried], turned)
    return Body(frame.centre, frame.sides, frame.unit, mesh.flipped(turned), depths, parents, corners, search)


def _areas(corners: Numbers) -> Numbers:
    x, y, z = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]).T
    return np.asarray(np.sqrt(x * x + y * y + z * z) / 2)


def _check_closed(mesh: Mesh) -> None:
    starts, ends = mesh.rims
    if not len(starts):
        return
    lengths = np.bincount(mesh.holes, np.linalg.norm(mesh.vertices[starts] - mesh.vertices[ends], axis=1))
    rim = mesh.vertices[starts[mesh.holes == lengths.argmax()]]
    which = "it has a hole" if len(lengths) == 1 else f"it has {len(lengths):,} holes, the largest"
    low, high = (_rounded(mesh.size, corner) for corner in (rim.min(axis=0), rim.max(axis=0)))
    raise InputError(
        f"The mesh is open: {which} with a rim of {len(rim):,} edges, which lies between {low} and {high}. "
        "Close it, since a domain needs an inside."
    )


def _rounded(size: float, point: Numbers) -> str:
    return place(np.round(point, 4 - math.floor(math.log10(size))))


def _nesting(search: ReferenceSurface, shells: Cells, points: Numbers) -> tuple[Cells, Cells]:
    """From a point on each shell: how many others are round it, and the innermost of them."""
    shell, triangle, _ = search.crossings(points.T)
    pairs, counts = np.unique(np.stack([shell, shells[triangle]]), axis=1, return_counts=True)
    inner, outer = pairs[:, (counts % 2 == 1) & (pairs[0] != pairs[1])]
    depths, parents = np.bincount(inner, minlength=len(points)), np.full(len(points), -1)
    next_out = depths[outer] == depths[inner] - 1
    parents[inner[next_out]] = outer[next_out]
    return depths, parents


def _check_overlaps(
    frame: LocalFrame, search: ReferenceSurface, corners: Numbers, own: Numbers, turned: Numbers
) -> None:
    """The surface must wind once round what is just behind each of those triangles, and not round what is before."""
    outward = unit_normals(corners) * np.where(own, -_BESIDE, _BESIDE)[:, None]
    shares = np.diff(np.sort(np.random.default_rng(0).random((len(corners), 1, 2))), prepend=0, append=1)
    spots, outward = ((0.98 * shares + 0.02 / 3) @ corners)[outward.any(axis=1), 0], outward[outward.any(axis=1)]
    point, triangle, senses = search.crossings(np.concatenate([spots + outward, spots - outward]).T)
    windings = np.bincount(point, np.where(turned[triangle], -senses, senses), 2 * len(spots)).reshape(2, -1)
    if (wrong := (windings[0] != 0) | (windings[1] != 1)).any():
        raise InputError(
            f"Parts of the mesh overlap or touch near {_rounded(frame.size, frame.placed(spots[wrong.argmax()]))}, so "
            "it has walls inside. Merge them into one (a union), or move them apart."
        )
