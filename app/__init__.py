"""Watch, export and check GPU simulations. Importing this loads neither Taichi nor Qt."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from simloupe.api import InputError, frames, load, presets

__all__ = ["InputError", "frames", "load", "presets"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'simloupe' has no attribute {name!r}")
    from simloupe import api

    return getattr(api, name)
