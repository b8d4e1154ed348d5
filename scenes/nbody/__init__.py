"""Bodies under gravity."""

from simloupe.scenes.files.formats import ANY_SUFFIX, FileFormat
from simloupe.scenes.files.scene import Model
from simloupe.scenes.nbody import systems
from simloupe.scenes.nbody.imported import FromFile
from simloupe.scenes.nbody.parameters import NbodyParameters

_CLASSES = (f"{__name__}.simulation:NbodySimulation", f"{__name__}.oracle.frames:NbodyOracle")
_NAMED: dict[str, type[NbodyParameters]] = {
    "plummer": systems.Plummer,
    "spiral": systems.Spiral,
    "collision": systems.Collision,
    "figure_eight": systems.FigureEight,
    "planets": systems.Planets,
    "file": FromFile,
}
MODELS = (
    Model("nbody", False, systems.Galaxy, *_CLASSES),
    Model("nbody", True, systems.ClassicDisk, *_CLASSES, f"{__name__}.workloads:classic"),
    *(Model("nbody", False, one, *_CLASSES, f"{__name__}.workloads:workloads", name) for name, one in _NAMED.items()),
)
_READ = f"{__name__}.imported:read"
FORMATS = (
    FileFormat("Bodies as CSV", (".csv",), _READ, f"{__name__}.files.savers:write_csv"),
    FileFormat("Orbital elements as CSV", (".elements.csv",), write=f"{__name__}.files.savers:write_elements"),
    FileFormat("GADGET HDF5", (".hdf5", ".h5"), _READ, f"{__name__}.files.savers:write_hdf5"),
    FileFormat(
        "Bodies as text, NumPy or TIPSY", (".txt", ".dat", ".tsv", ".ecsv", ".npy", ".tipsy", ".std", ANY_SUFFIX), _READ
    ),
)
