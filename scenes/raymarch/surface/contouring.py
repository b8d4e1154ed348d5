"""Dual contouring (Ju, Losasso, Schaefer and Warren, 2002), with Nielson's cells, which make its surface a manifold.

Each edge of the lattice that the surface crosses gives a quadrilateral. Its vertices belong to the sheets of surface in
the four cells round that edge. A vertex lies where its sheet's tangent planes meet, so edges and corners stay sharp.

Corner (i, j, k) of a cell is bit i + 2j + 4k of its pattern. Its edge 4a + u + 2v runs along axis a, at u on the next
axis and v on the one after.
"""

from functools import cache
from itertools import product

import numpy as np

from simloupe.scenes.errors import InputError
from simloupe.scenes.geometry.meshes import Mesh
from simloupe.scenes.geometry.vectors import cross, dot
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.raymarch.surface.lattice import Field, VoxelLattice

MAX_CELLS = 8_000_000  # that the surface passes through
_AROUND = ((0, 0), (1, 0), (1, 1), (0, 1))  # an edge's place in each cell round it, anticlockwise
_BISECTIONS = 6
_TETRAHEDRON = np.array([(1, -1, -1), (-1, -1, 1), (-1, 1, -1), (1, 1, 1)], np.float32)
_NORMAL_SPAN = 0.006  # in cells, as are the other lengths
_STIFFNESS, _RELAXATIONS = 0.02, 3  # planes at less than about 10° to each other count as one
_FARTHEST, _ASTRAY = 2.0, 0.05  # a vertex from the middle of its crossings, and from the surface
_APART = 0.004  # of the way back to that middle, so that two sheets that find one corner keep two vertices
_AT_ONCE = 1 << 15  # so that the work stays in the processor's cache


def _ends(edge: int) -> tuple[int, int]:
    axis, u, v = edge // 4, edge & 1, edge >> 1 & 1
    first = u << (axis + 1) % 3 | v << (axis + 2) % 3
    return first, first | 1 << axis


@cache
def _tables() -> tuple[Numbers, Numbers]:
    """For each pattern, the sheet that crosses each edge or −1; and a face that one sheet crosses twice, or −1.

    Where a face has its inside corners opposite each other, the surface cuts them apart.
    """
    sheets, pinched = np.full((256, 12), -1, np.int8), np.full(256, -1, np.int8)
    for pattern in range(256):
        crossed = [edge for edge in range(12) if len({pattern >> end & 1 for end in _ends(edge)}) == 2]
        sheet, saddles = {edge: edge for edge in crossed}, []
        for axis, side in product(range(3), range(2)):
            edges = [edge for edge in crossed if all(end >> axis & 1 == side for end in _ends(edge))]
            edges.sort(key=lambda edge: next(end for end in _ends(edge) if pattern >> end & 1))
            for one, other in zip(edges[::2], edges[1::2], strict=True):
                sheet = {edge: sheet[one] if its == sheet[other] else its for edge, its in sheet.items()}
            saddles += [(2 * axis + side, edges)] * (len(edges) == 4)
        sheets[pattern, crossed] = np.unique([sheet[edge] for edge in crossed], return_inverse=True)[1]
        pinched[pattern] = next((face for face, edges in saddles if len({sheet[one] for one in edges}) == 1), -1)
    return sheets, pinched


def _patterns(inside: Numbers, strides: list[int]) -> tuple[Cells, Numbers]:
    """The cells that the surface passes through, by their first corners, and their patterns."""
    flat, cells, patterns, slab = inside.ravel(), [], [], 8 * strides[0]
    for first in range(0, len(flat), slab):
        bits = flat[first : first + slab + sum(strides)]
        for stride, weight in zip(strides, (2, 4, 16), strict=True):
            bits = bits[:-stride] + bits[stride:] * np.uint8(weight)
        crossed = np.flatnonzero(bits + np.uint8(1) > 1)
        cells.append(first + crossed)
        patterns.append(bits[crossed])
        if sum(map(len, cells)) > MAX_CELLS:
            raise InputError(f"The surface would have over {2 * MAX_CELLS:,} triangles. Set a lower resolution.")
    return np.concatenate(cells), np.concatenate(patterns)


def _sheets(cells: Cells, patterns: Numbers, strides: list[int]) -> Cells:
    """Two sheets that each crossed one face twice would share two sides. There the outside corners are cut apart."""
    sheets, pinched = _tables()
    faces, patterns = pinched[patterns], patterns.copy()
    doubtful = np.flatnonzero(faces >= 0)
    steps = np.array([sign * stride for stride in strides for sign in (-1, 1)])
    beyond = np.searchsorted(cells, cells[doubtful] + steps[faces[doubtful]])
    patterns[doubtful[faces[beyond] == faces[doubtful] ^ 1]] ^= 255
    return sheets.take(patterns, 0)


def _crossings(field: Field, lattice: VoxelLattice, starts: Numbers, axis: int) -> tuple[Numbers, Numbers]:
    """How far along each edge the surface is, and the field's gradient there."""
    points, reach = lattice.points(starts), 2 * lattice.cell
    first = points[axis].copy()

    def at(share: Numbers) -> Numbers:
        points[axis] = first + share * np.float32(lattice.cell)
        return field(points, reach)

    low, span = np.zeros_like(first), np.float32(1)
    begins_inside = at(low) < 0
    for _ in range(_BISECTIONS):
        span /= 2
        low += span * ((at(low + span) < 0) == begins_inside)
    before, after = at(low), at(low + span)
    shares = low + span * np.clip(np.nan_to_num(before / (before - after), nan=0.5), 0, 1)
    points[axis] = first + shares * np.float32(lattice.cell)
    corners = _TETRAHEDRON[..., None] * np.float32(_NORMAL_SPAN * lattice.cell)
    a, b, c, d = (field(points + corner, reach) for corner in corners)
    gradients = np.stack([(a - b) + (d - c), (c - a) + (d - b), (b - a) + (d - c)]) / np.float32(4 * _NORMAL_SPAN)
    return shares, np.nan_to_num(gradients, posinf=0, neginf=0)


def _meeting(crossings: Numbers) -> tuple[Numbers, Numbers, Numbers]:
    """The middle of each sheet's crossings, the way from there to where their planes meet, and the mean slope.

    For each of a cell's edges, it is given rows of the share, the unit normal and the slope, or zeros.
    """
    middle, pull, matrix = (np.zeros((*rows, crossings.shape[2]), np.float32) for rows in ((3,), (3,), (3, 3)))
    counts, slopes = np.zeros((2, crossings.shape[2]), np.float32)
    for edge, rows in enumerate(crossings):
        point, normal, crossed = np.empty_like(middle), rows[1:4], rows[4] > 0
        point[edge // 4], point[(edge // 4 + 1) % 3], point[(edge // 4 + 2) % 3] = rows[0], edge & 1, edge >> 1 & 1
        middle += point * crossed
        pull += normal * dot(normal, point)
        matrix += normal * normal[:, None]
        counts += crossed
        slopes += rows[4]
    middle /= counts
    pull -= dot(matrix, middle[:, None])
    a, b, c = matrix + np.float32(_STIFFNESS) * np.eye(3, dtype=np.float32)[..., None]
    inverse, way = np.stack([cross(b, c), cross(c, a), cross(a, b)]) / dot(a, cross(b, c)), np.zeros_like(pull)
    for _ in range(_RELAXATIONS):
        way = dot(inverse, (pull + np.float32(_STIFFNESS) * way)[:, None])
    return middle, way * np.minimum(_FARTHEST / np.sqrt(dot(way, way)), 1 - _APART), slopes / counts


def _vertices(field: Field, lattice: VoxelLattice, corners: Numbers, edges: Cells, crossings: Numbers) -> Numbers:
    """Planes may meet where there is no surface, as beside a thin gap. Such a vertex is drawn back."""
    blocks = (edges[at : at + _AT_ONCE] for at in range(0, len(edges), _AT_ONCE))
    met = (_meeting(np.ascontiguousarray(crossings.take(block.T, 0).swapaxes(1, 2))) for block in blocks)
    middles, ways, slopes = (np.concatenate(parts, axis=-1) for parts in zip(*met, strict=True))
    places = corners + middles + ways
    misses = np.abs(field(lattice.points(places), 4 * lattice.cell))
    astray = np.flatnonzero(~(misses <= _ASTRAY * slopes))
    for share in (0.5, 0.0):
        others = corners[:, astray] + middles[:, astray] + np.float32(share) * ways[:, astray]
        other_misses = np.abs(field(lattice.points(others), 4 * lattice.cell))
        better = ~(misses[astray] <= other_misses)
        places[:, astray[better]], misses[astray[better]] = others[:, better], other_misses[better]
    return np.asarray(places)


def _triangles(places: Numbers, quads: Cells, normals: Numbers) -> Cells:
    """Each is cut along the diagonal that leaves its worse half facing outward most."""
    corners = [places.take(column, 1) for column in quads.T]
    sides = [corners[at] - corners[at - 1] for at in range(4)]
    areas = [dot(cross(sides[at], sides[(at + 1) % 4]), normals) for at in range(4)]
    other = np.minimum(areas[0], areas[2]) > np.minimum(areas[1], areas[3])
    return np.where(other[:, None], quads[:, [1, 2, 3, 1, 3, 0]], quads[:, [0, 1, 2, 0, 2, 3]]).reshape(-1, 3)


@np.errstate(all="ignore")
def dual_contour(field: Field, lattice: VoxelLattice, inside: Numbers) -> Mesh:
    """Whatever `inside` holds within a border of zeros, the mesh is a closed manifold that faces outward."""
    strides = [inside.shape[1] * inside.shape[2], inside.shape[2], 1]
    cells, patterns = _patterns(inside, strides)
    if not len(cells):
        return Mesh(np.zeros((0, 3)), np.zeros((0, 3), np.int64))
    sheets, corners = _sheets(cells, patterns, strides), np.array(np.unravel_index(cells, inside.shape), np.float32)
    counts = np.maximum.reduce(np.ascontiguousarray(sheets.T)) + 1
    firsts = (np.cumsum(counts) - counts).astype(np.int32)
    edges, crossings = np.zeros((counts.sum(), 12), np.int32), [np.zeros((1, 5), np.float32)]  # row 0 is for no edge
    quads = []
    for axis in range(3):
        own, done = np.flatnonzero(sheets[:, 4 * axis] >= 0), sum(map(len, crossings))
        shares, gradients = _crossings(field, lattice, corners[:, own], axis)
        slopes = np.maximum(np.sqrt(dot(gradients, gradients)), np.float32(1e-30))
        crossings.append(np.column_stack([shares, *(gradients / slopes), slopes]))
        around = np.empty((len(own), 4), np.int32)
        for at, (u, v) in enumerate(_AROUND):
            cell = np.searchsorted(cells, cells[own] - u * strides[(axis + 1) % 3] - v * strides[(axis + 2) % 3])
            around[:, at] = firsts[cell] + sheets[cell, 4 * axis + u + 2 * v]
            edges[around[:, at], 4 * axis + u + 2 * v] = np.arange(done, done + len(own))
        quads.append(np.where(patterns[own, None] & 1, around, around[:, ::-1]))
    rows, every = np.concatenate(crossings), np.concatenate(quads)
    places = _vertices(field, lattice, corners.repeat(counts, axis=1), edges, rows)
    blocks = (slice(at, at + _AT_ONCE) for at in range(0, len(every), _AT_ONCE))
    faces = np.concatenate([_triangles(places, every[block], rows[1:][block, 1:4].T) for block in blocks])
    return Mesh(np.ascontiguousarray(places.T, float) * lattice.cell + lattice.origin, faces)
