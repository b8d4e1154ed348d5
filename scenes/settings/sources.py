"""The files that scenes are read from, and numbers as people write them there."""

import hashlib
import math
import re
import threading
import tomllib
from collections.abc import Callable
from contextvars import ContextVar
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from pathlib import Path
from tokenize import TokenError
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from simloupe.scenes.errors import InputError

_Read = TypeVar("_Read")

SCENE_MEGABYTES = 1
PERHAPS_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
cancellation = ContextVar("cancellation", default=threading.Event())  # noqa: B039  # of the reading in this thread


class CancelledError(BaseException):
    """No reader takes it for a fault in its file."""


def stop_if_cancelled() -> None:
    """A slow reader calls this often."""
    if cancellation.get().is_set():
        raise CancelledError


def kept_until_changed(read: Callable[..., _Read]) -> Callable[..., _Read]:
    """Remembers what was read from the last two files, for as long as they stay as they were."""

    @lru_cache(maxsize=2)
    def of_version(_version: tuple[int, ...], *arguments: Any) -> _Read:
        return read(*arguments)

    def of_path(path: Path, *options: Any) -> _Read:
        status = path.stat()
        return of_version((status.st_mtime_ns, status.st_ctime_ns, status.st_size), path, *options)

    return of_path


@kept_until_changed
def file_digest(path: Path) -> str:
    """Identifies a file by its content, wherever it lies."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_size(path: Path, megabytes: int, what: str) -> None:
    if path.stat().st_size > megabytes << 20:
        raise InputError(f"It is larger than the {megabytes:,} MB that {what} may be.")


def read_toml(path: Path, megabytes: int = SCENE_MEGABYTES, what: str = "a scene file") -> dict[str, Any]:
    """Decimals keep all their digits."""
    check_size(path, megabytes, what)
    try:
        return tomllib.loads(path.read_text("utf-8-sig"), parse_float=Decimal)
    except InvalidOperation:
        raise InputError("A number in it has an exponent that is far too large. Mend it.") from None


def plain_number(text: str) -> str:
    """With a point for a decimal comma, and an ASCII minus. 1,500 could be read in two ways, so it is left to fail."""
    text = text.strip().replace("−", "-")
    return text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) and not PERHAPS_THOUSANDS.fullmatch(text) else text


def finite_decimal(key: str, value: Any) -> Decimal:
    try:
        if (number := Decimal(str(value))).is_finite():
            return number
    except InvalidOperation:
        pass
    raise InputError(f"{key} is {str(value)[:60]!r}, which is not a number. Write it as in -0.75 or 2.5e6.")


def number_or_nan(text: str) -> float:
    try:
        return float(text if text.isascii() and "," not in text else plain_number(text))
    except ValueError:
        return math.nan


def mapped_array(path: Path) -> NDArray[Any]:
    """A .npy file, whose shape can be judged before its numbers are read."""
    try:
        array: NDArray[Any] = np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError, SyntaxError, TokenError, TypeError, OverflowError) as error:
        raise InputError(
            f"{path.name} is not a whole .npy array of numbers ({error}). Write it with numpy.save."
        ) from None
    return array


def as_real(array: NDArray[Any], name: str) -> NDArray[Any]:
    """Truth becomes 0 or 1, and complex numbers gain a last axis for their two parts."""
    if array.dtype.kind not in "biufc":
        raise InputError(f"{name} is of the type {array.dtype}, and not plain numbers. Save an array of numbers.")
    if array.dtype.kind == "c":
        return np.stack([array.real, array.imag], axis=-1)
    return array.astype(np.uint8) if array.dtype.kind == "b" else array
