"""The depth of the classic frame 0."""

from collections.abc import Iterator
from functools import partial

from simloupe.scenes.core.runner import Runner
from simloupe.scenes.core.workload import Workload
from simloupe.scenes.raymarch.oracle import RaymarchOracle
from simloupe.scenes.raymarch.parameters import ClassicRaymarch
from simloupe.scenes.raymarch.simulation import RaymarchSimulation


def workloads(scene: ClassicRaymarch, tier: str) -> Iterator[Workload]:
    runner = Runner(RaymarchSimulation, scene, tier, ["depth"])
    launch, evidence = partial(runner.simulation.launcher(0), 0, scene.cells), partial(runner.evidence, unfinished=0)
    yield Workload(launch, evidence, RaymarchOracle(scene), 50 * scene.steps * scene.cells, 4 * scene.cells)
