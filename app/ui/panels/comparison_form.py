"""The form that says how the sides are shown, and how side B differs."""

import json
import math
from collections.abc import Iterator, Mapping
from decimal import Decimal
from functools import partial
from html import escape
from typing import Any

from pydantic_core import to_jsonable_python
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from simloupe.engine.comparison import ComparisonSetup
from simloupe.engine.pairing import comparable
from simloupe.scenes.errors import InputError
from simloupe.scenes.settings.declared import DeclaredParameter
from simloupe.scenes.settings.parsing import parse_value
from simloupe.ui.controls.fields import ValueBox
from simloupe.ui.documents.reading import changed_aside
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts
from simloupe.ui.widgets.combo import PanelComboBox

_MODES = {"off": "Off", "beside": "Side by side", "split": "Split view", "difference": "Difference map"}
_TIERS = {"auto": "", "exact": "B: exact", "fast": "B: fast"}
_LARGEST_HALVED = 10**9  # a larger count is a seed
STEP_DIGITS = 4  # are enough to name a step that divides a frame


class ComparisonForm(QWidget):
    """It follows the player, so a bookmark or a lesson shows in it too."""

    finished = Signal()  # with the keys, after Enter or Esc in a field

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self.mode = PanelComboBox("Shows a second run, B, which is in the other tier until you choose a setting.")
        self.tier = PanelComboBox("Side B's tier")
        self.adder = PanelComboBox("Side B takes another value of this setting")
        for choice, texts in ((self.mode, _MODES), (self.tier, _TIERS)):
            for key, text in texts.items():
                choice.addItem(text, key)
        self.mode.currentIndexChanged.connect(lambda _: self._change(mode=self.mode.currentData()))
        self.tier.activated.connect(lambda _: self._change(tier=self.tier.currentData()))
        self.adder.activated.connect(lambda _: self.add(self.adder.currentData()))
        self.error = parts.label(role="error", wrap=True)
        self.editors: dict[str, ValueBox | PanelComboBox] = {}
        self._rows: list[QWidget] = []
        self._layout = parts.column(spacing=3)
        self._shown: object = None
        parts.column(parts.row(self.mode, self.tier), self._layout, self.adder, self.error, on=self, spacing=4)
        for signal in (player.opened, player.discovered):
            signal.connect(self._build)
        player.changed.connect(self._follow)
        self._build()

    def switch(self) -> None:
        """Side by side, or off."""
        self._player.compare(self._changed(mode="beside" if self._player.wanted.compare == "off" else "off"))

    def add(self, key: str | None) -> None:
        """With a first value that differs from A's, if one suggests itself."""
        self.adder.setCurrentIndex(0)
        if key:
            any(self.set(key, value) for value in _suggestions(comparable(self._player.parameters)[key]))

    def set(self, key: str, value: Any) -> bool:
        wanted = self._player.wanted
        try:
            typed = {**wanted.comparison.settings, key: parse_value(value.strip()) if isinstance(value, str) else value}
            meant = comparable(changed_aside(wanted.scene, typed).parameters)[key].value
        except InputError as error:
            return self._refuse(error)
        if key == "dt":
            meant = _in_step(meant, comparable(wanted.scene.parameters))
        mode = "beside" if wanted.compare == "off" else wanted.compare
        return self._change(mode=mode, settings=typed | {key: to_jsonable_python(meant)})

    def remove(self, key: str) -> None:
        self._change(
            settings={one: value for one, value in self._player.wanted.comparison.settings.items() if one != key}
        )

    def _changed(self, **changes: Any) -> ComparisonSetup:
        """A side B that differs only in its tier joins the run where it is."""
        wanted = self._player.wanted
        old, new = wanted.comparison, wanted.comparison.changed(**changes)
        if new == old or (old.mode != "off" and (new.tier, new.settings) == (old.tier, old.settings)):
            return new
        joins = not new.settings and wanted.scene.parameters.stateful and wanted.dump is None
        return new.changed(since=wanted.index * joins)

    def _change(self, **changes: Any) -> bool:
        self.error.hide()
        try:
            if (comparison := self._changed(**changes)) != self._player.wanted.comparison:
                self._player.compare(comparison)
        except InputError as error:
            self._show_choices()
            return self._refuse(error)
        return True

    def _refuse(self, error: InputError) -> bool:
        self.error.setText(str(error))
        self.error.show()
        return False

    def _follow(self) -> None:
        comparison = self._player.wanted.comparison
        if list(self.editors) != list(comparison.settings):
            self._build()
        elif comparison != self._shown:
            self._show_values()

    def _build(self) -> None:
        wanted = self._player.wanted
        entries, settings = comparable(wanted.scene.parameters), wanted.comparison.settings
        for editor in self.editors.values():
            editor.blockSignals(True)  # losing the focus would apply its text
        parts.discard(*self._rows)
        self.editors = {key: self._editor(key, entries.get(key)) for key in settings}
        self._rows = [self._row(key) for key in settings]
        self.adder.clear()
        self.adder.addItem("Let B differ in a setting…")
        featured = [key for key in wanted.scene.parameters.featured if key in entries]
        for key in dict.fromkeys([*featured, *sorted(entries, key=lambda key: (key.count("."), key.lower()))]):
            entry = entries[key]
            if entry.is_short and not (entry.is_fixed or entry.gradient or key in settings):
                self.adder.addItem(key.replace("_", " "), key)
        self.adder.setHidden(wanted.dump is not None)
        self.mode.setEnabled(wanted.dump is None or wanted.dump.against is not None)
        self._show_values()

    def _editor(self, key: str, entry: DeclaredParameter | None) -> ValueBox | PanelComboBox:
        if entry and entry.choices:
            choice = PanelComboBox(f"<p>{escape(entry.help)}</p>")
            choice.addItems(entry.choices)
            choice.textActivated.connect(partial(self.set, key))
            return choice
        line = ValueBox(partial(self.set, key))
        line.setToolTip(f"<p>{escape(entry.help if entry else key)}</p>")
        line.finished.connect(self.finished)
        return line

    def _row(self, key: str) -> QWidget:
        remove = parts.bar_button("✕", partial(self.remove, key), f"Give B the same {key} as A")
        remove.setProperty("role", "small")
        editor = self.editors[key]
        parts.row(parts.label(f"B's {key.replace('_', ' ')}"), editor, remove, on=(row := QWidget()), grows=editor)
        self._layout.addWidget(row)
        return row

    def _show_values(self) -> None:
        self._shown = self._player.wanted.comparison
        self.error.hide()
        self._show_choices()
        for key, editor in self.editors.items():
            if isinstance(editor, ValueBox):
                editor.show_text(_text(self._player.wanted.comparison.settings[key]))

    def _show_choices(self) -> None:
        wanted = self._player.wanted
        comparison = wanted.comparison
        self.mode.setCurrentIndex(self.mode.findData(comparison.mode))
        self.tier.setItemText(0, "B: same tier" if comparison.settings else "B: other tier")
        self.tier.setCurrentIndex(self.tier.findData(comparison.tier))
        self.tier.setHidden(comparison.mode == "off" or wanted.dump is not None)
        for key, editor in self.editors.items():
            if isinstance(editor, PanelComboBox):
                editor.setCurrentText(_text(comparison.settings[key]))


def _text(value: Any) -> str:
    """With every digit, since a step that is nearly half of another is not in step with it."""
    return value if isinstance(value, str) else json.dumps(value)


def _in_step(dt: Any, side_a: Mapping[str, DeclaredParameter]) -> Any:
    """The step that divides A's frame, if `dt` is that step rounded, as a remedy or A's own box shows it."""
    own, substeps = side_a["dt"].value, side_a["substeps"].value if "substeps" in side_a else 1
    if not (isinstance(dt, float) and isinstance(own, float) and isinstance(substeps, int) and dt > 0):
        return dt
    frame, digits = own * substeps, len(Decimal(repr(dt)).as_tuple().digits)
    if not 0.5 < frame / dt < 10**STEP_DIGITS or math.isclose(frame / dt, round(frame / dt), rel_tol=1e-14):
        return dt
    dividing = frame / round(frame / dt)
    return dividing if float(f"{dividing:.{max(digits, STEP_DIGITS)}g}") == dt else dt


def _suggestions(entry: DeclaredParameter) -> Iterator[Any]:
    value = entry.value
    if entry.text in entry.choices:
        at = entry.choices.index(entry.text)
        yield from entry.choices[at + 1 :] + entry.choices[:at]
    elif isinstance(value, float) and value:
        yield from (value / 2, value * 2)
    elif isinstance(value, int):
        yield from [value // 2] * (2 <= value < _LARGEST_HALVED) + [1 + (value == 1), value * 2]
    yield value
