"""Systems of a few bodies whose orbits are known."""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from simloupe.scenes.nbody.mechanics.bodies import Bodies
from simloupe.scenes.nbody.mechanics.units import Units, units_of

FIGURE_EIGHT_PERIOD = 6.32591398
_DAYS_IN_A_YEAR = 365.24
# The Computer Language Benchmarks Game's n-body start: x, y, z in AU, their rates in AU a day, and solar masses.
_PLANETS = {
    "Sun": ((0.0, 0.0, 0.0), (0.0, 0.0, 0.0), 1.0),
    "Jupiter": (
        (4.841431442464721, -1.1603200440274284, -0.10362204447112311),
        (0.001660076642744037, 0.007699011184197404, -6.90460016972063e-05),
        0.0009547919384243266,
    ),
    "Saturn": (
        (8.34336671824458, 4.124798564124305, -0.4035234171143214),
        (-0.002767425107268624, 0.004998528012349172, 2.3041729757376393e-05),
        0.0002858859806661308,
    ),
    "Uranus": (
        (12.894369562139131, -15.111151401698631, -0.22330757889265573),
        (0.002964601375647616, 0.0023784717395948095, -2.9658956854023756e-05),
        4.366244043351563e-05,
    ),
    "Neptune": (
        (15.379697114850917, -25.919314609987964, 0.17925877295037118),
        (0.0026806777249038932, 0.001628241700382423, -9.515922545197159e-05),
        5.1513890204661145e-05,
    ),
}
_PLANET_LIGHTS = (
    (1.6, 1.0, 0.35, 1.3),
    (1.0, 0.5, 0.22, 0.62),
    (0.95, 0.75, 0.3, 0.56),
    (0.25, 0.85, 0.85, 0.48),
    (0.15, 0.35, 1.3, 0.48),
)


@cache
def figure_eight() -> Bodies:
    """Moore's orbit of three equal masses, from Simó's start."""
    end, middle = np.array([0.97000436, -0.24308753, 0]), np.array([0.93240737, 0.86473146, 0])
    lights = np.array([(1.3, 0.42, 0.1, 1), (0.12, 0.5, 1.4, 1), (1.1, 0.16, 0.6, 1)], np.float32)
    return Bodies(np.column_stack([-end, end, np.zeros(3)]), np.outer(middle, (-0.5, -0.5, 1)), np.ones(3), lights)


@cache
def outer_planets() -> Bodies:
    """In AU and years, with masses such that G is 1. The Sun moves so that the momentum is zero."""
    position, velocity, mass = (np.array(column).T.copy() for column in zip(*_PLANETS.values(), strict=True))
    velocity, mass = velocity * _DAYS_IN_A_YEAR, mass * (4 * math.pi * math.pi)
    velocity[:, 0] = [-math.fsum(row * mass) / mass[0] for row in velocity]
    return Bodies(position, velocity, mass, np.array(_PLANET_LIGHTS, np.float32), tuple(_PLANETS))


@cache
def outer_planets_in(units: Units, gravity: float) -> Bodies:
    planets, own = outer_planets(), units_of("AU yr Msun")
    length = own.metres / units.metres
    speed = length * units.seconds / own.seconds
    mass = planets.mass * (length * speed * speed / gravity)
    return replace(
        planets, position=planets.position * length, velocity=planets.velocity * speed, mass=mass, extent=length
    )
