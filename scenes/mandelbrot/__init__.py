"""The Mandelbrot set."""

from simloupe.scenes.files.formats import FileFormat
from simloupe.scenes.files.scene import Model
from simloupe.scenes.mandelbrot.parameters import ClassicMandelbrot, Mandelbrot

_ORACLE = f"{__name__}.oracle.frames:MandelbrotOracle"
_FILES = f"{__name__}.files"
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
_KEPT = f"{_FILES}:is_location"
FORMATS = (
    FileFormat("Kalles Fraktaler location", (".kfr",), f"{_FILES}:read_kfr", f"{_FILES}:write_kfr", updates=_KEPT),
    FileFormat(
        "Fraktaler 3 location", (".toml",), f"{_FILES}:read_fraktaler", f"{_FILES}:write_fraktaler", updates=_KEPT
    ),
)
