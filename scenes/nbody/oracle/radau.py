"""A Gauss-Radau step, as the collocation that it is: all nodes at once, in Legendre's polynomials."""

import numpy as np
from numpy.polynomial import legendre

from simloupe.scenes.nbody.oracle.forces import DirectSums
from simloupe.scenes.nbody.oracle.reference import collocation
from simloupe.scenes.nbody.oracle.replay import StepReplay
from simloupe.scenes.oracle import Evidence, Expectation, Numbers

_PLACES, _ONCE, _TWICE, _ = collocation(legendre.legroots([0] * 7 + [1, 1]).real)  # the roots of P₇ + P₈
_MOST_SWEEPS = 40


def last_step(sums: DirectSums, evidence: Evidence) -> tuple[Expectation, Expectation]:
    replay, length = (
        StepReplay(sums.parameters, evidence, sums.parameters.start().sources),
        evidence.context["last_step"],
    )
    times = (replay.time - length * (1 - _PLACES[:-1])).reshape(-1, 1, 1, 1)

    def step(position: Numbers, velocity: Numbers) -> tuple[Numbers, Numbers]:
        places = coasted = position + np.multiply.outer(_PLACES * length, velocity)
        for _ in range(_MOST_SWEEPS):
            pulls = replay.pulls(places[:-1]) + replay.outside(places[:-1], times)
            places, before = coasted + np.tensordot(_TWICE * length**2, pulls, 1), places
            if (np.abs(places - before).max(axis=-2) <= 4e-16 * np.abs(places).max(axis=-2)).all():
                break
        velocity = velocity + np.tensordot(_ONCE[-1] * length, pulls, 1)
        return places[-1][..., replay.checked], velocity[..., replay.checked]

    return replay.expected(step)
