"""The Mandelbrot set."""

from simloupe.scenes.mandelbrot.parameters import ClassicMandelbrot, Mandelbrot
from simloupe.scenes.scene import Model

_ORACLE = f"{__name__}.oracle:MandelbrotOracle"
MODELS = (
    Model("mandelbrot", False, Mandelbrot, f"{__name__}.simulation:MandelbrotSimulation", _ORACLE),
    Model(
        "mandelbrot",
        True,
        ClassicMandelbrot,
        f"{__name__}.simulation:ClassicMandelbrotSimulation",
        _ORACLE,
        f"{__name__}.workloads:workloads",
    ),
)
