"""Locations as Kalles Fraktaler (.kfr) and Fraktaler 3 (.toml) keep them."""

import codecs
import math
import re
from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tomli_w

from simloupe.scenes.errors import InputError
from simloupe.scenes.files.formats import Imported
from simloupe.scenes.mandelbrot.parameters import MAX_ITERATIONS, Mandelbrot, decimal_place
from simloupe.scenes.settings.parsing import flattened, respelt
from simloupe.scenes.settings.sources import SCENE_MEGABYTES, check_size, plain_number, read_toml

if TYPE_CHECKING:
    from simloupe.scenes.core.runner import Runner

_DIGITS_OF_A_ROUND_NUMBER = 20  # a centre this short, such as i or −2, is taken to be meant exactly
_DIGITS_OF_GRACE = 10
# Deep views have dense detail, and a narrow range of counts that may fall anywhere in the palette.
_LOOK = {"palette": "abyss", "cycles": 0.3, "outline": 0.4}
_ONLY_MANDELBROT = "Simloupe draws only the Mandelbrot set, z² + c."
_KFR_LINE = re.compile(r"^[ \t]*(\w+)[ \t]*[:=](.*)$", re.MULTILINE)
_KFR_FORMULAS = {1: "the Burning Ship", 2: "the Buffalo", 3: "the Celtic", 4: "the Mandelbar"}
# Settings that are not carried over, each with the value that would change nothing.
_KFR_IGNORED = {"StretchAmount": 0, "Rotate": 0, "Ratio": 360, "real": 1, "imag": 1, "ExponentialMap": 0}
_KFR_COLOURING = ("Colors", "IterDiv", "ColorMethod", "ColorOffset", "MultiColors", "Slopes", "GLSL")
_F3_TABLES = {"location", "bailout", "transform", "formula", "reference", "image"}
_F3_FOLDS = ("abs_x", "abs_y", "neg_x", "neg_y")
_F3_SILENT = ("program", "version", "formula", "transform.stretch_angle", "bailout.maximum_")  # none changes the view


def read_kfr(path: Path, settings: Mapping[str, Any]) -> Imported:
    check_size(path, SCENE_MEGABYTES, "a location")
    # Numbers are ASCII. A texture's path or a shader's comment may be in any Windows code page.
    entries: dict[str, str] = {}
    for key, value in _KFR_LINE.findall(path.read_text("utf-8-sig", errors="replace")):
        value = plain_number(value)
        if entries.setdefault(key.lower(), value) != value and key.lower() in ("re", "im", "zoom"):
            raise InputError(f"It gives {key} twice, with different values. Keep one.")

    def number(key: str, default: int) -> Decimal:
        return _number(key, entries.get(key.lower()) or default)

    if kind := number("FractalType", 0):
        name = _KFR_FORMULAS.get(int(kind), "another formula") if kind < 100 else "another formula"
        raise InputError(f"It is {name} (FractalType: {kind}). {_ONLY_MANDELBROT}")
    if (power := number("Power", 2)) != 2:
        raise InputError(f"Its formula has power {power} (Power: {power}). {_ONLY_MANDELBROT}")
    if number("UseHybridFormula", 0):
        raise InputError(f"It has a hybrid formula (UseHybridFormula). {_ONLY_MANDELBROT}")
    for key in ("SeedR", "SeedI"):
        if number(key, 0):
            raise InputError(f"Its orbits start from a seed ({key}: {entries[key.lower()]}). {_ONLY_MANDELBROT}")
    for key in ("Re", "Im", "Zoom"):
        if not entries.get(key.lower()):
            raise InputError(f"There is no {key}. A .kfr is UTF-8 text with the lines 'Re: …', 'Im: …' and 'Zoom: …'.")
        number(key, 0)
    notes = []
    if ignored := [key for key, usual in _KFR_IGNORED.items() if number(key, usual) != usual]:
        notes.append(f"Ignored, so the view may differ from Kalles Fraktaler's: {', '.join(ignored)}.")
    if colouring := [key for key in _KFR_COLOURING if entries.get(key.lower())]:
        notes.append(f"The file's colouring is ignored: {', '.join(colouring)}.")
    location: dict[str, Any] = {key: entries[key] for key in ("re", "im", "zoom")}
    location |= {"rotation": _angle(-number("RotateAngle", 0)), "mirrored": not number("ImagPointsUp", 0)}
    if entries.get("iterations"):
        location["iterations"] = number("Iterations", 0)
    return _imported(location, settings, notes)


def read_fraktaler(path: Path, settings: Mapping[str, Any]) -> Imported:
    tables = respelt(read_toml(path))
    if not (_F3_TABLES & set(tables) or tables.get("program") == "fraktaler-3"):
        raise InputError(
            "There is no 'kind', and it is not a Fraktaler 3 location. Add one, as in kind = \"mandelbrot\"."
        )
    formulas = tables.get("formula", [])
    for formula in formulas if isinstance(formulas, list) else [formulas]:
        _refuse_another(formula)
    entries = dict(flattened(tables))
    location: dict[str, Any] = {}
    for own, key, default in (("re", "real", 0), ("im", "imag", 0), ("zoom", "zoom", 1)):
        location[own] = plain_number("".join(str(entries.pop(f"location.{key}", default)).split()))  # it may span lines
        _number(f"location.{key}", location[own])
    location["iterations"] = _number("bailout.iterations", entries.pop("bailout.iterations", 1024))
    location["rotation"] = _angle(_number("transform.rotate", entries.pop("transform.rotate", 0)))
    location["mirrored"] = entries.pop("transform.reflect", False)
    location |= {side: entries.pop(f"image.{side}") for side in ("width", "height") if f"image.{side}" in entries}
    if strays := [key for key in entries if key.startswith("location") and key != "location.period"]:
        raise InputError(f"{strays[0]} is not part of a location. Its keys are location.real, .imag and .zoom.")
    ignored = [key for key, value in entries.items() if value and not key.startswith(_F3_SILENT)]
    return _imported(location, settings, [f"Ignored: {', '.join(ignored)}."] if ignored else [])


def _refuse_another(formula: Any) -> None:
    if not isinstance(formula, dict):
        formula = {"name": formula}
    if (name := str(formula.get("name", "Mandelbrot"))).lower() != "mandelbrot":
        raise InputError(f"Its formula is {name}. {_ONLY_MANDELBROT}")
    if folds := [key for key in _F3_FOLDS if formula.get(key)]:
        name = "the Burning Ship" if folds == ["abs_x", "abs_y"] else "another formula"
        raise InputError(f"It is {name} ({', '.join(folds)}). {_ONLY_MANDELBROT}")
    if (power := formula.get("power", 2)) != 2:
        raise InputError(f"Its formula has power {power}. {_ONLY_MANDELBROT}")
    if (opcodes := str(formula.get("opcodes", "sqr add"))).split() not in (["sqr", "add"], ["store", "mul", "add"]):
        raise InputError(f"It is another formula (opcodes = {opcodes!r}). {_ONLY_MANDELBROT}")


def _number(key: str, value: Any) -> Decimal:
    try:
        if (number := Decimal(str(value))).is_finite():
            return number
    except InvalidOperation:
        pass
    raise InputError(f"{key} is {str(value)[:60]!r}, which is not a number. Write it as in -0.75 or 2.5e6.")


def _angle(degrees: Decimal) -> float:
    if not math.isfinite(float(degrees)):
        raise InputError(f"A rotation of {degrees} degrees cannot be used. Give one from -360 to 360.")
    return math.fmod(float(degrees), 360) + 0.0  # never −0


def _imported(location: dict[str, Any], settings: Mapping[str, Any], notes: list[str]) -> Imported:
    digits = max(-int(Decimal(location[part]).as_tuple().exponent) for part in ("re", "im"))
    needed = Decimal(location["zoom"]).adjusted()
    if _DIGITS_OF_A_ROUND_NUMBER < digits < needed - _DIGITS_OF_GRACE and not {"re", "im", "zoom"} & set(settings):
        raise InputError(
            f"Its centre has {digits:,} decimal places, and a zoom of {location['zoom']} needs about {needed:,}. "
            f"It has been cut short: copy it again in full, or see what is left with --set zoom=1e{digits}."
        )
    if "iterations" in settings:
        location.pop("iterations", None)
    elif not 1 <= location.get("iterations", 1) <= MAX_ITERATIONS:
        raise InputError(
            f"It asks for {location['iterations']} iterations. Counts are float32, so the limit is from 1 to "
            f"{MAX_ITERATIONS:,}: choose one, as in --set iterations=1000000."
        )
    return Imported({"kind": "mandelbrot", "look": _LOOK} | location, tuple(notes))


def is_location(path: Path) -> bool:
    mended = dict.fromkeys(("zoom", "iterations"))  # these are saved over, so they need not be usable
    try:
        if path.suffix.lower() == ".kfr":
            return bool(read_kfr(path, mended))
        tables = respelt(read_toml(path))
        grouped = all(isinstance(tables.get(name, {}), dict) for name in ("bailout", "transform"))
        return grouped and "kind" not in tables and bool(read_fraktaler(path, mended))
    except (OSError, ValueError, RecursionError):
        return False


def _shown(runner: "Runner[Any]") -> tuple[Mandelbrot, str, str, str]:
    """The scene, and the centre and zoom of the frame that is held."""
    scene = runner.parameters
    if not isinstance(scene, Mandelbrot):
        raise InputError("The classic workload's pixels are not a location. Save one from another Mandelbrot scene.")
    index = scene.frames - 1 if runner.index is None else runner.index
    zoom = Decimal(scene.zoom) if index == scene.frames - 1 else Decimal(f"{scene.decimal_zoom(index):.12g}")
    re, im = (max(f"{part:f}", decimal_place(part, zoom), key=len) for part in scene.centre)
    return scene, re, im, str(zoom).replace("+", "")


def write_kfr(path: Path, runner: "Runner[Any]") -> None:
    scene, re, im, zoom = _shown(runner)
    entries = {"Re": re, "Im": im, "Zoom": zoom, "Iterations": scene.iterations, "Power": 2, "FractalType": 0}
    entries |= {"RotateAngle": 0.0 - scene.rotation, "ImagPointsUp": int(not scene.mirrored)}
    old = path.read_bytes() if path.exists() else b""
    lines = old.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)  # as bytes, since their code page is unknown
    end = b"\r\n" if b"\r" in old or not old else b"\n"
    found = [_KFR_LINE.match(line.decode(errors="replace").rstrip()) for line in lines]
    for key, value in entries.items():
        given = {at: plain_number(one[2]) for at, one in enumerate(found) if one and one[1].lower() == key.lower()}
        for at in [at for at in given if given[at] == given[min(given)]]:  # the first is the one that is read
            lines[at] = f"{key}: {value}".encode() + end
        if not given:
            lines += [end] * bool(lines and not lines[-1].endswith((b"\r", b"\n"))) + [f"{key}: {value}".encode() + end]
    path.write_bytes(codecs.BOM_UTF8 * old.startswith(codecs.BOM_UTF8) + b"".join(lines))


def write_fraktaler(path: Path, runner: "Runner[Any]") -> None:
    scene, re, im, zoom = _shown(runner)
    tables: dict[str, Any] = read_toml(path) if path.exists() else {"program": "fraktaler-3"}
    old = dict(flattened(respelt(tables)))
    entries = {"location.real": re, "location.imag": im, "location.zoom": zoom, "bailout.iterations": scene.iterations}
    entries |= {"transform.rotate": scene.rotation, "transform.reflect": scene.mirrored}
    # Fraktaler 3 stops at whichever of these comes first, and each is 1,024 unless it is given.
    for key in (f"bailout.maximum_{limit}" for limit in ("reference_iterations", "perturb_iterations", "bla_steps")):
        if key not in old or old[key] == old.get("bailout.iterations"):
            entries[key] = scene.iterations
    for key, value in entries.items():
        group, name = key.split(".")
        table = tables.setdefault(_as_spelt(group, tables), {})
        table[_as_spelt(name, table)] = value
    path.write_text(tomli_w.dumps(tables), "utf-8")


def _as_spelt(key: str, table: Mapping[str, Any]) -> str:
    return next((given for given in table if given.lower() == key), key)
