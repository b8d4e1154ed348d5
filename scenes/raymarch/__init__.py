"""Sphere-traced scenes: balls above a floor, and shapes that the user writes."""

from simloupe.scenes.files.formats import FileFormat
from simloupe.scenes.files.scene import Model
from simloupe.scenes.geometry import meshes
from simloupe.scenes.raymarch.parameters import Carousel, ClassicRaymarch
from simloupe.scenes.raymarch.sculpt.parameters import Sculpt

_BALLS = (f"{__name__}.simulation:RaymarchSimulation", f"{__name__}.oracle:RaymarchOracle")
_SHAPES = (f"{__name__}.light.simulation:LitSimulation", f"{__name__}.light.oracle:LitOracle")
_GRIDS = f"{__name__}.language.grids"
MODELS = (
    Model("raymarch", False, Carousel, *_BALLS),
    Model("raymarch", True, ClassicRaymarch, *_BALLS, f"{__name__}.simulation:workloads"),
    Model("raymarch", False, Sculpt, *_SHAPES, f"{__name__}.light.simulation:workloads", name="sculpt"),
)
FORMATS = (
    FileFormat("Distance grid", (".npy",), f"{_GRIDS}:imported", recognises=f"{_GRIDS}:is_grid"),
    *(
        FileFormat(f"{suffix[1:].upper()} surface", (suffix,), write=f"{__name__}.surface.saving:write", model="sculpt")
        for suffix in meshes.SUFFIXES
    ),
)
