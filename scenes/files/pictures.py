"""Reading the scene that a PNG or EXR picture carries."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from simloupe.scenes.errors import InputError
from simloupe.scenes.files.formats import FileFormat, Imported
from simloupe.scenes.settings.sources import SCENE_MEGABYTES

PICTURES = FileFormat("Picture with a scene", (".png", ".exr"))
SCENE_KEY, FRAME_KEY = "simloupe:scene", "simloupe:frame"


def _notes(path: Path) -> Mapping[Any, Any]:
    """They come before the pixels, which are never read."""
    if path.suffix.lower() == ".exr":
        import OpenEXR

        return dict(OpenEXR.File(str(path), header_only=True).header())
    from PIL.PngImagePlugin import PngImageFile

    with PngImageFile(path) as picture:
        return picture.info


def carried_scene(path: Path) -> Imported:
    path.open("rb").close()  # so that a file which cannot be read is not called damaged
    try:
        notes = _notes(path)
    except (SyntaxError, RuntimeError, IndexError, OSError, ValueError):
        raise InputError(f"It is damaged, or it is not in the {path.suffix[1:].upper()} format.") from None
    text, frame = str(notes.get(SCENE_KEY, "")), str(notes.get(FRAME_KEY, "0"))
    if not text:
        raise InputError(
            "It carries no scene. Only a picture that Simloupe wrote does, and editors and web sites may take it out."
        )
    if len(text) > SCENE_MEGABYTES << 20 or not frame.isdecimal():
        raise InputError("The scene that it carries is damaged.")
    return Imported(tomllib.loads(text), frame=int(frame))
