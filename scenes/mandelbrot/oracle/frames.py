"""The oracle of a Mandelbrot frame.

Within float64's reach, an exact frame must equal NumPy's iteration bit for bit. For any other, the iteration also
carries a disc that bounds what rounding can do.

Deeper, a cell is iterated in arbitrary precision, or many beside a second orbit. It is ill-conditioned if nudging c
would bend its orbit.
"""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from simloupe.scenes.mandelbrot.oracle import second_orbit
from simloupe.scenes.mandelbrot.oracle.arbitrary import NEAR_THE_TIP, PARTED, OrbitOutcome, outcome
from simloupe.scenes.mandelbrot.oracle.floats import ROUNDING, OrbitEnds, PastEscape, Points, iterate, past_escape
from simloupe.scenes.mandelbrot.oracle.step import Step, in_the_plane, steepest
from simloupe.scenes.mandelbrot.parameters import Mandelbrot, MandelbrotParameters, too_far_apart
from simloupe.scenes.oracle import FOREIGN, Accuracy, Cells, Evidence, Expectation, Law, Numbers, Oracle, in_blocks
from simloupe.scenes.viewing.tiles import whole_size

_LOOSEST = 1.05
_NUDGES = {"exact": 2.0**-38, "fast": 2.0**-18}
_LINEAR = 0.1  # the share of z by which a nudge may change it
_FEWEST_AT_ONCE, _SECONDS_ONE_BY_ONE = 32, 0.5  # up to either, deep cells get arbitrary precision
_INACCURATE_SHARE, _FEWEST_TO_JUDGE, _MOST_TO_JUDGE = 0.01, 64, 16384
_VAGUE = 0.02  # the doubt in the last z that leaves `smooth` and `distance` unchecked


class MandelbrotOracle(Oracle[MandelbrotParameters]):
    """Iterates a frame's cells again: in floats if it is shallow, and in higher precision if it is deep."""

    _deep: tuple[Evidence, dict[str, Expectation]] | None = None  # from `expect`, for `accuracy` to take

    def seconds_for_a_cell(self, tier: str) -> float:
        scene = self.parameters
        if isinstance(scene, Mandelbrot) and _is_perturbed(scene, index := scene.deepest_frame, tier):
            at_once = second_orbit.real_for(scene, index)
            return second_orbit.seconds_for_a_cell(scene, index) if at_once else scene.seconds_for_a_deep_cell(index)
        return 1e-7 + scene.iterations * (3e-9 if tier == "exact" else 1.2e-8) * scene.step[1] / 2 * (
            1 + scene.is_skewed
        )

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
            self._deep = evidence, in_blocks(evidence.cells, lambda cells: _expect_deep(deep, index, cells, tier))
            return self._deep[1]
        return in_blocks(evidence.cells, lambda cells: self._expect(index, cells, tier, set(evidence.values)))

    def accuracy(self, evidence: Evidence) -> Accuracy:
        """Rounding is chaotic where it matters, so a run that rounds in another way shows which counts it decided."""
        scene, known, self._deep = self.parameters, self._deep, None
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
            if known and known[0] is evidence:
                other = known[1][channel].values[chosen]
            elif self._judged_as_deep(evidence):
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
        remedy = f"lower iterations to {safe}, past which float64 cannot follow this view's orbits"
        dust = (
            ", or set precision=coarse to keep its chaotic dust as a picture" if Step(*scene.step).has_creases else ""
        )
        return Accuracy((law,), remedy + dust)

    def _expect(
        self, index: int, cells: Cells, tier: str, channels: set[str], nudged: bool = False
    ) -> dict[str, Expectation]:
        scene, grid = self.parameters, self.parameters.grid(index)
        grid = grid.nudged() if nudged else grid
        nudge = None
        if tier == "fast" and isinstance(scene, Mandelbrot) and scene.outgrows_float32(index):
            nudge = _nudge(scene, index, cells, tier)
        real: Any = np.float64 if scene.is_double(index, tier) else np.float32
        stretched = isinstance(scene, Mandelbrot) and scene.stretch != 1
        pixel = grid.pixel / abs(_axes(scene)[0]) if stretched else grid.pixel
        points, rule = Points.of(grid, cells, real, pixel), Step(*scene.step)
        # How far another order of rounding can move a point: its terms are no larger than |origin| + |point|.
        slack = np.finfo(real).eps * 2 * (abs(grid.origin) + np.hypot(points.x, points.y))
        width, height = whole_size(scene)
        if stretched:  # but here the steps across and down may cancel
            slack += np.finfo(real).eps * 2 * abs(grid.by_column) * width
        if nudge is not None:
            slack += nudge * pixel * height
        limit = scene.iterations
        parting = math.inf if nudge is None else PARTED / height
        orbits = iterate(rule, points, limit, None if tier == "exact" else slack, parting, "distance" in channels)
        count = np.minimum(orbits.count, limit)
        doubt = np.maximum(np.minimum(orbits.latest, limit) - count, count - orbits.earliest)
        if nudge is not None:  # this disc is a likely size and not a bound, so a wide one may reach the next count
            doubt = np.maximum(doubt, orbits.radius > _VAGUE)
        expected = {"count": Expectation.of(count, _LOOSEST if tier == FOREIGN else doubt, doubt > 1, orbits.escaped)}
        if channels - {"count"}:
            vague = (orbits.earliest != orbits.latest) | (orbits.radius > _VAGUE)
            expected |= _continuous(scene, orbits, points, count, tier, vague)
        return expected


def _axes(scene: MandelbrotParameters) -> Numbers:
    axes = np.array([1, -1j])
    return in_the_plane(scene, axes) if isinstance(scene, Mandelbrot) else axes


@lru_cache(maxsize=8)
def _is_perturbed(scene: Mandelbrot, index: int, tier: str) -> bool:
    if not (pilots := scene.pilots(index, tier)):
        return scene.is_deep(index)
    both = np.hstack([Points.of(grid, np.arange(grid.cells), np.float64, 1.0)[:4] for grid in pilots])
    with np.errstate(all="ignore"):
        counts = iterate(Step(*scene.step), Points._make([*both, 1.0, 1.0]), scene.iterations).count
    return too_far_apart(*np.minimum(counts, scene.iterations).reshape(2, -1))


def _scattered(cells: Cells, width: int) -> Cells:
    """Which of the cells are a fair sample. A check's one row and one column may run along a filament."""
    row, column = np.divmod(cells, width)
    fair = np.flatnonzero((row != np.bincount(row).argmax()) & (column != np.bincount(column).argmax()))
    return np.random.default_rng(0).permutation(fair)[:_MOST_TO_JUDGE]


def _places(scene: Mandelbrot, cells: Cells) -> Numbers:
    """In the plane, in view heights from the centre."""
    row, column = np.divmod(cells, scene.width)
    (left, top), (width, height) = scene.corner, scene.whole_size
    pixels = left + column + (1 - width) / 2 + 1j * ((height - 1) / 2 - top - row)
    places: Numbers = in_the_plane(scene, pixels / height)
    return places


def _outcomes(scene: Mandelbrot, index: int, cells: Cells) -> OrbitOutcome:
    places = _places(scene, cells)
    many = len(cells) > max(_FEWEST_AT_ONCE, _SECONDS_ONE_BY_ONE / scene.seconds_for_a_deep_cell(index))
    if many and second_orbit.real_for(scene, index):
        return second_orbit.outcomes(scene, index, places)
    return OrbitOutcome(*map(np.array, zip(*(outcome(scene, index, one) for one in places.tolist()), strict=True)))


def _nudge(scene: Mandelbrot, index: int, cells: Cells, tier: str) -> Numbers:
    """In view heights. Perturbation's errors are relative to a cell's offset from the reference."""
    gaps = (part - origin for part, origin in zip(scene.centre, scene.reference_point(), strict=True))
    to_reference = math.hypot(*(float(gap * scene.decimal_zoom(index)) / 4 for gap in gaps))
    nudge: Numbers = _NUDGES[tier] * (np.abs(_places(scene, cells)) + to_reference + scene.stretch / 16)
    return nudge


def _expect_deep(scene: Mandelbrot, index: int, cells: Cells, tier: str) -> dict[str, Expectation]:
    count, escaped, z, c, beyond, *slopes, sensitivity, closeness, noise, crease = _outcomes(scene, index, cells)
    nudge = _nudge(scene, index, cells, tier) + ROUNDING[tier] * scene.power / 2 * noise
    unsure, on_an_edge = ~(nudge * sensitivity < _LINEAR), ~(nudge * closeness < _LINEAR)
    unsure |= on_an_edge & (np.abs(c) > NEAR_THE_TIP)
    radius = np.maximum(nudge * steepest(*slopes), nudge * sensitivity)
    rows = np.stack([part for one in (z, *np.divide(slopes, scene.whole_size[1])) for part in (one.real, one.imag)])
    orbits = OrbitEnds(count, escaped, rows, count, count, radius, ~(nudge * crease < _LINEAR))
    pixel = float(4 / scene.decimal_zoom(index) / scene.whole_size[1])
    points = Points(z.real, z.imag, c.real, c.imag, pixel, 0.0 if scene.julia else pixel)
    vague = unsure | on_an_edge | (radius > _VAGUE)
    vague |= (beyond > 0) & (count + beyond >= scene.iterations) & (np.abs(c) > NEAR_THE_TIP)  # it was cut short
    expected = {"count": Expectation.of(count, on_an_edge.astype(float), unsure, escaped)}
    return expected | _continuous(scene, orbits, points, count + beyond, tier, vague)


def _continuous(
    scene: MandelbrotParameters, orbits: OrbitEnds, points: Points, steps: Numbers, tier: str, vague: Numbers
) -> dict[str, Expectation]:
    past: PastEscape = past_escape(Step(*scene.step), orbits, points, scene.steps_past_escape, _axes(scene))
    smooth, radius = steps + past.fraction, orbits.radius * np.maximum(past.gain / 8, 1)
    rounding = np.where(orbits.escaped, (2e-6 if tier == "exact" else 1e-4) + 8 * radius, 0)
    vague = vague | (radius > _VAGUE)
    bent = vague | (orbits.escaped & (orbits.creased | (radius * past.skew > _VAGUE)))
    return {
        "smooth": Expectation.of(smooth, rounding + 3e-7 * np.abs(smooth), vague, orbits.escaped),
        "distance": Expectation.of(
            past.distance, 1e-12 + 10 * rounding * past.skew * past.distance, bent, orbits.escaped
        ),
    }
