"""Where a user's own field is solid, and how steep it is. Both give the same bits on every machine."""

import math
from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from simloupe.scenes.expressions.intervals import enclosure
from simloupe.scenes.expressions.tree import Formula, Scalar
from simloupe.scenes.portable import fill
from simloupe.scenes.raymarch.compiler.placing import Box
from simloupe.scenes.raymarch.compiler.ranges import steepest_in
from simloupe.scenes.raymarch.language.formulas import in_space

_CELLS, _MOST_ROUNDS = 8, 12
_CORNERS = np.indices((_CELLS,) * 3).reshape(3, -1).T / _CELLS
_LONGEST_BOUNDED = 250  # steps. Intervals say nothing of a longer formula, and take long to say it
_SPLITTING = 400  # steps in all, for the pieces of a box in which a slope is bounded
_SAMPLES = fill(np.arange(3 * 256)).reshape(3, -1).astype(float) + 0.5
_NEARNESS = np.resize([1, 1, 1 / 4, 1 / 16], 256)  # most fields are busiest about their origin
_LOOSEST, _TYPICAL, _MARGIN = 50, 0.99, 1.5


def solid_extent(distance: Scalar, numbers: Mapping[Scalar, float], zone: Box, level: float) -> Box | None:
    """Cuts the zone into cells, keeps the box round those where the field may be as low as `level`, and so on."""
    return _extent(in_space(distance, numbers), tuple(zone), level)


@lru_cache(maxsize=64)
def _extent(formula: Formula, zone: Box, level: float) -> Box | None:
    low, high = np.array(zone[:3]), np.array(zone[3:])
    for _ in range(_MOST_ROUNDS * (len(formula.steps) <= _LONGEST_BOUNDED)):
        lows, cell = low + _CORNERS * (sides := high - low), sides / _CELLS
        if not (kept := ~(enclosure(formula, lows, lows + cell)[0] > level)).any():
            return None
        low, high = lows[kept].min(axis=0), np.minimum(lows[kept].max(axis=0) + cell, high)
        if (high - low >= 0.99 * sides).all():
            break
    return (*low.tolist(), *high.tolist())


def slope_of(distance: Scalar, numbers: Mapping[Scalar, float], zone: Box) -> float:
    """The bound that intervals prove. Where that is absurd, as for a fractal's estimate, it is measured instead."""
    formula = in_space(distance, numbers)
    slopes = _sampled_slopes(formula, tuple(zone))
    proven = steepest_in(distance, numbers, zone, _SPLITTING // len(formula.steps))
    if len(slopes) and slopes[-1] and not proven <= _LOOSEST * slopes[-1]:
        return max(_MARGIN * slopes[int(_TYPICAL * len(slopes))], _MARGIN)  # estimates have spikes that samples miss
    return max(proven, 1e-9)


@lru_cache(maxsize=64)
def _sampled_slopes(formula: Formula, zone: Box) -> list[float]:
    low, high = np.array(zone[:3])[:, None], np.array(zone[3:])[:, None]
    middle, step = np.clip(0, low, high), 1e-8 * max(map(abs, zone))
    points = middle + (low + _SAMPLES * (high - low) - middle) * _NEARNESS
    here, *nearby = formula(*(points[:, None] + step * np.eye(3, 4, 1)[..., None]), portable=True)
    with np.errstate(all="ignore"):
        x, y, z = ((value - here) / step for value in nearby)
        return sorted(filter(math.isfinite, np.sqrt(x * x + y * y + z * z).tolist()))
