"""Commands as text that the user can paste into this system's shell."""

import re
import shlex
import sys
from collections.abc import Iterable


def _for_windows(word: str) -> str:
    """Double quotes suit both cmd and PowerShell. What one of them would still expand is quoted for PowerShell."""
    if re.fullmatch(r"(?!-[^-]\S*[.:])[\w./\\:=-]+", word):  # PowerShell splits a word such as -a.b
        return word
    if re.search(r'[$`%"“”„\r\n]|\\$', word):
        return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
    return f'"{word}"'


def command_text(words: Iterable[str]) -> str:
    return " ".join(map(_for_windows if sys.platform == "win32" else shlex.quote, words))
