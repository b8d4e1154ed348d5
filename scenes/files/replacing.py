"""Putting a finished file in place of another."""

import errno
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex

from simloupe.scenes.errors import InputError

_HELD_OPEN = (5, 32)  # Windows' ERROR_ACCESS_DENIED and ERROR_SHARING_VIOLATION
_PAUSES = tuple(0.002 * 2**tries for tries in range(10))  # two seconds in all


def check_folder(path: Path) -> None:
    """For a file that is written after long work, which should not start in vain."""
    if not path.parent.is_dir():
        raise InputError(f"{path} cannot be written: there is no folder {path.parent}.")


def put_in_place(finished: Path, path: Path) -> None:
    """Windows refuses while a reader, such as a replay or a virus scanner, has either open. Most let go at once."""
    for pause in _PAUSES:
        try:
            finished.replace(path)
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _HELD_OPEN:
                raise
        time.sleep(pause)
    raise PermissionError(errno.EACCES, "it is read-only, or another program has it open", str(path))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path with the same suffix to write to. What was at `path` stays whole until the block has succeeded."""
    temporary = path.with_name(f".{token_hex(8)}{path.suffix}")
    try:
        yield temporary
        put_in_place(temporary, path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}. Choose another place.") from None
    finally:
        temporary.unlink(missing_ok=True)
