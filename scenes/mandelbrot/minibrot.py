"""Finding a minibrot: its period from an orbit, its nucleus by Newton's method, and the stretch that suits it."""

import cmath
import heapq
import math
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

import gmpy2

from simloupe.kernels.mandelbrot.formula import FORMULAS, EscapeFormula
from simloupe.scenes.errors import InputError
from simloupe.scenes.mandelbrot.orbit import bits_for, point
from simloupe.scenes.mandelbrot.parameters import (
    MAX_ITERATIONS,
    MAX_STRETCH,
    MAX_ZOOM,
    MIN_ZOOM,
    Mandelbrot,
    decimal_place,
)
from simloupe.scenes.viewing.tools import ToolEffect

Report = Callable[[str], None]
_STEPS_BETWEEN_YIELDS = 256
_PERIODS_TO_TRY = 12  # of each sort
_NEWTON_STEPS = 48
_FARTHEST = 2  # times the size of the search
_SEARCHES_ROUND_A_CLICK = (1 / 12, 1 / 3, 1)  # in view heights
_PERIODS_IN_THE_LIMIT, _PERIODS_ON_THE_WAY = 200, 20
_ALL_BUT_THERE = 0.9


class Jacobian(NamedTuple):
    """The map from m to u·m + v·conj(m). Such is dz/dc, whose v is 0 unless the formula reflects."""

    u: Any
    v: Any

    def rounded(self) -> "Jacobian":
        return Jacobian(*(gmpy2.mpc(part, precision=53) for part in self))

    @property
    def determinant(self) -> Any:
        return gmpy2.norm(self.u) - gmpy2.norm(self.v)

    def undone(self, z: Any) -> Any:
        return (self.u.conjugate() * z - self.v * z.conjugate()) / self.determinant


@dataclass(frozen=True)
class Minibrot:
    """A small copy of the set."""

    nucleus: Any
    period: int
    size: Any  # beside the whole set's
    slope: Jacobian


@dataclass(frozen=True)
class _Search:
    """The part of the plane in which a minibrot is sought."""

    formula: EscapeFormula
    centre: Any
    to_the_plane: Jacobian  # from the picture, in which the search is of size 1

    def reach(self, move: Any) -> Any:
        return abs(self.to_the_plane.undone(move))


def _search(scene: Mandelbrot, index: int, at: tuple[float, float] | None, size: float) -> _Search:
    if scene.julia:
        raise InputError("This works in the plane of c, and not in a Julia set. Empty `julia` first.")
    zoom, (right, down) = scene.decimal_zoom(index), scene.axes()
    re, im = map(Decimal, scene.place_at(*at, zoom, zoom)) if at else scene.centre
    half = 2 * size / gmpy2.mpfr(str(zoom))
    axes = Jacobian((right + 1j * down) * half, (right - 1j * down) * half)
    return _Search(FORMULAS[scene.formula](scene.power), point(re, im, bits_for(scene.finest(zoom))), axes)


def visit_minibrot(
    scene: Mandelbrot, index: int, at: tuple[float, float] | None, report: Report
) -> Generator[None, None, ToolEffect]:
    """The settings that go towards the minibrot of the lowest period near the centre, or near a place beside it."""
    for size in _SEARCHES_ROUND_A_CLICK if at else (1,):
        search = _search(scene, index, at, size)
        report("Looking for a minibrot's period")
        for period in (yield from _likely_periods(search, scene.iterations)):
            if found := (yield from _minibrot(search, period, report)):
                return _towards(scene, index, found)
    raise InputError("No minibrot was found here. Start from some detail, or raise iterations.")


def _towards(scene: Mandelbrot, index: int, found: Minibrot) -> ToolEffect:
    share, start = scene.newton_depth, scene.decimal_zoom(index)
    there = max(Decimal(format(1 / found.size, ".3e")), MIN_ZOOM)
    zoom = Decimal(f"{start * (there / start) ** Decimal(share):.3e}")
    if zoom > MAX_ZOOM:
        raise InputError(f"The minibrot of period {found.period:,} lies at a zoom of {there:g}, past the limit.")
    settings = _unstretching(scene, found.slope) if scene.formula != "mandelbrot" else {}
    finest = min(max(there, zoom), MAX_ZOOM) * Decimal(settings.get("stretch", scene.stretch))
    digits = f".{max(finest.adjusted(), 0) + 20}f"
    re, im = (decimal_place(Decimal(format(part, digits)), finest) for part in (found.nucleus.real, found.nucleus.imag))
    periods = _PERIODS_IN_THE_LIMIT if share > _ALL_BUT_THERE else _PERIODS_ON_THE_WAY
    iterations = min(max(scene.iterations, periods * found.period), MAX_ITERATIONS)
    settings |= {"re": re, "im": im, "zoom": f"{zoom:g}", "iterations": iterations, "reference": ()}
    message = f"minibrot of period {found.period:,}, at a zoom of {there:g}."
    return ToolEffect(
        f"A {message}" if share == 1 else f"{share:.0%} of the way to a {message}", settings, scene.frames - 1
    )


def unstretch(scene: Mandelbrot, index: int) -> Generator[None, None, ToolEffect]:
    """By dz/dc at the last step at which the view is still small beside z."""
    search, last = _search(scene, index, None, 1), None
    for step, z, slope in _orbit(search.formula, search.centre, scene.iterations):
        rounded = slope.rounded()
        if last and rounded.determinant and search.reach(rounded.undone(gmpy2.mpc(z, precision=53))) < 1:
            break
        last = rounded
        if step % _STEPS_BETWEEN_YIELDS == 0:
            yield
    settings = _unstretching(scene, last or Jacobian(1, 0))
    return ToolEffect(f"The stretch is now {settings['stretch']:g}.", settings)


def _unstretching(scene: Mandelbrot, slope: Jacobian) -> dict[str, Any]:
    """The stretch that shows more of the plane along the way in which z changes least."""
    u, v = map(abs, slope)
    if not (u and v):
        return {"stretch": 1.0, "stretch_angle": 0.0}
    stretch = float(min(gmpy2.sqrt((u + v) / abs(u - v)), MAX_STRETCH)) if u != v else MAX_STRETCH
    way = math.degrees(cmath.phase(complex(-(slope.v / v) / (slope.u / u)))) / 2
    angle = math.remainder((-way if scene.mirrored else way) - scene.rotation, 180)
    return {"stretch": float(f"{stretch:.4g}"), "stretch_angle": round(angle, 3 + round(2 * math.log10(stretch))) + 0.0}


def _orbit(formula: EscapeFormula, c: Any, steps: int) -> Iterator[tuple[int, Any, Jacobian]]:
    """n, zₙ and dzₙ/dc from z₁ = c, at c's precision, until it escapes."""
    precise, power = gmpy2.context(precision=c.precision[0]), formula.power
    z, u, v = c, gmpy2.mpc(1), gmpy2.mpc(0)
    for step in range(1, steps + 1):
        yield step, z, Jacobian(u, v)
        if abs(complex(z)) > 4:
            return
        with precise:
            across, up = formula.signs(gmpy2.sign(z.real), gmpy2.sign(z.imag)) if formula.reflects else (1, 1)
            if across != up:
                u, v = v.conjugate(), u.conjugate()
            folded = formula.fold_precisely(z)
            gain = int(across) * power * (folded ** (power - 1) if power > 2 else folded)
            z, u, v = formula.precisely(z) + c, gain * u + 1, gain * v if v else v


def _likely_periods(search: _Search, limit: int) -> Generator[None, None, list[int]]:
    """zₙ / (dzₙ/dc) is about the way to a nucleus of period n. First come those that are close, then the closest."""
    close: list[int] = []
    nearest: list[tuple[Any, int]] = []
    least = gmpy2.inf()
    for step, precise_z, precise_slope in _orbit(search.formula, search.centre, limit):
        z, slope = gmpy2.mpc(precise_z, precision=53), precise_slope.rounded()
        way = search.reach(slope.undone(z)) if slope.determinant else gmpy2.inf()
        if way < 1 / 4 and (len(close) < _PERIODS_TO_TRY // 2 or abs(z) < least):
            close.append(step)
            if len(close) == _PERIODS_TO_TRY:
                break
        least = min(least, abs(z))
        (heapq.heappush if len(nearest) < _PERIODS_TO_TRY else heapq.heappushpop)(nearest, (-way, step))
        if step % _STEPS_BETWEEN_YIELDS == 0:
            yield
    return list(dict.fromkeys(close + [step for _, step in sorted(nearest, reverse=True)]))


def _minibrot(search: _Search, period: int, report: Report) -> Generator[None, None, Minibrot | None]:
    """A minibrot is about as much smaller than the view as the view is than the set, so it needs twice the digits."""
    c, power = gmpy2.mpc(search.centre, precision=2 * search.centre.precision[0]), search.formula.power
    for attempt in range(1, _NEWTON_STEPS + 1):
        report(f"Minibrot of period {period:,}: Newton's step {attempt}")
        for step, z, slope in _orbit(search.formula, c, period):  # noqa: B007
            if step % _STEPS_BETWEEN_YIELDS == 0:
                yield
        with gmpy2.context(precision=c.precision[0]):
            if step < period or not slope.determinant:
                return None
            c -= (move := slope.undone(z))
        if not search.reach(c - search.centre) < _FARTHEST:
            return None
        steepest = abs(slope.u) + abs(slope.v)
        if abs(move) * steepest ** (power / (power - 1)) < 1e-12:  # that is about 1 / the minibrot's size
            return (yield from _measured(search.formula, c, period))
        if (needed := 2 * gmpy2.get_exp(steepest) + 96) > c.precision[0]:
            c = gmpy2.mpc(c, precision=needed + 64)
    return None


def _measured(formula: EscapeFormula, nucleus: Any, period: int) -> Generator[None, None, Minibrot | None]:
    """None if the true period divides this one, or for a bulb of z² + c, which is a disc and not a cardioid."""
    by_z, by_c_twice, by_both, power = gmpy2.mpc(1), gmpy2.mpc(0), gmpy2.mpc(0), formula.power
    for step, precise_z, slope in _orbit(formula, nucleus, period):
        z, by_c = gmpy2.mpc(precise_z, precision=53), gmpy2.mpc(slope.u, precision=53)
        if step == period:
            break
        if period % step == 0 and abs(z) * abs(by_z) ** (1 / (power - 1)) < 1e-6:
            return None
        by_c_twice, by_both = 2 * (z * by_c_twice + by_c * by_c), 2 * (z * by_both + by_c * by_z)
        by_z *= power * z ** (power - 1)  # a fold changes only its angle
        if step % _STEPS_BETWEEN_YIELDS == 0:
            yield
    if not (by_z and slope.rounded().determinant):
        return None
    if formula == EscapeFormula():
        shape = -(by_c_twice / (2 * by_c) + by_both / by_z) / (by_c * by_z)  # 0 for a cardioid and 1 for a disc
        if not abs(shape) < abs(shape - 1):
            return None
    size = 1 / (gmpy2.sqrt(abs(slope.rounded().determinant)) * abs(by_z) ** (1 / (power - 1)))
    return Minibrot(nucleus, period, size, slope.rounded())
