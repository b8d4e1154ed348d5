"""What each tier does in the scene that is shown."""

from PySide6.QtWidgets import QWidget

from simloupe.engine.messages import Picture
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts


class TierPanel(QWidget):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self.lines = {tier: (parts.label(), parts.label(role="muted", wrap=True)) for tier in ("exact", "fast")}
        labels = (label for pair in self.lines.values() for label in pair)
        parts.column("The tiers in this frame", *labels, on=self, spacing=2)
        player.opened.connect(self.hide)
        player.shown.connect(self._take)
        self.hide()

    def _take(self, picture: Picture) -> None:
        if picture.arithmetic and picture.run == self._player.wanted.run:
            for tier, (name, words) in self.lines.items():
                name.setText(f"{tier.title()}, in {picture.arithmetic[tier].numbers}")
                words.setText(picture.arithmetic[tier].words)
            self.show()
