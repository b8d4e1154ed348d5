"""Flat profiles in x and y, and the solids that they make when they are extruded or revolved.

A profile is a leaf of its own kind until then, so that it is moved, turned, painted and combined like any shape.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from simloupe.scenes.errors import InputError
from simloupe.scenes.expressions.functions import least
from simloupe.scenes.expressions.tree import RefusedError, Scalar, scalar
from simloupe.scenes.geometry.text import lettering
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.portable import sincos
from simloupe.scenes.raymarch.language.files import ShapeFiles
from simloupe.scenes.raymarch.language.shapes import JOINS, ZERO, Shape, positive, size, whole

FLAT = "profile"
MAX_POINTS, MAX_AROUND = 1000, 360
_POLYGON, _TEXT, _OUTLINE = range(3)
_ONE, _TWO = scalar(1), scalar(2)
_Row = tuple[Scalar, Scalar, Scalar]  # a coordinate's multiples of the profile's own x and y, and an offset
_UNMOVED = ((_ONE, ZERO, ZERO), (ZERO, _ONE, ZERO))


def polygon(*points: Scalar, around: Scalar = _ONE) -> Shape:
    count = whole("around", around, 1, MAX_AROUND)
    if len(points) % 2 or not (6 if count.value == 1 else 2) <= len(points) <= 2 * MAX_POINTS:
        raise RefusedError(f"Write this as polygon(x0, y0, x1, y1, x2, y2, …), with 3 to {MAX_POINTS:,} points.")
    return Shape(FLAT, (scalar(_POLYGON), count, *points))


def text(letters: str, size: Scalar = _ONE) -> Shape:
    try:
        lettering(letters)
    except InputError as error:
        raise RefusedError(str(error)) from None
    return Shape(FLAT, (scalar(_TEXT), positive("size", size), *(scalar(ord(letter)) for letter in letters)))


def outline(size: Scalar = _TWO) -> Shape:
    return Shape(FLAT, (scalar(_OUTLINE), positive("size", size)))


def loops_of(numbers: Sequence[float], files: ShapeFiles) -> list[Numbers]:
    """From the numbers that follow a solid's own: two rows that place the profile, its source, and the source's."""
    a, b, c, d, e, f, source, amount, *given = numbers
    if source == _POLYGON:
        sine, cosine = sincos(np.arange(amount)[:, None] * (math.tau / amount))
        x, y = np.reshape(given, (-1, 2)).T
        loops = [np.stack([(x * cosine - y * sine).ravel(), (x * sine + y * cosine).ravel()], axis=1)]
    else:
        drawn = lettering("".join(chr(int(code)) for code in given)) if source == _TEXT else files.drawing()
        loops = [loop * amount for loop in drawn]
    return [loop[:, :1] * (a, d) + loop[:, 1:] * (b, e) + (c, f) for loop in loops]


def extrude(shape: Shape, height: Scalar, rounding: Scalar = ZERO) -> Shape:
    height = size("height", height)
    rounding = least(size("rounding", rounding), height / 2)
    # A cutter reaches well past both faces, so that no cut is flush with one.
    return _swept(shape, "extrude", lambda cuts: (height * 3, ZERO) if cuts else (height, rounding))


def revolve(shape: Shape) -> Shape:
    return _swept(shape, "revolve", lambda _: ())


def _swept(
    shape: Shape,
    kind: str,
    own: Callable[[bool], tuple[Scalar, ...]],
    rows: tuple[_Row, ...] = _UNMOVED,
    cuts: bool = False,
) -> Shape:
    """Makes each profile in a tree a solid. Their moves, turns and scales are folded into them."""
    if shape.kind == FLAT:
        return replace(shape, kind=kind, numbers=(*own(cuts), *rows[0], *rows[1], *shape.numbers))
    if shape.kind in (*JOINS, "paint"):
        children = (
            _swept(child, kind, own, rows, cuts or (at > 0 and shape.kind == "difference"))
            for at, child in enumerate(shape.children)
        )
        return replace(shape, children=tuple(children))
    x, y, z = (*shape.numbers, ZERO, ZERO, ZERO)[:3]
    if shape.kind == "move" and not z.uses and z.value == 0:
        rows = tuple((a, b, a * x + b * y + c) for a, b, c in rows)
    elif shape.kind == "scale":
        rows = tuple((a * x, b * y, c) for a, b, c in rows)
    elif shape.kind == "turn" and shape.detail == 2:
        rows = tuple((a * z + b * y, b * z - a * y, c) for a, b, c in rows)  # y is the sine, and z the cosine
    else:
        raise RefusedError(
            f"{kind} takes flat profiles: polygon, text or outline. They may be moved in x and y, rotated about z, "
            "scaled, painted and combined. Do the rest afterwards."
        )
    return _swept(shape.children[0], kind, own, rows, cuts)


PROFILES: dict[str, Callable[..., Shape]] = {"polygon": polygon, "text": text, "outline": outline}
SWEEPS: dict[str, Callable[..., Shape]] = {"extrude": extrude, "revolve": revolve}
