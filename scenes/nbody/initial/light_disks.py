"""Light disks around heavy cores. They use portable maths alone, so a run starts from the same bits anywhere."""

import math

import numpy as np
from numpy.typing import NDArray

from simloupe.scenes.nbody.mechanics.bodies import Bodies
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.portable import fill, philox, sincos, sincos32, uniform
from simloupe.scenes.start_cache import kept_for_the_scene

_OLD_STARS, _YOUNG_STARS, _NEBULAE = (1.0, 0.55, 0.22), (0.22, 0.48, 1.25), (1.5, 0.25, 0.55)
_COMPANION_SHARE = 5  # one body in this many
_CORE_LIGHT = (2.0, 1.5, 0.9, 6.0)


def _lights(outwards: Numbers, chance: Numbers) -> NDArray[np.float32]:
    """Warm near the core and blue at the rim, with a few bright stars and nebulae. Body 0 is the core."""
    blend = np.clip(outwards * 1.7 - 0.2, 0, 1)[:, None]
    colour = np.where(
        (chance[:, None] < 0.04) & (blend > 0.4), _NEBULAE, (1 - blend) * _OLD_STARS + blend * _YOUNG_STARS
    )
    lights = np.column_stack([colour * (0.55 + 2.5 * chance[:, None] ** 6), 0.8 + 0.6 * chance**8])
    lights[0] = _CORE_LIGHT
    return lights.astype(np.float32)


@kept_for_the_scene
def classic_disk(count: int) -> Bodies:
    single, body = np.float32, np.arange(count)
    radius = single(0.9) * np.sqrt(single(0.02) + single(0.98) * (body.astype(single) / single(count)))
    sine, cosine = sincos32(body.astype(single) * single(2.399963))
    position = np.stack([radius * cosine, single(0.05) * fill(body), radius * sine])
    velocity = np.sqrt(single(50) / radius) * np.stack([-sine, np.zeros_like(sine), cosine])
    mass = single(0.002) * (1 + fill(7 * body + 3))
    position[:, 0], velocity[:, 0], mass[0] = 0, 0, 50
    return Bodies(position, velocity, mass, _lights((radius - 0.12) / 0.9, uniform(philox((body, 0, 0, 0), (0, 0))[0])))


def _disk(
    count: int, size: float, gm: float, softening: float, disk_mass: float, key: tuple[int, int]
) -> list[Numbers]:
    """Position, velocity, shares of the mass and lights, for a core with G·m = gm and a disk with two faint arms."""
    outwards, turn, lift, chance = (uniform(word).astype(float) for word in philox((np.arange(count), 0, 0, 0), key))
    radius = size * (0.04 + 0.96 * outwards * (0.55 + 0.45 * outwards))
    angle = math.tau * turn
    angle -= 0.36 * sincos(2 * angle + 11 * np.sqrt(radius / size))[0]
    sine, cosine = sincos(angle)
    square = radius * radius + softening * softening
    speed = radius * np.sqrt(gm * (1 + disk_mass * outwards) / (square * np.sqrt(square)))
    position = np.stack([radius * cosine, 0.04 * size * (lift - 0.5), radius * sine])
    velocity = speed * np.stack([-sine, np.zeros(count), cosine])
    shares = np.full(count, disk_mass / max(count - 1, 1))
    position[:, 0], velocity[:, 0], shares[0] = 0, 0, 1
    return [position, velocity, shares, _lights(radius / size, chance).T]


@kept_for_the_scene
def galaxies(count: int, gravity: float, softening: float, disk_mass: float, companion: float, seed: int) -> Bodies:
    guests = count // _COMPANION_SHARE if companion else 0
    parts = [_disk(count - guests, 1.0, gravity, softening, disk_mass, (seed, 0))]
    if guests:
        position, velocity, shares, lights = _disk(guests, 0.42, gravity * companion, softening, disk_mass, (seed, 1))
        position, velocity = (np.stack([x, 0.8 * y + 0.6 * z, 0.8 * z - 0.6 * y]) for x, y, z in (position, velocity))
        orbit = math.sqrt(gravity * (1 + disk_mass) * (1 + companion) / 2.3)  # the speed of a circular one
        position += np.array([[2.1], [0.25], [-0.9]])
        velocity += orbit * np.array([[0.1], [-0.1], [0.88]])
        lights[:3] = 0.6 * lights[:3] + 0.4 * np.array(_OLD_STARS)[:, None]
        parts.append([position, velocity, shares * companion, lights])
    position, velocity, mass, lights = (np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True))
    for vectors in (position, velocity):  # to the frame of the centre of mass; fsum has no order to differ in
        vectors -= np.array([[math.fsum(row * mass) / math.fsum(mass)] for row in vectors])
    position, velocity, mass, lights = (
        one.astype(np.float32, order="C") for one in (position, velocity, mass, lights.T)
    )
    return Bodies(position, velocity, mass, lights)
