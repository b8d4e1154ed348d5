"""Lengths and transforms. A matrix is 3 × 3, and multiplies a row (x, y, 1) from the right."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from simloupe.scenes.oracle import Numbers

Box = Sequence[float]  # x, y, width and height
NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_QUANTITY = re.compile(rf"({NUMBER})([a-z]*|%)")
_QUANTITIES = re.compile(rf"({NUMBER})(%|[a-z]*)|([^\s,])")
_FUNCTIONS = re.compile(r"([a-z\d]+)\s*\(([^()]*)\)|([^\s,])")
PIXELS = {"": 1, "px": 1, "in": 96, "cm": 96 / 2.54, "mm": 96 / 25.4, "q": 96 / 101.6, "pt": 4 / 3, "pc": 16}
PIXELS_IN_FORMAT_1 = PIXELS | {"cm": 96 * 0.393701, "mm": 96 * 0.0393701}
_RADIANS = {"": math.pi / 180, "deg": math.pi / 180, "rad": 1, "grad": math.pi / 200, "turn": math.tau}
_SIDES = {"left": "0%", "top": "0%", "center": "50%", "right": "100%", "bottom": "100%"}
_FONT_SIZES = {"xx-small": "9", "x-small": "10", "small": "13", "medium": "16", "large": "18", "x-large": "24"}
_FONT_SIZES |= {"xx-large": "32", "smaller": "83.333%", "larger": "120%"}


class UnreadableError(ValueError):
    """A length or a transform cannot be read. Whoever catches it knows the element."""

    def __init__(self, value: str, why: str = "cannot be understood") -> None:
        super().__init__(f"{' '.join(value.split()):.60} {why}")


@dataclass(frozen=True)
class LengthContext:
    """What an element's lengths are measured by."""

    pixels: dict[str, float]  # in each unit
    viewport: Box  # its sides are NaN if only a browser's window would give them

    def with_font(self, size: str, is_root: bool) -> "LengthContext":
        em = self.length_or(math.nan, _FONT_SIZES.get(size.lower(), size), self.pixels["em"])
        root = {"rem": em} if is_root else {}
        return LengthContext(self.pixels | {"em": em, "ex": em / 2, "ch": em / 2} | root, self.viewport)

    def length(self, text: str, whole: float) -> float:
        found = _QUANTITY.fullmatch(text.strip().lower())
        if not found or found[2] not in (*self.pixels, "%"):
            raise UnreadableError(text)
        if math.isnan(length := float(found[1]) * (whole / 100 if found[2] == "%" else self.pixels[found[2]])):
            raise UnreadableError(text, "has no view box, size or font size to be measured by")
        return length

    def length_or(self, otherwise: float, text: str, whole: float) -> float:
        """For a value that a browser would pass over, or that may never be needed."""
        try:
            return self.length(text, whole)
        except UnreadableError:
            return otherwise

    def along(self, name: str, text: str) -> float:
        """The attribute's name says which side a percentage is of."""
        _, _, width, height = self.viewport
        across, down = name == "width" or "x" in name, name == "height" or "y" in name
        return self.length(text, width if across else height if down else math.hypot(width, height) / math.sqrt(2))

    def transform(self, text: str, origin: str, box: Box) -> Numbers:
        matrix = np.eye(3)
        for name, arguments, stray in _FUNCTIONS.findall(text.lower()):
            if stray:
                raise UnreadableError(text)
            matrix = self._function(name, quantities(arguments), box) @ matrix
        words = origin.lower().replace(",", " ").split()[:2] or ["0", "0"]
        words += ["center"] * (2 - len(words))
        words = words[:: -1 if words[0] in ("top", "bottom") or words[1] in ("left", "right") else 1]
        x, y = (box[at] + self.length(_SIDES.get(word, word), box[2 + at]) for at, word in enumerate(words))
        return np.asarray(affine(e=-x, f=-y) @ matrix @ affine(e=x, f=y))

    def _function(self, name: str, given: list[str], box: Box) -> Numbers:
        match name, given:
            case "matrix", [_, _, _, _, _, _]:
                return affine(*(self.length(one, math.nan) for one in given))
            case "translate" | "translatex", [x]:
                return affine(e=self.length(x, box[2]))
            case "translatey", [y]:
                return affine(f=self.length(y, box[3]))
            case ("translate", [x, y]) | ("translate3d", [x, y, _]):
                return affine(e=self.length(x, box[2]), f=self.length(y, box[3]))
            case "translatez", [_]:
                return affine()
            case "scale", [_] | [_, _]:
                return affine(a=self.length(given[0], 1), d=self.length(given[-1], 1))
            case "scalex" | "scaley", [factor]:
                return affine(**{"a" if name == "scalex" else "d": self.length(factor, 1)})
            case "rotate" | "rotatez", [angle]:
                sine, cosine = math.sin(_radians(angle)), math.cos(_radians(angle))
                return affine(cosine, sine, -sine, cosine)
            case "rotate", [angle, x, y]:
                return self.transform(f"rotate({angle})", f"{x} {y}", (0, 0, *box[2:]))
            case "skew" | "skewx" | "skewy", [angle]:
                return affine(**{"b" if name == "skewy" else "c": math.tan(_radians(angle))})
            case "skew", [x, y]:
                return affine(b=math.tan(_radians(y)), c=math.tan(_radians(x)))
        raise UnreadableError(f"{name}({', '.join(given)})")


def quantities(text: str) -> list[str]:
    """Numbers with their units. Minified files run them together, as in 1-2.5.5."""
    found = _QUANTITIES.findall(text.lower())
    if any(stray for *_, stray in found):
        raise UnreadableError(text)
    return [number + unit for number, unit, _ in found]


def _radians(text: str) -> float:
    if not (found := _QUANTITY.fullmatch(text)) or found[2] not in _RADIANS:
        raise UnreadableError(text)
    return float(found[1]) * _RADIANS[found[2]]


def affine(a: float = 1, b: float = 0, c: float = 0, d: float = 1, e: float = 0, f: float = 0) -> Numbers:
    return np.array([[a, b, 0], [c, d, 0], [e, f, 1]], float)


def view_box_transform(view: Box, port: Box, aspect: str) -> Numbers:
    """From a view box into its viewport, as preserveAspectRatio says."""
    scales = np.divide(port[2:], view[2:])
    if "none" not in aspect:
        scales[:] = scales.max() if "slice" in aspect else scales.min()
    shares = [0 if f"{axis}Min" in aspect else 1 if f"{axis}Max" in aspect else 0.5 for axis in "xY"]
    x, y = port[:2] - view[:2] * scales + shares * (port[2:] - view[2:] * scales)
    return affine(scales[0], 0, 0, scales[1], x, y)
