"""The oracle's deep pixels, each iterated directly in arbitrary precision. There is no reference orbit here."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

import gmpy2
import numpy as np

from simloupe.scenes.mandelbrot.oracle.step import Step
from simloupe.scenes.mandelbrot.parameters import Mandelbrot
from simloupe.scenes.oracle import Numbers

PARTED = 1.0  # once a view's orbits have spread this far, rounding is of z itself, and not of a small offset
_CAPTURED = 1e-9  # an orbit that has shrunk its errors this far is in an attracting cycle
NEAR_THE_TIP = 1.99  # beyond it, an orbit that just misses |z| = 2 may stay for many more steps
_SPARE_BITS = 120
_STEPS_AT_ONCE = 8192
_GRAZING = 1.999  # from here a float cannot be trusted to say which side of |z| = 2 it is on
_LOG_TINY = -600
_log = gmpy2.context(precision=64).log  # at an orbit's own precision, it would cost far more than the steps
_CLEAR = 4.5  # the |z|² from which floats can take an orbit on


class OrbitOutcome(NamedTuple):
    """What became of a point, or of each of many, and how far moving it by a view height would change that,
    to first order."""

    steps: Any
    escaped: Any
    z: Any
    c: Any
    beyond: Any  # the steps from its escape to that z
    slope: Any  # the change in that z, for a move along Re
    upward_slope: Any  # and along Im
    sensitivity: Any  # the largest change in any z, as a share of that z
    closeness: Any  # the largest change in any z, as a share of its distance from |z| = 2
    noise: Any  # the move, in view heights, that is worth a random error of 1 in each z after the orbits have parted
    crease: Any  # the largest change in any z, as a share of its distance from a crease


def log_capture(scene: Mandelbrot, index: int) -> float:
    """Only an attracting cycle shrinks errors this much. In a Julia set, any orbit may pass close by 0."""
    by_chance = max(float(scene.decimal_zoom(index).ln()) + math.log(scene.stretch), 0) + 10 if scene.julia else 0
    return math.log(_CAPTURED) - (scene.power - 1) * by_chance


@contextmanager
def point_of(scene: Mandelbrot, index: int, place: Any) -> Iterator[tuple[Any, Any, Any]]:
    """Sets a frame's precision, and gives the first z and c at a place in view heights, and that height."""
    zoom = scene.decimal_zoom(index)
    digits = max(zoom.adjusted(), 0) + math.ceil(math.log10(scene.stretch))
    digits = (digits + 4) * scene.power + max(map(len, scene.julia)) if scene.julia else digits
    with gmpy2.context(precision=digits * 10 // 3 + _SPARE_BITS):
        height = 4 / gmpy2.mpfr(str(zoom))
        z = _complex(scene.centre) + place * height
        yield z, _complex(scene.julia) if scene.julia else z, height


def _complex(parts: Any) -> Any:
    return gmpy2.mpc(*(gmpy2.mpfr(str(part)) + 32 - 32 for part in parts))  # drops what is beyond the precision


def outcome(scene: Mandelbrot, index: int, place: complex) -> OrbitOutcome:
    with point_of(scene, index, place) as (z, c, height):
        rule = _Rule(Step(*scene.step), bool(scene.julia), float(_log(height)), log_capture(scene, index))
        return _iterated(rule, z, c, scene.iterations, scene.smoothing == "far" and abs(c) > NEAR_THE_TIP)


class _Rule(NamedTuple):
    """How a frame's points are iterated, and the scales by which their outcomes are judged."""

    step: Step
    julia: bool
    log_height: float
    log_capture: float


@lru_cache(maxsize=4096)
def _iterated(rule: _Rule, z: Any, c: Any, limit: int, creeps: bool) -> OrbitOutcome:
    of, change = gmpy2.square if rule.step == ("mandelbrot", 2) else rule.step.precisely, _Change(rule)
    count, escaped = 0, False
    while count < limit and not escaped:
        precise, rounded = [z], [complex(z)]
        for _ in range(min(_STEPS_AT_ONCE, limit - count)):
            precise.append(z := of(z) + c)
            rounded.append(near := complex(z))
            if abs(near) > _GRAZING and gmpy2.norm(z) >= 4:
                escaped = True
                break
        count += len(precise) - 1
        if not change.captured:
            change.follow(precise, np.array(rounded), escaped)
    precise, log_closeness = [z], change.log_closeness
    while creeps and escaped and gmpy2.norm(z) < _CLEAR and count + len(precise) <= limit:
        precise.append(z := of(z) + c)
    if len(precise) > 1:
        change.follow(precise, np.array(list(map(complex, precise))), False)
    slopes = change.slopes() if escaped else (0j, 0j)
    sensitivity, closeness, crease = np.exp([change.log_sensitivity, log_closeness, change.log_crease]).tolist()
    shares = sensitivity, closeness, math.sqrt(change.variance), crease
    return OrbitOutcome(count, escaped, complex(z), complex(c), len(precise) - 1, *slopes, *shares)


class _Change:
    """With P the running product of each step's slope, dz/dc is P·Σ 1/P. Logarithms keep that in range.

    Where folds have reflected the orbit an odd number of times, z's conjugate is followed, and 1/P multiplies dc's.
    """

    def __init__(self, rule: _Rule) -> None:
        self._rule, self._log_product, self._totals = rule, 0j, np.array([1 + 0j, 0j])
        self._parted = self._odd = self.captured = False
        self.log_sensitivity = self.log_closeness = self.log_crease = -math.inf
        self.variance = 0.0

    def slopes(self) -> tuple[complex, complex]:
        even, odd = np.exp(self._rule.log_height + self._log_product + np.log(self._totals))
        along_re, along_im = complex(even + odd), complex(1j * (even - odd))
        return (along_re.conjugate(), along_im.conjugate()) if self._odd else (along_re, along_im)

    def follow(self, precise: list[Any], rounded: Numbers, escaped: bool) -> None:
        """Along the next stretch of the orbit, which starts with the z that the last one ended with."""
        step, julia, log_height, log_captured = self._rule
        log_z = np.log(rounded)
        for at in np.flatnonzero(log_z.real < _LOG_TINY).tolist():
            log_z[at] = complex(_log(precise[at]))
        across, up = step.signs(np.copysign(1, rounded.real), np.copysign(1, rounded.imag))
        reflects = np.broadcast_to(across != up, len(rounded))[:-1]
        odd = np.logical_xor.accumulate(np.concatenate([[self._odd], reflects]))
        # f(z) is ±z or ±conj(z), so a step's slope is (±1)^power·power·z^(power − 1), or the conjugate of that.
        logs = (step.power - 1) * log_z.real + math.log(step.power)
        logs = logs + 1j * ((step.power - 1) * np.where(odd, -1, 1) * log_z.imag + math.pi * (across**step.power < 0))
        log_products = self._log_product + np.concatenate([[0], np.cumsum(logs[:-1])])
        terms = np.zeros((2, len(rounded)), complex)
        if not julia:
            terms[odd[1:].astype(int), np.arange(1, len(rounded))] = np.exp(-log_products[1:])
        totals = self._totals[:, None] + np.cumsum(terms, axis=1)
        sizes = log_height + log_products.real + np.log(np.abs(totals).sum(axis=0))
        free = np.logical_and.accumulate(log_products.real + (step.power - 1) * log_z.real > log_captured)
        parted = self._parted | np.logical_or.accumulate(sizes > math.log(PARTED))
        self.variance += np.exp(-2 * sizes[free & parted]).sum()
        self.log_sensitivity = (sizes - log_z.real)[free].max(initial=self.log_sensitivity)
        for at in {*np.flatnonzero(free & (np.abs(rounded) > _GRAZING)).tolist(), *(-2, -1) * escaped}:
            gap = float(_log(abs(gmpy2.norm(precise[at]) - 4) / 4))
            self.log_closeness = max(self.log_closeness, sizes[at] - gap)
        if step.has_creases:
            gaps = np.log(np.minimum(np.abs(rounded.real), np.abs(rounded.imag)))
            for at in np.flatnonzero(gaps < _LOG_TINY).tolist():
                gaps[at] = _log(min(abs(precise[at].real), abs(precise[at].imag)))
            self.log_crease = (sizes - gaps)[free].max(initial=self.log_crease)
        self._log_product, self._totals, self._odd = log_products[-1], totals[:, -1], odd[-1]
        self._parted, self.captured = parted[-1], not free[-1]
