"""What a table's columns mean: from the user's `columns`, from a header, or by convention."""

import re
from collections.abc import Sequence
from typing import NoReturn

from simloupe.scenes.errors import MissingSettingError

USUAL = ("m", "x", "y", "z", "vx", "vy", "vz")
NAME, SKIP = "name", "skip"
_UNITS = re.compile(r"\(.*?\)|\[.*?\]")
_MEANINGS = {
    **dict.fromkeys(("m", "mass", "masses"), "m"),
    **dict.fromkeys(("name", "names", "body", "label", "object", "planet"), NAME),
    **dict.fromkeys(("", "skip", "id", "ids", "index", "particleid", "particleids"), SKIP),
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

    def by_first_words(parts: list[str]) -> str | None:
        found = (_MEANINGS.get("".join(parts[:count])) for count in range(len(parts) - 1, 0, -1))
        return next((meaning for meaning in found if meaning and meaning not in plain), None)

    return [meaning or by_first_words(parts) for parts, meaning in zip(words, plain, strict=True)]


def is_header(titles: Sequence[str]) -> bool:
    return {"x", "y"} <= set(meanings(titles))


def from_titles(titles: Sequence[str], width: int, source: str) -> tuple[dict[str, int], list[str]]:
    """Where each quantity is, and notes for the user. `source` says where the titles came from."""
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
        "Units in the header are not converted: they must agree with each other and with G.": any(
            map(_UNITS.search, titles)
        ),
    }
    return places, [note for note, applies in notes.items() if applies]


def from_setting(columns: str, width: int) -> tuple[dict[str, int], list[str]]:
    return from_titles(re.findall(r"[^\s,;]+", columns), width, "The setting `columns`")


def by_convention(width: int, starts_with_ids: bool) -> dict[str, int]:
    if width != 7 and not (width == 8 and starts_with_ids):
        reason = ", and the first does not hold whole numbers as an id would" * (width == 8)
        ask_for_columns(f"There is no header to say what the columns are. There are {width}{reason}.", width)
    return {name: place + width - 7 for place, name in enumerate(USUAL)}
