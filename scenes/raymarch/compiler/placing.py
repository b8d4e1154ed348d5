"""A shape at one time, with its moves, turns, scales and plain paints folded into its solids."""

import math
from collections.abc import Mapping
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

from simloupe.scenes.expressions.tree import Scalar
from simloupe.scenes.raymarch.language.files import ShapeFiles
from simloupe.scenes.raymarch.language.shapes import Shape
from simloupe.scenes.raymarch.language.solids import SOLIDS, Primitive

Box = tuple[float, ...]  # the low corner, then the high one
Row = tuple[float, float, float, float]
_NANS = repeat(math.nan)
_CLAY, _SLATE, _PLAIN_FINISH = (0.86, 0.56, 0.38), (0.58, 0.6, 0.64), (0.35, 0.0, 0.0, 0.0)
_CLEAR = (1.0, 1.0, 1.0)


class Transform(NamedTuple):
    """Gives a shape's own coordinates from those around it."""

    rows: tuple[Row, ...] = ((1.0, 0.0, 0.0, 0.0), (0.0, 1.0, 0.0, 0.0), (0.0, 0.0, 1.0, 0.0))
    gain: float = 1.0  # turns its own distances into the scene's
    size: float = 1.0  # its scale since the last warp, or 0 if that differs between axes

    @property
    def numbers(self) -> tuple[float, ...]:
        return (*self.rows[0], *self.rows[1], *self.rows[2])

    def moved(self, x: float, y: float, z: float) -> "Transform":
        (a, b, c, p), (d, e, f, q), (g, h, i, r) = self.rows
        return Transform(((a, b, c, p - x), (d, e, f, q - y), (g, h, i, r - z)), self.gain, self.size)

    def turned(self, axis: int, sine: float, cosine: float) -> "Transform":
        rows, first, second = list(self.rows), (axis + 1) % 3, (axis + 2) % 3
        (a, b, c, d), (e, f, g, h) = rows[first], rows[second]
        rows[first] = a * cosine + e * sine, b * cosine + f * sine, c * cosine + g * sine, d * cosine + h * sine
        rows[second] = e * cosine - a * sine, f * cosine - b * sine, g * cosine - c * sine, h * cosine - d * sine
        return Transform(tuple(rows), self.gain, self.size)

    def reflected(self, *normal: float) -> "Transform":
        x, y, z = normal
        a, b, c, d = (2 * (x * p + y * q + z * r) for p, q, r in zip(*self.rows, strict=True))
        rows = [(p - k * a, q - k * b, r - k * c, s - k * d) for k, (p, q, r, s) in zip(normal, self.rows, strict=True)]
        return Transform(tuple(rows), self.gain, self.size)

    def scaled(self, *factors: float) -> "Transform":
        rows = tuple([(a / by, b / by, c / by, d / by) for (a, b, c, d), by in zip(self.rows, factors, strict=True)])
        return Transform(rows, self.gain * min(factors), self.size * factors[0] * (min(factors) == max(factors)))

    def grown(self, by: float) -> "Transform":
        rows = tuple([(a / by, b / by, c / by, d / by) for a, b, c, d in self.rows])
        return Transform(rows, gain := self.gain * by, gain if self.size is self.gain else self.size * by)

    @property
    def is_similar(self) -> bool:
        """Whether it keeps a sphere round, and its distances true."""
        return self.size is self.gain or self.size == self.gain

    def centred(self, periods: tuple[float, ...]) -> tuple["Transform", "Transform"]:
        """This frame with small offsets, and the one inside a pattern, which takes those of the axes with no period."""
        axes = [(row[3], period) for row, period in zip(self.rows, periods, strict=True)]
        outer = self.moved(*((offset / period + 0.5) // 1 * period if period else offset for offset, period in axes))
        return outer, Transform(gain=self.gain).moved(*(0 if period else -offset for offset, period in axes))

    def inverse(self) -> tuple[Row, ...]:
        (a, b, c, x), (d, e, f, y), (g, h, i, z) = self.rows
        adjugate = (
            (e * i - f * h, c * h - b * i, b * f - c * e),
            (f * g - d * i, a * i - c * g, c * d - a * f),
            (d * h - e * g, b * g - a * h, a * e - b * d),
        )
        determinant = a * adjugate[0][0] + b * adjugate[1][0] + c * adjugate[2][0]
        k = math.nan if isinstance(determinant, float) and not determinant else 1 / determinant
        return tuple([(p * k, q * k, r * k, -(p * x + q * y + r * z) * k) for p, q, r in adjugate])


def transformed_box(box: Box, rows: tuple[Row, ...]) -> Box:
    """The box around a transformed one."""
    lows, highs = [], []
    for row in rows:
        low = high = row[3]
        for axis in range(3):
            if factor := row[axis]:
                near, far = (axis, axis + 3) if factor > 0 else (axis + 3, axis)
                low, high = low + factor * box[near], high + factor * box[far]
        lows.append(low)
        highs.append(high)
    return (*lows, *highs)


class Placed(NamedTuple):
    """A solid, a user's field, or an operation that cannot be folded into its children."""

    shape: Shape
    frame: Transform
    numbers: tuple[float, ...]  # NaN for one that varies in space
    children: tuple["Placed", ...] = ()
    solid: Primitive | None = None
    material: tuple[float, ...] = ()  # of a solid: a colour, and a finish of gloss, metal, glow and refraction


class Zone(NamedTuple):
    """A cube that holds all that can be seen. It seldom changes as the camera moves.

    Shapes are placed about its centre in float64, so that the kernels' float32 is spent on what is near.
    """

    centre: tuple[float, ...]
    reach: float
    centres_patterns: bool  # whether the coordinates in an endless pattern or a twist are brought near zero too

    @property
    def box(self) -> Box:
        return (-self.reach,) * 3 + (self.reach,) * 3

    @property
    def frame(self) -> Transform:
        return _about(self.centre)

    def placed(
        self,
        shape: Shape,
        numbers: Mapping[Scalar, float],
        files: ShapeFiles,
        frame: Transform | None = None,
        colour: tuple[float, ...] = (),
        finish: tuple[float, ...] = (),
    ) -> Placed:
        """An outer paint covers an inner one."""
        frame = frame or self.frame
        while True:
            kind, own = shape.kind, tuple(map(numbers.get, shape.numbers, _NANS))
            if kind == "turn":
                frame = frame.turned(shape.detail, *own[1:])
            elif kind in ("move", "scale"):
                frame = frame.moved(*own) if kind == "move" else frame.scaled(*own)
            elif kind == "reflect":
                frame = frame.reflected(*own)
            elif kind != "paint":
                break
            elif not (finish if shape.detail else colour):
                colour, finish = (colour, own) if shape.detail else (own, finish)
                if math.isnan(sum(own)):
                    break
            shape = shape.children[0]
        if not shape.children:
            colour = colour or (_CLEAR if finish and finish[3] else _SLATE if kind == "plane" else _CLAY)
            if kind == "field":
                return Placed(shape, frame, own, (), None, colour + (finish or _PLAIN_FINISH))
            solid = _from_files(kind, files, own) if SOLIDS[kind].takes_files else _primitive(kind, own)
            if solid.centre:
                frame = frame.moved(*solid.centre)
            if solid.period and self.centres_patterns:
                frame, _ = frame.centred((solid.period,) * 3)
            return Placed(shape, frame, own, (), solid, colour + (finish or _PLAIN_FINISH))
        inner = frame
        if kind == "twist":  # the height of the zone's centre becomes a phase
            height = frame.rows[1][3] if self.centres_patterns else 0.0
            own, inner = (*own, own[0] * height % math.tau), Transform(gain=frame.gain).moved(0, -height, 0)
            frame = frame.moved(0, height, 0)
        elif kind == "bend":
            inner = Transform(gain=frame.gain)
        elif kind == "fold":
            frame, inner = frame.centred(own) if self.centres_patterns else (frame, Transform(gain=frame.gain))
        children = [self.placed(child, numbers, files, inner, colour, finish) for child in shape.children]
        return Placed(shape, frame, own, tuple(children))


@lru_cache(maxsize=1)
def _about(centre: tuple[float, ...]) -> Transform:
    return Transform().moved(*(-part for part in centre))


@lru_cache(maxsize=1024)
def _primitive(kind: str, numbers: tuple[float, ...]) -> Primitive:
    """A solid that moves seldom changes its own size."""
    return SOLIDS[kind].primitive(*numbers)


@lru_cache(maxsize=64)
def _from_files(kind: str, files: ShapeFiles, numbers: tuple[float, ...]) -> Primitive:
    """Kept apart, and fewer of them, since they hold on to their files and tables."""
    return SOLIDS[kind].primitive(files, *numbers)
