"""Writing scenes, and the state of a simulation in other programs' formats."""

import json
import pkgutil
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tomli_w

from simloupe.scenes.errors import InputError
from simloupe.scenes.files.formats import FileFormat, Saved
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.files.pictures import FRAME_KEY, SCENE_KEY
from simloupe.scenes.files.registry import file_formats, models
from simloupe.scenes.files.replacing import check_folder, replacing
from simloupe.scenes.files.scene import Scene
from simloupe.scenes.settings.declared import declared
from simloupe.scenes.shell import command_text
from simloupe.scenes.viewing.navigation import FreeViewParameters

if TYPE_CHECKING:
    from simloupe.scenes.core.runner import Runner


def scene_text(scene: Scene, folder: Path | None = None) -> str:
    """Files within `folder` are named from there, so that the folder can be moved or sent to someone."""
    if not models(scene.model.kind):
        raise InputError(f"{scene.name} is only frames, with no scene that would make them.")
    recipe = {"title": scene.title, "description": scene.description} | scene.recipe()
    for key in scene.parameters.attached():
        if folder and (path := Path(recipe[key])).is_relative_to(folder):
            recipe[key] = path.relative_to(folder).as_posix()
    return tomli_w.dumps({key: value for key, value in recipe.items() if value is not None}, multiline_strings=True)


def picture_notes(scene: Scene, frame: int, size: tuple[int, int], folder: Path) -> dict[str, str]:
    """What a picture of a frame carries, so that it opens as its scene. A scene that needs the user's Python cannot."""
    if scene.model not in models(scene.model.kind) or scene.model.when_named:
        return {}
    if isinstance(scene.parameters, FreeViewParameters):
        scene = scene.with_parameters(scene.parameters.model_copy(update={"width": size[0], "height": size[1]}))
    return {SCENE_KEY: scene_text(scene, folder.resolve()), FRAME_KEY: str(frame)}


def inputs_beside_scene(scene: Scene) -> list[Path]:
    """What a saved scene must not replace: any of its inputs but its own scene file."""
    own = scene.file and scene.file.suffix.lower() == ".toml"
    return scene.parameters.input_files() if own else scene.inputs


def save_scene(scene: Scene, path: Path) -> None:
    if _can_update(path):
        raise InputError(f"{path} is a location, which a scene would destroy. Choose another name, or save a location.")
    with replacing(path) as temporary:
        temporary.write_text(scene_text(scene, path.parent.resolve()), "utf-8")


def state_formats(scene: Scene) -> list[FileFormat]:
    """The formats that this scene's state can be saved in."""
    return [one for one in file_formats(scene.model.kind) if one.write and one.model in (None, scene.model.name)]


def state_format(scene: Scene, path: Path) -> FileFormat:
    writers = {suffix: one for one in state_formats(scene) for suffix in one.suffixes if suffix.startswith(".")}
    if not writers:
        raise InputError(f"{scene.name} has no state to save. Its frames can be dumped with --dir.")
    ending = max((suffix for suffix in writers if f".{path.name.lower()}".endswith(suffix)), key=len, default="")
    if not (path.suffix and (writer := writers.get(ending))):
        raise InputError(f"The state cannot be saved as {path.name}. End the name in one of {', '.join(writers)}.")
    check_folder(path)
    return writer


def _can_update(path: Path) -> bool:
    formats = (one for one in file_formats() if path.suffix.lower() in one.suffixes)
    return any(one.updates and pkgutil.resolve_name(one.updates)(path) for one in formats)


def inputs_beside_state(scene: Scene, path: Path) -> list[Path]:
    """What a state saved as `path` must not replace. A location may be saved over itself, as it keeps what it holds."""
    return scene.parameters.input_files() if _can_update(path) else scene.inputs


def save_state(scene: Scene, runner: "Runner[Any]", path: Path) -> Saved:
    write = pkgutil.resolve_name(str(state_format(scene, path).write))
    with replacing(path) as temporary:
        if _can_update(path):
            shutil.copy(path, temporary)
        return write(temporary, runner) or Saved()


def command_line(scene: Scene, tier: str, channel: str) -> str:
    """The command that dumps this scene: where it came from, and whatever has been changed since."""
    if scene.origin is None:
        raise InputError("This scene has no file for a command to name. Save it first.")
    original = open_scene(scene.origin.source, scene.origin.settings)
    words = ["simloupe", "dump", str(scene.origin.source), "--dir", "frames", "--math-tier", tier, "--channel", channel]
    settable = {entry.key for entry in declared(scene.parameters)}
    changes = {key: value for key, value in scene.differences_from(original).items() if key in settable}
    for key, value in (dict(scene.origin.settings) | changes).items():
        words += ["--set", f"{key}={value if isinstance(value, str) else json.dumps(value, separators=(',', ':'))}"]
    return command_text([*words, *(scene.reference.options() if scene.reference else ())])
