"""A dump's file names and its metadata."""

import contextlib
import hashlib
import re
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from simloupe.scenes.oracle import Numbers

FORMAT_VERSION = 1


class Metadata(BaseModel):
    """The first eight keys are the classic ones. Other programs write no more, which leaves `format` unset."""

    model_config = ConfigDict(extra="ignore")

    workload: str
    kind: str
    m: int
    n: int
    frames: int
    dt: float
    substeps: int
    layout: str

    format: int | None = None
    channel: str | None = None
    frames_done: int = 0
    tier: Literal["exact", "fast"] = "exact"
    backend: str = ""
    device: str = ""
    versions: dict[str, str] = {}
    scene: dict[str, Any] = {}
    verify: str = "off"
    # One entry for each finished frame.
    checksums: list[str] = []
    diagnostics: list[dict[str, Any]] = []
    verdicts: list[dict[str, Any] | None] = []


def versions() -> dict[str, str]:
    found = {}
    for package in ("simloupe", "taichi", "numpy"):
        with contextlib.suppress(PackageNotFoundError):
            found[package] = version(package)
    return found


def checksum(frame: Numbers) -> str:
    return hashlib.sha256(frame.data).hexdigest()


@dataclass(frozen=True)
class Files:
    """The files of one workload in a folder that others may share."""

    directory: Path
    workload: str

    @property
    def metadata(self) -> Path:
        return self.directory / f"{self.workload}.json"

    @property
    def checkpoint(self) -> Path:
        return self.directory / f".{self.workload}.checkpoint.npz"

    @property
    def lock(self) -> Path:
        return self.directory / f".{self.workload}.lock"

    def attachment(self, key: str, original: str) -> Path:
        """The dump's own copy of a file that its scene reads."""
        suffix = Path(original).suffix.lower().replace(".json", ".jsn")  # or it would look like another dump
        return self.directory / f"{self.workload}-input-{key}{suffix}"

    def attachments(self) -> list[Path]:
        return [path for path, _ in self._matching(r"{}-input-[a-z_]+(?!\.json$)(\.[^.]*)?")]

    def frame(self, index: int) -> Path:
        return self.directory / f"{self.workload}-f{index:04d}.f32"

    def existing_frames(self) -> dict[int, Path]:
        return {int(found[1]): path for path, found in self._matching(r"{}-f(\d{{4,}})\.f32")}

    def leftovers(self) -> list[Path]:
        """Half-written files of a writer that was killed."""
        pattern = r"\.\.?{}(-f\d{{4,}}\.f32|-input-.*|\.json|\.checkpoint\.npz)\.partial"
        return [path for path, _ in self._matching(pattern)]

    def _matching(self, template: str) -> list[tuple[Path, re.Match[str]]]:
        pattern = re.compile(template.format(re.escape(self.workload)))
        return [(path, found) for path in self.directory.iterdir() if (found := pattern.fullmatch(path.name))]


def partial(path: Path) -> Path:
    """Where a file is written before it is renamed into place."""
    return path.with_name(f".{path.name}.partial")
