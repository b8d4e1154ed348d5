"""Sphere-traced scenes: balls above a floor, and shapes that the user writes."""

from simloupe.scenes.files.formats import FileFormat
from simloupe.scenes.files.scene import Model
from simloupe.scenes.raymarch.parameters import ClassicRaymarch, Raymarch
from simloupe.scenes.raymarch.sculpt import Sculpt

_CLASSES = (f"{__name__}.simulation:RaymarchSimulation", f"{__name__}.oracle:RaymarchOracle")
MODELS = (
    Model("raymarch", False, Raymarch, *_CLASSES),
    Model("raymarch", True, ClassicRaymarch, *_CLASSES, f"{__name__}.workloads:workloads"),
    Model(
        "raymarch",
        False,
        Sculpt,
        f"{__name__}.sculpt_simulation:SculptSimulation",
        f"{__name__}.sculpt_oracle:SculptOracle",
        f"{__name__}.sculpt_workloads:workloads",
        name="sculpt",
    ),
)
FORMATS = (
    FileFormat("Distance grid", (".npy",), f"{__name__}.grids:imported", recognises=f"{__name__}.grids:is_grid"),
)
