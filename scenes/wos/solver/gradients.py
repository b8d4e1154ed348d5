"""The gradient at a point, from the first moment of u over the largest sphere round it."""

import math
from collections.abc import Generator
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyval

from simloupe.kernels.tiers import Tier
from simloupe.scenes.errors import InputError
from simloupe.scenes.geometry.loops import place
from simloupe.scenes.wos.oracle.extremes import extremes_of
from simloupe.scenes.wos.solver.integrals import Integrand, Samples, directions, integrate
from simloupe.scenes.wos.solver.probes import Probe, error_warnings
from simloupe.scenes.wos.solver.walker import Walker
from simloupe.scenes.wos.spots import spots_of

_NEAREST = 20  # shells from the boundary. Nearer, the shell's bias would be a large share of what u changes by


def sphere_round(walker: Walker, probe: Probe) -> float:
    """Its radius, or 0 if there is no room. It keeps clear of a small source, which few of its samples would find."""
    problem = walker.problem
    radius = min(0.999 * float(walker.clearances(probe.start[:, None])[0]), problem.widest)
    if probe.known is not None or radius < _NEAREST * problem.shell:
        return 0.0
    for low, sides in spots_of(problem).astype(float):
        gaps = np.maximum(np.maximum(low - probe.start, probe.start - low - sides), 0)
        radius = min(radius, max(math.sqrt(math.fsum(gaps * gaps)), sides.max()))
    return radius


def too_near(walker: Walker, probe: Probe) -> InputError:
    least = _NEAREST * walker.problem.shell * walker.problem.boundary.outline.unit
    return InputError(
        f"{place(probe.point)} is too near the boundary or an interface for a gradient. "
        f"Choose a point at least {least:.3g} from it, or use --flux."
    )


def gradient(
    walker: Walker, tier: Tier, probe: Probe, radius: float, walks: int, error: float
) -> Generator[None, None, dict[str, Any]]:
    """Walks start in opposite pairs, so that u's own value cancels."""
    problem, outline, axes = walker.problem, walker.problem.boundary.outline, len(probe.start)
    source, length = problem.formula(problem.source), radius * outline.unit
    conductivity = float(problem.conductivity_at(probe.start[None])[0])
    # Under absorption, u's part that is linear at the centre grows as r times this series in r².
    growth = np.cumprod([1.0, *(problem.screening * radius**2 / (2 * k * (axes + 2 * k)) for k in range(1, 12))])

    def draw(random: np.random.Generator, count: int) -> Samples:
        ways, sides = directions(random, count, axes), np.array([1.0, -1.0])
        outer = random.random(count)
        inner, pairs = outer * random.random((axes + 1, count)).max(axis=0), ways[:, None] * sides[:, None]
        found = source(*outline.placed(probe.start + radius * inner[:, None, None] * pairs).T, portable=True)
        sourced = (found[0] - found[1]) / conductivity * polyval(inner**2, growth) / polyval(outer**2, growth) ** 2
        weights = ways.T[..., None] * sides * (axes / (2 * length * math.fsum(growth)))
        return Samples(probe.start + radius * pairs, weights, ways.T * sourced * (length * axes / (2 * axes + 2)))

    span = extremes_of(problem).source
    most = 0.0 if len(spots_of(problem)) else length * (span.high - span.low) / (2 * conductivity)
    found = yield from integrate(walker, tier, Integrand(f"gradient {probe.stream}", draw, 2, most), walks, error)
    said = error_warnings(float(found.stderr.max()), found.one_walk, found.capped + found.escaped)
    line = {"gradient": found.mean.tolist(), "gradient_stderr": found.trusted_stderr.tolist()}
    return line | {f"gradient_{key}": value for key, value in said.items()}
