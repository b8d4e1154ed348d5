"""The curves of SVG's shapes, and the chords that stand for them."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
import svgelements as svg

from simloupe.scenes.geometry.loops import check_count
from simloupe.scenes.geometry.svg.styles import Style
from simloupe.scenes.geometry.svg.units import NUMBER, UnreadableError, quantities
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.portable import sincos
from simloupe.scenes.settings.sources import stop_if_cancelled

SHAPES = ("path", "rect", "circle", "ellipse", "line", "polyline", "polygon")
_NUMBER = re.compile(NUMBER)
_NUMBERS_IN_A_PIECE = {"h": 1, "v": 1, "s": 4, "q": 4, "c": 6, "a": 7}


class Subpath(NamedTuple):
    """One connected run of a path."""

    pieces: Sequence[Any]  # each is a curve, or an array of the vertices of some straight lines
    closed: bool


class _Path(svg.Path):  # type: ignore[misc]
    """A path whose reading can be cancelled."""

    def append(self, value: Any) -> None:
        stop_if_cancelled()
        super().append(value)


class _PathParser(svg.SVGLexicalParser):  # type: ignore[misc]
    """Reads path data, and notices any that is not understood."""

    def parse(self, parser: Any, pathd: str) -> None:
        """The library stops without a word at what it cannot read."""
        try:
            super().parse(parser, pathd)
            understood = self.pos == len(pathd) and all(np.isfinite(tuple(parser[at].end)).all() for at in (0, -1))
        except (ValueError, TypeError, AttributeError, IndexError):
            understood = False
        if not understood:
            raise UnreadableError(f"the path at …{pathd[max(self.pos - 20, 0) : self.pos + 20]}")


def fewest_segments(data: str) -> int:
    """In a path, or in a list of points."""
    commands = re.findall(r"([a-df-z])([^a-df-z]*)", f"l{data}".lower())
    return sum(len(_NUMBER.findall(numbers)) // _NUMBERS_IN_A_PIECE.get(letter, 2) for letter, numbers in commands)


def subpaths(kind: str, style: Style, measure: Callable[[str, str], float]) -> list[Subpath]:
    def length(name: str, otherwise: str = "") -> float:
        given = (style[key] for key in (name, otherwise) if style.get(key, "") not in ("", "auto"))
        return measure(name if style.get(name, "") not in ("", "auto") else otherwise or name, next(given, "0"))

    if kind in ("line", "polyline", "polygon"):
        given = map(length, ("x1", "y1", "x2", "y2")) if kind == "line" else quantities(style.get("points", ""))
        numbers = np.array(list(given), float)
        corners = numbers[: len(numbers) // 2 * 2].reshape(-1, 2)
        closed = kind == "polygon"
        return [Subpath([np.concatenate([corners, corners[:closed]])], closed)] if len(corners) > 1 else []
    if kind == "path":
        data = re.sub(r"""^path\(\s*["']|["']\s*\)$|^none$""", "", style.get("d", ""))
        if not data.strip():
            return []
        _PathParser().parse(shape := _Path(), data)
    else:
        rx, ry = (length("r"),) * 2 if kind == "circle" else (length("rx", "ry"), length("ry", "rx"))
        sides = (length("width"), length("height")) if kind == "rect" else (rx, ry)
        if min(sides) <= 0:
            return []
        if kind == "rect":
            shape = svg.Rect(length("x"), length("y"), *sides, max(rx, 0.0), max(ry, 0.0))
        else:
            shape = svg.Ellipse(length("cx"), length("cy"), rx, ry)
    return list(_split(shape.segments(transformed=False)))


def _split(segments: Sequence[Any]) -> Iterator[Subpath]:
    held: list[Any] = []
    for segment in [*segments, svg.Move()]:
        if not isinstance(segment, svg.Move):
            held.append(segment)
        if held and isinstance(segment, svg.Move | svg.Close):
            pieces: list[Any] = []
            for straight, group in groupby(held, lambda one: isinstance(one, svg.Linear)):
                run = list(group)
                pieces += [_vertices([run[0].start, *(one.end for one in run)])] if straight else run
            yield Subpath(pieces, isinstance(segment, svg.Close))
            held = []


def _vertices(points: Any) -> Numbers:
    return np.array([(point.x, point.y) for point in points], float)


def chords(piece: Any, stretch: float, tolerance: float) -> int:
    """A chord strays by at most an eighth of the second derivative, times the square of its share of the curve."""
    if isinstance(piece, np.ndarray):
        return len(piece) - 1
    stop_if_cancelled()
    if isinstance(piece, svg.Arc):
        bend = max(piece.rx, piece.ry) * piece.sweep**2
    else:
        controls = _vertices(piece)
        bend = len(controls[1:]) * len(controls[2:]) * np.hypot(*np.diff(controls, 2, axis=0).T).max(initial=0)
    check_count(count := math.sqrt(bend * stretch / (8 * tolerance)))
    return max(math.ceil(count - 1e-6), 1)


def flattened(subpath: Subpath, matrix: Numbers, counts: Sequence[int] | int) -> Numbers:
    """Curves are flattened first and transformed afterwards: the library's arcs do not survive a skew."""
    counts = [counts] * len(subpath.pieces) if isinstance(counts, int) else counts
    points = np.concatenate(list(map(_points, subpath.pieces, counts)))
    return np.asarray(points[:, :1] * matrix[0, :2] + points[:, 1:] * matrix[1, :2] + matrix[2, :2])


def _points(curve: Any, count: int) -> Numbers:
    stop_if_cancelled()
    if isinstance(curve, np.ndarray):
        return curve
    shares = np.linspace(0, 1, count + 1)[:, None]
    if isinstance(curve, svg.Arc) and curve.sweep:
        centre, major, minor, start = _vertices((curve.center, curve.prx, curve.pry, curve.start))
        major, minor, outward = major - centre, minor - centre, start - centre
        minor *= np.sign(major[0] * minor[1] - major[1] * minor[0])
        first = math.atan2(outward @ minor / curve.ry**2, outward @ major / curve.rx**2)
        sine, cosine = sincos(first + curve.sweep * shares)
        points = centre + cosine * major + sine * minor
    else:
        layer = list(_vertices((curve.start, curve.end) if isinstance(curve, svg.Arc) else curve))
        while len(layer) > 1:
            layer = [a + (b - a) * shares for a, b in pairwise(layer)]
        points = layer[0]
    points[[0, -1]] = _vertices((curve.start, curve.end))
    return np.asarray(points)
