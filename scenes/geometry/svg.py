"""Outlines from SVG: every visible shape's edge, in the units of the drawing's view box."""

import io
import math
import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import svgelements as svg

from simloupe.scenes.errors import InputError
from simloupe.scenes.geometry.loops import Drawing, check_count, extent, joined
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.portable import sincos

_WIDEST_GAP = 1e-3  # of the size: minified paths end where they began only as nearly as their few digits allow
_DIGITS = 11  # kept of a coordinate, so that transforms' rounding leaves x = 1 at exactly 1
_ONLY_BY_REFERENCE = ("mask", "marker", "symbol")  # which the parser would draw where they are defined
_MAX_ELEMENTS = 100_000
_NUMBER = re.compile(r"[\d.]+(?:e[-+]?\d+)?")
_NUMBERS_IN_A_PIECE = {"h": 1, "v": 1, "s": 4, "q": 4, "c": 6, "a": 7}
_Piece = tuple[Any, Numbers]  # a piece of a path, and the 3 × 2 matrix that places it


def read(path: Path, tolerance: float) -> Drawing:
    """`tolerance` is how far a curve's chords may stray from it, as a share of the drawing's size."""
    try:
        elements, to_view_box = _parsed(path)
        shapes = [one for one in elements if isinstance(one, svg.Shape)]
        painted = list(filter(_painted, shapes)) or shapes  # icons often hold a blank square, to fix their size
        strokes = [stroke for shape in painted for stroke in _strokes(shape, to_view_box)]
        with np.errstate(all="raise", under="ignore"):
            size = extent([_points(piece, 8) for stroke in strokes for piece in stroke])
    except ElementTree.ParseError as error:
        raise InputError(f"It is not well-formed SVG: {error}. Save it again as plain SVG.") from None
    except (ValueError, TypeError, AttributeError, IndexError, ArithmeticError, RecursionError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError("A path, length or link in it cannot be understood. Save it again as plain SVG.") from None
    if not 0 < size < math.inf:
        raise InputError(f"The drawing is {size:g} wide. Draw at least one closed shape, with finite coordinates.")
    counts = [[_chords(piece, tolerance * size) for piece in stroke] for stroke in strokes]
    check_count(sum(map(sum, counts)))
    decimals = _DIGITS - math.ceil(math.log10(size))
    lines = [np.concatenate(list(map(_points, *both))).round(decimals) for both in zip(strokes, counts, strict=True)]
    return Drawing(joined(lines, _WIDEST_GAP), _notes(elements, len(painted) < len(shapes)))


def _parsed(path: Path) -> tuple[list[Any], Any]:
    root = ElementTree.parse(path).getroot()
    if _tag(root) != "svg":
        raise InputError("It has no <svg> element. Save it again as plain SVG.")
    _check_links(root)
    check_count(sum(map(_fewest_segments, root.iter())))  # the parser would take minutes over that many
    for parent, at, child in [(one, *placed) for one in root.iter() for placed in enumerate(one)]:
        if _tag(child) in _ONLY_BY_REFERENCE:
            parent[at] = ElementTree.Element(child.tag.replace(_tag(child), "defs"))
            parent[at].append(child)
    document = svg.SVG.parse(io.BytesIO(ElementTree.tostring(root)), reify=False, on_error="raise")
    visible = [one for one in document.elements() if one.values.get("visibility") not in ("hidden", "collapse")]
    return visible, ~svg.Matrix(document.viewbox_transform)


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]


def _fewest_segments(element: ElementTree.Element) -> int:
    commands = re.findall(r"([a-df-z])([^a-df-z]*)", f"{element.get('d', '')}l{element.get('points', '')}".lower())
    return sum(len(_NUMBER.findall(numbers)) // _NUMBERS_IN_A_PIECE.get(letter, 2) for letter, numbers in commands)


def _check_links(root: ElementTree.Element) -> None:
    named = {one.get("id"): one for one in root.iter()}

    @cache
    def copies(element: ElementTree.Element) -> int:
        links = [link[1:] for name, link in element.items() if name.endswith("href") and _tag(element) == "use"]
        used = [named[link] for link in links if link in named]
        if any(_tag(one) == "symbol" and "viewBox" in one.attrib for one in used):
            raise InputError("It uses a symbol with a view box of its own. Unlink the copies of that symbol.")
        return 1 + sum(map(copies, [*element, *used]))

    if copies(root) > _MAX_ELEMENTS:
        raise InputError(f"With its copies it has over {_MAX_ELEMENTS:,} elements. Simplify it.")


def _painted(shape: Any) -> bool:
    return any(paint is not None and paint.value is not None for paint in (shape.fill, shape.stroke))


def _notes(elements: list[Any], any_blank: bool) -> tuple[str, ...]:
    found = {
        "Text is left out. Convert it to paths to use it.": any(isinstance(one, svg.Text) for one in elements),
        "Embedded images are left out.": any(isinstance(one, svg.Image) for one in elements),
        "Shapes with neither fill nor stroke are left out.": any_blank,
        "Clips and masks are ignored.": any({"clip-path", "mask"} & one.values.keys() for one in elements),
    }
    return tuple(note for note, applies in found.items() if applies)


def _strokes(shape: Any, to_view_box: Any) -> Iterator[list[_Piece]]:
    """Curves are flattened first and transformed afterwards: the parser's arcs do not survive a skew."""
    placing = shape.transform * to_view_box
    matrix = np.array([[placing.a, placing.b], [placing.c, placing.d], [placing.e, placing.f]], float)
    stroke: list[_Piece] = []
    for piece in [*shape.segments(transformed=False), svg.Move()]:
        if not isinstance(piece, svg.Move):
            stroke.append((piece, matrix))
        if stroke and isinstance(piece, svg.Move | svg.Close):
            yield stroke
            stroke = []


def _chords(piece: _Piece, tolerance: float) -> int:
    """A chord strays by at most an eighth of the second derivative, times the square of its share of the curve."""
    curve, matrix = piece
    if isinstance(curve, svg.Arc):
        bend = max(curve.rx, curve.ry) * curve.sweep**2
    else:
        controls = np.array([tuple(point) for point in curve], float)
        bend = len(controls[1:]) * len(controls[2:]) * np.hypot(*np.diff(controls, 2, axis=0).T).max(initial=0)
    chords = math.sqrt(bend * float(np.linalg.norm(matrix[:2], 2)) / (8 * tolerance))
    check_count(chords)
    return max(math.ceil(chords - 1e-6), 1)


def _points(piece: _Piece, chords: int) -> Numbers:
    curve, matrix = piece
    shares = np.linspace(0, 1, chords + 1)[:, None]
    if isinstance(curve, svg.Arc) and curve.sweep:
        centre, major, minor = (np.array(tuple(point)) for point in (curve.center, curve.prx, curve.pry))
        major, minor = major - centre, minor - centre
        minor *= np.sign(major[0] * minor[1] - major[1] * minor[0])
        outward = np.array(tuple(curve.start)) - centre
        first = math.atan2(outward @ minor / curve.ry**2, outward @ major / curve.rx**2)
        sine, cosine = sincos(first + curve.sweep * shares)
        points = centre + cosine * major + sine * minor
    else:
        controls = (curve.start, curve.end) if isinstance(curve, svg.Arc) else curve
        layer = [np.array(tuple(point), float) for point in controls]
        while len(layer) > 1:
            layer = [a + (b - a) * shares for a, b in pairwise(layer)]
        points = layer[0]
    points[0], points[-1] = tuple(curve.start), tuple(curve.end)
    placed: Numbers = points[:, :1] * matrix[0] + points[:, 1:] * matrix[1] + matrix[2]
    return placed
