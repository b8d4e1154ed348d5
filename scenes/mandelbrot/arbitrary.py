"""The oracle's deep pixels, each iterated directly in arbitrary precision. There is no reference orbit here."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import gmpy2
import numpy as np

from simloupe.scenes.mandelbrot.parameters import Mandelbrot

_SPARE_BITS = 120
_STEPS_AT_ONCE = 8192
_CAPTURED = math.log(1e-9)  # an orbit that has shrunk its errors this far is in an attracting cycle


class Fate(NamedTuple):
    """What became of a point, and how far moving it by one view height would change that, to first order."""

    steps: int
    escaped: bool
    z: complex
    c: complex
    slope: complex  # the change in that last z
    sensitivity: float  # the largest change in any z, as a share of that z
    closeness: float  # the largest change in the last two z, as a share of their distance from |z| = 2


def fate_of(scene: Mandelbrot, index: int, cell: int) -> Fate:
    row, column = divmod(cell, scene.width)
    zoom = scene.decimal_zoom(index)
    bits = max(zoom.adjusted(), 0) * 10 // 3 + _SPARE_BITS
    with gmpy2.context(precision=bits):
        height = 4 / gmpy2.mpfr(str(zoom))
        offset = gmpy2.mpc(column + (1 - scene.width) / 2, (scene.height - 1) / 2 - row) * height / scene.height
        offset *= gmpy2.exp(gmpy2.mpc(0, gmpy2.radians(scene.rotation)))
        re, im = (gmpy2.mpfr(str(part)) + 32 - 32 for part in scene.centre)  # drops what is beyond the precision
        c = gmpy2.mpc(re, im) + (offset.conjugate() if scene.mirrored else offset)
        return _iterated(c, bits, float(gmpy2.log(height)), scene.iterations)


@lru_cache(maxsize=4096)
def _iterated(c: Any, bits: int, log_height: float, limit: int) -> Fate:
    """With P the running product of 2z, dz/dc is P·Σ 1/P. Logarithms keep that in range."""
    square, norm = gmpy2.square, gmpy2.norm
    z, count, escaped = c, 0, False
    log_product, total, sensitivity, captured = 0j, 1 + 0j, -math.inf, False
    while count < limit and not escaped:
        precise, rounded = [z], [complex(z)]
        for _ in range(min(_STEPS_AT_ONCE, limit - count)):
            precise.append(z := square(z) + c)
            rounded.append(near := complex(z))
            if abs(near) > 1.999 and norm(z) >= 4:
                escaped = True
                break
        count += len(precise) - 1
        if captured and not escaped:
            continue
        log_z = np.log(np.array(rounded))
        for at in np.flatnonzero(log_z.real < -600):
            log_z[at] = complex(gmpy2.log(precise[at]))
        log_products = log_product + np.concatenate([[0], np.cumsum(log_z[:-1] + math.log(2))])
        totals = total + np.concatenate([[0], np.cumsum(np.exp(-log_products[1:]))])
        log_slopes = log_height + log_products + np.log(totals)
        free = np.logical_and.accumulate((log_products + log_z).real > _CAPTURED)
        sensitivity = max(sensitivity, (log_slopes - log_z).real[free].max(initial=-math.inf))
        log_product, total, captured = log_products[-1], totals[-1], not free[-1]
    if captured and not escaped:
        return Fate(count, False, 0j, complex(c), 0j, float(np.exp(sensitivity)), 0.0)
    gaps = np.array([float(gmpy2.log(abs(norm(one) - 4) / 4)) for one in precise[-2:]])
    closeness = float(np.exp((log_slopes[-2:].real - gaps).max()))
    slope = complex(np.exp(log_slopes[-1]))
    return Fate(count, escaped, complex(z), complex(c), slope, float(np.exp(sensitivity)), closeness)
