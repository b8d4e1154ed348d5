"""Other programs' files, which a kind of simulation reads or writes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

ANY_SUFFIX = "*"


@dataclass(frozen=True)
class Imported:
    """What a reader makes of another program's file."""

    recipe: Mapping[str, Any]  # what a scene file would hold
    notes: tuple[str, ...] = ()  # what the user should know, such as a setting that is ignored
    model: str | None = None  # "module:name" of one that is not listed, so that no recipe can reach it
    frame: int | None = None  # the one that a picture shows


@dataclass(frozen=True)
class Saved:
    """What a writer may say of the file that it made."""

    note: str = ""
    doubt: str = ""  # why it may not be true to the frame
    device_bytes: int = 0  # that were in use for it

    def __str__(self) -> str:
        return " ".join(filter(None, (self.note, self.doubt)))


@dataclass(frozen=True)
class FileFormat:
    """Functions are named as "module:function", so that heavy libraries load only when they are needed.

    `read(path, settings) -> Imported` may look at the user's settings, which are then applied over its recipe.
    `write(path, runner)` saves the frame that is held, under a temporary name, and may answer with `Saved`.
    `recognises(path) -> bool` claims some of the files with a suffix that another format reads.
    `updates(path) -> bool` says that a file can be saved over with no loss: `write` is then given a copy to change.
    """

    name: str
    suffixes: tuple[str, ...]  # lower case, with the dot; ANY_SUFFIX reads what no other format claims
    read: str | None = None
    write: str | None = None
    recognises: str | None = None
    updates: str | None = None
    model: str | None = None  # the name of the only one that it writes
