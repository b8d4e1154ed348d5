"""What a table's columns mean: from the user's `columns`, from a header, or by convention."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NoReturn

from simloupe.scenes.errors import InputError, MissingSettingError
from simloupe.scenes.nbody.units import unit_named, units_of, usual_time

USUAL = ("m", "x", "y", "z", "vx", "vy", "vz")
NAME, SKIP = "name", "skip"
SETTING = "The setting `columns`"
_UNITS = re.compile(r"\(.*?\)|\[.*?\]")
_MEANINGS = {
    **dict.fromkeys(("m", "mass", "masses"), "m"),
    **dict.fromkeys(("name", "names", "body", "label", "object", "planet"), NAME),
    **dict.fromkeys(("", "skip", "id", "ids", "index", "particleid", "particleids", "sourceid"), SKIP),
    **{
        form.format(axis): prefix + axis
        for prefix, forms in (
            ("", ("{}", "{}0", "r{}", "pos{}", "{}pos", "position{}", "{}position", "coordinates{}")),
            ("v", ("v{}", "v{}0", "vel{}", "{}vel", "velocity{}", "{}velocity", "velocities{}", "{}dot")),
        )
        for form in forms
        for axis in "xyz"
    },
}


def ask_for_columns(cause: str, width: int) -> NoReturn:
    example = " ".join(USUAL + (SKIP,) * (width - 7) if width >= 7 else ("m", "x", "y", "vx", "vy", SKIP)[:width])
    raise MissingSettingError(
        f'{cause} Name all {width} columns in their order, as in --set columns="{example}". '
        f"Choose from {', '.join(USUAL)}, {NAME} and {SKIP}.",
        "columns",
        f"What are the {width} columns? Choose from {', '.join(USUAL)}, {NAME} and {SKIP}, as in: {example}",
    )


def without_units(text: str) -> str:
    return _UNITS.sub(" ", text)


def meanings(titles: Sequence[str]) -> list[str | None]:
    """None for a title that is not known. `x_au` means x, unless a plain x is there too."""
    words = [re.findall(r"[^\W_]+", without_units(title).lower()) for title in titles]
    plain = [_MEANINGS.get("".join(parts)) for parts in words]
    if "x" not in plain and "vx" in plain:  # beside velocities, p is for position and not momentum
        plain = [
            {"px": "x", "py": "y", "pz": "z"}.get("".join(parts), one) for parts, one in zip(words, plain, strict=True)
        ]
    if "vx" not in plain and all(any(parts[:1] == [letter] for parts in words) for letter in "uvw"):  # a galaxy's
        plain = [
            {"u": "vx", "v": "vy", "w": "vz"}.get("".join(parts), one) for parts, one in zip(words, plain, strict=True)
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


def units_in_titles(titles: Mapping[str, str], lengths: Sequence[str], speeds: Sequence[str]) -> tuple[str, list[str]]:
    """The setting `units`, if each quantity's title has one and they make a system; and notes for the user."""
    length, speed, mass = (
        {
            unit_named(unit_in(titles[name], 1)) or unit_named(unit_in(titles[name], 2))
            for name in names
            if name in titles
        }
        for names in (lengths, speeds, ("m",))
    )
    if len(length) == len(mass) == 1 >= len(speed):
        with suppress(InputError):
            units_of(units := " ".join([*length, *(speed or map(usual_time, length)), *mass]))
            return units, []
    stated = any(length | speed | mass) or any(_UNITS.search(titles.get(name, "")) for name in (*lengths, *speeds, "m"))
    note = "The header's units make no whole system, and are not converted. Set `units` or G to agree with them."
    return "", [note] * stated


def is_header(titles: Sequence[str]) -> bool:
    return {"x", "y"} <= set(meanings(titles))


def from_titles(titles: Sequence[str], width: int, source: str) -> tuple[dict[str, int], list[str], str]:
    """Where each quantity is, notes for the user, and the units. `source` says where the titles came from."""
    if len(titles) != width:
        ask_for_columns(f"{source} names {len(titles)} columns, but the rows have {width}.", width)
    found = meanings(titles)
    if twice := [name for name in USUAL if found.count(name) > 1]:
        ask_for_columns(f"{source} has {twice[0]} twice.", width)
    places = {name: found.index(name) for name in (*USUAL, NAME) if name in found}
    unknown = ", ".join(repr(title) for title, meaning in zip(titles, found, strict=True) if meaning is None)
    axes = "xyz" if {"z", "vz"} & set(places) else "xy"
    moving = bool({"vx", "vy", "vz"} & set(places))
    # A column that is not understood may be the very one that is missing.
    needed = [*"m" * bool(unknown), *axes, *(f"v{axis}" for axis in axes if moving or unknown)]
    if missing := [name for name in needed if name not in places]:
        ask_for_columns(
            f"{source} has no {', '.join(missing)}{f', and {unknown} is not known' * bool(unknown)}.", width
        )
    notes = {
        f"Columns that are not used: {unknown}.": unknown,
        "There are no masses, so the bodies share a mass of 1.": "m" not in places,
        "There are no velocities, so the bodies start at rest.": not moving,
    }
    units, doubts = units_in_titles({name: titles[at] for name, at in places.items()}, USUAL[1:4], USUAL[4:])
    return places, [note for note, applies in notes.items() if applies] + doubts, units


def titles_in(setting: str) -> list[str]:
    return re.findall(r"[^\s,;]+", setting)


def by_convention(width: int, starts_with_ids: bool) -> dict[str, int]:
    if width != 7 and not (width == 8 and starts_with_ids):
        reason = ", and the first does not hold whole numbers as an id would" * (width == 8)
        ask_for_columns(f"There is no header to say what the columns are. There are {width}{reason}.", width)
    return {name: place + width - 7 for place, name in enumerate(USUAL)}
