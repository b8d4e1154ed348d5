"""Maps of many small systems of bodies, which differ in one or two starting values."""

from simloupe.scenes.ensemble.parameters import EscapeMap, StabilityMap
from simloupe.scenes.files.scene import Model

_CLASSES = (
    f"{__name__}.simulation:EnsembleSimulation",
    f"{__name__}.oracle.frames:EnsembleOracle",
    f"{__name__}.workloads:workloads",
)
MODELS = (
    Model("ensemble", False, StabilityMap, *_CLASSES, "stability", float64=True),
    Model("ensemble", False, EscapeMap, *_CLASSES, "escape", float64=True),
)
