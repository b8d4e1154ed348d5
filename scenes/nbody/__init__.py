"""Bodies under gravity."""

from simloupe.scenes.nbody import systems
from simloupe.scenes.nbody.parameters import ClassicDisk, NbodyParameters
from simloupe.scenes.scene import Model

_CLASSES = (f"{__name__}.simulation:NbodySimulation", f"{__name__}.oracle:NbodyOracle")
_NAMED: dict[str, type[NbodyParameters]] = {
    "plummer": systems.Plummer,
    "spiral": systems.Spiral,
    "collision": systems.Collision,
    "figure_eight": systems.FigureEight,
    "planets": systems.Planets,
}
MODELS = (
    Model("nbody", False, systems.Galaxy, *_CLASSES),
    Model("nbody", True, ClassicDisk, *_CLASSES, f"{__name__}.workloads:classic"),
    *(Model("nbody", False, one, *_CLASSES, f"{__name__}.workloads:workloads", name) for name, one in _NAMED.items()),
)
