"""Opening whatever a user names as frames: a dump, a folder of numbered files, or a stack. None of it is ever run."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from simloupe.dumps.foreign import Arrays, NumberedFiles, Size, Stack, series_of, stacked
from simloupe.dumps.metadata import DumpFiles
from simloupe.dumps.numbering import SUFFIXES, Numbered, irregularity, series_in
from simloupe.dumps.reader import Dump, open_dump, workloads_in
from simloupe.scenes.errors import InputError
from simloupe.scenes.settings.sources import mapped_array

_WIDEST_TABLE = 64


def names_in(path: Path) -> list[str]:
    """Of the runs that a path holds. Dumps come before numbered files, and a series before a stray file."""
    if not path.is_dir():
        return [path.stem if path.is_file() else path.name]
    dumps, series = _contents(path)
    if names := dumps or [name for name, files in series.items() if len(files) > 1] or list(series):
        return sorted(names)
    stacks = [one.name for one in sorted(path.glob("*.np[yz]"))]
    advice = "Make one with `simloupe dump`, or save frames as step_0.npy, step_1.npy and so on."
    if stacks:
        advice = f"Name a stack itself, such as {path / stacks[0]}." if stacks[0][-1] == "y" else "Unzip .npz files."
    raise InputError(f"{path} holds no dump, and no numbered .npy or .f32 files. {advice}")


def _contents(folder: Path) -> tuple[list[str], dict[str, Numbered]]:
    """A file of settings may look like a dump's metadata, but has no frames of its own."""
    dumps, series = workloads_in(folder), series_in(folder)
    found = [DumpFiles(folder, name) for name in dumps]
    return [one.workload for one in found if not series or one.frame(0).exists() or one.record()], series


def open_frames(path: Path, name: str | None = None, size: Size | None = None, *, frames_only: bool = False) -> Dump:
    """`DIR/NAME` is the same as a folder and a name. `size` is for files that do not give their own."""
    if path.suffix.lower() in SUFFIXES and path.is_file():
        if not size and (owner := path.stem.rpartition("-f")[0]) in workloads_in(path.parent):
            raise InputError(
                f"{path.name} is one frame of the dump {path.parent / owner}. Open that, or drop its folder. "
                "To take the frame alone, give its --size."
            )
        stack = series_of(Stack(path.parent, path.stem, size, path.name))
        alone = len(stack) == 1 and len(stack.scene.parameters.dimensions) == 2 and path.suffix.lower() == ".npy"
        note = f"{path.name} has two axes, so it is one frame. If each row is a frame, give --size with a height of 1."
        return replace(stack, scene=replace(stack.scene, notes=(note,))) if alone else stack
    if not path.is_dir():
        if not _is_within_a_folder(path):
            raise InputError(
                f"{path} is not a folder of frames or a .npy stack. Give the folder that holds the frames."
            )
        path, name = path.parent, path.name.removesuffix(".json")
    names, (dumps, series) = names_in(path), _contents(path)
    if name is None and len(names) > 1:
        raise InputError(f"{path} holds several dumps. Pick one with --workload: {', '.join(names)}.")
    name = name or names[0]
    if name in dumps and not (size and name in series and not DumpFiles(path, name).record()):
        return open_dump(path, name, frames_only=frames_only)
    if name not in series:
        raise InputError(f"{path} has no dump {name!r}. It holds {', '.join(names)}.")
    strays = [files[0][1] for other, files in series.items() if len(files) == 1 and other != name]
    notes = [irregularity(series[name]), f"Left out, as in no series: {', '.join(strays):.200}." * bool(strays)]
    files = tuple(file for _, file in series[name])
    return series_of(NumberedFiles(path, name, size, files), len(files), notes)


def open_pair(a: Path, b: Path, name: str | None = None, size: Size | None = None) -> tuple[Dump, Dump]:
    """A name picks from whichever holds several runs. So does the name of the other's only run."""
    held = [names_in(path) for path in (a, b)]
    if name is not None and not any(name in names for names in held):
        return open_frames(a, name, size), open_frames(b, name, size)
    name = name or next((names[0] for names in held if len(names) == 1 and all(names[0] in one for one in held)), None)
    first, second = (
        open_frames(path, name if len(names) > 1 else None, size) for path, names in zip((a, b), held, strict=True)
    )
    return first, second


def held_frames(arrays: Any, name: str, size: Size | None = None) -> Dump:
    """A stack or a sequence of arrays, in memory."""
    frames: Any = arrays if isinstance(arrays, Sequence) else stacked(np.asarray(arrays), size)
    return series_of(Arrays(Path(), name, None, frames), len(frames))


def names_stored_frames(path: Path) -> bool:
    """As against a scene."""
    return path.is_dir() or path.suffix.lower() in SUFFIXES or _is_within_a_folder(path)


def _is_within_a_folder(path: Path) -> bool:
    named = path.parent.is_dir() and (path.suffix == ".json" or not path.exists())
    return named and any(path.name.removesuffix(".json") in names for names in _contents(path.parent))


def holds_frames(path: Path) -> bool:
    """Whether it could be replayed. A narrow array is more likely a table, which a scene imports."""
    if path.suffix.lower() != ".npy" or not path.is_file():
        return path.is_dir() or path.suffix.lower() == ".f32"
    try:
        shape = mapped_array(path).shape
    except InputError:
        return False
    return len(shape) > 2 or (len(shape) == 2 and shape[1] > _WIDEST_TABLE)
