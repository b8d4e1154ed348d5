"""∮ conductivity·∂u/∂n over part of the boundary, with n out of the domain.

A difference quotient would be biased, and worst at corners. So for a cutoff φ that is 1 on the part's Dirichlet
primitives and 0 on the others, Green's identity gives the flux from values of u alone:

    ∫ (absorption·φ − Δφ)·u − φ·source  +  ∮ u·∂φ/∂n  +  ∮ over walls of (χ − φ)·(neumann − robin·u)

where χ is 1 on the part. Any constant may be taken from u throughout, and a typical value lessens the noise.
With regions the identity is summed over them, so an interface adds its jump in conductivity times u·∂φ/∂n.
"""

from collections.abc import Generator, Mapping
from typing import Any

import numpy as np

from simloupe.kernels.tiers import Tier
from simloupe.scenes.errors import InputError, PlacedError
from simloupe.scenes.expressions import Formula
from simloupe.scenes.expressions.intervals import enclosure
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.wos.equation import BoundaryValueProblem
from simloupe.scenes.wos.oracle.extremes import extremes_of
from simloupe.scenes.wos.solver.cutoffs import Cutoff, coarsest_grid, cut_up, cutoff_round, uniform_cutoff
from simloupe.scenes.wos.solver.integrals import Integrand, Samples, integrate, randomness, sample_by_odds, walk_totals
from simloupe.scenes.wos.solver.parts import Part
from simloupe.scenes.wos.solver.probes import CLEAR_OF_A_WALL, error_warnings
from simloupe.scenes.wos.solver.walker import Walker
from simloupe.scenes.wos.spots import spots_of

_PILOT = 256  # walks that find a typical value


def part_named(problem: BoundaryValueProblem, name: str) -> Part:
    boundary, loops = problem.boundary, len(problem.boundary.parts)
    if name.strip().isdecimal():
        if not (len(name) < 10 and 1 <= int(name) <= loops):
            raise InputError(f"There is no loop {name}: they run from 1 to {loops}.")
        return Part(boundary, int(name) - 1)
    try:
        part = Part(boundary, where=(where := problem.formula(name)))
    except PlacedError as error:
        raise InputError(f"{name} is no loop's number, and no formula such as x == 1. {error.reason}") from None
    grid = coarsest_grid(boundary)
    if where.constant is not None or not part.holds(grid.pieces.mean(axis=1), grid.owners).any():
        raise InputError(
            f"{name} picks no part of the boundary, or one that is too small. "
            "Give a loop's number, or a formula such as x == 1."
        )
    return part


class _Terms:
    """Draws the identity's terms. Lengths are in the frame until the end."""

    def __init__(self, problem: BoundaryValueProblem, part: Part, cutoff: Cutoff) -> None:
        self._problem, self._cutoff, self.typical = problem, cutoff, 0.0
        boundary, grid, axes = problem.boundary, cutoff.grid, len(problem.variables)
        self._unit, self._scale = boundary.outline.unit, boundary.outline.unit ** (axes - 2)
        self._part, self._wall = part, grid.owners >= boundary.dirichlet_count
        sizes = np.sqrt(np.square(boundary.areas).sum(axis=1))
        self._normals = boundary.areas / np.maximum(sizes, 1e-300)[:, None]
        spans = grid.pieces[:, 1:] - grid.pieces[:, :1]
        spans = spans[:, 0] if axes == 2 else np.cross(spans[:, 0], spans[:, 1]) / 2
        self._sizes = np.sqrt(np.square(spans).sum(axis=1))
        low, high, slope, bends = cutoff.bounds
        volumes = (bends + problem.screening * high) * grid.side**axes
        self._cells = np.argwhere(volumes)
        inside = boundary.encloses(grid.corner + (self._cells + 0.5) * grid.side)
        self._cells = self._cells[inside | grid.touched_by(np.arange(len(grid.owners)))[tuple(self._cells.T)]]
        # A piece reaches the cells next to those of its ends at most.
        ends = [tuple(grid.cells_of(grid.pieces[:, at]).T) for at in range(axes)]
        steepest = np.max([slope[at] for at in ends], axis=0)
        surely, maybe = part.covers(grid.pieces, grid.owners)
        exposed = np.max([np.maximum(maybe * (1 - low[at]), ~surely * high[at]) for at in ends], axis=0) * self._wall
        surfaces = (steepest + exposed * problem.robin_bounds[grid.owners]) * self._sizes
        inward = grid.pieces.mean(axis=1) - 4 * CLEAR_OF_A_WALL * self._normals[grid.owners]
        self._conductivities = problem.conductivity_at(inward)  # a guess, for the odds alone
        volumes = volumes[tuple(self._cells.T)] * problem.conductivity_at(grid.corner + (self._cells + 0.5) * grid.side)
        self._seams, self._jumps = grid.pieces[:0], np.zeros((0, axes))  # of interfaces: pieces, and jump·normal·length
        if interfaces := problem.interfaces:
            self._seams, owners = cut_up(interfaces, grid.side)
            jumps = -np.diff(interfaces.sides.reshape(-1, 2)[interfaces.rules[owners]])
            self._jumps = jumps * (self._seams[:, 1] - self._seams[:, 0])[:, ::-1] * (1, -1)
        seams = np.abs(self._jumps).sum(axis=1) * slope[tuple(grid.cells_of(self._seams).T)].max(axis=0, initial=0)
        self._odds = np.concatenate([volumes, surfaces * self._conductivities, seams])
        self._given = exposed * self._sizes * self._unit * self._most_flux() * self._conductivities
        self._robins = exposed * self._sizes * self._conductivities * problem.robin_bounds[grid.owners]
        reach = np.full(axes, problem.horizon) if problem.exterior else boundary.outline.sides / self._unit / 2
        reach = np.maximum(reach, -grid.corner) if problem.exterior else reach
        self._boxes = (
            np.concatenate([[[-reach, 2 * reach]], spots_of(problem)]) if high.any() else np.zeros((0, 2, axes))
        )

    def _most_flux(self) -> Numbers:
        boundary, grid = self._problem.boundary, self._cutoff.grid
        most, spare = np.zeros(len(grid.owners)), 2.0**-20 * boundary.outline.size
        for rule, one in self._problem.conditions("neumann").items():
            served = self._wall & (boundary.rules[grid.owners] == rule)
            corners = boundary.outline.placed(grid.pieces[served]) - boundary.origin
            most[served] = np.abs(enclosure(one, corners.min(axis=1) - spare, corners.max(axis=1) + spare)).max(axis=0)
        return np.where(np.isfinite(most), most, max(extremes_of(self._problem).neumann.largest, 1e-300))

    @property
    def most_known(self) -> float:
        problem = self._problem
        steady = problem.formula(problem.source).constant is not None or len(self._boxes) != 1
        sourced = 0.0 if steady else extremes_of(problem).source.largest * self._boxes[0, 1].prod() * self._unit**2
        return float(self._given.sum() + sourced) * self._scale

    def _on_pieces(self, random: np.random.Generator, pieces: Cells) -> tuple[Numbers, Cells]:
        corners = self._cutoff.grid.pieces[pieces]
        cuts = np.sort(random.random((len(pieces), corners.shape[1] - 1)), axis=1)
        points = corners[:, 0] + (np.diff(cuts, append=1)[..., None] * (corners[:, 1:] - corners[:, :1])).sum(axis=1)
        return points, self._cutoff.grid.owners[pieces]

    def _condition(self, formulas: Mapping[int, Formula], points: Numbers, owners: Cells) -> Numbers:
        """In the frame."""
        boundary, values = self._problem.boundary, np.zeros(len(points))
        places = boundary.on_tips(points, owners) - boundary.origin
        for rule, one in formulas.items():
            served = (boundary.rules[owners] == rule) & (owners >= boundary.dirichlet_count)
            values[served] = one(*places[served].T, portable=True)
        return values * self._unit

    def walked(self, random: np.random.Generator, count: int) -> tuple[Numbers, Numbers]:
        """Points to walk from, and their weights."""
        problem, grid, axes = self._problem, self._cutoff.grid, len(self._problem.variables)
        points, weights = np.zeros((count, axes)), np.zeros(count)
        if self._odds.any():
            picks, rarities = sample_by_odds(random, self._odds, count)
            within, seam = picks < len(self._cells), picks >= len(self._cells) + len(grid.owners)
            outer = ~within & ~seam
            pieces = picks[outer] - len(self._cells)
            places = grid.corner + (self._cells[picks[within]] + random.random((within.sum(), axes))) * grid.side
            value, _, laplacian = self._cutoff(places)
            density = (problem.screening * value - laplacian) * problem.boundary.encloses(places)
            points[within], weights[within] = places, density * grid.side**axes
            places, owners = self._on_pieces(random, pieces)
            value, slope, _ = self._cutoff(places)
            lost = (self._part.holds(places, owners) - value) * self._condition(
                problem.conditions("robin"), places, owners
            )
            weights[outer] = ((slope * self._normals[owners]).sum(axis=1) - lost) * self._sizes[pieces]
            points[outer] = problem.boundary.just_inside(owners, places, CLEAR_OF_A_WALL)
            weights *= problem.conductivity_at(points)
            if seam.any():
                pieces, shares = picks[seam] - len(self._cells) - len(grid.owners), random.random((seam.sum(), 1))
                points[seam] = self._seams[pieces, 0] * (1 - shares) + self._seams[pieces, 1] * shares
                weights[seam] = (self._cutoff(points[seam])[1] * self._jumps[pieces]).sum(axis=1)
            weights *= rarities * self._scale
        return points, weights

    def _known(self, random: np.random.Generator, count: int) -> Numbers:
        problem, known = self._problem, np.zeros(count)
        if (odds := self._given + abs(self.typical) * self._robins).any():
            pieces, rarities = sample_by_odds(random, odds, count)
            places, owners = self._on_pieces(random, pieces)
            flux, robin = (self._condition(problem.conditions(kind), places, owners) for kind in ("neumann", "robin"))
            exposed = (self._part.holds(places, owners) - self._cutoff(places)[0]) * self._sizes[pieces]
            if problem.interfaces:
                exposed *= problem.conductivity_at(problem.boundary.just_inside(owners, places, CLEAR_OF_A_WALL))
            known += exposed * (flux - robin * self.typical) * rarities
        source = problem.formula(problem.source)
        for number, (low, sides) in enumerate(self._boxes if source.constant != 0 or problem.absorption else ()):
            places = low + random.random((count, len(low))) * sides
            counted = problem.boundary.encloses(places)
            for other, its_sides in self._boxes[1:] if number == 0 else ():
                counted &= ~((places >= other) & (places < other + its_sides)).all(axis=1)
            supply = source(*problem.boundary.outline.placed(places[counted]).T, portable=True) * self._unit**2
            supply -= problem.screening * self.typical
            known[counted] -= supply * self._cutoff(places[counted])[0] * sides.prod()
        return known * self._scale

    def draw(self, random: np.random.Generator, count: int) -> Samples:
        points, weights = self.walked(random, count)
        known = self._known(random, count) - weights * self.typical
        return Samples(points[:, None], weights[None, :, None], known[None])


def _estimated(
    walker: Walker, tier: Tier, name: str, terms: _Terms, walks: int, error: float
) -> Generator[None, None, dict[str, Any]]:
    random, stream = randomness(walker, f"pilot {name}")
    points, weights = terms.walked(random, _PILOT)
    if weights.any():
        planes = yield from walk_totals(walker, tier, points[weights != 0], stream, range(1))
        terms.typical = float(np.average(planes[0], weights=np.square(weights[weights != 0])))
    found = yield from integrate(walker, tier, Integrand(f"flux {name}", terms.draw, 1, terms.most_known), walks, error)
    line = {"flux": float(found.mean[0]), "stderr": float(found.trusted_stderr[0])}
    line |= {"walks": found.walks, "capped": found.capped, "escaped": found.escaped}
    return line | error_warnings(
        float(found.stderr[0]), found.one_walk * bool(weights.any()), found.capped + found.escaped
    )


def flux(
    walker: Walker, tier: Tier, name: str, walks: int, error: float, finest: bool = True
) -> Generator[None, None, dict[str, Any]]:
    problem, part = walker.problem, part_named(walker.problem, name)
    cutoff = cutoff_round(part, problem.interfaces, finest)
    line = yield from _estimated(walker, tier, name.strip(), _Terms(problem, part, cutoff), walks, error)
    if cutoff.blurred:
        width = 3 * cutoff.grid.side * problem.boundary.outline.unit
        line["blurred"] = width
        line["warning"] = (
            f"This part meets other Dirichlet boundary, and shares the flux within {width:.2g} of where they meet. "
            f"If u jumps there, the true flux is infinite. {line.get('warning', '')}"
        ).strip()
    return ({"loop": int(name)} if name.strip().isdecimal() else {"where": name}) | line


def whole_flux(walker: Walker, tier: Tier, walks: int) -> Generator[None, None, dict[str, Any]]:
    """From one collar round all of the boundary, which no other part can touch."""
    problem, part = walker.problem, Part(walker.problem.boundary)
    terms = _Terms(problem, part, cutoff_round(part, problem.interfaces, finest=False))
    return (yield from _estimated(walker, tier, "whole", terms, walks, 0.0))


def expected_total(
    walker: Walker, tier: Tier, walks: int, error: float
) -> Generator[None, None, dict[str, Any] | None]:
    """∫ absorption·u − source, which all the fluxes must sum to; or None, if some may go to infinity."""
    problem, boundary = walker.problem, walker.problem.boundary
    if problem.open_space or (problem.exterior and problem.absorption):
        return None
    terms = _Terms(problem, Part(boundary), uniform_cutoff(boundary, 1.0))
    return (yield from _estimated(walker, tier, "demand", terms, walks, error))
