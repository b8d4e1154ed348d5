"""Text tables of bodies, as people and programs save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np

from simloupe.scenes.errors import InputError
from simloupe.scenes.nbody import columns, element_tables
from simloupe.scenes.nbody.bodies import MAX_BODIES
from simloupe.scenes.nbody.particles import Particles, check_count, checked, gathered
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.settings.sources import PERHAPS_THOUSANDS

Line = tuple[int, str]  # its number, and its text
Row = tuple[int, list[str]]
NOT_BODIES = (
    "Give a table of bodies (text or .npy), a GADGET HDF5 or TIPSY snapshot, a scene's .toml or a preset's name."
)
_DELIMITERS = (";", "\t", ",", "|", " ")  # a space stands for any run of blanks
_COMMENT = re.compile(r"\s*(#|%|!|//)+")
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eEdD][-+−]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
_STARTS_WITH_A_NUMBER = re.compile(rb"\n(?=[ \t]*[-+.\d])")
_RESPELLED = str.maketrans("dD−", "ee-")
_TOPICS = re.compile(r"\b(?:(mass)|(pos)|(vel))(?:es|itions?|ocity|ocities)?\b", re.IGNORECASE)
_SUMMARIES = ("total", "totals", "sum", "mean", "average")
_HEAD_LINES, _ROWS_AT_ONCE, _MOST_NAMES = 2000, 1 << 15, 256
_LONGEST_LINE = 100_000


def _fields(text: str, delimiter: str) -> list[str]:
    """Without a comment at the end. Between blanks, a stray comma is only more punctuation."""
    if '"' in text:
        quoted = text.replace("\t", " ").strip() if delimiter == " " else text
        return [part.strip() for part in next(csv.reader([quoted], delimiter=delimiter, skipinitialspace=True))]
    if "#" in text:
        text = re.split(r"\s#", text, maxsplit=1)[0]
    if delimiter == " ":
        return re.sub(r",(\s|$)", " ", text).split() if "," in text else text.split()
    return [part.strip() for part in text.split(delimiter)]


def _numbers_in(fields: Sequence[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(field)) for field in fields)


def _filled(fields: Sequence[str]) -> int:
    """How many there are, but for blanks at the end."""
    return max((place + 1 for place, field in enumerate(fields) if field), default=0)


def _titles_elements(titles: Sequence[str]) -> bool:
    return element_tables.is_header(titles) and not columns.is_header(titles)


def _layout(head: list[Line]) -> tuple[str, int]:
    """The delimiter that finds the most numbers, and the place in `head` of the first row of bodies."""
    texts = [text for _, text in head if not _COMMENT.match(text)]
    splits = {delimiter: [_fields(text, delimiter) for text in texts[:60]] for delimiter in _DELIMITERS}
    delimiter = max(_DELIMITERS, key=lambda one: sum(map(_numbers_in, splits[one])))
    if delimiter == "\t" and len({len(row) for row in splits["\t"] if _numbers_in(row) > 3}) > 1:
        delimiter = " " if any("\t\t" in text for text in texts) else delimiter  # tabs that line columns up
    widths = Counter(_filled(row) for row in splits[delimiter] if 2 * _numbers_in(row) >= _filled(row) > 1)
    usual = max(widths, key=lambda width: (width > 3, widths[width], width), default=0)
    for place, (_, text) in enumerate(head):
        fields = [] if _COMMENT.match(text) else _fields(text, delimiter)
        numbers = _numbers_in(fields)
        if numbers and place and delimiter != " " and _titles_elements(_fields(head[place - 1][1], delimiter)):
            return delimiter, place  # the central body's elements may be blank
        if (numbers > 3 and 2 * numbers >= _filled(fields)) or (_filled(fields) == usual and 2 * numbers >= usual > 0):
            return delimiter, place
    raise InputError(f"It has no rows of numbers. {NOT_BODIES}")


def _header(preamble: list[Line], delimiter: str, width: int) -> tuple[int, list[str]] | None:
    """The last line that names the columns, be it a comment or not."""
    for number, text in reversed(preamble):
        bare = _COMMENT.sub("", text, 1) if _COMMENT.match(text) else text
        loose = columns.without_units(bare.rpartition(":")[2])
        readings = [_fields(bare.lstrip(" "), delimiter), re.findall(r"[^\s,;|]+", loose)]
        if titles := [titles for titles in readings if columns.is_header(titles) or element_tables.is_header(titles)]:
            return number, next((one for one in titles if width in (len(one), _filled(one))), titles[0])
    for number, text in preamble:
        topics = [match.lastindex or 0 for match in _TOPICS.finditer(text)]
        titled = number == preamble[-1][0] and not _COMMENT.match(text) and _filled(_fields(text, delimiter)) == width
        if titled or topics != sorted(topics):
            columns.ask_for_columns(f"Line {number} seems to describe the columns, but does not name x and y.", width)
    return None


def _rows(lines: Iterable[Line], delimiter: str, first: Sequence[str]) -> Iterator[Row]:
    for number, text in lines:
        if _COMMENT.match(text):
            continue
        fields = _fields(text, delimiter)
        if len(fields) != len(first) and _filled(fields) != _filled(first):
            raise InputError(
                f"Line {number} has {_filled(fields)} values, but the first body has {_filled(first)}: "
                f"{text.strip()[:80]!r}. Mend it, or put # before it."
            )
        yield number, fields + [""] * (len(first) - len(fields))


def _parsed(rows: list[Row], places: Sequence[int]) -> Numbers:
    cells = [fields[place] for _, fields in rows for place in places]
    try:
        return np.array(cells, float).reshape(len(rows), -1).T
    except ValueError:
        pass
    # The comma of 1,234 is a decimal one if no number has a point, and some other cannot be separating thousands.
    decimal_comma = not any("." in cell for cell in cells) and any(
        "," in cell and not PERHAPS_THOUSANDS.fullmatch(cell) for cell in cells
    )
    for at, cell in enumerate(cells):
        if not _NUMBER.fullmatch(cell) or (PERHAPS_THOUSANDS.fullmatch(cell) and not decimal_comma):
            fault = "could be read in two ways" if _NUMBER.fullmatch(cell) else "is not a number"
            raise InputError(
                f"Line {rows[at // len(places)][0]}, column {places[at % len(places)] + 1}: {cell[:40]!r} {fault}. "
                "Write it as in 1234.5 or 1.2345e3, or leave the column out with --set columns."
            )
    return np.array([cell.translate(_RESPELLED).replace(",", ".") for cell in cells], float).reshape(len(rows), -1).T


def _check_announced_count(preamble: list[Line], delimiter: str, count: int) -> None:
    """A line of a few numbers before the table gives its length. If it does not, it is a broken row."""
    split = (
        (number, [*filter(None, _fields(text, delimiter))]) for number, text in preamble if not _COMMENT.match(text)
    )
    numeric = [(number, fields) for number, fields in split if _numbers_in(fields) == len(fields)]
    if numeric and not any(re.fullmatch(rf"0*{count}(\.0*)?", field) for _, fields in numeric for field in fields):
        number, fields = numeric[0]
        raise InputError(
            f"Line {number} ({' '.join(fields)}) is too short for a body, and is not their count: {count:,} follow. "
            "Mend it, or put # before it."
        )


def _read_elements(table: element_tables.ElementTable, lines: Iterator[Row]) -> Particles:
    rows, places = list(islice(lines, MAX_BODIES + 1)), dict(table.places)
    check_count(len(rows))
    texts = (places.pop(key, None) for key in (columns.NAME, element_tables.PRIMARY))
    names, primaries = ([] if place is None else [fields[place] for _, fields in rows] for place in texts)
    orbit = [place for name, place in places.items() if name != "m"]
    for _, fields in rows:
        if all(fields[place] in ("", "-") or fields[place].lower() == "nan" for place in orbit):  # the central body
            for place in orbit:
                fields[place] = "0"
    values = dict(zip(places, _parsed(rows, list(places.values())), strict=True))
    bodies, orbits = table.bodies(values, names, primaries, lambda body: f"Line {rows[body][0]}")
    labels = tuple(names) if len(names) <= _MOST_NAMES else ()
    return Particles(bodies, tuple(table.notes), labels, units=table.units, orbits=orbits)


def _read(path: Path | None, lines: Iterator[Line], setting: str) -> Particles:
    head = list(islice(lines, _HEAD_LINES))
    delimiter, start = _layout(head)
    if path:
        _refuse_if_too_long(path)
    first = _fields(head[start][1], delimiter)
    width, notes, units = _filled(first), list[str](), ""
    header = None if setting else _header(head[:start], delimiter, width)
    if setting or header:
        titles = header[1][: _filled(header[1])] if header else columns.titles_in(setting)
        source = f"Line {header[0]}" if header else columns.SETTING
        if _titles_elements(titles):
            width = max(width, min(len(titles), len(first)))
            table = element_tables.ElementTable(titles, width, source)
            return _read_elements(table, _rows(chain(head[start:], lines), delimiter, first))
        width = max(width, min(len(titles), len(first))) if header else width
        places, notes, units = columns.from_titles(titles, width, source)
    else:
        margin = next(place for place, field in enumerate(first) if field)  # a spreadsheet's empty columns
        whole = _NUMBER.fullmatch(first[margin]) is not None  # the rest of the ids are checked below
        places = {name: place + margin for name, place in columns.by_convention(width - margin, whole).items()}
        places |= {"id": margin} if width - margin == 8 else {}
    name_place, rows = places.pop(columns.NAME, None), _rows(chain(head[start:], lines), delimiter, first)
    blocks, numbers, names = [], list[int](), list[str]()
    while block := list(islice(rows, _ROWS_AT_ONCE)):
        blocks.append(_parsed(block, list(places.values())))
        numbers += [number for number, _ in block]
        check_count(len(numbers))
        if name_place is not None and len(numbers) <= _MOST_NAMES:
            names += [fields[name_place] for _, fields in block]
            if names[-1].lower() in _SUMMARIES:
                raise InputError(f"Line {numbers[-1]} ({names[-1]}) is not a body. Remove it, or put # before it.")
    values = dict(zip(places, np.concatenate(blocks, axis=1), strict=True))
    if (ids := values.pop("id", None)) is not None:
        columns.by_convention(8, bool((ids == np.rint(ids)).all()))
    _check_announced_count(head[:start], delimiter, len(numbers))
    bodies = checked(gathered(len(numbers), values), lambda body: f"Line {numbers[body]}")
    return Particles(bodies, tuple(notes), tuple(names), units=units)


def _refuse_if_too_long(path: Path) -> None:
    """Reading ten million rows takes minutes, and counting the lines that start with a number takes seconds."""
    if path.stat().st_size > 4 * MAX_BODIES:
        rows = -_HEAD_LINES
        with path.open("rb") as file:
            while rows <= MAX_BODIES and (block := file.read(1 << 24)):
                rows += len(_STARTS_WITH_A_NUMBER.findall(block))
        check_count(max(rows, 1))


def _lines(file: TextIO) -> Iterator[Line]:
    for number, text in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
        if len(text) == _LONGEST_LINE:
            raise InputError(f"Line {number} has over {_LONGEST_LINE:,} characters, so it is no table. {NOT_BODIES}")
        if text.strip(' \t\n\xa0,;|"\x1a'):
            yield number, text


def read_table(path: Path, setting: str) -> Particles:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return _read(path, _lines(file), setting)
    except (UnicodeDecodeError, csv.Error):
        raise InputError(f"It is not UTF-8 text. If it is a table, save it as UTF-8 CSV. {NOT_BODIES}") from None


@lru_cache(maxsize=4)
def read_text(table: str, setting: str) -> Particles:
    """Of a table that a scene holds itself."""
    try:
        return _read(None, _lines(io.StringIO(table, None)), setting)
    except (InputError, csv.Error) as error:
        raise InputError(f"table cannot be used. {error}") from None
