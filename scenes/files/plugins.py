"""The kinds that packages offer. Simloupe's own are offered as another package's entry points would be."""

import pkgutil
from functools import cache
from importlib.metadata import entry_points

import simloupe.scenes

GROUP = "simloupe.kinds"
_OWN = "simloupe.scenes."
_EXAMPLES = {"reaction_diffusion": "GrayScott", "vortex_street": "VortexStreet", "wave_tank": "WaveTank"}


@cache
def _offered() -> dict[str, str]:
    folders = [module.name for module in pkgutil.iter_modules(simloupe.scenes.__path__) if module.ispkg]
    own = {folder: f"{_OWN}{folder}" for folder in folders}
    own |= {name: f"simloupe.assets.examples.{name}:{cls}" for name, cls in _EXAMPLES.items()}
    others = {entry.name.lower(): entry.value.replace(" ", "") for entry in entry_points(group=GROUP)}
    return own | {name: others[name] for name in sorted(others.keys() - own.keys())}


def installed_classes() -> dict[str, str]:
    """Each `simloupe.Simulation` as "module:Class", by its kind. It is imported only where it runs or is checked."""
    return {kind: target for kind, target in _offered().items() if ":" in target}


def installed_modules(kind: str | None = None) -> list[str]:
    """Each may list `MODELS` and `FORMATS`. For a kind with a folder of its own, our other folders are left out."""
    modules = [target for target in _offered().values() if ":" not in target]
    if (own := f"{_OWN}{kind}") in modules:
        return [target for target in modules if target == own or not target.startswith(_OWN)]
    return modules
