"""The panel in which a lesson is read and written."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QLineEdit, QListWidget, QPlainTextEdit, QPushButton, QWidget

from simloupe.lessons.reading import plot_titles
from simloupe.ui.lessons.document import LessonDocument
from simloupe.ui.panels.plots import DIFFERENCE
from simloupe.ui.widgets import parts

_REFRESH_MS = 250


class LessonPanel(QWidget):
    """It is hidden while no lesson is open. What is typed goes into the lesson at once."""

    finished = Signal()  # with the keys, after Enter in the lesson's title

    def __init__(self, document: LessonDocument, present: Callable[[], object]) -> None:
        super().__init__()
        self._document = document

        def button(text: str, action: Callable[[], object], tip: str) -> QPushButton:
            return parts.bar_button(text, lambda: document.attempt(action), tip)

        self.title = QLineEdit(placeholderText="The lesson's title")
        self.title.setStyleSheet("font-weight: bold")
        self.title.textEdited.connect(lambda text: document.edit(title=text))
        self.title.returnPressed.connect(self.finished)
        self.steps = QListWidget()
        self.steps.setStyleSheet("QListWidget { font-size: 9pt } QListWidget::item { padding: 1px 4px }")
        self.steps.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.steps.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # or letters would search it, and not work the view
        self.steps.setMinimumHeight(48)
        self.steps.currentRowChanged.connect(partial(document.attempt, document.go_to))
        self.steps.itemClicked.connect(self._return_to_the_step)
        self.step_title = QLineEdit(placeholderText="The step's title")
        self.step_title.textEdited.connect(lambda text: document.edit_step(title=text))
        self.note = QPlainTextEdit(tabChangesFocus=True, placeholderText="What is to be seen in this step?")
        self.note.setMinimumHeight(48)
        self.step_title.returnPressed.connect(self.note.setFocus)
        self.note.textChanged.connect(lambda: document.edit_step(note=self.note.toPlainText()))
        self.warning = parts.label("The view is not as this step kept it.", "error", squeezed=True)
        self.plot = parts.choice({}, "The plot that is shown while presenting")
        self.plot.setSizeAdjustPolicy(self.plot.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.plot.activated.connect(self._choose_plot)
        self.plays = QCheckBox("Play up to it")
        self.plays.setToolTip("Plays from the start up to the step's frame")
        self.plays.clicked.connect(lambda plays: document.edit_step(play_from=0 if plays else None))
        self.add = button("Add", document.add_step, "Adds the moment in view, after this step (Ctrl+Shift+D)")
        self.renew = button("Update", document.update_step, "Gives this step the moment in view, and keeps its words")
        self.up = button("↑", partial(document.move_step, -1), "Moves this step up")
        self.down = button("↓", partial(document.move_step, 1), "Moves this step down")
        self.remove = button("−", document.remove_step, "Removes this step")
        self.present = button(
            "Present", present, "Shows this step in full screen (F5). PageDown and PageUp go on and back"
        )
        self.present.setProperty("role", "primary")
        self.save = button("Save", document.save, "Saves the lesson as one file")
        close = button("Close", document.close, "Closes the lesson, and leaves the scene")
        editing = parts.row(self.add, self.renew, self.up, self.down, self.remove, spacing=4)
        showing = parts.row(self.plot, self.plays, grows=self.plot)
        ending = parts.row(self.present, self.save, close, spacing=4)
        words = self.step_title, self.note, self.warning
        contents = ("Lesson", self.title, self.steps, editing, *words, showing, ending)
        layout = parts.column(*contents, on=self, margins=(10, 5, 10, 5), spacing=5)
        layout.setStretchFactor(self.steps, 4)
        layout.setStretchFactor(self.note, 5)
        document.changed.connect(self._follow)
        self.steps.itemDoubleClicked.connect(lambda _: self._offer(self.step_title))
        document.added.connect(lambda: self._offer(self.step_title))
        document.begun.connect(lambda: self._offer(self.title))
        parts.every(_REFRESH_MS, self._warn, self)
        self._follow()

    def _warn(self) -> None:
        self.warning.setHidden(self._document.step is None or self._document.describes_the_view)

    def _follow(self) -> None:
        self._warn()
        document = self._document
        self.setHidden(document.lesson is None)
        step, position = document.step, document.position
        with QSignalBlocker(self.steps), QSignalBlocker(self.note):
            for field, titled in ((self.title, document.lesson), (self.step_title, step)):
                if field.text() != (title := titled.title if titled else ""):
                    field.setText(title)
                    field.setCursorPosition(0)
            self._list_steps()
            if self.note.toPlainText() != (note := step.note if step else ""):
                self.note.setPlainText(note)
        self.plot.clear()
        for title in ("", *(plot_titles(step.moment) if step else ())):
            self.plot.addItem(title or "No plot", title)
        self.plot.setCurrentIndex(max(self.plot.findData(step.plot), 0) if step else 0)
        self.plays.setChecked(step is not None and step.play_from is not None)
        for widget in (self.step_title, self.note, self.plot, self.plays, self.renew, self.remove, self.present):
            widget.setEnabled(step is not None)
        self.up.setEnabled(position > 0)
        self.down.setEnabled(position + 1 < len(document.steps))
        self.save.setText("Save •" if document.unsaved else "Save")

    def _list_steps(self) -> None:
        """Items are reused, since one of them may be in the middle of a click."""
        steps = self._document.steps
        while self.steps.count() > len(steps):
            self.steps.takeItem(len(steps))
        self.steps.addItems([""] * (len(steps) - self.steps.count()))
        for row, step in enumerate(steps):
            self.steps.item(row).setText(f"{row + 1}.  {step.title}")
        self.steps.setCurrentRow(self._document.position)
        if steps:
            self.steps.scrollToItem(self.steps.currentItem())

    def _return_to_the_step(self) -> None:
        if not self._document.on_stage:
            self._document.attempt(self._document.go_to, self._document.position)

    def _choose_plot(self) -> None:
        """A difference is known only of the frames that were played."""
        plot, step = self.plot.currentData(), self._document.step
        plays = plot == DIFFERENCE and step and step.play_from is None
        self._document.edit_step(plot=plot, **({"play_from": 0} if plays else {}))

    def _offer(self, field: QLineEdit) -> None:
        if self.isVisible():
            field.setFocus()
            field.selectAll()
