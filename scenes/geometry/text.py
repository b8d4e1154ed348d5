"""The outlines of letters. The font is our own copy and curves need only + and ×, so they are the same everywhere."""

import io
import math
import unicodedata
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

import numpy as np

from simloupe.scenes.errors import InputError
from simloupe.scenes.oracle import Numbers

MAX_LETTERS = 200
_STRAY = 0.25  # of a chord from its curve, in the font's units, of which a capital has about 1,500


@cache
def _font() -> Any:
    from fontTools.ttLib import TTFont

    return TTFont(io.BytesIO((files("simloupe.assets.fonts") / "DejaVuSans-Bold.ttf").read_bytes()))


@cache
def _glyph(name: str) -> list[Numbers]:
    """TrueType leaves out the point of the curve that lies midway between two control points."""
    glyphs = _font()["glyf"]
    coordinates, ends, flags = glyphs[name].getCoordinates(glyphs)
    loops = []
    for first, last in zip([0, *(end + 1 for end in ends)], ends, strict=False):
        points = np.array([coordinates[at] for at in range(first, last + 1)], float)
        on_curve = np.array(flags[first : last + 1]) & 1 == 1
        starts, stops = (
            np.where(np.roll(on_curve, by)[:, None], np.roll(points, by, 0), (points + np.roll(points, by, 0)) / 2)
            for by in (1, -1)
        )
        pieces = zip(on_curve, starts, points, stops, strict=True)
        loops.append(np.concatenate([one[None] if on else _curve(start, one, stop) for on, start, one, stop in pieces]))
    return loops


def _curve(start: Numbers, control: Numbers, stop: Numbers) -> Numbers:
    bend = start - 2 * control + stop
    chords = max(math.ceil(math.sqrt(math.sqrt(bend[0] * bend[0] + bend[1] * bend[1]) / (4 * _STRAY))), 1)
    share = np.arange(chords + 1)[:, None] / chords
    return np.asarray(start + share * (2 * (control - start) + share * bend))


@lru_cache(maxsize=64)
def lettering(text: str) -> list[Numbers]:
    """Loops, with capitals 1 high and centred on the origin."""
    font, text = _font(), unicodedata.normalize("NFC", text)
    if len(text) > MAX_LETTERS:
        raise InputError(f"A text may have {MAX_LETTERS} letters. Split it into lines.")
    names, kerning = font.getBestCmap(), font["kern"].kernTables[0].kernTable
    loops, pen, before = [], 0, ""
    for letter in text:
        if (name := names.get(ord(letter))) is None:
            raise InputError(f"The font has no {letter!r}. It has Latin, Greek and Cyrillic; use outline() for others.")
        pen += kerning.get((before, name), 0)
        loops += [loop + np.array([pen, 0]) for loop in _glyph(name)]
        pen, before = pen + font["hmtx"][name][0], name
    if not loops:
        raise InputError("This text has no letters. Write some between the quotes.")
    across, height = np.concatenate(loops)[:, 0], font["glyf"]["H"].yMax
    return [(loop - ((across.min() + across.max()) / 2, height / 2)) / height for loop in loops]
