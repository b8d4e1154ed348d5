"""Frames with no metadata: numbered files, a stack in one file, or arrays in memory. Each is mapped only while read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from simloupe.dumps.metadata import DumpFiles, Metadata
from simloupe.dumps.reader import Dump, FrameError
from simloupe.scenes.arrays.scene import scene_of
from simloupe.scenes.errors import InputError, MissingSettingError
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.settings.sources import as_real, mapped_array

Size = tuple[int, int]  # a width and a height
_BYTES_MAPPED = 32 << 20


@dataclass(frozen=True)
class FrameStore(DumpFiles):
    """Where frames with no metadata lie, and how one of them is read."""

    size: Size | None  # of a frame, where the files do not say

    @property
    def paths(self) -> list[Path]:
        return []

    def mapped(self, index: int) -> Numbers:
        raise NotImplementedError

    def read(self, index: int) -> Numbers:
        return _copied(self.mapped(index))

    def _array(self, path: Path) -> Numbers:
        """A .f32 has an axis more than its frames."""
        if path.suffix.lower() == ".npy":
            return mapped_array(path)
        assert self.size
        (width, height), length = self.size, path.stat().st_size
        if not length or length % (4 * width * height):
            raise InputError(
                f"{path.name} has {length:,} bytes, and a frame of {width}x{height} has {4 * width * height:,}."
            )
        return np.memmap(path, "<f4", "r").reshape(-1, height, width)


@dataclass(frozen=True)
class NumberedFiles(FrameStore):
    """A folder with a file for each frame."""

    names: tuple[str, ...]

    @property
    def paths(self) -> list[Path]:
        return [self.directory / name for name in self.names]

    def frame(self, index: int) -> Path:
        return self.directory / self.names[index]

    def mapped(self, index: int) -> Numbers:
        array = self._array(path := self.frame(index))
        if path.suffix.lower() == ".npy":
            return array
        if len(array) > 1:
            raise InputError(f"{path.name} has {len(array):,} times the bytes of a frame of that size.")
        return np.asarray(array[0])


@dataclass(frozen=True)
class Stack(FrameStore):
    """One file that holds every frame, along its first axis."""

    name: str

    @property
    def paths(self) -> list[Path]:
        return [self.frame(0)]

    def frame(self, index: int) -> Path:
        return self.directory / self.name

    def whole(self) -> Numbers:
        return stacked(self._array(self.frame(0)), self.size)

    def mapped(self, index: int) -> Numbers:
        if index >= len(whole := self.whole()):
            raise InputError(f"{self.name} has only {len(whole):,} frames now.")
        return np.asarray(whole[index])

    def read(self, index: int) -> Numbers:
        """In Fortran's order a frame is spread through the whole file, so that is mapped a piece at a time."""
        if (frame := self.mapped(index)).flags.c_contiguous or frame.strides[-1] * frame.shape[-1] <= _BYTES_MAPPED:
            return _copied(frame)
        step = max(_BYTES_MAPPED // frame.strides[-1], 1)
        pieces = [np.array(self.mapped(index)[..., at : at + step]) for at in range(0, frame.shape[-1], step)]
        return _copied(np.concatenate(pieces, axis=-1))


@dataclass(frozen=True)
class Arrays(FrameStore):
    """Frames that a caller holds in memory."""

    arrays: Sequence[Any] = field(compare=False)

    def frame(self, index: int) -> Path:
        return Path(f"{self.workload}[{index}]")

    def mapped(self, index: int) -> Numbers:
        return np.asarray(self.arrays[index])


def stacked(array: Numbers, size: Size | None) -> Numbers:
    """With frames along its first axis. Fewer than three axes, or a picture's bytes, are one frame."""
    if size and array.ndim == 2 and array.shape[1] == math.prod(size):
        return array.reshape(-1, size[1], size[0]) if size[1] > 1 else array
    is_a_picture = array.ndim == 3 and array.dtype == np.uint8 and array.shape[2] in (3, 4)
    return array[None] if array.ndim < 3 or is_a_picture else array


def _copied(frame: Numbers) -> Numbers:
    return as_real(np.array(frame, frame.dtype.newbyteorder("="), order="C", ndmin=1), "It")


@dataclass(frozen=True, eq=False)
class Series(Dump):
    """Frames with no metadata, which are read as a dump is. They keep their own type."""

    files: FrameStore

    @property
    def inputs(self) -> list[Path]:
        return [*self.files.paths, *self.scene.inputs]

    @property
    def arguments(self) -> list[str]:
        named = super().arguments if isinstance(self.files, NumberedFiles) else [str(self.files.frame(0))]
        return named + (["--size", "{}x{}".format(*self.files.size)] if self.files.size else [])

    def unchecked(self, index: int) -> Numbers:
        if problem := self.problem(index):
            raise FrameError(problem)
        return self.files.read(index)

    def fault(self, index: int) -> str:
        return self._trouble(index)[0]

    def problem(self, index: int) -> str | None:
        return self._trouble(index)[1]

    def _trouble(self, index: int) -> tuple[str, str | None]:
        name, usual = self.files.frame(index).name, self.scene.parameters.dimensions
        try:
            shape = _shape(self.files, index)
        except FileNotFoundError:
            return "missing", f"{name} is missing"
        except (InputError, OSError) as error:
            return "unreadable", str(error).removesuffix(".")
        return ("", None) if shape == usual else ("misshapen", f"{name} has the shape {shape}, and not {usual}")


def _shape(store: FrameStore, index: int) -> tuple[int, ...]:
    frame, name = np.atleast_1d(store.mapped(index)), store.frame(index).name
    if not frame.size:
        raise InputError(f"{name} is empty: its shape is {frame.shape}.")
    return frame.shape + as_real(np.empty(1, frame.dtype), name).shape[1:]


def series_of(store: FrameStore, count: int | None = None, notes: Sequence[str] = ()) -> Series:
    """A stack counts its own frames. The first that can be read gives their shape."""
    raw = [path for path in store.paths[:1] if path.suffix.lower() == ".f32"]
    if raw and not store.size:
        values = f"{raw[0].name} holds {raw[0].stat().st_size // 4:,} values"
        advice = f"{values}, and no <workload>.json gives their shape. Give a frame's size, as in --size 640x480."
        raise MissingSettingError(advice, "size", f"{values}. The size of a frame, such as 640x480:")
    if store.size and min(store.size) < 1:
        raise InputError("A frame's width and height must be at least 1.")
    problems = list[Exception]()
    try:
        count = len(store.whole()) if isinstance(store, Stack) else count
    except InputError as error:
        problems.append(error)
    for index in range(count or 0):
        try:
            shape = _shape(store, index)
        except (InputError, OSError) as error:
            problems[1:] = [error]
            if isinstance(store, Stack):
                break
            continue
        name, frames = store.workload, count or 0
        header = {"m": shape[0], "n": math.prod(shape[1:]), "dt": 0, "substeps": 1, "layout": "row-major"}
        metadata = Metadata.model_validate({"workload": name, "kind": "", "frames": frames} | header)
        return Series(store, metadata, scene_of(name, name, shape, frames, tuple(filter(None, notes))), name)
    raise InputError(f"{problems[0]}{' Check --size.' * bool(raw)}" if problems else f"{store.workload} has no frames.")
