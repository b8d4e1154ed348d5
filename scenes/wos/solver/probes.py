"""The solution at single points."""

import math
import zlib
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.tiers import Tier
from simloupe.kernels.wos import stars
from simloupe.scenes.errors import InputError
from simloupe.scenes.geometry.loops import place
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.wos.equation import BoundaryValueProblem
from simloupe.scenes.wos.oracle.extremes import extremes_of
from simloupe.scenes.wos.outlines.conditions import rules
from simloupe.scenes.wos.solver.walker import Starts, Walker, undefined_near

_LANES = 65536  # a probe's walk k is walk k // lanes of start k % lanes
FEWEST_FOR_AN_ERROR = 4096
_FEW, MISSED = 3, 10  # what that many walks should have met is missed by all 1 time in 20, and in 22,000
CLEAR_OF_A_WALL = 2.0**-20
_FARTHEST = 1e7  # sizes; a point beyond it is probed there


@dataclass(frozen=True)
class Probe:
    """Where walks start for a point that the user chose, or else the value that it has for lying on the boundary."""

    point: tuple[float, ...]
    start: Numbers
    known: float | None

    @property
    def stream(self) -> int:
        """Of random numbers: one for each point, so that errors are independent. The picture's is 0."""
        return zlib.crc32((self.start + 0.0).astype("<f8").tobytes()) | 1


def check_axes(problem: BoundaryValueProblem, point: Sequence[float]) -> None:
    if len(point) != len(problem.variables):
        raise InputError(f"{place(point)} is no point of this scene. Give {','.join(problem.variables).upper()}.")


class OutsideError(InputError):
    """A point is not in the domain."""


def probe_at(problem: BoundaryValueProblem, point: Sequence[float]) -> Probe:
    check_axes(problem, point)
    boundary, outline, point = problem.boundary, problem.boundary.outline, tuple(point)
    farthest = outline.size * (_FARTHEST if problem.exterior else 2)
    start = outline.framed(outline.centre + np.clip(point - outline.centre, -farthest, farthest))
    # A point of a curve lies off its chords by up to the tolerance.
    reach = problem.shell + min(getattr(problem, "curve_tolerance", 0) * outline.size / outline.unit, 1e-4)
    inside, distances = boundary.encloses(start[None])[0], boundary.distances(start)
    if not inside and distances.min() > reach:
        spans = zip(problem.variables, outline.centre - outline.sides / 2, outline.sides, strict=True)
        raise OutsideError(
            f"{place(point)} is outside the domain. Choose a point "
            + ("outside the outline or in one" if problem.exterior else "inside the outline and in none")
            + " of its holes; it spans "
            + ", and ".join(f"{axis} from {low:.9g} to {low + side:.9g}" for axis, low, side in spans)
            + "."
        )
    if boundary.dirichlet_count:
        nearest = distances[: boundary.dirichlet_count].argmin()
        if distances[nearest] <= (problem.shell if inside else reach):
            rule = boundary.rules[nearest]
            text = rules(problem.loops, problem.variables)[rule - 1].text if rule else problem.dirichlet
            if not math.isfinite(value := float(problem.formula(text)(*point, portable=True))):
                raise undefined_near(point)
            return Probe(point, start, value)
    if not inside or distances.min() < CLEAR_OF_A_WALL:
        start = boundary.just_inside(distances.argmin(0, keepdims=True), start[None], CLEAR_OF_A_WALL)[0]
    return Probe(point, start, None)


def estimate_at(
    walker: Walker, tier: Tier, probe: Probe, walks: int, error: float
) -> Generator[None, None, dict[str, Any]]:
    """Stops early once the standard error is below `error`."""
    line: dict[str, Any] = dict(zip(walker.problem.variables, probe.point, strict=True))
    if probe.known is not None:
        return line | {"mean": probe.known, "stderr": 0.0, "walks": walks, "steps": 0.0, "capped": 0, "escaped": 0}
    lanes, done, goal = min(walks, _LANES), 0, min(FEWEST_FOR_AN_ERROR, walks) if error else walks
    starts = Starts.of(probe.start[:, None].repeat(lanes, axis=1), np.arange(lanes), walker.problem)
    totals, swing = DeviceArray(len(stars.TOTALS) * lanes, np.float64), extremes_of(walker.problem).swing
    while True:
        while done < goal:
            turn, first = divmod(done, lanes)
            among = range(first, min(first + goal - done, lanes))
            turns = range(turn, turn + (1 if first else max((goal - done) // lanes, 1)))
            yield from walker.walk(tier, starts, (totals, totals), probe.stream, among, turns)
            done += len(among) * len(turns)
        if not np.isfinite(planes := totals.read().reshape(-1, lanes)).all():
            raise undefined_near(probe.point)
        total, squares, steps, capped, escaped = (math.fsum(plane.tolist()) for plane in planes)
        stderr = math.sqrt(max(squares - total * total / done, 0) / (done * max(done - 1, 1)))
        # Walks cannot show a source or an exit that none has met, but it is unlikely that many should have.
        if done == walks or max(stderr, MISSED * swing / done) < error:
            counts = {"walks": done, "steps": steps / done, "capped": int(capped), "escaped": int(escaped)}
            line |= {"mean": total / done, "stderr": max(stderr, swing / done)} | counts
            return line | error_warnings(stderr, swing / done, int(capped + escaped))
        goal = min(next_goal(done, stderr, swing, error), walks)


def next_goal(done: int, stderr: float, swing: float, error: float) -> int:
    """About as many walks as will bring the error down, but not many times more than have been taken."""
    return math.ceil(1.02 * max(done * min(stderr / error, 4) ** 2, min(MISSED * swing / error, 16 * done)))


def error_warnings(stderr: float, one_walk: float, lost: int) -> dict[str, Any]:
    """A warning and a bound on the error, if a few walks could move the mean by more than its standard error."""
    if (_FEW + lost) * one_walk <= stderr:
        return {}
    bound = 4 * stderr + (MISSED + lost) * one_walk
    cause = (
        "too many walks were capped or escaped"
        if lost > _FEW
        else "walks may have missed a small source or a rare exit"
    )
    warning = f"The standard error cannot be trusted, since {cause}. The mean may be off by up to {bound:.2g}."
    return {"warning": warning, "bound": bound}
