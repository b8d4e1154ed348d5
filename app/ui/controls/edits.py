"""Applying what a control was set to."""

from typing import Any

from PySide6.QtCore import QObject

from simloupe.scenes.errors import InputError
from simloupe.scenes.settings.parameters import Parameters
from simloupe.ui.documents.reading import changed_aside
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts


class Edits(QObject):
    """Changes one parameter at a time, or says in `error` why it cannot."""

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player, self._in_a_stroke = player, False
        self.error = parts.label(role="error", wrap=True)
        self.error.hide()
        player.leaving.connect(self.end_stroke)

    def apply(self, key: str, value: Any, by_gesture: bool = False) -> bool:
        if parameters := self._with(key, value):
            self.end_stroke()
            self._player.set_parameters(parameters, by_gesture=by_gesture)
        return parameters is not None

    def slide(self, key: str, value: Any) -> None:
        """A stroke is one step of undo, however long it rests. It is no gesture, which could retune this very key."""
        if (parameters := self._with(key, value)) is None or parameters == self._player.parameters:
            return
        if self._in_a_stroke:
            self._player.show_parameters(parameters, None)
        else:
            self._in_a_stroke = True
            self._player.set_parameters(parameters)

    def end_stroke(self) -> None:
        self._in_a_stroke = False

    def refuse(self, error: InputError) -> None:
        self.error.setText(str(error))
        self.error.show()

    def _with(self, key: str, value: Any) -> Parameters | None:
        try:
            scene = changed_aside(self._player.wanted.scene, {key: value})
        except InputError as error:
            self.refuse(error)
            return None
        self.error.hide()
        return scene.parameters
