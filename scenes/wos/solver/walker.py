"""A problem on the device, and walks from any points in it."""

import pkgutil
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.pacing import Slicer
from simloupe.kernels.threads import LaunchShape, shape_for
from simloupe.kernels.tiers import EXACT, Tier
from simloupe.kernels.wos import stars
from simloupe.kernels.wos.equation import Program, Terms
from simloupe.scenes.errors import InputError
from simloupe.scenes.expressions import Formula
from simloupe.scenes.expressions.intervals import enclosure
from simloupe.scenes.expressions.tree import Step
from simloupe.scenes.geometry.loops import place
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.wos.equation import BoundaryValueProblem
from simloupe.scenes.wos.solver.segments import geometry_of
from simloupe.scenes.wos.spots import spots_of

_WORK_IN_A_WALK = {False: 3000, True: 40_000}  # by whether there are walls to bounce off
_WORK_IN_LAYERS = 400_000
_SHORTER = 8  # times, is a walk that ends at a cache
_NO_LATTICE = {"corner": (0, 0), "half": (0, 0)} | dict.fromkeys(
    ("spacing", "columns", "narrowest", "widest", "stride", "first", "count"), 0
)
_NO_TREE = dict.fromkeys(("first_node", "nodes", "first", "count"), 0)
_SPARE = 1e-4  # round a box, for rounding


def on_device(values: Numbers, dtype: type = np.float32) -> DeviceArray:
    """An array cannot be empty, but a thin domain may hold no pixel's centre."""
    return DeviceArray.of(values.astype(dtype, copy=False)) if values.size else DeviceArray(1, dtype)


class Starts(NamedTuple):
    """The points that walks start from, on the device."""

    points: DeviceArray  # all x, then all y, and so on; and then any conductivities
    names: DeviceArray  # which pick their random numbers
    turn: int = 2**31 - 1  # so many take walks of the same numbers

    @classmethod
    def of(cls, points: Numbers, names: Cells, problem: BoundaryValueProblem | None = None) -> "Starts":
        if problem and (interfaces := problem.interfaces):
            points = np.vstack([points, interfaces.conductivity_at(points.T)])
        return cls(on_device(points), on_device(names, np.int32))


class CacheLookup(NamedTuple):
    """A cache at which walks may end, as the kernel takes it."""

    lattice: Mapping[str, Any]
    numbers: DeviceArray
    estimates: DeviceArray


def undefined_near(point: Numbers | Sequence[float]) -> InputError:
    return InputError(
        f"Walks from {place(point)} met a condition or a source that has no finite value. "
        "Look for a division by zero, or the root or logarithm of a negative number."
    )


class Walker:
    """Holds a problem on the device, and launches walks in it."""

    def __init__(self, problem: BoundaryValueProblem) -> None:
        self.problem, boundary, numbers = problem, problem.boundary, list[float]()
        self._geometry = pkgutil.resolve_name(problem.geometry)(boundary, problem.robin_bounds)
        dirichlet, fluxes = _programs(problem.conditions("dirichlet"), numbers), _nonzero(problem.conditions("neumann"))
        neumann, robin, source = (
            _programs(formulas, numbers)
            for formulas in (fluxes, problem.conditions("robin"), _nonzero({0: problem.local(problem.source)}))
        )
        spots, screened = spots_of(problem), problem.absorption > 0
        self._terms = dirichlet, neumann, robin, source, boundary.mixed, screened, problem.exterior, len(spots) > 0
        coefficients = {
            "unit": boundary.outline.unit,
            "centre": _in_space(boundary.outline.centre - boundary.origin),
            "screening": problem.screening,
            "robin": float(problem.robin_bounds.max()),
            **dict(zip(("fluxed_low", "fluxed_high"), map(_in_space, _box_round(problem, fluxes)), strict=True)),
            "first_spot": len(numbers),
            "spots": len(spots),
        }
        limits = {name: getattr(problem, name) for name in ("shell", "widest", "cap", "hop", "horizon")}
        numbers += spots.ravel().tolist()
        layers = {"first_side": len(numbers), "turn": problem.turn, "reach": problem.turning_reach}
        self._layers: tuple[Any, ...] = DeviceArray(1), DeviceArray(1), _NO_TREE
        if interfaces := problem.interfaces:
            self._layers = geometry_of(interfaces, np.zeros(interfaces.count))[1:4]
            numbers += interfaces.sides.ravel().tolist()
        self._constants = on_device(np.array(numbers)), coefficients, limits, layers, *self._layers
        self._layered = interfaces is not None
        self._work = _WORK_IN_A_WALK[boundary.mixed] + _WORK_IN_LAYERS * self._layered
        self._slicer = Slicer()
        self._unread = CacheLookup(_NO_LATTICE, DeviceArray(1, np.int32), DeviceArray(1, np.float64))

    def walk(
        self,
        tier: Tier,
        starts: Starts,
        totals: Sequence[DeviceArray | None],
        stream: int,
        among: range,
        numbers: range,
        reading: CacheLookup | None = None,
    ) -> Iterator[None]:
        """Sets the second totals to the first, if any, plus those walks of those starts. It yields between slices."""
        shape = shape_for(cuda=LaunchShape(1, 64), cpu=LaunchShape(1, 32))
        terms, work = Terms(tier, *self._terms, self._layered, reading is not None), self._work
        fixed = (*self._geometry, terms, *self._constants, *(reading or self._unread), shape, *starts[:2])
        draws = {"stride": starts.names.size, "turn": starts.turn, "stream": stream, "key": self.problem.key}
        work //= _SHORTER if reading and reading.lattice["widest"] else 1

        def launch(done: int, more: int, first: int, end: int) -> None:
            earlier = totals[done > numbers.start]
            batch = {"first": among.start + first, "end": among.start + end, "done": done, "more": more}
            batch["adding"] = int(earlier is not None)
            EXACT.launch(stars.walks, *fixed, earlier or totals[1], totals[1], batch | draws)

        done = numbers.start
        while done < numbers.stop:  # Every start at once keeps a card full, so a long frame is cut between walks first.
            more = min(self._slicer.repeats(len(among), work), numbers.stop - done)
            yield from self._slicer.run(partial(launch, done, more), len(among), work * more)
            done += more

    def clearances(self, points: Numbers) -> Numbers:
        """Each point's distance from the boundary and from interfaces."""
        count, found = points.shape[1], []
        distances, kind = DeviceArray(max(2 * count, 1)), self._geometry[0]
        for geometry in [self._geometry, *[(kind, *self._layers, self._layers[-1])] * self._layered]:
            EXACT.launch(stars.clearances, *geometry, on_device(points), distances, count)
            found.append(distances.read(2 * count).reshape(2, count))
        return np.asarray(np.min(found, axis=(0, 1)))


def _nonzero(formulas: Mapping[int, Formula]) -> dict[int, Formula]:
    return {rule: one for rule, one in formulas.items() if one.constant != 0}


def _in_space(point: Numbers) -> list[float]:
    return [*point.tolist(), 0.0][:3]


def _box_round(problem: BoundaryValueProblem, fluxes: Mapping[int, Formula]) -> tuple[Numbers, Numbers]:
    """The plain Neumann walls on which a flux may not be zero."""
    boundary, spare = problem.boundary, _SPARE * problem.boundary.outline.size
    fluxed = np.zeros(boundary.count, bool)
    for rule, one in fluxes.items():
        corners = boundary.tips[served := boundary.served(rule, walls=True)] - boundary.origin
        fluxed[served] = enclosure(one, corners.min(axis=1) - spare, corners.max(axis=1) + spare).any(axis=0)
    corners = boundary.outline.framed(boundary.tips[fluxed & (problem.robin_bounds == 0)])
    return corners.min(axis=(0, 1), initial=1e9) - _SPARE, corners.max(axis=(0, 1), initial=-1e9) + _SPARE


def _programs(formulas: Mapping[int, Formula], numbers: list[float]) -> tuple[Program, ...]:
    """Formulas that differ only in their numbers share a program. Their numbers are added to the list."""
    firsts: dict[tuple[Step, ...], list[tuple[int, int]]] = {}
    for rule, one in formulas.items():
        firsts.setdefault(one.steps, []).append((rule, len(numbers)))
        numbers.extend(one.numbers)
    return tuple(Program(steps, tuple(served)) for steps, served in firsts.items())
