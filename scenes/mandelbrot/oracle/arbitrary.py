"""The oracle's deep pixels, each iterated directly in arbitrary precision. There is no reference orbit here."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

import gmpy2
import numpy as np

from simloupe.scenes.mandelbrot.parameters import Mandelbrot
from simloupe.scenes.oracle import Numbers

PARTED = 1.0  # once a view's orbits have spread this far, rounding is of z itself, and not of a small offset
CAPTURED = 1e-9  # an orbit that has shrunk its errors this far is in an attracting cycle
NEAR_THE_TIP = 1.99  # beyond it, an orbit that just misses |z| = 2 may stay for many more steps
_SPARE_BITS = 120
_STEPS_AT_ONCE = 8192
_GRAZING = 1.999  # from here a float cannot be trusted to say which side of |z| = 2 it is on
_LOG_TINY = -600


class OrbitOutcome(NamedTuple):
    """What became of a point, or of each of many, and how far moving it by a view height would change that,
    to first order."""

    steps: Any
    escaped: Any
    z: Any
    c: Any
    slope: Any  # the change in that last z
    sensitivity: Any  # the largest change in any z, as a share of that z
    closeness: Any  # the largest change in any z, as a share of its distance from |z| = 2
    noise: Any  # the move, in view heights, that is worth a random error of 1 in each z after the orbits have parted


@contextmanager
def point_of(scene: Mandelbrot, index: int, place: Any) -> Iterator[tuple[Any, Any]]:
    """Sets a frame's precision, and gives the c that is so many view heights from the centre, and that height."""
    zoom = scene.decimal_zoom(index)
    with gmpy2.context(precision=max(zoom.adjusted(), 0) * 10 // 3 + _SPARE_BITS):
        height = 4 / gmpy2.mpfr(str(zoom))
        re, im = (gmpy2.mpfr(str(part)) + 32 - 32 for part in scene.centre)  # drops what is beyond the precision
        yield gmpy2.mpc(re, im) + place * height, height


def outcome(scene: Mandelbrot, index: int, place: complex) -> OrbitOutcome:
    with point_of(scene, index, place) as (c, height):
        return _iterated(c, float(gmpy2.log(height)), scene.iterations)


@lru_cache(maxsize=4096)
def _iterated(c: Any, log_height: float, limit: int) -> OrbitOutcome:
    square, change = gmpy2.square, _Change(log_height)
    z, count, escaped = c, 0, False
    while count < limit and not escaped:
        precise, rounded = [z], [complex(z)]
        for _ in range(min(_STEPS_AT_ONCE, limit - count)):
            precise.append(z := square(z) + c)
            rounded.append(near := complex(z))
            if abs(near) > _GRAZING and gmpy2.norm(z) >= 4:
                escaped = True
                break
        count += len(precise) - 1
        if not change.captured:
            change.follow(precise, np.array(rounded), escaped)
    slope = complex(np.exp(change.log_slope)) if escaped else 0j
    sensitivity, closeness = np.exp([change.log_sensitivity, change.log_closeness]).tolist()
    return OrbitOutcome(
        count, escaped, complex(z), complex(c), slope, sensitivity, closeness, math.sqrt(change.variance)
    )


class _Change:
    """With P the running product of 2z, dz/dc is P·Σ 1/P. Logarithms keep that in range."""

    def __init__(self, log_height: float) -> None:
        self._log_height, self._log_product, self._total = log_height, 0j, 1 + 0j
        self._parted = self.captured = False
        self.log_slope, self.log_sensitivity, self.log_closeness, self.variance = 0j, -math.inf, -math.inf, 0.0

    def follow(self, precise: list[Any], rounded: Numbers, escaped: bool) -> None:
        """Along the next stretch of the orbit, which starts with the z that the last one ended with."""
        log_z = np.log(rounded)
        for at in np.flatnonzero(log_z.real < _LOG_TINY).tolist():
            log_z[at] = complex(gmpy2.log(precise[at]))
        log_products = self._log_product + np.concatenate([[0], np.cumsum(log_z[:-1] + math.log(2))])
        totals = self._total + np.concatenate([[0], np.cumsum(np.exp(-log_products[1:]))])
        log_slopes = self._log_height + log_products + np.log(totals)
        sizes = log_slopes.real
        free = np.logical_and.accumulate((log_products + log_z).real > math.log(CAPTURED))
        parted = self._parted | np.logical_or.accumulate(sizes > math.log(PARTED))
        self.variance += np.exp(-2 * sizes[free & parted]).sum()
        self.log_sensitivity = (sizes - log_z.real)[free].max(initial=self.log_sensitivity)
        for at in {*np.flatnonzero(free & (np.abs(rounded) > _GRAZING)).tolist(), *(-2, -1) * escaped}:
            gap = float(gmpy2.log(abs(gmpy2.norm(precise[at]) - 4) / 4))
            self.log_closeness = max(self.log_closeness, sizes[at] - gap)
        self._log_product, self._total, self.log_slope = log_products[-1], totals[-1], log_slopes[-1]
        self._parted, self.captured = parted[-1], not free[-1]
