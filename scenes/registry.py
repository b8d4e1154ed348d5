"""Finding models and presets, and reading scene files."""

import importlib
import json
import pkgutil
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from decimal import Decimal
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

import simloupe.scenes
from simloupe.scenes.errors import InputError
from simloupe.scenes.scene import SCENE_VERSION, Model, Scene, suggestion

DEFAULT_PRESET = "nbody_galaxy"
_MAX_FILE_BYTES = 1 << 20


class _Heading(BaseModel):
    """The keys of a scene file that are not parameters."""

    model_config = ConfigDict(extra="allow")

    kind: str
    version: int = SCENE_VERSION
    classic: bool = False
    title: str = ""
    description: str = ""
    preview: dict[str, dict[str, Any]] = {}


@cache
def models() -> dict[tuple[str, bool], Model]:
    folders = (module.name for module in pkgutil.iter_modules(simloupe.scenes.__path__) if module.ispkg)
    found = (model for folder in folders for model in importlib.import_module(f"simloupe.scenes.{folder}").MODELS)
    return {(model.kind, model.classic): model for model in found}


@cache
def presets() -> dict[str, Scene]:
    """The default first, and the classic workloads last."""
    entries = (entry for entry in files("simloupe.assets.presets").iterdir() if entry.name.endswith(".toml"))
    scenes = [from_recipe(Path(entry.name).stem, _parsed(entry.read_text("utf-8"))) for entry in entries]
    scenes.sort(key=lambda scene: (scene.model.classic, scene.model.kind != "nbody", scene.name))
    return {scene.name: scene for scene in scenes}


def from_recipe(name: str, recipe: Mapping[str, Any]) -> Scene:
    kinds = sorted({kind for kind, _ in models()})
    if "kind" not in recipe:
        raise InputError(f"There is no 'kind'. Add one of {', '.join(kinds)}, as in kind = \"{kinds[0]}\".")
    try:
        heading = _Heading.model_validate(recipe)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{problem['loc'][0]} cannot be used: {problem['msg']}.") from None
    if heading.version > SCENE_VERSION:
        raise InputError(f"The scene's format is version {heading.version}. Upgrade Simloupe to open it.")
    model = models().get((heading.kind.lower(), heading.classic))
    if model is None:
        raise InputError(f"There is no kind {heading.kind!r}. {suggestion(heading.kind, kinds)}")
    scene = Scene(name, model, model.parameters(), heading.title or name, heading.description)
    scene = scene.with_settings(heading.model_extra or {})
    for preferred in heading.preview.values():
        scene.with_settings(preferred)  # refuses a bad one now, on whichever back end
    return replace(scene, preview=heading.preview)


def open_scene(source: str | Path) -> Scene:
    """A preset's name, a scene file, or a dump's metadata."""
    if isinstance(source, str) and source in presets():
        return presets()[source]
    path = Path(source)
    if path.suffix.lower() not in (".toml", ".json"):
        if path.exists():
            raise InputError(f"{path} is not a scene. Give a preset's name, a scene's .toml or a dump's .json.")
        raise InputError(f"There is no preset {str(source)!r}. {suggestion(str(source), list(presets()))}")
    try:
        return from_recipe(path.stem, _recipe_in(path))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """From KEY=VALUE. Values stay text, so that long decimals keep their digits; each parameter reads its own."""
    settings: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not key or not equals:
            raise InputError(f"--set {assignment} is not KEY=VALUE. Write it as in --set frames=60.")
        settings[key] = parse_value(value)
    return settings


def parse_value(text: str) -> str | list[str]:
    if text.startswith("[") and text.endswith("]"):
        return [part.strip() for part in text[1:-1].split(",")]
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _parsed(text: str) -> dict[str, Any]:
    return tomllib.loads(text, parse_float=Decimal)


def _recipe_in(path: Path) -> Mapping[str, Any]:
    if path.suffix.lower() == ".json":
        metadata = json.loads(path.read_bytes())
        if not isinstance(metadata, dict) or not isinstance(recipe := metadata.get("scene"), dict):
            raise InputError("It holds no recipe. Only the metadata of a Simloupe dump opens as a scene.")
        return recipe
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise InputError("It is larger than the 1 MB that a scene file may be.")
    return _parsed(path.read_text("utf-8-sig"))
