"""What the equation itself demands of a picture. These take no walk, so they hold walks' maths to account too."""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial.polynomial import polyval

from simloupe.scenes.expressions import formula
from simloupe.scenes.expressions.intervals import enclosure
from simloupe.scenes.geometry.loops import place
from simloupe.scenes.oracle import Law, Numbers
from simloupe.scenes.wos.equation import BoundaryValueProblem, kept_for_the_problem
from simloupe.scenes.wos.oracle.extremes import extremes_of
from simloupe.scenes.wos.oracle.statistics import MOST_LOST, mean_and_variance
from simloupe.scenes.wos.problem import Problem

_MOST_MODES, _INNER = 24, 0.75  # modes are fitted within that share of a patch's radius
_FEWEST_PIXELS, _FEWEST_WALKS = 32, 16
_STRAY, _MISSED = 7, 21  # standard errors, and walks that met the most that one can; each has odds under 1e-9
_LONGEST_WALLS = 8
_LARGEST_TAP = 0.03  # of a cache's estimate, that one whole walk makes up
_FACTORIALS = np.cumprod([1.0, *range(1, 48)])
_TERMS = np.arange(16)


def maximum_principle(problem: BoundaryValueProblem, values: Numbers) -> list[Law]:
    """Unless a source or a flux raises it, no walk exceeds the greatest boundary value; and likewise below."""
    dirichlet, neumann, source, swing = extremes_of(problem)
    drive, values = neumann.joined(source), values[np.isfinite(values)].astype(float)
    excesses = [values - dirichlet.high] * (drive.high <= 0) + [dirichlet.low - values] * (drive.low >= 0)
    if not (excesses and dirichlet.proven and drive.proven):
        return []
    rounding = 1e-4 * (dirichlet.largest + swing)
    return [Law("the breach of the maximum principle", float(np.max(excesses, initial=0)), rounding)]


class _Patch(NamedTuple):
    """A disk inside the domain, or half of one on a straight wall, in the frame."""

    centre: Numbers
    radius: float
    along: complex  # the wall's direction, or 0
    source: Numbers  # the least and the most in it
    flux: Numbers

    @property
    def unevenness(self) -> float:
        """The most that u differs from a solution with a steady source and flux, by the maximum principle."""
        return float(self.radius * (self.radius * np.ptp(self.source) / 8 + np.ptp(self.flux) / 2))


def _inward(way: complex) -> Numbers:
    return np.array([-way.imag / abs(way), way.real / abs(way)])


@kept_for_the_problem
def _patches(problem: Problem) -> list[_Patch]:
    """The largest that were found: inside, on a plain Neumann wall, and on one with a flux. Steady ones come first."""
    boundary, outline, conditions = problem.boundary, problem.boundary.outline, problem.conditions("neumann")
    grid = (np.mgrid[-3:4, -3:4].reshape(2, -1).T / 8) * problem.shown
    ways = ((boundary.ends - boundary.starts) * (1, 1j)).sum(axis=1)
    walls = boundary.dirichlet_count + np.flatnonzero(problem.robin_bounds[boundary.dirichlet_count :] == 0)
    walls = walls[np.argsort(-np.abs(ways[walls]))[:_LONGEST_WALLS]]
    centres = [(centre, -1) for centre in grid[boundary.encloses(grid)]]
    centres += [
        (boundary.starts[at] * (1 - t) + boundary.ends[at] * t, at) for at in walls.tolist() for t in (0.25, 0.5, 0.75)
    ]
    found = []
    for centre, wall in centres:
        clear = boundary.distances(centre)[np.arange(boundary.count) != wall].min()
        clear = problem.interfaces.distances(centre).min(initial=clear) if problem.interfaces else clear
        radii = min(clear, 2 * problem.widest) / np.array([1, 2, 4])
        middle, reach = outline.placed(centre), radii[:, None] * outline.unit
        sources, fluxes = enclosure(formula(problem.source), middle - reach * (1, 1), middle + reach), np.zeros((2, 3))
        if wall >= 0:  # on the wall as the user gave it
            start, end = boundary.tips[wall] - boundary.origin
            middle = start + (end - start) * abs((centre - boundary.starts[wall]) @ (1, 1j) / ways[wall])
            reach = np.abs(end - start) * radii[:, None] / abs(ways[wall])
            fluxes = enclosure(conditions[boundary.rules[wall]], middle - reach, middle + reach)
        sources = sources / problem.conductivity_at((centre + 1e-5 * _inward(ways[wall]) * (wall >= 0))[None])
        along = ways[wall] / abs(ways[wall]) * (wall >= 0)
        for radius, source, flux in zip(radii, sources.T * outline.unit**2, fluxes.T * outline.unit, strict=True):
            if radius > 0 and np.isfinite([source, flux]).all():
                found.append(_Patch(centre, radius, along, source, flux))
    found.sort(key=lambda patch: -patch.radius * (1 if patch.unevenness else 4))
    kinds = {(bool(patch.along), bool(patch.flux.any())): patch for patch in reversed(found)}
    return list(kinds.values())


def _unfitted(values: Numbers, basis: Numbers) -> Numbers:
    """What least squares leaves, scaled to sum to at most 1 in size. BLAS would wake threads that kernels need."""
    fit = np.linalg.lstsq(np.einsum("ij,ik", basis, basis), np.einsum("ij,i", basis, values))[0]
    rest: Numbers = values - np.einsum("ij,j", basis, fit)
    return rest / float(max(np.abs(rest).sum(), 0.01 * np.abs(values).sum()))


def mean_value_laws(
    problem: Problem, points: Numbers, totals: Numbers, walks: int, lost: float, shared: bool = False
) -> list[Law]:
    """The mean value property, with a source and absorption, and by reflection at a wall.

    In a patch, u is a closed form for the source and the flux, plus modes Iₘ(kr)·cos mθ and, away from a wall,
    Iₘ(kr)·sin mθ. So what the modes leave of the pixels' own means has no part like r², or like the height over a wall.
    """
    if walks < _FEWEST_WALKS or lost > MOST_LOST:
        return []
    means, variances = mean_and_variance(totals, walks)
    laws, screening, swing = [], problem.screening, extremes_of(problem).swing
    for patch in _patches(problem):
        z = (points[0] + 1j * points[1] - complex(*patch.centre)) / (patch.along or 1)
        if len(near := np.flatnonzero(np.abs(z) < _INNER * patch.radius)) < _FEWEST_PIXELS:
            continue
        z, orders = z[near], np.arange(min(len(near) // (4 if patch.along else 8), _MOST_MODES) + 1)
        square, share = np.abs(z) ** 2, np.abs(z) / patch.radius
        series = _FACTORIALS[orders] / (_FACTORIALS[_TERMS, None] * _FACTORIALS[_TERMS[:, None] + orders])
        modes = polyval(screening * square / 4, series).T * (z[:, None] / (_INNER * patch.radius)) ** orders
        basis, part = (modes.real, z.imag) if patch.along else (np.hstack([modes.real, modes.imag[:, 1:]]), square)
        weights = _unfitted(part, basis)
        driven = -patch.source.mean() * square / 4 * polyval(screening * square / 4, _FACTORIALS[_TERMS + 1] ** -2)
        driven -= patch.flux.mean() * z.imag * polyval(screening * z.imag**2, 1 / _FACTORIALS[2 * _TERMS + 1])
        noise = _STRAY * math.sqrt(weights**2 @ variances[near]) + _MISSED * np.abs(weights).max() * swing / walks
        if shared:  # pixels then err together, and one walk of the cache reaches many
            noise = np.abs(weights) @ (_STRAY * np.sqrt(variances[near]) + _MISSED * _LARGEST_TAP * swing / walks)
        # As shares of u: the modes that were left out, walks that ended early or were lost, and float32.
        bias = np.abs(weights) @ (share ** len(orders) / (1 - share)) + (problem.shell / patch.radius) ** 1.5 * 4
        allowed = noise + patch.unevenness + (bias + 4 * lost + 1e-5) * (swing + np.abs(means).max())
        where = f"{'at the wall' if patch.along else 'round'} {place(problem.boundary.outline.placed(patch.centre))}"
        laws.append(
            Law(f"the breach of the mean value property {where}", abs(weights @ (means[near] - driven)), allowed)
        )
    return laws
