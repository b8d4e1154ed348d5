"""A bookmark keeps a moment, and a lesson is a list of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from simloupe.dumps.foreign import FrameStore, Stack
from simloupe.dumps.opening import open_frames
from simloupe.dumps.reader import Dump
from simloupe.engine.comparison import ComparisonSetup
from simloupe.engine.messages import Request
from simloupe.scenes.files.scene import Scene
from simloupe.scenes.settings.declared import declared
from simloupe.verify.differences import side_by_side

LESSON_VERSION = 1
LESSON_MEGABYTES, MOST_STEPS = 16, 1000


def _path_of(dump: Dump) -> Path:
    files = dump.files
    return (files.directory / (files.name if isinstance(files, Stack) else files.workload)).absolute()


@dataclass(frozen=True)
class Replay:
    """Stored frames, by name. Computing their scene again could show as sound what the files hold wrong."""

    path: Path  # a stack, or a folder and the name of a run in it
    against: Path | None = None
    size: tuple[int, int] | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)  # how they look

    @classmethod
    def of(cls, dump: Dump, shown: Scene) -> "Replay":
        runs = [dump] if dump.against is None else [dump, dump.against]
        size = next((one.files.size for one in runs if isinstance(one.files, FrameStore) and one.files.size), None)
        replay = cls(_path_of(dump), None if dump.against is None else _path_of(dump.against), size)
        settable = {entry.key for entry in declared(shown.parameters)}
        changes = shown.differences_from(open_frames(replay.path, size=size).scene)
        looks = {key for key in settable & changes.keys() if key.partition(".")[0] in shown.parameters.presentation}
        return replace(replay, settings={key: changes[key] for key in sorted(looks)})

    def open(self) -> Dump:
        dump = open_frames(self.path, size=self.size).restyled(self.settings)
        return dump if self.against is None else side_by_side(dump, open_frames(self.against, size=self.size))


@dataclass(frozen=True)
class Moment:
    """All that decides what the view shows, but for its size."""

    source: Scene | Replay
    frame: int = 0
    channel: str = ""  # or the scene's own
    tier: str = "exact"
    comparison: ComparisonSetup = field(default_factory=ComparisonSetup)
    split: float = 0.5  # where a split view is divided, as a share of its width
    whole: bool = False
    fault: str | None = None

    @classmethod
    def of(cls, wanted: Request, split: float = 0.5) -> "Moment":
        """A reference is the user's Python, so it is not kept."""
        scene = replace(wanted.scene, reference=None, origin=None, notes=())
        return cls(
            scene if wanted.dump is None else Replay.of(wanted.dump, scene),
            frame=wanted.index,
            channel=wanted.channel,
            tier=wanted.tier,
            comparison=wanted.comparison,
            split=round(split, 4),
            whole=wanted.whole,
            fault=wanted.fault,
        )

    def asked_of(self, scene: Scene) -> dict[str, Any]:
        """The fields of the request that shows it, once its source is open."""
        return {
            "index": min(self.frame, scene.parameters.frames - 1),
            "channel": self.channel if self.channel in scene.parameters.channels else scene.parameters.picture_channel,
            "tier": self.tier,
            "comparison": self.comparison,
            "whole": self.whole,
            "fault": self.fault,
        }


@dataclass(frozen=True)
class Bookmark:
    """A moment with what is to be said of it. In a lesson it is a step."""

    title: str
    moment: Moment
    note: str = ""
    plot: str = ""  # the title of the one that is shown while presenting
    play_from: int | None = None  # the frame from which it plays up to its own


@dataclass(frozen=True)
class Lesson:
    title: str = ""
    description: str = ""
    steps: tuple[Bookmark, ...] = ()
