"""Text tables of bodies, as people and programs save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import TextIO

import numpy as np

from simloupe.scenes.errors import InputError
from simloupe.scenes.nbody.files import columns, element_tables, headers, horizons, sky
from simloupe.scenes.nbody.files.fields import COMMENT, NUMBER, Line, Row, count_filled, fields_of, numbers_in
from simloupe.scenes.nbody.files.particles import (
    MOST_NAMES,
    USUAL,
    Particles,
    check_count,
    checked_rows,
    rows_from_columns,
)
from simloupe.scenes.nbody.mechanics.bodies import MAX_BODIES
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.settings.sources import PERHAPS_THOUSANDS

_DELIMITERS = (";", "\t", ",", "|", " ")
_STARTS_WITH_A_NUMBER = re.compile(rb"\n(?=[ \t]*[-+.\d])")
_RESPELLED = str.maketrans("dD−", "ee-")
_SUMMARIES = ("total", "totals", "sum", "mean", "average")
_BLANKS = ("", "-", "--", "nan", "null", "na")
_REBOUND_PARTICLE = re.compile(r"<rebound\..*?Particle.*?" + " ".join(rf"\b{name}=([^\s>]+)" for name in USUAL))
_HEAD_LINES, _ROWS_AT_ONCE, _SAMPLED = 2000, 1 << 15, 60
_LONGEST_LINE = 100_000


class NoTableError(InputError):
    """Whatever the file is, advice about tables may be no use."""


def _layout(head: list[Line]) -> tuple[str, int]:
    """The delimiter that finds the most numbers, and the place in `head` of the first row of bodies."""
    texts = [text for _, text in head if not COMMENT.match(text)]
    splits = {delimiter: [fields_of(text, delimiter) for text in texts[:_SAMPLED]] for delimiter in _DELIMITERS}
    delimiter = max(_DELIMITERS, key=lambda one: sum(map(numbers_in, splits[one])))
    if delimiter == "\t" and len({len(row) for row in splits["\t"] if numbers_in(row) > 3}) > 1:
        delimiter = " " if any("\t\t" in text for text in texts) else delimiter  # tabs that line columns up
    widths = Counter(count_filled(row) for row in splits[delimiter] if 2 * numbers_in(row) >= count_filled(row) > 1)
    usual = max(widths, key=lambda width: (width > 3, widths[width], width), default=0)
    for place, (_, text) in enumerate(head):
        fields = [] if COMMENT.match(text) else fields_of(text, delimiter)
        if not (numbers := numbers_in(fields)):
            continue
        above = fields_of(head[place - 1][1], delimiter) if place and delimiter != " " else []
        if len(above) == len(fields) and headers.is_header(above):
            return delimiter, place  # much of it may be blank
        if count_filled(fields) < usual and fields[0].isdecimal():
            continue  # a count, and perhaps a run's parameters
        if (numbers > 3 and 2 * numbers >= count_filled(fields)) or (
            count_filled(fields) == usual and 2 * numbers >= usual
        ):
            return delimiter, place
    raise NoTableError("It has no rows of numbers.")


def _split(text: str, delimiter: str) -> list[str]:
    """Between blanks, the words at either end of a row are one name."""
    fields = fields_of(text, delimiter)
    if delimiter == " " and numbers_in(fields) > 1:
        for end in (0, -1):
            if not (fields[1 if end == 0 else -2][-1:].isdigit() or NUMBER.fullmatch(fields[end])):
                words = len(list(takewhile(lambda field: not NUMBER.fullmatch(field), fields[:: end or 1])))
                at = slice(-words, None) if end else slice(words)
                fields[at] = [" ".join(fields[at])]
    return fields


def _rows(lines: Iterable[Line], delimiter: str, first: Sequence[str], joining: bool) -> Iterator[Row]:
    for number, text in lines:
        if COMMENT.match(text):
            continue
        fields = _split(text, delimiter) if joining else fields_of(text, delimiter)
        if len(fields) != len(first) and count_filled(fields) != count_filled(first):
            raise InputError(
                f"Line {number} has {count_filled(fields)} values, but the first body has {count_filled(first)}: "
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
        if not NUMBER.fullmatch(cell) or (PERHAPS_THOUSANDS.fullmatch(cell) and not decimal_comma):
            fault = "could be read in two ways" if NUMBER.fullmatch(cell) else "is not a number"
            raise InputError(
                f"Line {rows[at // len(places)][0]}, column {places[at % len(places)] + 1}: {cell[:40]!r} {fault}. "
                "Write it as in 1234.5 or 1.2345e3, or leave the column out with --set columns."
            )
    return np.array([cell.translate(_RESPELLED).replace(",", ".") for cell in cells], float).reshape(len(rows), -1).T


def _announced_count(preamble: list[Line], delimiter: str, count: int) -> list[str]:
    """A line of a few numbers before the table gives its length. If it does not, it is a broken row."""
    split = ((line, [*filter(None, fields_of(text, delimiter))]) for line, text in preamble if not COMMENT.match(text))
    numeric = [(line, fields) for line, fields in split if numbers_in(fields) == len(fields) or numbers_in(fields) > 3]
    counts = [
        line
        for line, fields in numeric
        for field in fields[: 1 if len(fields) > 3 else 3]
        if re.fullmatch(rf"0*{count}(\.0*)?", field)
    ]
    for line, fields in numeric:
        if not counts or (len(fields) > 3 and line not in counts):
            raise InputError(
                f"Line {line} ({' '.join(fields):.80}) is too short for a body, and is not their count: "
                f"{count:,} follow. Mend it, or put # before it."
            )
    return [
        f"Line {line} is taken as the count and a run's settings, which are not used."
        for line, fields in numeric
        if len(fields) > 3
    ]


def _refuse_a_summary(line: int, fields: Sequence[str]) -> None:
    if word := next((field for field in fields if field.lower() in _SUMMARIES), None):
        raise InputError(f"Line {line} ({word}) is not a body. Remove it, or put # before it.")


def _all_of(rows: Iterator[Row]) -> list[Row]:
    check_count(len(whole := list(islice(rows, MAX_BODIES + 1))))
    _refuse_a_summary(*whole[-1])
    return whole


def _read_elements(table: element_tables.ElementTable, rows: list[Row]) -> Particles:
    places = dict(table.places)
    texts = (places.pop(key, None) for key in (columns.NAME, element_tables.PRIMARY))
    names, primaries = ([] if place is None else [fields[place] for _, fields in rows] for place in texts)
    orbit = [place for name, place in places.items() if name != "m"]
    for _, fields in rows:
        if all(fields[place].lower() in _BLANKS for place in orbit):  # the central body
            for place in orbit:
                fields[place] = "0"
    values = dict(zip(places, _parsed(rows, list(places.values())), strict=True))
    return table.bodies(values, names, primaries, [line for line, _ in rows])


def _read_stars(places: dict[str, int], rows: list[Row]) -> Particles:
    for _, fields in rows:
        for place in places.values():
            fields[place] = "nan" if fields[place].lower() in _BLANKS else fields[place]
    bodies, kept, notes = sky.stars(dict(zip(places, _parsed(rows, list(places.values())), strict=True)))
    return Particles(checked_rows(bodies, lambda body: f"Line {rows[kept[body]][0]}"), tuple(notes), units=sky.UNITS)


def _read_ephemerides(titles: Sequence[str], rows: list[Row]) -> Particles:
    titles = list(map(horizons.plain, titles))
    if missing := [name for name in USUAL[1:] if name not in titles]:
        raise InputError(f"It has no {', '.join(missing)}. Save astroquery's vectors(), with all of their columns.")
    numbers = _parsed(rows, [titles.index(name) for name in ("datetimejd", *USUAL[1:])]).T.tolist()
    target = titles.index("targetname")
    return horizons.bodies(
        [
            horizons.StateVector(line, fields[target], date, motion)
            for (line, fields), (date, *motion) in zip(rows, numbers, strict=True)
        ]
    )


def _read_vectors(places: dict[str, int], scales: columns.StatedUnits, rows: Iterator[Row]) -> Particles:
    name_place, blocks, lines, names = places.pop(columns.NAME, None), [], list[int](), list[str]()
    while block := list(islice(rows, _ROWS_AT_ONCE)):
        blocks.append(_parsed(block, list(places.values())))
        lines += [line for line, _ in block]
        check_count(len(lines))
        if name_place is not None and len(lines) <= MOST_NAMES:
            names += [fields[name_place] for _, fields in block]
        _refuse_a_summary(*block[-1])
    bodies = rows_from_columns(len(lines), dict(zip(places, np.concatenate(blocks, axis=1), strict=True)))
    bodies[0] *= scales.mass_factor
    checked_rows(bodies, lambda body: f"Line {lines[body]}")
    return Particles(bodies, scales.notes, tuple(names), units=scales.units, holds_gm=scales.holds_gm)


class _TableStart:
    """Its first lines, from which its layout is told."""

    def __init__(self, head: list[Line]) -> None:
        self.delimiter, start = _layout(head)
        self.preamble, self._body = head[:start], head[start:]
        texts = [text for _, text in self._body if not COMMENT.match(text)][:_SAMPLED]
        apart, self._joined = ([split(text, self.delimiter) for text in texts] for split in (fields_of, _split))
        joining = len(set(map(len, apart))) > len(set(map(len, self._joined)))
        self._take(self._joined if joining else apart, joining)
        self.is_regular = len(self.sample[0]) > 0.8 * len(texts) and numbers_in(self._first) > 1

    def _take(self, rows: list[list[str]], joining: bool) -> None:
        self._first, self._joining = rows[0], joining
        alike = [row for row in rows if len(row) == len(rows[0])]
        self.sample = list(zip(*alike, strict=True))[: max(map(count_filled, alike))]

    def titled(self, titles: Sequence[str]) -> None:
        """Names may have spaces, if that makes the rows as wide as the titles; and last columns may be blank."""
        if len(self.sample) < len(titles) <= len(self._first):
            self.sample += [("",)] * (len(titles) - len(self.sample))
        if self.delimiter == " " and len(self._joined[0]) == len(titles) and columns.NAME in columns.meanings(titles):
            self._take(self._joined, joining=True)

    def rows(self, rest: Iterator[Line]) -> Iterator[Row]:
        return _rows(chain(self._body, rest), self.delimiter, self._first, self._joining)


def _read(table: _TableStart, rest: Iterator[Line], setting: str) -> Particles:
    header = headers.header_in(table.preamble, table.delimiter, table.sample)
    if not (header or setting):
        headers.check_undescribed(table.preamble, table.delimiter, table.sample)
        first = next(column for column in table.sample if any(column))
        places, notes = columns.by_convention(table.sample, columns.is_whole(first))
        found = _read_vectors(places, columns.StatedUnits(), table.rows(rest))
    else:
        titles = header.titles if header and not setting else columns.titles_in(setting)
        source = f"Line {header.line}" if header and not setting else columns.SETTING
        table.titled(titles)
        fits, notes = len(titles) == len(table.sample), []
        if fits and horizons.is_table(titles):
            found = _read_ephemerides(titles, _all_of(table.rows(rest)))
        elif columns.is_header(titles) or not headers.is_header(titles) or (sky.is_header(titles) and not fits):
            places, notes = columns.from_titles(titles, table.sample, source)
            scales = columns.scales_of(titles, places)
            if header and len(header.titles) == len(titles) and scales == columns.StatedUnits():  # its units still hold
                scales = columns.scales_of(header.titles, places)
            found = _read_vectors(places, scales, table.rows(rest))
        elif sky.is_header(titles):
            found = _read_stars(sky.places_in(titles, source), _all_of(table.rows(rest)))
        else:
            elements = element_tables.ElementTable(titles, table.sample, source)
            found = _read_elements(elements, _all_of(table.rows(rest)))
    counted = _announced_count(table.preamble, table.delimiter, found.rows.shape[1])
    return replace(found, notes=(*notes, *found.notes, *counted))


def _refuse_if_too_long(path: Path) -> None:
    """Reading ten million rows takes minutes, and counting the lines that start with a number takes seconds."""
    if path.stat().st_size > 4 * MAX_BODIES:
        rows = -_HEAD_LINES
        with path.open("rb") as file:
            while rows <= MAX_BODIES and (block := file.read(1 << 24)):
                rows += len(_STARTS_WITH_A_NUMBER.findall(block))
        check_count(max(rows, 1))


def _lines(file: TextIO) -> Iterator[Line]:
    """Without blank ones and rules."""
    for number, text in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
        if len(text) == _LONGEST_LINE:
            raise NoTableError(f"Line {number} has over {_LONGEST_LINE:,} characters, so it is no table.")
        if (text := text.replace("\xa0", " ")).strip(' \t\n,;:|"\x1a-=+*`'):
            yield number, text


def _read_any(lines: Iterator[Line], setting: str, path: Path | None = None, doubtful: bool = False) -> Particles:
    head = list(islice(lines, _HEAD_LINES))
    if any(text.startswith(horizons.START) for _, text in head):
        return horizons.read(chain(head, lines))
    if any(_REBOUND_PARTICLE.search(text) for _, text in head):  # as its `status` prints them
        found = ((line, _REBOUND_PARTICLE.search(text)) for line, text in chain(head, lines))
        rows = ((line, list(particle.groups())) for line, particle in found if particle)
        return _read_vectors({name: place for place, name in enumerate(USUAL)}, columns.StatedUnits(), rows)
    table = _TableStart(head)
    if path:
        _refuse_if_too_long(path)
    try:
        return _read(table, lines, setting)
    except InputError:
        if doubtful and not (table.is_regular or setting):
            raise NoTableError("Its lines are not rows of numbers.") from None
        raise


def read_table(path: Path, setting: str, doubtful: bool = False) -> Particles:
    """A file is `doubtful` if its name does not say that it is a table."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            return _read_any(_lines(file), setting, path, doubtful)
    except (UnicodeDecodeError, csv.Error):
        raise NoTableError("It is not UTF-8 text.") from None


@lru_cache(maxsize=4)
def read_text(table: str, setting: str) -> Particles:
    """Of a table that a scene holds itself."""
    try:
        return _read_any(_lines(io.StringIO(table, None)), setting)
    except (InputError, csv.Error) as error:
        raise InputError(f"table cannot be used. {error}") from None
