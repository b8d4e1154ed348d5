"""Asking where to save a file."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from simloupe.scenes.files.formats import FileFormat
from simloupe.scenes.files.scene import Scene
from simloupe.ui.dialogs import questions


def name_filter(one: FileFormat) -> str:
    return f"{one.name} ({' '.join('*' + suffix.strip('*') for suffix in one.suffixes)})"


def ask_where(parent: QWidget, scene: Scene, title: str, formats: list[FileFormat], ending: str = "") -> Path | None:
    """It offers the scene's name and that ending, in the scene's folder."""
    folder = scene.file.parent if scene.file else Path()
    return ask_for_path(parent, folder / f"{scene.name}{ending}", title, formats)


def ask_for_path(parent: QWidget, offered: Path, title: str, formats: list[FileFormat]) -> Path | None:
    """A name that has none of the formats' suffixes is given the chosen format's."""
    suffixes = {name_filter(one): one.suffixes for one in formats}
    chosen, kind = QFileDialog.getSaveFileName(parent, title, str(offered), ";;".join(suffixes))
    if not chosen or any(chosen.lower().endswith(one.suffixes) for one in formats):
        return Path(chosen) if chosen else None
    path = Path(chosen + suffixes.get(kind, formats[0].suffixes)[0])  # Qt would take "zoom 4.6" to have a suffix
    return path if not path.exists() or questions.confirm(parent, title, f"Replace {path.name}?") else None
