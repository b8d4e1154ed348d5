"""Walk on spheres: Laplace's equation in the unit disk, and boundary value problems on any outline."""

from simloupe.scenes.formats import FileFormat
from simloupe.scenes.scene import Model
from simloupe.scenes.wos.importing import SUFFIXES
from simloupe.scenes.wos.parameters import ClassicWalks, DiskPicture
from simloupe.scenes.wos.problem import Problem

MODELS = (
    Model("wos", False, DiskPicture, f"{__name__}.simulation:DiskSimulation", f"{__name__}.oracle:DiskOracle"),
    Model(
        "wos",
        False,
        Problem,
        f"{__name__}.solver:ProblemSimulation",
        f"{__name__}.problem_oracle:ProblemOracle",
        f"{__name__}.workloads:problem_workloads",
        name="outline",
    ),
    Model(
        "wos",
        True,
        ClassicWalks,
        f"{__name__}.simulation:WalksSimulation",
        f"{__name__}.oracle:WalksOracle",
        f"{__name__}.workloads:workloads",
    ),
)
FORMATS = (FileFormat("Outlines", SUFFIXES, read=f"{__name__}.importing:imported"),)
