"""Vectors, and the functions that take or give them. A vector is only a tuple of numbers, so kernels never see one."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

from simloupe.scenes.expressions.functions import cos, fract, greatest, hypot, least, noise, sin
from simloupe.scenes.expressions.sliders import highest
from simloupe.scenes.expressions.tree import RefusedError, Scalar, applied, scalar

MAX_OCTAVES = 12
_ZERO, _HALF, _ONE, _FIVE = map(scalar, (0, 0.5, 1, 5))
# Each octave is turned and shifted from the last, so that their lattices do not line up.
_TURNS = {2: ((0.8, -0.6), (0.6, 0.8)), 3: ((2 / 3, -1 / 3, 2 / 3), (2 / 3, 2 / 3, -1 / 3), (-1 / 3, 2 / 3, 2 / 3))}
_SHIFT = (1.7, 9.2, 4.4)


@dataclass(frozen=True, eq=False)
class Vector:
    """A vector of the language, with a formula for each part."""

    parts: tuple[Scalar, ...]

    def places(self, swizzle: str) -> list[int]:
        for letters in ("xyzw"[: len(self.parts)], "rgba"[: len(self.parts)]):
            if set(swizzle) <= set(letters) and len(swizzle) <= 4:
                return [letters.index(letter) for letter in swizzle]
        raise RefusedError(f"This vector has no .{swizzle}. Its parts are {', '.join('xyzw'[: len(self.parts)])}.")

    def swizzled(self, swizzle: str) -> "Scalar | Vector":
        parts = tuple(self.parts[place] for place in self.places(swizzle))
        return Vector(parts) if len(parts) > 1 else parts[0]

    def replaced(self, swizzle: str, value: "Scalar | Vector") -> "Vector":
        new = dict(zip(self.places(swizzle), _filled(value, len(swizzle)), strict=True))
        return Vector(tuple(new.get(place, part) for place, part in enumerate(self.parts)))


def as_colour(value: Any) -> Any:
    """Text such as "#ff8800" or "#f80" is its red, green and blue. Anything else stays as it is."""
    if not (isinstance(value, str) and re.fullmatch("#?[0-9a-fA-F]{6}|#[0-9a-fA-F]{3}", value)):
        return value
    digits = "".join(digit * 2 for digit in value[1:]) if len(value) == 4 else value[-6:]
    return Vector(tuple(scalar(byte / 255) for byte in bytes.fromhex(digits)))


def spread(values: list[Any]) -> list[Any]:
    return [part for value in values for part in (value.parts if isinstance(value, Vector) else [value])]


def _filled(value: Scalar | Vector, size: int) -> tuple[Scalar, ...]:
    if isinstance(value, Vector) and len(value.parts) != size:
        raise RefusedError(f"This has vectors of different sizes, {len(value.parts)} and {size}.")
    return value.parts if isinstance(value, Vector) else (value,) * size


def componentwise(function: Callable[..., Scalar], *operands: Any) -> Any:
    """Applies a function of numbers to each part of any vectors among them."""
    if not (size := max((len(one.parts) for one in operands if isinstance(one, Vector)), default=0)):
        return function(*operands)
    return Vector(tuple(map(function, *(_filled(operand, size) for operand in operands))))


def _of_size(size: int) -> Callable[..., Vector]:
    def make(*parts: Scalar) -> Vector:
        if len(parts) not in (1, size):
            raise RefusedError(f"vec{size} takes {size} numbers, or one for them all, and is given {len(parts)}.")
        return Vector((parts * size)[:size])

    return make


def vec(*parts: Scalar) -> Vector:
    if not 2 <= len(parts) <= 4:
        raise RefusedError(f"A vector has 2, 3 or 4 parts, and this has {len(parts)}.")
    return Vector(parts)


def length(*parts: Scalar) -> Scalar:
    return hypot(*parts) if parts else vec().parts[0]


def dot(a: Vector, b: Vector) -> Scalar:
    return reduce(Scalar.__add__, map(Scalar.__mul__, a.parts, _filled(b, len(a.parts))))


def cross(a: Vector, b: Vector) -> Vector:
    (ax, ay, az), (bx, by, bz) = _filled(a, 3), _filled(b, 3)
    return Vector((ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx))


def distance(a: Vector, b: Vector) -> Scalar:
    return hypot(*componentwise(Scalar.__sub__, a, b).parts)


def normalize(v: Vector) -> Any:
    return componentwise(Scalar.__truediv__, v, hypot(*v.parts))


def reflect(v: Vector, normal: Vector) -> Any:
    return componentwise(lambda part, along, twice: part - along * twice, v, normal, dot(v, normal) * 2)


def hsv(hue: Scalar, saturation: Scalar = _ONE, value: Scalar = _ONE) -> Vector:
    pure = [least(greatest(applied("abs", fract(hue + shift) * 6 - 3) - 1, 0), 1) for shift in (0, 2 / 3, 1 / 3)]
    return Vector(tuple(((part - 1) * saturation + 1) * value for part in pure))


def fbm(point: Vector, octaves: Scalar = _FIVE, gain: Scalar = _HALF) -> Scalar:
    """A mean of noises, each twice as fine as the last and weighted `gain` times as much. The last may be partial."""
    if not 1 <= (most := highest(octaves)) <= MAX_OCTAVES:
        raise RefusedError(f"octaves must be a number or a slider, from 1 to {MAX_OCTAVES}.")
    if (turn := _TURNS.get(len(point.parts))) is None:
        raise RefusedError("fbm takes a vector of 2 or 3 parts, as in fbm(p.xz, octaves=5).")
    total, weight, weights = noise(*point.parts), _ONE, _ONE
    for octave in range(1, math.ceil(most)):
        rows = [Vector(tuple(scalar(2 * part) for part in row)) for row in turn]
        point = Vector(tuple(dot(point, row) + shift for row, shift in zip(rows, _SHIFT, strict=False)))
        share = (weight := weight * gain) * least(greatest(octaves - octave, 0), 1)
        total, weights = total + noise(*point.parts) * share, weights + share
    return total / weights


def rotate(v: Vector, x: Scalar = _ZERO, y: Scalar = _ZERO, z: Scalar = _ZERO) -> Vector:
    """As a shape is. A vector of two parts takes one angle."""
    if len(v.parts) == 2 and y is z is _ZERO:
        sine, cosine, (a, b) = sin(angle := x * (math.pi / 180)), cos(angle), v.parts
        return Vector((a * cosine - b * sine, a * sine + b * cosine))
    v = Vector(_filled(v, 3))
    for plane, degrees in (("yz", x), ("zx", y), ("xy", z)):
        if degrees.uses or degrees.value:
            v = v.replaced(plane, rotate(Vector(tuple(v.parts[place] for place in v.places(plane))), degrees))
    return v


VECTOR_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{f"vec{size}": _of_size(size) for size in (2, 3, 4)},
    **{function.__name__: function for function in (vec, length, dot, cross, distance, normalize, reflect, hsv, fbm)},
}
VECTOR_METHODS = {"rotate": rotate}
