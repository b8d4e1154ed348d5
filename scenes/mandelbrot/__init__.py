"""The Mandelbrot set."""

from simloupe.scenes.files.formats import FileFormat
from simloupe.scenes.files.scene import Model
from simloupe.scenes.mandelbrot.parameters import ClassicMandelbrot, Mandelbrot

_ORACLE = f"{__name__}.oracle:MandelbrotOracle"
MODELS = (
    Model(
        "mandelbrot",
        False,
        Mandelbrot,
        f"{__name__}.simulation:MandelbrotSimulation",
        _ORACLE,
        f"{__name__}.workloads:location",
    ),
    Model(
        "mandelbrot",
        True,
        ClassicMandelbrot,
        f"{__name__}.simulation:ClassicMandelbrotSimulation",
        _ORACLE,
        f"{__name__}.workloads:classic",
    ),
)
FORMATS = (
    FileFormat("Kalles Fraktaler location", (".kfr",), f"{__name__}.files:read_kfr", f"{__name__}.files:write_kfr"),
    FileFormat(
        "Fraktaler 3 location", (".toml",), f"{__name__}.files:read_fraktaler", f"{__name__}.files:write_fraktaler"
    ),
)
