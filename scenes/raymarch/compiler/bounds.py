"""Where a placed shape can be, and how steep its field can be there. Rays rely on both to leave no holes."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from simloupe.scenes.expressions.tree import Scalar
from simloupe.scenes.raymarch.compiler import bending
from simloupe.scenes.raymarch.compiler.field_bounds import slope_of, solid_extent
from simloupe.scenes.raymarch.compiler.placing import Box, Placed, Transform, transformed_box
from simloupe.scenes.raymarch.compiler.ranges import range_of, steepest_in
from simloupe.scenes.raymarch.language.shapes import WARPS
from simloupe.scenes.raymarch.language.solids import Primitive

_STEEPEST = 1e6


def box_union(boxes: Iterable[Box]) -> Box:
    x0, y0, z0, x1, y1, z1 = zip(*boxes, strict=True)
    return min(x0), min(y0), min(z0), max(x1), max(y1), max(z1)


def box_intersection(*boxes: Box) -> Box | None:
    x0, y0, z0, x1, y1, z1 = zip(*boxes, strict=True)
    box = max(x0), max(y0), max(z0), min(x1), min(y1), min(z1)
    return None if box[0] > box[3] or box[1] > box[4] or box[2] > box[5] else box


def _radius(box: Box) -> float:
    """From the y axis."""
    x, z = max(-box[0], box[3]), max(-box[2], box[5])
    return math.sqrt(x * x + z * z)


def _spun(box: Box) -> Box:
    return -_radius(box), box[1], -_radius(box), _radius(box), box[4], _radius(box)


def _with_axes(box: Box, periods: tuple[float, ...], other: Box) -> Box:
    return tuple(other[at] if periods[at % 3] else box[at] for at in range(6))


class Bounds:
    """Finds a shape's boxes and slopes.

    A zone is a box, in the coordinates around a shape, outside which nothing matters.
    """

    def __init__(self, numbers: Mapping[Scalar, float]) -> None:
        self._numbers = numbers

    def extent(self, node: Placed, zone: Box, level: float = 0.0) -> Box | None:
        """A box that holds every point of the zone at which the field is at most `level`, if there may be any."""
        kind, frame, own = node.shape.kind, node.frame, node.numbers
        if node.solid:
            return box_intersection(_solid_extent(node.solid, frame, zone, max(level, 0.0) / frame.gain), zone)
        if kind == "field":
            box = solid_extent(
                node.shape.numbers[0], self._numbers, transformed_box(zone, frame.rows), level / frame.gain
            )
            return box and box_intersection(transformed_box(box, frame.inverse()), zone)
        if kind == "union":
            # Each blend digs at most a quarter of its width, and all of them together at most the whole.
            level += own[0] * frame.gain * min((len(node.children) - 1) / 4, 1) if own else 0
            boxes = [box for child in node.children if (box := self.extent(child, zone, level))]
            return box_union(boxes) if boxes else None
        if kind == "intersection":
            box = zone
            for child in node.children:
                if (inner := self.extent(child, box, level)) is None:
                    return None
                box = inner
            return box
        if kind in WARPS:
            if (box := self.extent(node.children[0], self._inner_zone(node, zone), level)) is None:
                return None
            if kind == "fold":
                box = _with_axes(box, own, transformed_box(zone, frame.rows))
            else:
                box = _spun(box) if kind == "twist" else bending.bent(box, *own)
            return box_intersection(transformed_box(box, frame.inverse()), zone)
        if kind == "shell":
            level += own[0] / 2 * frame.gain
        elif kind == "displace":  # a smaller zone may allow less displacement, and so be smaller again
            for _ in range(2):
                if (box := self.extent(node.children[0], zone, level - self._lowest(node, zone) * frame.gain)) is None:
                    return None
                zone = box
            return zone
        return self.extent(node.children[0], zone, level)

    def slope(self, node: Placed, zone: Box) -> float:
        """A Lipschitz bound of the field within the zone."""
        kind = node.shape.kind
        if node.solid:
            return node.solid.slope
        if kind == "field":
            own = transformed_box(zone, node.frame.rows)
            return _usable(node, node.numbers[1] or slope_of(node.shape.numbers[0], self._numbers, own))
        inner = self._inner_zone(node, zone) if kind in WARPS else zone
        slope = max([self.slope(child, inner) for child in node.children])
        if kind == "twist":  # the most that a shear stretches any length
            shear = abs(node.numbers[0]) * inner[3]
            return slope * (shear + math.sqrt(shear * shear + 4)) / 2
        if kind == "bend":
            solid = self.extent(node.children[0], inner) or inner
            return slope * bending.steepening(transformed_box(zone, node.frame.rows), solid, *node.numbers)
        if kind == "displace":
            steepest = node.numbers[1] or steepest_in(
                node.shape.numbers[0], self._numbers, transformed_box(zone, node.frame.rows)
            )
            return slope + _usable(node, steepest)
        return slope

    def _lowest(self, displaced: Placed, zone: Box) -> float:
        return max(
            range_of(displaced.shape.numbers[0], self._numbers, transformed_box(zone, displaced.frame.rows)).low, -1e30
        )

    def _inner_zone(self, node: Placed, zone: Box) -> Box:
        own = transformed_box(zone, node.frame.rows)
        if node.shape.kind == "twist":
            return _spun(own)
        if node.shape.kind == "bend":
            return bending.straightened(own, *node.numbers)
        return _with_axes(own, node.numbers, tuple(sign * period for sign in (-0.5, 0.5) for period in node.numbers))


def _usable(node: Placed, slope: float) -> float:
    assert node.shape.word
    if not slope <= _STEEPEST:
        raise node.shape.word.mistake(
            "This formula may jump, be NaN or be infinitely steep, so rays could pass through it. "
            f"Make it smooth, or give its steepest slope, as in {node.shape.kind}(…, slope=2)."
        )
    return slope


def _solid_extent(solid: Primitive, frame: Transform, zone: Box, level: float) -> Box:
    if solid.instruction == "linear":
        (x0, y0, z0, x1, _, z1), (height,) = transformed_box(zone, frame.rows), solid.numbers
        return transformed_box((x0, min(y0, height), z0, x1, height + level, z1), frame.inverse())
    if not solid.hull:
        return zone
    return hull_extent((*solid.hull[:3], solid.hull[3] + level * solid.shortfall), frame)


def hull_extent(hull: tuple[float, ...], frame: Transform, sqrt: Callable[[Any], Any] = math.sqrt) -> Box:
    x, y, z, ball = hull
    lows, highs = [], []
    for a, b, c, centre in frame.inverse():
        half = abs(a) * x + abs(b) * y + abs(c) * z + ball * sqrt(a * a + b * b + c * c)
        lows.append(centre - half)
        highs.append(centre + half)
    return (*lows, *highs)
