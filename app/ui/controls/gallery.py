"""The presets as thumbnails, and whatever else has been opened."""

from html import escape
from importlib.resources import files
from time import monotonic

from PySide6.QtCore import QPoint, QRect, QSize, Qt
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from simloupe.dumps.reader import Dump
from simloupe.engine.messages import Picture
from simloupe.scenes.files.registry import catalogue, preset
from simloupe.scenes.files.scene import Scene
from simloupe.ui.playback.player import Player
from simloupe.ui.viewport.drawing import image_of

_THUMBNAIL = QSize(104, 58)
_MOST_OPENED = 12
_SECONDS_BETWEEN_THUMBNAILS = 2.0


def _thumbnail(name: str) -> QIcon:
    assets = files("simloupe.assets")
    picture = assets / "thumbnails" / f"{name}.png"
    return _icon(QIcon(str(picture if picture.is_file() else assets / "icon.svg")).pixmap(_THUMBNAIL * 2))


def _icon(pixmap: QPixmap) -> QIcon:
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)  # or Qt tints it
    return icon


class Gallery(QListWidget):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self._opened_in_run, self._next_thumbnail = 0, 0.0
        self._sources: list[str | Scene | Dump] = []  # a preset is kept by its name
        self.setViewMode(QListWidget.ViewMode.IconMode)
        self.setMovement(QListWidget.Movement.Static)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setIconSize(_THUMBNAIL)
        self.setGridSize(_THUMBNAIL + QSize(12, 28))
        self.setMinimumWidth(252)
        for name, heading in catalogue().items():
            self._add(name, heading.title, name, heading.description)
        self.currentRowChanged.connect(self._open)
        player.shown.connect(self._draw_thumbnail)
        player.named.connect(self._follow)
        self._follow()

    def _open(self, row: int) -> None:
        self._player.open(preset(source) if isinstance(source := self._sources[row], str) else source)

    def _add(self, source: str | Scene | Dump, title: str, thumbnail: str = "", tip: str = "") -> None:
        item = QListWidgetItem(_thumbnail(thumbnail), title)
        item.setToolTip(f"<b>{escape(title)}</b><br>{escape(tip)}")
        item.setSizeHint(self.gridSize() - QSize(2, 2))
        self._sources.append(source)
        self.addItem(item)

    def _draw_thumbnail(self, picture: Picture) -> None:
        """A file has no thumbnail of its own."""
        is_a_file = self.currentRow() >= len(catalogue())
        if is_a_file and picture.run >= self._opened_in_run and monotonic() >= self._next_thumbnail:
            self._next_thumbnail = monotonic() + _SECONDS_BETWEEN_THUMBNAILS
            image = image_of(self._player.ring, next(iter(picture.layers.values())))
            filling, smooth = Qt.AspectRatioMode.KeepAspectRatioByExpanding, Qt.TransformationMode.SmoothTransformation
            small = image.scaled(_THUMBNAIL * 2, filling, smooth)
            middle = QRect(QPoint(), _THUMBNAIL * 2)
            middle.moveCenter(small.rect().center())
            self.currentItem().setIcon(_icon(QPixmap.fromImage(small.copy(middle))))

    def _follow(self) -> None:
        self._opened_in_run, self._next_thumbnail = self._player.wanted.run, 0.0
        scene, dump = self._player.wanted.scene, self._player.wanted.dump
        self.blockSignals(True)
        found = (row for row, source in enumerate(self._sources) if _same(source, scene if dump is None else dump))
        if (row := next(found, None)) is None:
            if self.count() >= len(catalogue()) + _MOST_OPENED:
                self.takeItem(len(catalogue()))
                del self._sources[len(catalogue())]
            row = self.count()
            self._add(scene, scene.title) if dump is None else self._add(dump, f"Replay: {scene.name}")
        elif row >= len(catalogue()):
            self._sources[row] = scene if dump is None else dump  # its files may have changed
        self.setCurrentRow(row)
        self.blockSignals(False)


def _same(listed: str | Scene | Dump, shown: Scene | Dump) -> bool:
    if isinstance(listed, str):
        return isinstance(shown, Scene) and shown.origin is not None and shown.origin.source == listed
    if isinstance(listed, Dump) or isinstance(shown, Dump):
        return isinstance(listed, Dump) and isinstance(shown, Dump) and listed.files == shown.files
    return (listed.name, listed.origin and listed.origin.source) == (shown.name, shown.origin and shown.origin.source)
