"""The picture with its margins, which hold all that would otherwise cover it."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from simloupe.scenes.viewing.navigation import FreeViewParameters
from simloupe.scenes.viewing.tools import tools_of
from simloupe.ui.playback.player import Player
from simloupe.ui.viewport.legend import Legend
from simloupe.ui.viewport.overlay import TimingOverlay
from simloupe.ui.viewport.view import View
from simloupe.ui.widgets import parts

_MARGIN_COLOUR = "#080a0f"
_ANY_HEIGHT = (1 << 24) - 1


class _Views(QWidget):
    """The view, and another for B while two runs lie side by side."""

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player, self.both = player, (View(player), View(player, side=1))
        row = parts.row(*self.both, on=self, spacing=2)
        for view in self.both:
            row.setStretchFactor(view, 1)
        player.changed.connect(self._arrange)
        self.both[1].clicked.connect(self._point_to_a)
        self._arrange()

    def _point_to_a(self) -> None:
        if tools_of(self._player.parameters):
            self._player.told.emit("Tools work on A, the picture on the left.")

    def _arrange(self) -> None:
        """A scene that fills its view would lose its sides in a tall one."""
        beside = self._player.wanted.compare == "beside"
        kept_wide = beside and isinstance(self._player.parameters, FreeViewParameters)
        self.both[1].setVisible(beside)
        for view in self.both:
            view.setMaximumHeight(max(self.width() * 3 // 8, view.minimumHeight()) if kept_wide else _ANY_HEIGHT)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()


class ViewFrame(QWidget):
    """The strip stays even when it is empty: a view that changed size with its legend would make its frame again."""

    def __init__(self, player: Player) -> None:
        super().__init__()
        self.views = _Views(player)
        self.view, self.second_view = self.views.both
        self.overlay, self.legend = TimingOverlay(player, self), Legend(player)
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.setStyleSheet(f"ViewFrame {{ background: {_MARGIN_COLOUR} }}")
        pictures = parts.row(self.overlay.table, self.views, grows=self.views, spacing=0)
        strip = parts.row(self.overlay, self.legend, grows=self.legend, margins=(0, 0, 4, 0), spacing=0)
        parts.column(pictures, strip, on=self, grows=pictures, spacing=0)
