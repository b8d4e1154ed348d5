"""The last stage of a step of kicks and drifts, taken again."""

import numpy as np

from simloupe.scenes.nbody.oracle.forces import DirectSums
from simloupe.scenes.oracle import Evidence, Expectation


def last_stage(sums: DirectSums, evidence: Evidence) -> tuple[Expectation, Expectation]:
    scene, context, rounding = sums.parameters, evidence.context, np.finfo(sums.parameters.real).eps
    before, after = (sums.forces_at(evidence, name).expected for name in ("earlier_position", "position"))
    position, velocity = context["earlier_position"].ravel()[evidence.cells], context["earlier_velocity"]
    dt = float(scene.real(scene.dt * scene.method.last_stage))
    first_kick = dt if scene.method.order == 1 else dt / 2
    drifting = velocity + before.values * first_kick
    slack = (before.allowed + after.allowed) * dt + 2 * rounding * (np.abs(velocity) + np.abs(drifting))
    excluded = before.excluded | after.excluded
    moved = position + drifting * dt
    return (
        Expectation.of(moved, 2 * slack * dt + rounding * np.abs(moved), excluded),
        Expectation.of(drifting + after.values * (dt - first_kick), slack, excluded),
    )
