"""The tables that kernels search: segments, and trees of capsules around runs of them.

A run of a smooth curve fits a capsule whose width falls as the square of its length, where a box's falls only in
proportion. So a query opens a node or two on each level, however finely the curve is cut.
"""

import numpy as np

from simloupe.kernels.wos.queries import NODE, NOWHERE, SEGMENT
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.wos.boundary import Boundary
from simloupe.scenes.wos.loops import cross, dot

_SLACK = 2e-6  # far more than float32 can get a distance wrong by, so that no rounding prunes the answer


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
    return np.concatenate([first, second]).astype(np.float32), len(first), split, len(second), boundary.count - split


def _nodes(starts: Numbers, ends: Numbers, corners: Numbers) -> Numbers:
    """Node k has children 2k and 2k + 1, and those past the last node are segments. Spare nodes are nowhere."""
    count = len(starts)
    leaves = max(1 << (count - 1).bit_length(), 2)
    nodes = np.zeros((leaves, len(NODE)))
    nodes[:, NODE.index("radius")], nodes[:, NODE.index("breaks")] = -NOWHERE, 4 * NOWHERE
    broken = np.append(False, (starts[1:] != ends[:-1]).any(axis=1))
    for level in range(1, leaves.bit_length() - 1 if count else 0):
        span = leaves >> level
        members = np.minimum(np.arange(-(-count // span) * span), count - 1).reshape(-1, span)
        capsules = _capsules(starts[members], ends[members], corners[members], broken[members[:, 1:]].max(axis=1))
        nodes[1 << level :][: len(members)] = capsules
    return nodes


def _capsules(starts: Numbers, ends: Numbers, corners: Numbers, broken: Numbers) -> Numbers:
    points, rows = np.concatenate([starts, ends], axis=1), np.arange(len(starts))

    def farthest(origin: Numbers) -> Numbers:
        found: Numbers = points[rows, dot(points - origin[:, None], points - origin[:, None]).argmax(axis=1)]
        return found

    first = farthest(points[:, 0])
    axis = farthest(first) - first
    length = np.sqrt(dot(axis, axis))
    unit = (axis / length[:, None])[:, None]
    along, across = dot(unit, points - first[:, None]), cross(unit, points - first[:, None])
    radius = np.hypot(along - np.clip(along, 0, length[:, None]), across).max(axis=1) + _SLACK
    # A corner is a silhouette only from directions between its two segments'. This is the steepest of those.
    with np.errstate(all="ignore"):
        slopes = [np.abs(cross(unit, side) / dot(unit, side)) for side in (corners, ends - starts)]
    folded = dot(unit, corners) * dot(unit, ends - starts) <= 0
    steepest = np.where(corners.any(axis=2), np.where(folded, NOWHERE, np.fmin(np.fmax(*slopes), NOWHERE)), -1)
    return np.column_stack([first, unit[:, 0], length, radius, broken * NOWHERE, steepest.max(axis=1) * 1.001])
