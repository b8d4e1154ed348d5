"""Closed loops, and what they enclose. A loop is a row (x, y) for each vertex."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from simloupe.scenes.errors import InputError
from simloupe.scenes.oracle import Cells, Numbers

MAX_SEGMENTS = 1_000_000
MAX_LOOPS = 4096
_PAIRS_AT_ONCE = 1 << 21
_DIGITS = 11  # kept of a coordinate, so that transforms' rounding leaves x = 1 at exactly 1
_NAMES_SHOWN = 3
_OFF_CENTRE = 0.381966  # where a loop is sampled on its longest segment: drawings touch at ends and middles


@dataclass(frozen=True)
class Drawing:
    """The loops that were read from a file."""

    loops: Sequence[Numbers]
    notes: tuple[str, ...] = ()
    inner: Numbers = field(default_factory=lambda: np.zeros((0, 2, 2)))  # segments with the domain on both sides
    regions: Numbers = field(default_factory=lambda: np.zeros((0, 3)))  # x, y, and the attribute of the part there


class Notes:
    """What a reader has left out or assumed, and of which elements."""

    def __init__(self) -> None:
        self._names = defaultdict[str, dict[str, None]](dict)

    def add(self, reason: str, name: str) -> None:
        self._names[reason][" ".join(name.split())] = None

    def sentences(self) -> tuple[str, ...]:
        return tuple(
            f"{reason}: {', '.join(list(names)[:_NAMES_SHOWN])}"
            + (f" and {len(names) - _NAMES_SHOWN:,} more." if len(names) > _NAMES_SHOWN else ".")
            for reason, names in self._names.items()
        )


def place(point: Sequence[float] | Numbers) -> str:
    return f"({', '.join(f'{part + 0.0:.9g}' for part in point)})"


def cross(a: Numbers, b: Numbers) -> Numbers:
    product: Numbers = a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
    return product


def dot(a: Numbers, b: Numbers) -> Numbers:
    product: Numbers = a[..., 0] * b[..., 0] + a[..., 1] * b[..., 1]
    return product


def check_count(segments: float) -> None:
    if not segments <= MAX_SEGMENTS:
        raise InputError(f"The outline has over {MAX_SEGMENTS:,} segments. Simplify it, or raise curve_tolerance.")


def check_loops(count: int) -> None:
    if count > MAX_LOOPS:
        raise InputError(f"The outline has {count:,} loops, and {MAX_LOOPS:,} are allowed. Simplify it.")


def extent(lines: Sequence[Numbers]) -> float:
    """The longer side of the bounding box."""
    if not lines:
        raise InputError("There is no outline in it. Draw at least one closed shape.")
    return float(np.ptp(np.concatenate(lines), axis=0).max())


def decimals_for(size: float) -> int:
    return _DIGITS - math.ceil(math.log10(size))


def expand_ranges(firsts: Cells, counts: Cells) -> tuple[Cells, Cells]:
    """Every number from each first onwards, beside the index of its run."""
    run = np.repeat(np.arange(len(counts)), counts)
    return run, firsts[run] + np.arange(len(run)) - (np.cumsum(counts) - counts)[run]


def segments_of(loops: Sequence[Numbers]) -> tuple[Numbers, Numbers, Cells]:
    """Each segment's start, end and loop."""
    owners = np.repeat(np.arange(len(loops)), [len(loop) for loop in loops])
    return np.concatenate(loops), np.concatenate([np.roll(loop, -1, axis=0) for loop in loops]), owners


def crossings(starts: Numbers, ends: Numbers, heights: Numbers) -> Iterator[tuple[Cells, Cells, Numbers]]:
    """Where segments cross level lines, in batches: the segment, the line, and x. A segment holds its lower end."""
    order = np.argsort(heights, kind="stable")
    low, high = np.sort(np.searchsorted(heights[order], [starts[:, 1], ends[:, 1]]), axis=0)
    batches = np.cumsum(high - low) // _PAIRS_AT_ONCE
    for among in np.split(np.arange(len(starts)), np.flatnonzero(np.diff(batches)) + 1):
        run, rank = expand_ranges(low[among], (high - low)[among])
        segment, line = among[run], order[rank]
        start, along = starts[segment], ends[segment] - starts[segment]
        yield segment, line, start[:, 0] + (heights[line] - start[:, 1]) * along[:, 0] / along[:, 1]


def enclosed(starts: Numbers, ends: Numbers, points: Numbers) -> Numbers:
    """Whether each point is inside an odd number of loops."""
    counts = np.zeros(len(points), int)
    for _, point, x in crossings(starts, ends, points[:, 1]):
        counts += np.bincount(point[x <= points[point, 0]], minlength=len(points))
    return (counts % 2).astype(bool)


def enclosed_grid(starts: Numbers, ends: Numbers, x: Numbers, y: Numbers) -> Numbers:
    """The same for a grid, with a row for each y. `x` ascends."""
    flips = np.zeros((len(y), len(x) + 1), np.uint8)
    for _, row, crossed in crossings(starts, ends, y):
        np.bitwise_xor.at(flips, (row, np.searchsorted(x, crossed)), 1)
    return np.bitwise_xor.accumulate(flips, axis=1)[:, :-1].astype(bool)


def surrounding(loops: Sequence[Numbers], points: Numbers) -> Numbers:
    """A row for each point, which says which loops it is inside."""
    starts, ends, owners = segments_of(loops)
    inside = np.zeros((len(points), len(loops)), np.uint8)
    for segment, point, x in crossings(starts, ends, points[:, 1]):
        np.bitwise_xor.at(inside, (point, owners[segment]), x <= points[point, 0])
    return inside.astype(bool)


def nesting(loops: Sequence[Numbers]) -> tuple[Cells, Cells]:
    """How many loops are around each, and the innermost of them, or −1."""
    check_loops(len(loops))
    samples = []
    for loop in loops:
        along = np.roll(loop, -1, axis=0) - loop
        longest = dot(along, along).argmax()
        samples.append(loop[longest] + _OFF_CENTRE * along[longest])
    around = surrounding(loops, np.array(samples)) & ~np.eye(len(loops), dtype=bool)
    depths = around.sum(axis=1)
    return depths, innermost(around, depths)


def innermost(around: Numbers, depths: Cells) -> Cells:
    return np.where(around.any(axis=1), (around * (depths + 1).astype(np.int16)).argmax(axis=1), -1)
