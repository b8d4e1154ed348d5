"""A form made from the scene's parameters: the few that matter most, and the rest behind a fold."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QComboBox, QPushButton, QScrollArea, QWidget

from simloupe.scenes.errors import InputError
from simloupe.scenes.settings.declared import DeclaredParameter, declared
from simloupe.scenes.settings.parameters import Parameters
from simloupe.scenes.settings.parsing import as_meant, parse_value
from simloupe.scenes.viewing.navigation import FreeViewParameters
from simloupe.ui.controls.edits import Edits
from simloupe.ui.controls.fields import Choice, Field, PaletteField, Switch, TextField
from simloupe.ui.controls.slider import Slider
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts

_SPACING = 5


class ParameterForm(QWidget):
    finished = Signal()  # the keys can go back to the view

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player, self._edits = player, Edits(player)
        self._displayed: Parameters | None = None
        self.fields: dict[str, Field] = {}
        self.buttons: dict[str, QPushButton] = {}  # by the key of the list that one adds to, or of what it removes
        self.error, self._unfolded = self._edits.error, False
        self.scroller = QScrollArea(widgetResizable=True, focusPolicy=Qt.FocusPolicy.NoFocus)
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
    def sliders(self) -> dict[str, Slider]:
        return {key: field.slider for key, field in self.fields.items() if field.slider}

    def _build(self) -> None:
        parameters, page = self._player.parameters, QWidget()
        entries = {entry.key: entry for entry in _entries(parameters)}
        self._built_for = _layout(entries.values())
        self.fields, self.buttons, self._displayed = {}, {}, None
        self._edits.end_stroke()
        first = [entries.pop(key) for key in parameters.featured or list(entries) if key in entries]
        self._rest, self.more = QWidget(), parts.button("", self._unfold, checkable=True)
        self.more.setProperty("role", "fold")
        self.more.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._folded_count = sum(entry.member is None for entry in entries.values())
        above = self._rows(first)
        parts.column(*self._rows(entries.values()), on=self._rest, spacing=_SPACING)
        parts.column(*above, self.more, self._rest, on=page, margins=(0, 0, 4, 0), spacing=_SPACING).addStretch()
        self.more.setVisible(bool(entries))
        self._unfold(self._unfolded)
        for choice in page.findChildren(QComboBox):
            choice.setFocusPolicy(Qt.FocusPolicy.TabFocus)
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
        entries = list(entries)
        lists = {entry.key for entry in entries if entry.member}
        for group, members in groupby(sorted(entries, key=_group_of), _group_of):
            if group.rpartition(".")[2].isdecimal():
                rows.append(self._list_heading(group, "Remove", partial(self._remove, group)))
            elif group and group not in lists:
                rows.append(group)
            for entry in members:
                adds = entry.member and self._list_heading(entry.key, "Add", partial(self._add, entry.key))
                rows.append(adds or self._field(entry))
        return rows

    def _list_heading(self, key: str, verb: str, action: partial[None]) -> parts.Part:
        heading = parts.label(key.partition(".")[2].replace("s.", " ").upper(), "heading")  # LAMPS, then LAMP 1
        button = self.buttons[key] = parts.button(verb, lambda: action(), enabled=self._can_set(key))
        button.setProperty("role", "small")
        return parts.row(heading, button, grows=heading)

    def _can_set(self, key: str) -> bool:
        return self._player.wanted.dump is None or key.partition(".")[0] in self._player.parameters.presentation

    def _field(self, entry: DeclaredParameter) -> Field:
        key = entry.key
        made: Field
        if entry.gradient:
            made = PaletteField(entry)
            made.editor.edited.connect(partial(self._apply, key))
            made.editor.failed.connect(self._player.noticed)
        elif entry.type is bool:
            made = Switch(entry, partial(self._apply, key))
        elif entry.choices:
            made = Choice(entry, partial(self._apply, key))
        else:
            made = TextField(entry, partial(self._apply, key), key in self._player.parameters.attached())
            made.editor.finished.connect(self._finish)
        if made.slider:
            made.slider.sliderPressed.connect(self.finished)  # which applies anything that was being typed
            made.slider.slid.connect(lambda value: self._edits.slide(*self._setting(key, value)))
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
        if key not in self.fields:
            return False
        try:
            setting = self._setting(key, parse_value(value.strip()) if isinstance(value, str) else value)
        except InputError as error:
            self._edits.refuse(error)
            return False
        return self._edits.apply(*setting, by_gesture=dragging)

    def _members(self, key: str) -> tuple[DeclaredParameter, list[dict[str, Any]]]:
        entry = next(entry for entry in declared(self._player.parameters) if entry.key == key)
        return entry, [member.model_dump() for member in entry.value]

    def _setting(self, key: str, value: Any) -> tuple[str, Any]:
        """One of a list's groups is changed by setting the whole list."""
        *listed, number, name = f".{key}".split(".")
        if not number.isdecimal():
            return key, value
        whole, members = self._members(".".join(listed[1:]))
        entry = next(entry for entry in declared(whole.value[int(number) - 1]) if entry.key == name)
        members[int(number) - 1][name] = as_meant(entry, value)
        return whole.key, members

    def _add(self, key: str) -> None:
        entry, members = self._members(key)
        self._edits.apply(key, [*members, entry.member])

    def _remove(self, group: str) -> None:
        key, _, number = group.rpartition(".")
        members = self._members(key)[1]
        del members[int(number) - 1]
        self._edits.apply(key, members)

    def _follow(self) -> None:
        if (parameters := self._player.parameters) is self._displayed:
            return
        if self._built_for != _layout(_entries(parameters)):
            bar = self.scroller.verticalScrollBar()
            place = bar.value()
            self._build()
            bar.setValue(place)
        self._displayed = parameters
        self.error.hide()
        self._show_values()

    def _show_values(self) -> None:
        for entry in _entries(self._player.parameters):
            if field := self.fields.get(entry.key):
                field.show_entry(entry)


def _entries(parameters: Parameters) -> Iterator[DeclaredParameter]:
    """Those that the form has a row for. The groups in a list are numbered from 1."""
    has_a_size = parameters.is_grid and not isinstance(parameters, FreeViewParameters)
    for entry in declared(parameters):
        if entry.key in ("width", "height") and not has_a_size:
            continue  # the view has the window's size; the export dialog sets a file's
        if entry.member:
            yield entry
            for number, member in enumerate(entry.value, 1):
                yield from declared(member, f"{entry.key}.{number}.")
        elif entry.is_short and not entry.is_fixed:
            yield entry


def _group_of(entry: DeclaredParameter) -> str:
    return entry.key if entry.member else entry.key.rpartition(".")[0]


def _layout(entries: Iterable[DeclaredParameter]) -> list[tuple[str, str]]:
    return [(entry.key, entry.help) for entry in entries]
