"""Walk on spheres: Laplace's equation in the unit disk, and boundary value problems on any outline."""

from simloupe.scenes.files.formats import FileFormat
from simloupe.scenes.files.scene import Model
from simloupe.scenes.wos.outlines.importing import SUFFIXES
from simloupe.scenes.wos.parameters import ClassicWalks, DiskPicture
from simloupe.scenes.wos.problem import Problem

MODELS = (
    Model("wos", False, DiskPicture, f"{__name__}.disk:DiskSimulation", f"{__name__}.oracle.disk:DiskOracle"),
    Model(
        "wos",
        False,
        Problem,
        f"{__name__}.simulation:ProblemSimulation",
        f"{__name__}.oracle.problem:ProblemOracle",
        f"{__name__}.workloads:problem_workloads",
        name="outline",
    ),
    Model(
        "wos",
        True,
        ClassicWalks,
        f"{__name__}.disk:WalksSimulation",
        f"{__name__}.oracle.disk:WalksOracle",
        f"{__name__}.workloads:workloads",
    ),
)
FORMATS = (
    FileFormat("Outlines", SUFFIXES, read=f"{__name__}.outlines.importing:imported"),
    *(
        FileFormat("ParaView image", (".vti",), write=f"{__name__}.paraview:write", model=name)
        for name in ("outline", "mesh")
    ),
)
