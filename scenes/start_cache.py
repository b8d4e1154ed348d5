"""Keeping what a run starts from, which for a million bodies is slow to make and large to hold."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar, cast

_Maker = TypeVar("_Maker", bound=Callable[..., Any])
_clearers: list[Callable[[], None]] = []


def kept_for_the_scene(make: _Maker) -> _Maker:
    """Remembers the last result, until `release_starts`."""
    cached = lru_cache(maxsize=1)(make)
    _clearers.append(cached.cache_clear)
    return cast(_Maker, cached)


def release_starts() -> None:
    """For a long-lived process that turns to another model. Or it would come to hold a start of each."""
    for clear in _clearers:
        clear()
