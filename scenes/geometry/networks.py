"""Where a drawing's open lines meet, and which of them lead nowhere, as construction lines and arrows do."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from simloupe.scenes.errors import InputError
from simloupe.scenes.geometry.graphs import components
from simloupe.scenes.geometry.loops import place
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.settings.sources import stop_if_cancelled

_ROUNDING = 1e-8  # of the size: ends as near as this are one point
_NEIGHBOURS = 4


class Network:
    """Lines that meet at their ends, less those that lead nowhere. Line k has ends 2k and 2k + 1."""

    def __init__(self, lines: Sequence[Numbers], names: Sequence[str], widest_gap: float, size: float) -> None:
        self._lines, self._names = lines, names
        self._lengths = np.array([np.hypot(*np.diff(line, axis=0).T).sum() for line in lines])
        self.tips = np.array([line[end] for line in lines for end in (0, -1)])
        self._nodes = nodes = nodes_of(self.tips, _ROUNDING * size)
        alike = defaultdict[tuple[float, ...], list[int]](list)
        for at in np.flatnonzero(self._lengths > _ROUNDING * size).tolist():
            stop_if_cancelled()
            steps = np.hypot(*np.diff(lines[at], axis=0).T)
            centroid = steps @ (lines[at][1:] + lines[at][:-1]) / (2 * self._lengths[at])
            shape = np.round(np.append(centroid, self._lengths[at]) / size, 5)
            alike[(*sorted(nodes[2 * at : 2 * at + 2]), *shape)].append(at)
        self.copies = {group[0]: group for group in alike.values()}
        self.meetings = meetings = defaultdict[int, list[int]](list)
        for end in (2 * at + side for at in self.copies for side in (0, 1)):
            meetings[nodes[end]].append(end)
        loose = np.array([ends[0] for ends in meetings.values() if len(ends) == 1], int)
        for one, other in loose[bridges(self.tips[loose], widest_gap * size)].tolist():
            meetings[nodes[one]] += meetings.pop(nodes[other])
            nodes[other] = nodes[one]
        self._loose = [ends[0] for ends in meetings.values() if len(ends) == 1]
        self._pruned = _prune(meetings, nodes)

    def check_gaps(self, dispensable: Sequence[bool] = ()) -> None:
        """Lines that nearly make a loop were meant to, so they are refused unless all of them are dispensable."""
        parts = components(self._nodes.max() + 1, *self._nodes.reshape(-1, 2).T)[self._nodes]
        strays, loose = defaultdict[int, list[int]](list), defaultdict[int, list[int]](list)
        for at in self._pruned:
            strays[parts[2 * at]].append(at)
        for end in self._loose:
            loose[parts[end]].append(end)
        for part, ends in loose.items():
            arrow = sum(len(self._lines[at]) - 1 for at in strays[part]) < 3
            if len(ends) < 2 or arrow or (dispensable and all(dispensable[at] for at in strays[part])):
                continue
            gaps, nearest = KDTree(self.tips[ends]).query(self.tips[ends], [2])
            if gaps.min() < self._lengths[strays[part]].sum() * (0.5 if len(ends) == 2 else 0.1):
                first, second = ends[gaps.argmin()], ends[nearest[gaps.argmin(), 0]]
                raise InputError(
                    f"The outline is open: there is a gap of {gaps.min():.3g} between {place(self.tips[first])} and "
                    f"{place(self.tips[second])}, at the end of {self._names[first // 2]}. Close it, or remove that."
                )


def nodes_of(tips: Numbers, reach: float) -> Cells:
    """A number for each end, which those at one point share."""
    points, own = np.unique(tips, axis=0, return_inverse=True)
    _, near = KDTree(points).query(points, _NEIGHBOURS, distance_upper_bound=reach)
    pairs = np.stack([np.indices(near.shape)[0], near], axis=-1)[near < len(points)]
    return np.asarray(components(len(points), *pairs.T)[own.ravel()])


def bridges(tips: Numbers, reach: float) -> Cells:
    """Pairs of the tips that no other tip shares, across gaps no wider than `reach`. The narrowest come first."""
    _, loose, counts = np.unique(tips, axis=0, return_index=True, return_counts=True)
    loose, pairs, used = loose[counts == 1], [], set[int]()
    gaps, near = KDTree(tips[loose]).query(tips[loose], _NEIGHBOURS, distance_upper_bound=reach)
    for at in np.argsort(gaps, axis=None, kind="stable")[: np.isfinite(gaps).sum()]:
        one, other = loose[at // _NEIGHBOURS], loose[near.flat[at]]
        if one != other and used.isdisjoint((one, other)):
            used |= {one, other}
            pairs.append((one, other))
    return np.array(pairs, int).reshape(-1, 2)


def _prune(meetings: dict[int, list[int]], nodes: Cells) -> list[int]:
    """Takes away lines that lead nowhere, and gives their numbers."""
    pruned, waiting = [], list(meetings)
    while waiting:
        if len(ends := meetings[waiting.pop()]) == 1:
            other = ends.pop() ^ 1
            meetings[nodes[other]].remove(other)
            waiting.append(nodes[other])
            pruned.append(other // 2)
    return pruned
