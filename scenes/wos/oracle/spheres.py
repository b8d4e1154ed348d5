"""A step's ball in space, in NumPy's float32. `rim` is screening times the exit time."""

import math

import numpy as np

from simloupe.scenes.oracle import Numbers
from simloupe.scenes.portable import uniform
from simloupe.scenes.wos.oracle.balls import ReferenceDisc, horner

_COSH, _SINH = ([6**k / math.factorial(2 * k + odd) for k in range(8)] for odd in (0, 1))
_CIRCLE = ReferenceDisc()


def perpendiculars(units: Numbers) -> tuple[Numbers, Numbers]:
    """Two unit vectors at right angles to each."""
    x, y, z = units
    sign = np.where(z < 0, np.float32(-1), np.float32(1))
    a, b = units[:2] * (-1 / (sign + z))
    return np.stack([1 + sign * (x * a), sign * (x * b), -sign * x]), np.stack([x * b, sign + y * b, -y])


class ReferenceSphere:
    """A step's ball in space. It has the methods of `ReferenceDisc`."""

    def direction(self, words: Numbers) -> Numbers:
        z = 2 * uniform(words[1]) - 1
        return np.vstack([_CIRCLE.direction(words) * np.sqrt((1 - z) * (1 + z)), z])

    def chord(self, centres: Numbers, radius: Numbers, words: Numbers) -> tuple[Numbers, Numbers, Numbers]:
        direction, offset = self.direction(words), radius * uniform(words[3])
        (first, second), (a, b) = perpendiculars(direction), _CIRCLE.direction(words[2:]) * offset
        return centres + (a * first + b * second), direction, offset

    def chord_weight(self, radius: Numbers, offset: Numbers) -> Numbers:
        return offset + offset

    def source_share(self, words: Numbers) -> Numbers:
        draws = np.sort([words[2] // 65536, words[2] % 65536, words[1] % 256 * 256 + words[3] % 256], axis=0)
        return np.asarray((draws[1] + 0.5) / 65536, np.float32)

    def exit_time(self, radius: Numbers) -> Numbers:
        return np.asarray(radius * radius * (1 / 6))

    def attenuation(self, rim: Numbers) -> Numbers:
        return horner(rim, _SINH)

    def girth(self, radius: Numbers) -> Numbers:
        return np.asarray(4 * math.pi * radius)

    def shrinkage(self, share: Numbers) -> Numbers:
        return np.square(share)

    def return_odds(self, radius: Numbers, distance: Numbers) -> Numbers:
        return np.asarray(radius / distance)

    def green(self, share: Numbers, rim: Numbers) -> tuple[Numbers, Numbers, Numbers]:
        share = np.clip(share, 1e-9, 1 - 2.0**-20)
        plain, q = (1 - share) / share, np.square(1 - share) * rim
        if not rim.any():
            return plain, plain, np.ones_like(share)
        sinh, whole = horner(q, _SINH), self.attenuation(rim)
        return plain * (sinh / whole), plain, (share * horner(q, _COSH) + (1 - share) * sinh) / whole
