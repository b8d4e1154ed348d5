"""What an export is asked for, and what it reports."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

from simloupe.export.plots import check_plots
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.saving import state_format
from simloupe.scenes.files.scene import Scene
from simloupe.scenes.settings.parameters import MAX_SIDE
from simloupe.scenes.viewing.navigation import FreeViewParameters

MAX_FPS, MAX_SUPERSAMPLE = 240, 4
MP4_MEGABYTES = 0.1, 100_000
_PICTURE_SUFFIXES = {".png", ".exr", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff", ".avif", ".jxl", ".hdr"}
_PICTURE_SUFFIXES |= {".gif", ".mp4", ".webm", ".mov", ".mkv", ".avi"}
Cancelled = Callable[[], bool]


def frame_range(first: int, last: int) -> range:
    if first > last:
        raise InputError(f"The range starts at frame {first}, which is after its end at {last}.")
    return range(first, last + 1)


@dataclass(frozen=True)
class Pictures:
    """The movies and stills to make."""

    gif: Path | None = None
    mp4: Path | None = None
    png: Path | None = None  # a .png file for the last frame, or a folder for every frame
    fps: float = 30
    size: tuple[int, int] | None = None  # by default, the scene's
    supersample: int = 1
    channel: str | None = None  # by default, the scene's own look
    named: bool = True  # the user chose the files' names, and so means to replace what has them
    frames: range | None = None  # by default, all of the run's
    mp4_megabytes: float | None = None  # the most that the MP4 may take

    def __post_init__(self) -> None:
        if self.png and self.png.suffix.lower() == ".exr":
            raise InputError(f"--png writes PNG. For EXR, use `simloupe poster SCENE --out {self.png.name}`.")
        for kind, path in (("gif", self.gif), ("mp4", self.mp4), ("png", self.png)):
            if path and path.suffix.lower() in _PICTURE_SUFFIXES - {f".{kind}"}:
                raise InputError(
                    f"--{kind} writes {kind.upper()}, and {path.name} names another format. End it in .{kind}."
                )
        if not 1 <= self.fps <= MAX_FPS:
            raise InputError(f"--fps must be from 1 to {MAX_FPS}, not {self.fps:g}.")
        if not 1 <= self.supersample <= MAX_SUPERSAMPLE:
            raise InputError(f"--supersample must be from 1 to {MAX_SUPERSAMPLE}, not {self.supersample}.")
        if self.frames is not None and not self.wanted:
            raise InputError("A range chooses the frames of movies and stills. A dump always starts at frame 0.")
        if self.mp4_megabytes is not None and not self.mp4:
            raise InputError("--mp4-limit needs --mp4.")
        if self.mp4_megabytes is not None and not MP4_MEGABYTES[0] <= self.mp4_megabytes <= MP4_MEGABYTES[1]:
            raise InputError("--mp4-limit must be from {:g} to {:,} MB.".format(*MP4_MEGABYTES))

    @property
    def wanted(self) -> bool:
        return bool(self.gif or self.mp4 or self.png)

    def frames_of(self, length: int) -> range:
        """Those to paint, of a run of this length."""
        if self.frames and self.frames.stop > length:
            raise InputError(f"The range ends at frame {self.frames[-1]}, but the run's last is {length - 1}.")
        return self.frames or range(length)

    def size_for(self, scene: Scene) -> tuple[int, int]:
        width, height = self.size or (scene.parameters.width, scene.parameters.height)
        if min(width, height) < 1 or max(width, height) * self.supersample > MAX_SIDE:
            raise InputError(
                f"A picture's sides, times its supersampling, must be from 1 to {MAX_SIDE}. "
                f"This one is {width}×{height}, times {self.supersample}. `simloupe poster` makes larger stills."
            )
        return width, height


@dataclass(frozen=True)
class Job:
    """A run to export: its frames, its pictures and its last state."""

    scene: Scene
    directory: Path | None
    channel: str
    pictures: Pictures = Pictures()
    tier: str = "exact"
    backend: str = "auto"
    verify: str = "frames"
    resume: bool = False
    overwrite: bool = False
    cluster: str | None = None
    state: Path | None = None  # where to save the last frame's state
    plots: Path | None = None  # where to save every frame's diagnostics

    def __post_init__(self) -> None:
        if self.directory is None and not self.pictures.wanted and self.state is None and self.plots is None:
            raise InputError("There is nothing to write. Give --dir for frames, or --gif, --mp4 or --png.")
        if self.resume and self.overwrite:
            raise InputError("--resume and --overwrite contradict each other. Give one.")
        if self.cluster and self.scene.parameters.stateful and not hasattr(self.scene.parameters, "divisible"):
            raise InputError(
                f"Each frame of {self.scene.name} grows from the one before, so it cannot be spread over a cluster. "
                "Leave out --cluster."
            )
        if self.state:
            state_format(self.scene, self.state)
        if self.plots:
            check_plots(self.scene, self.plots)
        self.pictures.size_for(self.scene)
        self.pictures.frames_of(self.scene.parameters.frames)

    @property
    def pictured_scene(self) -> Scene:
        """Where a scene allows it, pictures are computed at their own size and not stretched."""
        if not (
            self.pictures.wanted
            and isinstance(self.scene.parameters, FreeViewParameters)
            and self.scene.parameters.is_grid
        ):
            return self.scene
        width, height = (side * self.pictures.supersample for side in self.pictures.size_for(self.scene))
        return self.scene.with_settings({"width": width, "height": height})

    @property
    def checked_scene(self) -> Scene:
        return self.scene if self.directory else self.pictured_scene


@dataclass(frozen=True)
class Progress:
    done: int
    total: int
    rate: float = 0.0  # a second
    unit: str = "frames"

    def __str__(self) -> str:
        if not self.rate or self.done == self.total:
            return f"{self.done} of {self.total} {self.unit}"
        minutes, seconds = divmod(round((self.total - self.done) / self.rate), 60)
        return f"{self.done} of {self.total} {self.unit}, {self.rate:.1f} {self.unit}/s, {minutes}:{seconds:02d} left"


class Meter:
    """The rate leaves out the first frame, which includes compiling."""

    def __init__(self, total: int, unit: str = "frames") -> None:
        self._total, self._unit = total, unit
        self._first: tuple[int, float] | None = None

    def progress(self, done: int) -> Progress:
        if self._first is None:
            self._first = (done, monotonic())
        return Progress(done, self._total, (done - self._first[0]) / (monotonic() - self._first[1] + 1e-9), self._unit)


@dataclass(frozen=True)
class Notice:
    """Something that the user should know, which does not stop the export."""

    text: str


@dataclass(frozen=True)
class Outcome:
    """The last thing that an export reports."""

    done: int
    total: int
    written: tuple[Path, ...]
    failures: tuple[str, ...] = ()  # a line for each frame that failed its check
    cancelled: bool = False
    checks: tuple[str, ...] = ()  # the summary of the checks, with the remedy for an inaccurate run
    unit: str = "frames"


Event = Progress | Notice | Outcome
