"""Outlines from files of vertices and segments: Wavefront OBJ, and Triangle's .poly."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from simloupe.scenes.errors import InputError
from simloupe.scenes.geometry.joining import join_lines
from simloupe.scenes.geometry.loops import Drawing, Notes, check_count, place
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.settings.sources import number_or_nan, stop_if_cancelled

_WIDEST_GAP = _FLATNESS = 1e-6  # of the size
_Edge = tuple[tuple[float, ...], tuple[float, ...]]


class _Line(NamedTuple):
    """A line of a file, which can say what is wrong with it."""

    number: int
    words: list[str]

    def mistake(self, reason: str) -> InputError:
        return InputError(f"Line {self.number} ({' '.join(self.words):.60}) cannot be used: {reason}.")

    def numbers(self, first: int, count: int, form: str) -> tuple[float, ...]:
        stop_if_cancelled()
        found = tuple(map(number_or_nan, self.words[first : first + count]))
        if len(found) < count or not all(map(math.isfinite, found)):
            raise self.mistake(f"it must read `{form}`, in finite numbers with decimal points")
        return found

    def whole(self, first: int, count: int, form: str) -> list[int]:
        found = self.numbers(first, count, form)
        if not all(number.is_integer() and number >= 0 for number in found):
            raise self.mistake(f"it must read `{form}`, in whole numbers")
        return list(map(int, found))


def _lines(content: str) -> Iterator[_Line]:
    """A backslash carries a line on."""
    carried: list[str] = []
    for number, text in enumerate(content.splitlines(), 1):
        stop_if_cancelled()
        text = text.partition("#")[0].rstrip()
        carried += text.removesuffix("\\").split()
        if carried and not text.endswith("\\"):
            yield _Line(number, carried)
            carried = []


def _unique(edges: Iterable[_Edge]) -> Numbers:
    ends = np.array(list({frozenset(edge): edge for edge in edges}.values()), float)
    check_count(len(ends))
    return ends


def read_obj(path: Path, as_drawn: bool) -> Drawing:
    """Its polylines or, if it has none, the border of its faces."""
    vertices: list[tuple[float, ...]] = []
    elements: dict[str, list[tuple[_Line, int]]] = {"l": [], "f": []}
    content = path.read_text("utf-8-sig")
    check_count(len(re.findall(r"\n[vV]\s", content)))  # parsing that many would be slow
    for line in _lines(content):
        if (keyword := line.words[0].lower()) == "v":
            vertices.append((*line.numbers(1, 3 if len(line.words) > 3 else 2, "v x y z"), 0.0)[:3])
        elif keyword in elements:
            elements[keyword].append((line, len(vertices)))
    edges = [edge for line, known in elements["l"] for edge in pairwise(_corners(line, known, vertices))]
    notes = ["The faces are left out, since it has lines."] if edges and elements["f"] else []
    sides = edges
    if not edges:
        faces = [_corners(line, known, vertices) for line, known in elements["f"]]
        sides = [edge for face in faces for edge in pairwise([*face, *face[:1]])]
        uses = Counter(map(frozenset, sides))
        edges = [edge for edge in sides if uses[frozenset(edge)] == 1]
    if not edges:
        raise InputError("It has no lines (`l 1 2 3 1`) and no faces with a border. Export a flat outline.")
    ends, spans = _unique(edges), np.ptp(np.reshape(sides, (-1, 3)), axis=0)
    flat = [axis for axis in (2, 1, 0) if spans[axis] <= _FLATNESS * spans.max()]
    if not flat:
        closing = "" if sides is edges else f", or close the surface, which is open at {place(ends[0, 0])}"
        raise InputError(f"It is not flat: x, y and z all vary. Give an outline with the same z throughout{closing}.")
    ends = np.delete(ends, flat[0], axis=2)
    if flat[0] == 1 and as_drawn:  # y is up in an OBJ, so Blender writes the ground's (x, y) as (x, 0, −y)
        ends = ends * (1, -1) + 0.0
        notes.append("It is seen from above, so its x and −z are taken as x and y.")
    elif flat[0] != 2:
        notes.append("Its {} and {} are taken as x and y.".format(*"xyz".replace("xyz"[flat[0]], "")))
    return Drawing(join_lines(list(ends), _WIDEST_GAP), tuple(notes))


def _corners(line: _Line, known: int, vertices: Sequence[tuple[float, ...]]) -> list[tuple[float, ...]]:
    """A negative number counts back from the vertices that are known at this line."""
    try:
        numbers = [int(word.partition("/")[0]) for word in line.words[1:]]
    except ValueError:
        raise line.mistake("it must list vertices by their numbers") from None
    for number in numbers:
        if not (0 < number <= len(vertices) or -known <= number < 0):
            raise line.mistake(f"there is no vertex {number}; they run from 1 to {len(vertices)}")
    return [vertices[number - 1 if number > 0 else known + number] for number in numbers]


def _section(lines: Iterator[_Line], what: str, needed: bool = True) -> list[_Line]:
    if (heading := next(lines, None)) is None:
        if needed:
            raise InputError(f"It ends before its {what}. Give the whole file.")
        return []
    count = heading.whole(0, 1, f"number-of-{what} …")[0]
    check_count(count)
    rows = [row for _, row in zip(range(count), lines, strict=False)]
    if len(rows) < count:
        raise heading.mistake(f"only {len(rows)} {what} follow. Give the whole file")
    return rows


def read_poly(path: Path, nodes: Path | None) -> Drawing:
    """As for Triangle, the domain is all that the segments shut in, but for the parts that a hole point marks."""
    from simloupe.scenes.geometry.partitions import partition_loops

    lines = _lines(path.read_text("utf-8-sig"))
    if rows := _section(lines, "vertices"):
        vertices = _vertices(rows)
    elif not nodes:
        raise InputError(f"Its vertices are in a separate file. Put {path.stem}.node beside it, or set nodes to that.")
    else:
        try:
            vertices = _vertices(_section(_lines(nodes.read_text("utf-8-sig")), "vertices"))
        except InputError as error:
            raise InputError(f"{nodes.name}: {error}") from None
    edges = {}
    for row in _section(lines, "segments"):
        start, end = row.whole(1, 2, "number start end")
        if missing := {start, end} - vertices.keys():
            raise row.mistake(f"there is no vertex {min(missing)}")
        edge = (vertices[start], vertices[end])
        edges[frozenset(edge)] = (edge, f"the segment on line {row.number}")
    if not edges:
        raise InputError("It has no segments. List those of its boundary.")
    holes = np.array([row.numbers(1, 2, "number x y") for row in _section(lines, "holes", False)]).reshape(-1, 2)
    regions = [row.numbers(1, 3, "number x y attribute") for row in _section(lines, "regions", False)]
    segments, names = zip(*edges.values(), strict=True)
    loops, inner = partition_loops(np.array(segments), names, holes, _WIDEST_GAP, notes := Notes())
    return Drawing(loops, notes.sentences(), inner, np.reshape(regions, (-1, 3)))


def _vertices(rows: Sequence[_Line]) -> dict[int, tuple[float, ...]]:
    vertices = {row.whole(0, 1, "number x y")[0]: row.numbers(1, 2, "number x y") for row in rows}
    if len(vertices) < len(rows):
        raise InputError("Two of its vertices have the same number. Number them in order.")
    return vertices
