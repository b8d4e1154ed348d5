"""Writing a dump so that, whenever the writer dies, what is on the disk is true.

Every file is written under another name, synced, and renamed. Frames are renamed in order, and the metadata counts a
frame only once it is in place.
"""

import contextlib
import io
import os
import shutil
import zipfile
from collections.abc import Mapping
from pathlib import Path
from time import monotonic
from typing import Any, Self

import numpy as np
from filelock import BaseFileLock, FileLock, Timeout

from simloupe.dumps.metadata import FORMAT_VERSION, Files, Metadata, checksum, partial, versions
from simloupe.dumps.reader import Dump, open_dump
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.scene import Scene
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.settings.parsing import flattened

_METADATA_SHARE = 0.03  # of the time: the file grows with the run, and is rewritten whole


def write_synced(path: Path, content: Any) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def exclusive(path: Path, what: str) -> BaseFileLock:
    """Takes a lock that the system gives up when its process dies."""
    lock = FileLock(path, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another export is writing {what}. Wait for it, or choose another place.") from None
    return lock


class DumpWriter:
    """A context manager that holds the dump's lock. Call `begin` first, then `stage` and `commit` for each frame."""

    def __init__(self, directory: Path, scene: Scene, channel: str, tier: str, verify: str) -> None:
        self.files = Files(directory, scene.name)
        self._scene = scene
        self._begun = False
        self._next_save = 0.0
        given = {key: path for key in scene.parameters.attached() if (path := getattr(scene.parameters, key))}
        self._copies = {Path(path): self.files.attachment(key, path) for key, path in given.items()}
        self.metadata = Metadata(
            workload=scene.name,
            kind=scene.model.kind,
            frames=scene.parameters.frames,
            **scene.parameters.header(channel),
            format=FORMAT_VERSION,
            channel=channel,
            tier="exact" if tier == "exact" else "fast",
            versions=versions(),
            scene=scene.recipe() | {key: self._copies[Path(path)].name for key, path in given.items()},
            verify=verify,
        )

    def __enter__(self) -> Self:
        self.files.directory.mkdir(parents=True, exist_ok=True)
        self._lock = exclusive(self.files.lock, f"{self.files.workload} in {self.files.directory}")
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if self._begun:
                self._remove_leftovers()  # first, since on a full disk this makes room for the metadata
                with contextlib.suppress(*([OSError] if failure else [])):
                    self._save()
                self._remove_leftovers()
        finally:
            with contextlib.suppress(OSError):
                self.files.lock.unlink()
            self._lock.release()

    def begin(self, *, resume: bool, overwrite: bool, device: str) -> int:
        """Returns how many frames are already there. It removes nothing until every reason to refuse is past."""
        frames = self.files.existing_frames()
        if frames or self.files.metadata.exists():
            if resume:
                self._take_over(open_dump(self.files.directory, self.files.workload), device)
            elif not overwrite:
                raise InputError(
                    f"{self.files.directory} already holds {self.files.workload}. "
                    "Use --resume to go on with it, --overwrite to replace it, or another folder."
                )
        done = self.metadata.frames_done
        unwanted = [path for index, path in frames.items() if index >= done]
        self._check_room(sum(path.stat().st_size for path in unwanted))
        if not done:
            self.files.checkpoint.unlink(missing_ok=True)
        for original, copy in self._copies.items():
            self._replace(copy, original.read_bytes())
        self._begun = True
        self._save()  # before the old frames go, so that it never counts one that is not there
        kept = {path.resolve() for pair in self._copies.items() for path in pair}
        for path in unwanted + [path for path in self.files.attachments() if path.resolve() not in kept]:
            path.unlink()
        self._remove_leftovers()
        return done

    def stage(self, index: int, values: Numbers) -> str:
        """Writes a frame under its temporary name, and returns its checksum. Threads may do this side by side."""
        values = np.ascontiguousarray(values, "<f4")
        write_synced(partial(self.files.frame(index)), values.data)
        return checksum(values)

    def note_device(self, backend: str, device: str) -> None:
        """A resumed or spread run may have several."""
        for key, name in (("backend", backend), ("device", device)):
            names = filter(None, [*getattr(self.metadata, key).split("; "), name])
            setattr(self.metadata, key, "; ".join(dict.fromkeys(names)))

    def commit(self, digest: str, diagnostics: dict[str, Any], verdict: dict[str, Any] | None) -> None:
        """Puts the next frame in place."""
        metadata = self.metadata
        path = self.files.frame(metadata.frames_done)
        partial(path).replace(path)
        metadata.checksums.append(digest)
        metadata.diagnostics.append(diagnostics)
        metadata.verdicts.append(verdict)
        metadata.frames_done += 1
        if monotonic() >= self._next_save:
            self._save()

    def save_checkpoint(self, index: int, snapshot: Mapping[str, Numbers]) -> None:
        self._save()  # a checkpoint ahead of the metadata would be of no use
        archive, arrays = io.BytesIO(), dict[str, Any](snapshot, format=FORMAT_VERSION, index=index)
        np.savez(archive, **arrays)
        self._replace(self.files.checkpoint, archive.getbuffer())

    def checkpoint(self) -> tuple[int, dict[str, Numbers]] | None:
        """It only saves time: without a usable one, the run is made again from its start."""
        try:
            with np.load(self.files.checkpoint) as archive:
                arrays = dict(archive)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            return None
        index = int(arrays["index"])
        return (index, arrays) if arrays["format"] == FORMAT_VERSION and index < self.metadata.frames_done else None

    def _take_over(self, old: Dump, device: str) -> None:
        if difference := self._difference(old, device):
            raise InputError(
                f"{old.files.workload} in {old.files.directory} cannot be resumed: {difference}. "
                "Give the same settings as before, or use --overwrite."
            )
        kept = old.metadata
        sound = (not old.problem(at) and checksum(old[at]) == digest for at, digest in enumerate(kept.checksums))
        done = next((index for index, whole in enumerate(sound) if not whole), len(kept.checksums))
        lists = {name: getattr(kept, name)[:done] for name in ("checksums", "diagnostics", "verdicts")}
        taken = lists | {"frames_done": done, "backend": kept.backend, "device": kept.device}
        self.metadata = self.metadata.model_copy(update=taken)

    def _difference(self, old: Dump, device: str) -> str | None:
        if old.metadata.format is None:
            return "another program wrote it"
        parameters = self._scene.parameters
        before, now = (
            {"kind": scene.model.kind, "classic": scene.model.classic, "model": scene.model.name}
            | {"channel": about.channel, "tier": about.tier}
            | dict(flattened(scene.parameters.numeric_settings()))
            for scene, about in ((old.scene, old.metadata), (self._scene, self.metadata))
        )
        if parameters.stateful and old.tier == "fast" and old.metadata.frames_done:
            before["device"], now["device"] = old.metadata.device, device  # fast results belong to their device
        for key, value in before.items():
            if now.get(key) != value:
                return f"it was made with {key} = {value}, not {now.get(key)}"
        if parameters.frames < old.metadata.frames_done:
            return f"it has {old.metadata.frames_done} frames, more than the {parameters.frames} asked for"
        return None

    def _check_room(self, freed: int) -> None:
        needed = (self.metadata.frames - self.metadata.frames_done) * (4 * self._scene.parameters.cells + 1024)
        free = shutil.disk_usage(self.files.directory).free + freed
        if needed > free:
            raise InputError(
                f"The dump needs {needed / 1e6:,.0f} MB, and {self.files.directory} has {free / 1e6:,.0f} MB free. "
                "Lower --frames or --size, or choose another disk."
            )

    def _save(self) -> None:
        began = monotonic()
        self._sync_directory()
        self._replace(self.files.metadata, self.metadata.model_dump_json(indent=1).encode())
        self._next_save = began + (monotonic() - began) / _METADATA_SHARE

    def _replace(self, path: Path, content: Any) -> None:
        write_synced(partial(path), content)
        partial(path).replace(path)

    def _sync_directory(self) -> None:
        if os.name == "posix":  # Windows cannot open a folder, and journals renames itself
            descriptor = os.open(self.files.directory, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def _remove_leftovers(self) -> None:
        for path in self.files.leftovers():
            path.unlink()
