"""A problem on the device, and walks from any points in it."""

import math
import zlib
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simloupe.kernels import device
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.tiers import Tier
from simloupe.kernels.wos import stars
from simloupe.scenes.errors import InputError
from simloupe.scenes.expressions import Formula, formula
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.wos.outlines.conditions import rules
from simloupe.scenes.wos.outlines.loops import dot, enclosed, place
from simloupe.scenes.wos.problem import Problem
from simloupe.scenes.wos.solver import hierarchy

_WORK_IN_A_WALK = {False: 3000, True: 40_000}  # by whether there are walls to bounce off
_PROBE_LANES = 65536  # a probe's walk k is walk k // lanes of start k % lanes
_FEWEST_FOR_AN_ERROR = 4096
_CLEAR_OF_A_WALL = 2.0**-20


class Starts(NamedTuple):
    """The points that walks start from, on the device."""

    points: DeviceArray  # all x, then all y
    names: DeviceArray


@dataclass(frozen=True)
class Probe:
    """Where walks start for a point that the user chose, or else the value that it has for lying on the boundary."""

    point: tuple[float, float]
    start: Numbers
    known: float | None

    @property
    def stream(self) -> int:
        """Of random numbers: one for each point, so that errors are independent. The picture's is 0."""
        return zlib.crc32((self.start + 0.0).astype("<f8").tobytes()) | 1


def undefined_near(point: Numbers | tuple[float, float]) -> InputError:
    return InputError(
        f"Walks from {place(point)} met a condition or a source that has no finite value. "
        "Look for a division by zero, or the root or logarithm of a negative number."
    )


def probe_at(problem: Problem, point: tuple[float, float]) -> Probe:
    boundary, outline = problem.boundary, problem.boundary.outline
    start = outline.framed(outline.centre + np.clip(point - outline.centre, -2 * outline.size, 2 * outline.size))
    # A point of a curve lies off its chords by up to the tolerance.
    reach = problem.shell + min(problem.curve_tolerance * outline.size / outline.unit, 1e-4)
    inside = enclosed(boundary.starts, boundary.ends, start[None])[0]
    segment, distance, spot = boundary.nearest(start)
    if not inside and distance > reach:
        (left, foot), (right, top) = outline.centre - outline.sides / 2, outline.centre + outline.sides / 2
        raise InputError(
            f"{place(point)} is outside the domain. Choose a point inside the outline and in none of its holes; "
            f"it spans x from {left:.9g} to {right:.9g}, and y from {foot:.9g} to {top:.9g}."
        )
    if boundary.dirichlet_count:
        shore, gap, _ = boundary.nearest(start, slice(boundary.dirichlet_count))
        if gap <= (problem.shell if inside else reach):
            rule = boundary.rules[shore]
            condition = rules(problem.loops)[rule - 1].formula if rule else formula(problem.dirichlet)
            if not math.isfinite(value := float(condition(*point, portable=True))):
                raise undefined_near(point)
            return Probe(point, start, value)
    if not inside or distance < _CLEAR_OF_A_WALL:
        along = boundary.ends[segment] - boundary.starts[segment]
        length = math.sqrt(dot(along, along))
        inset = min(8 * _CLEAR_OF_A_WALL / length, 0.5)
        share = np.clip(dot(spot - boundary.starts[segment], along) / length**2, inset, 1 - inset)
        start = boundary.starts[segment] + share * along + along[::-1] * [-1, 1] * (_CLEAR_OF_A_WALL / length)
    return Probe(point, start, None)


class Walker:
    """Holds a problem on the device, and launches walks in it."""

    def __init__(self, problem: Problem) -> None:
        self._problem, boundary = problem, problem.boundary
        nodes, *self._sizes = hierarchy.trees(boundary)
        self._tables = DeviceArray.of(nodes), DeviceArray.of(hierarchy.segment_table(boundary))
        numbers = [0.0]  # an array cannot be empty
        walls, source = problem.conditions(neumann=True), problem.local(problem.source)
        self._programs = (
            _programs(problem.conditions(neumann=False), numbers),
            _programs({rule: one for rule, one in walls.items() if one.constant != 0}, numbers),
            _programs({0: source}, numbers)[0] if source.constant != 0 else None,
        )
        self._numbers = DeviceArray.of(np.array(numbers, np.float32))
        self._work = _WORK_IN_A_WALK[boundary.mixed]
        centre = boundary.outline.centre - boundary.origin
        limits = (problem.shell, problem.screening, problem.widest, problem.cap, *problem.key)
        self._settings = (*self._sizes, boundary.outline.unit, *centre.tolist(), *limits)
        self._switches = boundary.mixed, problem.absorption > 0

    def walk(
        self,
        tier: Tier,
        starts: Starts,
        totals: tuple[DeviceArray, DeviceArray],
        stream: int,
        among: range,
        walks: range,
    ) -> Iterator[None]:
        """Sets the second totals to the first plus those walks of those starts. It yields between slices."""
        plan, slices = stars.Plan(tier, *self._programs, *self._switches), device.current().slices
        fixed = (plan, stars.tuned_shape(), *self._tables, self._numbers, *starts)
        # Every start at once keeps a card full, so a long frame is cut between its walks first.
        batch = max(next(slices(len(among) * len(walks), self._work), (0, 0))[1] // max(len(among), 1), 1)
        for done in walks[::batch]:
            more, earlier = min(batch, walks.stop - done), totals[done > walks.start]
            for first, end in slices(len(among), self._work):
                part = (stream, starts.names.size, among.start + first, among.start + end, done, more)
                stars.walks(*fixed, earlier, totals[1], *self._settings, *part)
                device.synchronise()  # or slices would queue up, and could not be dropped
                yield

    @property
    def walks_for_a_click(self) -> int:
        return 1 << 20 if device.current().is_cuda else 4096 if self._problem.boundary.mixed else 32768

    def clearances(self, starts: Starts) -> Numbers:
        distances = DeviceArray(starts.names.size)
        stars.clearances(*self._tables, starts.points, distances, *self._sizes, distances.size)
        return distances.read()

    def estimate(self, tier: Tier, probe: Probe, walks: int, error: float) -> Generator[None, None, dict[str, float]]:
        """Stops early once the standard error is below `error`."""
        heading = {"x": probe.point[0], "y": probe.point[1]}
        if probe.known is not None:
            return heading | {
                "mean": probe.known,
                "stderr": 0.0,
                "walks": walks,
                "steps": 0.0,
                "capped": 0,
                "escaped": 0,
            }
        lanes = min(walks, _PROBE_LANES)
        points = DeviceArray.of(probe.start.astype(np.float32).repeat(lanes))
        starts = Starts(points, DeviceArray.of(np.arange(lanes, dtype=np.int32)))
        totals, done, goal = (
            DeviceArray(len(stars.TOTALS) * lanes, np.float64),
            0,
            _FEWEST_FOR_AN_ERROR if error else walks,
        )
        while True:
            goal = min(goal, walks)
            while done < goal:
                turn, first = divmod(done, lanes)
                among = range(first, min(first + goal - done, lanes))
                turns = range(turn, turn + (1 if first else max((goal - done) // lanes, 1)))
                yield from self.walk(tier, starts, (totals, totals), probe.stream, among, turns)
                done += len(among) * len(turns)
            planes = totals.read().reshape(-1, lanes)
            if not np.isfinite(planes).all():
                raise undefined_near(probe.point)
            total, squares, steps, capped, escaped = (math.fsum(plane.tolist()) for plane in planes)
            stderr = math.sqrt(max(squares - total * total / done, 0) / (done * max(done - 1, 1)))
            # No spread at all may only mean that no walk has yet found a small hot spot.
            if done == walks or 0 < stderr < error:
                counts = {"walks": done, "steps": steps / done, "capped": int(capped), "escaped": int(escaped)}
                return heading | {"mean": total / done, "stderr": stderr} | counts
            goal = math.ceil(done * (1.02 * min(stderr / error, 4) ** 2 if stderr else 4))


def probed(
    problem: Problem, tier: Tier, points: Sequence[tuple[float, float]], walks: int, error: float
) -> Iterator[dict[str, float]]:
    """Every point is judged before any is walked from."""
    probes, walker = [probe_at(problem, point) for point in points], Walker(problem)

    def estimates() -> Iterator[dict[str, float] | None]:
        for probe in probes:
            yield (yield from walker.estimate(tier, probe, walks, error))

    return filter(None, estimates())


def _programs(formulas: Mapping[int, Formula], numbers: list[float]) -> tuple[stars.Program, ...]:
    """Formulas that differ only in their numbers share a program. Their numbers are added to the list."""
    programs = []
    for steps in dict.fromkeys(one.steps for one in formulas.values()):
        served = tuple(rule for rule, one in formulas.items() if one.steps == steps)
        programs.append(stars.Program(steps, len(numbers), served))
        numbers.extend(number for rule in served for number in formulas[rule].numbers)
    return tuple(programs)
