"""Finding a minibrot: its period from the centre's orbit, and its nucleus by Newton's method."""

import heapq
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import gmpy2

from simloupe.scenes.errors import InputError
from simloupe.scenes.mandelbrot.orbit import bits_for, point
from simloupe.scenes.mandelbrot.parameters import MAX_ITERATIONS, MAX_ZOOM, MIN_ZOOM, Mandelbrot, decimal_place
from simloupe.scenes.viewing.tools import ToolEffect

_STEPS_BETWEEN_YIELDS = 256
_PERIODS_TO_TRY = 12  # of each sort
_NEWTON_STEPS = 48
_FARTHEST = 2  # view heights from the centre
_PERIODS_IN_THE_LIMIT = 200


@dataclass(frozen=True)
class Minibrot:
    nucleus: Any
    period: int
    size: Any  # beside the whole set's


def visit_minibrot(scene: Mandelbrot, index: int, report: Callable[[str], None]) -> Generator[None, None, ToolEffect]:
    """The settings that frame the minibrot of the lowest period near the centre."""
    zoom = scene.decimal_zoom(index)
    centre, height = point(*scene.centre, bits_for(zoom)), 4 / gmpy2.mpfr(str(zoom))
    report("Looking for a minibrot's period")
    for period in (yield from _likely_periods(centre, height, scene.iterations)):
        found = yield from _minibrot(centre, height, period, report)
        if found:
            break
    else:
        raise InputError("No minibrot was found here. Centre the view on some detail, or raise iterations.")
    zoom = max(Decimal(format(1 / found.size, ".3e")), MIN_ZOOM)
    if zoom > MAX_ZOOM:
        raise InputError(f"The minibrot of period {found.period:,} lies at a zoom of {zoom:g}, past the limit.")
    digits = f".{max(zoom.adjusted(), 0) + 20}f"
    re, im = (decimal_place(Decimal(format(part, digits)), zoom) for part in (found.nucleus.real, found.nucleus.imag))
    iterations = min(max(scene.iterations, _PERIODS_IN_THE_LIMIT * found.period), MAX_ITERATIONS)
    settings = {"re": re, "im": im, "zoom": f"{zoom:g}", "iterations": iterations, "reference": ()}
    return ToolEffect(f"A minibrot of period {found.period:,}, at a zoom of {zoom:g}.", settings, scene.frames - 1)


def _orbit(c: Any, steps: int) -> Iterator[tuple[int, Any, Any]]:
    """n, zₙ and dzₙ/dc from z₁ = c, at c's precision, until it escapes."""
    precise = gmpy2.context(precision=c.precision[0])
    z, slope = c, gmpy2.mpc(1)
    for step in range(1, steps + 1):
        yield step, z, slope
        if abs(complex(z)) > 4:
            return
        z, slope = precise.add(precise.square(z), c), precise.add(precise.mul_2exp(precise.mul(z, slope), 1), 1)


def _likely_periods(centre: Any, height: Any, limit: int) -> Generator[None, None, list[int]]:
    """|zₙ / (dzₙ/dc)| is about the way to a nucleus of period n. First come those that are close, then the closest."""
    close: list[int] = []
    nearest: list[tuple[Any, int]] = []
    least = gmpy2.inf()
    for step, z, slope in _orbit(centre, limit):
        size = abs(gmpy2.mpc(z, precision=53))
        way = size / abs(gmpy2.mpc(slope, precision=53)) if slope else gmpy2.inf()
        if way < height / 4 and (len(close) < _PERIODS_TO_TRY // 2 or size < least):
            close.append(step)
            if len(close) == _PERIODS_TO_TRY:
                break
        least = min(least, size)
        (heapq.heappush if len(nearest) < _PERIODS_TO_TRY else heapq.heappushpop)(nearest, (-way, step))
        if step % _STEPS_BETWEEN_YIELDS == 0:
            yield
    return list(dict.fromkeys(close + [step for _, step in sorted(nearest, reverse=True)]))


def _minibrot(
    centre: Any, height: Any, period: int, report: Callable[[str], None]
) -> Generator[None, None, Minibrot | None]:
    """A minibrot is about as much smaller than the view as the view is than the set, so it needs twice the digits."""
    c = gmpy2.mpc(centre, precision=2 * centre.precision[0])
    for attempt in range(1, _NEWTON_STEPS + 1):
        report(f"Minibrot of period {period:,}: Newton's step {attempt}")
        for step, z, slope in _orbit(c, period):  # noqa: B007
            if step % _STEPS_BETWEEN_YIELDS == 0:
                yield
        if step < period or not slope:
            return None
        precise = gmpy2.context(precision=c.precision[0])
        move = precise.div(z, slope)
        c = precise.sub(c, move)
        if not abs(c - centre) < _FARTHEST * height:
            return None
        if abs(move) * abs(slope) ** 2 < 1e-12:  # the minibrot's size is about 1 / slope²
            return (yield from _measured(c, period))
        if (needed := 2 * gmpy2.get_exp(abs(slope)) + 96) > c.precision[0]:
            c = gmpy2.mpc(c, precision=needed + 64)
    return None


def _measured(nucleus: Any, period: int) -> Generator[None, None, Minibrot | None]:
    """None for a bulb, which is a disc and not a cardioid, or if the true period divides this one."""
    by_z, by_c_twice, by_both = gmpy2.mpc(1), gmpy2.mpc(0), gmpy2.mpc(0)
    for step, precise_z, precise_by_c in _orbit(nucleus, period):
        z, by_c = gmpy2.mpc(precise_z, precision=53), gmpy2.mpc(precise_by_c, precision=53)
        if step == period:
            break
        if period % step == 0 and abs(z) * abs(by_c) < 1e-6:
            return None
        by_c_twice, by_both = 2 * (z * by_c_twice + by_c * by_c), 2 * (z * by_both + by_c * by_z)
        by_z *= 2 * z
        if step % _STEPS_BETWEEN_YIELDS == 0:
            yield
    shape = -(by_c_twice / (2 * by_c) + by_both / by_z) / (by_c * by_z)  # 0 for a cardioid and 1 for a disc
    return Minibrot(nucleus, period, 1 / abs(by_c * by_z)) if abs(shape) < abs(shape - 1) else None
