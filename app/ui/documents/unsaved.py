"""What was written or drawn and is in no file. A moved camera or a changed number is not worth a question."""

from PySide6.QtCore import QObject

from simloupe.scenes.errors import InputError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.files.scene import Scene
from simloupe.scenes.settings.declared import declared
from simloupe.ui.playback.player import Player


class UnsavedWork(QObject):
    """Knows of it in the scene that is shown, and in those that were left."""

    def __init__(self, player: Player) -> None:
        super().__init__()
        self.left_behind: list[Scene] = []
        self._player = player
        self._edited = False  # spares an untouched scene's file a second reading
        self._kept: list[Scene] = []  # in bookmarks and lessons
        player.editing.connect(self._note_edit)
        player.leaving.connect(self._note_leaving)
        player.opened.connect(self._note_arrival)

    @property
    def in_view(self) -> bool:
        scene, ready = self._player.wanted.scene, self._player.ready
        handiwork = {entry.key for entry in declared(scene.parameters) if entry.is_handiwork}
        if not (self._edited and handiwork) or self._player.wanted.dump is not None:
            return False
        if any(one.model == scene.model and handiwork.isdisjoint(scene.differences_from(one)) for one in self._kept):
            return False
        if scene.origin is None:  # it was pasted
            return True
        try:
            stored = open_scene(scene.origin.source, scene.origin.settings)
        except InputError:
            return True
        stored = ready.preview(stored) if ready else stored
        return stored.model != scene.model or not handiwork.isdisjoint(scene.differences_from(stored))

    def note_kept(self, scene: Scene) -> None:
        """A bookmark or a lesson holds it, and a lesson asks for itself to be saved."""
        if scene not in self._kept:
            self._kept.append(scene)

    def _note_edit(self) -> None:
        self._edited = True

    def _note_leaving(self) -> None:
        if self.in_view:
            self.left_behind.append(self._player.wanted.scene)
        self._edited = False

    def _note_arrival(self) -> None:
        others = [scene for scene in self.left_behind if scene.parameters != self._player.parameters]
        if len(others) < len(self.left_behind):  # back at unsaved work
            self._edited, self.left_behind = True, others
