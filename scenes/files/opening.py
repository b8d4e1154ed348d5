"""Opening whatever a user names as a scene: a preset, a scene file, a dump's recipe or another program's file."""

import json
import pkgutil
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from simloupe.scenes.errors import InputError, MissingSettingError, PlacedError, suggestion
from simloupe.scenes.files.formats import ANY_SUFFIX, FileFormat, Imported
from simloupe.scenes.files.pictures import PICTURES, carried_scene
from simloupe.scenes.files.registry import as_declared, catalogue, file_formats, from_recipe, models, preset
from simloupe.scenes.files.scene import Origin, Scene
from simloupe.scenes.files.unsupported import UnknownFileError
from simloupe.scenes.settings.parsing import flattened
from simloupe.scenes.settings.sources import read_toml


def open_scene(source: str | Path, settings: Mapping[str, Any] | None = None) -> Scene:
    """A preset's name, a scene file, a dump's metadata, or a file that a simulation imports."""
    scene = _opened(source, as_declared(settings or {}))
    return replace(scene, notes=(*scene.notes, advice)) if (advice := scene.parameters.advice()) else scene


def _opened(source: str | Path, settings: dict[str, Any]) -> Scene:
    if isinstance(source, str) and source in catalogue():
        return replace(preset(source).with_settings(settings), chosen=_keys(settings))
    path = Path(source)
    if not path.suffix and not path.exists():
        raise InputError(f"There is no preset {str(source)!r}. {suggestion(str(source), catalogue())}")
    with named_errors(path, settings):
        imported = _read(path, settings)
        if not imported.model and (named := _when_named(imported.recipe, settings)):
            imported, settings = named, settings | {"script": named.recipe["script"]}
        model = pkgutil.resolve_name(imported.model) if imported.model else None
        scene = from_recipe(path.stem, imported.recipe, path.parent, settings, model)
        chosen = _keys(settings) | _keys(imported.recipe)
        origin = Origin(path.resolve(), settings)
        return replace(scene, origin=origin, notes=imported.notes, chosen=chosen, frame=imported.frame)


@contextmanager
def named_errors(path: Path, settings: Collection[str] = ()) -> Iterator[None]:
    """Whatever goes wrong in reading a file becomes a message that names it. `settings` were given apart from it."""
    try:
        yield
    except MissingSettingError as error:
        raise MissingSettingError(f"{path}: {error}", error.key, error.question) from None
    except PlacedError as error:
        raise InputError(f"{path}: {error if error.key in settings else _in_file(error, path)}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Write lines such as dt = 0.5, with plain spaces."
        ) from None
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not the metadata of a dump: it is not valid JSON ({error}).") from None
    except RecursionError:
        raise InputError(f"{path} has brackets that are nested too deeply. Simplify it.") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def _when_named(recipe: Mapping[str, Any], settings: Mapping[str, Any]) -> Imported | None:
    hooks = (model.when_named for model in models(str(recipe.get("kind")).lower()))
    return next((pkgutil.resolve_name(hook)(recipe, settings) for hook in hooks if hook), None)


def _keys(settings: Mapping[str, Any]) -> frozenset[str]:
    return frozenset(key for key, _ in flattened(settings))


def _in_file(error: PlacedError, path: Path) -> PlacedError:
    """Counts a mistake's place from the start of the scene file, and not of its expression."""
    text = path.read_text("utf-8-sig") if path.suffix.lower() == ".toml" else ""
    name = re.escape(error.key.rpartition(".")[2])
    if not (opening := re.search(rf"""^[ \t\w.]*\b{name}\s*=\s*(?:(?:"{{3}}|'{{3}})\n?|["'])""", text, re.M | re.I)):
        return error
    *lines, last = text[: opening.end()].split("\n")
    return PlacedError(error.reason, error.line + len(lines), error.column + len(last) * (error.line == 1), error.key)


def _read(path: Path, settings: Mapping[str, Any]) -> Imported:
    suffix = path.suffix.lower()
    if suffix != ".py" and path.resolve().suffix.lower() == ".py":  # reloading follows links, and would run it
        raise InputError(f"It is a link to Python, which runs only when it is named: {path.resolve()}.")
    if suffix == ".json":
        metadata = json.loads(path.read_bytes())
        if not isinstance(metadata, dict) or not isinstance(recipe := metadata.get("scene"), dict):
            raise InputError("It holds no recipe. Only the metadata of a Simloupe dump opens as a scene.")
        return Imported(recipe)
    if suffix in PICTURES.suffixes:
        return carried_scene(path)
    reader = _reader(path, suffix)
    if suffix == ".toml":
        recipe = as_declared(read_toml(path))
        if str(recipe.get("kind")).lower() == "lesson":
            raise InputError("It is a lesson, which only the window opens. Save a step's scene from there.")
        if "kind" in recipe or reader is None:
            return Imported(recipe)
    if (reader := reader or _reader(path, ANY_SUFFIX)) is None:
        raise InputError("It is not a scene. Give a preset's name, a scene's .toml or a file to import.")
    try:
        imported: Imported = pkgutil.resolve_name(reader)(path.resolve(), settings)
    except UnknownFileError:
        known = {suffix for one in file_formats() if one.read for suffix in one.suffixes} - {ANY_SUFFIX}
        raise InputError(f"It is no kind of file that Simloupe opens. Those end in {' '.join(sorted(known))}") from None
    return imported


def recognised_format(path: Path) -> FileFormat | None:
    """The one that claims the file by what it holds, if any does."""
    formats = (one for one in file_formats() if one.read and path.suffix.lower() in one.suffixes)
    return next((one for one in formats if one.recognises and pkgutil.resolve_name(one.recognises)(path)), None)


def _reader(path: Path, suffix: str) -> str | None:
    if suffix != ANY_SUFFIX and (recognised := recognised_format(path)):
        return recognised.read
    return next(
        (one.read for one in file_formats() if one.read and suffix in one.suffixes and not one.recognises), None
    )
