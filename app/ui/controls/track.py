"""The values that a slider can take, and where along it each lies."""

import math
from bisect import bisect_left
from dataclasses import dataclass

from simloupe.scenes.settings.declared import DeclaredParameter
from simloupe.scenes.settings.parameters import Around, Span, clamped

_MOST_STEPS, _LOG_STEPS = 10_000, 200
_ZERO_SHARE = 0.05  # of a logarithmic track's length, kept for a stop at zero
_FEW = 64  # more whole numbers than this may count work, and so a slider stays near the scene's own
_A_COUNT, _LEAST_TOP_OF_A_COUNT = Around(16, 4), 16
_WIDE, _VAST = 100, 1e6


@dataclass(frozen=True)
class Track:
    """Its stops rise, and each lies at a share of the length."""

    stops: tuple[float, ...]
    shares: tuple[float, ...]

    @classmethod
    def linear(cls, low: float, high: float, step: float) -> "Track":
        step *= math.ceil((high - low) / step / _MOST_STEPS)
        digits = 6 - math.floor(math.log10(step))  # any further ones come from summing in binary
        inner = (
            round(low + count * step, max(digits, 0)) + 0 for count in range(1, round((high - low) / step))
        )  # never -0.0
        stops = (low, *inner, high)
        return cls(stops, tuple((stop - low) / (high - low) for stop in stops))

    @classmethod
    def logarithmic(cls, low: float, high: float, own: float, whole: bool, zero: bool) -> "Track":
        """Round numbers, and the scene's `own` value so that a drag can come back to it."""
        rounded = {float(f"{low * (high / low) ** (count / _LOG_STEPS):.2g}") for count in range(_LOG_STEPS)}
        inside = (stop for stop in (*rounded, low, high, own) if low <= stop <= high)
        stops, start = sorted(set(map(round, inside)) if whole else set(inside)), _ZERO_SHARE * zero
        shares = [start + (1 - start) * math.log(stop / low) / math.log(high / low) for stop in stops]
        return cls((*[0] * zero, *stops), (*[0.0] * zero, *shares))

    def holds(self, value: float) -> bool:
        """The gap between zero and a logarithmic track's next stop is not part of it."""
        in_the_gap = self.stops[0] == 0 < value < self.stops[1] and self.shares[1] == _ZERO_SHARE
        return self.stops[0] <= value <= self.stops[-1] and not in_the_gap

    def stop_near(self, value: float) -> int:
        return _nearest(self.stops, value)

    def stop_at(self, share: float) -> int:
        return _nearest(self.shares, share)


def track_for(entry: DeclaredParameter) -> Track | None:
    """None for a parameter that is no number, or has no range worth sliding over."""
    if (span := entry.span or _usual_span(entry)) is None:
        return None
    whole, value = entry.type is int, float(entry.value)
    least, most = entry.limits if len(entry.limits) == 2 else (-math.inf, math.inf)
    if isinstance(span, Around):
        middle = value or span.instead_of_zero
        top = max(middle * span.times_more, _LEAST_TOP_OF_A_COUNT * whole)
        span = Span(max(middle / span.times_less, whole), top, log=True)
    low, high = clamped(span.low, least, most), clamped(span.high, least, most)
    if whole:
        low, high = math.ceil(low), math.floor(high)
    if not low < high:
        return None
    if span.log:
        return Track.logarithmic(low, high, value, whole, zero=entry.limits[:1] == (0,))
    step = entry.step or 10.0 ** (math.floor(math.log10(high - low)) - 2)
    return Track.linear(low, high, math.ceil(step) if whole else step)


def _usual_span(entry: DeclaredParameter) -> Span | Around | None:
    """For a parameter that declares only its valid range, as all of a user's own do."""
    if entry.type not in (int, float) or len(entry.limits) != 2 or not isinstance(entry.value, int | float):
        return None
    low, high = entry.limits
    if entry.step:
        return Span(low, high)
    if entry.type is int and low >= 0 and high - low > _FEW:
        return _A_COUNT
    if high - low > _VAST:
        return Around(10, 10) if low >= 0 else None
    return Span(low, high, log=low > 0 and high / low >= _WIDE)


def _nearest(rising: tuple[float, ...], value: float) -> int:
    above = min(max(bisect_left(rising, value), 1), len(rising) - 1)
    return above - (value - rising[above - 1] < rising[above] - value)
