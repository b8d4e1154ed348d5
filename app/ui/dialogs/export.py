"""The dialog that exports frames, movies and stills."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QComboBox, QFileDialog, QLineEdit, QSpinBox, QWidget

from simloupe.dumps.outputs import check_marked
from simloupe.export.job import MAX_FPS, MAX_SUPERSAMPLE, Job, Pictures
from simloupe.scenes.errors import InputError
from simloupe.scenes.settings.parameters import MAX_FRAMES, MAX_SIDE
from simloupe.ui.dialogs.job import JobDialog
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts

_OUTPUTS = {"frames": ".f32 frames", "gif": "GIF", "mp4": "MP4", "png": "PNGs"}
_EXISTING = {"refuse": "Leave them alone", "resume": "Resume the dump", "overwrite": "Replace them"}


class ExportDialog(JobDialog):
    resumable = "Finished .f32 frames can be resumed."

    def __init__(self, player: Player, parent: QWidget) -> None:
        super().__init__("Export", player, parent)
        self.folder = QLineEdit(str(Path.home() / "simloupe-exports"))
        self.outputs = {name: QCheckBox(text) for name, text in _OUTPUTS.items()}
        for name in ("frames", "gif"):
            self.outputs[name].setChecked(True)
        self.frames = QSpinBox(minimum=1, maximum=MAX_FRAMES)
        self.columns, self.rows = (QSpinBox(minimum=1, maximum=MAX_SIDE, suffix=" px") for _ in range(2))
        self.fps = QSpinBox(minimum=1, maximum=MAX_FPS, value=30, suffix=" frames/s")
        self.supersample = QSpinBox(minimum=1, maximum=MAX_SUPERSAMPLE, suffix="× each way")
        self.channel, self.existing = QComboBox(), parts.choice(_EXISTING)
        form = self.form
        form.addRow("Folder", parts.row(self.folder, parts.button("Browse…", self._browse)))
        form.addRow("Write", parts.row(*self.outputs.values()))
        form.addRow("Frames", self.frames)
        form.addRow("Size", parts.row(self.columns, self.rows))
        form.addRow("Channel in .f32", self.channel)
        form.addRow("Movie rate", self.fps)
        form.addRow("Supersampling", self.supersample)
        form.addRow("If files exist", self.existing)
        self.add_footer()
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

    def task(self) -> tuple[str, *tuple[object, ...]]:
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
