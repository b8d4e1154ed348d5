"""A domain: what lies inside an odd number of loops.

Walks take place in the outline's own frame, where it is centred and fits the square from −1 to 1. Coordinates there are
multiples of 2⁻²³, so float32 holds them and their differences exactly, whatever the drawing's scale and offset.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from simloupe.scenes.errors import InputError
from simloupe.scenes.geometry.loops import check_count, cross, dot, enclosed, extent, nesting, place, segments_of
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.portable import sincos
from simloupe.scenes.settings.sources import stop_if_cancelled

_GRID = 2.0**-23
_SIZES = (1e-12, 1e12)
_FARTHEST = 1e9  # sizes from the origin; beyond it float64 is coarser than the grid
_LARGEST_KNOT = 2e-3  # of the size. Rounded drawings overshoot a little where they close
_SPECK = 16 * _GRID  # a loop no wider is a point
_BESIDE = 2.0**-30


def snapped(points: Numbers) -> Numbers:
    on_grid: Numbers = np.rint(points / _GRID) * _GRID
    return on_grid


@dataclass(frozen=True, eq=False)
class LocalFrame:
    """The coordinates that kernels work in, which are centred on a domain and scaled to its size."""

    centre: Numbers
    sides: Numbers  # of the bounding box
    unit: float  # a power of two

    @staticmethod
    def round(points: Numbers, what: str) -> "LocalFrame":
        sides = np.ptp(points, axis=0)
        if not _SIZES[0] <= (size := float(sides.max())) <= _SIZES[1] or np.abs(points).max() > _FARTHEST * size:
            raise InputError(
                f"The {what} is {size:.3g} wide, at {place(points[0])}. Scale it to between {_SIZES[0]:g} and "
                f"{_SIZES[1]:g}, and move it to within {_FARTHEST:g} widths of the origin."
            )
        mantissa, exponent = math.frexp(size / 2)
        return LocalFrame(
            (points.min(axis=0) + points.max(axis=0)) / 2, sides, math.ldexp(1, exponent - (mantissa == 0.5))
        )

    @property
    def size(self) -> float:
        return float(self.sides.max())

    def framed(self, points: Numbers) -> Numbers:
        return snapped((points - self.centre) / self.unit)

    def placed(self, points: Numbers) -> Numbers:
        """From the frame to the user's coordinates."""
        in_place: Numbers = self.centre + points * self.unit
        return in_place


@dataclass(frozen=True, eq=False)
class Outline(LocalFrame):
    """A domain in the plane. Loops are in the user's coordinates, each with the domain on its left."""

    loops: Sequence[Numbers]
    parts: Cells  # for each loop, the outer loop of the connected part that it bounds


def chords_of(radius: float, straying: float) -> int:
    """A multiple of four puts vertices at the extremes, so that the bounding box is the circle's."""
    return 4 * math.ceil(math.pi / 4 * math.sqrt(radius / (2 * straying)) + 1)


def circle(given: Sequence[float] | Numbers, straying: float) -> Numbers:
    """The loop for an x, a y and a radius."""
    check_count(count := chords_of(given[2], straying))
    sine, cosine = sincos(np.arange(count) * (math.tau / count))
    return np.stack([given[0] + given[2] * cosine, given[1] + given[2] * sine], axis=1)


def outline_of(loops: Sequence[Numbers]) -> Outline:
    check_count(sum(map(len, loops)))
    loops = [loop for loop in loops if (loop != loop[0]).any()]
    extent(loops)  # which refuses a drawing with none
    frame = LocalFrame.round(np.concatenate(loops), "outline")
    loops = _distinct(frame, loops)
    framed = [frame.framed(loop) for loop in loops]
    depths, parents = nesting(framed)
    areas = np.array([math.fsum(cross(loop, np.roll(loop, -1, axis=0))) / 2 for loop in framed])
    for at in np.flatnonzero((areas > 0) == depths % 2):
        loops[at], framed[at] = loops[at][::-1], framed[at][::-1]
    _check_contacts(frame, framed)
    for loop, area in zip(loops, areas, strict=True):
        if abs(area) <= _GRID * extent([loop]) / frame.unit:
            raise InputError(f"The loop through {place(loop[0])} encloses nothing. Remove it, or give it some width.")
    return Outline(frame.centre, frame.sides, frame.unit, loops, np.where(depths % 2, parents, np.arange(len(loops))))


def _distinct(frame: LocalFrame, loops: Sequence[Numbers]) -> list[Numbers]:
    """Without points, segments of no length, or second copies of a loop, such as one to fill and one to stroke."""
    kept: dict[bytes, Numbers] = {}
    for loop in loops:
        framed = frame.framed(loop) + 0.0
        moves = (framed != np.roll(framed, 1, axis=0)).any(axis=1)
        if np.ptp(framed, axis=0).max() > _SPECK:
            corners = framed[moves, 0] + 1j * framed[moves, 1]
            kept.setdefault(np.sort([corners, corners + np.roll(corners, 1)]).tobytes(), loop[moves])
    return list(kept.values())


def near_pairs(starts: Numbers, ends: Numbers) -> tuple[Cells, Cells]:
    """The pairs of segments whose boxes meet, by descending a tree of boxes against itself."""
    order = _z_order(starts + ends)
    starts, ends = starts[order], ends[order]
    spare = ((0, (1 << (len(starts) - 1).bit_length()) - len(starts)), (0, 0))
    corners = np.hstack([np.minimum(starts, ends), -np.maximum(starts, ends)])
    levels = [np.pad(corners, spare, constant_values=np.inf)]
    while len(levels[-1]) > 2:
        levels.append(np.minimum(levels[-1][::2], levels[-1][1::2]))
    a = b = np.zeros(1, int)
    for boxes in reversed(levels):
        stop_if_cancelled()
        a, b = (2 * a[:, None] + [0, 0, 1, 1]).ravel(), (2 * b[:, None] + [0, 1, 0, 1]).ravel()
        meet = (a <= b) & (boxes[a] + boxes[b][:, [2, 3, 0, 1]] <= 0).all(axis=1)
        a, b = a[meet], b[meet]
        if len(a) > 8 * len(starts) + 4_000_000:
            raise InputError("The outline is too tangled to check. Remove hatching, and merge shapes that overlap.")
    a, b = np.sort([order[a[a < b]], order[b[a < b]]], axis=0)
    in_turn = np.lexsort((b, a))
    return a[in_turn], b[in_turn]


def _z_order(points: Numbers) -> Cells:
    """It keeps near points together, however a file has scattered its loops."""
    x, y = ((points - points.min(axis=0)) / (extent([points]) or 1) * 65535).astype(np.int64).T
    return np.argsort(
        sum((x >> bit & 1) << 2 * bit | (y >> bit & 1) << 2 * bit + 1 for bit in range(16)), kind="stable"
    )


def _check_contacts(frame: LocalFrame, loops: Sequence[Numbers]) -> None:
    """Loops may touch at a point. Where they cross or share an edge, it is not clear which side is meant."""
    starts, ends, owners = segments_of(loops)
    along = ends - starts
    lengths = np.sqrt(dot(along, along))
    a, b = near_pairs(starts, ends)
    reached = np.cumsum(lengths)
    between = reached[b] - lengths[b] - reached[a]
    between = np.minimum(between, np.bincount(owners, lengths)[owners[a]] - between - lengths[a] - lengths[b])
    apart = (owners[a] != owners[b]) | (between > _LARGEST_KNOT * frame.size / frame.unit)
    a, b = a[apart], b[apart]
    sides = [cross(along[one], tip[other] - starts[one]) for one, other in ((a, b), (b, a)) for tip in (starts, ends)]
    straddling = np.maximum(sides[0] * sides[1], sides[2] * sides[3])
    wrong = straddling < 0
    shares = sides[2] / np.where(wrong, sides[2] - sides[3], 1)
    spots = starts[a] + shares[:, None] * along[a]
    for one in (a, b):
        for share in (0.01, 0.49, 0.99):
            doubtful = np.flatnonzero((straddling == 0) & ~wrong)
            segment = one[doubtful]
            spots[doubtful] = starts[segment] + share * along[segment]
            left = along[segment, ::-1] * [-_BESIDE, _BESIDE] / lengths[segment, None]
            inside, outside = (enclosed(starts, ends, spots[doubtful] + side * left) for side in (1, -1))
            wrong[doubtful] = outside | ~inside
    if wrong.any():
        at = wrong.argmax()
        first, second = owners[a[at]] + 1, owners[b[at]] + 1
        who = f"Loop {first} crosses or overlaps " + ("itself" if first == second else f"loop {second}")
        spot = np.round(frame.placed(spots[at]), 3 - math.floor(math.log10(frame.size)))
        raise InputError(f"{who} near {place(spot)}. Merge the shapes into one (a union), or move them apart.")
