"""The tables that kernels search: segments, and trees of capsules around runs of them.

A run of a smooth curve fits a capsule whose width falls as the square of its length, where a box's falls only in
proportion. So a query opens a node or two on each level, however finely the curve is cut.
"""

from itertools import pairwise
from typing import Any

import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.geometry.bvh import NOWHERE
from simloupe.kernels.wos.segments import Segments
from simloupe.scenes.geometry.loops import cross, dot, expand_ranges
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.wos.outlines.boundary import OutlineBoundary

_SLACK = 1.5e-6  # more than float32 can get a distance wrong by, so that no rounding prunes the answer
_EMPTY = np.array([0, 0, 0, 0, -1, -NOWHERE, 0, 0], np.float32)  # a capsule that no query reaches


def geometry_of(boundary: OutlineBoundary, robin_bounds: Numbers) -> tuple[Any, ...]:
    """A walk kernel's first arguments: the geometry's class, its nodes, its primitives, and its two trees.

    The table ends in a blank row, so that there is one to read though there be no segments.
    """
    along, tips = boundary.ends - boundary.starts, boundary.tips - boundary.origin
    squared, own = dot(along, along), (tips[:, 0], tips[:, 1] - tips[:, 0], boundary.rules, robin_bounds)
    table = np.column_stack([boundary.starts, along, 1 / squared, 1 / np.sqrt(squared), boundary.corners, *own])
    nodes, trees = np.zeros((0, 8), np.float32), []
    for first, end in pairwise((0, boundary.dirichlet_count, boundary.count)):
        more = _nodes(boundary.starts[first:end], boundary.ends[first:end], boundary.corners[first:end])
        trees.append({"first_node": len(nodes), "nodes": len(more), "first": first, "count": end - first})
        nodes = np.concatenate([nodes, more])
    return Segments, DeviceArray.of(nodes), DeviceArray.of(np.vstack([table, np.zeros(14)], dtype=np.float32)), *trees


def _nodes(starts: Numbers, ends: Numbers, corners: Numbers) -> Numbers:
    """A row for each `Capsule`."""
    lines = np.cumsum(np.append(False, (starts[1:] != ends[:-1]).any(axis=1)))[: len(starts)]
    slots = _slots(np.bincount(lines))
    leaves = 1 << int(slots.max(initial=1)).bit_length()
    nodes = np.tile(_EMPTY, (leaves, 1))
    for level in range(1, leaves.bit_length() - 1 if len(starts) else 0):
        owners = (leaves + slots) // (leaves >> level)
        firsts = np.flatnonzero(np.diff(owners, prepend=0))
        nodes[owners[firsts]] = _capsules(np.stack([starts, ends]), corners, firsts, lines)
    return nodes


def _slots(lengths: Cells) -> Cells:
    """Each segment's leaf. An unbroken line gets a subtree of its own, or nodes would bridge it to the next."""
    firsts, free = [], 0
    for length in lengths.tolist():
        room = 1 << (length - 1).bit_length()
        firsts.append(-(-free // room) * room)
        free = firsts[-1] + room
    return expand_ranges(np.array(firsts, int), lengths)[1]


def _capsules(tips: Numbers, corners: Numbers, firsts: Cells, lines: Cells) -> Numbers:
    """One for each run of segments, along two of its vertices that are far apart."""
    counts = np.diff(firsts, append=len(lines))

    def spread(of_runs: Numbers) -> Numbers:
        return np.repeat(of_runs, counts, axis=0)

    def greatest(of_segments: Numbers) -> Numbers:
        return np.maximum.reduceat(of_segments, firsts)

    def farthest(origins: Numbers) -> Numbers:
        ways = tips - spread(origins)
        squares = dot(ways, ways)
        most = squares.max(axis=0)
        at = greatest(np.where(most == spread(greatest(most)), np.arange(len(most)), 0))
        found: Numbers = tips[squares[:, at].argmax(axis=0), at]
        return found

    first = farthest(tips[0, firsts])
    axis = farthest(first) - first
    length = np.sqrt(dot(axis, axis))
    unit, ways = spread(axis / length[:, None]), tips - spread(first)
    beyond = dot(unit, ways) - np.clip(dot(unit, ways), 0, spread(length))
    radius = np.sqrt(greatest((beyond**2 + cross(unit, ways) ** 2).max(axis=0))) + _SLACK
    # A corner is a silhouette only from directions between its two segments'. This is the steepest of those.
    bent, along = np.asarray(corners.any(axis=1)), tips[1] - tips[0]
    sides = np.stack([np.where(bent[:, None], corners, along), along])
    ahead, aside = dot(unit, sides), np.abs(cross(unit, sides))
    slopes = (aside / np.maximum(np.abs(ahead), aside / NOWHERE)).max(axis=0)
    steepest = greatest(np.where(ahead[0] * ahead[1] > 0, 1.001 * slopes + 1e-12, NOWHERE))
    steepest = np.where(greatest(bent), steepest, -steepest)
    unbroken = lines[firsts] == lines[firsts + counts - 1]
    return np.column_stack([first, unit[firsts], np.where(unbroken, length, -length), radius, steepest, firsts])
