"""Walks that end at a walk cache, in NumPy, and the law that the cache's own walks are right."""

import numpy as np

from simloupe.scenes.oracle import Law, Numbers
from simloupe.scenes.portable import uniform
from simloupe.scenes.wos.lattice import NARROWEST, PASSES, STRIDE, WIDEST, lattice_of, stream_of
from simloupe.scenes.wos.oracle.paths import READING, STEP, Stars, Walkers
from simloupe.scenes.wos.oracle.walks import ReferenceWalker

_TAKEN_AGAIN = 24  # of a frame's whole walks, and of its last pass


class ReferenceReader:
    """Ends walks at a cache. `estimates` has a row for each walk number from `first`."""

    def __init__(self, walker: ReferenceWalker, estimates: Numbers, first: int) -> None:
        self._walker, self._estimates, self._first, lattice = walker, estimates, first, lattice_of(walker.problem)
        self._numbers, self._spacing = lattice.numbers, np.float32(lattice.spacing)
        self._corner, self._half = (part.astype(np.float32)[:, None] for part in (lattice.corner, lattice.half))

    def __call__(self, going: Walkers, limit: Numbers, free: Numbers) -> tuple[Numbers, Stars, Numbers]:
        walker, margin = self._walker, (self._half - np.abs(going.points)).min(axis=0)
        reach = np.minimum(np.minimum(limit, WIDEST * self._spacing), margin) * (free & ~going.normals.any(axis=0))
        near = reach >= NARROWEST * self._spacing
        reach[near] = np.minimum(reach[near], walker.walls.closest(going.points[:, near])[0])
        done = reach >= NARROWEST * self._spacing
        at, reach = going[done], reach[done]
        (mean, sourced), paid = self._mean(at, reach), np.zeros((3, len(reach)), np.float32)
        radius, words = reach * np.sqrt(uniform(walker.random(at, READING)[:3]).min(axis=0)), walker.random(at, STEP)
        paid[2], at.weight = at.weight * mean, at.weight * (sourced * walker.ball.attenuation(walker.rim(radius)))
        last = Stars(at, radius, walker.ball.direction(words), radius + np.inf, words, paid)
        return done, last, np.minimum(limit, np.maximum(STRIDE * self._spacing, -margin))

    def _mean(self, at: Walkers, reach: Numbers) -> tuple[Numbers, Numbers]:
        place, span = (at.points - self._corner) / self._spacing, reach / self._spacing
        offsets = np.indices((int(2 * WIDEST) + 1,) * 2).reshape(2, -1, 1)[::-1]
        spots = np.ceil(place - span).astype(int)[:, None] + offsets
        square = np.square(spots.astype(np.float32) - place[:, None]).sum(axis=0) * (1 / (span * span))
        within = (square < 1) & (spots <= np.floor(place + span)[:, None]).all(axis=0)
        found = self._estimates[at.number - self._first, self._numbers[spots[1] * within, spots[0] * within]]
        terms = np.square(1 - square) * np.stack([found, np.ones_like(found), square, square * square])
        total, weight, second, fourth = np.cumsum(np.where(within, terms, 0), axis=1)[:, -1]  # in the kernel's order
        q = self._walker.rim(reach)
        growth = weight + q * (second + q * (fourth / 4 + q * weight * (1 / 720 + q / 20160)))
        return total / growth, 4 * second / growth


def cache_law(walker: ReferenceWalker, stages: Numbers, first: int) -> list[Law]:
    """Some of the cache's walks are taken again. `stages` are its whole walks, and its last two passes."""
    if not stages.size:
        return []
    random, wrong = np.random.default_rng(first), 0
    for turn, read, stage in ((0, None, 0), (PASSES, ReferenceReader(walker, stages[1], first), 2)):
        sets, names = (random.integers(size, size=_TAKEN_AGAIN) for size in stages.shape[1:])
        walks = walker.walk(lattice_of(walker.problem).points[:, names], first + sets, names, stream_of(turn), read)
        wrong += int((~(np.abs(walks.value - stages[stage, sets, names]) <= walks.doubt)).sum())
    return [Law("the number of the cache's walks that differ from the host's", wrong, 0)]
