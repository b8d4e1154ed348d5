"""The classic walks in both forms, and the first frame of a problem."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from simloupe.scenes.core.runner import Runner
from simloupe.scenes.core.workload import Workload
from simloupe.scenes.wos.disk import WalksSimulation
from simloupe.scenes.wos.mesh_problem import MeshProblem
from simloupe.scenes.wos.mesh_simulation import MeshSimulation
from simloupe.scenes.wos.oracle.disk import WalksOracle
from simloupe.scenes.wos.oracle.mesh_problem import MeshOracle
from simloupe.scenes.wos.oracle.problem import ProblemOracle
from simloupe.scenes.wos.parameters import ClassicWalks
from simloupe.scenes.wos.problem import Problem
from simloupe.scenes.wos.simulation import ProblemSimulation


def workloads(scene: ClassicWalks, tier: str) -> Iterator[Workload]:
    for form in ("while", "fold"):
        runner = Runner(WalksSimulation, scene.changed(form=form), tier, ["value"])
        runner.seek(0)
        launch, steps = partial(runner.simulation.launch, 0, scene.walks), int(runner.diagnostics()["steps"])
        yield Workload(launch, runner.evidence, WalksOracle(scene), 12 * steps, 16 * scene.walks, form=form)


def problem_workloads(scene: Problem | MeshProblem, tier: str) -> Iterator[Workload]:
    """Operations are counted as for the disk, which leaves out the queries."""
    flat = isinstance(scene, Problem)
    runner: Runner[Any] = Runner(ProblemSimulation if flat else MeshSimulation, scene, tier, ["value", "stderr"])
    oracle = ProblemOracle(scene) if isinstance(scene, Problem) else MeshOracle(scene)

    def launch() -> None:
        runner.simulation.forget()
        runner.seek(0, afresh=True)

    launch()
    figures, walks = runner.diagnostics(), scene.walks_per_frame * int(np.isfinite(runner.read("value")).sum())
    errors = "".join(f"; {name} {figures[name]:.3g}" for name in ("rms_stderr", "rms_error") if name in figures)
    note = f"{scene.boundary.count:,} {'segments' if flat else 'triangles'}; "
    note += f"{walks:,} walks of {figures['steps_per_walk']:.1f} steps{errors}"
    flops = round(12 * walks * figures["steps_per_walk"])
    yield Workload(launch, runner.evidence, oracle, flops, 12 * scene.cells, note=note, slow=True)
