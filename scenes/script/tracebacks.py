"""Putting an exception in a user's Python into one message, at their own line."""

import linecache
import re
import traceback
from pathlib import Path

from simloupe.scenes.errors import InputError

_IN_A_KERNEL = re.compile(r'File "(.+)", line (\d+), in \w+:\n.*\n')


def error_message(error: BaseException, script: Path) -> str:
    """The innermost line in the script, or in a module beside it. Taichi puts a kernel's lines in its message."""
    text = str(error)
    lines = [(frame.filename, frame.lineno or 0) for frame in traceback.extract_tb(error.__traceback__)]
    lines += [(file, int(line)) for file, line in _IN_A_KERNEL.findall(text)]
    reason = f"{type(error).__name__}: {_IN_A_KERNEL.sub('', text).strip()}"
    if isinstance(error, InputError):
        reason = text
    if "Traceback (most recent call last)" in text:  # Taichi's own, of an exception while it compiled
        reason = text.strip().splitlines()[-1]
    if isinstance(error, SyntaxError) and error.filename:
        lines, reason = [*lines, (error.filename, error.lineno or 0)], f"{type(error).__name__}: {error.msg}"
    own = [(file, line) for file, line in lines if Path(file).parent == script.parent]
    if not own:
        return f"{script}: {reason}"
    file, line = own[-1]
    linecache.checkcache(file)
    return f"{file}, line {line}: {reason}\n    {linecache.getline(file, line).strip()}"
