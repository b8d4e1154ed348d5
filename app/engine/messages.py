"""What the window and the worker say to each other.

One request is under way at a time. It is answered by a `Picture`, a `Dropped` or a `Failed`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from simloupe.dumps.reader import Dump
from simloupe.engine.comparison import ComparisonSetup, Mode
from simloupe.kernels.script.controls import Panel, UserEvent
from simloupe.kernels.timing import Speed, Timings
from simloupe.scenes.core.arithmetic import Arithmetic
from simloupe.scenes.files.scene import Scene
from simloupe.scenes.viewing.axes import Axes
from simloupe.scenes.viewing.marks import Mark, Place
from simloupe.scenes.viewing.tools import ToolEffect, ToolUse
from simloupe.verify.report import Finding
from simloupe.verify.verdict import Reading, Verdict

Side = Literal["A", "B"]
FAULTS = {
    "cell": "One wrong cell",
    "nan": "One NaN",
    "shift": "Shifted by one cell",
    "stale": "A neighbouring frame",
}


@dataclass(frozen=True)
class Request:
    """All that decides a picture, so that the worker can start from any request."""

    scene: Scene
    channel: str
    dump: Dump | None = None  # replayed in place of computing
    index: int = 0
    tier: str = "exact"
    run: int = 0  # a new number starts the run again
    size: tuple[int, int] = (640, 360)
    slot: int = 0
    settled: bool = False  # nothing is moving, so quality matters more than speed
    idle_seconds: float = 0.0  # that the window waited before asking, in order to keep its frame rate
    checking: bool = True
    measuring: bool = False  # give every frame's diagnostics, whatever they cost
    whole: bool = False  # check every cell, and draw the error map
    comparison: ComparisonSetup = field(default_factory=ComparisonSetup)
    fault: str | None = None
    probe: Place | None = None
    exploring: bool = False  # the user has dragged or zoomed to this view, so its settings may be retuned
    action: ToolUse | Path | None = None  # done once: a tool to use, or a file to save the state in
    events: Mapping[int, Sequence[UserEvent]] = field(default_factory=dict)  # for frames that are not yet shown

    @property
    def compare(self) -> Mode:
        return self.comparison.mode

    @property
    def retunable(self) -> bool:
        return self.exploring or self.scene.parameters.always_retuned

    def with_discovered(self, settings: Mapping[str, Any]) -> "Request":
        """A channel that turns out not to be there gives way to the scene's own."""
        scene = self.scene.with_discovered(settings)
        channel = self.channel if self.channel in scene.parameters.channels else scene.parameters.picture_channel
        return replace(self, scene=scene, channel=channel)


@dataclass(frozen=True)
class WarmUp:
    """Has the worker load a scene's kernels while the window is being built. It gets no answer."""

    request: Request


@dataclass(frozen=True)
class Supersede:
    """A newer request is waiting: drop this one if it is slow."""


@dataclass(frozen=True)
class Ready:
    """The worker has started its back end."""

    backend: str
    device: str
    speed: Speed = field(default_factory=Speed)

    def preview(self, scene: Scene) -> Scene:
        """At the size that suits this device."""
        return scene.for_preview(self.backend, self.speed)


@dataclass(frozen=True)
class Layer:
    """An image in the shared ring: RGBA, or one level for each pixel."""

    offset: int
    width: int
    height: int


@dataclass
class OtherSide:
    """Side B of a comparison, as it is in one picture."""

    run: int = 0  # changes when it starts again
    serial: int = 0
    index: int = 0  # its own frame, which differs from A's where their frames differ in length
    remarks: tuple[str, ...] = ()  # on how the sides are paired
    problem: str = ""  # why the picture lacks side B, or the difference that was asked for
    measured: Mapping[int, Mapping[str, float]] = field(default_factory=dict)  # as a picture's, by its own frames


@dataclass
class Picture:
    """A painted frame, with all that the window shows beside it."""

    run: int
    serial: int  # changes when the frame's numbers do
    index: int
    size: str  # of the frame, in words
    layers: dict[str, Layer] = field(default_factory=dict)  # one for each side shown, and perhaps "levels"
    sides: tuple[str, str] | None = None  # the layers of A and B, to the left and the right
    beside: bool = False  # each is to be shown whole, and not as a half of a split
    captions: tuple[str, str] = ("", "")  # of A and B: what differs between them
    timings: dict[str, Timings] = field(default_factory=dict)  # by tier, or by side if both have one tier
    began: float = 0.0  # by the clock of those
    seconds: float = 0.0  # that the worker spent on it
    idle_seconds: float = 0.0  # that the worker waited before it, while playing
    repainted: bool = False  # nothing was computed for it
    diagnostics: Mapping[str, float] | None = None  # while things move, only as the time allows
    measured: Mapping[int, Mapping[str, float]] = field(default_factory=dict)  # those, and any of frames jumped over
    difference: tuple[float, float] | None = None  # the worst and the RMS, between the sides
    side_b: OtherSide | None = None
    arithmetic: Mapping[str, Arithmetic] | None = None  # by tier; while things move, only now and then
    wrong_places: Sequence[Place] = ()
    worst_place: Place | None = None
    marks: Sequence[Mark] = ()
    axes: Axes | None = None
    other_marks: Sequence[Mark] = ()  # side B's, if it is painted
    other_axes: Axes | None = None
    effect: ToolEffect | None = None  # of the request's action
    retuned: Mapping[str, Any] = field(default_factory=dict)  # settings that would suit this view better
    discovered: Mapping[str, Any] = field(default_factory=dict)  # settings that only running the scene could tell
    panel: Panel | None = None
    conclusion: str = ""  # why later frames will add nothing
    device_bytes: int = 0  # in arrays
    improvable: bool = False  # the same request again would give a finer picture


@dataclass(frozen=True)
class Working:
    """Sent now and then during a slow request."""

    activity: str


@dataclass(frozen=True)
class Dropped:
    """The request was given up for a newer one."""


@dataclass(frozen=True)
class Finished:
    """A job has yielded its last."""


@dataclass(frozen=True)
class Failed:
    """A request or a job ended in an error, which is put in words for the user."""

    message: str


@dataclass(frozen=True)
class Checked:
    """Arrives by itself, some time after its picture."""

    run: int
    serial: int
    finding: Finding
    injected: bool  # the frame had a fault that the user asked for
    caveat: str = ""  # what a pass does not cover
    readings: tuple[Reading | str, ...] = ()  # under the cursor; in words where nothing is expected
    mapped: bool = False  # the worker now holds this frame's error map
    side: Side = "A"  # whose run and serial these are

    @property
    def verdict(self) -> Verdict | None:
        return self.finding.verdict

    def replaces(self, other: "Checked") -> bool:
        """A later frame's check does. A frame's error map is not given up for a later, sampled check of it."""
        return (self.serial, self.mapped) >= (other.serial, other.mapped)
