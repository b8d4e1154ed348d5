"""The files that a lesson carries for its scenes, such as tables of bodies and meshes. Python is never among them."""

import base64
import hashlib
import itertools
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from simloupe.scenes.errors import InputError
from simloupe.scenes.files.replacing import replacing

PACKED_MEGABYTES = 8  # in all, so that a lesson can be mailed
_UNPORTABLE = r'<>:"/\\|?*\x00-\x1f'
_NAME = re.compile(rf"(\d{{1,4}}/)?(?!\d+$)[^{_UNPORTABLE}]{{0,200}}[^{_UNPORTABLE}. ]")
_CODE = (".py", ".pyc", ".pyw", ".pyd", ".pth", ".so")


class PackedFile(BaseModel):
    """One or the other."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    text: str | None = None
    base64: str | None = None


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "simloupe", "lessons")


def _may_be_packed(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and not name.lower().endswith(_CODE)


def _content(name: str, packed: PackedFile) -> bytes:
    if not _may_be_packed(name):
        raise InputError(f"files cannot hold {name!r:.200}. Give a plain name, such as bodies.csv, and no Python.")
    if (packed.text is None) == (packed.base64 is None):
        raise InputError(f"The file {name} needs either text or base64.")
    if packed.text is not None:
        return packed.text.encode()
    try:
        return base64.b64decode("".join(str(packed.base64).split()), validate=True)
    except ValueError:
        raise InputError(f"The base64 of the file {name} is damaged. Get a new copy of the lesson.") from None


def unpack(files: Mapping[str, PackedFile]) -> dict[str, Path]:
    """Into a folder that is named for what they hold, and that lasts, since a scene saved from a step names them."""
    contents = {name: _content(name, packed) for name, packed in files.items()}
    if len({name.casefold() for name in contents}) < len(contents):
        raise InputError("Two of its files have one name, in different letter case. Rename one.")
    digests = sorted((name, hashlib.sha256(content).hexdigest()) for name, content in contents.items())
    folder = cache_folder() / hashlib.sha256(repr(digests).encode()).hexdigest()[:20]
    for name, content in contents.items():
        if not ((path := folder / name).is_file() and path.read_bytes() == content):
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as temporary:
                temporary.write_bytes(content)
    return {name: folder / name for name in contents}


class Packer:
    """Gathers files for a lesson that is being saved. Each is kept once, however many steps use it."""

    def __init__(self) -> None:
        self._contents: dict[str, bytes] = {}

    def add(self, paths: Sequence[Path]) -> str | None:
        """Takes files that belong together, and gives the first one's name; or None if they cannot be carried."""
        names = [re.sub(f"[{_UNPORTABLE}]", "_", path.name) for path in paths]
        room = PACKED_MEGABYTES << 20
        if not all(map(_may_be_packed, names)) or not all(map(Path.is_file, paths)):
            return None
        if sum(path.stat().st_size for path in set(paths)) > room:
            return None
        contents = dict(zip(names, map(Path.read_bytes, paths), strict=True))
        folders = (f"{number}/" * (number > 1) for number in itertools.count(1))
        folder = next(one for one in folders if all(self._fits(one + name, contents[name]) for name in names))
        together = self._contents | {folder + name: content for name, content in contents.items()}
        if sum(map(len, together.values())) > room:
            return None
        self._contents = together
        return folder + names[0]

    def _fits(self, name: str, content: bytes) -> bool:
        namesakes = (known for known in self._contents if known.casefold() == name.casefold())
        return all(known == name and self._contents[known] == content for known in namesakes)

    def tables(self) -> dict[str, dict[str, str]]:
        return {name: _table(content) for name, content in self._contents.items()}


def _table(content: bytes) -> dict[str, str]:
    """Text stays readable, unless TOML would change its line endings."""
    with suppress(UnicodeDecodeError):
        if not re.search(rb"[\x00-\x08\x0b-\x1f]", content):
            return {"text": content.decode()}
    return {"base64": base64.encodebytes(content).decode()}
