"""Random numbers and curves for initial conditions, from correctly rounded operations alone.

Every stored run of a built-in galaxy grew from these very bits, so no series here may change.
"""

import math
from collections.abc import Callable

import numpy as np

from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.portable import philox, sincos

_LN2 = 0.6931471805599453
_BODIES_IN_CACHE = 1 << 14


def uniforms(bodies: Cells, count: int, key: tuple[int, int]) -> Numbers:
    """That many rows of numbers between 0 and 1, with a column for each body."""
    words = [word for block in range(-(-count // 4)) for word in philox((bodies, block, 0, 0), key)]
    return np.asarray((np.array(words[:count], float) + 0.5) * 2.0**-32)


def log(values: Numbers) -> Numbers:
    fraction, octaves = np.frexp(values)
    ratio = (fraction - 0.75) / (fraction + 0.75)
    series = np.zeros_like(ratio)
    for odd in range(15, 0, -2):
        series = series * (ratio * ratio) + 2 / odd
    logarithm: Numbers = series * ratio + octaves * _LN2 - 0.2876820724517809
    return logarithm


def exp(values: Numbers) -> Numbers:
    octaves = np.rint(values / _LN2)
    rest, series = values - octaves * _LN2, np.ones_like(values)
    for term in range(12, 0, -1):
        series = 1 + series * rest / term
    power: Numbers = np.ldexp(series, octaves.astype(np.int32))
    return power


def normals(draws: Numbers) -> Numbers:
    """Each two rows of uniform numbers become two of normal ones."""
    length = np.sqrt(np.maximum(-2 * log(draws[::2]), 0))
    return np.concatenate([length * part for part in sincos(math.tau * draws[1::2])])


def directions(height: Numbers, turn: Numbers) -> Numbers:
    sine, cosine = sincos(math.tau * turn)
    ring = 2 * np.sqrt(height * (1 - height))
    return np.stack([ring * cosine, 2 * height - 1, ring * sine])


def interpolated(places: Numbers, known: Numbers, values: Numbers) -> Numbers:
    """As np.interp, which fuses its product on some processors. It extrapolates."""
    right = np.clip(np.searchsorted(known, places), 1, len(known) - 1)
    share = (places - known[right - 1]) / (known[right] - known[right - 1])
    between: Numbers = values[right - 1] + share * (values[right] - values[right - 1])
    return between


def ordered_sum(values: Numbers) -> Numbers:
    """Along the last axis, strictly from left to right."""
    return np.cumsum(values, axis=-1, dtype=float)[..., -1]


def by_body(count: int, make: Callable[[Cells], Numbers]) -> Numbers:
    """Makes a column for each body, in blocks that stay in the processor's cache."""
    starts = range(0, max(count, 1), _BODIES_IN_CACHE)
    return np.concatenate([make(np.arange(first, min(first + _BODIES_IN_CACHE, count))) for first in starts], axis=-1)
