"""Joining lines end to end into closed loops."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from simloupe.scenes.errors import InputError
from simloupe.scenes.geometry.loops import extent, place
from simloupe.scenes.geometry.networks import Network
from simloupe.scenes.oracle import Cells, Numbers

_MAX_LOOSE_ENDS = 20_000


def join_lines(lines: Sequence[Numbers], widest_gap: float) -> list[Numbers]:
    """Every line must be part of a loop, whichever way it runs. `widest_gap` is a share of their extent."""
    lines = [line for line in lines if (line != line[0]).any()]
    reach, tips = widest_gap * extent(lines), np.array([line[end] for line in lines for end in (0, -1)])
    meetings = defaultdict(list)
    for end, tip in enumerate(tips.tolist()):
        meetings[tuple(tip)].append(end)
    partner = _partners((ends for ends in meetings.values() if len(ends) > 1), tips)
    loose = np.array([ends[0] for ends in meetings.values() if len(ends) == 1], int)
    return [loop for _, loop in _chains(lines, partner | _partners(_across_gaps(loose, tips, reach), tips))]


def loops_among(
    lines: Sequence[Numbers], names: Sequence[str], widest_gap: float, size: float, dispensable: Sequence[bool] = ()
) -> list[tuple[list[int], Numbers]]:
    """Leaves out lines that lead nowhere. Each loop comes after the numbers of its lines and of their second copies."""
    if not lines:
        return []
    network = Network(lines, names, widest_gap, size)
    network.check_gaps(dispensable)
    chains = _chains(lines, _partners(network.meetings.values(), network.tips, names))
    return [([one for at in members for one in network.copies[at]], loop) for members, loop in chains]


def _chains(lines: Sequence[Numbers], partner: Mapping[int, int]) -> Iterator[tuple[list[int], Numbers]]:
    """Each loop, after the numbers of its lines. `partner` says which end meets which, and leaves out idle lines."""
    used = set[int]()
    for first in range(len(lines)):
        members, pieces, end = [], [], 2 * first
        while end in partner and end // 2 not in used:
            used.add(end // 2)
            members.append(end // 2)
            pieces.append(lines[end // 2][:: -1 if end % 2 else 1])
            end = partner[end ^ 1]
        if pieces:
            yield members, np.concatenate(pieces)


def _partners(meetings: Iterable[list[int]], tips: Numbers, names: Sequence[str] = ()) -> dict[int, int]:
    """Which end meets which. Line k has ends 2k and 2k + 1."""
    partner: dict[int, int] = {}
    for ends in meetings:
        if len(ends) % 2:
            who = ": " + ", ".join(dict.fromkeys(names[end // 2] for end in ends[:3])) if names else ""
            raise InputError(
                f"{len(ends)} lines meet at {place(tips[ends[0]])}{who}. Remove the one that bounds nothing."
            )
        partner |= {end: ends[at ^ 1] for at, end in enumerate(ends)}
    return partner


def _across_gaps(loose: Cells, tips: Numbers, reach: float) -> Iterator[list[int]]:
    """Each end with its nearest, in the order of the file: stored scenes' exact frames depend on that order."""
    if len(loose) > _MAX_LOOSE_ENDS:
        raise InputError(f"The outline has {len(loose):,} loose ends, the first at {place(tips[loose[0]])}. Join them.")
    while len(loose):
        gaps = np.hypot(*(tips[loose[1:]] - tips[loose[0]]).T)
        nearest = 1 + int(gaps.argmin())
        if gaps.min() > reach:
            ends_in_words = " and ".join(place(tips[loose[at]]) for at in (0, nearest))
            raise InputError(
                f"The outline is open: there is a gap of {gaps.min():.3g} between {ends_in_words}. Close it."
            )
        yield [int(loose[0]), int(loose[nearest])]
        loose = np.delete(loose, [0, nearest])
