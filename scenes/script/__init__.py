"""A user's own Taichi script, run as it is."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from simloupe.scenes.errors import InputError
from simloupe.scenes.files.formats import FileFormat, Imported
from simloupe.scenes.files.plugins import installed_classes
from simloupe.scenes.files.registry import from_recipe
from simloupe.scenes.files.scene import Model
from simloupe.scenes.script.parameters import InstalledClass, NamedScript, RecordedScript
from simloupe.scenes.settings.sources import file_digest

_ORACLE, _FRAMES_IN_THE_WINDOW = f"{__name__}.oracle:ScriptOracle", 3600
# Recipes can reach only the listed model, which paints stored frames and has no way to run anything.
_RECORDED = Model(
    "script",
    False,
    RecordedScript,
    f"{__name__}.painting:StoredScript",
    _ORACLE,
    survey=f"{__name__}.parameters:refuse",
    takes_a_reference=True,
    when_named=f"{__name__}:named",
)
NAMED = replace(
    _RECORDED,
    parameters=NamedScript,
    simulation=f"{__name__}.simulation:simulation",
    survey=f"{__name__}.simulation:survey",
    when_named=None,
)
MODELS = [
    _RECORDED,
    *(
        replace(NAMED, kind=kind, parameters=InstalledClass, fixed=(("script", target),))
        for kind, target in installed_classes().items()
    ),
]
FORMATS = [FileFormat("Taichi scripts", (".py",), read=f"{__name__}:imported")]


def imported(path: Path, _settings: Any) -> Imported:
    preview = {backend: {"frames": _FRAMES_IN_THE_WINDOW} for backend in ("cpu", "cuda")}
    recipe = {"kind": "script", "script": str(path), "digest": file_digest(path), "preview": preview}
    return Imported(recipe, model=f"{__name__}:NAMED")


def named(recipe: Mapping[str, Any], settings: Mapping[str, Any]) -> Imported | None:
    """A scene file's or a dump's settings, for a script that the user has named with `--set script=FILE.py`."""
    if "script" not in settings:
        return None
    if not (path := Path(str(settings["script"])).resolve()).is_file():
        raise InputError(f"script cannot be used: there is no file {path}.")
    stored = from_recipe("", recipe).parameters
    assert isinstance(stored, RecordedScript)
    return Imported(
        {**recipe, **stored.values, "script": str(path), "digest": file_digest(path)}, model=f"{__name__}:NAMED"
    )
