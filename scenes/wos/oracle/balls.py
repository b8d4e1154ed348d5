"""A step's ball in the plane, in NumPy's float32. `rim` is screening times the exit time."""

import math
from collections.abc import Sequence

import numpy as np

from simloupe.scenes.oracle import Numbers
from simloupe.scenes.portable import uniform

_COSINE, _SINE = ([(-1) ** k / math.factorial(2 * k + odd) for k in range(5)] for odd in (0, 1))
# In q = screening·r²/4: I₀, the part of K₀ that has no logarithm, and r times the derivative of each.
_I0 = [1 / math.factorial(k) ** 2 for k in range(7)]
_K0 = [sum(1 / j for j in range(1, k + 1)) * term for k, term in enumerate(_I0)]
_I0_SLOPE, _K0_SLOPE = ([2 * k * term for k, term in enumerate(series)] for series in (_I0, _K0))


def horner(x: Numbers, coefficients: Sequence[float]) -> Numbers:
    total = x * coefficients[-1] + coefficients[-2]
    for coefficient in coefficients[-3::-1]:
        total = x * total + coefficient
    return total


class ReferenceDisc:
    """A step's ball in the plane.

    Each method answers for many balls. `words` has a row for each of four random words.
    """

    def direction(self, words: Numbers) -> Numbers:
        angle = (uniform(words[0] << 2 & 0xFFFFFFFF) - 0.5) * (math.pi / 2)
        cosine, sine = horner(angle * angle, _COSINE), horner(angle * angle, _SINE) * angle
        turned = np.where(words[0] >> 30 & 1, np.stack([-sine, cosine]), np.stack([cosine, sine]))
        return np.where(words[0] >> 31, -turned, turned)

    def chord(self, centres: Numbers, radius: Numbers, words: Numbers) -> tuple[Numbers, Numbers, Numbers]:
        direction, offset = self.direction(words), radius * (2 * uniform(words[1]) - 1)
        return centres + offset * np.stack([-direction[1], direction[0]]), direction, offset

    def chord_weight(self, radius: Numbers, offset: Numbers) -> Numbers:
        return radius

    def source_share(self, words: Numbers) -> Numbers:
        return np.asarray(np.sqrt((1 - uniform(words[1])) * (1 - uniform(words[2]))))

    def exit_time(self, radius: Numbers) -> Numbers:
        return np.asarray(radius * radius * 0.25)

    def attenuation(self, rim: Numbers) -> Numbers:
        return horner(rim, _I0)

    def girth(self, radius: Numbers) -> Numbers:
        return np.full_like(radius, math.tau)

    def shrinkage(self, share: Numbers) -> Numbers:
        return share

    def return_odds(self, radius: Numbers, distance: Numbers) -> Numbers:
        return np.ones_like(distance)

    def green(self, share: Numbers, rim: Numbers) -> tuple[Numbers, Numbers, Numbers]:
        """The girth times the Green's function, the same without screening, and the weight that reaches so far."""
        logarithm = -np.log(np.clip(share, 1e-9, 1 - 2.0**-20), dtype=float).astype(np.float32)
        if not rim.any():
            return logarithm, logarithm, np.ones_like(share)
        q, factor = share * share * rim, logarithm - horner(rim, _K0) / horner(rim, _I0)
        bessel = horner(q, _I0)
        weight = (bessel - horner(q, _I0_SLOPE) * factor) - horner(q, _K0_SLOPE)
        return bessel * factor + horner(q, _K0), logarithm, weight
