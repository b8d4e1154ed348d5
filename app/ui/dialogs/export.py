"""The dialog that exports frames, movies and stills."""

import re
import textwrap
from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QComboBox, QFileDialog, QLineEdit, QSpinBox, QWidget

from simloupe.dumps.outputs import check_marked
from simloupe.export import sizes
from simloupe.export.job import MAX_FPS, MAX_SUPERSAMPLE, MP4_MEGABYTES, Job, Pictures, frame_range
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.scene import Scene
from simloupe.scenes.settings.parameters import MAX_FRAMES, MAX_SIDE, PacedParameters, Parameters
from simloupe.scenes.viewing.navigation import FreeViewParameters
from simloupe.ui.dialogs.job import JobDialog
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts

_OUTPUTS = {"mp4": "MP4", "gif": "GIF", "png": "PNGs", "frames": ".f32 frames"}
_EXISTING = {"refuse": "Leave them alone", "resume": "Resume the dump", "overwrite": "Replace them"}
_MAILABLE_MEGABYTES = 15  # mail takes 25, and makes a file a third larger
_USUAL_SIZE, _MOST_USUAL_FRAMES = (1280, 720), 1000
_NAME = re.compile(r'[^./\\:*?"<>|\x00-\x1f][^/\\:*?"<>|\x00-\x1f]*')
_LONGEST_NAME = 200  # bytes, which leaves room for a frame's number and a suffix


def _usual_size(parameters: Parameters) -> tuple[int, int]:
    """The scene's shape, as large as fits a small screen. A scene that is drawn at any size is not enlarged."""
    scale = min(_USUAL_SIZE[0] / parameters.width, _USUAL_SIZE[1] / parameters.height)
    if scale >= 1 and isinstance(parameters, FreeViewParameters):
        return parameters.width, parameters.height
    return max(2 * round(parameters.width * scale / 2), 2), max(2 * round(parameters.height * scale / 2), 2)


class ExportDialog(JobDialog):
    """Its defaults give a movie that can be mailed."""

    resumable = "Finished .f32 frames can be resumed."

    def __init__(self, player: Player, parent: QWidget) -> None:
        super().__init__("Export", player, parent)
        self.folder, self.name = QLineEdit(str(Path.home() / "simloupe-exports")), QLineEdit()
        self.outputs = {name: QCheckBox(text) for name, text in _OUTPUTS.items()}
        self.first, self.last = (QSpinBox(maximum=0, prefix=prefix) for prefix in ("from ", "to "))
        self.frames = QSpinBox(minimum=1, maximum=MAX_FRAMES, prefix="in a run of ")
        self.columns, self.rows = (QSpinBox(minimum=1, maximum=MAX_SIDE, suffix=" px") for _ in range(2))
        self.fps = QSpinBox(minimum=1, maximum=MAX_FPS, value=30, suffix=" frames/s")
        self.limit = QSpinBox(maximum=MP4_MEGABYTES[1], value=_MAILABLE_MEGABYTES, suffix=" MB")
        self.supersample = QSpinBox(minimum=1, maximum=MAX_SUPERSAMPLE, suffix="× each way")
        self.channel, self.existing = QComboBox(minimumContentsLength=12), parts.choice(_EXISTING)
        self.channel.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.sizes = parts.label()
        self._followed: object = None
        self._lay_out()
        self.frames.valueChanged.connect(self._follow_length)
        for box in (self.first, self.last, self.frames, self.columns, self.rows, self.fps, self.limit):
            box.valueChanged.connect(self._show_sizes)
        for output in self.outputs.values():
            output.toggled.connect(self._show_sizes)
        self.channel.activated.connect(self._show_sizes)
        player.changed.connect(self._follow_if_shown)

    def _lay_out(self) -> None:
        self.setMinimumWidth(560)
        self.limit.setSpecialValueText("None")
        self.frames.setKeyboardTracking(False)  # or the first digit that is typed would cut the range short
        form = self.form
        form.addRow("Folder", parts.row(self.folder, parts.button("Browse…", self._browse)))
        form.addRow("Name", self.name)
        form.addRow("Write", parts.row(*self.outputs.values()))
        form.addRow("Frames", parts.row(self.first, self.last, self.frames))
        form.addRow("Picture size", parts.row(self.columns, self.rows))
        form.addRow("Supersampling", self.supersample)
        form.addRow("Movie rate", self.fps)
        form.addRow("MP4 limit", self.limit)
        form.addRow("Channel in .f32", self.channel)
        form.addRow("If files exist", self.existing)
        form.addRow("On disk", self.sizes)
        self.add_footer()

    def _follow_if_shown(self) -> None:
        if self.isVisible():
            self.follow_scene()

    def follow_scene(self) -> None:
        """What was chosen stays until the scene, its size, its length or its channels change."""
        wanted, parameters = self._player.wanted, self._player.parameters
        live, name = wanted.dump is None, wanted.scene.name
        followed = name, live, parameters.width, parameters.height, parameters.frames, parameters.channels
        if self.job.running or followed == self._followed:
            self._show_sizes()
            return
        self._followed = followed
        self.progress.setValue(0)
        self.status.clear()
        self.name.setText(re.sub(r'^\.|[/\\:*?"<>|]', "_", name))
        self.channel.clear()
        self.channel.addItems(parameters.channels)
        for kind, output in self.outputs.items():
            output.setChecked(kind == ("mp4" if parameters.frames > 1 else "png"))
        self.frames.setValue(parameters.frames)
        self.first.setValue(0)
        self.last.setValue(min(parameters.frames, _MOST_USUAL_FRAMES) - 1)
        for box, side in zip((self.columns, self.rows), _usual_size(parameters), strict=True):
            box.setValue(side)
        for widget in (self.frames, self.outputs["frames"]):
            widget.setEnabled(live)
        self._show_sizes()

    def _follow_length(self, frames: int) -> None:
        """A range that reached the end of the run still does."""
        at_the_end = self.last.value() == self.last.maximum()
        for box in (self.first, self.last):
            box.setMaximum(frames - 1)
        if at_the_end:
            self.last.setValue(frames - 1)

    def _show_sizes(self) -> None:
        self.limit.setEnabled(self._writes("mp4"))
        self.channel.setEnabled(self._writes("frames"))
        try:
            pictures, scene = self._pictures(Path(), "a"), self._scene()
            lines = sizes.in_words(pictures, scene)
            if self._writes("frames"):
                lines.append(sizes.dump_in_words(scene.for_channel(scene.channel(self.channel.currentText()))))
        except InputError as error:
            lines = textwrap.wrap(str(error), 60, max_lines=4)
        self.sizes.setText("\n".join(lines) or "Nothing. Choose what to write.")

    def _writes(self, kind: str) -> bool:
        return self.outputs[kind].isChecked()

    def _browse(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self, "Export to", self.folder.text()):
            self.folder.setText(chosen)

    def _chosen_name(self) -> str:
        name = re.sub(r"\.(mp4|gif|png)$", "", self.name.text().strip(), flags=re.IGNORECASE)
        if not _NAME.fullmatch(name) or len(name.encode(errors="replace")) > _LONGEST_NAME:
            raise InputError('Give a short name, with no dot at its start and none of / \\ : * ? " < > |.')
        return name

    def _scene(self) -> Scene:
        """The run stops with the range, unless its length changes its frames, as a zoom's does."""
        scene = self._player.wanted.scene
        if self._player.wanted.dump is not None:
            return scene
        paced = isinstance(scene.parameters, PacedParameters)
        settings = {"frames": self.frames.value() if paced else self.last.value() + 1}
        if isinstance(scene.parameters, FreeViewParameters):
            settings |= {"width": self.columns.value(), "height": self.rows.value()}
        return scene.with_settings(settings)

    def _pictures(self, folder: Path, name: str) -> Pictures:
        places = {"gif": folder / f"{name}.gif", "mp4": folder / f"{name}.mp4", "png": folder / f"{name}-png"}
        frames = frame_range(self.first.value(), self.last.value())
        if len(frames) == 1:
            places["png"] = folder / f"{name}.png"
        gif, mp4, png = (path if self._writes(kind) else None for kind, path in places.items())
        if not (gif or mp4 or png):
            return Pictures()
        look = self.fps.value(), (self.columns.value(), self.rows.value()), self.supersample.value()
        limit = (mp4 and self.limit.value()) or None
        return Pictures(gif, mp4, png, *look, self._player.wanted.channel, False, frames, limit)

    def task(self) -> tuple[str, *tuple[object, ...]]:
        wanted, backend, policy = self._player.wanted, self._player.backend, self.existing.currentData()
        self.frames.interpretText()
        if not self.folder.text().strip():
            raise InputError("Choose a folder to export to.")
        if not any(map(self._writes, self.outputs)):
            raise InputError("Choose what to write.")
        folder, name = Path(self.folder.text()).expanduser(), self._chosen_name()
        pictures = self._pictures(folder, name)
        for path in (pictures.gif, pictures.mp4, pictures.png):
            if path and policy == "refuse" and path.exists():
                check_marked(path)
                raise InputError(f"{path} already exists. Choose another name, or choose to replace it.")
        if wanted.dump is not None:
            return "simloupe.export.encoding:encode", replace(wanted.dump, scene=wanted.scene), pictures, backend
        job = Job(
            replace(self._scene(), name=name),
            folder if self._writes("frames") else None,
            self.channel.currentText(),
            pictures,
            wanted.tier,
            backend,
            resume=policy == "resume",
            overwrite=policy == "overwrite",
        )
        return "simloupe.export.run:export", job
