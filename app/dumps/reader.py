"""Opening dumps, ours and other programs'."""

import contextlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from simloupe.dumps.metadata import FORMAT_VERSION, DumpFiles, Metadata, checksum, frame_numbers
from simloupe.scenes.arrays.scene import scene_of
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.registry import as_declared, from_recipe, models
from simloupe.scenes.files.scene import Scene
from simloupe.scenes.oracle import FOREIGN, Reference
from simloupe.scenes.settings.parameters import MAX_FRAMES
from simloupe.scenes.settings.sources import file_digest

Frame = NDArray[Any]


class FrameError(InputError):
    """One frame cannot be read."""


@dataclass(frozen=True, eq=False)
class Dump(Sequence[Frame]):
    """The stored frames of one run. It is as long as the run was planned to be."""

    files: DumpFiles
    metadata: Metadata
    scene: Scene
    channel: str
    against: "Dump | None" = None  # shown beside it

    @property
    def tier(self) -> str:
        return FOREIGN if self.metadata.format is None else self.metadata.tier

    def __len__(self) -> int:
        return self.metadata.frames

    @overload
    def __getitem__(self, index: int) -> Frame: ...
    @overload
    def __getitem__(self, index: slice) -> list[Frame]: ...
    def __getitem__(self, index: int | slice) -> Frame | list[Frame]:
        if isinstance(index, slice):
            return [self[one] for one in range(len(self))[index]]
        frame = self.unchecked(index := range(len(self))[index])
        if self.is_altered(index, frame):
            raise FrameError(f"{self.files.frame(index).name} does not have its recorded checksum")
        return frame

    def is_altered(self, index: int, frame: Frame) -> bool:
        """Other programs record no checksums, and a writer that was killed may not have recorded its last."""
        return index < len(self.metadata.checksums) and checksum(frame) != self.metadata.checksums[index]

    @property
    def inputs(self) -> list[Path]:
        return [self.files.metadata, *self.scene.inputs]

    @property
    def arguments(self) -> list[str]:
        """That name it in a command."""
        return [str(self.files.directory), "--workload", self.files.workload]

    @property
    def diagnostics(self) -> list[dict[str, Any]]:
        """The figures of each finished frame, such as its energy."""
        return self.metadata.diagnostics

    def unchecked(self, index: int) -> Frame:
        """A frame as it is stored, whatever its checksum."""
        if problem := self.problem(index):
            raise FrameError(problem)
        return np.fromfile(self.files.frame(index), "<f4").reshape(self.scene.parameters.dimensions)

    def restyled(self, settings: Mapping[str, Any]) -> "Dump":
        """With other colours or another camera."""
        scene = self.scene.with_settings(settings := as_declared(settings))
        if scene.parameters.numeric_settings() != self.scene.parameters.numeric_settings() or "frames" in settings:
            allowed = ", ".join(sorted(scene.parameters.presentation & set(dict(scene.parameters)))) or "nothing"
            raise InputError(f"A dump's numbers are fixed. What can be set on this one: {allowed}.")
        return replace(self, scene=scene)

    def with_reference(self, reference: Reference | None) -> "Dump":
        """It takes the place of any oracle that the dump's kind has."""
        scene = self.scene
        if reference and not scene.model.takes_a_reference:
            scene = scene_of(scene.name, self.channel, scene.parameters.dimensions, len(self))
        return replace(self, scene=scene.with_reference(reference))

    def fault(self, index: int) -> str:
        """Why a frame cannot be read, in a word or two, if it cannot."""
        if not (path := self.files.frame(index)).is_file():
            return "missing"
        surplus = path.stat().st_size - 4 * self.scene.parameters.cells
        return "short" if surplus < 0 else "too long" if surplus else ""

    def problem(self, index: int) -> str | None:
        """The same in a sentence."""
        path, fault = self.files.frame(index), self.fault(index)
        if fault and path.is_file():
            fault += f": {path.stat().st_size:,} bytes, not {4 * self.scene.parameters.cells:,}"
        return f"{path.name} is {fault}" if fault else None


def workloads_in(directory: Path) -> list[str]:
    """Other JSON files may share the folder. Damaged metadata is known by the frames beside it."""
    numbers, candidates = (
        frame_numbers(directory),
        (DumpFiles(directory, path.stem) for path in directory.glob("*.json") if path.is_file()),
    )
    return sorted(
        files.workload
        for files in candidates
        if any(files.frame(index).exists() for index in numbers) or b'"layout"' in files.metadata.read_bytes()
    )


def open_dump(directory: Path, workload: str | None = None, *, frames_only: bool = False) -> Dump:
    """An edited copy of an input is refused, unless only the frames are wanted and it still gives their shape."""
    files = DumpFiles(directory, workload or workloads_in(directory)[0])
    try:
        metadata = _metadata(files.metadata)
        if frames_only:
            with contextlib.suppress(ValueError):
                return Dump(files, metadata, *_scene(files.workload, metadata, directory))
        for copy in files.copies(metadata):
            if not copy.is_file() or metadata.inputs.get(copy.name) not in (None, file_digest(copy)):
                raise InputError(
                    f"Its copy of the input, {copy.name}, has been {'edited' if copy.exists() else 'removed'} since "
                    "the frames were made. Put the original back under that name."
                )
        return Dump(files, metadata, *_scene(files.workload, metadata, directory))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{files.metadata} cannot be used. {error}") from None


def _metadata(path: Path) -> Metadata:
    keys = json.loads(path.read_bytes())
    if isinstance(keys, dict) and isinstance(version := keys.get("format"), int) and version > FORMAT_VERSION:
        raise InputError(f"Its format is version {version}. Upgrade Simloupe to open it.")
    try:
        return Metadata.model_validate(keys)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, problem['loc'])) or 'The whole file'}: {problem['msg']}.") from None


def _scene(name: str, metadata: Metadata, directory: Path) -> tuple[Scene, str]:
    if not any(one.kind == metadata.kind and (one.classic or metadata.format is not None) for one in models()):
        return _of_another_kind(name, metadata)
    if metadata.format is not None:
        scene = from_recipe(name, metadata.scene, directory)
        channel = scene.channel(metadata.channel)
        described = scene.parameters.header(channel) | {"frames": scene.parameters.frames}
        if differing := [key for key, value in described.items() if getattr(metadata, key) != value]:
            raise InputError(f"Its {differing[0]} disagrees with its scene.")
        return scene.for_channel(channel), channel
    model = next(one for one in models() if one.classic and one.kind == metadata.kind)
    settings, channel = model.parameters.from_header(metadata.model_dump())
    return from_recipe(name, {"kind": metadata.kind, "classic": True, "frames": metadata.frames, **settings}), channel


def _of_another_kind(name: str, metadata: Metadata) -> tuple[Scene, str]:
    if min(metadata.m, metadata.n, metadata.frames) < 1 or metadata.frames > MAX_FRAMES:
        raise InputError(f"Its m, n and frames must be at least 1, and frames at most {MAX_FRAMES:,}.")
    planes = (3,) * (metadata.layout == "px,py,pz")
    shape, channel = (*planes, metadata.m, *(metadata.n,) * (metadata.n > 1)), metadata.channel or name
    note = f"Simloupe does not know the kind {metadata.kind!r}, so only a reference can confirm its frames."
    return scene_of(name, channel, shape, metadata.frames, (note,)), channel
