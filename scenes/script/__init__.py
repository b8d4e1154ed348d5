"""A user's own Taichi script, run as it is."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from simloupe.scenes.files.formats import FileFormat, Imported
from simloupe.scenes.files.scene import Model
from simloupe.scenes.script.parameters import NamedScript, RecordedScript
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
)
NAMED = replace(
    _RECORDED,
    parameters=NamedScript,
    simulation=f"{__name__}.simulation:simulation",
    survey=f"{__name__}.simulation:survey",
)
MODELS = [_RECORDED]
FORMATS = [FileFormat("Taichi scripts", (".py",), read=f"{__name__}:imported")]


def imported(path: Path, _settings: Any) -> Imported:
    preview = {backend: {"frames": _FRAMES_IN_THE_WINDOW} for backend in ("cpu", "cuda")}
    recipe = {"kind": "script", "script": str(path), "digest": file_digest(path), "preview": preview}
    return Imported(recipe, model=f"{__name__}:NAMED")
