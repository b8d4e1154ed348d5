"""Each body's last Hermite step. A jerk is not taken from its formula, but from an imaginary nudge along the motion."""

import numpy as np

from simloupe.scenes.nbody.oracle.forces import DirectSums
from simloupe.scenes.nbody.oracle.replay import StepReplay
from simloupe.scenes.oracle import Evidence, Expectation, Numbers

_NUDGE, _NEARBY = 1e-30, 1e-3  # as shares of dt, and of a body's step


def last_step(sums: DirectSums, evidence: Evidence) -> tuple[Expectation, Expectation]:
    scene, context = sums.parameters, evidence.context
    replay = StepReplay(scene, evidence, scene.start().sources)
    pull, jerk = context["earlier_rates"][:, replay.bodies].reshape(2, 3, -1)
    lengths, checked, nudge = context["last_step"][replay.bodies], replay.checked, _NUDGE * scene.dt
    length = lengths[checked]

    def step(position: Numbers, velocity: Numbers) -> tuple[Numbers, Numbers]:
        time = lengths + 1j * nudge
        predicted = position + velocity * time + pull * time**2 / 2 + jerk * time**3 / 6
        nudged = replay.pulls(predicted, checked)
        place, rate, aside = predicted.real[..., checked], predicted.imag[..., checked] / nudge, _NEARBY * length
        near, far = (
            replay.outside(place + rate * by, replay.time + by) - replay.outside(place - rate * by, replay.time - by)
            for by in (aside, 2 * aside)
        )
        last_pull = nudged.real + replay.outside(place, replay.time)
        last_jerk = nudged.imag / nudge + (8 * near - far) / (12 * aside)
        x, v, a, j = (part[..., checked] for part in (position, velocity, pull, jerk))
        later = v + _integral(a, j, last_pull, last_jerk, length)
        return x + _integral(v, a, later, last_pull, length), later

    return replay.expected(step)


def _integral(first: Numbers, first_slope: Numbers, last: Numbers, last_slope: Numbers, length: Numbers) -> Numbers:
    """Of the cubic with these ends, by Simpson's rule."""
    middle = (first + last) / 2 + (first_slope - last_slope) * length / 8
    return np.asarray((first + 4 * middle + last) * length / 6)
