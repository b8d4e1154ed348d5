"""Opening the gallery in place of the window's body, and coming back."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget

from simloupe.scenes.files.registry import preset
from simloupe.ui.documents.preferences import Preferences
from simloupe.ui.gallery.page import GalleryPage
from simloupe.ui.gallery.sections import sections
from simloupe.ui.gallery.thumbnails import ThumbnailKeeper, source_of
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts


class Gallery(QStackedWidget):
    """Shows the window's body, or the gallery's page, which is made when it is first asked for."""

    file_chosen = Signal(Path)
    browse_asked = Signal()
    left = Signal()

    def __init__(self, player: Player, preferences: Preferences) -> None:
        super().__init__()
        self._player, self._preferences, self._was_playing = player, preferences, False
        self.page: GalleryPage | None = None
        self.thumbnails = ThumbnailKeeper(player, preferences)
        self.button = parts.bar_button("Gallery", self.enter, "Scenes, lessons and your own files (Ctrl+G)")
        self.button.setProperty("role", "primary")
        if isinstance(first := source_of(player.wanted), Path):
            preferences.note_recent(first)  # it was named on the command line
        player.leaving.connect(self._show_body)

    @property
    def is_open(self) -> bool:
        return self.currentWidget() is self.page

    def enter_or_leave(self) -> None:
        self.leave() if self.is_open else self.enter()

    def enter(self) -> None:
        """The run waits meanwhile."""
        if self.page is None:
            self.page = GalleryPage()
            self.page.chosen.connect(self._open)
            self.page.dismissed.connect(self.leave)
            self.page.browse_asked.connect(self.browse_asked)
            self.addWidget(self.page)
        self._was_playing = self._player.playing
        if self._was_playing:
            self._player.set_playing(False)
        self.thumbnails.keep()
        self.setCurrentWidget(self.page)
        self.page.fill(sections(self._preferences.recent), source_of(self._player.wanted))

    def leave(self) -> None:
        if self.is_open and self._was_playing:
            self._player.set_playing(True)
        self._show_body()

    def _show_body(self) -> None:
        if self.is_open:
            self.setCurrentIndex(0)
            self.left.emit()

    def _open(self, source: str | Path) -> None:
        if isinstance(source, Path):
            self.leave()
            self.file_chosen.emit(source)
        else:
            self._player.open(preset(source))
