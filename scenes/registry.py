"""Finding models and presets, and reading scene files."""

import importlib
import json
import pkgutil
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from decimal import Decimal
from functools import cache
from importlib.resources import files
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

import simloupe.scenes
from simloupe.scenes.errors import InputError, MissingSettingError, PlacedError
from simloupe.scenes.formats import ANY_SUFFIX, FileFormat, Imported
from simloupe.scenes.scene import SCENE_VERSION, Model, Origin, Scene, flattened, suggestion

DEFAULT_PRESET = "mandelbrot_seahorse"  # it has the fewest kernels to load before its first picture
_MAX_FILE_BYTES = 1 << 20


class _Heading(BaseModel):
    """The keys of a scene file that are not parameters."""

    model_config = ConfigDict(extra="allow")

    kind: str
    version: int = SCENE_VERSION
    classic: bool = False
    model: str = ""
    benchmark: bool = False
    title: str = ""
    description: str = ""
    preview: dict[str, dict[str, Any]] = {}


@cache
def _kinds() -> list[ModuleType]:
    """Each folder that lists `MODELS`, and perhaps `FORMATS`."""
    folders = (module.name for module in pkgutil.iter_modules(simloupe.scenes.__path__) if module.ispkg)
    packages = (importlib.import_module(f"simloupe.scenes.{folder}") for folder in folders)
    return [package for package in packages if hasattr(package, "MODELS")]


def models() -> list[Model]:
    return [model for package in _kinds() for model in package.MODELS]


def file_formats(kind: str | None = None) -> list[FileFormat]:
    chosen = (package for package in _kinds() if kind in (None, package.MODELS[0].kind))
    return [one for package in chosen for one in getattr(package, "FORMATS", ())]


@cache
def presets() -> dict[str, Scene]:
    """The default first, and the classic workloads last."""
    folder = Path(str(files("simloupe.assets.presets")))
    scenes = [from_recipe(path.stem, _parsed(path.read_text("utf-8")), folder) for path in folder.glob("*.toml")]
    watched = {scene.model.kind for scene in scenes if not scene.model.classic}
    scenes.sort(
        key=lambda scene: (
            scene.model.classic,
            scene.name != DEFAULT_PRESET,
            scene.model.kind not in watched,
            scene.model.kind,
            scene.name,
        )
    )
    return {scene.name: replace(scene, origin=Origin(scene.name, {})) for scene in scenes}


def from_recipe(
    name: str, recipe: Mapping[str, Any], folder: Path = Path(), settings: Mapping[str, Any] | None = None
) -> Scene:
    """Paths in the recipe start from `folder`. The user's `settings` are judged with it, since one may mend it."""
    kinds = sorted({model.kind for model in models()})
    if "kind" not in recipe:
        raise InputError(f"There is no 'kind'. Add one of {', '.join(kinds)}, as in kind = \"{kinds[0]}\".")
    try:
        heading = _Heading.model_validate(recipe)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{problem['loc'][0]} cannot be used: {problem['msg']}.") from None
    if heading.version > SCENE_VERSION:
        raise InputError(f"The scene's format is version {heading.version}. Upgrade Simloupe to open it.")
    if heading.kind.lower() not in kinds:
        raise InputError(f"There is no kind {heading.kind!r}. {suggestion(heading.kind, kinds)}")
    settings = settings or {}
    model = _model_for(heading, settings)
    own = dict(flattened(heading.model_extra or {}))
    own |= {key: folder / str(own[key]) for key in model.parameters.attached if own.get(key)}
    # Not validated: a model need not have usable defaults.
    blank = Scene(name, model, model.parameters.model_construct(), heading.title or name, heading.description)
    scene = blank.with_settings(own | dict(flattened(settings)))
    preview = {
        backend: {key: value for key, value in flattened(preferred) if key not in dict(flattened(settings))}
        for backend, preferred in heading.preview.items()
    }
    for preferred in preview.values():
        scene.with_settings(preferred)  # refuses a bad one now, on whichever back end
    return replace(scene, preview=preview, benchmark=heading.benchmark)


def _model_for(heading: _Heading, settings: Mapping[str, Any]) -> Model:
    """The one that is named, or else the first that knows the most of the keys."""
    kin = [model for model in models() if (model.kind, model.classic) == (heading.kind.lower(), heading.classic)]
    if not kin:
        raise InputError(f"{heading.kind} needs classic = {str(not heading.classic).lower()}.")
    if not heading.model:
        keys = {key.partition(".")[0] for key in (*(heading.model_extra or {}), *settings)}
        return max(kin, key=lambda model: len(keys & set(model.parameters.model_fields)))
    for model in kin:
        if model.name == heading.model.lower():
            return model
    names = [model.name for model in kin if model.name]
    raise InputError(f"{heading.kind} has no model {heading.model!r}. {suggestion(heading.model, names)}")


def open_scene(source: str | Path, settings: Mapping[str, Any] | None = None) -> Scene:
    """A preset's name, a scene file, a dump's metadata, or a file that a simulation imports."""
    if isinstance(source, str) and source in presets():
        return presets()[source].with_settings(settings or {})
    path = Path(source)
    if not path.suffix and not path.exists():
        raise InputError(f"There is no preset {str(source)!r}. {suggestion(str(source), list(presets()))}")
    try:
        imported = _read(path, settings or {})
        scene = from_recipe(path.stem, imported.recipe, path.parent, settings)
        return replace(scene, origin=Origin(path.resolve(), settings or {}), notes=imported.notes)
    except MissingSettingError as error:
        raise MissingSettingError(f"{path}: {error}", error.key, error.question) from None
    except PlacedError as error:
        raise InputError(f"{path}: {error if error.key in (settings or {}) else _in_file(error, path)}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Write lines such as dt = 0.5, with plain spaces."
        ) from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def _in_file(error: PlacedError, path: Path) -> PlacedError:
    """Counts a mistake's place from the start of the scene file, and not of its expression."""
    text = path.read_text("utf-8-sig") if path.suffix.lower() == ".toml" else ""
    name = re.escape(error.key.rpartition(".")[2])
    if not (opening := re.search(rf"""^[ \t\w.]*\b{name}\s*=\s*(?:(?:"{{3}}|'{{3}})\n?|["'])""", text, re.MULTILINE)):
        return error
    *lines, last = text[: opening.end()].split("\n")
    return PlacedError(error.reason, error.line + len(lines), error.column + len(last) * (error.line == 1), error.key)


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """From KEY=VALUE. Values stay text, so that long decimals keep their digits; each parameter reads its own."""
    settings: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not key or not equals:
            raise InputError(f"--set {assignment} is not KEY=VALUE. Write it as in --set frames=60.")
        settings[key] = parse_value(value)
    return settings


def parse_value(text: str) -> str | list[Any]:
    if re.match(r"\[\s*[][{]", text):
        try:
            return list(json.loads(text))
        except ValueError as error:
            raise InputError(f"{text:.200} is not a list such as [[0,0],[1,0]]: {error}.") from None
    if text.startswith("[") and text.endswith("]"):
        return [_unquoted(part.strip()) for part in text[1:-1].split(",")]
    return _unquoted(text)


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _parsed(text: str) -> dict[str, Any]:
    return tomllib.loads(text, parse_float=Decimal)


def _read(path: Path, settings: Mapping[str, Any]) -> Imported:
    suffix = path.suffix.lower()
    if suffix == ".json":
        metadata = json.loads(path.read_bytes())
        if not isinstance(metadata, dict) or not isinstance(recipe := metadata.get("scene"), dict):
            raise InputError("It holds no recipe. Only the metadata of a Simloupe dump opens as a scene.")
        return Imported(recipe)
    readers = {ending: one.read for one in file_formats() for ending in one.suffixes if one.read}
    if suffix == ".toml":
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise InputError("It is larger than the 1 MB that a scene file may be.")
        recipe = _parsed(path.read_text("utf-8-sig"))
        if "kind" in recipe or suffix not in readers:
            return Imported(recipe)
    if (reader := readers.get(suffix) or readers.get(ANY_SUFFIX)) is None:
        raise InputError("It is not a scene. Give a preset's name, a scene's .toml or a file to import.")
    imported: Imported = pkgutil.resolve_name(reader)(path.resolve(), settings)
    return imported
