"""Boxes and slopes through a bend. A point's `stretch` is its distance from the bend's axis, over the bend's radius."""

import math

import numpy as np

from simloupe.scenes.expressions.operations import PORTABLE
from simloupe.scenes.portable import sincos
from simloupe.scenes.raymarch.compiler.placing import Box

_LEAST_STRETCH = 0.2


def _stretches(zone: Box, curvature: float) -> tuple[float, float]:
    """The least and the most in a zone of the bent space."""
    (x0, x1), (y0, y1) = sorted(curvature * x for x in zone[::3]), sorted(1 - curvature * y for y in zone[1::3])
    near, far = (max(x0, -x1, 0), max(y0, -y1, 0)), (max(-x0, x1), max(-y0, y1))
    return math.sqrt(near[0] * near[0] + near[1] * near[1]), math.sqrt(far[0] * far[0] + far[1] * far[1])


def _holds_the_seam(zone: Box, curvature: float) -> bool:
    """That is where the two ends would meet, half a turn from the origin."""
    return zone[0] <= 0 <= zone[3] and max(curvature * y for y in zone[1::3]) >= 1


def straightened(zone: Box, curvature: float) -> Box:
    corners = np.meshgrid(curvature * np.array(zone[::3]), 1 - curvature * np.array(zone[1::3]))
    angles = np.array([-math.pi, math.pi]) if _holds_the_seam(zone, curvature) else PORTABLE["atan2"](*corners)
    x, y = (angles / curvature).ravel().tolist(), [(1 - one) / curvature for one in _stretches(zone, curvature)]
    return min(x), min(y), zone[2], max(x), max(y), zone[5]


def bent(box: Box, curvature: float) -> Box:
    first, last = sorted(curvature * x for x in box[::3])
    sines, cosines = sincos(np.clip(np.arange(-2, 3) * (math.pi / 2), first, last))
    stretches = 1 - curvature * np.array(box[1::3])[:, None]
    x, y = (stretches * sines / curvature).ravel().tolist(), ((1 - stretches * cosines) / curvature).ravel().tolist()
    return min(x), min(y), box[2], max(x), max(y), box[5]


def steepening(zone: Box, solid: Box, curvature: float) -> float:
    """The most that a distance to the straight solid can be, as a multiple of that to the bent one.

    Space is squeezed without limit about the axis, but no point there is far from the straight solid.
    """
    inmost = max(min(1 - curvature * y for y in solid[1::3]), _LEAST_STRETCH)
    around = (math.pi + max(abs(curvature * x) for x in solid[::3])) / min(inmost, 1)
    anywhere = math.sqrt(1 + around * around)
    nearest = 0 if _holds_the_seam(zone, curvature) else _stretches(zone, curvature)[0]
    return max(1 / nearest, 1) if nearest * anywhere > 1 else anywhere
