"""The oracle of a Mandelbrot frame.

Within float64's reach, an exact frame must equal NumPy's iteration bit for bit. For any other, the iteration also
carries the radius of a disc that holds every orbit that differs from it by rounding alone. That is all small
perturbations of the input at once: the count can lie only between the steps at which the disc first touches and wholly
leaves |z| = 2.

Deeper, a cell is iterated in arbitrary precision, or many beside a second orbit. It is ill-conditioned if nudging c
would bend its orbit.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from simloupe.scenes.mandelbrot.oracle import second_orbit
from simloupe.scenes.mandelbrot.oracle.arbitrary import NEAR_THE_TIP, PARTED, OrbitOutcome, outcome
from simloupe.scenes.mandelbrot.parameters import Grid, Mandelbrot, MandelbrotParameters, too_far_apart
from simloupe.scenes.oracle import FOREIGN, Accuracy, Cells, Evidence, Expectation, Law, Numbers, Oracle, in_blocks

_LOOSEST = 1.05
_STEPS_BETWEEN_DROPS = 16
_NUDGES = {"exact": 2.0**-38, "fast": 2.0**-18}
_ROUNDING = {"exact": 2.0**-55, "fast": 2.0**-26}  # about the deviation of one step's rounding
_DEVIATIONS = 16
_LINEAR = 0.1  # the share of z by which a nudge may change it
_FEWEST_AT_ONCE, _SECONDS_ONE_BY_ONE = 32, 0.5  # up to either, deep cells get arbitrary precision
_INACCURATE_SHARE, _FEWEST_TO_JUDGE, _MOST_TO_JUDGE = 0.01, 64, 16384
_VAGUE = 0.02  # the doubt in the last z that leaves `smooth` and `distance` unchecked


@dataclass
class _Orbits:
    """Each point as it left, or at the last step if it stayed."""

    count: Numbers
    escaped: Numbers
    z: Numbers  # rows: x, y, and dz/dc in pixels
    earliest: Numbers
    latest: Numbers
    radius: Numbers


class MandelbrotOracle(Oracle[MandelbrotParameters]):
    def seconds_for_a_cell(self, tier: str) -> float:
        scene = self.parameters
        if isinstance(scene, Mandelbrot) and _is_perturbed(scene, index := scene.deepest_frame, tier):
            at_once = second_orbit.real_for(scene, index)
            return second_orbit.seconds_for_a_cell(scene, index) if at_once else scene.seconds_for_a_deep_cell(index)
        return 1e-7 + scene.iterations * (3e-9 if tier == "exact" else 1.2e-8)

    def _judged_as_deep(self, evidence: Evidence) -> Mandelbrot | None:
        """The device says which way it took, which spares working that out again. A stored frame does not."""
        scene, index, said = self.parameters, evidence.index, evidence.context.get("perturbed")
        if not isinstance(scene, Mandelbrot):
            return None
        known = said is not None and scene.pilots(index, evidence.tier)
        return scene if (said if known else _is_perturbed(scene, index, evidence.tier)) else None

    def expect(self, evidence: Evidence) -> Mapping[str, Expectation]:
        index, tier = evidence.index, evidence.tier
        if deep := self._judged_as_deep(evidence):
            return in_blocks(evidence.cells, lambda cells: _expect_deep(deep, index, cells, tier))
        return in_blocks(evidence.cells, lambda cells: self._expect(index, cells, tier, set(evidence.values)))

    def accuracy(self, evidence: Evidence) -> Accuracy:
        """Rounding is chaotic where it matters, so a run that rounds in another way shows which counts it decided."""
        scene = self.parameters
        if not isinstance(scene, Mandelbrot):
            return Accuracy(note="the classic workload is float32 by definition")
        if evidence.tier != "exact" or scene.precision == "coarse":
            return Accuracy(note="only the exact tier with precision = accurate promises accurate counts")
        chosen = _scattered(evidence.cells, scene.width)
        channel = next((name for name in ("count", "smooth") if name in evidence.values), None)
        if len(chosen) < _FEWEST_TO_JUDGE or channel is None:
            return Accuracy(note="it takes more counts than this check read")
        cells, got = evidence.cells[chosen], evidence.values[channel][chosen]
        with np.errstate(all="ignore"):
            if self._judged_as_deep(evidence):
                other = _expect_deep(scene, evidence.index, cells, "exact")[channel].values
            else:
                other = self._expect(evidence.index, cells, "exact", {channel}, nudged=True)[channel].values
        apart = np.sort(np.minimum(got, other)[np.abs(got - other) > (1 if channel == "count" else 1.5)])
        usual = _INACCURATE_SHARE * len(cells)
        by_chance = usual + 5.3 * math.sqrt(usual) + 5  # passed by about one sample in ten million
        law = Law(
            "the share of counts that rounding moves by more than 1", len(apart) / len(cells), by_chance / len(cells)
        )
        safe = int(apart[int(usual / 3)]) if len(apart) > usual else scene.iterations
        return Accuracy((law,), f"lower iterations to {safe}, past which float64 cannot follow this view's orbits")

    def _expect(
        self, index: int, cells: Cells, tier: str, channels: set[str], nudged: bool = False
    ) -> dict[str, Expectation]:
        scene, grid = self.parameters, self.parameters.grid(index)
        grid = grid.nudged() if nudged else grid
        nudge = None
        if tier == "fast" and isinstance(scene, Mandelbrot) and scene.outgrows_float32(index):
            nudge = _nudge(scene, index, cells, tier)
        real: Any = np.float64 if scene.is_double(index, tier) else np.float32
        (cx, cy), pixel = _points(grid, cells, real), real(grid.pixel)
        # How far another order of rounding can move c: its terms are no larger than |origin| + |c|.
        slack = np.finfo(real).eps * 2 * (abs(grid.origin) + np.hypot(cx, cy))
        if nudge is not None:
            slack += nudge * grid.pixel * scene.height
        limit = scene.iterations
        parting = math.inf if nudge is None else PARTED / scene.height
        orbits = _iterate(cx, cy, pixel, limit, None if tier == "exact" else slack, parting, "distance" in channels)
        count = np.minimum(orbits.count, limit)
        doubt = np.maximum(np.minimum(orbits.latest, limit) - count, count - orbits.earliest)
        if nudge is not None:  # this disc is a likely size and not a bound, so a wide one may reach the next count
            doubt = np.maximum(doubt, orbits.radius > _VAGUE)
        expected = {"count": Expectation.of(count, _LOOSEST if tier == FOREIGN else doubt, doubt > 1, orbits.escaped)}
        if channels - {"count"}:
            vague = (orbits.earliest != orbits.latest) | (orbits.radius > _VAGUE)
            expected |= _continuous(orbits, count, _past_escape(orbits, cx, cy, pixel), tier, vague)
        return expected


def _points(grid: Grid, cells: Cells, real: Any) -> tuple[Numbers, Numbers]:
    row, column = (part.astype(real) for part in np.divmod(cells, grid.columns))
    cx = (real(grid.origin.real) + column * real(grid.by_column.real)) + row * real(grid.by_row.real)
    return cx, (real(grid.origin.imag) + column * real(grid.by_column.imag)) + row * real(grid.by_row.imag)


@lru_cache(maxsize=8)
def _is_perturbed(scene: Mandelbrot, index: int, tier: str) -> bool:
    if not (pilots := scene.pilots(index, tier)):
        return scene.is_deep(index)
    cx, cy = np.hstack([_points(grid, np.arange(grid.cells), np.float64) for grid in pilots])
    with np.errstate(all="ignore"):
        counts = np.minimum(_iterate(cx, cy, 1.0, scene.iterations, None, math.inf, False).count, scene.iterations)
    return too_far_apart(*counts.reshape(2, -1))


def _scattered(cells: Cells, width: int) -> Cells:
    """Which of the cells are a fair sample. A check's one row and one column may run along a filament."""
    row, column = np.divmod(cells, width)
    fair = np.flatnonzero((row != np.bincount(row).argmax()) & (column != np.bincount(column).argmax()))
    return np.random.default_rng(0).permutation(fair)[:_MOST_TO_JUDGE]


def _outcomes(scene: Mandelbrot, index: int, cells: Cells) -> OrbitOutcome:
    row, column = np.divmod(cells, scene.width)
    places = (column + (1 - scene.width) / 2 + 1j * ((scene.height - 1) / 2 - row)) / scene.height
    places = places * np.exp(1j * math.radians(scene.rotation))
    places = places.conjugate() if scene.mirrored else places
    many = len(cells) > max(_FEWEST_AT_ONCE, _SECONDS_ONE_BY_ONE / scene.seconds_for_a_deep_cell(index))
    if many and second_orbit.real_for(scene, index):
        return second_orbit.outcomes(scene, index, places)
    return OrbitOutcome(*map(np.array, zip(*(outcome(scene, index, one) for one in places.tolist()), strict=True)))


def _nudge(scene: Mandelbrot, index: int, cells: Cells, tier: str) -> Numbers:
    """In view heights. Perturbation's errors are relative to a cell's offset from the reference."""
    row, column = np.divmod(cells, scene.width)
    from_centre = np.hypot(column + (1 - scene.width) / 2, row + (1 - scene.height) / 2) / scene.height
    gaps = (part - origin for part, origin in zip(scene.centre, scene.reference_point(), strict=True))
    to_reference = math.hypot(*(float(gap * scene.decimal_zoom(index)) / 4 for gap in gaps))
    nudge: Numbers = _NUDGES[tier] * (from_centre + to_reference + 1 / 16)
    return nudge


def _expect_deep(scene: Mandelbrot, index: int, cells: Cells, tier: str) -> dict[str, Expectation]:
    count, escaped, z, c, slope, sensitivity, closeness, noise = _outcomes(scene, index, cells)
    nudge, by_pixel = _nudge(scene, index, cells, tier) + _ROUNDING[tier] * noise, slope / scene.height
    unsure, on_an_edge = ~(nudge * sensitivity < _LINEAR), ~(nudge * closeness < _LINEAR)
    unsure |= on_an_edge & (np.abs(c) > NEAR_THE_TIP)
    radius = np.maximum(nudge * np.abs(slope), nudge * sensitivity)
    orbits = _Orbits(count, escaped, np.stack([z.real, z.imag, by_pixel.real, by_pixel.imag]), count, count, radius)
    past = _past_escape(orbits, c.real, c.imag, float(4 / scene.decimal_zoom(index) / scene.height))
    expected = {"count": Expectation.of(count, on_an_edge.astype(float), unsure, escaped)}
    return expected | _continuous(orbits, count, past, tier, unsure | on_an_edge | (radius > _VAGUE))


def _continuous(
    orbits: _Orbits, count: Numbers, past: tuple[Numbers, Numbers], tier: str, vague: Numbers
) -> dict[str, Expectation]:
    smooth, distance = count + past[0], past[1]
    rounding = np.where(orbits.escaped, (2e-6 if tier == "exact" else 1e-4) + 8 * orbits.radius, 0)
    return {
        "smooth": Expectation.of(smooth, rounding + 3e-7 * np.abs(smooth), vague, orbits.escaped),
        "distance": Expectation.of(distance, 1e-12 + 10 * rounding * distance, vague, orbits.escaped),
    }


def _step(z: Numbers, cx: Numbers, cy: Numbers, pixel: float, derivative: bool) -> None:
    x, y, dx, dy = z
    if derivative:
        z[2], z[3] = 2 * (x * dx - y * dy) + pixel, 2 * (x * dy + y * dx)
    z[0], z[1] = (x * x - y * y) + cx, (2 * x) * y + cy


def _iterate(
    cx: Numbers, cy: Numbers, pixel: float, limit: int, slack: Numbers | None, parting: float, derivative: bool
) -> _Orbits:
    """Once dz/dc has passed `parting`, in pixels, the disc takes in float32's rounding of z."""
    size = len(cx)
    z = np.stack([cx, cy, np.full_like(cx, pixel), np.zeros_like(cx)])
    count, earliest, latest = np.full((3, size), limit + 1)  # a step past the limit stands for staying inside
    orbits = _Orbits(count, np.zeros(size, bool), z.copy(), earliest, latest, np.zeros(size))
    cell = np.arange(size)
    inside, untouched, unsettled = np.ones((3, size), bool)
    radius, length = slack, np.hypot(cx, cy)
    variance = np.zeros(size)
    rest = np.zeros_like(cx)  # the radius, less the first-order effect of moving c
    kept, kept_radius, lap = z[:2].copy(), radius, _STEPS_BETWEEN_DROPS
    rounding = 3 * np.finfo(cx.dtype).eps
    for step in range(1, limit + 1):
        _step(z, cx, cy, pixel, derivative or slack is not None)
        square = z[0] * z[0] + z[1] * z[1]
        if slack is not None and radius is not None:
            rest = 2 * length * rest + radius * radius + rounding * length * length
            length = np.sqrt(square)
            slope = np.sqrt(z[2] * z[2] + z[3] * z[3])
            rest += rounding / 3 * length
            radius = rest + slope * (slack / pixel)
            if math.isfinite(parting):
                radius += _DEVIATIONS * _ROUNDING["fast"] * np.sqrt(variance)
                variance = 4 * square * (variance + ((variance > 0) | (slope > parting)) * square)
            _mark(untouched, length + radius >= 2 - 2 * rounding, cell, earliest, step)
            _mark(unsettled, length - radius >= 2 + 2 * rounding, cell, latest, step)
        leaving = _mark(inside, square >= 4, cell, count, step)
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


def _past_escape(orbits: _Orbits, cx: Numbers, cy: Numbers, pixel: float) -> tuple[Numbers, Numbers]:
    z, steps = orbits.z, np.zeros(len(cx))
    for _ in range(4):
        going, further = z[0] * z[0] + z[1] * z[1] < 1e6, z.copy()
        _step(further, cx, cy, pixel, derivative=True)
        z, steps = np.where(going, further, z), steps + going
    square = np.maximum((z[0] * z[0] + z[1] * z[1]).astype(np.float64), 2)
    slope = np.maximum((z[2] * z[2] + z[3] * z[3]).astype(np.float32), 1e-24)
    distance = np.where(np.isfinite(slope), 0.5 * np.sqrt(square / slope) * np.log(square), 0)
    fraction = steps + 2 - np.log2(np.log(square))
    return np.where(orbits.escaped, fraction, 0), np.where(orbits.escaped, distance, 0)
