"""The bar above the view: what is running, its channel, its tier, and export."""

from html import escape

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QPushButton, QSizePolicy, QVBoxLayout, QWidget

from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import theme

_TIERS = {
    "exact": "Correctly rounded and never fused: the same bytes on every back end (T switches)",
    "fast": "The quickest arithmetic that still passes the oracle (T switches)",
}


class Header(QWidget):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self.title, self._description = theme.label(), theme.label(role="muted")
        self.title.setStyleSheet("font-size: 12pt; font-weight: bold")
        words, row = QVBoxLayout(), QHBoxLayout(self)
        words.setSpacing(0)
        for line in (self.title, self._description):
            line.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
            words.addWidget(line)
        row.addLayout(words, 1)
        self.channel = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.channel.setToolTip("Which quantity is shown and checked")
        self.channel.textActivated.connect(lambda channel: player.want(channel=channel))
        row.addWidget(self.channel)
        self.tiers = {tier: QPushButton(tier.title()) for tier in _TIERS}
        for tier, button in self.tiers.items():
            button.setCheckable(True)
            button.setAutoExclusive(True)
            button.setToolTip(_TIERS[tier])
            button.clicked.connect(lambda _, tier=tier: player.want(tier=tier))
        self.export = QPushButton("Export…")
        for button in (*self.tiers.values(), self.export):
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            row.addWidget(button)
        player.opened.connect(self._follow_scene)
        player.renamed.connect(self._follow_scene)
        player.changed.connect(lambda: self.tiers[player.wanted.tier].setChecked(True))
        self._follow_scene()

    def _follow_scene(self) -> None:
        wanted = self._player.wanted
        self.title.setText(wanted.scene.title)
        description = wanted.scene.description or (f"From {origin.source}" if (origin := wanted.scene.origin) else "")
        if wanted.dump is not None:
            description = f"Replaying a dump ({wanted.dump.tier}) from {wanted.dump.files.directory}"
        self._description.setText(description)
        self._description.setToolTip(f"<p>{escape(self._description.text())}</p>")  # a narrow window cuts it short
        self.channel.clear()
        self.channel.addItems(wanted.scene.parameters.channels)
        self.channel.setCurrentText(wanted.channel)
        self.tiers[wanted.tier].setChecked(True)
        for widget in (self.channel, *self.tiers.values()):
            widget.setEnabled(wanted.dump is None)
