"""The picture with its margins, which hold all that would otherwise cover it."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from simloupe.ui.playback.player import Player
from simloupe.ui.viewport.legend import Legend
from simloupe.ui.viewport.overlay import TimingOverlay
from simloupe.ui.viewport.view import View
from simloupe.ui.widgets import parts

_MARGIN_COLOUR = "#080a0f"


class ViewFrame(QWidget):
    """The strip stays even when it is empty: a view that changed size with its legend would make its frame again."""

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self.view, self.second_view = View(player), View(player, side=1)
        self.overlay, self.legend = TimingOverlay(player, self), Legend(player)
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.setStyleSheet(f"ViewFrame {{ background: {_MARGIN_COLOUR} }}")
        pictures = parts.row(self.overlay.table, self.view, self.second_view, spacing=2)
        for view in (self.view, self.second_view):
            pictures.setStretchFactor(view, 1)
        strip = parts.row(self.overlay, self.legend, grows=self.legend, margins=(0, 0, 4, 0), spacing=0)
        parts.column(pictures, strip, on=self, grows=pictures, spacing=0)
        player.changed.connect(self._follow_comparison)
        self._follow_comparison()

    def _follow_comparison(self) -> None:
        self.second_view.setVisible(self._player.wanted.compare == "beside")
