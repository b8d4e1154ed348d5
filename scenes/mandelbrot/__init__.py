"""The Mandelbrot set."""

from simloupe.scenes.files.formats import FileFormat
from simloupe.scenes.files.scene import Model
from simloupe.scenes.mandelbrot.parameters import ClassicMandelbrot, Mandelbrot

_ORACLE = f"{__name__}.oracle.frames:MandelbrotOracle"
_KFR, _TOML = f"{__name__}.files.kfr", f"{__name__}.files.tables"
MODELS = (
    Model(
        "mandelbrot",
        False,
        Mandelbrot,
        f"{__name__}.simulation:MandelbrotSimulation",
        _ORACLE,
        f"{__name__}.workloads:location",
        survey=f"{__name__}.survey:survey",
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
    FileFormat("Kalles Fraktaler location", (".kfr",), f"{_KFR}:read", f"{_KFR}:write", updates=f"{_KFR}:is_location"),
    FileFormat("Fraktaler 3 location", (".toml",), f"{_TOML}:read", f"{_TOML}:write", updates=f"{_TOML}:is_location"),
)
