"""The state of N bodies: one array of planes, each N long. A vector takes three planes, and MASS holds G·mass."""

import taichi as ti

from simloupe.kernels.annotations import Double, Int

POSITION, VELOCITY, ACCELERATION, POTENTIAL = 0, 3, 6, 9
EARLIER_POSITION, EARLIER_VELOCITY, MASS, PLANES = 10, 13, 16, 17
SOURCE = (POSITION, POSITION + 1, POSITION + 2, MASS)  # all that a body's pull depends on


@ti.dataclass
class ForceSlice:
    """One launch's part of a force pass."""

    bodies: Int
    first: Int
    end: Int
    softening2: Double


@ti.dataclass
class StepSlice:
    """One launch's part of a run whose integrator keeps the bodies in memory of its own, the massive ones first."""

    bodies: Int
    sources: Int
    softening2: Double
    dt: Double
    eta: Double
    first: Double  # in steps of dt since the run began
    end: Double
    work: Double  # the pairs that it may work out before it stops, to be launched again
