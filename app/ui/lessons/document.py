"""The lesson that is open: going through it, changing it and saving it."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from simloupe.engine.messages import Request
from simloupe.lessons.bookmark import Bookmark, Lesson, Moment
from simloupe.lessons.reading import plot_titles
from simloupe.lessons.shipped import is_shipped
from simloupe.lessons.writing import save_lesson
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.formats import FileFormat
from simloupe.ui.dialogs import questions
from simloupe.ui.documents.asking import ask_for_path
from simloupe.ui.lessons.moments import Moments
from simloupe.ui.playback.player import Player

_LESSONS = FileFormat("Simloupe lesson", (".toml",))


def _subject(wanted: Request) -> object:
    """What a note speaks of. Another frame or other colours leave it the same, and so does another way to compare."""
    comparison = wanted.comparison
    side_b = None if comparison.mode == "off" else (comparison.tier_beside(wanted.tier), comparison.settings)
    return wanted.scene.parameters.numeric_settings(), wanted.tier, wanted.channel, wanted.fault, side_b


class LessonDocument(QObject):
    """Its methods raise `InputError` or `OSError`, for the window to show."""

    changed = Signal()  # the lesson, or the step that is chosen
    added = Signal()  # a step, which has yet to be given a title
    begun = Signal()  # a new lesson, likewise
    used = Signal(Path)  # it was saved

    def __init__(self, player: Player, moments: Moments, window: QWidget, attempt: Callable[..., object]) -> None:
        super().__init__()
        self._player, self._moments, self._window, self.attempt = player, moments, window, attempt
        self.lesson: Lesson | None = None
        self.position = 0  # of the chosen step
        self.on_stage = False  # no other scene has been opened since a step was chosen
        self._as_kept: object = None  # the subject of the step, if it could be shown
        self._run = -1  # that showing it began
        self._path: Path | None = None
        self._saved: Lesson | None = None
        self._stamp: int | None = None  # of the file, when it was read or saved
        player.leaving.connect(self._leave_the_stage)
        for completed in (player.opened, player.discovered):  # by the back end's sizes, or by running the scene
            completed.connect(self._follow_completion)

    @property
    def steps(self) -> tuple[Bookmark, ...]:
        return self.lesson.steps if self.lesson else ()

    @property
    def step(self) -> Bookmark | None:
        return self.steps[self.position] if self.steps else None

    @property
    def unsaved(self) -> bool:
        return self.lesson != self._saved

    @property
    def describes_the_view(self) -> bool:
        """Whether the step's note can be taken to speak of what is shown."""
        return self._as_kept == _subject(self._player.wanted)

    def enable_with_steps(self, *actions: QAction) -> None:
        """Otherwise their keys are left to whatever has the focus."""

        def follow() -> None:
            for action in actions:
                action.setEnabled(bool(self.steps))

        self.changed.connect(follow)
        follow()

    def open(self, lesson: Lesson, path: Path, position: int = 0) -> None:
        saved = self._saved
        if not self.may_close():
            return
        if self._saved is saved or self._path != path.resolve():  # or what was read has just been saved over
            self._begin(lesson, None if is_shipped(path) else path.resolve())
        self.attempt(self.go_to, position)

    def new(self, steps: Iterable[Bookmark] = ()) -> None:
        if self.may_close():
            self._begin(Lesson("My lesson"), None)
            self._set_steps(steps, 0)
            self.begun.emit()
            self.go_to(0)

    def close(self) -> None:
        if self.may_close():
            self._begin(None, None)

    def may_close(self) -> bool:
        """Asks, if there are changes to lose."""
        if not (self.lesson and self.unsaved):
            return True
        button, question = questions.Button, f"Save the changes to the lesson “{self.lesson.title}”?"
        answer = questions.ask(self._window, "Lesson", question, button.Save | button.Discard | button.Cancel)
        return answer == button.Discard or (answer == button.Save and bool(self.attempt(self.save)))

    def save(self) -> bool:
        if self._path is None:
            return self.save_as()
        question = f"{self._path.name} has been changed by another program. Replace it?"
        if self._stamp_now() not in (self._stamp, None) and not questions.confirm(self._window, "Save", question):
            return False
        self.save_to(self._path)
        return True

    def save_as(self) -> bool:
        words = "".join(letter if letter.isalnum() else " " for letter in self._open_lesson().title).split()
        offered = self._path or Path("-".join(words).lower()[:80] or "lesson")
        if path := ask_for_path(self._window, offered, "Save lesson", [_LESSONS]):
            self.save_to(path)
        return path is not None

    def save_to(self, path: Path) -> None:
        remark = save_lesson(self._open_lesson(), path)
        self._saved, self._path = self.lesson, path.resolve()
        self._stamp = self._stamp_now()
        self._player.told.emit(f"Saved {path}. {remark}".strip())
        self.used.emit(path)
        self.changed.emit()

    def go_to(self, position: int) -> None:
        """A step that cannot be shown is chosen all the same, so that the next key gets past it."""
        if not 0 <= position < len(self.steps):
            return
        self.position, self._as_kept = position, None
        try:
            self._moments.show(self.steps[position])
            self._as_kept, self._run = _subject(self._player.wanted), self._player.wanted.run
        finally:
            self.on_stage = True
            self.changed.emit()

    def forward(self) -> None:
        self.go_to(self.position + 1)

    def back(self) -> None:
        self.go_to(self.position - 1)

    def add_step(self) -> None:
        """Of the moment in view, after the chosen step."""
        step = Bookmark(self._player.wanted.scene.title, self._keep())
        if self.lesson is None:
            self._begin(Lesson("My lesson"), None)
        place = self.position + bool(self.steps)
        self._set_steps([*self.steps[:place], step, *self.steps[place:]], place, in_view=True)
        self.added.emit()

    def update_step(self) -> None:
        """Gives the chosen step the moment in view, and keeps its words."""
        if step := self.step:
            moment = self._keep()
            play_from = None if step.play_from is None else min(step.play_from, moment.frame)
            self.on_stage, self._as_kept = True, _subject(self._player.wanted)
            self.edit_step(moment=moment, play_from=play_from, plot=step.plot * (step.plot in plot_titles(moment)))

    def edit_step(self, **changes: Any) -> None:
        if step := self.step:
            steps = list(self.steps)
            steps[self.position] = replace(step, **changes)
            self.edit(steps=tuple(steps))

    def edit(self, **changes: Any) -> None:
        self.lesson = replace(self._open_lesson(), **changes)
        self.changed.emit()

    def move_step(self, places: int) -> None:
        if 0 <= (place := self.position + places) < len(steps := list(self.steps)):
            steps.insert(place, steps.pop(self.position))
            self.position = place
            self.edit(steps=tuple(steps))

    def remove_step(self) -> None:
        if self.step and questions.confirm(self._window, "Remove step", f"Remove “{self.step.title}” and its note?"):
            steps = self.steps[: self.position] + self.steps[self.position + 1 :]
            self._set_steps(steps, max(min(self.position, len(steps) - 1), 0))
            self.go_to(self.position)

    def _keep(self) -> Moment:
        moment = self._moments.keep()
        self._moments.note_kept(moment)
        if caveat := self._moments.caveat:
            self._player.told.emit(f"The step is kept. {caveat}")
        return moment

    def _set_steps(self, steps: Iterable[Bookmark], position: int, in_view: bool = False) -> None:
        self.position, self.on_stage = position, in_view
        self._as_kept = _subject(self._player.wanted) if in_view else None
        self.edit(steps=tuple(steps))

    def _begin(self, lesson: Lesson | None, path: Path | None) -> None:
        self.lesson = self._saved = lesson
        self._path, self.position, self.on_stage = path, 0, False
        self._stamp = self._stamp_now()
        self.changed.emit()

    def _open_lesson(self) -> Lesson:
        if self.lesson is None:
            raise InputError("No lesson is open. Add a step to begin one.")
        return self.lesson

    def _stamp_now(self) -> int | None:
        return self._path.stat().st_mtime_ns if self._path and self._path.exists() else None

    def _leave_the_stage(self) -> None:
        self.on_stage, self._as_kept = False, None

    def _follow_completion(self) -> None:
        if self._as_kept is not None and self._player.wanted.run == self._run:
            self._as_kept = _subject(self._player.wanted)
