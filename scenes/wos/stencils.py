"""Mean value caching (Bakbouk and Peers, 2023), with the pixels' own estimates as the cache.

A solution equals a weighted mean of itself over any disk in the domain, plus a term for the source. On a lattice the
weights come from the nine-point formula: a unit of weight at the centre is passed on by that formula until it lies
evenly over the disk. However far that has got, the formula's truncation error is the only bias.
"""

from functools import lru_cache

import numpy as np

from simloupe.scenes.oracle import Cells, Numbers

RADII = (1.5, 2.3, 3.2, 4.5, 6.4, 8.6)  # in pixels
REACH = int(RADII[-1])
_PASSES = 300
_STRONGEST = 0.25  # absorption·pixel², beyond which the lattice cannot follow the decay


def _neighbours(grids: Numbers) -> tuple[Numbers, Numbers]:
    """The sums of the four at the sides, and of the four at the corners."""
    padded = np.pad(grids, ((0, 0), (1, 1), (1, 1)))
    beside = padded[:, :, :-2] + padded[:, :, 2:]
    return beside[:, 1:-1] + (padded[:, :-2, 1:-1] + padded[:, 2:, 1:-1]), beside[:, :-2] + beside[:, 2:]


@lru_cache(maxsize=4)
def stencils(decay: float) -> tuple[Numbers, Numbers]:
    """Square grids of weights for u and for source·pixel². The first pair keeps a pixel's own estimate."""
    offsets = np.arange(-REACH, REACH + 1) ** 2
    within = (offsets[:, None] + offsets <= np.square([0, *RADII])[:, None, None]).astype(float)
    passing_on = sum(_neighbours(within)) == 8
    even = 1 / within.sum(axis=(1, 2), keepdims=True)
    weights, passed = np.zeros((2, *within.shape))
    weights[:, REACH, REACH] = 1
    for _ in range(_PASSES):
        excess = np.maximum(weights - even, 0) * passing_on
        sides, corners = _neighbours(excess / (20 + 4 * decay))
        weights, passed = weights - excess + ((4 - decay / 2) * sides + corners), passed + excess / (20 + 4 * decay)
    return weights.astype(np.float32), (4 * passed + _neighbours(passed)[0] / 2).astype(np.float32)


def levels(clearances: Numbers, pixel: float, decay: float) -> Cells:
    """The widest stencil that fits within each distance from the boundary."""
    return np.array(np.searchsorted(RADII if decay <= _STRONGEST else (), clearances.astype(float) / pixel))
