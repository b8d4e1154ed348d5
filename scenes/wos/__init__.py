"""Walk on spheres for Laplace's equation in the unit disk."""

from simloupe.scenes.scene import Model
from simloupe.scenes.wos.parameters import ClassicWalks, DiskPicture

MODELS = (
    Model("wos", False, DiskPicture, f"{__name__}.simulation:DiskSimulation", f"{__name__}.oracle:DiskOracle"),
    Model(
        "wos",
        True,
        ClassicWalks,
        f"{__name__}.simulation:WalksSimulation",
        f"{__name__}.oracle:WalksOracle",
        f"{__name__}.workloads:workloads",
    ),
)
