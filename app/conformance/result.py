"""What a case reports."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Result:
    """The outcome of one case in one tier."""

    case: str
    tier: str
    status: Literal["verified", "failed", "unsupported"]
    detail: str
    digest: str = ""  # of the output, where it should be the same on every back end
