"""Watch, export and check GPU simulations. Importing this loads neither Taichi nor Qt."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from simloupe.api import InputError, RunError, diff, frames, load, presets, probe, verify
    from simloupe.scenes.script.interface import Simulation
    from simloupe.scenes.settings.parameters import parameter
    from simloupe.testing import assert_matches_reference

__all__ = [
    "InputError",
    "RunError",
    "Simulation",
    "assert_matches_reference",
    "diff",
    "frames",
    "load",
    "parameter",
    "presets",
    "probe",
    "verify",
]
_HOMES = {
    "Simulation": "scenes.script.interface",
    "parameter": "scenes.settings.parameters",
    "assert_matches_reference": "testing",
}

# A package is bound to its name only when it is first imported. So this leaves the name free for the function.
import_module(f"{__name__}.verify")
del globals()["verify"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'simloupe' has no attribute {name!r}")
    return getattr(import_module(f"simloupe.{_HOMES.get(name, 'api')}"), name)
