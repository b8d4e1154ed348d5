"""What `bench` times: the counts of the classic frame 0, or of a scene's middle frame."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from simloupe.kernels.mandelbrot.direct import plain_mandelbrot
from simloupe.scenes.core.runner import Runner
from simloupe.scenes.core.workload import Workload
from simloupe.scenes.mandelbrot.oracle.frames import MandelbrotOracle
from simloupe.scenes.mandelbrot.parameters import ClassicMandelbrot, Mandelbrot
from simloupe.scenes.mandelbrot.simulation import ClassicMandelbrotSimulation, MandelbrotSimulation


def classic(scene: ClassicMandelbrot, tier: str) -> Iterator[Workload]:
    runner = Runner(ClassicMandelbrotSimulation, scene, tier, ["count"])
    simulation, cells, grid = runner.simulation, scene.cells, scene.grid(0)
    launch, evidence = partial(simulation.launcher(0), 0, cells), partial(runner.evidence, unfinished=0)
    tuned = Workload(launch, evidence, MandelbrotOracle(scene), 10 * scene.iterations * cells, 4 * cells)
    yield tuned
    runner.write("count", np.full(cells, np.nan))
    launch = partial(simulation.tier.launch, plain_mandelbrot, simulation.values, simulation.view(grid))
    yield replace(tuned, launch=launch, kernel="plain")


def location(scene: Mandelbrot, tier: str) -> Iterator[Workload]:
    """With the reference orbit in hand. The baseline is the same perturbation with no skipping."""
    view = scene.changed(frames=1, zoom=str(scene.decimal_zoom(scene.frames // 2)))
    runner = Runner(MandelbrotSimulation, view, tier, ["count"])
    simulation, launch = runner.simulation, partial(runner.seek, 0, afresh=True)
    launch()
    flops = 10 * int(runner.diagnostics()["count_sum"])  # of iterating each pixel by itself
    tuned = Workload(launch, runner.evidence, MandelbrotOracle(view), flops, 4 * view.cells, slow=True)
    yield tuned
    if simulation.is_perturbed(0):
        runner.write("count", np.full(view.cells, np.nan))
        simulation.skipping = False
        yield replace(tuned, kernel="plain", note="no skipping")
