"""Walk on spheres: Laplace's equation in the unit disk, and boundary value problems on any outline."""

from simloupe.scenes.files.formats import FileFormat
from simloupe.scenes.files.scene import Model
from simloupe.scenes.geometry import meshes
from simloupe.scenes.wos.mesh_problem import MeshProblem
from simloupe.scenes.wos.outlines.importing import SUFFIXES
from simloupe.scenes.wos.parameters import ClassicWalks, DiskPicture
from simloupe.scenes.wos.problem import Problem

_MESHES = f"{__name__}.outlines.solids"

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
        False,
        MeshProblem,
        f"{__name__}.mesh_simulation:MeshSimulation",
        f"{__name__}.oracle.mesh_problem:MeshOracle",
        f"{__name__}.workloads:problem_workloads",
        name="mesh",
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
    FileFormat("Closed meshes", meshes.SUFFIXES, f"{_MESHES}:imported", recognises=f"{_MESHES}:is_solid"),
    FileFormat("Outlines", SUFFIXES, read=f"{__name__}.outlines.importing:imported"),
    *(
        FileFormat("ParaView image", (".vti",), write=f"{__name__}.paraview:write", model=name)
        for name in ("outline", "mesh")
    ),
)
