"""A form made from the scene's parameters."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QCheckBox, QComboBox, QFileDialog, QFormLayout, QLineEdit, QScrollArea, QStyle, QWidget

from simloupe.scenes.errors import InputError
from simloupe.scenes.settings.declared import DeclaredParameter, declared
from simloupe.scenes.settings.parameters import Parameters
from simloupe.scenes.settings.parsing import parse_value
from simloupe.scenes.viewing.navigation import FreeViewParameters
from simloupe.ui.controls.palette import PaletteEditor
from simloupe.ui.documents.reading import read_aside
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts

_Editor = QLineEdit | QComboBox | QCheckBox | PaletteEditor


class ParameterForm(QWidget):
    """Fields take the same text as `--set`, and apply it on Enter or on leaving them."""

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self._displayed: Parameters | None = None
        self.editors: dict[str, _Editor] = {}
        self.error = parts.label(role="error", wrap=True)
        self._scroll = QScrollArea(widgetResizable=True)
        parts.column(self._scroll, self.error, on=self, grows=self._scroll)
        player.leaving.connect(lambda: self.editors.clear())  # the next scene may give a key another type
        player.opened.connect(self._build)
        player.discovered.connect(self._rebuild_if_outdated)
        player.changed.connect(self._follow)
        self._build()

    def _rebuild_if_outdated(self) -> None:
        if self._built_for != _layout(self._player.parameters):
            self._build()

    def _build(self) -> None:
        parameters, page = self._player.parameters, QWidget()
        self._built_for = _layout(parameters)
        rows = QFormLayout(page)
        rows.setContentsMargins(0, 0, 4, 0)
        rows.setVerticalSpacing(4)
        self.editors, self._displayed, heading = {}, None, ""
        has_a_size = parameters.is_grid and not isinstance(parameters, FreeViewParameters)
        for entry in sorted(declared(parameters), key=lambda entry: entry.key.rpartition(".")[0]):
            if entry.key in ("width", "height") and not has_a_size:
                continue  # the view has the window's size; the export dialog sets a file's
            if not entry.is_short or entry.is_fixed:
                continue
            group, _, name = entry.key.rpartition(".")
            if group != heading:
                rows.addRow(parts.label((heading := group).upper(), "heading"))
            editor = self.editors[entry.key] = self._editor(entry)
            editor.setEnabled(self._player.wanted.dump is None or (group or name) in parameters.presentation)
            caption = parts.label(name.replace("_", " "))
            for widget in (caption, editor):
                widget.setToolTip(entry.help)
            rows.addRow(*(editor,) if entry.gradient else (caption, editor))
        self._scroll.setWidget(page)
        self._follow()

    def _editor(self, entry: DeclaredParameter) -> _Editor:
        if entry.gradient:
            colours = PaletteEditor()
            colours.edited.connect(partial(self._apply, entry.key))
            colours.failed.connect(self._player.noticed)
            return colours
        if entry.type is bool:
            switch = QCheckBox()
            switch.clicked.connect(lambda on: self._apply(entry.key, on))
            return switch
        if entry.choices:
            choice = QComboBox()
            choice.installEventFilter(self)
            choice.addItems(entry.choices)
            choice.textActivated.connect(partial(self._apply, entry.key))
            return choice
        line = QLineEdit(maxLength=1 << 20)
        line.editingFinished.connect(lambda: self._apply(entry.key, line.text()) if line.isModified() else None)
        if entry.key in self._player.parameters.attached():
            line.setPlaceholderText("no file")
            folder = self.style().standardIcon(QStyle.StandardPixmap.SP_DirOpenIcon)
            line.addAction(folder, QLineEdit.ActionPosition.TrailingPosition).triggered.connect(
                lambda: self._browse(entry)
            )
        return line

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """The wheel scrolls the form, and changes no choice that passes under it."""
        if event.type() == QEvent.Type.Wheel:
            event.ignore()
        return event.type() == QEvent.Type.Wheel

    def _browse(self, entry: DeclaredParameter) -> None:
        if chosen := QFileDialog.getOpenFileName(self, entry.description)[0]:
            self._apply(entry.key, Path(chosen))

    def _apply(self, key: str, value: str | bool | Path | tuple[str, ...], dragging: bool = False) -> None:
        try:
            settings = {key: parse_value(value.strip()) if isinstance(value, str) else value}
            change = partial(self._player.wanted.scene.with_settings, settings)
            scene = read_aside(value.name, change) if isinstance(value, Path) else change()
        except InputError as error:
            self.error.setText(str(error))
            self.error.show()
            return
        self._displayed = None
        self._player.set_parameters(scene.parameters, by_gesture=dragging)

    def _follow(self) -> None:
        if (parameters := self._player.parameters) is self._displayed:
            return
        self._rebuild_if_outdated()
        self._displayed = parameters
        self.error.hide()
        for entry in declared(parameters):
            editor = self.editors.get(entry.key)
            if isinstance(editor, QComboBox):
                editor.setCurrentText(entry.text)
            elif isinstance(editor, QCheckBox):
                editor.setChecked(entry.value)
            elif isinstance(editor, PaletteEditor):
                editor.show_gradient(entry.value)
            elif editor:
                editor.setText(entry.text)
                editor.setCursorPosition(0)


def _layout(parameters: Parameters) -> list[tuple[str, str]]:
    return [(entry.key, entry.help) for entry in declared(parameters)]
