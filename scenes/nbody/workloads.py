"""One force pass: over the classic random bodies, some of whose masses are negative, or over a scene's start."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from simloupe.kernels import device
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.nbody import direct, tree
from simloupe.kernels.nbody.state import ACCELERATION, MASS, PLANES, POSITION
from simloupe.kernels.tiers import TIERS
from simloupe.scenes.core.workload import Workload
from simloupe.scenes.nbody.oracle.forces import ForcesOracle, accelerations
from simloupe.scenes.nbody.parameters import NbodyParameters
from simloupe.scenes.oracle import Cells, Evidence, Numbers
from simloupe.scenes.portable import fill

_PAIRS_FOR_AN_ERROR, _FEWEST_SAMPLED = 5e8, 200
_SLOW_BODIES = {"cpu": 50_000, "cuda": 2_000_000}


def error_meter(scene: NbodyParameters) -> Callable[[Numbers], float]:
    """Gives the RMS error of the start's accelerations over their RMS, at bodies evenly spread through the list."""
    start, count = scene.start(), max(int(_PAIRS_FOR_AN_ERROR / scene.bodies), _FEWEST_SAMPLED)
    targets = np.unique(np.linspace(0, scene.bodies - 1, min(count, scene.bodies)).astype(int))
    true, _ = accelerations(start.position, scene.real(scene.G) * start.mass, scene.softening_squared, targets)
    return lambda got: float(np.linalg.norm(got[:, targets] - true) / (np.linalg.norm(true) + 1e-300))


def _force_pass(scene: NbodyParameters, tier: str, position: Numbers, gm: Numbers, by_tree: bool) -> Iterator[Workload]:
    bodies, state = scene.bodies, DeviceArray(PLANES * scene.bodies, position.dtype)
    state.write(position, POSITION * bodies)
    state.write(gm, MASS * bodies)

    def evidence(cells: Cells) -> Evidence:
        values = state.read(3 * bodies, ACCELERATION * bodies)[cells]
        context: dict[str, Any] = {"position": position, "gm": gm, "by_tree": by_tree}
        context |= {"rod": tree.rod_test(TIERS[tier], state.dtype, scene.theta)} if by_tree else {}
        return Evidence(0, tier, cells, {"acceleration": values}, context)

    moved, slow = 7 * state.dtype.itemsize * bodies, bodies > _SLOW_BODIES[device.current().backend]
    if by_tree:
        solver = tree.TreePass(state, scene.softening_squared, scene.theta)

        def build_and_walk() -> None:
            solver.build()
            solver.walk(TIERS[tier], 0, solver.groups)

        build_and_walk()
        error = error_meter(scene)(state.read(3 * bodies, ACCELERATION * bodies).reshape(3, -1))
        note = f"theta {scene.theta:g}, RMS force error {error:.2e}"
        yield Workload(build_and_walk, evidence, ForcesOracle(scene), 0, moved, form="tree", note=note, slow=slow)
        return
    forces = direct.ForcePass(state, scene.softening_squared, np.flatnonzero(gm) if gm.any() else None)
    launch = partial(forces, TIERS[tier], 0, bodies)
    tuned = Workload(launch, evidence, ForcesOracle(scene), 20 * bodies * forces.terms, moved, slow=slow)
    yield tuned
    if state.dtype == np.float32 and scene.softening_squared:  # all that the plain loop can do
        state.write(np.full(3 * bodies, np.nan), ACCELERATION * bodies)
        share = {"bodies": bodies, "first": 0, "end": bodies, "softening2": scene.softening_squared}
        yield replace(tuned, launch=partial(TIERS[tier].launch, direct.plain_forces, state, share), kernel="plain")


def classic(scene: NbodyParameters, tier: str) -> Iterator[Workload]:
    """Always direct: a tree has no centre of mass for negative masses."""
    inputs = fill(np.arange(4 * scene.bodies)).reshape(4, -1).astype(scene.real)
    return _force_pass(scene, tier, inputs[:3], inputs[3], by_tree=False)


def workloads(scene: NbodyParameters, tier: str) -> Iterator[Workload]:
    start, by_tree = scene.start(), scene.uses_tree(tier, device.current().backend)
    return _force_pass(scene, tier, start.position, scene.real(scene.G) * start.mass, by_tree)
