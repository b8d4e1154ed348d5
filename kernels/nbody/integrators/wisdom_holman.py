"""Wisdom and Holman's map (1991, AJ 102, 1528) in Jacobi coordinates: half a drift, a kick and half a drift.

Each body drifts on a Kepler orbit about the centre of mass of those before it, so the list starts with the sun and goes
outwards. A kick is whatever that orbit leaves out of the body's pull. The halves between two steps are taken as one, so
after a step half a drift is still owed.
"""

import taichi as ti

from simloupe.kernels.annotations import Value
from simloupe.kernels.internals import local_object
from simloupe.kernels.nbody.integrators.kepler import drifted
from simloupe.kernels.nbody.integrators.system import COMMON, MASS, POSITION, PULL, VELOCITY, System

# The first body's Jacobi slots hold the centre of mass of them all.
JACOBI_POSITION, JACOBI_VELOCITY, KICK = COMMON, COMMON + 3, COMMON + 6
# Of a body and those before it: their centre of mass, its acceleration or velocity, and their mass. And its own share.
CENTRE, CENTRE_RATE, INNER_MASS, SHARE = COMMON + 9, COMMON + 12, COMMON + 15, COMMON + 16


@local_object
class WisdomHolman(System):
    """A system that moves by Wisdom and Holman's map."""

    width = SHARE + 1

    @ti.func
    def begin(self) -> None:
        """From POSITION, VELOCITY and MASS. No drift is owed after it."""
        centre, velocity, inner = self.get(0, POSITION), self.get(0, VELOCITY), self.number(0, MASS)
        self.put_number(0, INNER_MASS, inner)
        for body in range(1, self.bodies):
            x, v, mass = self.get(body, POSITION) - centre, self.get(body, VELOCITY) - velocity, self.number(body, MASS)
            inner += mass
            share = ti.select(inner > 0, mass / inner, 0.0)
            centre, velocity = centre + share * x, velocity + share * v
            self.put(body, JACOBI_POSITION, x)
            self.put(body, JACOBI_VELOCITY, v)
            self.put_number(body, INNER_MASS, inner)
            self.put_number(body, SHARE, share)
        self.put(0, JACOBI_POSITION, centre)
        self.put(0, JACOBI_VELOCITY, velocity)

    @ti.func
    def step(self, time: Value, dt: Value, owed: Value) -> None:
        """From `time` to dt later. `owed` is 0 after `begin`, and dt/2 after a step."""
        duration = owed + dt / 2
        centre = self.get(0, JACOBI_POSITION) + duration * self.get(0, JACOBI_VELOCITY)
        self.put(0, JACOBI_POSITION, centre)
        for back in range(1, self.bodies):
            body = self.bodies - back
            x, v = self._drifted(body, duration)
            self.put(body, JACOBI_POSITION, x)
            self.put(body, JACOBI_VELOCITY, v)
            self.put(body, CENTRE, centre)
            centre -= self.number(body, SHARE) * x
            self.put(body, POSITION, centre + x)
        self.put(0, CENTRE, centre)
        self.put(0, POSITION, centre)
        self.pull(time + dt / 2)
        inner = self.get(0, PULL)
        self.put(0, CENTRE_RATE, inner)
        for body in range(1, self.bodies):
            x, pull = self.get(body, JACOBI_POSITION), self.get(body, PULL) - inner
            inner += self.number(body, SHARE) * pull
            square = x.norm_sqr()
            kick = pull + x * (self.number(body, INNER_MASS) / (square * ti.sqrt(square)))
            self.put(body, CENTRE_RATE, inner)
            self.put(body, KICK, kick)
            self.put(body, JACOBI_VELOCITY, self.get(body, JACOBI_VELOCITY) + kick * dt)
        self.put(0, JACOBI_VELOCITY, self.get(0, JACOBI_VELOCITY) + inner * dt)

    @ti.func
    def synchronise(self, owed: Value) -> None:
        """Fills POSITION and VELOCITY. It pays the drift on a copy, so looking never changes the run."""
        velocity = self.get(0, JACOBI_VELOCITY)
        centre = self.get(0, JACOBI_POSITION) + owed * velocity
        for back in range(1, self.bodies):
            body = self.bodies - back
            x, v = self._drifted(body, owed)
            self.put(body, CENTRE, centre)
            self.put(body, CENTRE_RATE, velocity)
            share = self.number(body, SHARE)
            centre, velocity = centre - share * x, velocity - share * v
            self.put(body, POSITION, centre + x)
            self.put(body, VELOCITY, velocity + v)
        self.put(0, CENTRE, centre)
        self.put(0, CENTRE_RATE, velocity)
        self.put(0, POSITION, centre)
        self.put(0, VELOCITY, velocity)

    @ti.func
    def _drifted(self, body: Value, duration: Value) -> Value:
        x, v = self.get(body, JACOBI_POSITION), self.get(body, JACOBI_VELOCITY)
        return drifted(x, v, self.number(body, INNER_MASS), duration)
