"""Locations in TOML: Fraktaler 3's tables, and rust-fractal's flat keys."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tomli_w

from simloupe.scenes.errors import InputError
from simloupe.scenes.files.formats import Imported
from simloupe.scenes.mandelbrot.files.formulas import FOLDS_OF, formula_settings, operations, refusal
from simloupe.scenes.mandelbrot.files.location import SAVED_OVER, ShownLocation, angle, imported, stretch_settings
from simloupe.scenes.settings.parsing import flattened, respelt
from simloupe.scenes.settings.sources import finite_decimal, plain_number, read_toml

if TYPE_CHECKING:
    from simloupe.scenes.core.runner import Runner

_TABLES = {"location", "bailout", "transform", "formula", "reference", "image"}
_FOLD_KEYS = {"absx": "abs_x", "absy": "abs_y", "negx": "neg_x", "negy": "neg_y"}
_SILENT = ("program", "version", "formula", "bailout.maximum_")  # none changes the view
_CENTS = 100  # in a doubling of the stretch


def read(path: Path, settings: Mapping[str, Any]) -> Imported:
    tables = respelt(read_toml(path))
    if _is_flat(tables):
        return _read_flat(dict(flattened(tables)), settings)
    grouped = any(isinstance(tables.get(name), dict | list) for name in _TABLES - {"reference"})
    if not (grouped or isinstance(tables.get("reference"), dict) or tables.get("program") == "fraktaler-3"):
        raise InputError(
            "There is no 'kind', and it is not a location of Fraktaler 3 or rust-fractal. Add the scene's kind. "
            'For a place in the Mandelbrot set, these lines are enough: kind = "mandelbrot", re = "-0.75", '
            'im = "0.1", zoom = "1e3" and iterations = 500. Take out any other keys.'
        )
    location, entries = _formula(tables), dict(flattened(tables))
    location |= _place(entries, "location.", "0")
    location["iterations"] = finite_decimal("bailout.iterations", entries.pop("bailout.iterations", 1024))
    rotation, way, cents = (
        finite_decimal(key, entries.pop(key, 0))
        for key in (f"transform.{name}" for name in ("rotate", "stretch_angle", "stretch_amount"))
    )
    location |= {"rotation": angle(rotation), "mirrored": (mirrored := entries.pop("transform.reflect", False))}
    location |= stretch_settings("transform.stretch_amount", cents / _CENTS, -angle(way) if mirrored else angle(way))
    location |= {side: entries.pop(f"image.{side}") for side in ("width", "height") if f"image.{side}" in entries}
    if strays := [key for key in entries if key.startswith("location") and key != "location.period"]:
        raise InputError(f"{strays[0]} is not part of a location. Its keys are location.real, .imag and .zoom.")
    return imported(location, settings, _ignored(entries))


def _is_flat(tables: Mapping[str, Any]) -> bool:
    return "real" in tables or "imag" in tables


def _read_flat(entries: dict[str, Any], settings: Mapping[str, Any]) -> Imported:
    if strays := [key for key in ("re", "im", "formula", "location.real", "location.imag") if key in entries]:
        raise InputError(f"{strays[0]} does not go with the keys real and imag of a rust-fractal location. Remove it.")
    if (name := str(entries.pop("fractal_type", "mandelbrot"))).lower() != "mandelbrot":
        raise refusal(f"Its fractal_type is {name:.60}, which is not read from such a file")
    location = formula_settings([operations((), entries.pop("fractal_power", 2))], "") | _place(entries, "", "-0.75")
    location["iterations"] = finite_decimal("iterations", entries.pop("iterations", 1000))
    location |= {"rotation": angle(-finite_decimal("rotate", entries.pop("rotate", 0))), "mirrored": True}
    location |= {side: entries.pop(f"image_{side}") for side in ("width", "height") if f"image_{side}" in entries}
    return imported(location, settings, _ignored(entries))


def _place(entries: dict[str, Any], prefix: str, real: str) -> dict[str, Any]:
    place = {}
    for own, key, default in (("re", "real", real), ("im", "imag", 0), ("zoom", "zoom", 1)):
        place[own] = plain_number("".join(str(entries.pop(prefix + key, default)).split()))  # it may span lines
        finite_decimal(prefix + key, place[own])
    return place


def _ignored(entries: Mapping[str, Any]) -> list[str]:
    ignored = [key for key, value in entries.items() if value and not key.startswith(_SILENT)]
    return [f"Ignored: {', '.join(ignored)}."] if ignored else []


def _formula(tables: Mapping[str, Any]) -> dict[str, Any]:
    given, steps, words = tables.get("formula") or [{}], list[list[str]](), []
    for formula in given if isinstance(given, list) else [given]:
        formula = formula if isinstance(formula, dict) else {"name": formula}
        if (name := str(formula.get("name", "mandelbrot")).lower().replace(" ", "_")) not in FOLDS_OF:
            raise refusal(f"Its formula is {formula['name']!s:.60}")
        if strays := sorted(formula.keys() - {"name", "power", "opcodes", *_FOLD_KEYS.values()}):
            raise InputError(
                f"formula.{strays[0]} is not known. Its keys are power, abs_x, abs_y, neg_x, neg_y and opcodes."
            )
        if "opcodes" in formula:
            *whole, rest = (
                step.split() for step in f" {' '.join(str(formula['opcodes']).lower().split())}".split(" add")
            )
            steps += [*whole, *[["no add"]] * bool(rest or not whole)]
            words.append(f"opcodes = {str(formula['opcodes'])!r}")
            continue
        if wrong := [key for key in _FOLD_KEYS.values() if not isinstance(formula.get(key, False), int)]:
            raise InputError(f"formula.{wrong[0]} must be true or false, with no quotes.")
        folds = [fold for fold, key in _FOLD_KEYS.items() if formula.get(key)] or FOLDS_OF[name]
        steps.append(operations(folds, power := formula.get("power", 2)))
        words.append(", ".join([*(_FOLD_KEYS[fold] for fold in folds), f"power {power}"]))
    return formula_settings(steps, "; ".join(words))


def is_location(path: Path) -> bool:
    try:
        tables = respelt(read_toml(path))
        grouped = all(isinstance(tables.get(name, {}), dict) for name in ("bailout", "transform"))
        return grouped and "kind" not in tables and bool(read(path, SAVED_OVER))
    except (OSError, ValueError, RecursionError):
        return False


def write(path: Path, runner: "Runner[Any]") -> None:
    shown = ShownLocation.by(runner)
    tables: dict[str, Any] = read_toml(path) if path.exists() else {"program": "fraktaler-3"}
    old = respelt(tables)
    for key, value in (_flat_entries(shown, old) if _is_flat(old) else _entries(shown, old)).items():
        *groups, name = key.split(".")
        table = tables.setdefault(_as_spelt(groups[0], tables), {}) if groups else tables
        table[_as_spelt(name, table)] = value
    path.write_text(tomli_w.dumps(tables), "utf-8")


def _entries(shown: ShownLocation, tables: Mapping[str, Any]) -> dict[str, Any]:
    (scene, re, im, zoom), old = shown, dict(flattened(tables))
    entries = {"location.real": re, "location.imag": im, "location.zoom": zoom, "bailout.iterations": scene.iterations}
    entries |= {"transform.rotate": scene.rotation, "transform.reflect": scene.mirrored}
    if scene.stretch != 1 or old.get("transform.stretch_amount"):
        entries["transform.stretch_amount"] = _CENTS * math.log2(scene.stretch)
        entries["transform.stretch_angle"] = 0.0 - scene.stretch_angle if scene.mirrored else scene.stretch_angle
    if tuple(_formula(tables).values()) != scene.step:
        entries["formula"] = [{_FOLD_KEYS[fold]: True for fold in FOLDS_OF[scene.formula]} | {"power": scene.power}]
    # Fraktaler 3 stops at whichever of these comes first, and each is 1,024 unless it is given.
    for key in (f"bailout.maximum_{limit}" for limit in ("reference_iterations", "perturb_iterations", "bla_steps")):
        if key not in old or old[key] == old.get("bailout.iterations"):
            entries[key] = scene.iterations
    return entries


def _flat_entries(shown: ShownLocation, old: Mapping[str, Any]) -> dict[str, Any]:
    scene, re, im, zoom = shown
    if (scene.step, scene.stretch, scene.mirrored) != (("mandelbrot", old.get("fractal_power", 2)), 1, True):
        raise InputError(
            "This rust-fractal location cannot take that formula, stretch or mirroring. Choose another name."
        )
    return {"real": re, "imag": im, "zoom": zoom, "iterations": scene.iterations, "rotate": 0.0 - scene.rotation}


def _as_spelt(key: str, table: Mapping[str, Any]) -> str:
    return next((given for given in table if given.lower() == key), key)
