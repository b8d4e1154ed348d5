"""Opening, saving, copying and pasting scenes."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QApplication, QFileDialog, QWidget

from simloupe.dumps.opening import holds_frames, names_in, open_frames
from simloupe.dumps.outputs import check_outputs
from simloupe.dumps.reader import Dump
from simloupe.lessons.bookmark import Lesson
from simloupe.lessons.reading import is_lesson, read_lesson
from simloupe.scenes.errors import InputError, MissingSettingError
from simloupe.scenes.files import saving
from simloupe.scenes.files.formats import FileFormat
from simloupe.scenes.files.opening import open_scene, recognised_format
from simloupe.scenes.files.pictures import PICTURES
from simloupe.scenes.files.registry import file_formats
from simloupe.scenes.files.scene import Origin, Scene
from simloupe.scenes.settings.parameters import PacedParameters
from simloupe.scenes.settings.parsing import parse_size
from simloupe.scenes.settings.sources import SCENE_MEGABYTES
from simloupe.scenes.viewing.navigation import Gesture, NavigableParameters
from simloupe.ui.dialogs import questions
from simloupe.ui.documents.asking import ask_where, name_filter
from simloupe.ui.documents.reading import read_aside
from simloupe.ui.playback.player import Player

_SCENES = FileFormat("Simloupe scene", (".toml",))
_SCENES_AND_LESSONS = FileFormat("Simloupe scene or lesson", (".toml",))


def _replayed(path: Path, name: str | None, settings: dict[str, str]) -> Dump:
    return open_frames(path, name, parse_size(settings["size"]) if settings else None)


class DocumentActions(QObject):
    """What the File and Edit menus do. Its methods raise `InputError` or `OSError`, for the window to show."""

    used = Signal(Path)  # a file or folder was opened or saved
    lesson_read = Signal(Lesson, Path)

    def __init__(self, player: Player, window: QWidget) -> None:
        super().__init__()
        self._player, self._window = player, window

    def as_shown(self) -> Scene:
        """The scene, set to end at the view that is on the screen."""
        wanted = self._player.wanted
        parameters = wanted.scene.parameters
        midway = isinstance(parameters, PacedParameters) and wanted.index != parameters.frames - 1
        if midway and isinstance(parameters, NavigableParameters):
            parameters, _ = parameters.navigated(Gesture(), wanted.index)
        return wanted.scene.with_parameters(parameters)

    def open(self, path: Path) -> None:
        """Frames are replayed, and any other file but a lesson is opened as a scene."""
        if is_lesson(path):
            self.lesson_read.emit(read_aside(path.name, partial(read_lesson, path)), path)
        elif not holds_frames(path):
            self._open_asking(path, partial(open_scene, path))
        elif path.is_file() and (other := recognised_format(path)):
            if way := self._pick(path.name, "Open it as:", ["Frames to replay", other.name]):
                self._open_asking(
                    path, partial(open_scene, path) if way == other.name else partial(_replayed, path, None)
                )
        elif name := self._pick("Replay", "Which frames?", names_in(path)):
            self._open_asking(path, partial(_replayed, path, name))
        self.used.emit(path)

    def choose_scene(self) -> None:
        formats = (_SCENES_AND_LESSONS, PICTURES, *(one for one in file_formats() if one.read))
        filters = ["All files (*)", *map(name_filter, formats)]
        if chosen := QFileDialog.getOpenFileName(self._window, "Open", filter=";;".join(filters))[0]:
            self.open(Path(chosen))

    def choose_dump(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self._window, "Replay a dump"):
            self.open(Path(chosen))

    def save(self, path: Path) -> None:
        scene = self._player.wanted.scene
        check_outputs([path], saving.inputs_beside_scene(scene))
        if is_lesson(path):
            raise InputError(f"{path} is a lesson, which a scene would destroy. Choose another name.")
        if scene.title == scene.name or not scene.file:
            scene = replace(scene, title=path.stem)  # or every copy of a preset would have the preset's title
        saving.save_scene(scene, path)
        if self._player.wanted.dump is None:
            self._player.rename(replace(scene, name=path.stem, origin=Origin(path.resolve(), {}), notes=()))
        self._player.told.emit(f"Saved {path}.")
        self.used.emit(path)

    def choose_where_to_save(self) -> bool:
        if path := self.ask_where("Save scene", [_SCENES]):
            self.save(path)
        return path is not None

    def choose_where_to_save_state(self) -> None:
        wanted = self._player.wanted
        if not (formats := saving.state_formats(wanted.scene)) or wanted.dump is not None:
            raise InputError(f"{wanted.scene.title} has no state to save in another format. Save or export it instead.")
        self._player.set_playing(False)
        if path := self.ask_where("Save state", formats):
            self._player.do_once(path)

    def choose_where_to_save_table(self, what: str, save: Callable[[Path], None]) -> None:
        if path := self.ask_where(f"Save {what}", [FileFormat("CSV", (".csv",))], f"-{what}"):
            save(path)

    def copy(self) -> None:
        QApplication.clipboard().setText(saving.scene_text(self.as_shown()))
        self._player.told.emit("Copied the scene, as the text of a scene file.")

    def copy_command(self) -> None:
        wanted = self._player.wanted
        command = saving.command_line(wanted.scene, wanted.tier, wanted.channel)
        QApplication.clipboard().setText(command)
        self._player.told.emit(f"Copied: {command:.300}")

    def paste(self) -> None:
        """A scene, or the text of a file that the current kind of simulation saves, such as a location."""
        text, problems = QApplication.clipboard().text(), list[str]()
        if not text.strip() or len(text) > SCENE_MEGABYTES << 20:
            raise InputError("There is no scene on the clipboard. Copy one, or the text of a location file.")
        with tempfile.TemporaryDirectory() as folder:
            for one in (_SCENES, *saving.state_formats(self._player.wanted.scene)):
                path = Path(folder, "pasted").with_suffix(one.suffixes[0])
                path.write_text(text, "utf-8")
                try:
                    scene = open_scene(path)
                except InputError as error:
                    problems.append(f"As {one.name}{str(error).removeprefix(str(path))}")
                    continue
                if any(getattr(scene.parameters, key) == str(path.resolve()) for key in scene.parameters.attached()):
                    raise InputError(f"{one.name} cannot be pasted. Save it as a file, and open that.")
                self._go_to(replace(scene, origin=None))
                return
        raise InputError(f"The clipboard holds no scene. {' '.join(problems)}")

    def _pick(self, title: str, question: str, choices: list[str]) -> str | None:
        return choices[0] if len(choices) == 1 else questions.ask_choice(self._window, title, question, choices)

    def _open_asking(self, path: Path, read: Callable[[dict[str, str]], Scene | Dump]) -> None:
        """A file that is ambiguous by itself asks for the setting that it needs."""
        try:
            self._player.open(read_aside(path.name, partial(read, {})))
        except MissingSettingError as error:
            if (answer := questions.ask_text(self._window, path.name, error.question)) is None:
                raise
            self._player.open(read_aside(path.name, partial(read, {error.key: answer})))

    def _go_to(self, scene: Scene) -> None:
        """Within a model it is an edit, and so can be undone."""
        player, parameters = self._player, scene.parameters
        if scene.model != player.wanted.scene.model or player.wanted.dump is not None:
            player.open(scene)
            return
        player.playing &= not isinstance(parameters, PacedParameters)
        player.set_parameters(parameters, parameters.frames - 1 if isinstance(parameters, PacedParameters) else None)
        if scene.notes:
            player.told.emit(" ".join(scene.notes))

    def ask_where(self, title: str, formats: list[FileFormat], ending: str = "") -> Path | None:
        return ask_where(self._window, self._player.wanted.scene, title, formats, ending)
