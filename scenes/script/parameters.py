"""What is known of a script: its file, and the shapes of its channels once it has shown a frame."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NoReturn, Self

import numpy as np
from pydantic import ConfigDict, PositiveInt, field_validator, model_validator

from simloupe.scenes.errors import ScriptError
from simloupe.scenes.files.plugins import installed_classes
from simloupe.scenes.settings.declared import DeclaredParameter
from simloupe.scenes.settings.parameters import ParameterGroup, Parameters, parameter, recorded
from simloupe.scenes.settings.sources import file_digest
from simloupe.scenes.shell import command_text
from simloupe.scenes.viewing.navigation import MagnifiedParameters

PICTURE = "picture"
BEFORE = "before "  # begins the names of the state that a frame grew from
FACTS = ("shapes", "imports", "declarations", "preferred")  # what only running a script can tell


class ScriptLook(ParameterGroup):
    """How a field is coloured."""

    slice: int = parameter(0, "Which slice or component of a field, counted over its further axes.", 0, 1_000_000)
    palette: Literal["magma", "heat", "balance", "speed", "ocean", "grey"] = parameter("magma", "The colour map.")
    range: tuple[float, float] = parameter((0.0, 0.0), "The values at its ends. If they are equal, each frame's own.")


class Declaration(ParameterGroup):
    """One of a class's own parameters, as its last run had it."""

    model_config = ConfigDict(defer_build=True)

    key: str
    value: str  # in JSON
    description: str
    unit: str
    limits: tuple[int | float, ...]
    choices: tuple[str, ...]


class RecordedScript(MagnifiedParameters):
    """A script as a dump or a scene file tells of it. That is no leave to run it.

    Any other key is for a class. Only running it can tell whether it has such a parameter.
    """

    model_config = ConfigDict(defer_build=True, extra="allow")  # deferred, or every other scene would wait for it
    presentation = Parameters.presentation | {"width", "height", "channel", *FACTS}

    script: str = recorded("")
    digest: str = recorded("")
    shapes: tuple[tuple[str, tuple[PositiveInt, ...]], ...] = recorded(())
    imports: tuple[str, ...] = recorded(())  # the modules beside it that it has loaded
    declarations: tuple[Declaration, ...] = recorded(())
    preferred: str = recorded("{}")  # the settings that a class would have by default, in JSON
    channel: str = recorded(PICTURE)  # the one that `dimensions` is of
    stop_at_nan: bool = parameter(True, "Stop at the first NaN or infinity in a field.")
    look: ScriptLook = ScriptLook()

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, values: dict[str, Any]) -> dict[str, Any]:
        return {key.lower(): value if key in cls.model_fields else _plain(value) for key, value in values.items()}

    def model_post_init(self, _context: Any) -> None:
        if dict(self.shapes).get(PICTURE, (1, 1, 3))[2:] != (3,):
            raise ValueError("a picture's shape must be rows, columns and 3")

    @property
    def raw_channels(self) -> tuple[str, ...]:
        """Nothing says how a script's fields lie in its picture."""
        return ()

    @property
    def featured(self) -> tuple[str, ...]:  # type: ignore[override]
        own = sorted((one.key for one in self.declarations), key=lambda key: key == "substeps")
        return (*own, "look.palette", "look.range", "look.slice")

    @property
    def overrides(self) -> dict[str, Any]:
        return self.model_extra or {}

    @property
    def values(self) -> dict[str, Any]:
        """Of all a class's own parameters."""
        return {one.key: json.loads(one.value) for one in self.declarations} | self.overrides

    def further(self) -> Iterator[DeclaredParameter]:
        for one in self.declarations:
            last = json.loads(one.value)
            value = last if isinstance(last, bool) else self.overrides.get(one.key, last)
            yield DeclaredParameter(
                one.key, value, one.description, one.unit, one.limits, one.choices, False, type(last)
            )

    @property
    def channels(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(dict(self.shapes)) or (PICTURE,)

    @property
    def dimensions(self) -> tuple[int, ...]:
        return self.shape_of(self.channel)

    @property
    def is_grid(self) -> bool:
        return False

    @property
    def size_in_words(self) -> str:
        return " × ".join(map(str, self.dimensions[1::-1] if self.channel == PICTURE else self.dimensions))

    def shape_of(self, channel: str) -> tuple[int, ...]:
        return dict(self.shapes).get(channel) or (1,)

    def for_channel(self, channel: str) -> Self:
        return self.model_copy(update={"channel": channel})

    def header(self, channel: str) -> dict[str, Any]:
        m, *others = self.shape_of(channel)
        last = {one.key: json.loads(one.value) for one in self.declarations}
        timed = {"dt": dt if isinstance(dt := last.get("dt"), float) else 0.0, "substeps": last.get("substeps", 1)}
        return super().header(channel) | {"m": m, "n": math.prod(others)} | timed

    def describe(self, cell: int) -> str:
        return str([int(index) for index in np.unravel_index(cell, self.dimensions)])

    def input_files(self) -> list[Path]:
        return [Path(self.script), *map(Path, self.imports)]

    def provenance(self) -> str:
        path = Path(self.script)
        if not path.is_file():
            return f"it comes from the script {path}, which is no longer there"
        state = "has not changed" if file_digest(path) == self.digest else "has changed"
        naming = command_text(["simloupe", str(path)])
        return f"it comes from a script that {state} since, and runs only when named: {naming}"


class NamedScript(RecordedScript):
    """A script whose file the user has named."""

    stateful = True

    @property
    def brings_a_reference(self) -> bool:
        return bool(self.declarations)  # only a class has any


class InstalledClass(NamedScript):
    """A class that an installed package offers as a kind. A recipe can choose among those, and name no other."""

    @field_validator("script")
    @classmethod
    def _is_offered(cls, script: str) -> str:
        if script not in installed_classes().values():
            raise ValueError("no installed package offers it")
        return script

    def input_files(self) -> list[Path]:
        return []


def _plain(value: Any) -> Any:
    """What JSON and TOML can hold."""
    return json.loads(json.dumps(value, default=lambda odd: odd.tolist() if hasattr(odd, "tolist") else str(odd)))


def refuse(parameters: RecordedScript, *_: Any) -> NoReturn:
    naming = command_text([f"script={parameters.script}"])
    raise ScriptError(
        f"A dump or a scene file never runs Python: {parameters.provenance()}\n"
        f"To run it with these settings, add --set {naming}"
    )
