"""The state of N bodies: one array of planes, each N long. A vector takes three planes, and MASS holds G·mass."""

import taichi as ti

from simloupe.kernels.annotations import Double, Int

POSITION, VELOCITY, ACCELERATION, POTENTIAL = 0, 3, 6, 9
EARLIER_POSITION, EARLIER_VELOCITY, MASS, PLANES = 10, 13, 16, 17
SOURCE = (POSITION, POSITION + 1, POSITION + 2, MASS)  # all that a body's pull depends on


@ti.dataclass
class Share:
    """One launch's part of a force pass."""

    bodies: Int
    first: Int
    end: Int
    softening2: Double
