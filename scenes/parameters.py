"""Parameters, declared once. Scene files, `--set`, the window's form and a dump's recipe all come from these."""

import copy
import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field

if TYPE_CHECKING:
    from simloupe.scenes.tools import Plot, Tool

MAX_SIDE = 8192
MAX_FRAMES = 100_000
_DEGREES_FOR_A_VIEW = 150


def parameter(default: Any, help: str, low: float | None = None, high: float | None = None, unit: str = "") -> Any:
    return Field(default, description=help, ge=low, le=high, json_schema_extra={"unit": unit})


def expression(default: str, help: str) -> Any:
    """A parameter that the window edits as lines of code. Its validator raises `PlacedError` for a mistake."""
    return Field(default, description=help, json_schema_extra={"unit": "", "code": True})


def file_digest(path: str) -> str:
    """Identifies an attached file by its content, wherever it lies. A good key for caching what is read from it."""
    status = Path(path).stat()
    return _digest(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=16)
def _digest(path: str, _modified: int, _size: int) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def clamped(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@dataclass(frozen=True)
class Gesture:
    """A drag and a zoom about a point. Lengths are in view heights from the view's centre, x right and y down."""

    dx: float = 0.0
    dy: float = 0.0
    zoom: float = 1.0
    x: float = 0.0
    y: float = 0.0

    def centre_shift(self) -> tuple[float, float]:
        """Where the view's centre goes, in the old view's units."""
        return self.x * (1 - 1 / self.zoom) - self.dx, self.y * (1 - 1 / self.zoom) - self.dy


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


class Magnifier(Group):
    """Which part of a finished frame is shown."""

    zoom: float = parameter(1.0, "Magnification of the frame.", 0.25, 1024, "×")
    x: float = parameter(0.0, "The view's centre, right of the frame's.", -100, 100, "frame heights")
    y: float = parameter(0.0, "The view's centre, below the frame's.", -100, 100, "frame heights")

    def moved(self, gesture: Gesture) -> Self:
        zoom = clamped(self.zoom * gesture.zoom, 0.25, 1024)
        across, down = Gesture(gesture.dx, gesture.dy, zoom / self.zoom, gesture.x, gesture.y).centre_shift()
        x, y = (clamped(place, -100, 100) for place in (self.x + across / self.zoom, self.y + down / self.zoom))
        return self.changed(zoom=zoom, x=x, y=y)


Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]


class Camera(Group):
    """Right-handed, with y up."""

    position: tuple[Coordinate, Coordinate, Coordinate] = parameter((0.0, 1.25, 1.9), "Where the eye is.")
    target: tuple[Coordinate, Coordinate, Coordinate] = parameter((0.0, -0.1, 0.0), "The point that it looks at.")
    fov: float = parameter(40.0, "Vertical field of view.", 1, 170, "degrees")

    def model_post_init(self, _context: Any) -> None:
        if math.dist(self.position, self.target) < 1e-9:
            raise ValueError("position and target must differ")

    def moved(self, gesture: Gesture, lowest: float = -89.0) -> Self:
        """Orbits the target, no lower than `lowest` degrees of elevation."""
        x, y, z = (eye - centre for eye, centre in zip(self.position, self.target, strict=True))
        distance = clamped(math.hypot(x, y, z) / gesture.zoom, 1e-2, 1e4)
        turn = math.atan2(x, z) - math.radians(gesture.dx * _DEGREES_FOR_A_VIEW)
        elevation = math.degrees(math.atan2(y, math.hypot(x, z))) + gesture.dy * _DEGREES_FOR_A_VIEW
        rise = math.radians(clamped(elevation, lowest, 89.0))
        offset = (math.cos(rise) * math.sin(turn), math.sin(rise), math.cos(rise) * math.cos(turn))
        place = (centre + distance * part for centre, part in zip(self.target, offset, strict=True))
        return self.changed(position=tuple(round(clamped(part, -1e6, 1e6), 5) for part in place))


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

    def attached_digests(self) -> dict[str, str]:
        """A file that has gone has none. Reading it will say so."""
        return {key: file_digest(path) for key in self.attached if Path(path := getattr(self, key)).is_file()}

    def cells_to_check(self, index: int) -> int:
        """The most cells that the oracle can afford in the routine check of a frame."""
        return self.cells

    def navigated(self, gesture: Gesture, index: int) -> tuple[Self, int]:
        """The settings, and the frame to show, after a drag or a zoom."""
        raise NotImplementedError


class MagnifiedParameters(Parameters):
    """A scene whose frame is fixed: dragging and zooming move a magnifier over it."""

    view: Magnifier = Magnifier()

    def navigated(self, gesture: Gesture, index: int) -> tuple[Self, int]:
        return self.changed(view=self.view.moved(gesture)), index
