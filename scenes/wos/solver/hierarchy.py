"""The tables that kernels search: segments, and trees of capsules around runs of them.

A run of a smooth curve fits a capsule whose width falls as the square of its length, where a box's falls only in
proportion. So a query opens a node or two on each level, however finely the curve is cut.
"""

import numpy as np

from simloupe.kernels.wos.queries import NODE, NOWHERE, SEGMENT
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.wos.outlines.boundary import Boundary
from simloupe.scenes.wos.outlines.loops import cross, dot, runs

_SLACK = 1.5e-6  # more than float32 can get a distance wrong by, so that no rounding prunes the answer


def segment_table(boundary: Boundary) -> Numbers:
    along, tips = boundary.ends - boundary.starts, boundary.tips - boundary.origin
    squared = dot(along, along)
    columns = (boundary.starts, along, 1 / squared, 1 / np.sqrt(squared), boundary.corners, tips[:, 0])
    table = np.column_stack([*columns, tips[:, 1] - tips[:, 0], boundary.rules])
    assert table.shape[1] == len(SEGMENT)
    return table.astype(np.float32)


def trees(boundary: Boundary) -> tuple[Numbers, int, int, int, int]:
    """The nodes of the Dirichlet tree and of the Neumann one, and then the leaves and the segments of each."""
    split = boundary.dirichlet_count
    first, second = (
        _nodes(boundary.starts[among], boundary.ends[among], boundary.corners[among])
        for among in (slice(split), slice(split, None))
    )
    return np.concatenate([first, second]), len(first), split, len(second), boundary.count - split


def _nodes(starts: Numbers, ends: Numbers, corners: Numbers) -> Numbers:
    """Node k has children 2k and 2k + 1, and those past the last node are leaves. Empty nodes are nowhere."""
    lines = np.cumsum(np.append(False, (starts[1:] != ends[:-1]).any(axis=1)))[: len(starts)]
    slots = _slots(np.bincount(lines))
    leaves = 1 << int(slots.max(initial=1)).bit_length()
    nodes = np.zeros((leaves, len(NODE)), np.float32)
    nodes[:, NODE.index("length")], nodes[:, NODE.index("radius")] = -1, -NOWHERE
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
    return runs(np.array(firsts, int), lengths)[1]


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
    steepest, bent = np.full(len(lines), -1.0), np.flatnonzero(corners.any(axis=1))
    sides = np.stack([corners[bent], tips[1, bent] - tips[0, bent]])
    ahead, aside = dot(unit[bent], sides), np.abs(cross(unit[bent], sides))
    slopes = (aside / np.maximum(np.abs(ahead), aside / NOWHERE)).max(axis=0)
    steepest[bent] = np.where(ahead[0] * ahead[1] > 0, 1.001 * slopes, NOWHERE)
    unbroken = lines[firsts] == lines[firsts + counts - 1]
    return np.column_stack(
        [first, unit[firsts], np.where(unbroken, length, -length), radius, greatest(steepest), firsts]
    )
