"""What shapes are made of, in float64 NumPy: red, green, blue, gloss, metal, glow and index of refraction."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from simloupe.scenes.expressions.tree import Scalar
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.raymarch.language.reader import walk
from simloupe.scenes.raymarch.language.shapes import JOINS, Shape
from simloupe.scenes.raymarch.sculpt.fields import Fields

GLOSS, METAL, GLOW, INDEX = range(3, 7)
BRIGHTEST_GLOW = 100.0
_CLAY, _SLATE, _CLEAR, _PLAIN = (0.86, 0.56, 0.38), (0.58, 0.6, 0.64), (1, 1, 1), (0.35, 0, 0, 0)


def _finishes(shape: Shape) -> list[Shape]:
    return [node for node in walk(shape) if node.kind == "paint" and node.detail]


def brightest_glow(shape: Shape, numbers: Mapping[Scalar, float]) -> float:
    """A glow that varies in space is taken to reach the limit."""
    glows = [numbers.get(node.numbers[GLOW - GLOSS], BRIGHTEST_GLOW) for node in _finishes(shape)]
    return min(max([0.0, *glows]), BRIGHTEST_GLOW)


@lru_cache(maxsize=1024)
def has_glass(shape: Shape) -> bool:
    return any((index := node.numbers[INDEX - GLOSS]).uses or index.value for node in _finishes(shape))


def material_at(fields: Fields, shape: Shape, point: tuple[Any, ...], colour: Any = (), finish: Any = ()) -> Numbers:
    """A column for each point. An outer paint covers an inner one, and a blend mixes those of its shapes."""
    if shape.kind == "paint":
        paint = [np.maximum(fields.formula(number, point), 0) for number in shape.numbers]
        colour, finish = (colour, finish or paint) if shape.detail else (colour or paint, finish)
    if not shape.children:
        finish = finish or _PLAIN
        colour = colour or (_CLEAR if np.any(finish[-1]) else _SLATE if shape.kind == "plane" else _CLAY)
        return np.array(np.broadcast_arrays(*colour, *finish, point[0])[:-1], float)
    inner = fields.own_point(shape, point)
    material = material_at(fields, shape.children[0], inner, colour, finish)
    if shape.kind in JOINS:
        width = max([*fields.numbers(shape), 1e-12])
        sign = 1 if shape.kind == "union" else -1  # which makes each join a least value
        ours = sign * fields.at(shape.children[0], inner)[0]
        for child in shape.children[1:]:
            theirs = fields.at(child, inner)[0] * (-1 if shape.kind == "intersection" else 1)
            kept = np.clip(0.5 + (theirs - ours) / (2 * width), 0, 1)
            material = kept * material + (1 - kept) * material_at(fields, child, inner, colour, finish)
            ours = np.minimum(ours, theirs) - np.maximum(width - np.abs(ours - theirs), 0) ** 2 / (4 * width)
    return material
