"""Finding models, formats and presets, and making a scene from its recipe."""

import importlib
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from simloupe.scenes.errors import InputError, suggestion
from simloupe.scenes.files.formats import FileFormat
from simloupe.scenes.files.plugins import installed_classes, installed_modules
from simloupe.scenes.files.scene import SCENE_VERSION, Model, Origin, Scene
from simloupe.scenes.settings.parsing import flattened, respelt
from simloupe.scenes.settings.sources import read_toml

DEFAULT_PRESET = "mandelbrot_seahorse"  # it has the fewest kernels to load before its first picture
_PRESETS = Path(str(files("simloupe.assets.presets")))


class SceneHeader(BaseModel):
    """The keys of a scene file that are not parameters."""

    model_config = ConfigDict(extra="allow")

    kind: str
    version: int = SCENE_VERSION
    classic: bool = False
    model: str = ""
    benchmark: bool = False  # a preset that the whole battery includes
    title: str = ""
    description: str = ""
    preview: dict[str, dict[str, Any]] = {}


@cache
def _kinds(kind: str | None) -> list[ModuleType]:
    """Each module that lists `MODELS`, and perhaps `FORMATS`. Naming a kind spares the import of most others."""
    return [module for module in map(importlib.import_module, installed_modules(kind)) if hasattr(module, "MODELS")]


def models(kind: str | None = None) -> list[Model]:
    return [model for package in _kinds(kind) for model in package.MODELS if kind in (None, model.kind)]


def _kind_names() -> list[str]:
    return sorted({model.kind for model in models()})


def as_declared(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Keys may be written in any letter case."""
    known = {name for model in models() for name in model.parameters.model_fields} if settings else set()
    return respelt(settings, known)


def file_formats(kind: str | None = None) -> list[FileFormat]:
    chosen = (package for package in _kinds(kind) if kind in (None, package.MODELS[0].kind))
    return [one for package in chosen for one in getattr(package, "FORMATS", ())]


@cache
def catalogue() -> dict[str, SceneHeader]:
    """The presets, without the cost of making them: the default first, and the classic workloads last."""
    headings = {path.stem: SceneHeader.model_validate(read_toml(path)) for path in _PRESETS.glob("*.toml")}
    offered = {kind: f"From the installed class {target}." for kind, target in installed_classes().items()}
    headings = {kind: SceneHeader(kind=kind, title=kind, description=offered[kind]) for kind in offered} | headings
    watched = {heading.kind for heading in headings.values() if not heading.classic}

    def rank(name: str) -> tuple[bool, bool, bool, str, str]:
        heading = headings[name]
        return heading.classic, name != DEFAULT_PRESET, heading.kind not in watched, heading.kind, name

    return {name: headings[name] for name in sorted(headings, key=rank)}


@cache
def preset(name: str) -> Scene:
    recipe = read_toml(path) if (path := _PRESETS / f"{name}.toml").is_file() else catalogue()[name].model_dump()
    return replace(from_recipe(name, recipe, _PRESETS), origin=Origin(name, {}))


def presets() -> dict[str, Scene]:
    return {name: preset(name) for name in catalogue()}


def from_recipe(
    name: str,
    recipe: Mapping[str, Any],
    folder: Path = Path(),
    settings: Mapping[str, Any] | None = None,
    model: Model | None = None,
) -> Scene:
    """Paths in the recipe start from `folder`. The user's `settings` are judged with it, since one may mend it."""
    if "kind" not in recipe:
        kinds = _kind_names()
        raise InputError(f"There is no 'kind'. Add one of {', '.join(kinds)}, as in kind = \"{kinds[0]}\".")
    try:
        heading = SceneHeader.model_validate(recipe)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{problem['loc'][0]} cannot be used: {problem['msg']}.") from None
    if heading.version > SCENE_VERSION:
        raise InputError(f"The scene's format is version {heading.version}. Upgrade Simloupe to open it.")
    if not models(heading.kind.lower()):
        raise InputError(f"There is no kind {heading.kind!r}. {suggestion(heading.kind, _kind_names())}")
    settings = settings or {}
    model = model or _model_for(heading, settings)
    own = dict(model.parameters.format_1 if heading.version == 1 else {}) | dict(flattened(heading.model_extra or {}))
    own |= dict(model.fixed)
    own |= model.parameters.paths_from(folder, own)
    # Not validated: a model need not have usable defaults.
    blank = Scene(name, model, model.parameters.model_construct(), heading.title or name, heading.description)
    scene = blank.with_settings(own | model.parameters.with_implied(dict(flattened(settings))))
    preview = {
        backend: {key: value for key, value in flattened(preferred) if key not in dict(flattened(settings))}
        for backend, preferred in heading.preview.items()
    }
    for preferred in preview.values():
        scene.with_settings(preferred)  # refuses a bad one now, on whichever back end
    return replace(scene, preview=preview)


def _model_for(heading: SceneHeader, settings: Mapping[str, Any]) -> Model:
    """The one that is named, or else the first that knows the most of the keys."""
    kin = [model for model in models(heading.kind.lower()) if model.classic == heading.classic]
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
