"""Weighted integrals of the solution, such as a gradient or a flux, from walks that start at random points."""

import math
import zlib
from collections.abc import Callable, Generator
from typing import NamedTuple

import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.tiers import Tier
from simloupe.kernels.wos import stars
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.wos.oracle.extremes import extremes_of
from simloupe.scenes.wos.solver.probes import FEWEST_FOR_AN_ERROR, MISSED, next_goal
from simloupe.scenes.wos.solver.walker import Starts, Walker, undefined_near

_MOST_AT_ONCE = 1 << 18  # samples
_MOST_REPEATS = 16  # walks from each point. Drawing a point costs the host more than a walk costs a card


class Samples(NamedTuple):
    """Each is `known` plus the sum of weight·u over its points, and has the integral as its mean."""

    points: Numbers  # by sample, point and axis, in the frame
    weights: Numbers  # by component, sample and point
    known: Numbers  # by component and sample


class Integrand(NamedTuple):
    """What is to be integrated, as a way of drawing samples."""

    name: str  # it picks the random numbers
    draw: Callable[[np.random.Generator, int], Samples]
    points: int  # in a sample
    most_known: float  # the size that `known` can reach


class Integral(NamedTuple):
    """An estimate, with its error and the walks that made it."""

    mean: Numbers
    stderr: Numbers  # from the samples' spread
    one_walk: float  # the most that one walk could have moved the mean
    walks: int
    capped: int
    escaped: int

    @property
    def trusted_stderr(self) -> Numbers:
        return np.asarray(np.maximum(self.stderr, self.one_walk))


def randomness(walker: Walker, name: str) -> tuple[np.random.Generator, int]:
    """The host's generator, and the stream for the device's walks."""
    stream = zlib.crc32(name.encode()) | 1
    return np.random.Generator(np.random.PCG64([walker.problem.seed, stream])), stream


def walk_totals(
    walker: Walker, tier: Tier, points: Numbers, stream: int, numbers: range
) -> Generator[None, None, Numbers]:
    """Planes of the totals of some walks from each point."""
    count = len(points)
    totals = DeviceArray(len(stars.TOTALS) * max(count, 1), np.float64)
    starts = Starts.of(points.T, np.arange(count), walker.problem)
    yield from walker.walk(tier, starts, (None, totals), stream, range(count), numbers)
    planes = totals.read().reshape(len(stars.TOTALS), -1)[:, :count]
    if not (finite := np.isfinite(planes[0])).all():
        raise undefined_near(walker.problem.boundary.outline.placed(points[finite.argmin()]))
    return planes


def integrate(
    walker: Walker, tier: Tier, integrand: Integrand, walks: int, error: float
) -> Generator[None, None, Integral]:
    """Stops early once every component's standard error is below `error`."""
    (random, stream), swing = randomness(walker, integrand.name), extremes_of(walker.problem).swing
    most = max(walks // integrand.points, 2)
    done, number, goal = 0, 0, min(FEWEST_FOR_AN_ERROR, most) if error else most
    total, variance, heaviest, lost = np.zeros(1), np.zeros(1), 0.0, np.zeros(2)
    while True:
        while done < goal:
            repeats = min(1 + done // (4 * _MOST_AT_ONCE), _MOST_REPEATS, goal - done)
            count = max(min((goal - done) // repeats, _MOST_AT_ONCE), 2)
            samples = integrand.draw(random, count)
            needed, values = samples.weights.any(axis=0), np.zeros(samples.points.shape[:2])
            planes = yield from walk_totals(
                walker, tier, samples.points[needed], stream, range(number, number + repeats)
            )
            values[needed] = planes[0] / repeats
            terms = (samples.known + (samples.weights * values).sum(axis=2)) * repeats
            if not np.isfinite(terms).all():
                raise undefined_near(walker.problem.boundary.outline.centre)
            total, variance = total + terms.sum(axis=1), variance + count * terms.var(axis=1, ddof=1)
            heaviest, lost = max(heaviest, float(np.abs(samples.weights).max())), lost + planes[3:].sum(axis=1)
            done, number = done + count * repeats, number + repeats
        stderr, jolt = np.sqrt(variance) / done, heaviest * swing + integrand.most_known
        if done >= most or max(stderr.max(), MISSED * jolt / done) < error:
            return Integral(total / done, stderr, jolt / done, done * integrand.points, *map(int, lost))
        goal = min(next_goal(done, float(stderr.max()), jolt, error), most)


def directions(random: np.random.Generator, count: int, axes: int) -> Numbers:
    ways = random.standard_normal((count, axes))
    return np.asarray(ways / np.sqrt(np.square(ways).sum(axis=1, keepdims=True)))


def sample_by_odds(random: np.random.Generator, odds: Numbers, count: int) -> tuple[Numbers, Numbers]:
    """Some indices, each as often as its odds, and one over the chance of each."""
    running = np.cumsum(odds)
    picks = np.minimum(np.searchsorted(running, random.random(count) * running[-1], "right"), len(odds) - 1)
    return picks, running[-1] / np.where(odds[picks] > 0, odds[picks], math.inf)
