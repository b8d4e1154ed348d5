"""Palettes that repeat, as users give them: a name, a list of colours, or another program's file."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simloupe.scenes.errors import InputError, suggestion
from simloupe.scenes.settings.sources import SCENE_MEGABYTES, check_size, number_or_nan
from simloupe.scenes.viewing.palettes import named_palettes

Gradient = str | tuple[str, ...]  # a name, or stops such as "#ff8800" and "#ff8800 25%"
SUFFIXES = (".map", ".kfp", ".kfr")
MOST_STOPS = 1024
_PLACED = re.compile(r"(.*\S)\s+(\d+\.?\d*|\.\d+)\s*%")
_MAP_LINE = re.compile(r"\s*(\d+)[\s,;]+(\d+)[\s,;]+(\d+)(?![\d.])")
_KF_LINE = re.compile(r"^[ \t]*Colors[ \t]*[:=](.*)$", re.MULTILINE | re.IGNORECASE)


class Stop(NamedTuple):
    """One colour of a gradient, and its place."""

    place: float  # from 0 to 1, where it meets 0 again
    colour: str  # #rrggbb


def names() -> list[str]:
    return [name for name, colours in named_palettes().items() if colours[0] == colours[-1]]


def colour(given: Any) -> str:
    """#rrggbb, from a colour as CSS writes it, or from three numbers: whole ones to 255, or fractions of 1."""
    if isinstance(given, list | tuple) and len(given) == 3:
        given = [_typed(part) for part in given]
        fractions = any(isinstance(part, float | Decimal) for part in given)
        parts = [round(float(part) * 255) if fractions else part for part in given if _is_number(part)]
        if len(parts) == 3 and all(0 <= part <= 255 for part in parts):
            return "#" + bytes(parts).hex()
    elif isinstance(given, str):
        if found := re.fullmatch(r"#?([0-9a-f]{6})", text := given.strip().lower()):
            return f"#{found[1]}"
        from PIL import ImageColor

        try:
            return "#" + bytes(ImageColor.getrgb(text)[:3]).hex()
        except ValueError:
            pass
    raise ValueError(f"{given!s:.60} is not a colour, such as #ff8800, navy or [255,136,0]")


def _typed(part: Any) -> Any:
    """`--set` leaves numbers as text."""
    return part if not isinstance(part, str) else int(part) if part.isdecimal() else number_or_nan(part)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool) and abs(float(value)) < 1e3


def is_file(given: Any) -> bool:
    return isinstance(given, Path) or (isinstance(given, str) and given.lower().endswith(SUFFIXES))


def checked(given: Any) -> Gradient:
    """A file becomes its colours, so that a scene stands without it."""
    if is_file(given):
        return read(Path(given))
    if isinstance(given, str):
        if (name := given.strip().lower()) in names():
            return name
        raise ValueError(
            f"it must be a list of colours, a .map or .kfp file, or a name. {suggestion(name, names())[:-1]}"
        )
    if not isinstance(given, list | tuple) or not 1 <= len(given) <= MOST_STOPS:
        raise ValueError(f"it must have from 1 to {MOST_STOPS:,} colours")
    placed = [_PLACED.fullmatch(one.strip()) if isinstance(one, str) else None for one in given]
    if not any(placed):
        return tuple(map(colour, given))
    if not all(one and float(one[2]) <= 100 for one in placed):
        raise ValueError("either every colour has a place up to 100%, as in '#ff8800 25%', or none has")
    return from_stops(Stop(float(one[2]) / 100, colour(one[1])) for one in placed if one)


def from_stops(given: Iterable[Stop]) -> tuple[str, ...]:
    return tuple(f"{stop.colour} {round(100 * stop.place, 3):g}%" for stop in sorted(given, key=lambda one: one.place))


def stops(gradient: Gradient) -> list[Stop]:
    """Colours with no place are evenly spaced."""
    texts = named_palettes()[gradient][:-1] if isinstance(gradient, str) else gradient
    return [Stop(float(text[7:-1]) / 100 if text[7:] else at / len(texts), text[:7]) for at, text in enumerate(texts)]


@lru_cache(maxsize=4)
def table(gradient: Gradient, size: int) -> NDArray[np.float64]:
    """Red, green and blue from 0 to 1, at `size` even steps round the palette and at its start again."""
    places, colours = zip(*stops(gradient), strict=True)
    rows = np.array([list(bytes.fromhex(one[1:])) for one in (colours[-1], *colours, colours[0])]) / 255
    around = [places[-1] - 1, *places, places[0] + 1]
    return np.stack([np.interp(np.arange(size + 1) / size, around, part) for part in rows.T], axis=1)


def pixels(gradient: Gradient, size: int) -> NDArray[np.uint32]:
    opaque = np.column_stack([table(gradient, size)[:-1], np.ones(size)])
    packed: NDArray[np.uint32] = (255 * opaque).round().astype(np.uint8).view(np.uint32).ravel()
    return packed


def read(path: Path) -> tuple[str, ...]:
    """Fractint's .map has a colour on each line. Kalles Fraktaler's files have them all on one."""
    try:
        check_size(path, SCENE_MEGABYTES, "a palette")
        text = path.read_text("utf-8-sig", errors="replace")
        if path.suffix.lower() == ".map":
            return _from_map(text)
        if not (found := _KF_LINE.search(text)):
            raise InputError("It has no line 'Colors: …'. Give a .kfp, or a .map, as UTF-8 text.")
        return from_kalles(found[1])
    except OSError as error:
        raise InputError(f"The palette {path} cannot be read: {error.strerror or error}. Check the path.") from None
    except ValueError as error:
        raise InputError(f"The palette {path} cannot be used. {error}") from None


def _from_map(text: str) -> tuple[str, ...]:
    """Anything after a line's three numbers is a comment, and so is a line that does not start with a number."""
    numbers: list[str] = []
    for at, line in enumerate(text.splitlines(), 1):
        if found := _MAP_LINE.match(line):
            numbers += found.groups()
        elif re.match(r"\s*[-+]?\.?\d", line):
            raise InputError(f"Line {at} is not three whole numbers, as in 255 136 0.")
    return _triples(numbers, 1)


def from_kalles(text: str) -> tuple[str, ...]:
    """Each colour is blue, green and red."""
    return _triples(text.replace(",", " ").split(), -1)


def _triples(numbers: Sequence[str], order: int) -> tuple[str, ...]:
    if not 0 < len(numbers) <= 3 * MOST_STOPS or len(numbers) % 3:
        raise InputError(f"It has {len(numbers):,} numbers, and needs three for each of 1 to {MOST_STOPS:,} colours.")
    if wrong := [one for one in numbers if not (re.fullmatch(r"[0-9]{1,3}", one) and int(one) <= 255)]:
        raise InputError(f"Its colours hold {wrong[0]:.20}, and must be whole numbers from 0 to 255.")
    return tuple(colour([int(one) for one in numbers[at : at + 3]][::order]) for at in range(0, len(numbers), 3))


def as_text(gradient: Gradient, suffix: str) -> str:
    """Both formats space their colours evenly, so the palette is sampled."""
    if suffix.lower() == ".map":
        return "".join("{} {} {}\n".format(*one) for one in pixels(gradient, 256).view(np.uint8).reshape(-1, 4))
    parts = pixels(gradient, MOST_STOPS).view(np.uint8).reshape(-1, 4)[:, 2::-1]
    return f"Colors: {','.join(map(str, parts.ravel()))},\r\n"
