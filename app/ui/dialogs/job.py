"""What the dialogs that write files share. They are not modal, and a job has its own process, so the preview lives."""

from PySide6.QtWidgets import QDialog, QFormLayout, QProgressBar, QWidget

from simloupe.export.job import Notice, Outcome, Progress
from simloupe.scenes.errors import InputError
from simloupe.ui.dialogs.status import StatusText
from simloupe.ui.playback.job import CRASHED, BackgroundJob
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts

_SECONDS_TO_STOP, _MOST_NOTICES = 10.0, 20


class JobDialog(QDialog):
    """A subclass fills `form`, ends it with `add_footer`, and says what to run."""

    resumable: str  # says what is left of a job that was stopped

    def __init__(self, title: str, player: Player, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(480)
        self._player, self.job, self.form = player, BackgroundJob(), QFormLayout(self)
        self.job.produced.connect(self._take)
        self.job.ended.connect(self._finish)
        self._notices: list[str] = []

    def add_footer(self) -> None:
        self.progress, self.status = QProgressBar(value=0), StatusText(lines=4)
        self.start, self.cancel = parts.button("Export", self._start, default=True), parts.button("Close", self._cancel)
        self.start.setProperty("role", "primary")
        self.one_side = parts.label("Only side A is written. Save picture (Ctrl+I) keeps both.", "muted")
        self._player.changed.connect(self._follow_comparison)
        self.form.addRow(self.one_side)
        self.form.addRow(self.progress)
        self.form.addRow(self.status)
        self.form.addRow(parts.row(self.cancel, self.start))
        self._follow_comparison()

    def task(self) -> tuple[str, *tuple[object, ...]]:
        """A generator's name, and its arguments."""
        raise NotImplementedError

    def stop(self) -> None:
        """Cancels, and waits until what is finished is safe."""
        self.job.stop(_SECONDS_TO_STOP)

    def _follow_comparison(self) -> None:
        self.one_side.setHidden(self._player.wanted.compare == "off")

    def _start(self) -> None:
        try:
            self.job.start(*self.task(), cancellable=True)
        except (InputError, OSError) as error:
            self.status.setText(str(error))
            return
        self._notices = []
        self.progress.setValue(0)
        self.status.setText("Starting…")
        self._enable_buttons()

    def _cancel(self) -> None:
        if self.job.running:
            self.job.cancel()
        else:
            self.close()

    def _take(self, event: object) -> None:
        if isinstance(event, Notice):
            self._notices.append(event.text)
        elif isinstance(event, Progress):
            self.progress.setMaximum(event.total)
            self.progress.setValue(event.done)
            self._say(str(event))
        elif isinstance(event, Outcome):
            self._say(_conclusion(event, self.resumable))

    def _say(self, text: str) -> None:
        self.status.setText("\n".join([text, *self._notices[:_MOST_NOTICES]]))

    def _finish(self, problem: str) -> None:
        if problem:
            self._say(problem + f" {self.resumable}" * (problem == CRASHED))
        if self.isHidden():
            self._player.told.emit(self.status.text())
        self._enable_buttons()

    def _enable_buttons(self) -> None:
        self.start.setEnabled(not self.job.running)
        self.cancel.setText("Cancel" if self.job.running else "Close")


def _conclusion(outcome: Outcome, resumable: str) -> str:
    if outcome.cancelled:
        return f"Cancelled after {outcome.done} of {outcome.total} {outcome.unit}. {resumable}"
    wrote = f"Wrote {', '.join(path.name for path in outcome.written)}."
    if outcome.failures:
        wrote += f" {len(outcome.failures)} {outcome.unit} failed their checks, the first being {outcome.failures[0]}"
    return "\n".join([wrote, *outcome.checks])
