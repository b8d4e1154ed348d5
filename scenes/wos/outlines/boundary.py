"""An outline cut into segments that each have one condition."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simloupe.scenes.errors import InputError, PlacedError
from simloupe.scenes.expressions import Formula
from simloupe.scenes.geometry.loops import (
    check_count,
    cross,
    dot,
    enclosed,
    enclosed_grid,
    expand_ranges,
    nesting,
    place,
    segments_of,
)
from simloupe.scenes.geometry.outline import Outline
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.wos.boundary import Boundary
from simloupe.scenes.wos.outlines.conditions import Rule

_SAMPLES_ACROSS = 4096  # of neumann_where, along a segment as long as the outline is wide
_MOST_SAMPLES = 2_000_000
_BISECTIONS = 30


@dataclass(frozen=True, eq=False)
class OutlineBoundary(Boundary):
    """A boundary of segments. Each segment has the domain on its left, and neighbours in a loop stay together."""

    outline: Outline
    corners: Numbers  # the segment before, in the frame, if a Neumann boundary bends into the domain here; or zeros

    @cached_property
    def starts(self) -> Numbers:
        return self.outline.framed(self.tips[:, 0])

    @cached_property
    def ends(self) -> Numbers:
        return self.outline.framed(self.tips[:, 1])

    @cached_property
    def parts(self) -> Cells:
        if not self.exterior:
            return self.outline.parts
        depths, parents = nesting([self.outline.framed(loop) for loop in self.outline.loops])
        return np.where(depths % 2, np.arange(len(depths)), parents)

    @cached_property
    def areas(self) -> Numbers:
        return np.asarray((self.ends - self.starts)[:, ::-1] * (1, -1))

    def encloses(self, points: Numbers) -> Numbers:
        return enclosed(self.starts, self.ends, points) ^ self.exterior

    def encloses_grid(self, x: Numbers, y: Numbers) -> Numbers:
        """With a row for each y. `x` ascends."""
        return enclosed_grid(self.starts, self.ends, x, y) ^ self.exterior

    def just_inside(self, primitives: Cells, points: Numbers, lift: float) -> Numbers:
        starts, along = self.starts[primitives], self.ends[primitives] - self.starts[primitives]
        lengths = np.sqrt(dot(along, along))
        inset = np.minimum(8 * lift / lengths, 0.5)
        shares = np.clip(dot(points - starts, along) / lengths**2, inset, 1 - inset)
        return np.asarray(starts + shares[:, None] * along + along[:, ::-1] * [-1, 1] * (lift / lengths)[:, None])

    def distances(self, point: Numbers) -> Numbers:
        along = self.ends - self.starts
        ways = self.starts + np.clip(dot(point - self.starts, along) / dot(along, along), 0, 1)[:, None] * along - point
        return np.asarray(np.sqrt(dot(ways, ways)))


def boundary_of(outline: Outline, neumann_where: Formula, rules: Sequence[Rule], exterior: bool) -> OutlineBoundary:
    own_rule = np.zeros(len(outline.loops), int)
    for number, rule in enumerate(rules, 1):
        if missing := [loop for loop in rule.loops if not 1 <= loop <= len(outline.loops)]:
            reason = f"There is no loop {missing[0]}: they run from 1 to {len(outline.loops)}."
            raise PlacedError(reason, rule.line, rule.column, "loops")
        own_rule[np.array(rule.loops) - 1] = number
    order = np.array(_by_neighbourhood(np.array([loop[0] for loop in outline.loops]), np.arange(len(outline.loops))))
    starts, ends, owners = segments_of([outline.loops[at][:: -1 if exterior else 1] for at in order])
    tips, loops = np.stack([starts, ends], axis=1), order[owners]
    if neumann_where.constant is None:
        tips, whole = _cut(outline, tips, neumann_where, own_rule[loops] == 0)
        loops = loops[whole]
    general = neumann_where(*tips.mean(axis=1).T, portable=True) != 0
    neumann = np.where(own_rule[loops], np.array([False, *(rule.neumann for rule in rules)])[own_rule[loops]], general)
    along = outline.framed(tips[:, 1]) - outline.framed(tips[:, 0])
    before = np.arange(len(tips)) - 1
    firsts = np.flatnonzero(np.diff(loops, prepend=-1))
    before[firsts] = np.append(firsts[1:], len(tips)) - 1
    turn = cross(along[before], along)
    bends_in = neumann & neumann[before] & ((turn < 0) | ((turn == 0) & (dot(along[before], along) < 0)))
    kept = np.argsort(neumann, kind="stable")
    corners = np.where(bends_in[:, None], along[before], 0.0)
    held, loops = int((~neumann).sum()), loops[kept]
    return OutlineBoundary(outline, held, tips[kept], loops, own_rule[loops], exterior, corners[kept])


def _by_neighbourhood(points: Numbers, among: Cells) -> list[int]:
    """An order that keeps near loops together, as a hierarchy needs."""
    if len(among) <= 2:
        return list(among)
    ranked = among[np.argsort(points[among, np.ptp(points[among], axis=0).argmax()], kind="stable")]
    return [at for half in np.array_split(ranked, 2) for at in _by_neighbourhood(points, half)]


def _cut(outline: Outline, tips: Numbers, where: Formula, judged: Numbers) -> tuple[Numbers, Cells]:
    """Cuts segments where the formula changes. Gives the pieces, and the segment that each came from."""
    starts, along = tips[:, 0], tips[:, 1] - tips[:, 0]

    def at(segment: Cells, share: Numbers) -> Numbers:
        points: Numbers = starts[segment] + share[:, None] * along[segment]
        return points

    def holds(segment: Cells, share: Numbers) -> Numbers:
        points = at(segment, share)
        answers = where(*points.T, portable=True)
        if np.isnan(answers).any():
            raise InputError(f"neumann_where has no value at {place(points[np.isnan(answers).argmax()])}. Mend it.")
        return answers.astype(bool)

    lengths = np.sqrt(dot(along, along)) / outline.size
    density = min(_SAMPLES_ACROSS, _MOST_SAMPLES // np.ceil(lengths.sum()))
    counts = (np.ceil(lengths * density).astype(int) + 1) * judged
    segment, sample = expand_ranges(np.zeros(len(tips), int), counts)
    # A vertex belongs to both of its segments, and so decides for neither.
    inset = np.minimum(1e-6 / lengths, 0.25)[segment]
    shares = np.clip(sample / (counts[segment] - 1), inset, 1 - inset)
    answers = holds(segment, shares)
    changes = np.flatnonzero((answers[1:] != answers[:-1]) & (segment[1:] == segment[:-1]))
    _check_steady(changes, at(segment[changes], shares[changes]))
    cut, low, high = segment[changes], shares[changes], shares[changes + 1]
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        as_before = holds(cut, middle) == answers[changes]
        low, high = np.where(as_before, middle, low), np.where(as_before, high, middle)
    whole = np.insert(np.arange(len(tips)), cut + 1, cut)
    check_count(len(whole))
    spots = at(cut, high)
    pieces = np.stack([np.insert(starts, cut + 1, spots, axis=0), np.insert(tips[:, 1], cut, spots, axis=0)], axis=1)
    has_length = (outline.framed(pieces[:, 0]) != outline.framed(pieces[:, 1])).any(axis=1)
    return pieces[has_length], whole[has_length]


def _check_steady(changes: Cells, spots: Numbers) -> None:
    """A boundary that lies on the formula's threshold, as x + y = 1 does for `x + y < 1`, is decided by rounding."""
    if (crowded := np.flatnonzero(changes[8:] - changes[:-8] < 32)).size:
        raise InputError(
            f"neumann_where flickers along the boundary near {place(spots[crowded[0]])}, which lies on its threshold. "
            "Leave a margin, as in x + y < 0.999."
        )
