"""Which bodies lie inside which orbits, about the heaviest. It decides Wisdom and Holman's Jacobi coordinates."""

from typing import NamedTuple

import numpy as np

from simloupe.scenes.nbody.mechanics.bodies import Bodies
from simloupe.scenes.oracle import Numbers


class Hierarchy(NamedTuple):
    """The order in which orbits enclose one another."""

    chain: Numbers  # the massive bodies: the heaviest, and then outwards by semi-major axis
    inside: Numbers  # for each body, the place in the chain of the outermost one that is inside its orbit


def hierarchy_of(start: Bodies, gravity: float) -> Hierarchy:
    """At the start, and in arithmetic that is the same everywhere. Unbound bodies come last."""
    sun = int(start.mass.argmax())
    (x, y, z), (vx, vy, vz) = (part - part[:, [sun]] for part in (start.position, start.velocity))
    with np.errstate(all="ignore"):
        outwards = (vx * vx + vy * vy + vz * vz) / (gravity * (start.mass + start.mass[sun]))
        outwards = np.nan_to_num(outwards - 2 / np.sqrt(x * x + y * y + z * z))
    outwards[sun] = -np.inf
    chain = start.sources[outwards[start.sources].argsort(kind="stable")]
    inside = np.maximum(outwards[chain].searchsorted(outwards) - 1, 0)
    inside[chain] = np.maximum(np.arange(len(chain)) - 1, 0)
    return Hierarchy(chain, inside)
