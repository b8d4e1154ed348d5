"""Options that commands share."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from simloupe.dumps.reader import Dump
    from simloupe.scenes.files.scene import Scene
    from simloupe.scenes.oracle import Reference

CHECK_FAILED = 1

Backend = StrEnum("Backend", ["auto", "cuda", "cpu"])
Tier = StrEnum("Tier", ["exact", "fast"])


class Tiers(StrEnum):
    """The choice of a command that can run in both."""

    exact = "exact"
    fast = "fast"
    both = "both"

    @property
    def names(self) -> list[str]:
        return ["exact", "fast"] if self is Tiers.both else [self.value]


SCENE_HELP = "A preset's name, a scene's .toml, a dump's .json, a Taichi script, or a file to import."
FRAMES_HELP = "The folder of a dump or of numbered .npy or .f32 files, or a .npy stack."
Folder = Annotated[Path, typer.Argument(metavar="DIR", help=FRAMES_HELP)]
RawSizeOption = Annotated[str | None, typer.Option("--size", metavar="WxH", help="Size of bare .f32 frames.")]
BackendOption = Annotated[Backend, typer.Option("--backend", help="Where kernels run. auto prefers CUDA.")]
TierOption = Annotated[Tier, typer.Option("--math-tier", help="exact gives the same bytes on every back end.")]
TiersOption = Annotated[Tiers, typer.Option("--math-tier", help="Which arithmetic.")]
SizeOption = Annotated[str | None, typer.Option("--size", metavar="WxH", help="Size of a frame, such as 1920x1080.")]
SetOption = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Any scene parameter.")]
WorkloadOption = Annotated[str | None, typer.Option("--workload", metavar="NAME", help="One of several in the folder.")]
ReferenceOption = Annotated[
    Path | None,
    typer.Option("--reference", metavar="FILE.py", help="Check frames by this file's reference(index, channel)."),
]
AtolOption = Annotated[float, typer.Option("--atol", metavar="X", help="How far a cell may be from the reference.")]
RtolOption = Annotated[float, typer.Option("--rtol", metavar="X", help="How much farther, as a share of its value.")]


def chosen_reference(path: Path | None, atol: float, rtol: float) -> "Reference | None":
    from simloupe.scenes.oracle import Reference

    return Reference.named(path, atol, rtol)


def parse_size(text: str) -> tuple[int, int]:
    from simloupe.scenes.settings import parsing

    return parsing.parse_size(text)


def chosen_frames(path: Path, workload: str | None, size: str | None) -> "Dump":
    from simloupe.dumps.opening import open_frames

    opened = open_frames(path, workload, parse_size(size) if size else None)
    for note in opened.scene.notes:
        print(note, file=sys.stderr)
    return opened


def chosen_scene(source: str, size: str | None, assignments: list[str] | None, **settings: Any) -> "Scene":
    from simloupe.scenes.files.opening import open_scene
    from simloupe.scenes.settings.parsing import parse_settings

    given = parse_settings(assignments or []) | {key: value for key, value in settings.items() if value is not None}
    if size is not None:
        given["width"], given["height"] = parse_size(size)
    scene = open_scene(source, given)
    for note in scene.notes:
        print(note, file=sys.stderr)
    return scene
