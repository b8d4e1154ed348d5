"""Following a scene file as the user's own editor saves it."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer

from simloupe.scenes.errors import InputError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.files.scene import Scene
from simloupe.ui.documents.reading import read_aside
from simloupe.ui.playback.player import Player

_QUIET_MS = 150  # an editor may save in several steps


class Reloader(QObject):
    """Only what changed in the file is applied, so the camera stays where it was dragged to."""

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self._on_disk: Scene | None = None
        self._stamps: list[int | None] = []
        self._watcher = QFileSystemWatcher(self)
        self._timer = QTimer(self, singleShot=True, interval=_QUIET_MS)
        self._timer.timeout.connect(self._reload)
        for signal in (self._watcher.fileChanged, self._watcher.directoryChanged):
            signal.connect(lambda _: self._timer.start())
        player.named.connect(self._follow)
        player.discovered.connect(self._watch)
        self._follow()

    def _follow(self) -> None:
        scene = self._player.wanted.scene
        from_file = scene.origin and isinstance(scene.origin.source, Path) and self._player.wanted.dump is None
        self._on_disk = scene if from_file else None
        self._watch()

    def _files(self) -> list[Path]:
        if not (scene := self._on_disk) or not scene.origin:
            return []
        return list(dict.fromkeys([*scene.inputs, *self._player.wanted.scene.inputs]))

    def _watch(self) -> None:
        """The folders too, since many editors save by putting a new file in the old one's place."""
        if watched := self._watcher.files() + self._watcher.directories():
            self._watcher.removePaths(watched)
        files = self._files()
        self._stamps = [path.stat().st_mtime_ns if path.exists() else None for path in files]
        for path in {*files, *(path.parent for path in files)}:
            if path.exists():
                self._watcher.addPath(str(path))

    def _reload(self) -> None:
        before, stamps, player = self._on_disk, self._stamps, self._player
        self._watch()
        if not (before and before.origin) or stamps == self._stamps:
            return
        source = before.origin.source
        try:
            after = read_aside(Path(source).name, partial(open_scene, source, before.origin.settings))
            if after.model != before.model:
                player.open(after.with_reference(before.reference if after.model.takes_a_reference else None))
                return
            after = player.ready.preview(after) if player.ready else after
            revised = player.wanted.scene.with_settings(after.differences_from(before))
        except InputError as error:
            player.noticed.emit(f"{error} The last good scene is still shown.")
            return
        self._on_disk = after
        player.set_parameters(revised.parameters)
        if stamps[1:] != self._stamps[1:]:  # another of its files changed, though no setting did
            if reference := (scene := player.wanted.scene).reference:
                player.rename(scene.with_reference(replace(reference, edition=reference.edition + 1)))
                self._on_disk = after
            player.restart()
        player.told.emit(" ".join([f"Reloaded {Path(source).name}.", *after.notes]))
        self._watch()
