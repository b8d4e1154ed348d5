"""The presets, and whatever else has been opened."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from simloupe.dumps.reader import Dump
from simloupe.scenes.registry import presets
from simloupe.scenes.scene import Scene
from simloupe.ui.player import Player


class SceneList(QListWidget):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self._sources: list[Scene | Dump] = []
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        for scene in presets().values():
            self._add(scene, scene.title)
        self.ensurePolished()
        self.setFixedHeight(self.sizeHintForRow(0) * self.count() + 4)
        self.currentRowChanged.connect(lambda row: player.open(self._sources[row]))
        player.opened.connect(self._follow)
        self._follow()

    def _add(self, source: Scene | Dump, title: str) -> None:
        self._sources.append(source)
        self.addItem(QListWidgetItem(title))

    def _follow(self) -> None:
        scene, dump = self._player.wanted.scene, self._player.wanted.dump
        for row, source in enumerate(self._sources):  # noqa: B007
            same_scene = isinstance(source, Scene) and (source.name, source.title) == (scene.name, scene.title)
            if source is dump or (dump is None and same_scene):
                break
        else:
            row = self.count()
            self._add(scene, scene.title) if dump is None else self._add(dump, f"Replay: {scene.name}")
        self.blockSignals(True)
        self.setCurrentRow(row)
        self.blockSignals(False)
