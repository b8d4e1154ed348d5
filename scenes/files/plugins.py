"""The kinds that installed packages offer, Simloupe's own among them."""

from functools import cache
from importlib.metadata import entry_points

GROUP = "simloupe.kinds"
_EXAMPLES = {"reaction_diffusion": "GrayScott", "vortex_street": "VortexStreet", "wave_tank": "WaveTank"}


@cache
def _offered() -> dict[str, str]:
    examples = {name: f"simloupe.assets.examples.{name}:{cls}" for name, cls in _EXAMPLES.items()}
    return examples | {entry.name.lower(): entry.value.replace(" ", "") for entry in entry_points(group=GROUP)}


def installed_classes() -> dict[str, str]:
    """Each `simloupe.Simulation` as "module:Class", by its kind. It is imported only where it runs or is checked."""
    return {kind: target for kind, target in _offered().items() if ":" in target}


def installed_modules() -> list[str]:
    """Each lists `MODELS`, and perhaps `FORMATS`."""
    return sorted(target for target in _offered().values() if ":" not in target)
