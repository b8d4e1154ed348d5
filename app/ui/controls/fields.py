"""The form's rows: for each type of parameter, a caption and the control that suits it."""

from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

from PySide6.QtCore import QEvent, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QFileDialog, QLineEdit, QSizePolicy, QStyle, QWidget

from simloupe.scenes.settings.declared import DeclaredParameter
from simloupe.ui.controls.palette import PaletteEditor
from simloupe.ui.controls.slider import TrackSlider
from simloupe.ui.controls.track import track_for
from simloupe.ui.widgets import parts

_WIDE_NUMBER, _LONGEST_UNIT = "0.000000000000", 7


class ValueBox(QLineEdit):
    """Enter or leaving it applies what was typed, and Esc puts back what is in use."""

    finished = Signal()

    def __init__(self, apply: Callable[[str], bool], shows_its_end: bool = False) -> None:
        super().__init__(maxLength=1 << 20)
        self._apply, self._in_use, self._shows_its_end = apply, "", shows_its_end
        self.editingFinished.connect(self._commit)

    def show_text(self, text: str) -> None:
        """What is being typed stays, unless this very value has changed."""
        if not (self.hasFocus() and self.isModified() and text == self._in_use):
            self._in_use = text
            self._revert()

    def _revert(self) -> None:
        self.setText(self._in_use)
        self.setCursorPosition(len(self._in_use) if self._shows_its_end else 0)

    def _commit(self) -> bool:
        if self.isModified():
            with QSignalBlocker(self):  # a slow read opens a dialog, and losing the focus would apply it again
                applied = self._apply(self.text())
            if not applied:
                return False
            self._revert()
        return True

    def event(self, event: QEvent) -> bool:
        return parts.claims(event, Qt.Key.Key_Escape) or super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._revert()
            self.finished.emit()
        elif event.key() not in parts.ENTER:
            super().keyPressEvent(event)
        elif self._commit():
            self.finished.emit()


class ParameterField(QWidget):
    """One parameter. `editor` holds its exact value, and a number with a range has a `slider` too."""

    editor: Any
    slider: TrackSlider | None = None

    def __init__(self, entry: DeclaredParameter) -> None:
        super().__init__()
        self.caption = parts.label(caption_of(entry.key), squeezed=True)
        self.setToolTip(f"<p>{escape(entry.key)}: {escape(entry.help)}</p>")

    def show_entry(self, entry: DeclaredParameter) -> None:
        raise NotImplementedError

    def _lay_out(self, *below: QWidget) -> None:
        self.editor.setAccessibleName(self.caption.text())
        row = parts.row(self.caption, self.editor, grows=self.caption, spacing=6)
        if not (self.editor.minimumWidth() or isinstance(self.editor, QCheckBox)):
            self.editor.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            row.setStretch(0, 3)
            row.setStretch(1, 4)
        parts.column(row, *below, on=self, spacing=0)


class TextField(ParameterField):
    """It takes the same text as `--set`."""

    def __init__(self, entry: DeclaredParameter, apply: Callable[[str | Path], bool], is_a_file: bool) -> None:
        super().__init__(entry)
        self.editor = ValueBox(apply, shows_its_end=is_a_file)
        track = track_for(entry)
        if track or entry.type in (int, float):
            self.editor.setAlignment(Qt.AlignmentFlag.AlignRight)
            self.editor.setFixedWidth(self.fontMetrics().horizontalAdvance(_WIDE_NUMBER))
        if is_a_file:
            self.editor.setPlaceholderText("no file")
            folder = self.style().standardIcon(QStyle.StandardPixmap.SP_DirOpenIcon)
            browse = self.editor.addAction(folder, QLineEdit.ActionPosition.TrailingPosition)
            browse.triggered.connect(lambda: self._browse(entry.description, apply))
        if entry.unit.isalpha() and len(entry.unit) <= _LONGEST_UNIT:
            self.caption.setText(f"{self.caption.text()} ({entry.unit})")
        self.slider = TrackSlider(track) if track else None
        self._lay_out(*filter(None, [self.slider]))
        if self.slider:
            self.slider.setAccessibleName(self.caption.text())

    def _browse(self, title: str, apply: Callable[[Path], bool]) -> None:
        if chosen := QFileDialog.getOpenFileName(self, title)[0]:
            apply(Path(chosen))

    def show_entry(self, entry: DeclaredParameter) -> None:
        """A track about the scene's own value moves to one that is set beyond it. So no drag can move it."""
        self.editor.show_text(entry.text)
        if self.slider and not self.slider.isSliderDown():
            if not self.slider.track.holds(value := float(entry.value)) and (track := track_for(entry)):
                self.slider.set_track(track)
            self.slider.show_value(value)


class Switch(ParameterField):
    def __init__(self, entry: DeclaredParameter, apply: Callable[[bool], bool]) -> None:
        super().__init__(entry)
        self.editor = QCheckBox()
        self.editor.clicked.connect(lambda on: apply(on) or self.editor.setChecked(not on))
        self._lay_out()
        self.setMinimumHeight(22)

    def show_entry(self, entry: DeclaredParameter) -> None:
        self.editor.setChecked(entry.value)


class ChoiceField(ParameterField):
    def __init__(self, entry: DeclaredParameter, apply: Callable[[str], bool]) -> None:
        super().__init__(entry)
        self._in_use, self.editor = entry.text, QComboBox()
        self.editor.addItems(entry.choices)
        self.editor.textActivated.connect(lambda text: apply(text) or self.editor.setCurrentText(self._in_use))
        self._lay_out()

    def show_entry(self, entry: DeclaredParameter) -> None:
        self._in_use = entry.text
        self.editor.setCurrentText(entry.text)


class PaletteField(ParameterField):
    def __init__(self, entry: DeclaredParameter) -> None:
        super().__init__(entry)
        self.editor = PaletteEditor()
        parts.column(self.editor, on=self)

    def show_entry(self, entry: DeclaredParameter) -> None:
        self.editor.show_gradient(entry.value)


def caption_of(key: str) -> str:
    """A name of one or two letters is a symbol, and keeps its case."""
    name = key.rpartition(".")[2].replace("_", " ")
    return name[0].upper() + name[1:] if len(name) > 2 else name
