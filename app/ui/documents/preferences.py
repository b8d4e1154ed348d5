"""What the window remembers between runs: its look, its layout and recent files."""

import contextlib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel
from PySide6.QtCore import QStandardPaths

from simloupe.scenes.files.replacing import replacing

_MOST_RECENT = 10


def folder() -> Path:
    return Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.GenericConfigLocation), "simloupe")


class Preferences(BaseModel):
    version: Literal[1] = 1
    theme: Literal["dark", "light"] = "dark"
    timings: Literal["unfolded", "folded", "hidden"] = "folded"
    layout: dict[str, str] = {}  # Qt's own states, in hexadecimal
    recent: list[str] = []

    @classmethod
    def load(cls) -> tuple["Preferences", str]:
        """With a message if the file is damaged. It is then set aside, not overwritten."""
        path = folder() / "preferences.json"
        try:
            return cls.model_validate_json(path.read_bytes()), ""
        except OSError:
            return cls(), ""
        except ValueError:
            kept = path
            with contextlib.suppress(OSError):  # then it cannot be overwritten either
                kept = path.replace(path.with_suffix(".damaged"))
            return cls(), f"The saved preferences cannot be read, so the defaults are used. They are kept as {kept}."

    def save(self) -> None:
        folder().mkdir(parents=True, exist_ok=True)
        with replacing(folder() / "preferences.json") as temporary:
            temporary.write_text(self.model_dump_json(indent=1), "utf-8")

    def note_recent(self, path: Path) -> None:
        """Scripts are counted apart, so that other files do not push them out of the gallery."""
        paths = list(dict.fromkeys([str(path.resolve()), *self.recent]))
        scripts = [one for one in paths if one.lower().endswith(".py")]
        others = [one for one in paths if one not in scripts]
        self.recent = [one for one in paths if one in scripts[:_MOST_RECENT] + others[:_MOST_RECENT]]
