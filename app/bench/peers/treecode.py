"""pytreegrav's tree, built and walked on the same bodies and threads as ours, and at no less error."""

import math
from collections.abc import Callable, Iterator
from time import perf_counter

import numpy as np

from simloupe.kernels import device
from simloupe.scenes.core.workload import Workload
from simloupe.scenes.nbody.oracle.forces import ForcesOracle
from simloupe.scenes.nbody.parameters import NbodyParameters
from simloupe.scenes.nbody.workloads import error_meter
from simloupe.scenes.nbody.workloads import workloads as our_workloads
from simloupe.scenes.oracle import Cells, Evidence, Numbers

_GROUP_SIZES = (8, 16)
_MOST_TRIES, _CLOSE_ENOUGH = 8, 1.1


def _theta_for(goal: float, error_at: Callable[[float], float], theta: float) -> tuple[float, float]:
    """An opening angle whose error is just over the goal, so that any doubt favours the peer; and that error."""
    error = error_at(theta)
    for _ in range(_MOST_TRIES):
        if goal <= error <= _CLOSE_ENOUGH * goal or not error:
            break
        theta *= (math.sqrt(_CLOSE_ENOUGH) * goal / error) ** (1 / 3.5)
        error = error_at(theta)
    return theta, error


def workloads(parameters: NbodyParameters, tier: str) -> Iterator[Workload]:
    """Its softening has another shape, so both solvers' errors are those with none. It runs in its quickest form."""
    import numba
    import pytreegrav

    if not parameters.uses_tree(tier, "cpu"):
        return
    threads = device.current().threads
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    scene = parameters.changed(softening=0)
    start, measure = scene.start(), error_meter(scene)
    position, gm = np.ascontiguousarray(start.position.T, float), scene.G * start.mass.astype(float)
    ours = next(our_workloads(scene, tier))
    goal = measure(ours.evidence(np.arange(scene.cells)).values["acceleration"].reshape(3, -1))

    def solve(quadrupole: bool, group: int, theta: float) -> Numbers:
        options = {"theta": theta, "quadrupole": quadrupole, "group_size": group, "parallel": threads > 1}
        return np.asarray(pytreegrav.Accel(position, gm, method="tree", **options).T)

    def tuned(quadrupole: bool, group: int) -> tuple[float, bool, int, float, float]:
        theta, error = _theta_for(
            goal, lambda theta: measure(solve(quadrupole, group, theta)), 0.85 if quadrupole else 0.65
        )
        began = perf_counter()
        solve(quadrupole, group, theta)
        return perf_counter() - began, quadrupole, group, theta, error

    _, quadrupole, group, theta, error = min(tuned(kind, size) for kind in (False, True) for size in _GROUP_SIZES)
    result = np.full((3, scene.bodies), np.nan)

    def launch() -> None:
        result[:] = solve(quadrupole, group, theta)

    def evidence(cells: Cells) -> Evidence:
        return Evidence(0, tier, cells, {"acceleration": result.ravel()[cells]}, ours.evidence(cells).context)

    form = f"{'quadrupoles' if quadrupole else 'monopoles'}, groups of {group}, theta {theta:.3f}"
    note = f"{form}, unsoftened RMS force error {error:.2e} against our {goal:.2e}"
    yield Workload(launch, evidence, ForcesOracle(scene), 0, ours.moved_bytes, "plain", "tree", note, slow=True)
