"""The export dialog. It is not modal, and the export has its own process, so the preview stays alive."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QProgressBar,
    QSpinBox,
    QWidget,
)

from simloupe.dumps.outputs import check_marked
from simloupe.export.job import MAX_FPS, MAX_SUPERSAMPLE, Job, Notice, Outcome, Pictures, Progress
from simloupe.scenes.errors import InputError
from simloupe.scenes.settings.parameters import MAX_FRAMES, MAX_SIDE
from simloupe.ui.playback.job import CRASHED, BackgroundJob
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts

_OUTPUTS = {"frames": ".f32 frames", "gif": "GIF", "mp4": "MP4", "png": "PNGs"}
_EXISTING = {"refuse": "Leave them alone", "resume": "Resume the dump", "overwrite": "Replace them"}
_SECONDS_TO_STOP = 10.0


class ExportDialog(QDialog):
    def __init__(self, player: Player, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export")
        self.setMinimumWidth(480)
        self._player, self.job = player, BackgroundJob()
        self.job.produced.connect(self._take)
        self.job.ended.connect(self._finish)
        self._notices: list[str] = []
        self.folder = QLineEdit(str(Path.home() / "simloupe-exports"))
        self.outputs = {name: QCheckBox(text) for name, text in _OUTPUTS.items()}
        for name in ("frames", "gif"):
            self.outputs[name].setChecked(True)
        self.frames = QSpinBox(minimum=1, maximum=MAX_FRAMES)
        self.columns, self.rows = (QSpinBox(minimum=1, maximum=MAX_SIDE, suffix=" px") for _ in range(2))
        self.fps = QSpinBox(minimum=1, maximum=MAX_FPS, value=30, suffix=" frames/s")
        self.supersample = QSpinBox(minimum=1, maximum=MAX_SUPERSAMPLE, suffix="× each way")
        self.channel, self.existing = QComboBox(), parts.choice(_EXISTING)
        self.progress, self.status = QProgressBar(value=0), parts.label(wrap=True)
        self.status.setMinimumHeight(3 * self.fontMetrics().lineSpacing())
        self.start, self.cancel = parts.button("Export", self._start, default=True), parts.button("Close", self._cancel)
        self.start.setProperty("role", "primary")
        form = QFormLayout(self)
        form.addRow("Folder", parts.row(self.folder, parts.button("Browse…", self._browse)))
        form.addRow("Write", parts.row(*self.outputs.values()))
        form.addRow("Frames", self.frames)
        form.addRow("Size", parts.row(self.columns, self.rows))
        form.addRow("Channel in .f32", self.channel)
        form.addRow("Movie rate", self.fps)
        form.addRow("Supersampling", self.supersample)
        form.addRow("If files exist", self.existing)
        form.addRow(self.progress)
        form.addRow(self.status)
        form.addRow(parts.row(self.cancel, self.start))
        for box in (self.frames, self.columns, self.rows):
            box.valueChanged.connect(self._show_bytes)
        player.opened.connect(self.follow_scene)

    def follow_scene(self) -> None:
        if self.job.running:
            return
        parameters, live = self._player.parameters, self._player.wanted.dump is None
        self.progress.setValue(0)
        self.status.clear()
        self.frames.setValue(parameters.frames)
        self.columns.setValue(parameters.width)
        self.rows.setValue(parameters.height)
        self.channel.clear()
        self.channel.addItems(parameters.channels)
        for widget in (self.frames, self.channel, self.outputs["frames"]):
            widget.setEnabled(live)
        self._show_bytes()

    def _show_bytes(self) -> None:
        parameters = self._player.parameters
        cells = self.columns.value() * self.rows.value() if parameters.is_grid else parameters.cells
        self.outputs["frames"].setText(f"{_OUTPUTS['frames']} ({4 * cells * self.frames.value() / 1e6:,.1f} MB)")

    def stop(self) -> None:
        """Cancels, and waits until the finished frames are safe."""
        self.job.stop(_SECONDS_TO_STOP)

    def _browse(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self, "Export to", self.folder.text()):
            self.folder.setText(chosen)

    def _pictures(self, folder: Path) -> Pictures:
        wanted = self._player.wanted
        name, policy = wanted.scene.name, self.existing.currentData()
        places = {"gif": folder / f"{name}.gif", "mp4": folder / f"{name}.mp4", "png": folder / f"{name}-png"}
        gif, mp4, png = (path if self.outputs[kind].isChecked() else None for kind, path in places.items())
        for path in (gif, mp4, png):
            if path and policy == "refuse" and path.exists():
                check_marked(path)
                raise InputError(f"{path} already exists. Choose another folder, or choose to replace it.")
        size = (self.columns.value(), self.rows.value())
        return Pictures(gif, mp4, png, self.fps.value(), size, self.supersample.value(), wanted.channel, named=False)

    def _task(self) -> tuple[str, *tuple[object, ...]]:
        wanted, backend, policy = self._player.wanted, self._player.backend, self.existing.currentData()
        if not self.folder.text().strip():
            raise InputError("Choose a folder to export to.")
        folder = Path(self.folder.text()).expanduser()
        if wanted.dump is not None:
            restyled = replace(wanted.dump, scene=wanted.scene)
            return "simloupe.export.encoding:encode", restyled, self._pictures(folder), backend
        settings = {"frames": self.frames.value(), "width": self.columns.value(), "height": self.rows.value()}
        job = Job(
            wanted.scene.with_settings(settings),
            folder if self.outputs["frames"].isChecked() else None,
            self.channel.currentText(),
            self._pictures(folder),
            wanted.tier,
            backend,
            resume=policy == "resume",
            overwrite=policy == "overwrite",
        )
        return "simloupe.export.run:export", job

    def _start(self) -> None:
        try:
            self.job.start(*self._task(), cancellable=True)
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
            self._say(_conclusion(event))

    def _say(self, text: str) -> None:
        self.status.setText("\n".join([text, *self._notices[:2]]))

    def _finish(self, problem: str) -> None:
        if problem:
            self._say(problem + " Finished .f32 frames can be resumed." * (problem == CRASHED))
        if self.isHidden():
            self._player.told.emit(self.status.text())
        self._enable_buttons()

    def _enable_buttons(self) -> None:
        self.start.setEnabled(not self.job.running)
        self.cancel.setText("Cancel" if self.job.running else "Close")


def _conclusion(outcome: Outcome) -> str:
    if outcome.cancelled:
        return f"Cancelled after {outcome.done} of {outcome.total} frames. Finished .f32 frames can be resumed."
    wrote = f"Wrote {', '.join(path.name for path in outcome.written)}."
    if outcome.failures:
        wrote += f" {len(outcome.failures)} frames failed their checks, the first being {outcome.failures[0]}"
    return "\n".join([wrote, *outcome.checks])
