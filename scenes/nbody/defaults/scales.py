"""The lengths and times of a user's system, and the settings that suit them."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from simloupe.scenes.nbody.defaults import integration
from simloupe.scenes.nbody.defaults.colours import FEW_BODIES, default_lights
from simloupe.scenes.nbody.files.particles import Particles
from simloupe.scenes.nbody.integrators import INTEGRATORS
from simloupe.scenes.nbody.mechanics.bodies import Bodies
from simloupe.scenes.nbody.mechanics.potential import Potential
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.start_cache import kept_for_the_scene

_MOST_POINT_MASSES = 2048  # more bodies than this are taken for samples of a smooth system
_SAMPLED = 20_000


def _spread(particles: Particles) -> tuple[Numbers, Numbers]:
    """The middle of a sample of the bodies, and their distances from it."""
    position = particles.rows[1:4, :: particles.rows.shape[1] // _SAMPLED + 1]
    heaviest = int(particles.rows[0].argmax())
    dominant = particles.rows[0, heaviest] > 0.8 * particles.rows[0].sum()
    centre = particles.rows[1:4, heaviest] if dominant else np.median(position, axis=1)
    return centre, np.hypot.reduce(position - centre[:, None], axis=0)


@kept_for_the_scene
def bodies_of(particles: Particles, about_the_origin: bool = False) -> Bodies:
    rows, (centre, distances) = particles.rows, _spread(particles)
    if about_the_origin:
        centre, distances = np.zeros(3), np.hypot.reduce(rows[1:4], axis=0)
    lights = (default_lights(particles) if particles.lights is None else particles.lights).astype(np.float32)
    extent = float(np.percentile(distances, 90) or distances.max() or 1)
    return Bodies(rows[1:4], rows[4:7], rows[0], lights, particles.names, tuple(centre), extent)


def _round_down(value: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    digits, _, power = f"{value:.2e}".partition("e")
    return float(f"{max(step for step in (1, 2, 5) if step <= float(digits))}e{power}")


def _shortest_encounter(rows: Numbers, gravity: float, softening: float) -> float:
    """A share of the least time in which some pair would fall together or pass."""
    first, second = np.triu_indices(rows.shape[1], 1)
    apart, closing = (np.hypot.reduce(part[:, first] - part[:, second], axis=0) for part in (rows[1:4], rows[4:7]))
    apart, pull = np.hypot(apart, softening), gravity * (rows[0, first] + rows[0, second])
    times = np.minimum(apart * np.sqrt(apart / pull) / 64, apart / closing / 16)
    return float(times[(apart > 0) & (pull > 0)].min(initial=math.inf))


def _falling_time(rows: Numbers, outside: Potential) -> float:
    """Of the quicker bodies, towards the origin of an outside potential. It is infinite if that has no pull."""
    position = rows[1:4, :: rows.shape[1] // _SAMPLED + 1]
    times = np.sqrt(np.hypot.reduce(position, axis=0) / np.hypot.reduce(outside.pull_at_first(position), axis=0))
    times = np.sort(times[times > 0])
    return float(times[len(times) // 20]) if len(times) else math.inf


@lru_cache(maxsize=4)
def default_settings(
    particles: Particles, gravity: float, softening: float | None, outside: Potential | None, integrator: str | None
) -> dict[str, Any]:
    """Every setting that a scene may leave to its file."""
    rows, count, distances = particles.rows, particles.rows.shape[1], _spread(particles)[1]
    radius, point_masses = float(np.median(distances) or distances.max() or 1), count <= _MOST_POINT_MASSES
    if integrator not in INTEGRATORS:
        few_pull = np.count_nonzero(rows[0]) <= _MOST_POINT_MASSES and particles.types is None
        integrator = (
            integration.integrator_for(rows, gravity, bool(softening), bool(outside)) if few_pull else "leapfrog"
        )
    if softening is None and not INTEGRATORS[integrator].stages and particles.types is None:
        softening = 0.0
    if softening is None:
        softening = 0.0 if point_masses and particles.types is None else _round_down(radius / count ** (1 / 3) / 2)
    with np.errstate(all="ignore"):
        own_speed = np.hypot.reduce(rows[4:7].std(axis=1))
        crossing = float(radius / (max(own_speed, np.sqrt(gravity * rows[0].sum() / radius)) or radius))
        if outside and (falling := _falling_time(rows, outside) / 2) < math.inf:
            crossing = min(crossing, falling) if count > 1 and rows[0].any() else falling
        finest = _shortest_encounter(rows, gravity, softening) if point_masses else crossing * softening / radius / 2
    dt = _round_down(min(max(min(crossing / 128, finest or math.inf), crossing * 1e-6, 1e-30), 1e30))
    furthest, heaviest = float(np.abs(rows[1:4]).max()), float(rows[0].max()) * max(gravity, 1)
    # Float32 must hold a distance's cube, and keep some digits for a system that lies far from the origin.
    fits_single = (
        radius > 1e-8 and furthest < 1e11 and heaviest < 1e35 and np.abs(_spread(particles)[0]).max() < 1e3 * radius
    )
    common = {"integrator": integrator, "softening": softening, "trail": 200 if count <= FEW_BODIES else 0}
    if not INTEGRATORS[integrator].stages:
        frames_in_a_crossing = 64 if integrator == "hermite4" else 16  # a cluster soon makes hard binaries
        frame = min(max(crossing / frames_in_a_crossing, 1e-30), 1e30)
        dt = _round_down(max(integration.longest_step(integrator, rows, gravity, frame), 1e-30))
        eta = {"eta": integration.CLUSTER_ETA} if integrator == "hermite4" else {}
        substeps = 1 if INTEGRATORS[integrator].adaptive else max(int(frame / dt), 1)
        return common | eta | {"dt": dt, "substeps": substeps, "precision": "f64"}
    return common | {
        "dt": dt,
        "substeps": int(min(max(crossing / 32 / dt, 1), 200 if count <= FEW_BODIES else 8 if point_masses else 1)),
        "precision": "f32"
        if count > FEW_BODIES and fits_single and not 0 < rows[0].max() * min(gravity or 1, 1) < 1e-25
        else "f64",
    }


def is_unbound(particles: Particles, gravity: float) -> bool:
    """By far: the usual sign of a G that is wrong for the file's units."""
    velocity = particles.rows[4:7, :: particles.rows.shape[1] // _SAMPLED + 1]
    drift = np.average(particles.rows[4:7], axis=1, weights=particles.rows[0] + 1e-300)
    speeds = np.hypot.reduce(velocity - drift[:, None], axis=0)
    return bool(np.median(speeds * speeds * _spread(particles)[1]) > 8 * gravity * particles.rows[0].sum())
