"""The lines of Kalles Fraktaler's files, and the colouring that both a location and a palette hold."""

import re
from decimal import Decimal
from pathlib import Path
from typing import Any

from simloupe.scenes.errors import InputError
from simloupe.scenes.mandelbrot.look import E_FOLDS_OF_DISTANCE, LONGEST_PERIOD, MOST_CYCLES, MOST_REPEATS
from simloupe.scenes.settings.parameters import clamped
from simloupe.scenes.settings.sources import SCENE_MEGABYTES, check_size, finite_decimal, plain_number
from simloupe.scenes.viewing.gradients import from_kalles

LINE = re.compile(r"^[ \t]*(\w+)[ \t]*[:=](.*)$", re.MULTILINE)
_STEPS = 1024  # of its palette, each of which is IterDiv long
_UNMATCHED = ("MultiColor", "UseOpenGL", "TextureEnabled", "Flat")


class Entries(dict[str, str]):
    """A file's lines, by their keys in lower case."""

    def __init__(self, path: Path) -> None:
        check_size(path, SCENE_MEGABYTES, "a location")
        # Numbers are ASCII. A texture's path or a shader's comment may be in any Windows code page.
        for key, value in LINE.findall(path.read_text("utf-8-sig", errors="replace")):
            value = plain_number(value)
            if self.setdefault(key.lower(), value) != value and key.lower() in ("re", "im", "zoom"):
                raise InputError(f"It gives {key} twice, with different values. Keep one.")

    def number(self, key: str, default: int = 0) -> Decimal:
        return finite_decimal(key, self.get(key.lower()) or default)


def look_of(entries: Entries) -> tuple[dict[str, Any], list[str]]:
    """The settings of `look` that a file gives, and its keys that have no match."""
    look: dict[str, Any] = {}
    unmatched = [key for key in _UNMATCHED if entries.number(key)]
    for own, key in (("palette", "Colors"), ("interior", "InteriorColor")):
        try:
            if text := entries.get(key.lower()):
                look[own] = from_kalles(text) if own == "palette" else from_kalles(text)[0]
        except InputError:  # the place is still worth opening
            unmatched.append(f"{key}, which is damaged")
    if entries.get("iterdiv") and (length := _STEPS * float(entries.number("IterDiv"))) > 0:
        mappings = {
            0: {"mapping": "linear", "period": clamped(length, 1e-3, LONGEST_PERIOD)},
            1: {"mapping": "root", "cycles": min(1 / length, MOST_CYCLES)},
            3: {"mapping": "logarithm", "repeats": min(1 / length, MOST_REPEATS)},
            7: {"mapping": "distance", "repeats": min(E_FOLDS_OF_DISTANCE / length, MOST_REPEATS)},
        }
        method = float(entries.number("ColorMethod"))
        look |= next((mapping for known, mapping in mappings.items() if known == method), {})
        unmatched += ["ColorMethod"] * ("mapping" not in look)
        look["offset"] = float(entries.number("ColorOffset")) / _STEPS % 1
    if entries.get("slopes"):
        look |= {"relief": float(bool(entries.number("Slopes"))), "outline": 0}
    return look, unmatched
