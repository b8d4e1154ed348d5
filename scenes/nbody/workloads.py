"""One force pass over the classic random bodies, some of whose masses are negative."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from simloupe.kernels.arithmetic import TIERS
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.nbody import direct
from simloupe.kernels.plain import plain_forces
from simloupe.scenes.nbody.oracle import ForcesOracle
from simloupe.scenes.nbody.parameters import ClassicDisk
from simloupe.scenes.oracle import Cells, Evidence
from simloupe.scenes.portable import fill
from simloupe.scenes.workload import Workload


def workloads(scene: ClassicDisk, tier: str) -> Iterator[Workload]:
    bodies, inputs = scene.bodies, fill(np.arange(4 * scene.bodies)).reshape(4, -1)
    state = DeviceArray(direct.PLANES * bodies)
    state.write(inputs[:3], direct.POSITION * bodies)
    state.write(inputs[3], direct.MASS * bodies)

    def evidence(cells: Cells) -> Evidence:
        values = state.read(3 * bodies, direct.ACCELERATION * bodies)[cells]
        return Evidence(0, tier, cells, {"acceleration": values}, {"position": inputs[:3], "gm": inputs[3]})

    launch = partial(direct.ForcePass(state, scene.softening_squared), TIERS[tier], 0, bodies)
    tuned = Workload(launch, evidence, ForcesOracle(scene), 20 * bodies**2, 28 * bodies)
    yield tuned
    state.write(np.full(3 * bodies, np.nan), direct.ACCELERATION * bodies)
    yield replace(
        tuned, launch=partial(plain_forces, TIERS[tier], state, bodies, scene.softening_squared), kernel="plain"
    )
