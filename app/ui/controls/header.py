"""The bar above the view: what is running, its channel, its tier, and export."""

from collections.abc import Callable
from html import escape

from PySide6.QtWidgets import QComboBox, QPushButton, QWidget

from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts

_TIERS = {
    "exact": "Correctly rounded and never fused: the same bytes on every back end (T switches)",
    "fast": "The quickest arithmetic that still passes the oracle (T switches)",
}


class Header(QWidget):
    def __init__(self, player: Player, export: Callable[[], None]) -> None:
        super().__init__()
        self._player = player
        self.title, self._description = parts.label(squeezed=True), parts.label(role="muted", squeezed=True)
        self.title.setStyleSheet("font-size: 12pt; font-weight: bold")
        self.channel = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.channel.setToolTip("Which quantity is shown and checked")
        self.channel.textActivated.connect(lambda channel: player.want(channel=channel))
        self.tiers = {tier: self._tier_button(tier) for tier in _TIERS}
        self.export = parts.bar_button("Export…", export)
        words = parts.column(self.title, self._description, spacing=0)
        parts.row(words, self.channel, *self.tiers.values(), self.export, on=self, grows=words, margins=None)
        player.named.connect(self._follow_scene)
        player.discovered.connect(self._follow_scene)
        player.changed.connect(lambda: self.tiers[player.wanted.tier].setChecked(True))
        self._follow_scene()

    def _tier_button(self, tier: str) -> QPushButton:
        exclusive = {"checkable": True, "autoExclusive": True}
        return parts.bar_button(tier.title(), lambda: self._player.want(tier=tier), _TIERS[tier], **exclusive)

    def _follow_scene(self) -> None:
        wanted = self._player.wanted
        self.title.setText(wanted.scene.title)
        description = wanted.scene.description or (f"From {origin.source}" if (origin := wanted.scene.origin) else "")
        if wanted.dump is not None:
            description = f"Replaying a dump ({wanted.dump.tier}) from {wanted.dump.arguments[0]}"
            if other := wanted.dump.against:
                description = (
                    f"A is {wanted.dump.arguments[0]}, and B is {other.files.workload} in {other.arguments[0]}"
                )
        self._description.setText(description)
        self._description.setToolTip(f"<p>{escape(self._description.text())}</p>")  # a narrow window cuts it short
        self.channel.clear()
        self.channel.addItems(wanted.scene.parameters.channels)
        self.channel.setCurrentText(wanted.channel)
        self.tiers[wanted.tier].setChecked(True)
        for widget in (self.channel, *self.tiers.values()):
            widget.setEnabled(wanted.dump is None)
