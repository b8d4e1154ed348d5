"""A poster's finished tiles, which wait in a hidden folder beside its file."""

import json
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple, Self

import numpy as np

from simloupe.dumps.metadata import partial_path
from simloupe.dumps.outputs import not_ours
from simloupe.dumps.writer import exclusive
from simloupe.export.poster.job import Poster
from simloupe.scenes.errors import InputError
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.settings.parsing import flattened

VERSION = 1
_OURS = re.compile(r"poster\.(json|png|exr)|\d+\.(npy|json)|lock")
_BYTES_IN_A_STRIP = 4 << 20


class TileCheck(NamedTuple):
    """What a tile's check found."""

    status: str  # a verdict's, or "unchecked"
    reason: str = ""
    cells: int = 0


class TileStore:
    """The hidden folder of a poster's tiles.

    As a context it holds the folder's lock. A tile counts once its record stands beside it, with its checksum.
    """

    def __init__(self, poster: Poster, device: str) -> None:
        self._poster, self._folder = poster, partial_path(poster.path)
        self._recipe = json.dumps({"the tiles' format": VERSION} | poster.recipe(device))
        self._manifest = self._folder / "poster.json"
        self.picture = self._folder / f"poster{poster.path.suffix.lower()}"  # until it is whole

    def __enter__(self) -> Self:
        held = {path.name for path in self._folder.glob("*")}
        foreign = held and (("lock" not in held and "poster.json" not in held) or not all(map(_OURS.fullmatch, held)))
        if self._folder.is_symlink() or self._folder.is_file() or foreign:
            raise not_ours(self._folder)
        self._folder.mkdir(parents=True, exist_ok=True)
        self._lock = exclusive(self._folder / "lock", str(self._poster.path))
        return self

    def __exit__(self, *_: object) -> None:
        self.picture.unlink(missing_ok=True)
        if not self._holds_tiles():
            self.clear()
        self._lock.release()
        if not self._manifest.exists():
            with suppress(OSError):
                (self._folder / "lock").unlink(missing_ok=True)
                self._folder.rmdir()

    def _holds_tiles(self) -> bool:
        return any(self._folder.glob("[0-9]*.json"))

    def kept(self) -> dict[int, TileCheck]:
        """The sound tiles of an earlier run, if this one is to go on from them."""
        poster = self._poster
        if poster.overwrite or not self._holds_tiles():
            return {}
        if not poster.resume:
            raise InputError(f"{poster.path} was begun earlier. Go on with --resume, or start again with --overwrite.")
        try:
            before = dict(flattened(json.loads(self._manifest.read_bytes())))
        except (OSError, ValueError, AttributeError):
            raise InputError(f"{self._manifest} is damaged. Start again with --overwrite.") from None
        for key, value in flattened(json.loads(self._recipe)):
            if before.get(key) != value:
                raise InputError(
                    f"{poster.path} cannot be resumed: it was begun with {key} = {before.get(key)!s:.60}, "
                    f"not {value!s:.60}. Give the same settings, or start again with --overwrite."
                )
        return {number: check for number in range(poster.tiles) if (check := self._check_of(number))}

    def _check_of(self, number: int) -> TileCheck | None:
        try:
            checksum, *check = json.loads((self._folder / f"{number}.json").read_bytes())
            return TileCheck(*check) if checksum == self._checksum(number) else None
        except (OSError, ValueError, TypeError):
            return None

    def _checksum(self, number: int) -> int:
        return zlib.crc32((self._folder / f"{number}.npy").read_bytes())

    def begin(self) -> None:
        self.clear()
        self._manifest.write_text(self._recipe)

    def clear(self) -> None:
        for path in list(self._folder.iterdir()):
            if path.name != "lock":
                path.unlink()

    def keep(self, number: int, pixels: Numbers, check: TileCheck) -> None:
        np.save(self._folder / f"{number}.npy", pixels)
        (self._folder / f"{number}.json").write_text(json.dumps([self._checksum(number), *check]))

    def _pixels(self, number: int) -> Numbers:
        return np.asarray(np.load(self._folder / f"{number}.npy", mmap_mode="r"))

    def strips(self) -> Iterator[Numbers]:
        """The whole picture from the top, a few rows at a time."""
        poster = self._poster
        rows = max(_BYTES_IN_A_STRIP // (poster.size[0] * self._pixels(0).itemsize), 1)
        for first in range(0, poster.tiles, poster.tiles_across):
            for top in range(0, poster.box(first).height, rows):
                yield np.hstack([self._pixels(first + at)[top : top + rows] for at in range(poster.tiles_across)])
