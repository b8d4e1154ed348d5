"""A hierarchy of turned boxes over segments in the plane or triangles in space, for kernels/geometry.

A box that is turned to lie along a smooth patch is as thin as the square of its width. So a query opens a few nodes on
each level however fine the mesh is, where upright boxes would open more and more.

Node k has children 2k and 2k + 1, and the last hold two primitives each. Coordinates are from −1 to 1.
"""

from functools import reduce
from itertools import product

import numpy as np

from simloupe.scenes.oracle import Cells, Numbers

_SLACK = 3e-6  # more than float32 can get a distance wrong by, so that no rounding prunes the answer
_EMPTY = -1e9  # the half sides of a box that no query reaches
_LAG = 4  # levels between boxes and those that are fitted to their corners
_FLAT = 0.5  # of a patch's area, that its mean normal must keep for its box to be turned


def slots_for(count: int) -> int:
    """Places for primitives, and also rows of nodes."""
    return max(1 << (count - 1).bit_length(), 2)


def tree_order(corners: Numbers) -> Cells:
    """An order in which each node's primitives are halved across their longest extent. It is the same everywhere."""
    count, each = len(corners), corners.swapaxes(0, 1)
    middles = np.ascontiguousarray((reduce(np.minimum, each) + reduce(np.maximum, each)).T, np.float32)
    order, span = np.arange(count), slots_for(count)
    while span > 2:
        firsts = np.arange(0, count, span)
        axis = (np.maximum.reduceat(middles, firsts, 1) - np.minimum.reduceat(middles, firsts, 1)).argmax(axis=0)
        keys = np.rint((np.choose(axis.repeat(span)[:count], middles) + 4) * 2.0**16).astype(np.int64)
        places = np.arange(count)  # as the last part of a key they make it unique, so that any sort will do
        ranks = np.sort(places // span << 42 | keys << 23 | places) & (1 << 23) - 1
        order, middles, span = order[ranks], middles[:, ranks], span // 2
    return order


def boxes(corners: Numbers) -> Numbers:
    """A row for each node over arranged primitives: its centre, its axes (two in space, one in the plane), and its half
    sides. The first axis is across the surface.
    """
    count, dimensions = len(corners), corners.shape[2]
    slots, corners = slots_for(count), corners.astype(np.float32)
    points = np.ascontiguousarray(np.pad(corners, ((0, slots - count), (0, 0), (0, 0)), "edge").T.swapaxes(1, 2))
    normals, grain = _normals_and_grain(corners)
    areas = largest = np.sqrt((normals * normals).sum(axis=1))
    rows = np.zeros((slots, dimensions * (dimensions + 1)), np.float32)
    rows[:, -dimensions:], nodes = _EMPTY, slots // 2
    waiting = []
    while nodes:
        firsts = np.arange(0, len(areas), 2)
        larger = firsts + (largest[np.minimum(firsts + 1, len(areas) - 1)] > largest[firsts])
        normals, areas = np.add.reduceat(normals, firsts), np.add.reduceat(areas, firsts)
        grain, largest = grain[larger], largest[larger]
        axes = _axes(normals, grain, areas)
        members = points.reshape(dimensions, nodes, -1)[:, : len(axes)].swapaxes(0, 1)
        seen = np.einsum("nij,njk->nik", axes, members).ravel()
        starts = np.arange(0, seen.size, members.shape[2])
        low, high = (extreme.reduceat(seen, starts).reshape(-1, dimensions) for extreme in (np.minimum, np.maximum))
        centres = np.einsum("ni,nij->nj", (low + high) / 2, axes)
        rows[nodes : nodes + len(axes)] = np.hstack(
            [centres, axes[:, :-1].reshape(len(axes), -1), (high - low) / 2 + _SLACK]
        )
        if slots // nodes >= 1 << _LAG:
            waiting.append(_box_corners(centres, axes, (high - low) / 2 + _SLACK / 8, nodes))
            points = waiting.pop(0) if len(waiting) >= _LAG else points
        nodes //= 2
    return rows


def _box_corners(centres: Numbers, axes: Numbers, halves: Numbers, nodes: int) -> Numbers:
    """Boxes far above are fitted to these, which are fewer than the primitives' corners and hardly wider."""
    signs = np.array(list(product((-1, 1), repeat=centres.shape[1])), np.float32)
    corners = centres[:, None] + (signs * halves[:, None]) @ axes
    return np.ascontiguousarray(np.pad(corners, ((0, nodes - len(corners)), (0, 0), (0, 0)), "edge").transpose(2, 0, 1))


def _normals_and_grain(corners: Numbers) -> tuple[Numbers, Numbers]:
    """A triangle's grain is its middle side, which runs along a sliver and along the rows of a regular mesh."""
    sides = (np.roll(corners, -1, axis=1) - corners).astype(float)
    if corners.shape[2] == 2:
        return sides[:, 0, ::-1] * (1, -1), sides[:, 0]
    middle = (sides * sides).sum(axis=2).argsort(axis=1)[:, 1]
    return np.cross(sides[:, 0], sides[:, 1]), sides[np.arange(len(sides)), middle]


def _axes(normals: Numbers, grain: Numbers, areas: Numbers) -> Numbers:
    lengths = np.sqrt((normals * normals).sum(axis=1))
    turned, across = lengths > _FLAT * areas, normals / np.maximum(lengths, 1e-300)[:, None]
    if normals.shape[1] == 2:
        axes = np.stack([across, across[:, ::-1] * (-1, 1)], axis=1)
    else:
        aside = np.cross(across, grain)
        widths = np.sqrt((aside * aside).sum(axis=1))
        turned &= widths > 1e-3 * np.abs(grain).max(axis=1)
        aside /= np.maximum(widths, 1e-300)[:, None]
        axes = np.stack([across, aside, np.cross(across, aside)], axis=1)
    return np.where(turned[:, None, None], axes, np.eye(normals.shape[1])).astype(np.float32)


def unit_normals(corners: Numbers) -> Numbers:
    """Of triangles. One too thin to have a direction has zeros, and is then no more than its sides."""
    a, b, c = corners.transpose(1, 2, 0).astype(float, order="C")
    (ux, uy, uz), (vx, vy, vz) = sides = b - a, c - b
    x, y, z = normals = np.stack([uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx])
    lengths = np.sqrt(x * x + y * y + z * z)
    solid = lengths > 1e-6 * np.square(reduce(np.maximum, (np.abs(side).max(axis=0) for side in (*sides, a - c))))
    return np.ascontiguousarray(np.where(solid, normals / np.maximum(lengths, 1e-300), 0.0).T)


def table_of(corners: Numbers) -> Numbers:
    """All that `signed_distance` reads, in one array. Row 0 is no node, so it holds the counts."""
    corners = corners.astype(np.float32)
    corners = corners[tree_order(corners)]
    nodes, primitives = boxes(corners), corners.reshape(len(corners), -1)
    nodes[0, :2] = len(nodes), len(corners)
    if corners.shape[2] == 3:
        primitives = np.hstack([primitives, unit_normals(corners).astype(np.float32)])
    return np.append(nodes, primitives)
