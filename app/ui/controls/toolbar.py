"""A scene's own tools, and the clicks and answers that they need."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QInputDialog, QLabel, QPushButton, QWidget

from simloupe.scenes.viewing.marks import Label, Lines, Place
from simloupe.scenes.viewing.tools import Tool, ToolUse, tools_of
from simloupe.ui.playback.player import Player
from simloupe.ui.viewport.view import View
from simloupe.ui.widgets import parts, theme

_PROMPTS = {
    "point": "Click a point. Esc cancels.",
    "line": "Click each end of a line. Esc cancels.",
    "polygon": "Click each corner, and double-click the last. Esc cancels.",
}


class Toolbar(QWidget):
    def __init__(self, player: Player, view: View) -> None:
        super().__init__()
        self._player, self._view = player, view
        self._armed: Tool | None = None
        self._places: list[Place] = []
        self.buttons: dict[str, QPushButton] = {}
        self._prompt = parts.label(role="muted", squeezed=True)
        self._row = parts.row(self._prompt, on=self, grows=self._prompt, margins=(9, 0, 9, 6))
        player.opened.connect(self._build)
        view.clicked.connect(self._take_click)
        view.double_clicked.connect(self._close_polygon)
        self._build()

    @property
    def _tools(self) -> tuple[Tool, ...]:
        return tools_of(self._player.parameters) if self._player.wanted.dump is None else ()

    def cancel(self) -> None:
        self._arm(None)

    def _build(self) -> None:
        parts.discard(*self.buttons.values())
        self.buttons = {tool.name: self._button(tool) for tool in self._tools}
        for position, button in enumerate(self.buttons.values()):
            self._row.insertWidget(position, button)
        self.cancel()
        self.setHidden(not self.buttons)

    def _button(self, tool: Tool) -> QPushButton:
        return parts.bar_button(tool.name, lambda: self._choose(tool), tool.help, checkable=tool.takes != "nothing")

    def _choose(self, tool: Tool) -> None:
        if tool.takes == "nothing":
            self._use(tool, ())
        else:
            self._arm(None if tool == self._armed else tool)

    def _arm(self, tool: Tool | None) -> None:
        self._armed, self._places, self._view.sketch = tool, [], ()
        for name, button in self.buttons.items():
            button.setChecked(tool is not None and name == tool.name)
        self._prompt.setText(_PROMPTS[tool.takes] if tool else "")
        self._view.update()

    def _take_click(self, place: Place) -> None:
        tool = self._armed or next((one for one in self._tools if one.takes_a_plain_click), None)
        if tool and tool.takes == "point":
            self._use(tool, (place,))
        elif tool and tool.takes == "line" and self._places:
            self._use(tool, (*self._places, place))
        elif tool:
            self._places.append(place)
            outline = Lines(np.array([*self._places, self._places[0]]), theme.WARNING, 2)
            self._view.sketch = (outline, Label(place, str(len(self._places))))
            self._view.update()

    def _close_polygon(self) -> None:
        if self._armed and len(self._places) >= 3:
            self._use(self._armed, tuple(self._places))

    def _use(self, tool: Tool, places: tuple[Place, ...]) -> None:
        self.cancel()
        if not tool.question:
            self._player.do_once(ToolUse(tool.name, places))
            return
        dialog = QInputDialog(self)
        dialog.setWindowTitle(tool.name)
        dialog.setLabelText(tool.question)
        for label in dialog.findChildren(QLabel):
            label.setWordWrap(True)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.textValueSelected.connect(lambda answer: self._player.do_once(ToolUse(tool.name, places, answer)))
        dialog.open()
