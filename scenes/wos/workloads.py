"""The classic walks, in both forms."""

from collections.abc import Iterator
from functools import partial

from simloupe.scenes.workload import Workload
from simloupe.scenes.wos.oracle import WalksOracle
from simloupe.scenes.wos.parameters import ClassicWalks
from simloupe.scenes.wos.simulation import WalksSimulation


def workloads(scene: ClassicWalks, tier: str) -> Iterator[Workload]:
    for form in ("while", "fold"):
        simulation = WalksSimulation(scene.changed(form=form), tier, ["value"])
        simulation.seek(0)
        launch, steps = partial(simulation.launcher(0), 0, scene.walks), int(simulation.diagnostics()["steps"])
        yield Workload(launch, simulation.evidence, WalksOracle(scene), 12 * steps, 16 * scene.walks, form=form)
