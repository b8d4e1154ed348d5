"""Signed distances to solids at the origin. Each takes a point, and then the numbers of its instruction."""

import taichi as ti

from simloupe.kernels.annotations import Array, Value
from simloupe.kernels.raymarch.packets import Triple, clamped, greatest, least
from simloupe.kernels.tiers import Tier
from simloupe.kernels.values import element, held

BULB_SKIN = 0.002
# An orbit that passes near the origin hardly stretches, which puts spikes in the estimate that rays would jump from.
BULB_LEAST_STRETCH = 3.0


def length(tier: Tier, vector: Triple) -> Value:
    vector = tuple(map(held, vector))
    return held(tier.sqrt(tier.dot(vector, vector)))


def _beyond(tier: Tier, gaps: Triple) -> Value:
    """The distance to a box or a rectangle, given those to each pair of its sides."""
    gaps = tuple(map(held, gaps))
    widest = gaps[0]
    for gap in gaps[1:]:
        widest = greatest(widest, gap)
    return length(tier, tuple(greatest(gap, 0.0) for gap in gaps)) + least(widest, 0.0)


def box(tier: Tier, point: Triple, x: Value, y: Value, z: Value, rounding: Value) -> Value:
    """Half sides, less the rounding. A capsule is one too."""
    return _beyond(tier, tuple(ti.abs(part) - half for part, half in zip(point, (x, y, z), strict=True))) - rounding


def lathe(tier: Tier, point: Triple, ring: Value, width: Value, height: Value, rounding: Value) -> Value:
    """A rounded rectangle turned about y: a cylinder or a torus."""
    outward = length(tier, (point[0], point[2])) - ring
    return _beyond(tier, (ti.abs(outward) - width, ti.abs(point[1]) - height)) - rounding


def cone(tier: Tier, point: Triple, base: Value, top: Value, half: Value, per_square_side: Value) -> Value:
    radius, y = length(tier, (point[0], point[2])), point[1]
    to_cap = (greatest(radius - ti.select(y < 0, base, top), 0.0), held(ti.abs(y) - half))
    side, from_rim = (held(top - base), held(half + half)), (held(radius - base), held(y + half))
    share = clamped(tier.mul(tier.dot(from_rim, side), per_square_side))
    to_side = tuple(held(offset - tier.mul(share, part)) for offset, part in zip(from_rim, side, strict=True))
    distance = held(tier.sqrt(least(tier.dot(to_cap, to_cap), tier.dot(to_side, to_side))))
    return ti.select(greatest(to_side[0], to_cap[1]) < 0, -distance, distance)


def gyroid(tier: Tier, point: Triple, frequency: Value, per_steepest: Value, half_thickness: Value) -> Value:
    sines, cosines = zip(*((ti.sin(part * frequency), ti.cos(part * frequency)) for part in point), strict=True)
    return tier.mul(ti.abs(tier.dot(sines, (*cosines[1:], cosines[0]))), per_steepest) - half_thickness


def menger_holes(tier: Tier, point: Triple, holes: Value, sixth: Value) -> Value:
    """How far inside one level's holes a point is. There are `holes` in a unit, and `sixth` is half a hole's side."""
    phases = [held(tier.mul(part, holes)) for part in point]
    x, y, z = (held(ti.abs(phase - ti.floor(phase + 0.5))) for phase in phases)
    middle = greatest(least(x, y), least(greatest(x, y), z))
    return tier.mul(1 - tier.mul(middle, 6.0), sixth)


def bulb_distance(tier: Tier, seed: Triple, orbit: Triple, stretch: Value) -> Value:
    """The usual estimate, which far away would exceed the distance to the origin."""
    radius = held(greatest(length(tier, orbit), 1e-6))
    estimate = tier.div(tier.mul(tier.mul(ti.log(radius), radius), 0.5), stretch)
    return least(estimate, length(tier, seed)) - BULB_SKIN


def sampled(tier: Tier, grid: Array, point: Triple, per_cell: Value, sizes: Triple) -> Value:
    """A grid of distances about the origin, trilinear, and cut off at its own box."""
    corner: Value = 0
    shares, gaps = [], []
    for part, size in zip(point, sizes, strict=True):
        middle, cells = held(tier.mul(size - 1, 0.5)), held(tier.mul(part, per_cell))
        place = held(ti.min(ti.max(cells + middle, 0.0), size - 1))  # these also keep a NaN within the array
        below = held(least(ti.floor(place), size - 2))
        corner = held(corner * ti.cast(size, ti.i32) + ti.cast(below, ti.i32))
        shares.append(held(place - below))
        gaps.append(ti.abs(cells) - middle)
    _, rows, columns = (held(ti.cast(size, ti.i32)) for size in sizes)
    values = [
        held(element(grid, corner + (x * rows + y) * columns + z)) for x in (0, 1) for y in (0, 1) for z in (0, 1)
    ]
    for share in reversed(shares):
        values = [held(low + tier.mul(high - low, share)) for low, high in zip(values[::2], values[1::2], strict=True)]
    return greatest(values[0], tier.div(_beyond(tier, tuple(gaps)), per_cell))
