"""The colours and sizes of a user's bodies, where their file gives none."""

import colorsys

import numpy as np

from simloupe.scenes.nbody.files.particles import Particles
from simloupe.scenes.oracle import Numbers

FEW_BODIES = 32
_TYPE_LIGHTS = np.array(
    [
        (0.15, 0.75, 0.9, 1),
        (0.3, 0.3, 0.9, 1),
        (0.25, 0.5, 1.2, 1),
        (1, 0.5, 0.2, 1),
        (1.3, 0.9, 0.5, 1),
        (1.5, 0.2, 0.5, 1),
    ],
    np.float32,
)


def default_lights(particles: Particles) -> Numbers:
    """By type, if there are types. A few bodies each have a hue; many are blue if light and gold if heavy."""
    mass, count = particles.rows[0], particles.rows.shape[1]
    if particles.types is not None:
        return np.asarray(_TYPE_LIGHTS[np.minimum(particles.types, len(_TYPE_LIGHTS) - 1)])
    decades = np.log10(np.clip(mass / (mass.max() or 1), 1e-6, 1))
    if count <= FEW_BODIES:
        hues = [colorsys.hsv_to_rgb((0.09 + 0.382 * body) % 1, 0.85, 1.2) for body in range(count)]
        return np.column_stack([hues, 1 + decades / 10])
    heavy = ((decades - decades.min()) / np.ptp(decades) if np.ptp(decades) > 0.01 else np.full(count, 0.25))[:, None]
    return np.column_stack([(1 - heavy) * (0.25, 0.5, 1.2) + heavy * (1.5, 0.8, 0.3), np.ones(count)])
