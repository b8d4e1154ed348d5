"""A dump's file names and its metadata."""

import contextlib
import hashlib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from simloupe.scenes.oracle import Numbers

FORMAT_VERSION = 1


class Metadata(BaseModel):
    """A dump's JSON file.

    The first eight keys are the classic ones. Other programs write no more, which leaves `format` unset.
    """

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
    inputs: dict[str, str] = {}  # the SHA-256 of each copy of an input, by its file's name; some dumps have none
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
class DumpFiles:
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

    def frame(self, index: int) -> Path:
        return self.directory / f"{self.workload}-f{index:04d}.f32"

    def record(self) -> Metadata | None:
        try:
            return Metadata.model_validate_json(self.metadata.read_bytes())
        except (OSError, ValueError):
            return None

    def copies(self, record: Metadata) -> list[Path]:
        """The copies of inputs that a dump's scene names. A path that has been edited to lead elsewhere is none."""
        named = (
            (self.attachment(key, str(name)), str(name)) for key, name in record.scene.items() if key.isidentifier()
        )
        return [copy for copy, name in named if copy.name.casefold() == name.casefold()]

    def recorded(self, record: Metadata | None) -> list[Path]:
        """The files that belong to a dump, by its metadata.

        That may count too few frames, if its writer was killed. A planned frame of the right size is then its own.
        """
        if record is None:
            return []
        size = 4 * record.m * record.n * (3 if record.layout == "px,py,pz" else 1)
        frames = {index: self.frame(index) for index in frame_numbers(self.directory) if index < record.frames}
        frames = {index: path for index, path in frames.items() if path.is_file()}
        finished = record.frames_done if record.format else record.frames
        own = [path for index, path in frames.items() if index < finished or path.stat().st_size == size]
        return [self.metadata, self.checkpoint, *self.copies(record), *own]


def frame_numbers(folder: Path, others: Iterable[Path] = ()) -> set[int]:
    """The numbers in the names of a folder's files and of other paths. No other frame can be there, or in their way."""
    names = [*(folder.iterdir() if folder.is_dir() else ()), *map(os.path.realpath, others)]
    return {int(number) for name in names for number in re.findall(r"-[fF](\d{4,9})\.", str(name))}


def partial_path(path: Path) -> Path:
    """Where a file is written before it is renamed into place."""
    return path.with_name(f".{path.name}.partial")
