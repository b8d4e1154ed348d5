"""Sphere-traced balls above a floor."""

from simloupe.scenes.raymarch.parameters import ClassicRaymarch, Raymarch
from simloupe.scenes.scene import Model

_CLASSES = (f"{__name__}.simulation:RaymarchSimulation", f"{__name__}.oracle:RaymarchOracle")
MODELS = (
    Model("raymarch", False, Raymarch, *_CLASSES),
    Model("raymarch", True, ClassicRaymarch, *_CLASSES, f"{__name__}.workloads:workloads"),
)
