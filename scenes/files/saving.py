"""Writing scenes, and the state of a simulation in other programs' formats."""

import json
import os
import pkgutil
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tomli_w

from simloupe.scenes.errors import InputError
from simloupe.scenes.files.formats import FileFormat
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.files.registry import file_formats
from simloupe.scenes.files.scene import Scene

if TYPE_CHECKING:
    from simloupe.scenes.core.runner import Runner


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path with the same suffix to write to. What was at `path` stays whole until the block has succeeded."""
    temporary = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield temporary
        temporary.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}. Choose another place.") from None
    finally:
        temporary.unlink(missing_ok=True)


def scene_text(scene: Scene, folder: Path | None = None) -> str:
    """Files within `folder` are named from there, so that the folder can be moved or sent to someone."""
    recipe = {"title": scene.title, "description": scene.description} | scene.recipe()
    for key in scene.parameters.attached():
        if folder and (path := Path(recipe[key])).is_relative_to(folder):
            recipe[key] = path.relative_to(folder).as_posix()
    return tomli_w.dumps({key: value for key, value in recipe.items() if value is not None}, multiline_strings=True)


def save_scene(scene: Scene, path: Path) -> None:
    with replacing(path) as temporary:
        temporary.write_text(scene_text(scene, path.parent.resolve()), "utf-8")


def state_formats(scene: Scene) -> list[FileFormat]:
    """The formats that this scene's state can be saved in."""
    return [one for one in file_formats(scene.model.kind) if one.write]


def state_writer(scene: Scene, path: Path) -> str:
    writers = {suffix: one.write for one in state_formats(scene) for suffix in one.suffixes if suffix.startswith(".")}
    if not writers:
        raise InputError(f"{scene.name} has no state to save. Its frames can be dumped with --dir.")
    if not (writer := writers.get(path.suffix.lower())):
        raise InputError(f"The state cannot be saved as {path.name}. End the name in one of {', '.join(writers)}.")
    if not path.parent.is_dir():
        raise InputError(f"{path} cannot be written: there is no folder {path.parent}.")
    return writer


def save_state(scene: Scene, runner: "Runner[Any]", path: Path) -> None:
    write = pkgutil.resolve_name(state_writer(scene, path))
    with replacing(path) as temporary:
        write(temporary, runner)


def command_line(scene: Scene, tier: str, channel: str) -> str:
    """The command that dumps this scene: where it came from, and whatever has been changed since."""
    if scene.origin is None:
        raise InputError("This scene has no file for a command to name. Save it first.")
    original = open_scene(scene.origin.source, scene.origin.settings)
    words = ["simloupe", "dump", str(scene.origin.source), "--dir", "frames", "--math-tier", tier, "--channel", channel]
    for key, value in (dict(scene.origin.settings) | scene.differences_from(original)).items():
        words += ["--set", f"{key}={value if isinstance(value, str) else json.dumps(value, separators=(',', ':'))}"]
    return shlex.join(words)
