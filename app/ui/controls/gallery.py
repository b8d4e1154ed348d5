"""The presets as thumbnails, and whatever else has been opened."""

from html import escape
from importlib.resources import files
from time import monotonic

from PySide6.QtCore import QPoint, QRect, QSignalBlocker, QSize, Qt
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
        shown, listed, presets = scene if dump is None else dump, list(map(_identity, self._sources)), len(catalogue())
        with QSignalBlocker(self):
            if _identity(shown) not in listed:
                if self.count() >= presets + _MOST_OPENED:
                    self.takeItem(presets)
                    del self._sources[presets]
                row = self.count()
                self._add(shown, scene.title if dump is None else f"Replay: {scene.name}")
            elif (row := listed.index(_identity(shown))) >= presets:
                self._sources[row] = shown  # its files may have changed
            self.setCurrentRow(row)


def _identity(source: str | Scene | Dump) -> object:
    if isinstance(source, Scene):
        origin = source.origin and source.origin.source
        return origin if isinstance(origin, str) else (source.name, origin)
    return source if isinstance(source, str) else (source.files, source.against and source.against.files)
