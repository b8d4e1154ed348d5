"""The bar above the view: what is running, its channel, its tier, and export."""

from collections.abc import Callable
from html import escape

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QPushButton, QWidget

from simloupe.engine.messages import Picture
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts

_TIERS = {"exact": "The same bytes on every back end.", "fast": "The quickest arithmetic that still passes the oracle."}


class Header(QWidget):
    def __init__(self, player: Player, export: Callable[[], None]) -> None:
        super().__init__()
        self._player = player
        self.title = parts.label(role="title", squeezed=True)
        self._description = parts.label(role="muted", squeezed=True)
        self.channel = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.channel.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # so that the mouse leaves the keys to the view
        self.channel.setToolTip("Which quantity is shown and checked")
        self.channel.textActivated.connect(lambda channel: player.want(channel=channel))
        self.tiers = {tier: self._tier_button(tier) for tier in _TIERS}
        self.export = parts.bar_button("Export…", export)
        words = parts.column(self.title, self._description, spacing=0)
        parts.row(words, self.channel, *self.tiers.values(), self.export, on=self, grows=words, margins=None)
        player.named.connect(self._follow_scene)
        player.discovered.connect(self._follow_scene)
        player.changed.connect(lambda: self.tiers[player.wanted.tier].setChecked(True))
        player.opened.connect(self._name_tiers)
        player.shown.connect(self._name_tiers)
        self._name_tiers()
        self._follow_scene()

    def _tier_button(self, tier: str) -> QPushButton:
        button = parts.bar_button("", lambda: self._player.want(tier=tier), checkable=True, autoExclusive=True)
        button.setStyleSheet("padding: 1px 10px")
        return button

    def _name_tiers(self, picture: Picture | None = None) -> None:
        """Each with its number type, once a picture of this scene has told it."""
        if picture and not (picture.arithmetic and picture.run == self._player.wanted.run):
            return
        for tier, button in self.tiers.items():
            told = picture.arithmetic[tier] if picture and picture.arithmetic else None
            button.setText(f"{tier.title()}\n{told.numbers if told else '–'}")
            button.setToolTip(f"<p>{escape(told.words) if told else _TIERS[tier]} T switches.</p>")

    def _follow_scene(self) -> None:
        wanted = self._player.wanted
        self.title.setText(wanted.scene.title)
        description = wanted.scene.description or (f"From {origin.source}" if (origin := wanted.scene.origin) else "")
        if wanted.dump is not None:
            description = f"Replaying a dump ({wanted.dump.tier}) from {wanted.dump.arguments[0]}"
            if other := wanted.dump.against:
                named = f" ({other.files.workload})" * (other.files.workload != wanted.dump.files.workload)
                description = f"A is from {wanted.dump.arguments[0]}, and B from {other.arguments[0]}{named}"
        self._description.setText(description)
        self._description.setToolTip(f"<p>{escape(self._description.text())}</p>")  # a narrow window cuts it short
        self.channel.clear()
        self.channel.addItems(wanted.scene.parameters.channels)
        self.channel.setCurrentText(wanted.channel)
        self.tiers[wanted.tier].setChecked(True)
        for widget in (self.channel, *self.tiers.values()):
            widget.setEnabled(wanted.dump is None)
