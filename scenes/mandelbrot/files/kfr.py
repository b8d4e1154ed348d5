"""Kalles Fraktaler's locations."""

import codecs
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simloupe.scenes.errors import InputError
from simloupe.scenes.files.formats import Imported
from simloupe.scenes.mandelbrot.files.formulas import FOLDS, FOLDS_OF, formula_settings, operations, refusal
from simloupe.scenes.mandelbrot.files.location import SAVED_OVER, ShownLocation, angle, imported, stretch_settings
from simloupe.scenes.mandelbrot.kalles import LINE, Entries, look_of
from simloupe.scenes.settings.sources import finite_decimal, plain_number
from simloupe.scenes.viewing.gradients import as_text

if TYPE_CHECKING:
    from simloupe.scenes.core.runner import Runner

_TYPES = {"mandelbrot": 0, "burning_ship": 1, "tricorn": 4}
_OTHER_TYPES = {2: "the Buffalo", 3: "the Celtic", 5: "the Mandelbar Celtic", 6: "the Perpendicular Mandelbrot"}
_OTHER_TYPES |= {7: "the Perpendicular Burning Ship", 8: "the Perpendicular Celtic", 9: "the Perpendicular Buffalo"}
# Settings that are not carried over, each with the value that would change nothing.
_IGNORED = {"Rotate": 0, "Ratio": 360, "real": 1, "imag": 1, "ExponentialMap": 0}
_WHOLE_SET = {"re": "0", "im": "0", "zoom": "1"}


def read(path: Path, settings: Mapping[str, Any]) -> Imported:
    entries, notes = Entries(path), []
    location = _formula(entries)
    for key in ("SeedR", "SeedI"):
        if entries.number(key):
            raise refusal(f"Its orbits start from a seed ({key}: {entries[key.lower()]})")
    if entries.keys().isdisjoint(_WHOLE_SET) and {"fractaltype", "power"} <= entries.keys():
        entries.update(_WHOLE_SET)
        notes.append("It gives a formula and no place, so the whole set is shown.")
    for key in ("Re", "Im", "Zoom"):
        if not entries.get(key.lower()):
            raise InputError(f"There is no {key}. A .kfr is UTF-8 text with the lines 'Re: …', 'Im: …' and 'Zoom: …'.")
        entries.number(key)
    if ignored := [key for key, usual in _IGNORED.items() if entries.number(key, usual) != usual]:
        notes.append(f"Ignored, so the view may differ from Kalles Fraktaler's: {', '.join(ignored)}.")
    location["look"], unmatched = look_of(entries)
    if unmatched:
        notes.append(f"Ignored, so the colours may differ: {'; '.join(unmatched)}.")
    location |= {key: entries[key] for key in _WHOLE_SET}
    location |= {"rotation": angle(-entries.number("RotateAngle")), "mirrored": not entries.number("ImagPointsUp")}
    way = -location["rotation"] - angle(entries.number("StretchAngle"))  # it is stretched after it is turned
    location |= stretch_settings("StretchAmount", entries.number("StretchAmount"), way)
    for own, key in (("iterations", "Iterations"), ("width", "ImageWidth"), ("height", "ImageHeight")):
        if entries.get(key.lower()):
            location[own] = entries.number(key)
    return imported(location, settings, notes)


def _formula(entries: Entries) -> dict[str, Any]:
    if entries.number("UseHybridFormula"):
        text = entries.get("hybridformula", "")
        # Stanzas are taken in turn. Each, and the whole, may begin with a count.
        stanzas = (re.sub(r"^\d+\|", "", stanza) for stanza in re.sub(r"^\d+/", "", "".join(text.split())).split("/"))
        return formula_settings(map(_hybrid_step, stanzas), f"a hybrid, with HybridFormula: {text}")
    kind = entries.number("FractalType")
    if (name := next((name for name in _TYPES if _TYPES[name] == kind), None)) is None:
        known = next((words for other, words in _OTHER_TYPES.items() if other == kind), "another formula")
        raise refusal(f"It is {known} (FractalType: {kind})")
    return formula_settings([operations(FOLDS_OF[name], entries.number("Power", 2))], "")


def _hybrid_step(stanza: str) -> list[str]:
    """A line is two terms and how they combine. A term is four folds, a power and a complex factor."""
    if not re.fullmatch(r"(?:[^,;|]+(?:,[^,;|]+){6};){2}[01]", stanza):
        return ["another"]
    first, second = (
        [finite_decimal("HybridFormula", part) for part in term.split(",")] for term in stanza.split(";")[:2]
    )
    if first[5:] != [1, 0] or any(second[5:]):
        return ["another"]
    return operations((fold for fold, chosen in zip(FOLDS, first, strict=False) if chosen), first[4])


def is_location(path: Path) -> bool:
    try:
        return bool(read(path, SAVED_OVER))
    except (OSError, ValueError):
        return False


def _entries(shown: ShownLocation, old: Entries | None) -> dict[str, Any]:
    scene, re, im, zoom = shown
    entries = {"Re": re, "Im": im, "Zoom": zoom, "Iterations": scene.iterations}
    entries |= {"Power": scene.power, "FractalType": _TYPES[scene.formula]}
    entries |= {"RotateAngle": 0.0 - scene.rotation, "ImagPointsUp": int(not scene.mirrored)}
    if scene.stretch != 1 or (old and old.number("StretchAmount")):
        entries |= {
            "StretchAngle": 0.0 - scene.rotation - scene.stretch_angle,
            "StretchAmount": math.log2(scene.stretch),
        }
    if old and old.number("UseHybridFormula") and tuple(_formula(old).values()) != scene.step:
        folds = ",".join(str(int(fold in FOLDS_OF[scene.formula])) for fold in FOLDS)
        entries["HybridFormula"] = f"0/1|{folds},{scene.power},1,0;0,0,0,0,0,0,0;0"
    return entries


def write(path: Path, runner: "Runner[Any]") -> None:
    entries = _entries(shown := ShownLocation.by(runner), Entries(path) if path.exists() else None)
    old = path.read_bytes() if path.exists() else as_text(shown.scene.look.palette, ".kfp").encode()
    lines = old.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)  # as bytes, since their code page is unknown
    end = b"\r\n" if b"\r" in old else b"\n"
    found = [LINE.match(line.decode(errors="replace").rstrip()) for line in lines]
    for key, value in entries.items():
        given = {at: plain_number(one[2]) for at, one in enumerate(found) if one and one[1].lower() == key.lower()}
        for at in [at for at in given if given[at] == given[min(given)]]:  # the first is the one that is read
            lines[at] = f"{key}: {value}".encode() + end
        if not given:
            lines += [end] * bool(lines and not lines[-1].endswith((b"\r", b"\n"))) + [f"{key}: {value}".encode() + end]
    path.write_bytes(codecs.BOM_UTF8 * old.startswith(codecs.BOM_UTF8) + b"".join(lines))
