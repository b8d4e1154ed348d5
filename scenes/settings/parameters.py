"""Parameters, declared once. Scene files, `--set`, the window's form and a dump's recipe all come from these."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field

from simloupe.scenes.settings.sources import file_digest

MAX_SIDE = 8192
MAX_FRAMES = 100_000


@dataclass(frozen=True)
class Span:
    """In a parameter's `Annotated` type, how far its slider goes. Anything in its valid range may still be typed."""

    low: float
    high: float
    log: bool = False


@dataclass(frozen=True)
class Around:
    """A logarithmic span about the scene's own value, for a number whose scale or cost depends on the scene."""

    times_less: float
    times_more: float
    instead_of_zero: float = 1.0


NO_SLIDER = Span(0, 0)


def parameter(default: Any, help: str = "", low: float | None = None, high: float | None = None, unit: str = "") -> Any:
    """A default, with what the form says of it and the range that it is held to."""
    return Field(default, description=help, ge=low, le=high, json_schema_extra={"unit": unit})


def expression(default: str, help: str) -> Any:
    """A parameter that the window edits as lines of code. Its validator raises `PlacedError` for a mistake."""
    return Field(default, description=help, json_schema_extra={"unit": "", "code": True})


def short_list(default: Any, help: str) -> Any:
    """A parameter that the form shows in one field, though it may be a list of words, or empty."""
    return Field(default, description=help, json_schema_extra={"unit": "", "one_line": True})


def gradient(default: str, help: str) -> Any:
    """A palette that repeats, which the form edits by its stops."""
    return Field(default, description=help, json_schema_extra={"unit": "", "one_line": True, "gradient": True})


def group_list(help: str, first: "ParameterGroup") -> Any:
    """Some groups of one type, which the form adds and removes. A new one starts as `first`."""
    return Field((), description=help, json_schema_extra={"unit": "", "member": first.model_dump(mode="json")})


def attachment(help: str) -> Any:
    """A parameter that holds a file's path, or "". It is made absolute on opening, and a dump keeps a copy."""
    return Field("", description=help, json_schema_extra={"unit": "", "file": True})


def recorded(default: Any) -> Any:
    """A fact that a recipe keeps and that nobody sets, so it is in no form or list."""
    return Field(default, json_schema_extra={"recorded": True})


def redefaulted(declaration: Any, default: Any) -> Any:
    """Made anew, since pydantic may overlook a change to a copy."""
    rules = [rule for rule in declaration.metadata if not isinstance(rule, Span | Around)]
    bounds = {name: limit for bound in rules for name, limit in asdict(bound).items()}
    return Field(
        default, description=declaration.description, json_schema_extra=declaration.json_schema_extra, **bounds
    )


def clamped(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


class ParameterGroup(BaseModel):
    """Parameters that belong together. One within another gives dotted keys, such as `camera.fov`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def redefault(cls, name: str, default: Any) -> Any:
        """One of this group's parameters, for a subclass that gives it another default."""
        return redefaulted(cls.model_fields[name], default)

    def changed(self, **values: Any) -> Self:
        return self.model_validate({**dict(self), **values})


class Parameters(ParameterGroup):
    """One scene's settings, and what follows from them without running anything."""

    channels: ClassVar[tuple[str, ...]]  # the first is a dump's default
    stateful: ClassVar[bool] = False  # a frame grows from the one before
    presentation: ClassVar[frozenset[str]] = frozenset({"view", "look"})  # keys that never change a frame's numbers
    featured: ClassVar[tuple[str, ...]] = ()  # the keys that the form shows first; with none, it shows all
    # Rules that have changed since format 1, with the values that its recipes imply, so that they keep their bytes.
    format_1: ClassVar[Mapping[str, Any]] = {}

    frames: int = parameter(120, "Length of the run.", 1, MAX_FRAMES)
    width: Annotated[int, Around(8, 2)] = parameter(1280, "Width of a picture.", 1, MAX_SIDE, "pixels")
    height: Annotated[int, Around(8, 2)] = parameter(720, "Height of a picture.", 1, MAX_SIDE, "pixels")

    @classmethod
    @cache
    def attached(cls) -> tuple[str, ...]:
        """The keys that were declared by `attachment`."""
        extras = {key: field.json_schema_extra for key, field in cls.model_fields.items()}
        return tuple(key for key, extra in extras.items() if isinstance(extra, dict) and "file" in extra)

    @classmethod
    def paths_from(cls, folder: Path, recipe: Mapping[str, Any]) -> dict[str, Path]:
        """Those of a recipe's dotted keys that name files, starting from its folder."""
        return {key: folder / str(recipe[key]) for key in cls.attached() if recipe.get(key)}

    @classmethod
    def with_implied(cls, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Some settings, and any others that they stand for."""
        return dict(settings)

    def outdated_by(self, changes: Mapping[str, Any]) -> Iterable[str]:
        """Of the parameters that the user's text declares in a group, those that these settings reset."""
        return ()

    @property
    def picture_channel(self) -> str:
        """What the window and movies show by default."""
        return self.channels[0]

    @property
    def raw_channels(self) -> tuple[str, ...]:
        """Those that an EXR picture holds beside its colours."""
        return self.channels if self.is_grid else ()

    @property
    def dimensions(self) -> tuple[int, ...]:
        """Of one frame as an array."""
        return self.height, self.width

    @property
    def cells(self) -> int:
        return math.prod(self.dimensions)

    @property
    def is_grid(self) -> bool:
        """Whether a frame has a cell for each pixel, rather than for each body or walk."""
        return True

    @property
    def size_in_words(self) -> str:
        return f"{self.width} × {self.height}"

    @property
    def always_retuned(self) -> bool:
        """Whether a `Retunable` simulation is asked about every view, and not only after a drag or a zoom."""
        return False

    def for_channel(self, channel: str) -> Self:
        """Where channels differ in shape, the parameters whose `dimensions` are this one's."""
        return self

    def header(self, channel: str) -> dict[str, Any]:
        """The classic keys of a dump's metadata that depend on the scene."""
        m, n = self.dimensions if self.is_grid else (self.dimensions[-1], 1)
        return {"m": m, "n": n, "dt": getattr(self, "dt", 0.0), "substeps": 1, "layout": "row-major"}

    @classmethod
    def from_header(cls, header: Mapping[str, Any]) -> tuple[dict[str, Any], str]:
        """The settings and the channel of a dump that has the classic keys alone."""
        return {"height": header["m"], "width": header["n"]}, cls.channels[0]

    def advice(self) -> str:
        """What the user should know of settings that are allowed, but are unlikely to be what was meant."""
        return ""

    def describe(self, cell: int) -> str:
        return "row {}, column {}".format(*divmod(cell, self.width))

    def numeric_settings(self) -> dict[str, Any]:
        """The settings that decide a frame's numbers."""
        return self.model_dump(mode="json", exclude={"frames", *self.presentation}) | self.attached_digests()

    def run_settings(self) -> dict[str, Any]:
        """Those of them that start a run again when they change."""
        return self.numeric_settings()

    def input_files(self) -> list[Path]:
        """The attached files, and any that belong with them. No output may replace one."""
        return [Path(path) for key in self.attached() if (path := getattr(self, key))]

    def attached_digests(self) -> dict[str, str]:
        """A file that has gone has none. Reading it will say so."""
        return {key: file_digest(path) for key in self.attached() if (path := Path(getattr(self, key))).is_file()}

    @property
    def brings_a_reference(self) -> bool:
        """Whether the user's own code may say what whole frames should hold."""
        return False

    def cells_to_check(self, index: int) -> int:
        """The most cells that the oracle can afford in the routine check of a frame."""
        return self.cells


class PacedParameters(Parameters):
    """One motion is spread over the run, so `frames` changes every frame, and not only how many there are."""

    def numeric_settings(self) -> dict[str, Any]:
        return super().numeric_settings() | {"frames": self.frames}


class ListParameters(Parameters):
    """A frame lists bodies, walks or values, so the size of its picture is only presentation."""

    counted: ClassVar[str]  # the key that says how many there are
    presentation = Parameters.presentation | {"width", "height"}

    @property
    def dimensions(self) -> tuple[int, ...]:
        return (getattr(self, self.counted),)

    @property
    def is_grid(self) -> bool:
        return False

    @property
    def size_in_words(self) -> str:
        return f"{self.dimensions[-1]:,} {self.counted}"
