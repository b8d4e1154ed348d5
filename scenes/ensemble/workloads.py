"""A whole map, as `bench` times it."""

from collections.abc import Iterator

from simloupe.scenes.core.runner import Runner
from simloupe.scenes.core.workload import Workload
from simloupe.scenes.ensemble.oracle.frames import EnsembleOracle
from simloupe.scenes.ensemble.parameters import EnsembleParameters
from simloupe.scenes.ensemble.simulation import EnsembleSimulation


def workloads(scene: EnsembleParameters, tier: str) -> Iterator[Workload]:
    """The time includes setting its systems up."""
    runner, last = Runner(EnsembleSimulation, scene, tier, scene.channels), scene.frames - 1

    def launch() -> None:
        runner.simulation.forget()
        runner.seek(last, afresh=True)

    note = f"{scene.integrator} to t = {scene.time_at(last):g}"
    yield Workload(launch, runner.evidence, EnsembleOracle(scene), 0, 4 * scene.cells, note=note, slow=True)
