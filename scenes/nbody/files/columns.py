"""What a table's columns mean: from the user's `columns`, from a header, or by convention."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, NoReturn

from simloupe.scenes.errors import InputError, MissingSettingError
from simloupe.scenes.nbody.files.fields import NUMBER
from simloupe.scenes.nbody.files.particles import USUAL
from simloupe.scenes.nbody.mechanics.units import solar_masses_in, unit_named, units_of, usual_time
from simloupe.scenes.settings.sources import number_or_nan

NAME, SKIP = "name", "skip"
SETTING = "The setting `columns`"
Sample = Sequence[Sequence[str]]  # each column's first few fields
_UNITS = re.compile(r"\(.*?\)|\[.*?\]")
_MEANINGS = {
    **dict.fromkeys(("m", "mass", "masses", "gm"), "m"),
    **dict.fromkeys(("name", "names", "body", "label", "object", "planet", "star", "targetname"), NAME),
    **dict.fromkeys(("", "skip", "id", "ids", "index", "particleid", "particleids", "sourceid"), SKIP),
    **{
        form.format(axis): prefix + axis
        for prefix, forms in (
            ("", ("{}", "{}0", "r{}", "pos{}", "{}pos", "position{}", "{}position", "coordinates{}", "{}coordinate")),
            ("v", ("v{}", "v{}0", "vel{}", "{}vel", "velocity{}", "{}velocity", "velocities{}", "{}dot", "d{}dt")),
        )
        for form in forms
        for axis in "xyz"
    },
}
# For so many columns of numbers: what they most likely are, if the first could be a mass, the last could, or neither.
_LIKELIEST = {
    2: ("x y",) * 3,
    3: ("x y z",) * 3,
    4: ("m x y z", "x y z m", "x y vx vy"),
    5: ("m x y vx vy", "x y vx vy m", "x y vx vy skip"),
    6: ("x y z vx vy vz",) * 3,
    7: ("m x y z vx vy vz", "x y z vx vy vz m", "x y z vx vy vz skip"),
}


class StatedUnits(NamedTuple):
    """What titles say of units."""

    units: str = ""
    notes: tuple[str, ...] = ()
    mass_factor: float = 1.0  # turns the column of masses, or of G·mass, into those units
    holds_gm: bool = False  # that column is G·mass, whatever G is


def _is_numeric(column: Sequence[str]) -> bool:
    return all(NUMBER.fullmatch(field) for field in column)


def _could_be_masses(column: Sequence[str]) -> bool:
    return _is_numeric(column) and not any(number_or_nan(field.lower().replace("d", "e")) < 0 for field in column)


def is_whole(column: Sequence[str]) -> bool:
    return all(number_or_nan(field).is_integer() for field in column)


def _needed(names: Sequence[str | None], moving: bool) -> list[str]:
    axes = "xyz" if {"z", "vz"} & set(names) else "xy"
    return [*axes, *(f"v{axis}" for axis in axes if moving or {"vx", "vy", "vz"} & set(names))]


def _by_titles(sample: Sample, found: Sequence[str | None]) -> list[str] | None:
    """What is understood stays. Columns that are not stand for what is missing, if there are as many."""
    names = [None if one in found[:at] and one != SKIP else one for at, one in enumerate(found)]
    spare = [at for at, one in enumerate(names) if one is None and _is_numeric(sample[at])]
    if len(missing := [name for name in ("m", *_needed(names, True)) if name not in names]) == len(spare):
        for at, name in zip(spare, missing, strict=True):
            names[at] = name
    names = [None if name == "m" and not _could_be_masses(sample[at]) else name for at, name in enumerate(names)]
    return [name or SKIP for name in names] if set(_needed(names, False)) <= set(names) else None


def _by_shape(sample: Sample) -> list[str]:
    names, numeric = [SKIP] * len(sample), [at for at, column in enumerate(sample) if _is_numeric(column)]
    if len(numeric) < 2:
        raise InputError("It has fewer than two columns that hold only numbers. A table needs at least x and y.")
    numeric = numeric[len(numeric) > 7 and is_whole(sample[numeric[0]]) :][:7]
    choice = next((end for end in (0, 1) if _could_be_masses(sample[numeric[-end]])), 2)
    for at, name in zip(numeric, _LIKELIEST[len(numeric)][choice].split(), strict=True):
        names[at] = name
    if texts := [at for at, column in enumerate(sample) if all(column) and not _is_numeric(column)]:
        names[texts[0]] = NAME
    return names


def ask_for_columns(cause: str, sample: Sample, found: Sequence[str | None] = ()) -> NoReturn:
    """The example is the likeliest reading of these very columns, so that it works as it stands."""
    example, width = (
        " ".join((len(found) == len(sample) and _by_titles(sample, found)) or _by_shape(sample)),
        len(sample),
    )
    raise MissingSettingError(
        f'{cause} Name all {width} columns in their order, as in --set columns="{example}". '
        f"Choose from {', '.join(USUAL)}, GM, {NAME} and {SKIP}.",
        "columns",
        f"What are the {width} columns? Choose from {', '.join(USUAL)}, GM, {NAME} and {SKIP}, as in: {example}",
    )


def without_units(text: str) -> str:
    return _UNITS.sub(" ", text)


def meanings(titles: Sequence[str]) -> list[str | None]:
    """None for a title that is not known. `x_au` means x, unless a plain x is there too."""
    words = [re.findall(r"[^\W_]+", without_units(title).lower()) for title in titles]
    plain = [_MEANINGS.get("".join(parts)) for parts in words]
    if plain.count("m") > 1:  # a mass is read before a G·mass
        plain = [None if parts == ["gm"] else one for parts, one in zip(words, plain, strict=True)]
    if "x" not in plain and "vx" in plain:  # beside velocities, p is for position and not momentum
        plain = [
            {"px": "x", "py": "y", "pz": "z"}.get("".join(parts), one) for parts, one in zip(words, plain, strict=True)
        ]
    if "vx" not in plain and all(any(parts[:1] == [letter] for parts in words) for letter in "uvw"):  # a galaxy's
        galactic = {"u": "vx", "v": "vy", "w": "vz"}
        plain = [
            galactic.get(parts[0], one) if len(parts) == 1 or (parts and unit_named(" ".join(parts[1:]))) else one
            for parts, one in zip(words, plain, strict=True)
        ]

    def by_first_words(parts: list[str]) -> str | None:
        found = (_MEANINGS.get("".join(parts[:count])) for count in range(len(parts) - 1, 0, -1))
        return next((meaning for meaning in found if meaning and meaning not in plain), None)

    return [meaning or by_first_words(parts) for parts, meaning in zip(words, plain, strict=True)]


def unit_in(title: str, words: int) -> str:
    """What is in a title's brackets, or else what follows its first few words."""
    if bracketed := _UNITS.search(title):
        return bracketed[0][1:-1].strip().lower()
    return " ".join(re.findall(r"[^\W_]+", title.lower())[words:])


def unit_of(title: str) -> str:
    """The y of v_y is no year."""
    return unit_named(re.sub("^y$", "", unit_in(title, 1))) or unit_named(unit_in(title, 2))


def scales_in_titles(titles: Mapping[str, str], lengths: Sequence[str], speeds: Sequence[str]) -> StatedUnits:
    """The setting `units`, if each quantity's title has one and they make a system."""
    length, speed, mass = (
        {unit_of(titles[name]) for name in names if name in titles} for names in (lengths, speeds, ("m",))
    )
    gm = re.match(r"\W*gm(?![a-z])", titles.get("m", ""), re.IGNORECASE)
    factor = solar_masses_in(unit_in(titles["m"], 1)) if gm else 1.0
    notes = ("GM is G times the mass, in the units of the other columns.",) * bool(gm)
    mass = {"Msun"} if gm else mass
    if len(length) == len(mass) == 1 >= len(speed) and all(length | speed | mass):
        with suppress(InputError):
            units_of(units := " ".join([*length, *(speed or map(usual_time, length)), *mass]))
            if gm and factor:
                return StatedUnits(units, ("GM is G times the mass, and is read in its own units.",), factor)
            if speed or not gm:
                return StatedUnits(units, notes, holds_gm=bool(gm))
    stated = any(
        unit_of(title) or _UNITS.search(title) for name, title in titles.items() if name in (*lengths, *speeds, "m")
    )
    note = "The header's units make no whole system, and are not converted. Set `units` or G to agree with them."
    return StatedUnits("", notes + (note,) * stated, holds_gm=bool(gm))


def is_header(titles: Sequence[str]) -> bool:
    return {"x", "y"} <= set(meanings(titles))


def from_titles(titles: Sequence[str], sample: Sample, source: str) -> tuple[dict[str, int], list[str]]:
    """Where each quantity is, and notes for the user. `source` says where the titles came from."""
    if len(titles) != len(sample):
        ask_for_columns(f"{source} names {len(titles)} columns, but the rows have {len(sample)}.", sample)
    found = meanings(titles)
    if twice := [name for name in USUAL if found.count(name) > 1]:
        ask_for_columns(f"{source} has {twice[0]} twice.", sample, found)
    places = {name: found.index(name) for name in (*USUAL, NAME) if name in found}
    unknown = ", ".join(repr(title) for title, meaning in zip(titles, found, strict=True) if meaning is None)
    # A column that is not understood may be the very one that is missing.
    if missing := [name for name in (*"m" * bool(unknown), *_needed(found, bool(unknown))) if name not in places]:
        cause = f"{source} has no {', '.join(missing)}{f', and {unknown:.200} is not known' * bool(unknown)}."
        ask_for_columns(cause, sample, found)
    notes = {
        f"Columns that are not used: {unknown:.200}.": unknown,
        "There are no masses, so the bodies share a mass of 1.": "m" not in places,
        "There are no velocities, so the bodies start at rest.": "vx" not in places,
    }
    return places, [note for note, applies in notes.items() if applies]


def scales_of(titles: Sequence[str], places: Mapping[str, int]) -> StatedUnits:
    return scales_in_titles({name: titles[at] for name, at in places.items()}, USUAL[1:4], USUAL[4:])


def titles_in(text: str) -> list[str]:
    """Between blanks or punctuation, each with any unit in brackets after it."""
    return re.findall(r"[^\s,;|(\[]+(?:\s*(?:\([^()]*\)|\[[^\[\]]*\]))*", text)


def by_convention(sample: Sample, ids: bool) -> tuple[dict[str, int], list[str]]:
    """`ids` says that the first column holds whole numbers. A spreadsheet's empty columns may come before it."""
    margin = next((place for place, column in enumerate(sample) if any(column)), 0)
    width, named = len(sample) - margin, bool(sample) and not any(map(NUMBER.fullmatch, sample[margin]))
    if not (width == 7 and not named) and not (width == 8 and (ids or named)):
        reason = ", and the first does not hold whole numbers as an id would" * (width == 8)
        ask_for_columns(f"There is no header to say what the columns are. There are {width}{reason}.", sample)
    names = [NAME if named else "id"] * (width - 7) + list(USUAL)
    if not _could_be_masses(masses := sample[margin + width - 7]) and _is_numeric(masses):
        negative = next(field for field in masses if field[0] in "-−")
        ask_for_columns(f"There is no header, and the usual column for masses holds {negative:.40}.", sample)
    note = f"There is no header, so the columns are taken as {' '.join(names)}. If they are not, set `columns`."
    return {name: place + margin for place, name in enumerate(names) if name != "id"}, [note]
