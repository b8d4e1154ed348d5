"""What is known of a script: its file, and the shapes of its channels once it has shown a frame."""

import math
import shlex
from pathlib import Path
from typing import Any, Literal, NoReturn, Self

import numpy as np
from pydantic import ConfigDict, PositiveInt

from simloupe.scenes.errors import ScriptError
from simloupe.scenes.settings.parameters import ParameterGroup, Parameters, parameter, recorded
from simloupe.scenes.settings.sources import file_digest
from simloupe.scenes.viewing.navigation import MagnifiedParameters

PICTURE = "picture"


class Look(ParameterGroup):
    """How a field is coloured."""

    slice: int = parameter(0, "Which slice or component of a field, counted over its further axes.", 0, 1_000_000)
    palette: Literal["magma", "heat", "balance", "speed", "ocean", "grey"] = parameter("magma", "The colour map.")
    range: tuple[float, float] = parameter((0.0, 0.0), "The values at its ends. If they are equal, each frame's own.")


class RecordedScript(MagnifiedParameters):
    """A script as a dump or a scene file tells of it. That is no leave to run it."""

    model_config = ConfigDict(defer_build=True)  # or every other scene would wait for it
    presentation = Parameters.presentation | {"width", "height", "shapes", "channel"}

    script: str = recorded("")
    digest: str = recorded("")
    shapes: tuple[tuple[str, tuple[PositiveInt, ...]], ...] = recorded(())
    channel: str = recorded(PICTURE)  # the one that `dimensions` is of
    stop_at_nan: bool = parameter(True, "Stop at the first NaN or infinity in a field.")
    look: Look = Look()

    def model_post_init(self, _context: Any) -> None:
        if dict(self.shapes).get(PICTURE, (1, 1, 3))[2:] != (3,):
            raise ValueError("a picture's shape must be rows, columns and 3")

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
        return super().header(channel) | {"m": m, "n": math.prod(others)}

    def describe(self, cell: int) -> str:
        return str([int(index) for index in np.unravel_index(cell, self.dimensions)])

    def input_files(self) -> list[Path]:
        return [Path(self.script)]

    def provenance(self) -> str:
        path = Path(self.script)
        if not path.is_file():
            return f"it comes from the script {path}, which is no longer there"
        state = "has not changed" if file_digest(path) == self.digest else "has changed"
        return f"it comes from a script that {state} since, and runs only when named: simloupe {shlex.quote(str(path))}"


class NamedScript(RecordedScript):
    """A script whose file the user has named."""

    stateful = True


def refuse(parameters: RecordedScript, *_: Any) -> NoReturn:
    raise ScriptError(f"A dump or a scene file never runs Python: {parameters.provenance()}")
