"""Fitting the iteration limit to what a view holds."""

from decimal import Decimal

import numpy as np

from simloupe.scenes.mandelbrot.parameters import MAX_ITERATIONS
from simloupe.scenes.oracle import Numbers

_LEAST = 1000
_LATE_SHARE = 0.005  # if so many pixels escape in the limit's second half, about as many lie just past it
_MOST_FOR_A_DIGIT = 4000  # of the zoom, in a view where nothing has escaped: it may truly be inside the set


def fitting_limit(counts: Numbers, limit: int, zoom: Decimal) -> int:
    """One step towards a limit that hides no detail and wastes little. There is a wide band in which it stays."""
    escaped = counts[counts < limit]
    if len(escaped) == 0:
        too_low = limit < _MOST_FOR_A_DIGIT * max(zoom.adjusted(), 0)
    else:
        too_low = len(escaped) < len(counts) and int(np.sum(2 * escaped >= limit)) > _LATE_SHARE * len(counts)
    if too_low:
        return min(2 * limit, MAX_ITERATIONS)
    if len(escaped) and limit > _LEAST and 16 * escaped.max() < limit:
        return max(4 * int(escaped.max()), _LEAST)
    return limit
