"""PNG files, which carry their scene."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, PngImagePlugin

from simloupe.dumps.outputs import MARK
from simloupe.export.job import Cancelled
from simloupe.scenes.files.replacing import replacing
from simloupe.scenes.files.saving import picture_notes
from simloupe.scenes.files.scene import Scene

Picture = NDArray[np.uint8]


def write_png(path: Path, picture: Picture, scene: Scene, index: int, size: tuple[int, int] | None = None) -> None:
    """`size` is that of the scene's own picture, if there is more round it."""
    (text := PngImagePlugin.PngInfo()).add_text("Software", MARK)
    for key, note in picture_notes(scene, index, size or (picture.shape[1], len(picture)), path.parent).items():
        text.add_itxt(key, note)
    with replacing(path) as temporary:
        Image.fromarray(picture[..., :3]).save(temporary, "PNG", pnginfo=text)


def is_single(png: Path) -> bool:
    return png.suffix.lower() == ".png"


def still_path(folder: Path, name: str, index: int) -> Path:
    return folder / f"{name}-f{index:04d}.png"


class Stills:
    """PNG files: one of the last frame, or a folder with one of each. Each carries its scene."""

    def __init__(self, path: Path, scene: Scene) -> None:
        self.path, self._scene = path, scene
        self._single = is_single(path)
        (path.parent if self._single else path).mkdir(parents=True, exist_ok=True)
        self._last: tuple[int, Picture] | None = None

    def add(self, index: int, picture: Picture) -> None:
        if self._single:
            self._last = index, picture
        else:
            write_png(still_path(self.path, self._scene.name, index), picture, self._scene, index)

    def finish(self, cancelled: Cancelled) -> None:
        if self._last is not None:
            index, picture = self._last
            write_png(self.path, picture, self._scene, index)

    def close(self) -> None:
        self._last = None
