"""The oracle's iteration in floats, and the steps past escape that give `smooth` and `distance`.

It can carry the radius of a disc that holds every orbit that differs from it by rounding alone. That is all small
perturbations of the input at once: the count can lie only between the steps at which the disc first touches and wholly
leaves |z| = 2.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from simloupe.scenes.mandelbrot.oracle.step import Step, steepest
from simloupe.scenes.mandelbrot.parameters import Grid
from simloupe.scenes.oracle import Cells, Numbers

ROUNDING = {"exact": 2.0**-55, "fast": 2.0**-26}  # about the deviation of one square's rounding
_STEPS_BETWEEN_DROPS = 16
_DEVIATIONS = 16


class Points(NamedTuple):
    """Each one's first z and its c, and how far each of those moves in a pixel."""

    x: Numbers
    y: Numbers
    cx: Numbers
    cy: Numbers
    pixel: float
    of_c: float

    @classmethod
    def of(cls, grid: Grid, cells: Cells, real: Any, pixel: float) -> "Points":
        row, column = (part.astype(real) for part in np.divmod(cells, grid.columns))
        x = (real(grid.origin.real) + column * real(grid.by_column.real)) + row * real(grid.by_row.real)
        y = (real(grid.origin.imag) + column * real(grid.by_column.imag)) + row * real(grid.by_row.imag)
        if grid.c is None:
            return cls(x, y, x, y, real(pixel), real(pixel))
        return cls(x, y, np.full_like(x, grid.c.real), np.full_like(x, grid.c.imag), real(pixel), 0.0)


@dataclass
class OrbitEnds:
    """Each point as it left, or at the last step if it stayed."""

    count: Numbers
    escaped: Numbers
    z: Numbers  # rows as `Step.apply` takes them, with slopes in pixels
    earliest: Numbers
    latest: Numbers
    radius: Numbers
    creased: Numbers  # the disc has lain across a crease, where slopes jump


class PastEscape(NamedTuple):
    """What the steps after each point's escape give."""

    fraction: Numbers  # of `smooth`
    distance: Numbers
    gain: Numbers  # the change in the fraction for a unit change in the z that escaped
    skew: Numbers  # how much steeper z is in its steepest direction than |z| is in its own


def iterate(
    rule: Step,
    points: Points,
    limit: int,
    slack: Numbers | None = None,
    parting: float = math.inf,
    slopes: bool = False,
) -> OrbitEnds:
    """`slack` is how far a point may be off. Past a slope of `parting`, the disc takes in float32's rounding."""
    x, y, cx, cy, pixel, of_c = points
    size, power, nothing = len(x), rule.power, np.zeros_like(x)
    z = np.stack([x, y, nothing + pixel, nothing, nothing, nothing + pixel][: 4 if rule.is_analytic else 6])
    count, earliest, latest = np.full((3, size), limit + 1)  # a step past the limit stands for staying inside
    orbits = OrbitEnds(count, np.zeros(size, bool), z.copy(), earliest, latest, np.zeros(size), np.zeros(size, bool))
    cell = np.arange(size)
    inside, untouched, unsettled = np.ones((3, size), bool)
    radius, length = slack, np.hypot(x, y)
    variance = np.zeros(size)
    rest = nothing  # the radius, less the first-order effect of moving the point
    kept, kept_radius, lap = z[:2].copy(), radius, _STEPS_BETWEEN_DROPS
    rounding = 3 * np.finfo(x.dtype).eps
    for step in range(1, limit + 1):
        if radius is not None and rule.has_creases:  # the part of the disc that is over a crease is reflected
            over = np.clip(radius - np.abs(z[:2]).min(axis=0), 0, radius - rest)
            rest = rest + 2 * over
            orbits.creased[cell[inside & (over > 0)]] = True
        rule.apply(z, cx, cy, of_c, slopes or slack is not None)
        square = z[0] * z[0] + z[1] * z[1]
        if slack is not None and radius is not None:
            bend = sum(math.comb(power, k) * length ** (power - k) * radius**k for k in range(2, power + 1))
            rest = length ** (power - 1) * (power * rest + (power - 1) * rounding * length) + bend
            length = np.sqrt(square)
            slope = np.sqrt(z[2] * z[2] + z[3] * z[3]) if rule.is_analytic else steepest(*z[2::2] + 1j * z[3::2])
            rest += rounding / 3 * length
            radius = rest + slope * (slack / pixel)
            if math.isfinite(parting):
                radius += _DEVIATIONS * ROUNDING["fast"] * power / 2 * np.sqrt(variance)
                parted = (variance > 0) | (slope > parting)
                variance = power * power * square ** (power - 1) * (variance + parted * square)
            _mark(untouched, length + radius >= 2 - 2 * rounding, cell, earliest, step)
            _mark(unsettled, length - radius >= 2 + 2 * rounding, cell, latest, step)
        leaving = _mark(inside, ~(square < 4), cell, count, step)
        if len(leaving):
            orbits.escaped[cell[leaving]], orbits.z[:, cell[leaving]] = True, z[:, leaving]
            orbits.radius[cell[leaving]] = 0 if radius is None else radius[leaving]
        if step % _STEPS_BETWEEN_DROPS == 0:
            keep = inside | (unsettled & (count[cell] == step) & (slack is not None))
            cyclic = inside & (z[:2] == kept).all(axis=0)  # it can never leave, but its disc might still grow
            keep &= ~(cyclic if radius is None else cyclic & (~untouched | (radius <= kept_radius)))
            if step >= lap:
                kept, kept_radius, lap = z[:2].copy(), radius, lap + lap // 2
            if not keep.any():
                break
            z, cx, cy, cell, length = z[:, keep], cx[keep], cy[keep], cell[keep], length[keep]
            inside, untouched, unsettled = inside[keep], untouched[keep], unsettled[keep]
            kept, rest, variance = kept[:, keep], rest[keep], variance[keep]
            if slack is not None and radius is not None and kept_radius is not None:
                slack, radius, kept_radius = slack[keep], radius[keep], kept_radius[keep]
    if slack is None:
        orbits.earliest = orbits.latest = count
    return orbits


def _mark(waiting: Numbers, reached: Numbers, cell: Cells, steps: Numbers, step: int) -> Cells:
    """Records this step for the waiting points that have reached a boundary, and returns them."""
    arrived = np.flatnonzero(waiting & reached)
    if len(arrived):
        waiting[arrived], steps[cell[arrived]] = False, step
    return arrived


def past_escape(rule: Step, orbits: OrbitEnds, points: Points, most: int, axes: Numbers) -> PastEscape:
    """`axes` are the steps across and down a pixel, in the plane and in the units of the slopes."""
    z, steps, gain = orbits.z, np.zeros(len(points.cx)), np.ones(len(points.cx))
    for _ in range(most):
        square = z[0] * z[0] + z[1] * z[1]
        going, further = orbits.escaped & (square < round(1e12 ** (1 / rule.power))), z.copy()
        if not going.any():
            break
        if rule.has_creases:
            orbits.creased |= going & (np.abs(z[:2]).min(axis=0) < gain * orbits.radius)
        rule.apply(further, points.cx, points.cy, points.of_c, slopes=True)
        gain = np.where(going, gain * rule.power * square ** ((rule.power - 1) / 2), gain)
        z, steps = np.where(going, further, z), steps + going
    square = (z[0] * z[0] + z[1] * z[1]).astype(np.float32).astype(np.float64)
    square = np.where(np.isfinite(square), np.maximum(square, 2), 1e38)
    last, along_re, *rest = z[0::2].astype(np.float64) + 1j * z[1::2]
    along_im = rest[0] if rest else 1j * along_re
    across, down = (along_re * axis.real + along_im * axis.imag for axis in axes)
    rises = [(slope * last.conjugate()).real / np.abs(last) for slope in (across, down)]
    steepness = np.maximum(np.square(rises).sum(axis=0).astype(np.float32), 1e-24)
    distance = np.where(np.isfinite(steepness), 0.5 * np.sqrt(square / steepness) * np.log(square), 0)
    fraction = steps + 2 - np.log(np.log(square)) / math.log(rule.power)
    gain *= 2 / (np.sqrt(square) * np.log(square) * math.log(rule.power))
    skew = np.nan_to_num(steepest(across, down) / np.sqrt(steepness), nan=1.0)
    return PastEscape(*(np.where(orbits.escaped, one, 0) for one in (fraction, distance, gain, np.maximum(skew, 1))))
