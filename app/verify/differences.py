"""Comparing two runs' frames cell by cell, in the types that they were stored in."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simloupe.dumps.reader import Dump, FrameError
from simloupe.scenes.errors import InputError
from simloupe.scenes.oracle import Numbers, wide_enough
from simloupe.verify.report import frames_text

_CELLS_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class CellDifference:
    """One cell, as each of the two runs has it."""

    frame: int
    cell: tuple[int, ...]
    a: float
    b: float
    difference: float  # infinite if only one of them is a NaN or that infinity
    ulps: float  # the values of the coarser type that lie between them, plus one

    def __str__(self) -> str:
        apart = f"{self.difference:.3g} apart, {self.ulps:,} ulp{'s' * (self.ulps != 1)}"
        with np.errstate(over="ignore"):
            short = all(isinstance(one, float) and float(np.float32(one)) == one for one in (self.a, self.b))
        values = " against ".join(str(np.float32(one) if short else one) for one in (self.a, self.b))
        return f"frame {self.frame}, cell {list(self.cell)}: {values}" + f" ({apart})" * math.isfinite(self.ulps)


@dataclass(frozen=True)
class FrameDifference:
    """How one frame differs between the two runs."""

    index: int
    differing: int = 0  # cells beyond the tolerance
    rms: float = 0.0
    first: CellDifference | None = None  # of those cells
    worst: CellDifference | None = None  # of those cells or, if there are none, of all
    worst_in_ulps: CellDifference | None = None
    problem: str = ""  # why it could not be read


@dataclass(frozen=True)
class Difference:
    """What `diff` found. It is true only if the runs agree."""

    agree: bool
    frames: tuple[int, int]  # that each run has
    differing_frames: tuple[int, ...]
    differing_cells: int
    first: CellDifference | None
    worst: CellDifference | None
    worst_in_ulps: CellDifference | None
    problems: tuple[str, ...]  # frames that could not be compared

    def __bool__(self) -> bool:
        return self.agree

    def __str__(self) -> str:
        compared, many = min(self.frames), f"{self.differing_cells:,} cell{'s' * (self.differing_cells != 1)}"
        if self.differing_frames:
            headline = f"{len(self.differing_frames):,} of {compared:,} frames differ, in {many}"
            headline += f": {frames_text(self.differing_frames):.200}"
        elif self.agree:
            headline = f"all {compared:,} frames {'agree within the tolerance' if self.worst else 'are equal'}"
        else:
            headline = "the frames that could be compared agree"
        cells = {"first": self.first, "worst": self.worst, "worst in ulps": self.worst_in_ulps}
        if self.worst_in_ulps == self.worst:
            del cells["worst in ulps"]
        if self.first == self.worst:
            cells["first and worst"], _ = cells.pop("first"), cells.pop("worst")
        more = [f"and {len(self.problems) - 3:,} more frames cannot be read"] * (len(self.problems) > 3)
        return "\n".join([headline, *(f"{key}: {one}" for key, one in cells.items() if one), *self.problems[:3], *more])


def check_shapes(a: Dump, b: Dump) -> None:
    """Axes that are 1 long count for nothing."""
    shapes = [one.scene.parameters.dimensions for one in (a, b)]
    ours, theirs = ([side for side in shape if side > 1] for shape in shapes)
    if ours != theirs:
        fix = "One may be transposed." if sorted(ours) == sorted(theirs) else "Compare runs of one size."
        raise InputError(f"The frames of A have the shape {shapes[0]}, and those of B {shapes[1]}. {fix}")


def unequal_counts(a: Dump, b: Dump) -> str:
    shared = f"so only the first {min(len(a), len(b)):,} can be compared"
    return f"A has {len(a):,} frames and B has {len(b):,}, {shared}" if len(a) != len(b) else ""


def side_by_side(a: Dump, b: Dump) -> Dump:
    """For the window to replay."""
    check_shapes(a, b)
    counts = unequal_counts(a, b)
    notes = (*a.scene.notes, *(f"B: {note}" for note in b.scene.notes), *[f"{counts}."] * bool(counts))
    return replace(a, scene=replace(a.scene, notes=notes), against=b)


def distances(a: Numbers, b: Numbers) -> Numbers:
    """Zero between NaNs and between equal infinities, and infinite where only one is such."""
    with np.errstate(all="ignore"):
        apart: Numbers = np.abs(np.subtract(a, b, dtype=wide_enough(a.dtype, b.dtype)))
    if not (finite := np.isfinite(apart)).all():
        a, b = a[~finite], b[~finite]
        apart[~finite] = np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, np.inf)
    return apart


def _ulps(a: Numbers, b: Numbers) -> Numbers:
    """Of the coarser float. Between integers, it is their difference."""
    if not (floats := [one.dtype for one in (a, b) if one.dtype.kind == "f"]):
        return distances(a, b)
    size = min(8, *(one.itemsize for one in floats))
    with np.errstate(over="ignore"):
        bits = [one.astype(f"f{size}").view(f"i{size}").astype(np.int64) for one in (a, b)]
    low, high = np.sort([np.where(one < 0, np.iinfo(f"i{size}").min - one, one) for one in bits], axis=0)
    return np.where(np.isfinite(a) & np.isfinite(b), (high - low).view(np.uint64).astype(np.longdouble), np.inf)


def compared(index: int, a: Numbers, b: Numbers, atol: float, rtol: float) -> FrameDifference:
    shape, a, b = a.shape, a.ravel(), b.ravel()
    blocks, squares = list[FrameDifference](), 0.0
    for start in range(0, a.size, _CELLS_AT_ONCE):
        ours, theirs = a[start : start + _CELLS_AT_ONCE], b[start : start + _CELLS_AT_ONCE]
        if a.dtype == b.dtype and np.array_equal(ours, theirs):
            continue
        apart = distances(ours, theirs)
        unequal = (apart > 0) | ((ours != theirs) & np.isfinite(ours))  # a caller may be flushing subnormals to zero
        with np.errstate(all="ignore"):
            squares += float(apart @ apart)
            allowed = atol + rtol * np.abs(theirs.astype(apart.dtype))
        beyond = unequal & ((apart > allowed) | np.isinf(apart)) if atol or rtol else unequal
        if len(cells := np.flatnonzero(beyond if beyond.any() else unequal)):
            ours, theirs, apart = ours[cells], theirs[cells], apart[cells]
            ulps, found = _ulps(ours, theirs), []
            for at in (0, apart.argmax(), ulps.argmax()):
                place = tuple(map(int, np.unravel_index(start + cells[at], shape)))
                steps = int(ulps[at]) if np.isfinite(ulps[at]) else math.inf
                found.append(
                    CellDifference(index, place, _plain(ours[at]), _plain(theirs[at]), float(apart[at]), steps)
                )
            first, worst, in_ulps = found
            blocks.append(FrameDifference(index, int(beyond.sum()), 0, first if beyond.any() else None, worst, in_ulps))
    return FrameDifference(index, sum(one.differing for one in blocks), math.sqrt(squares / a.size), *_leading(blocks))


def _plain(value: Any) -> float:
    return int(value) if value.dtype.kind in "iu" else float(value)


def _leading(
    parts: list[FrameDifference],
) -> tuple[CellDifference | None, CellDifference | None, CellDifference | None]:
    """The first, the worst and the worst in ulps. What is beyond the tolerance outranks what is within it."""
    parts = [one for one in parts if one.differing] or parts
    return (
        next((one.first for one in parts), None),
        max((one.worst for one in parts if one.worst), key=lambda one: one.difference, default=None),
        max((one.worst_in_ulps for one in parts if one.worst_in_ulps), key=lambda one: one.ulps, default=None),
    )


def by_frame(a: Dump, b: Dump, atol: float = 0.0, rtol: float = 0.0) -> Iterator[FrameDifference]:
    """Frames are taken as they are stored, whatever their checksums."""
    check_shapes(a, b)
    for index in range(min(len(a), len(b))):
        frames = []
        try:
            for dump in (a, b):
                frames.append(dump.unchecked(index))
        except FrameError as error:
            yield FrameDifference(index, problem=f"frame {index} of {'AB'[len(frames)]}: {error}")
        else:
            yield compared(index, frames[0], frames[1], atol, rtol)


def total_difference(a: Dump, b: Dump, differences: Iterable[FrameDifference]) -> Difference:
    frames = list(differences)
    differing = tuple(one.index for one in frames if one.differing)
    problems = tuple(filter(None, [unequal_counts(a, b), *(one.problem for one in frames)]))
    cells = sum(one.differing for one in frames)
    return Difference(not (differing or problems), (len(a), len(b)), differing, cells, *_leading(frames), problems)
