"""A problem on the device, and walks from any points in it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from simloupe.kernels import device
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.threads import LaunchShape, shape_for
from simloupe.kernels.tiers import EXACT, Tier
from simloupe.kernels.wos import stars
from simloupe.kernels.wos.equation import Program, Terms
from simloupe.scenes.errors import InputError
from simloupe.scenes.expressions import Formula
from simloupe.scenes.expressions.tree import Step
from simloupe.scenes.geometry.loops import place
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.wos.problem import Problem
from simloupe.scenes.wos.solver.hierarchy import geometry_of

_WORK_IN_A_WALK = {False: 3000, True: 40_000}  # by whether there are walls to bounce off


def on_device(values: Numbers, dtype: type = np.float32) -> DeviceArray:
    """An array cannot be empty, but a thin domain may hold no pixel's centre."""
    return DeviceArray.of(values.astype(dtype, copy=False)) if values.size else DeviceArray(1, dtype)


class Starts(NamedTuple):
    """The points that walks start from, on the device."""

    points: DeviceArray  # all x, then all y
    names: DeviceArray  # which pick their random numbers

    @classmethod
    def of(cls, points: Numbers, names: Cells) -> "Starts":
        return cls(on_device(points), on_device(names, np.int32))


def undefined_near(point: Numbers | tuple[float, float]) -> InputError:
    return InputError(
        f"Walks from {place(point)} met a condition or a source that has no finite value. "
        "Look for a division by zero, or the root or logarithm of a negative number."
    )


class Walker:
    """Holds a problem on the device, and launches walks in it."""

    def __init__(self, problem: Problem) -> None:
        self.problem, boundary = problem, problem.boundary
        self._geometry, numbers = geometry_of(boundary), list[float]()
        dirichlet = _programs(problem.conditions(neumann=False), numbers)
        neumann, source = (
            _programs({rule: one for rule, one in formulas.items() if one.constant != 0}, numbers)
            for formulas in (problem.conditions(neumann=True), {0: problem.local(problem.source)})
        )
        self._terms = dirichlet, neumann, source, boundary.mixed, problem.absorption > 0
        centre = [*(boundary.outline.centre - boundary.origin).tolist(), 0.0]
        self._constants = (
            on_device(np.array(numbers)),
            {"unit": boundary.outline.unit, "centre": centre, "screening": problem.screening},
            {"shell": problem.shell, "widest": problem.widest, "cap": problem.cap},
        )

    def walk(
        self, tier: Tier, starts: Starts, totals: Sequence[DeviceArray], stream: int, among: range, numbers: range
    ) -> Iterator[None]:
        """Sets the second totals to the first plus those walks of those starts. It yields between slices."""
        shape, slices = shape_for(cuda=LaunchShape(1, 64), cpu=LaunchShape(1, 32)), device.current().slices
        terms, work = Terms(tier, *self._terms), _WORK_IN_A_WALK[self.problem.boundary.mixed]
        fixed = (*self._geometry, terms, *self._constants, shape, *starts)
        draws = {"stride": starts.names.size, "stream": stream, "key": self.problem.key}
        # Every start at once keeps a card full, so a long frame is cut between its walks first.
        together = max(next(slices(len(among) * len(numbers), work), (0, 0))[1] // max(len(among), 1), 1)
        for done in numbers[::together]:
            for first, end in slices(len(among), work):
                batch = {"first": among.start + first, "end": among.start + end, "done": done}
                batch["more"] = min(together, numbers.stop - done)
                EXACT.launch(stars.walks, *fixed, totals[done > numbers.start], totals[1], batch | draws)
                device.synchronise()  # or slices would queue up, and could not be dropped
                yield

    def clearances(self, points: Numbers) -> Numbers:
        """Rows of each point's distance from the Dirichlet boundary, and from the walls."""
        count = points.shape[1]
        distances = DeviceArray(max(2 * count, 1))
        EXACT.launch(stars.clearances, *self._geometry, on_device(points), distances, count)
        return distances.read(2 * count).reshape(2, count)


def _programs(formulas: Mapping[int, Formula], numbers: list[float]) -> tuple[Program, ...]:
    """Formulas that differ only in their numbers share a program. Their numbers are added to the list."""
    firsts: dict[tuple[Step, ...], list[tuple[int, int]]] = {}
    for rule, one in formulas.items():
        firsts.setdefault(one.steps, []).append((rule, len(numbers)))
        numbers.extend(one.numbers)
    return tuple(Program(steps, tuple(served)) for steps, served in firsts.items())
