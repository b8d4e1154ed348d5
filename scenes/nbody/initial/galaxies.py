"""Stellar systems in equilibrium: a Plummer sphere, and disk galaxies with live bulges and dark halos.

Each is made with G = 1, as rows: position, velocity, mass, and a light's red, green, blue and size.
"""

import math
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from simloupe.scenes.nbody.initial.sampling import (
    by_body,
    directions,
    exp,
    interpolated,
    log,
    normals,
    ordered_sum,
    uniforms,
)
from simloupe.scenes.nbody.mechanics.bodies import Bodies
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.portable import sincos
from simloupe.scenes.start_cache import kept_for_the_scene

Colour = tuple[float, float, float]
_PLUMMER_LENGTH = 3 * math.pi / 16  # for an energy of −1/4
_PLUMMER_EDGE = 0.9997  # r/√(r² + a²) at the edge: 99.9% of the mass lies within
# A disk's mass and scale length are 1.
_DISK_EDGE, _DISK_HEIGHT = 6.5, 0.08
_BULGE_MASS, _BULGE_LENGTH, _BULGE_EDGE = 0.18, 0.22, 2.5
_HALO_LENGTH, _HALO_EDGE = 4.0, 20.0
_HALO_SHARE, _BULGE_SHARE = 4, 12  # one body in this many
_YOUNG_SHARE, _YOUNG_HEAT = 0.45, 0.6  # young stars move on rounder orbits, and so trace the arms
_OLD, _NEBULA = (1.0, 0.56, 0.24), (1.7, 0.14, 0.5)
_BLUE, _GOLD = (0.1, 0.4, 1.3), (1.25, 0.36, 0.13)


def _column(colour: Colour) -> Numbers:
    return np.array(colour)[:, None]


def _stars(colour: Numbers, chance: Numbers) -> Numbers:
    """Most are faint, and a few are bright."""
    return np.vstack([colour * (0.7 + 0.05 / (1.0003 - chance) ** 0.8), np.ones_like(chance)])


def _system(rows: Numbers, gravity: float) -> Bodies:
    position, velocity, mass = rows[:3], rows[3:6] * np.float32(math.sqrt(gravity)), rows[6]
    for vectors in (position, velocity):  # to the frame of the centre of mass
        vectors -= (ordered_sum(vectors * mass) / ordered_sum(mass))[:, None].astype(np.float32)
    return Bodies(position.copy(), velocity, mass.copy(), rows[7:].T.copy())


def _plummer_rows(count: int, seed: int, bodies: Cells) -> Numbers:
    """Exact samples with no rejection. The mass within r is s³, where s = r/√(r² + a²), so s is the greatest of three
    uniform numbers. Velocity over escape speed is three coordinates of a point on a sphere in twelve dimensions."""
    draws = uniforms(bodies, 14, (seed, 0))
    sine = draws[:3].max(axis=0) * _PLUMMER_EDGE
    cosine = np.sqrt(1 - sine * sine)
    position = directions(draws[3], draws[4]) * (_PLUMMER_LENGTH * sine / cosine)
    first, second = np.sort(draws[5:10], axis=0)[:2]
    (across, along), (up, _) = sincos(math.tau * draws[10]), sincos(math.tau * draws[11])
    velocity = np.stack([np.sqrt(first) * across, np.sqrt(second - first) * up, np.sqrt(first) * along])
    colour = np.where(draws[12] < 0.25, _column(_BLUE), _column(_OLD))
    mass = np.full(len(bodies), 1 / count)
    rows = [position, velocity * np.sqrt(2 * cosine / _PLUMMER_LENGTH), mass, _stars(colour, draws[13])]
    return np.vstack(rows, dtype=np.float32)


@kept_for_the_scene
def plummer(count: int, gravity: float, seed: int) -> Bodies:
    return _system(by_body(count, partial(_plummer_rows, count, seed)), gravity)


@dataclass(frozen=True)
class _Sphere:
    """Hernquist's profile, cut off at an edge."""

    mass: float
    length: float
    edge: float

    def within(self, radius: Numbers) -> Numbers:
        inside = np.minimum(radius, self.edge)
        root: Numbers = inside / (inside + self.length) * (1 + self.length / self.edge)
        return self.mass * root * root

    def radius_holding(self, share: Numbers) -> Numbers:
        root = np.sqrt(share) / (1 + self.length / self.edge)
        return np.asarray(self.length * root / (1 - root))

    def density(self, radius: Numbers) -> Numbers:
        """But for a constant factor."""
        outer = radius + self.length
        return np.asarray(1 / (radius * outer * outer * outer))


class _DiskGalaxy:
    """An exponential disk in the plane y = 0. Velocities come from Jeans's equations, under the softened gravity."""

    def __init__(self, softening: float, halo_mass: float, toomre_q: float) -> None:
        self._softening2, self._toomre_q = softening * softening, toomre_q
        self._bulge = _Sphere(_BULGE_MASS, _BULGE_LENGTH, _BULGE_EDGE)
        self._halo = _Sphere(halo_mass, _HALO_LENGTH, _HALO_EDGE)
        self._radii = (np.arange(130) + 0.5) * (_DISK_EDGE / 130)
        self._ring_edges = np.arange(261) * (_DISK_EDGE / 260)
        within = 1 - (1 + self._ring_edges) * exp(-self._ring_edges)
        self._disk_within = within / within[-1]

    def _spherical_pull(self, mass_within: Numbers, radius: Numbers) -> Numbers:
        square = radius * radius + self._softening2
        return np.asarray(mass_within * radius / (square * np.sqrt(square)))

    @cached_property
    def _disk_curves(self) -> Numbers:
        """At each of the radii: the circular speed squared, κ²/4Ω², and the radial and vertical dispersions."""
        radii, rings = self._radii, (self._ring_edges[1:] + self._ring_edges[:-1]) / 2
        sine, cosine = sincos((np.arange(96) + 0.5) * (math.pi / 96))
        inward, aside = radii[:, None, None] - rings[:, None] * cosine, rings[:, None] * sine
        square = inward * inward + aside * aside + self._softening2 + _DISK_HEIGHT * _DISK_HEIGHT
        pull = ordered_sum(ordered_sum(inward / (square * np.sqrt(square))) * np.diff(self._disk_within)) / 96
        circular2 = radii * (pull + self._spherical_pull(self._bulge.within(radii) + self._halo.within(radii), radii))
        roundness = np.clip((2 + radii * np.gradient(circular2, _DISK_EDGE / 130) / circular2) / 4, 0.25, 1)
        surface = exp(-radii) / math.tau
        radial = self._toomre_q * 3.36 * surface * radii / (2 * np.sqrt(roundness * circular2))
        softened = _DISK_HEIGHT / math.sqrt(_DISK_HEIGHT * _DISK_HEIGHT + self._softening2)
        vertical2 = math.pi * surface * _DISK_HEIGHT * softened + 0.8 * circular2 * np.square(
            _DISK_HEIGHT / (radii + 0.3)
        )
        return np.stack([circular2, roundness, radial, np.sqrt(vertical2)])

    def _disk_rows(self, mass: float, young_colour: Colour, key: tuple[int, int], bodies: Cells) -> Numbers:
        draws = uniforms(bodies, 10, key)
        radius = interpolated(draws[0], self._disk_within, self._ring_edges)
        inside = np.clip(radius, self._radii[0], self._radii[-1])
        circular2, roundness, radial, vertical = (interpolated(inside, self._radii, one) for one in self._disk_curves)
        young = draws[7] < _YOUNG_SHARE * radius / (0.6 + 0.65 * radius)
        heat = np.where(young, _YOUNG_HEAT, 1.2)
        radial, vertical, (first, second, third, _) = radial * heat, vertical * heat, normals(draws[3:7])
        lagging = np.sqrt(np.maximum(circular2 + radial * radial * (1 - roundness - 2 * radius), 0))
        outward, onward = radial * first, lagging + radial * np.sqrt(roundness) * second
        sine, cosine = sincos(math.tau * draws[1])
        position = [radius * cosine, _DISK_HEIGHT / 2 * heat * log(draws[2] / (1 - draws[2])), -radius * sine]
        velocity = [outward * cosine - onward * sine, vertical * third, -outward * sine - onward * cosine]
        colour = np.where(young, np.where(draws[8] < 0.03, _column(_NEBULA), _column(young_colour)), _column(_OLD))
        # The rim's few stars are made brighter, as a photograph's long exposure would.
        lights = _stars(colour * np.where(young, 0.8 + 0.45 * radius, 0.35), draws[9])
        return np.vstack([position, velocity, np.full(len(bodies), mass), lights], dtype=np.float32)

    def _dispersions(self, sphere: _Sphere) -> tuple[Numbers, Numbers]:
        radii = np.square((np.arange(400) + 0.5) / 400) * sphere.edge
        disk = interpolated(np.minimum(radii, _DISK_EDGE), self._ring_edges, self._disk_within)
        pull = self._spherical_pull(disk + self._bulge.within(radii) + self._halo.within(radii), radii)
        weights = sphere.density(radii) * pull * np.gradient(radii)
        return radii, np.sqrt((np.cumsum(weights[::-1])[::-1] - weights / 2) / sphere.density(radii))

    def _sphere_rows(self, sphere: _Sphere, count: int, key: tuple[int, int], bodies: Cells) -> Numbers:
        draws = uniforms(bodies, 8, key)
        radius = sphere.radius_holding(draws[0])
        velocity = normals(draws[3:7])[:3] * interpolated(radius, *self._dispersions(sphere))
        lights = _stars(_column(_OLD) * 1.3, draws[7]) * (sphere is self._bulge)
        mass = np.full(len(bodies), sphere.mass / max(count, 1))
        return np.vstack([directions(draws[1], draws[2]) * radius, velocity, mass, lights], dtype=np.float32)

    def rows(self, count: int, young_colour: Colour, seed: int, which: int) -> Numbers:
        """The disk, then the bulge, then the halo."""
        bulge, halo = count // _BULGE_SHARE, count // _HALO_SHARE
        disk = count - bulge - halo
        parts = [
            by_body(disk, partial(self._disk_rows, 1 / max(disk, 1), young_colour, (seed, 3 * which))),
            by_body(bulge, partial(self._sphere_rows, self._bulge, bulge, (seed, 3 * which + 1))),
            by_body(halo, partial(self._sphere_rows, self._halo, halo, (seed, 3 * which + 2))),
        ]
        return np.concatenate(parts, axis=1)


@kept_for_the_scene
def spiral(count: int, gravity: float, softening: float, halo_mass: float, toomre_q: float, seed: int) -> Bodies:
    return _system(_DiskGalaxy(softening, halo_mass, toomre_q).rows(count, _BLUE, seed, 0), gravity)


def _turned(rows: Numbers, first: int, second: int, degrees: float) -> None:
    sine, cosine = (np.float32(part) for part in sincos(math.radians(degrees)))
    for one, other in ((rows[first], rows[second]), (rows[3 + first], rows[3 + second])):
        one[:], other[:] = one * cosine - other * sine, one * sine + other * cosine


@kept_for_the_scene
def collision(
    count: int,
    gravity: float,
    softening: float,
    halo_mass: float,
    toomre_q: float,
    seed: int,
    mass_ratio: float,
    pericentre: float,
    tilts: tuple[float, float],
) -> Bodies:
    """Two galaxies on the parabola that point masses would follow. Untilted, both spin the way that they orbit."""
    model, guests = _DiskGalaxy(softening, halo_mass, toomre_q), int(count * mass_ratio / (1 + mass_ratio))
    host, guest = model.rows(count - guests, _BLUE, seed, 0), model.rows(guests, _GOLD, seed, 1)
    size = math.sqrt(mass_ratio)  # the same surface density
    guest[:7] *= np.array([size] * 3 + [math.sqrt(size)] * 3 + [mass_ratio], np.float32)[:, None]
    _turned(host, 1, 2, tilts[0])
    _turned(guest, 0, 1, tilts[1])
    apart, total = 18 + pericentre, (1 + _BULGE_MASS + halo_mass) * (1 + mass_ratio)
    speed, sideways = math.sqrt(2 * total / apart), math.sqrt(pericentre / apart)
    orbit = [-apart, 0, 0, speed * math.sqrt(1 - sideways * sideways), 0, speed * sideways]
    guest[:6] += np.array(orbit, np.float32)[:, None]
    return _system(np.concatenate([host, guest], axis=1), gravity)
