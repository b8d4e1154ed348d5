"""Parameters, declared once. Scene files, `--set`, the window's form and a dump's recipe all come from these."""

import copy
import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field

from simloupe.scenes.sources import file_digest

if TYPE_CHECKING:
    from simloupe.scenes.navigation import Gesture
    from simloupe.scenes.tools import Plot, Tool

MAX_SIDE = 8192
MAX_FRAMES = 100_000


def parameter(default: Any, help: str, low: float | None = None, high: float | None = None, unit: str = "") -> Any:
    return Field(default, description=help, ge=low, le=high, json_schema_extra={"unit": unit})


def expression(default: str, help: str) -> Any:
    """A parameter that the window edits as lines of code. Its validator raises `PlacedError` for a mistake."""
    return Field(default, description=help, json_schema_extra={"unit": "", "code": True})


def clamped(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


class Group(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def redefault(cls, name: str, default: Any) -> Any:
        """One of this group's parameters, for a subclass that gives it another default."""
        declared = copy.copy(cls.model_fields[name])
        declared.default = default
        return declared

    def changed(self, **values: Any) -> Self:
        return self.model_validate({**dict(self), **values})


class Parameters(Group):
    """One scene's settings, and what follows from them without running anything."""

    channels: ClassVar[tuple[str, ...]]  # the first is a dump's default
    picture_channel: ClassVar[str]  # what the window and movies show by default
    stateful: ClassVar[bool] = False  # a frame grows from the one before
    paced_by_frames: ClassVar[bool] = False  # `frames` changes every frame, not only how many there are
    fills_view: ClassVar[bool] = False  # any shape of picture is a fair view, so the preview takes the window's
    presentation: ClassVar[frozenset[str]] = frozenset()  # keys that change pictures and never a frame's numbers
    # Keys that hold a file's path, or "". The path is made absolute on opening, and a dump keeps a copy of the file.
    attached: ClassVar[tuple[str, ...]] = ()
    navigation_hint: ClassVar[str] = "Drag to pan, scroll to zoom"
    flat: ClassVar[bool] = True  # a gesture slides and scales the picture, so the old one can stand in for the new
    counted: ClassVar[str] = "values"  # what a frame holds, if not pixels
    tools: ClassVar[tuple["Tool", ...]] = ()
    plots: ClassVar[tuple["Plot", ...]] = ()

    frames: int = parameter(120, "Length of the run.", 1, MAX_FRAMES)
    width: int = parameter(1280, "Width of a picture.", 1, MAX_SIDE, "pixels")
    height: int = parameter(720, "Height of a picture.", 1, MAX_SIDE, "pixels")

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
        return "width" not in self.presentation

    @property
    def size_in_words(self) -> str:
        return f"{self.width} × {self.height}" if self.is_grid else f"{self.dimensions[-1]:,} {self.counted}"

    def header(self, channel: str) -> dict[str, Any]:
        """The classic keys of a dump's metadata that depend on the scene."""
        m, n = self.dimensions if self.is_grid else (self.dimensions[-1], 1)
        return {"m": m, "n": n, "dt": getattr(self, "dt", 0.0), "substeps": 1, "layout": "row-major"}

    @classmethod
    def from_header(cls, header: Mapping[str, Any]) -> tuple[dict[str, Any], str]:
        """The settings and the channel of a dump that has the classic keys alone."""
        return {"height": header["m"], "width": header["n"]}, cls.channels[0]

    def describe(self, cell: int) -> str:
        return "row {}, column {}".format(*divmod(cell, self.width))

    def numeric_settings(self) -> dict[str, Any]:
        """The settings that decide a frame's numbers."""
        ignored = self.presentation | (set() if self.paced_by_frames else {"frames"})
        return self.model_dump(mode="json", exclude=set(ignored)) | self.attached_digests()

    def run_settings(self) -> dict[str, Any]:
        """Those of them that start a run again when they change."""
        return self.numeric_settings()

    def input_files(self) -> list[Path]:
        """The attached files, and any that belong with them. No output may replace one."""
        return [Path(path) for key in self.attached if (path := getattr(self, key))]

    def attached_digests(self) -> dict[str, str]:
        """A file that has gone has none. Reading it will say so."""
        return {key: file_digest(path) for key in self.attached if (path := Path(getattr(self, key))).is_file()}

    def cells_to_check(self, index: int) -> int:
        """The most cells that the oracle can afford in the routine check of a frame."""
        return self.cells

    def navigated(self, gesture: "Gesture", index: int) -> tuple[Self, int]:
        """The settings, and the frame to show, after a drag or a zoom."""
        raise NotImplementedError
