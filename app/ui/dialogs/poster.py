"""The dialog that writes the frame on the screen as one large picture."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QLineEdit, QSpinBox, QWidget

from simloupe.dumps.metadata import partial_path
from simloupe.export.poster.job import MAX_SUPERSAMPLE, Poster, within_a_frame
from simloupe.scenes.errors import InputError
from simloupe.scenes.settings.parameters import MAX_SIDE
from simloupe.scenes.viewing.navigation import FreeViewParameters
from simloupe.scenes.viewing.tiles import MAX_POSTER_SIDE, TiledParameters
from simloupe.ui.dialogs.job import JobDialog
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts

_FORMATS = {"png": "PNG", "png16": "PNG with 16 bits", "exr": "EXR, with the raw channels"}
_EXISTING = {"refuse": "Leave it alone", "resume": "Resume it", "overwrite": "Replace it"}
_USUAL_WIDTH = 3840


class PosterDialog(JobDialog):
    resumable = "Finished tiles can be resumed."

    def __init__(self, player: Player, parent: QWidget) -> None:
        super().__init__("Poster", player, parent)
        self.file, self.format, self.existing = QLineEdit(), parts.choice(_FORMATS), parts.choice(_EXISTING)
        self.columns, self.rows = (QSpinBox(minimum=1, suffix=" px") for _ in range(2))
        self.supersample = QSpinBox(minimum=1, maximum=MAX_SUPERSAMPLE, suffix="× each way")
        self.form.addRow("File", parts.row(self.file, parts.button("Browse…", self._browse)))
        self.form.addRow("Format", self.format)
        self.form.addRow("Size", parts.row(self.columns, self.rows))
        self.form.addRow("Supersampling", self.supersample)
        self.form.addRow("If it exists", self.existing)
        self.add_footer()
        self.format.currentIndexChanged.connect(lambda: self.file.setText(self._named()))
        self._scene_name = ""
        player.opened.connect(lambda: self.follow_scene() if self.isVisible() else None)

    def follow_scene(self) -> None:
        """What was chosen for a scene stays, so that its poster can be resumed. It starts with the view's shape."""
        wanted, parameters = self._player.wanted, self._player.parameters
        if self.job.running or self._scene_name == wanted.scene.name:
            return
        self._scene_name, size = wanted.scene.name, (parameters.width, parameters.height)
        if isinstance(parameters, FreeViewParameters):
            size = _USUAL_WIDTH, round(_USUAL_WIDTH * wanted.size[1] / wanted.size[0])
        for box, side in zip((self.columns, self.rows), size, strict=True):
            box.setMaximum(MAX_POSTER_SIDE if isinstance(parameters, TiledParameters) else MAX_SIDE)
            box.setValue(side)
        self.file.setText(str(Path.home() / "simloupe-exports" / f"{wanted.scene.name}{self._suffix}"))
        self.progress.setValue(0)
        self.status.clear()

    @property
    def _suffix(self) -> str:
        return ".exr" if self.format.currentData() == "exr" else ".png"

    def _named(self) -> str:
        """The file, with the suffix of the format."""
        name = self.file.text().strip()
        return name and (name[:-4] if name.lower().endswith((".png", ".exr")) else name) + self._suffix

    def _browse(self) -> None:
        options = QFileDialog.Option.DontConfirmOverwrite
        if chosen := QFileDialog.getSaveFileName(self, "Poster", self.file.text(), options=options)[0]:
            self.file.setText(chosen)

    def task(self) -> tuple[str, *tuple[object, ...]]:
        wanted, policy = self._player.wanted, self.existing.currentData()
        if wanted.dump is not None:
            raise InputError("A poster is computed afresh, so it needs a scene. Open the dump's .json file instead.")
        if self.file.text().strip().lower().endswith(".exr"):
            self.format.setCurrentIndex(self.format.findData("exr"))
        if not self._named():
            raise InputError("Choose a file to write.")
        path, size = Path(self._named()).expanduser(), (self.columns.value(), self.rows.value())
        if policy != "overwrite" and path.exists():
            raise InputError(f"{path} already exists. Choose another name, or choose to replace it.")
        if policy == "refuse" and partial_path(path).exists():
            raise InputError(f"{path} was begun earlier. Choose to resume it or to replace it.")
        scene = wanted.scene.with_settings(dict(zip(("width", "height"), within_a_frame(size), strict=True)))
        bits = 16 if self.format.currentData() == "png16" else None
        shown = (scene, path, size, wanted.index, wanted.channel, self.supersample.value(), bits)
        resume, overwrite = policy == "resume", policy == "overwrite"
        poster = Poster(*shown, tier=wanted.tier, backend=self._player.backend, resume=resume, overwrite=overwrite)
        return "simloupe.export.poster.run:make_poster", poster
