"""How much error an accurate run of bodies may have."""

from simloupe.scenes.nbody.integrators import INTEGRATORS
from simloupe.scenes.nbody.parameters import NbodyParameters

ORBIT_LIMIT = 3e-3  # as a share of an orbit's size
CHANGE_LIMIT = 0.25  # of a typical body's pull, in one step
STEPS_IN_A_PASS = 8
_BULK_ENERGY_LIMIT = 2e-2


def energy_limit(scene: NbodyParameters, integrator: str) -> float:
    method = INTEGRATORS[integrator]
    usual = _BULK_ENERGY_LIMIT if scene.judgement() == "bulk" and method.stages else method.energy_limit
    return scene.energy_limit or usual
