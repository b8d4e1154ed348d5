"""What `probe` and the window's tools ask of a problem: points, lines and fluxes."""

import math
from abc import abstractmethod
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from simloupe.kernels.tiers import Tier
from simloupe.scenes.errors import InputError
from simloupe.scenes.wos.oracle.balance import flux_balance
from simloupe.scenes.wos.solver.gradients import gradient, sphere_round, too_near
from simloupe.scenes.wos.solver.probes import OutsideError, Probe, check_axes, estimate_at, probe_at
from simloupe.scenes.wos.solver.walker import Walker

ALL = "all"
Line = dict[str, Any]


def _at_points(
    walker: Walker, tier: Tier, probes: Iterable[tuple[Line, Probe, float]], walks: int, error: float
) -> Iterator[Line | None]:
    for head, probe, radius in probes:
        line = head | (yield from estimate_at(walker, tier, probe, walks, error))
        yield line | ((yield from gradient(walker, tier, probe, radius, walks, error)) if radius else {})


def along_line(
    walker: Walker, tier: Tier, corners: Sequence[Sequence[float]], count: int, walks: int, error: float, slopes: bool
) -> Iterator[Line | None]:
    """Evenly spaced points of a polyline, but for those outside the domain. None marks a pause."""
    for corner in corners:
        check_axes(walker.problem, corner)
    reached = np.cumsum([0.0, *map(math.dist, corners, corners[1:])])
    if not 0 < reached[-1] < math.inf:
        raise InputError("A line needs two different points or more.")
    probes = []
    for distance in np.linspace(0, reached[-1], count).tolist():
        point = [float(f"{np.interp(distance, reached, axis):.15g}") for axis in np.transpose(corners)]
        with suppress(OutsideError):
            probe = probe_at(walker.problem, point)
            probes.append(({"distance": distance}, probe, sphere_round(walker, probe) if slopes else 0.0))
    if not probes:
        raise InputError("No point of the line is in the domain. Draw it across the domain, or give it more points.")
    return _at_points(walker, tier, probes, walks, error)


def _flux_rows(walker: Walker, tier: Tier, walks: int, error: float, finest: bool = True) -> Iterator[Line | None]:
    """Each loop's flux, and then what they should sum to, if that can be known. None marks a pause."""
    from simloupe.scenes.wos.solver.fluxes import expected_total, flux

    for loop in range(len(walker.problem.boundary.parts)):
        yield (yield from flux(walker, tier, str(loop + 1), walks, error, finest))
    yield (yield from expected_total(walker, tier, walks, error))


def balance_rows(walker: Walker, tier: Tier, walks: int) -> list[Line]:
    """For a frame's law of balance. Loops that touch have no flux of their own, and are taken as one."""
    from simloupe.scenes.wos.solver.fluxes import expected_total, whole_flux

    rows, each = [], walks // len(walker.problem.boundary.parts)

    def as_one() -> Iterator[Line | None]:
        yield {"loop": ALL} | (yield from whole_flux(walker, tier, walks))
        yield (yield from expected_total(walker, tier, each, 0.0))

    for row in filter(None, _flux_rows(walker, tier, each, 0.0, finest=False)):
        if "blurred" in row:
            return list(filter(None, as_one()))
        rows.append(row)
    return rows


def flux_table(walker: Walker, tier: Tier, walks: int, error: float) -> Iterator[Line | None]:
    """Each loop's flux, and then their sum, with its verdict."""
    rows = []
    for row in _flux_rows(walker, tier, walks, error):
        rows += [row] if row else []
        yield row if row and "loop" in row else None
    total = {"loop": ALL, "flux": math.fsum(row["flux"] for row in rows if "loop" in row)}
    total["stderr"] = math.sqrt(math.fsum(row["stderr"] ** 2 for row in rows if "loop" in row))
    for law in flux_balance(rows, walker.problem.epsilon):
        total |= {"expected": rows[-1]["flux"], "expected_stderr": rows[-1]["stderr"]}
        total |= {"imbalance": law.value, "allowed": law.limit, "balanced": law.holds}
    yield total


def collect_lines(lines: Iterator[Line | None]) -> Generator[None, None, list[Line]]:
    found = []
    for line in lines:
        found += [line] if line else []
        yield
    return found


class Surveyor:
    """Makes a simulation `Probeable` and `Surveyable`. Every request is judged before any walk is taken."""

    tier: Tier

    @property
    @abstractmethod
    def walker(self) -> Walker: ...

    def probe(self, points: Sequence[tuple[float, ...]], walks: int, error: float) -> Iterator[Line]:
        return self.survey(points, walks, error, False, 0)

    def survey(
        self, points: Sequence[tuple[float, ...]], walks: int, error: float, gradients: bool, line: int
    ) -> Iterator[Line]:
        walker, probes = self.walker, list[tuple[Line, Probe, float]]()
        if line:
            return filter(None, along_line(walker, self.tier, points, line, walks, error, gradients))
        for probe in [probe_at(walker.problem, point) for point in points]:
            probes.append(({}, probe, sphere_round(walker, probe) if gradients else 0.0))
            if gradients and not probes[-1][2]:
                raise too_near(walker, probe)
        return filter(None, _at_points(walker, self.tier, probes, walks, error))

    def fluxes(self, parts: Sequence[str], walks: int, error: float) -> Iterator[Line]:
        from simloupe.scenes.wos.solver.fluxes import flux, part_named

        walker = self.walker
        for name in set(parts) - {ALL}:
            part_named(walker.problem, name)

        def lines() -> Iterator[Line | None]:
            for name in parts:
                if name == ALL:
                    yield from flux_table(walker, self.tier, walks, error)
                else:
                    yield (yield from flux(walker, self.tier, name, walks, error))

        return filter(None, lines())
