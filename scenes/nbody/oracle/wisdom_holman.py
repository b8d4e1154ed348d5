"""A step of Wisdom and Holman's map. Kepler's equation is solved by bisection, in the circular functions."""

import math

import numpy as np

from simloupe.scenes.nbody.mechanics.hierarchy import hierarchy_of
from simloupe.scenes.nbody.oracle.forces import DirectSums
from simloupe.scenes.nbody.oracle.replay import StepReplay
from simloupe.scenes.oracle import Evidence, Expectation, Numbers

_MOST_DOUBLINGS, _MOST_HALVINGS, _POLISHES = 200, 52, 3
_SERIES = [(-1) ** k / math.factorial(2 * k + 3) for k in range(9, -1, -1)]


def _sinc(square: Numbers) -> Numbers:
    """sin(x)/x, of x², which may be negative."""
    angle = np.sqrt(np.abs(square)) + 1e-100
    return np.asarray(np.where(square > 0, np.sin(angle), np.sinh(np.minimum(angle, 300))) / angle)


def along_orbits(position: Numbers, velocity: Numbers, gm: Numbers, duration: float) -> tuple[Numbers, Numbers]:
    """Each body about a mass of its own at the origin."""
    radius, outward = np.linalg.norm(position, axis=-2), (position * velocity).sum(axis=-2)
    binding = 2 * gm / radius - (velocity * velocity).sum(axis=-2)

    def at(anomaly: Numbers) -> tuple[Numbers, Numbers, Numbers, Numbers]:
        """The sine-like and versine-like terms, the time and the distance."""
        square = binding * anomaly**2
        sine, versine = anomaly * (sinc := _sinc(square)), (anomaly * _sinc(square / 4)) ** 2 / 2
        rest = anomaly**3 * np.where(np.abs(square) < 1, np.polyval(_SERIES, square), (1 - sinc) / square)
        distance = radius + outward * sine + (gm - binding * radius) * versine
        return sine, versine, radius * sine + outward * versine + gm * rest, distance

    high = duration / radius
    for _ in range(_MOST_DOUBLINGS):
        time, half_time = at(high)[2], at(high / 2)[2]
        if not ((time < duration) | (half_time > duration)).any():
            break
        high = np.where(time < duration, 2 * high, np.where(half_time > duration, high / 2, high))
    low = high / 2
    for _ in range(_MOST_HALVINGS):  # until it is near enough for Newton's method
        anomaly = (low + high) / 2
        sine, versine, time, distance = at(anomaly)
        if (np.abs(time - duration) <= 1e-6 * distance * anomaly).all():
            break
        low, high = np.where(time < duration, anomaly, low), np.where(time < duration, high, anomaly)
    for _ in range(_POLISHES):
        anomaly = anomaly - (time - duration) / distance
        sine, versine, time, distance = at(anomaly)
    f, g = 1 - gm * versine / radius, radius * sine + outward * versine
    f_rate, g_rate = -gm * sine / (radius * distance), 1 - gm * versine / distance
    return f[:, None] * position + g[:, None] * velocity, f_rate[:, None] * position + g_rate[:, None] * velocity


def last_step(sums: DirectSums, evidence: Evidence) -> tuple[Expectation, Expectation]:
    scene, start = sums.parameters, sums.parameters.start()
    chain, inside = hierarchy_of(start, scene.G)
    replay, massive = StepReplay(scene, evidence, chain), len(chain)
    inside, gm = inside[replay.bodies], replay.gm + 1e-300 * (not scene.G)
    # Row k gives the centre of mass of the first k + 1. The first body's coordinate is that of them all.
    centres = np.tril(np.tile(gm, (massive, 1))) / gm.cumsum()[:, None]
    to_jacobi = np.vstack([centres[-1], np.eye(massive)[1:] - centres[:-1]])
    from_jacobi = np.eye(massive) - np.triu(np.tile(gm / gm.cumsum(), (massive, 1)))
    from_jacobi[:, 0] = 1
    kepler_gm = np.append(gm.cumsum(), gm.cumsum()[inside[massive:]])[1:]

    def jacobi(vectors: Numbers) -> Numbers:
        own = vectors[..., :massive]
        others = vectors[..., massive:] - (own @ centres.T)[..., inside[massive:]]
        return np.asarray(np.append(own @ to_jacobi.T, others, -1))

    def inertial(vectors: Numbers) -> Numbers:
        own = vectors[..., :massive] @ from_jacobi.T
        return np.asarray(np.append(own, vectors[..., massive:] + (own @ centres.T)[..., inside[massive:]], -1))

    def drifted(x: Numbers, v: Numbers) -> tuple[Numbers, Numbers]:
        others = along_orbits(x[..., 1:], v[..., 1:], kepler_gm, scene.dt / 2)
        return np.append(x[..., :1] + v[..., :1] * scene.dt / 2, others[0], -1), np.append(v[..., :1], others[1], -1)

    def step(position: Numbers, velocity: Numbers) -> tuple[Numbers, Numbers]:
        x, v = drifted(jacobi(position), jacobi(velocity))
        kicks = jacobi(replay.pulls(place := inertial(x)) + replay.outside(place, replay.time - scene.dt / 2))
        kicks[..., 1:] += kepler_gm * x[..., 1:] / np.linalg.norm(x[..., 1:], axis=-2, keepdims=True) ** 3
        x, v = drifted(x, v + kicks * scene.dt)
        return inertial(x)[..., replay.checked], inertial(v)[..., replay.checked]

    return replay.expected(step)
