"""Bodies under gravity."""

from simloupe.scenes.nbody.parameters import ClassicDisk, Galaxy
from simloupe.scenes.scene import Model

_CLASSES = (f"{__name__}.simulation:NbodySimulation", f"{__name__}.oracle:NbodyOracle")
MODELS = (
    Model("nbody", False, Galaxy, *_CLASSES),
    Model("nbody", True, ClassicDisk, *_CLASSES, f"{__name__}.workloads:workloads"),
)
