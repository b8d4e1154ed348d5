"""The integrator that suits a user's bodies, and the step that suits that integrator."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from simloupe.scenes.nbody.integrators import INTEGRATORS
from simloupe.scenes.oracle import Numbers

_FEW_PAIRS = 64 * 64
_HILL_RADII = 1.5  # of room between two orbits
_STEPS_IN_A_PERICENTRE = 8
_MOST_SUBSTEPS = 10_000
CLUSTER_ETA = 0.002


def _orbits(rows: Numbers, gravity: float) -> tuple[Numbers, Numbers, Numbers, Numbers]:
    """Of the others about the heaviest: their shares of its mass, least and greatest distances, and passes' lengths."""
    sun = rows[0].argmax()
    mass, gm = np.delete(rows[0], sun) / rows[0, sun], gravity * rows[0, sun]
    x, y, z, vx, vy, vz = np.delete(rows[1:7] - rows[1:7, [sun]], sun, axis=1)
    with np.errstate(all="ignore"):
        binding = 2 / np.sqrt(x * x + y * y + z * z) - (vx * vx + vy * vy + vz * vz) / gm
        latus = ((y * vz - z * vy) ** 2 + (z * vx - x * vz) ** 2 + (x * vy - y * vx) ** 2) / gm
        nearest = latus / (1 + np.sqrt(np.abs(1 - latus * binding)))
        return mass, nearest, np.where(binding > 0, 2 / binding - nearest, np.inf), nearest**2 / np.sqrt(gm * latus)


def _keep_apart(rows: Numbers, gravity: float) -> bool:
    """Whether no orbit comes near a planet's, or dives at the sun."""
    mass, nearest, furthest, _ = _orbits(rows, gravity)
    if not (furthest < 20 * nearest).all():
        return False
    for planet in np.flatnonzero(mass):
        room = _HILL_RADII * np.cbrt(mass[planet] / 3) * furthest[planet]
        if np.count_nonzero((furthest > nearest[planet] - room) & (nearest < furthest[planet] + room)) > 1:
            return False
    return True


def integrator_for(rows: Numbers, gravity: float, softened: bool, outside: bool) -> str:
    """For point masses. `rows` are mass, position and velocity."""
    massive = int(np.count_nonzero(rows[0]))
    pairs = rows.shape[1] * max(massive, 1)
    if pairs <= _FEW_PAIRS:
        return "radau15"
    if softened or not massive or pairs > INTEGRATORS["hermite4"].most_pairs:
        return "leapfrog"
    if rows[0].max() > 0.95 * rows[0].sum() and not outside:
        if INTEGRATORS["wisdom_holman"].takes(rows.shape[1], massive) and _keep_apart(rows, gravity):
            return "wisdom_holman"
        if INTEGRATORS["radau15"].takes(rows.shape[1], massive):
            return "radau15"
    return "hermite4"


def longest_step(integrator: str, rows: Numbers, gravity: float, frame: float) -> float:
    """An adaptive integrator takes a frame at a time. Wisdom and Holman's map must resolve each pericentre."""
    if INTEGRATORS[integrator].adaptive or rows.shape[1] == 1 or not gravity * rows[0].max():
        return frame
    passes = _orbits(rows, gravity)[3]
    shortest = float(passes[passes > 0].min(initial=math.inf))
    return min(max(shortest / _STEPS_IN_A_PERICENTRE, frame / _MOST_SUBSTEPS), frame)


def asks_for_leapfrog(settings: Mapping[str, Any]) -> bool:
    """These settings belong to fixed steps of kicks and drifts."""
    wanted = {"precision": "f32", "solver": "tree", "judged_by": "bulk"}
    return any(settings.get(key) == value for key, value in wanted.items())
