"""The counts of the classic frame 0."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from simloupe.kernels.plain import plain_mandelbrot
from simloupe.scenes.mandelbrot.oracle import MandelbrotOracle
from simloupe.scenes.mandelbrot.parameters import ClassicMandelbrot
from simloupe.scenes.mandelbrot.simulation import MandelbrotSimulation
from simloupe.scenes.workload import Workload


def workloads(scene: ClassicMandelbrot, tier: str) -> Iterator[Workload]:
    simulation, cells, grid = MandelbrotSimulation(scene, tier, ["count"]), scene.cells, scene.grid(0)
    launch, evidence = partial(simulation.launcher(0), 0, cells), partial(simulation.evidence, unfinished=0)
    tuned = Workload(launch, evidence, MandelbrotOracle(scene), 10 * scene.iterations * cells, 4 * cells)
    yield tuned
    simulation.write("count", np.full(cells, np.nan))
    view = (scene.width, scene.height, scene.iterations, grid.origin.real, grid.origin.imag)
    launch = partial(
        plain_mandelbrot, simulation.arithmetic, simulation.values, *view, grid.by_column.real, grid.by_row.imag
    )
    yield replace(tuned, launch=launch, kernel="plain")
