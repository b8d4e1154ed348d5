"""Finding a table's titles in the lines before its rows."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from simloupe.scenes.errors import InputError
from simloupe.scenes.nbody.files import columns, element_tables, sky
from simloupe.scenes.nbody.files.fields import COMMENT, NUMBER, Line, count_filled, fields_of, uncommented
from simloupe.scenes.nbody.files.particles import USUAL
from simloupe.scenes.nbody.mechanics.units import unit_named

_Splitter = Callable[[str], list[str]]
_BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
# As in "Column 1:", "1.", "(1)", "[1]=", "$1" or "cols 2-4", before a word.
_NUMBERING = re.compile(
    r"(?:^|(?<=[\s,;|]))(?:col(?:umn)?s?\.? ?#?|\$)?[(\[]?(\d{1,3})(?: ?[-–] ?(\d{1,3}))?[)\]]?"
    r"(?:\s{0,40}[:=.)\-–]\s*|\s+|(?<=[)\]]))(?=[\"']?[^\W\d])",
    re.IGNORECASE,
)
_BYTES = re.compile(r"\s*\d+(?:-\s*\d+)?\s+[AIFE]\d+(?:\.\d+)?\s+(\S+)\s+(\S+)")
_TOPICS = re.compile(r"\b(?:(mass(?:es)?)|(pos(?:itions?)?|x)|(vel(?:ocity|ocities)?|v_?x))\b", re.IGNORECASE)
_VECTOR = re.compile("pos|vel", re.IGNORECASE)
_LONGEST_SEARCHED, _MOST_READINGS = 20_000, 3


class TableHeader(NamedTuple):
    """The line that names a table's columns."""

    line: int
    titles: list[str]


def is_header(titles: Sequence[str]) -> bool:
    return columns.is_header(titles) or element_tables.is_header(titles) or sky.is_header(titles)


def _described(text: str) -> str:
    """A title, from words such as "x velocity in km/s" or "MASS  Of the star [Msun]"."""
    bare = _BRACKETS.sub(" ", text).strip(" \t\n,;|\"'")
    given = re.search(r"(?:\bin| /)\s+(\S+(?: / \S+)?)", bare)
    unit = next(iter(_BRACKETS.findall(text)), f"[{given[1]}]" if given and unit_named(given[1]) else "")
    name, words = re.split(r"[\s:=,;]", bare, maxsplit=1)[0].strip("\"'"), set(re.findall(r"[a-z]+", bare.lower()))
    meaning, axes = columns.meanings([name])[0], words & set("xyz")
    if len(axes) == 1 and meaning in (None, *axes):
        moving = any(word.startswith(("vel", "speed")) for word in words)
        if moving or any(word.startswith(("pos", "coord")) for word in words):
            name = "v" * moving + axes.pop()
    elif "mass" in words and len(words - {"of", "the", "in"}) <= 2 + bool(given) and not axes:
        name = "mass"
    return f"{name} {unit}".strip()


def _titles_for(text: str, count: int) -> list[str]:
    """Of one column, or of several such as "position" or "vx, vy, vz [km/s]"."""
    if count == 1:
        return [_described(text)]
    unit, words = next(iter(_BRACKETS.findall(text)), ""), re.findall(r"\w+", _BRACKETS.sub(" ", text))
    vectors = [word.lower()[:3] for word in words if _VECTOR.match(word)]
    if not all(columns.meanings(words[:count])) or len(words) < count:
        words = [f"{vectors[0]}_{axis}" for axis in "xyz"] if vectors and count <= 3 else ["unknown"] * count
    return [f"{word} {unit}".strip() for word in words[:count]]


def _numbered(preamble: Sequence[Line], width: int, most_to_a_line: int | None) -> TableHeader | None:
    """They may count from 0 or from 1, and come in any order."""
    found: dict[int, str] = {}
    for line, text in preamble:
        text = re.sub(r"\[\s*(\d{1,3})\s+([a-z]\w*)\s*\]", r" \1:\2 ", uncommented(text).strip(), flags=re.IGNORECASE)
        masked = _BRACKETS.sub(lambda one: one[0] if one[0][1:-1].isdecimal() else "_" * len(one[0]), text)
        marks = [mark for mark in _NUMBERING.finditer(masked) if most_to_a_line is None or not mark.start()]
        for mark, end in zip(marks, [*(mark.start() for mark in marks[1:]), len(text)], strict=False):
            first, last = int(mark[1]), int(mark[2] or mark[1])
            if first <= last <= width:
                found |= dict(enumerate(_titles_for(text[mark.end() : end], last - first + 1), first))
                last_line = line
    first = 0 if 0 in found and width not in found else 1
    titles = [found.get(number, f"column {number}") for number in range(first, first + width)]
    return TableHeader(last_line, titles) if is_header(titles) else None


def _by_bytes(preamble: Sequence[Line], width: int) -> TableHeader | None:
    """As journals and the CDS describe a table."""
    found = [(line, one) for line, text in preamble if (one := _BYTES.match(uncommented(text)))]
    titles = [f"{one[2]} [{one[1]}]" if one[1].strip("-") else one[2] for _, one in found]
    return TableHeader(found[0][0], titles) if len(titles) == width and is_header(titles) else None


def _one_to_a_line(preamble: Sequence[Line], width: int) -> TableHeader | None:
    """A line more or less would shift every column. So if another run would serve as well, the titles do not fit."""
    texts = (uncommented(text).strip().lstrip("-* ") for _, text in preamble[-width - 20 :])
    titles = [_described(text) for text in texts if any(map(str.isalpha, text)) and not text.endswith(":")]
    runs = [titles[first : first + width] for first in range(len(titles) - width + 1)]
    scores = [sum(map(bool, columns.meanings(run))) * is_header(run) for run in runs]
    if not any(scores):
        return None
    return TableHeader(preamble[-1][0], titles if scores.count(max(scores)) > 1 else runs[scores.index(max(scores))])


def _between_bars(text: str) -> list[str]:
    return fields_of(text.strip()[1:-1], "|")


def _on_one_line(preamble: Sequence[Line], delimiter: str) -> Iterator[tuple[TableHeader, _Splitter]]:
    """From the last line up, be it a comment or not, with what split it."""
    splitters: list[_Splitter] = [
        lambda text: fields_of(text.lstrip(" "), delimiter),
        lambda text: columns.titles_in(text.rpartition(":")[2]),
    ]
    for line, text in reversed(preamble):
        text = uncommented(text)
        usual = splitters[:: -1 if delimiter == " " and '"' not in text else 1]
        for split in [_between_bars, *usual] if delimiter == " " and "|" in text else usual:
            if is_header(titles := [re.sub(r"[(\[]\d+[)\]]|:\d+$", "", one).strip("' ") for one in split(text)]):
                yield TableHeader(line, titles), split


def _with_units(header: TableHeader, preamble: Sequence[Line], split: _Splitter) -> TableHeader:
    """From a row of them under the titles, or from ECSV's YAML."""
    units = _ecsv_units(preamble, header.titles)
    for row in (split(uncommented(text)) for line, text in preamble if line > header.line):
        row = [unit.strip("[]() ") for unit in (row if len(row) == len(header.titles) else ())]
        units = row if sum(bool(unit_named(unit)) or unit == "deg" for unit in row) > 1 else units
    return TableHeader(
        header.line,
        [f"{one} [{unit}]" if unit.strip("-") else one for one, unit in zip(header.titles, units, strict=True)],
    )


def _ecsv_units(preamble: Sequence[Line], titles: Sequence[str]) -> list[str]:
    if "%ECSV" not in preamble[0][1]:
        return [""] * len(titles)
    import yaml

    text = "".join(text[2:] for _, text in preamble[1:] if text.startswith("# "))
    try:
        listed = yaml.load(text, yaml.BaseLoader)["datatype"]  # which makes only text, whatever the tags say
        units = {one["name"]: str(one.get("unit", "")) for one in listed}
    except (yaml.YAMLError, KeyError, TypeError, AttributeError):
        raise InputError("Its ECSV header is damaged. Write the table again, or remove the lines with #.") from None
    if len(units) == len(titles) and set(units) != set(titles):
        raise InputError("Its ECSV header names other columns than its titles do. Make the two agree.")
    return [units.get(title, "") for title in titles]


def _fitted(titles: list[str], sample: columns.Sample) -> list[str] | None:
    """R and pandas give a first column of row names no title, or a blank one."""
    titles, width = titles[: count_filled(titles)], len(sample)
    names = all(field and not NUMBER.fullmatch(field) for field in sample[0])
    counts = any(list(sample[0]) == [str(first + row) for row in range(len(sample[0]))] for first in (0, 1))
    if len(titles) == width - 1 and (names or (counts and "m" in columns.meanings(titles))):
        titles = ["", *titles]
    if titles[0] == "" and names and columns.NAME not in columns.meanings(titles):
        titles = [columns.NAME, *titles[1:]]
    return titles if len(titles) == width else None


def header_in(preamble: Sequence[Line], delimiter: str, sample: columns.Sample) -> TableHeader | None:
    """Of those that fit the rows, the one that is best understood; or else one that does not fit."""
    preamble, width = [(line, text) for line, text in preamble if len(text) < _LONGEST_SEARCHED], len(sample)
    readings = list(islice(_on_one_line(preamble, delimiter), _MOST_READINGS))
    last = [_with_units(header, preamble, split) for header, split in readings if header.line == readings[0][0].line]
    fitting = [TableHeader(header.line, titles) for header in last if (titles := _fitted(header.titles, sample))]
    fitting += filter(
        None, (_by_bytes(preamble, width), _numbered(preamble, width, 1), _numbered(preamble, width, None))
    )
    if fitting:
        return max(fitting, key=lambda header: sum(name in USUAL for name in columns.meanings(header.titles)))
    return (
        TableHeader(last[0].line, last[0].titles[: count_filled(last[0].titles)])
        if last
        else _one_to_a_line(preamble, width)
    )


def check_undescribed(preamble: Sequence[Line], delimiter: str, sample: columns.Sample) -> None:
    """Words that are not understood must not be passed over for the convention, if they may contradict it."""
    every: list[int] = []
    for line, text in preamble:
        topics = [match.lastindex or 0 for match in _TOPICS.finditer(text)]
        every += [topic for topic in dict.fromkeys(topics) if topic not in every]
        titled = (
            line == preamble[-1][0]
            and not COMMENT.match(text)
            and count_filled(fields_of(text, delimiter)) == len(sample)
        )
        if titled or topics != sorted(topics) or (len(every) == 3 and every != sorted(every)):
            words = columns.titles_in(uncommented(text))
            likely = [one for word in words for one in _titles_for(word, 3 if _VECTOR.match(word) else 1)]
            cause = f"Line {line} seems to describe the columns, but does not name each."
            columns.ask_for_columns(cause, sample, columns.meanings(likely))
