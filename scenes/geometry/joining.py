"""Joining lines end to end into closed loops."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from simloupe.scenes.errors import InputError
from simloupe.scenes.geometry.loops import extent, place
from simloupe.scenes.oracle import Numbers

_MAX_LOOSE_ENDS = 20_000


def join_lines(lines: Sequence[Numbers], widest_gap: float) -> list[Numbers]:
    """Joins lines end to end, whichever way each runs. `widest_gap` is a share of their extent."""
    lines = [line for line in lines if (line != line[0]).any()]
    return [loop for _, loop in chains(lines, _partners(lines, widest_gap * extent(lines)))]


def chains(lines: Sequence[Numbers], partner: Mapping[int, int]) -> Iterator[tuple[list[int], Numbers]]:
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


def _partners(lines: Sequence[Numbers], reach: float) -> dict[int, int]:
    """Which end meets which. Line k has ends 2k and 2k + 1."""
    tips = np.array([line[end] for line in lines for end in (0, -1)])
    meetings = defaultdict(list)
    for end, tip in enumerate(tips.tolist()):
        meetings[tuple(tip)].append(end)
    pairs = [pair for ends in meetings.values() for pair in zip(ends[::2], ends[1::2], strict=False)]
    for tip, ends in meetings.items():
        if len(ends) % 2 and len(ends) > 1:
            raise InputError(f"{len(ends)} lines meet at {place(tip)}. Remove the one that bounds nothing.")
    loose = np.array([ends[0] for ends in meetings.values() if len(ends) == 1], int)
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
        pairs.append((int(loose[0]), int(loose[nearest])))
        loose = np.delete(loose, [0, nearest])
    return dict(pairs) | {b: a for a, b in pairs}
