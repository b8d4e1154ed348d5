"""`dump`, `encode` and `poster`."""

import re
from collections.abc import Callable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from simloupe.cli import options
from simloupe.cli.options import Backend, Tier
from simloupe.cli.progress import progress, say
from simloupe.cli.signals import Interrupted, on_stop

if TYPE_CHECKING:
    from simloupe.export.job import Cancelled, Event

_FAILURES_SHOWN = 3
Verify = StrEnum("Verify", ["frames", "steps", "off"])
VerifyTiles = StrEnum("VerifyTiles", ["tiles", "off"])
Cluster = Annotated[str | None, typer.Option("--cluster", metavar="ADDRESS", help="A Dask scheduler, or `local`.")]
Gif = Annotated[Path | None, typer.Option("--gif", metavar="FILE", help="Write a looping GIF.")]
Mp4 = Annotated[Path | None, typer.Option("--mp4", metavar="FILE", help="Write an H.264 movie.")]
Png = Annotated[
    Path | None, typer.Option("--png", metavar="PATH", help="A .png for the last frame, or a folder for every frame.")
]
Fps = Annotated[float, typer.Option("--fps", help="Frames a second in movies.")]
MovieSize = Annotated[
    str | None, typer.Option("--movie-size", metavar="WxH", help="Pictures' size, if not the frames'.")
]
Range = Annotated[
    str | None, typer.Option("--range", metavar="FIRST-LAST", help="The frames for movies and stills; by default, all.")
]
Mp4Limit = Annotated[float | None, typer.Option("--mp4-limit", metavar="MB", help="The most that the MP4 may take.")]
Plots = Annotated[
    Path | None,
    typer.Option("--plots", metavar="FILE", help="Write the data of every plot as CSV, a row for each frame."),
]
Supersample = Annotated[int, typer.Option("--supersample", metavar="K", help="Average K × K samples in each pixel.")]


def dump(
    scene: Annotated[str, typer.Argument(help=options.SCENE_HELP)],
    directory: Annotated[Path | None, typer.Option("--dir", metavar="DIR", help="Folder for the .f32 frames.")] = None,
    frames: Annotated[
        str | None, typer.Option(metavar="N", help="How many; by default, the scene's own number.")
    ] = None,
    dt: Annotated[str | None, typer.Option(metavar="X", help="The time step, in a scene that has one.")] = None,
    channel: Annotated[str | None, typer.Option(metavar="NAME", help="Which quantity to write.")] = None,
    gif: Gif = None,
    mp4: Mp4 = None,
    png: Png = None,
    fps: Fps = 30,
    movie_size: MovieSize = None,
    shown: Range = None,
    mp4_limit: Mp4Limit = None,
    supersample: Supersample = 1,
    verify: Annotated[Verify, typer.Option(help="Check every frame, every force pass, or nothing.")] = Verify.frames,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with an unfinished dump.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace this workload's files.")] = False,
    state: Annotated[
        Path | None,
        typer.Option("--save-state", metavar="FILE", help="Save the last bodies, location, surface or field."),
    ] = None,
    plots: Plots = None,
    cluster: Cluster = None,
    backend: options.BackendOption = Backend.auto,
    tier: Annotated[Tier | None, typer.Option("--math-tier", help="exact, unless SCENE is a fast dump.")] = None,
    size: options.SizeOption = None,
    assignments: options.SetOption = None,
    reference: options.ReferenceOption = None,
    atol: options.AtolOption = 0,
    rtol: options.RtolOption = 0,
) -> None:
    """Write a scene's frames as raw float32, and as movies."""
    from simloupe.dumps.metadata import DumpFiles
    from simloupe.dumps.reader import open_dump
    from simloupe.export.job import Job, Pictures
    from simloupe.scenes.errors import InputError
    from simloupe.scenes.settings.parameters import MAX_SIDE

    if Path(scene).suffix.lower() == ".json" and DumpFiles(Path(scene).parent, Path(scene).stem).record():
        earlier = open_dump(Path(scene).parent, Path(scene).stem)  # it is made again as it was made
    else:
        earlier = None
    if png and size and max(options.parse_size(size)) > MAX_SIDE:
        raise InputError(f"A frame's sides are at most {MAX_SIDE}. `simloupe poster` makes larger stills, in tiles.")
    chosen = options.chosen_scene(scene, size, assignments, frames=frames, dt=dt)
    sides, extent = options.parse_size(movie_size) if movie_size else None, _parse_range(shown)
    pictures = Pictures(gif, mp4, png, fps, sides, supersample, channel, frames=extent, mp4_megabytes=mp4_limit)
    if earlier is not None:
        channel, tier = channel or earlier.channel, tier or Tier(earlier.tier)
    how = ((tier or Tier.exact).value, backend.value, verify.value, resume, overwrite, cluster, state)
    chosen = chosen.with_reference(options.chosen_reference(reference, atol, rtol)).surveyed(backend.value, how[0])
    job = Job(chosen, directory, chosen.channel(channel), pictures, *how, plots=plots)
    from simloupe.export.run import export

    _follow(lambda cancelled: export(job, cancelled), resumable=directory is not None)


def encode(
    directory: options.Folder,
    gif: Gif = None,
    mp4: Mp4 = None,
    png: Png = None,
    fps: Fps = 30,
    size: Annotated[str | None, typer.Option(metavar="WxH", help="Size of pictures, and of bare .f32 frames.")] = None,
    movie_size: MovieSize = None,
    shown: Range = None,
    mp4_limit: Mp4Limit = None,
    supersample: Supersample = 1,
    plots: Plots = None,
    workload: options.WorkloadOption = None,
    backend: options.BackendOption = Backend.auto,
    assignments: options.SetOption = None,
) -> None:
    """Make movies or stills from stored frames. --set changes how it looks."""
    from simloupe.export.job import Pictures
    from simloupe.scenes.settings.parsing import parse_settings

    stored = options.chosen_frames(directory, workload, size).restyled(parse_settings(assignments or []))
    size = movie_size or size
    sides, extent = options.parse_size(size) if size else None, _parse_range(shown)
    pictures = Pictures(gif, mp4, png, fps, sides, supersample, frames=extent, mp4_megabytes=mp4_limit)
    if plots:
        from simloupe.export.plots import save_stored_plots

        save_stored_plots(stored, plots)
        print(plots)
        if not pictures.wanted:
            return
    from simloupe.export import encoding

    _follow(lambda cancelled: encoding.encode(stored, pictures, backend.value, cancelled), resumable=False)


def poster(
    scene: Annotated[str, typer.Argument(help=options.SCENE_HELP)],
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="A .png, or an .exr with the raw channels.")],
    size: Annotated[str | None, typer.Option(metavar="WxH", help="Its size; by default, the scene's.")] = None,
    supersample: Supersample = 1,
    frame: Annotated[int | None, typer.Option(metavar="N", help="Which frame; by default, the last.")] = None,
    channel: Annotated[str | None, typer.Option(metavar="NAME", help="Which quantity to paint.")] = None,
    bits: Annotated[int | None, typer.Option(metavar="8|16", help="Bits for each colour of a PNG.")] = None,
    tile: Annotated[int, typer.Option(metavar="N", help="The side of a tile, in samples.")] = 1024,
    verify: Annotated[VerifyTiles, typer.Option(help="Check every tile, or nothing.")] = VerifyTiles.tiles,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with an unfinished poster.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Drop an unfinished poster's tiles.")] = False,
    cluster: Cluster = None,
    backend: options.BackendOption = Backend.auto,
    tier: options.TierOption = Tier.exact,
    assignments: options.SetOption = None,
    reference: options.ReferenceOption = None,
    atol: options.AtolOption = 0,
    rtol: options.RtolOption = 0,
) -> None:
    """Write one frame as a PNG or EXR of any size, in tiles."""
    from simloupe.export.poster.job import Poster, within_a_frame

    asked = options.parse_size(size) if size else None
    chosen = options.chosen_scene(scene, "{}x{}".format(*within_a_frame(asked)) if asked else None, assignments)
    chosen = chosen.with_reference(options.chosen_reference(reference, atol, rtol)).surveyed(backend.value, tier.value)
    parameters, last = chosen.parameters, chosen.parameters.frames - 1
    if frame is None:
        frame = last if chosen.frame is None else min(chosen.frame, last)
    sides = asked or (parameters.width, parameters.height)
    painted = chosen.channel(channel or parameters.picture_channel)
    how = (tier.value, backend.value, verify != VerifyTiles.off, resume, overwrite, cluster)
    job = Poster(chosen, out, sides, frame, painted, supersample, bits, tile, *how)
    from simloupe.export.poster.run import make_poster

    _follow(lambda cancelled: make_poster(job, cancelled), resumable=True)


def _parse_range(text: str | None) -> range | None:
    from simloupe.export.job import frame_range
    from simloupe.scenes.errors import InputError

    if text is None:
        return None
    if not (found := re.fullmatch(r"\s*(\d{1,9})\s*(?:[-–]\s*(\d{1,9})\s*)?", text)):
        raise InputError(f"{text!r} is not a range of frames. Write its first and its last, such as 100-199.")
    return frame_range(int(found[1]), int(found[2] or found[1]))


def _follow(start: Callable[["Cancelled"], Iterator["Event"]], resumable: bool) -> None:
    """Runs an export to its end. A first Ctrl-C stops it in good order, and a second at once."""
    from simloupe.export.job import Notice, Outcome

    received = list[int]()
    try:
        with on_stop(received.append), progress() as show:
            for event in start(lambda: bool(received)):
                if isinstance(event, Outcome):
                    outcome = event
                elif isinstance(event, Notice):
                    say(event.text)
                else:
                    show(str(event), event.done, event.total)
    except Exception:
        if received:  # a terminal's Ctrl-C also reaches FFmpeg and local workers, which then seem to have failed
            raise Interrupted(received[0]) from None
        raise
    for failure in outcome.failures[:_FAILURES_SHOWN]:
        say(f"Check failed in {failure}")
    for summary in outcome.checks:
        say(summary[0].upper() + summary[1:])
    if outcome.cancelled:
        say(
            f"Interrupted after {outcome.done} of {outcome.total} {outcome.unit}." + " Go on with --resume." * resumable
        )
        raise typer.Exit(128 + received[0])
    for path in outcome.written:
        print(path)
    if outcome.failures:
        say(f"{len(outcome.failures)} of {outcome.total} {outcome.unit} failed their checks.")
        raise typer.Exit(options.CHECK_FAILED)
