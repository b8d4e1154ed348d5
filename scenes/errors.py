"""The errors that users can mend."""

import difflib
import errno
from collections.abc import Collection, Iterable


class InputError(ValueError):
    """Bad input, or a file that cannot be read or written. The message names the cause and the fix."""


class PlacedError(InputError):
    """A mistake in an expression. Lines and columns count from 1."""

    def __init__(self, reason: str, line: int, column: int, key: str = "") -> None:
        super().__init__(reason, line, column, key)
        self.reason, self.line, self.column, self.key = reason, line, column, key

    def __str__(self) -> str:
        return f"{self.key}{', ' * bool(self.key)}line {self.line}, column {self.column}: {self.reason}"


class MissingSettingError(InputError):
    """A file cannot be read until the user gives a setting. The window asks the question."""

    def __init__(self, message: str, key: str, question: str) -> None:
        super().__init__(message, key, question)
        self.key, self.question = key, question

    def __str__(self) -> str:
        return str(self.args[0])


class ScriptError(InputError):
    """The user's own Python has failed. The frames before it stand, and the run is kept so as not to fail afresh."""


class RunError(Exception):
    """A run cannot go on. The message says when and why; the frames before it stand."""


def explained(error: BaseException) -> str | None:
    """The message for an error that the user can mend, or None for any other."""
    if isinstance(error, InputError | RunError):
        return str(error)
    if isinstance(error, MemoryError):
        return f"Memory ran out. {error} Choose a smaller size or fewer bodies."
    if isinstance(error, OSError):
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        fix = "Make room, then go on with --resume." if full else "Choose a place that can be read and written."
        return f"{error.filename or 'A file'} cannot be used: {error.strerror or error}. {fix}"
    return None


def guess(given: str, known: Iterable[str]) -> str:
    """The known name that a misspelt one is most like, as a question; or nothing."""
    close = difflib.get_close_matches(given.lower(), list(known), n=1)
    return f"Did you mean {close[0]!r}?" if close else ""


def suggestion(given: str, known: Collection[str]) -> str:
    return guess(given, known) or f"Choose from {', '.join(known)}."
