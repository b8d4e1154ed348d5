"""Small pictures for the gallery. Those of the presets are shipped, and a file's is its last view."""

import contextlib
import hashlib
import os
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from PySide6.QtCore import QObject, QPoint, QRect, QSize, Qt

from simloupe.engine.messages import Request
from simloupe.ui.documents import preferences
from simloupe.ui.playback.player import Player
from simloupe.ui.viewport.drawing import image_of

SIZE = QSize(208, 116)


def of_preset(name: str) -> Path:
    return Path(str(files("simloupe.assets") / "thumbnails" / f"{name}.png"))


def of_file(path: Path) -> Path:
    return preferences.folder() / "thumbnails" / f"{hashlib.sha256(os.fsencode(path)).hexdigest()[:16]}.jpg"


def source_of(wanted: Request) -> str | Path | None:
    """The preset or the file that is open."""
    if wanted.dump is not None:
        return Path(wanted.dump.arguments[0]).resolve()
    source = wanted.scene.origin.source if wanted.scene.origin else None
    return source.resolve() if isinstance(source, Path) else source


class ThumbnailKeeper(QObject):
    """Saves the view of a recent file when it is left."""

    def __init__(self, player: Player, saved: preferences.Preferences) -> None:
        super().__init__()
        self._player, self._preferences, self._first_run = player, saved, 0
        player.leaving.connect(self._leave)

    def _leave(self) -> None:
        self.keep()
        self._first_run = self._player.wanted.run + 1

    def keep(self) -> None:
        picture, path = self._player.picture, source_of(self._player.wanted)
        if not (picture and picture.run >= self._first_run and isinstance(path, Path)):
            return
        filling, smooth = Qt.AspectRatioMode.KeepAspectRatioByExpanding, Qt.TransformationMode.SmoothTransformation
        small = image_of(self._player.ring, next(iter(picture.layers.values()))).scaled(SIZE * 2, filling, smooth)
        middle = QRect(QPoint(), SIZE * 2)
        middle.moveCenter(small.rect().center())
        with contextlib.suppress(OSError):  # the gallery does without
            of_file(path).parent.mkdir(parents=True, exist_ok=True)
            small.copy(middle).save(str(of_file(path)), quality=90)
            _remove_all_but([of_file(Path(name)) for name in self._preferences.recent], of_file(path).parent)


def _remove_all_but(kept: Sequence[Path], folder: Path) -> None:
    for path in set(folder.glob("*.jpg")).difference(kept):
        path.unlink()
