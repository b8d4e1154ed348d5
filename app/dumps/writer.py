"""Writing a dump so that, whenever the writer dies, what is on the disk is true.

Every file is written under another name, synced, and renamed. Frames are renamed in order, and the metadata counts a
frame only once it is in place.
"""

import contextlib
import io
import os
import zipfile
from collections.abc import Iterable, Mapping
from itertools import takewhile
from pathlib import Path
from time import monotonic
from typing import Any, Self

import numpy as np
from filelock import BaseFileLock, FileLock, Timeout

from simloupe.dumps.metadata import FORMAT_VERSION, DumpFiles, Metadata, checksum, frame_numbers, partial_path, versions
from simloupe.dumps.outputs import file_identity, not_ours
from simloupe.dumps.reader import Dump, open_dump
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.replacing import put_in_place
from simloupe.scenes.files.scene import Scene
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.settings.parsing import flattened
from simloupe.scenes.settings.sources import file_digest

_METADATA_SHARE = 0.03  # of the time: the file grows with the run, and is rewritten whole
_FOR_EACH_FRAME = ("checksums", "diagnostics", "verdicts")


def _first_frames(metadata: Metadata, count: int) -> Metadata:
    lists = {name: getattr(metadata, name)[:count] for name in _FOR_EACH_FRAME}
    return metadata.model_copy(update=lists | {"frames_done": count})


def write_synced(path: Path, content: Any) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def exclusive(path: Path, what: str) -> BaseFileLock:
    """Takes a lock that the system gives up when its process dies."""
    if path.is_symlink() or (path.exists() and path.stat().st_size):  # ours are empty, and taking one empties it
        raise not_ours(path)
    lock = FileLock(path, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another export is writing {what}. Wait for it, or choose another place.") from None
    return lock


class DumpWriter:
    """Writes a dump's frames and metadata.

    As a context it holds the dump's lock. Call `plan` and `begin`, then `stage` and `commit` for each frame.
    """

    def __init__(self, directory: Path, scene: Scene, channel: str, tier: str, verify: str) -> None:
        self.files = DumpFiles(directory, scene.name)
        self._scene = scene
        self._begun = False
        self._next_save = 0.0
        self._old: Metadata | None = None
        self._unwanted: list[Path] = []  # the old dump's files that this one does not keep
        given = {key: path for key in scene.parameters.attached() if (path := getattr(scene.parameters, key))}
        self._copies = {self.files.attachment(key, path): Path(path) for key, path in given.items()}
        self.metadata = Metadata(
            workload=scene.name,
            kind=scene.model.kind,
            frames=scene.parameters.frames,
            **scene.parameters.header(channel),
            format=FORMAT_VERSION,
            channel=channel,
            tier="exact" if tier == "exact" else "fast",
            versions=versions(),
            scene=scene.recipe() | {key: self.files.attachment(key, path).name for key, path in given.items()},
            inputs={copy.name: file_digest(original) for copy, original in self._copies.items()},
            verify=verify,
        )

    def __enter__(self) -> Self:
        self.files.directory.mkdir(parents=True, exist_ok=True)
        self._after_a_kill = self.files.lock.exists()  # the record that half-written files here are ours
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
            if self._begun or not self._after_a_kill:
                with contextlib.suppress(OSError):
                    self.files.lock.unlink()
            self._lock.release()

    def paths(self, others: Iterable[Path] = ()) -> list[Path]:
        """The files that it writes, less the frames that nothing in the folder or among `others` can clash with."""
        files = self.files
        frames = [files.frame(at) for at in frame_numbers(files.directory, others) if at < self.metadata.frames]
        return [files.metadata, files.checkpoint, files.lock, *self._copies, *frames]

    def plan(self, *, resume: bool, overwrite: bool, device: str) -> int:
        """Finds every reason to refuse, and changes nothing. Returns the bytes by which the folder will grow."""
        files, record = self.files, self.files.record()
        self._old = old = record if record and record.format == FORMAT_VERSION else None
        recorded = set(files.recorded(old))
        own = recorded | {files.lock} | ({files.checkpoint} if self._checkpoint() else set())
        for path in self.paths():
            if os.path.lexists(path) and path not in own:
                raise not_ours(path)
            if os.path.lexists(partial_path(path)) and not (old or self._after_a_kill):
                raise not_ours(partial_path(path))
        if old and resume:
            self._take_over(open_dump(files.directory, files.workload), device)
        elif old and not overwrite:
            raise InputError(
                f"{files.directory} already holds {files.workload}. "
                "Use --resume to go on with it, --overwrite to replace it, or another folder."
            )
        done = self.metadata.frames_done
        kept = {files.metadata, files.lock, *self._copies, *map(files.frame, range(done))}
        self._unwanted = [path for path in own - kept if path.exists() and not (done and path == files.checkpoint)]
        self._copies = {
            copy: given for copy, given in self._copies.items() if file_identity(copy) != file_identity(given)
        }
        inputs = set(map(file_identity, self._scene.inputs))
        for path in (*self._unwanted, *self._copies):
            if file_identity(path) in inputs:
                raise InputError(f"{path} is an input, and the dump would replace it. Choose another folder.")
        copied = sum(path.stat().st_size for path in self._copies.values())
        freed = sum(path.stat().st_size for path in self._unwanted)
        return (self.metadata.frames - done) * (4 * self._scene.parameters.cells + 1024) + copied - freed

    def begin(self) -> None:
        """At every step the metadata on the disk names all of the dump's files, and counts no frame that has gone."""
        done = self.metadata.frames_done
        try:
            for copy, original in self._copies.items():
                write_synced(partial_path(copy), original.read_bytes())
        except OSError:
            self._remove_leftovers()
            raise
        if self._old:
            self._replace(self.files.metadata, _first_frames(self._old, done).model_dump_json(indent=1).encode())
        for path in self._unwanted:
            path.unlink()
        self._begun = True
        self._save()
        for copy in self._copies:
            put_in_place(partial_path(copy), copy)
        self._remove_leftovers()

    def stage(self, index: int, values: Numbers) -> str:
        """Writes a frame under its temporary name, and returns its checksum. Threads may do this side by side."""
        values = np.ascontiguousarray(values, "<f4")
        write_synced(partial_path(self.files.frame(index)), values.data)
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
        put_in_place(partial_path(path), path)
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
        arrays = self._checkpoint()
        return (int(arrays["index"]), arrays) if arrays and arrays["index"] < self.metadata.frames_done else None

    def _checkpoint(self) -> dict[str, Numbers] | None:
        """It is its own record, since it is hidden and may outlast the rest of its dump."""
        try:
            with np.load(self.files.checkpoint) as archive:
                return dict(archive) if archive["format"] == FORMAT_VERSION and "index" in archive else None
        except (OSError, ValueError, EOFError, KeyError, TypeError, zipfile.BadZipFile):
            return None

    def _take_over(self, old: Dump, device: str) -> None:
        if difference := self._difference(old, device):
            raise InputError(
                f"{old.files.workload} in {old.files.directory} cannot be resumed: {difference}. "
                "Give the same settings as before, or use --overwrite."
            )
        recorded = range(len(old.metadata.checksums))
        sound = (not (old.problem(at) or old.is_altered(at, old.unchecked(at))) for at in recorded)
        kept = _first_frames(old.metadata, sum(takewhile(bool, sound)))
        taken = (*_FOR_EACH_FRAME, "frames_done", "backend", "device", "inputs")
        self.metadata = self.metadata.model_copy(update={name: getattr(kept, name) for name in taken})

    def _difference(self, old: Dump, device: str) -> str | None:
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
            if now.get(key) != value and key in parameters.attached():
                return f"its copy of the input, {old.metadata.scene[key]}, differs from {getattr(parameters, key)}"
            if now.get(key) != value:
                return f"it was made with {key} = {value}, not {now.get(key)}"
        if parameters.frames < old.metadata.frames_done:
            return f"it has {old.metadata.frames_done} frames, more than the {parameters.frames} asked for"
        return None

    def _save(self) -> None:
        began = monotonic()
        self._sync_directory()
        self._replace(self.files.metadata, self.metadata.model_dump_json(indent=1).encode())
        self._next_save = began + (monotonic() - began) / _METADATA_SHARE

    def _replace(self, path: Path, content: Any) -> None:
        write_synced(partial_path(path), content)
        put_in_place(partial_path(path), path)

    def _sync_directory(self) -> None:
        if os.name == "posix":  # Windows cannot open a folder, and journals renames itself
            descriptor = os.open(self.files.directory, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def _remove_leftovers(self) -> None:
        planned = max(self.metadata.frames, self._old.frames if self._old else 0)
        frames = (self.files.frame(at) for at in frame_numbers(self.files.directory) if at < planned)
        for path in (self.files.metadata, self.files.checkpoint, *self._copies, *frames):
            partial_path(path).unlink(missing_ok=True)
