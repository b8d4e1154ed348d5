"""Problems of celestial mechanics with known answers, on which `bench orbits` times the integrators."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from simloupe.scenes.nbody.initial import galaxies, known_orbits
from simloupe.scenes.nbody.mechanics.bodies import Bodies
from simloupe.scenes.oracle import Numbers

BURRAU = np.array([[3, 1, 3, 0, 0, 0, 0], [4, -2, -1, 0, 0, 0, 0], [5, 1, -1, 0, 0, 0, 0]], float)
_BURRAUS_END, _JUPITERS_END = (6.934, 20.262, 0), (3.79739, 3.08107, -0.12069)
_SUNS_GM = 39.4784176  # in AU and years, as it was for Jupiter's end
_SAMPLED = 16


@dataclass(frozen=True)
class OrbitProblem:
    """Bodies to integrate, and the error that a run may have. G is 1, and the run is one frame."""

    name: str
    rows: Numbers  # m, x, y, z, vx, vy and vz of each body, the massive ones first
    settings: Mapping[str, Any]
    measure: str
    error: Callable[[Numbers], float]  # from the rows at the end
    limit: float
    peers_share: float = 1.0  # of the run. If it is less, the error must have a meaning at any time

    @property
    def span(self) -> float:
        return float(self.settings["dt"] * self.settings["substeps"])


def _rows(bodies: Bodies) -> Numbers:
    return np.vstack([bodies.mass, bodies.position, bodies.velocity]).T.astype(float)


def _steps(integrator: str, dt: float, substeps: int = 1) -> dict[str, Any]:
    return {"integrator": integrator, "dt": dt, "substeps": substeps, "softening": 0, "eta": 0.01, "measure": "none"}


def energy(rows: Numbers) -> float:
    first, second = np.triu_indices(len(rows), 1)
    depths = rows[first, 0] * rows[second, 0] / np.linalg.norm(rows[first, 1:4] - rows[second, 1:4], axis=1)
    return float(rows[:, 0] @ (rows[:, 4:] ** 2).sum(axis=1) / 2 - depths.sum())


def _keeping_energy(name: str, rows: Numbers, settings: dict[str, Any], limit: float, share: float = 1) -> OrbitProblem:
    return OrbitProblem(name, rows, settings, "ΔE/E", lambda last: abs(energy(last) / energy(rows) - 1), limit, share)


def kepler(eccentricity: float, mass: float = 1e-3) -> Numbers:
    """At the far end of an orbit whose period is 2π, about their centre of mass."""
    apart = np.array([1 + eccentricity, 0, 0, 0, math.sqrt((1 - eccentricity) / (1 + eccentricity)), 0])
    return np.array([[1 - mass, *(-mass * apart)], [mass, *((1 - mass) * apart)]])


def giants() -> Numbers:
    """The Sun and the four giants, in AU and years, about their centre of mass."""
    rows = _rows(known_orbits.outer_planets())
    rows[:, 0] *= _SUNS_GM / rows[0, 0]
    rows[0, 4:] = 0
    rows[:, 1:] -= rows[:, 0] @ rows[:, 1:] / rows[:, 0].sum()
    return rows


def with_a_belt(count: int) -> Numbers:
    """The giants, Mars on a circle, and test particles between 2.1 and 3.2 AU."""
    chance, planets = np.random.default_rng(0), giants()
    radius, turn = np.append(1.524, chance.uniform(2.1, 3.2, count)), chance.uniform(0, math.tau, count + 1)
    across, along = (np.array([np.cos(angle), np.sin(angle), 0 * angle]) for angle in (turn, turn + math.pi / 2))
    velocity = np.sqrt(_SUNS_GM / radius) * (along + chance.normal(0, 0.02, along.shape) * (radius > 2))
    others = np.vstack([(radius < 2) * 3.227e-7 * _SUNS_GM, radius * across, velocity]).T
    others[:, 1:] += planets[0, 1:]
    return np.vstack([planets, others])


def _belt(count: int) -> OrbitProblem:
    rows, settings = with_a_belt(count), _steps("wisdom_holman", 0.1, 100)
    some = np.union1d(np.arange(6), np.linspace(0, len(rows) - 1, _SAMPLED).astype(int))

    def motion(_: float, state: Numbers) -> Numbers:
        position, velocity = state.reshape(2, -1, 3)
        apart = position[:6] - position[:, None]
        cubes = np.linalg.norm(apart, axis=2) ** 3 + np.eye(len(some), 6)
        return np.append(velocity, np.einsum("bsa,bs->ba", apart, rows[:6, 0] / cubes))

    from scipy.integrate import solve_ivp

    first = np.append(rows[some, 1:4], rows[some, 4:])
    true = solve_ivp(motion, (0, 10), first, "DOP853", rtol=1e-11, atol=1e-12).y[:, -1].reshape(2, -1, 3)[0]

    def error(last: Numbers) -> float:
        return float(np.linalg.norm(last[some, 1:4] - true, axis=1).max())

    return OrbitProblem("belt", rows, settings, "the worst error of a sample in AU", error, 1e-5)


def problems(belt: int = 100_000, cluster: int = 1000) -> Iterator[OrbitProblem]:
    def miss(body: int, place: tuple[float, ...]) -> Callable[[Numbers], float]:
        return lambda last: math.dist(last[body, 1:4], place)

    yield OrbitProblem(
        "burrau", BURRAU, _steps("radau15", 70), "the lightest body's error", miss(0, _BURRAUS_END), 3e-3
    )
    settings = _steps("wisdom_holman", 0.8, 12_500)
    yield OrbitProblem("outer planets", giants(), settings, "Jupiter's error in AU", miss(1, _JUPITERS_END), 2e-3)
    yield _keeping_energy("kepler", kepler(0.999), _steps("radau15", 100 * math.tau), 1e-12)
    yield _belt(belt)
    stars = _rows(galaxies.plummer(cluster, 1.0, 1))
    yield _keeping_energy("cluster", stars, _steps("hermite4", 0.125, 80) | {"eta": 0.02}, 1e-5, 1 / 640)
