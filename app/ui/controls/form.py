"""A form made from the scene's parameters: the few that matter most, and the rest behind a fold."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QPushButton, QScrollArea, QWidget

from simloupe.scenes.errors import InputError
from simloupe.scenes.settings.declared import DeclaredParameter
from simloupe.scenes.settings.parameters import Parameters
from simloupe.scenes.settings.parsing import parse_value
from simloupe.ui.controls.edits import Edits
from simloupe.ui.controls.entries import Setting, entries_of, group_of, is_in_a_list, setting, with_one_more, without
from simloupe.ui.controls.fields import ChoiceField, PaletteField, ParameterField, Switch, TextField
from simloupe.ui.controls.slider import TrackSlider
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts

_SPACING = 5


class ParameterForm(QWidget):
    finished = Signal()  # the keys can go back to the view

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player, self._edits = player, Edits(player)
        self._displayed: Parameters | None = None
        self.fields: dict[str, ParameterField] = {}
        self.buttons: dict[str, QPushButton] = {}  # by the key of the list that one adds to, or of what it removes
        self.error, self._unfolded = self._edits.error, False
        self.scroller = QScrollArea(widgetResizable=True)
        self.scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumWidth(252)
        parts.column(self.scroller, self.error, on=self, grows=self.scroller, spacing=_SPACING)
        player.leaving.connect(lambda: self.fields.clear())  # the next scene may give a key another type
        player.opened.connect(self._build)
        player.changed.connect(self._follow)
        self._build()

    @property
    def editors(self) -> dict[str, Any]:
        return {key: field.editor for key, field in self.fields.items()}

    @property
    def sliders(self) -> dict[str, TrackSlider]:
        return {key: field.slider for key, field in self.fields.items() if field.slider}

    def _build(self) -> None:
        parameters, page = self._player.parameters, QWidget()
        entries = {entry.key: entry for entry in entries_of(parameters)}
        self._built_for = _layout(entries.values())
        self.fields, self.buttons, self._displayed = {}, {}, None
        self._edits.end_stroke()
        first = [entries.pop(key) for key in parameters.featured or list(entries) if key in entries]
        self._rest, self.more = QWidget(), parts.button("", self._unfold, checkable=True)
        self.more.setProperty("role", "fold")
        self._folded_count = sum(entry.member is None for entry in entries.values())
        above = self._rows(first)
        parts.column(*self._rows(entries.values()), on=self._rest, spacing=_SPACING)
        parts.column(*above, self.more, self._rest, on=page, margins=(0, 0, 4, 0), spacing=_SPACING).addStretch()
        self.more.setVisible(bool(entries))
        self._unfold(self._unfolded)
        for clicked in (*page.findChildren(QComboBox), *page.findChildren(QCheckBox), *page.findChildren(QPushButton)):
            clicked.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # so that the mouse leaves the keys to the view
        for control in page.findChildren(QWidget):
            if control.focusPolicy() & Qt.FocusPolicy.TabFocus and control.window() is page:  # and not in a popup
                control.installEventFilter(self)
        if old := self.scroller.takeWidget():
            old.setParent(self)  # one of its controls may have asked for this
            parts.discard(old)
        self.scroller.setWidget(page)
        self._follow()

    def _unfold(self, unfolded: bool) -> None:
        self._unfolded = unfolded
        self.more.setChecked(unfolded)
        self.more.setText(f"{'▾' if unfolded else '▸'}  More ({self._folded_count})")
        self._rest.setVisible(unfolded)

    def _rows(self, entries: Iterable[DeclaredParameter]) -> list[parts.Part]:
        rows: list[parts.Part] = []
        for group, members in groupby(sorted(entries, key=group_of), group_of):
            if fields := [self._field(entry) for entry in members if not entry.member]:
                heading = self._list_heading(group, "Remove", without) if is_in_a_list(group) else group
                rows += [heading, *fields] if group else fields
            else:
                rows.append(self._list_heading(group, "Add", with_one_more))
        return rows

    def _list_heading(self, key: str, verb: str, change: Callable[[Parameters, str], Setting]) -> parts.Part:
        heading = parts.label(key.partition(".")[2].replace("s.", " ").upper(), "heading")  # LAMPS, then LAMP 1
        button = self.buttons[key] = parts.button(
            verb, lambda: self._edits.apply(*change(self._player.parameters, key)), enabled=self._can_set(key)
        )
        button.setProperty("role", "small")
        return parts.row(heading, button, grows=heading)

    def _can_set(self, key: str) -> bool:
        return self._player.wanted.dump is None or key.partition(".")[0] in self._player.parameters.presentation

    def _field(self, entry: DeclaredParameter) -> ParameterField:
        key = entry.key
        made: ParameterField
        if entry.gradient:
            made = PaletteField(entry)
            made.editor.edited.connect(partial(self._apply, key))
            made.editor.failed.connect(self._player.noticed)
        elif entry.type is bool:
            made = Switch(entry, partial(self._apply, key))
        elif entry.choices:
            made = ChoiceField(entry, partial(self._apply, key))
        else:
            made = TextField(entry, partial(self._apply, key), key in self._player.parameters.attached())
            made.editor.finished.connect(self._finish)
        if made.slider:
            made.slider.slid.connect(lambda value: self._edits.slide(*setting(self._player.parameters, key, value)))
            made.slider.let_go.connect(self._edits.end_stroke)
            made.slider.let_go.connect(self._show_values)
        made.setEnabled(self._can_set(key))
        self.fields[key] = made
        return made

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """The wheel scrolls the form, and changes nothing that passes under it."""
        if event.type() == QEvent.Type.Wheel:
            event.ignore()
            return True
        if event.type() == QEvent.Type.MouseButtonPress and not isinstance(watched, QLineEdit):
            self.finished.emit()  # which also applies anything that was being typed
        return parts.claims(event, Qt.Key.Key_Escape, Qt.Key.Key_Space)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in parts.ENTER and isinstance(button := self.focusWidget(), QPushButton):
            button.click()
        elif event.key() in (Qt.Key.Key_Escape, *parts.ENTER):
            self._finish()
        else:
            super().keyPressEvent(event)

    def _finish(self) -> None:
        self.error.hide()
        self.finished.emit()

    def _apply(self, key: str, value: str | bool | Path | tuple[str, ...], dragging: bool = False) -> bool:
        if key not in self.fields:  # its scene has gone
            return False
        try:
            change = setting(
                self._player.parameters, key, parse_value(value.strip()) if isinstance(value, str) else value
            )
        except InputError as error:
            self._edits.refuse(error)
            return False
        return self._edits.apply(*change, by_gesture=dragging)

    def _follow(self) -> None:
        if (parameters := self._player.parameters) is self._displayed:
            return
        if self._built_for != _layout(entries_of(parameters)):
            bar = self.scroller.verticalScrollBar()
            place = bar.value()
            self._build()
            bar.setValue(place)
        self._displayed = parameters
        self.error.hide()
        self._show_values()

    def _show_values(self) -> None:
        for entry in entries_of(self._player.parameters):
            if field := self.fields.get(entry.key):
                field.show_entry(entry)


def _layout(entries: Iterable[DeclaredParameter]) -> list[tuple[str, str]]:
    return [(entry.key, entry.help) for entry in entries]
