"""The user's own bookmarks. Each is a file in the configuration folder, and a lesson of one step."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import quote, unquote

from PySide6.QtCore import QObject, QUrl
from PySide6.QtGui import QAction, QDesktopServices
from PySide6.QtWidgets import QMenu, QWidget

from simloupe.lessons.bookmark import Bookmark, Lesson, Moment
from simloupe.lessons.reading import is_lesson, read_lesson
from simloupe.lessons.writing import save_lesson
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.settings.parameters import PacedParameters
from simloupe.ui.dialogs import questions
from simloupe.ui.documents import preferences
from simloupe.ui.documents.reading import read_aside
from simloupe.ui.lessons.moments import Moments
from simloupe.ui.lessons.naming import ask_title_and_note
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts

_LONGEST_FILE_NAME = 200
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.IGNORECASE)  # Windows gives no file such a name


def bookmark_files() -> dict[str, Path]:
    """By name."""
    return {unquote(path.stem): path for path in sorted((preferences.folder() / "bookmarks").glob("*.toml"))}


def new_file(name: str) -> Path:
    stem = quote(name.strip(), safe=" ")
    if not 0 < len(stem) <= _LONGEST_FILE_NAME:
        raise InputError("A bookmark needs a short name.")
    for known in bookmark_files():
        if known.casefold() == name.strip().casefold():  # on Windows and macOS, the two would be one file
            raise InputError(f"There is already a bookmark called {known}. Choose another name.")
    if _DEVICES.match(stem):
        stem = f"%{ord(stem[0]):X}{stem[1:]}"
    (folder := preferences.folder() / "bookmarks").mkdir(parents=True, exist_ok=True)
    return folder / f"{stem}.toml"


def read_bookmarks(path: Path) -> tuple[Bookmark, ...]:
    """A scene file is a bookmark too: of the end of its zoom, or else of its whole run."""
    if is_lesson(path):
        return read_lesson(path).steps
    scene = open_scene(path)
    play_from = None if isinstance(scene.parameters, PacedParameters) else 0
    return (Bookmark(scene.title, Moment(scene, scene.parameters.frames - 1), play_from=play_from),)


class Bookmarks(QObject):
    """What the Bookmarks menu does. Its methods raise `InputError` or `OSError`, for the window to show."""

    def __init__(self, player: Player, moments: Moments, window: QWidget, attempt: Callable[..., object]) -> None:
        super().__init__()
        self._player, self._moments, self._window, self._attempt = player, moments, window, attempt
        self._listed: list[QAction] = []

    def add(self, name: str, note: str = "") -> None:
        moment = self._moments.keep()
        save_lesson(Lesson(name.strip(), steps=(Bookmark(name.strip(), moment, note),)), new_file(name))
        self._moments.note_kept(moment)
        self._player.told.emit(f"Bookmarked frame {moment.frame}. {self._moments.caveat}".strip())

    def ask_and_add(self) -> None:
        moment = self._moments.keep()
        suggested = f"{self._player.wanted.scene.title}, frame {moment.frame}"
        ask_title_and_note(self._window, "Add bookmark", suggested, self.add)

    def visit(self, path: Path) -> None:
        if not (steps := read_aside(path.name, partial(read_bookmarks, path))):
            raise InputError(f"{path} is a lesson with no steps.")
        self._moments.show(steps[0])
        if steps[0].note:
            self._player.told.emit(steps[0].note)

    def as_steps(self) -> list[Bookmark]:
        """From the oldest to the newest."""
        if not (paths := sorted(bookmark_files().values(), key=lambda path: path.stat().st_mtime_ns)):
            raise InputError("There are no bookmarks yet. Ctrl+D adds one.")
        return read_aside("the bookmarks", lambda: [step for path in paths for step in read_bookmarks(path)])

    def list_in(self, menu: QMenu) -> None:
        """At its end, afresh whenever it opens."""
        menu.aboutToShow.connect(partial(self._list, menu))

    def _list(self, menu: QMenu) -> None:
        for action in self._listed:
            menu.removeAction(action)
            action.deleteLater()
        self._listed = [
            menu.addAction(parts.menu_text(questions.abridged(name)), partial(self._attempt, self.visit, path))
            for name, path in bookmark_files().items()
        ]

    def show_folder(self) -> None:
        (place := preferences.folder() / "bookmarks").mkdir(parents=True, exist_ok=True)
        QDesktopServices.openUrl(QUrl.fromLocalFile(place))
