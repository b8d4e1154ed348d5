"""The true orbits of a few bodies, by Gauss-Legendre collocation of order 20, in steps that shrink in a close pass.

It also forecasts what a fixed step would cost. An integrator of order p follows a system whose pulls are wrong by about
(dt/τ)ᵖ, where τ is a pair's free-fall time. So each pull is given that much of a tiny imaginary part. The real parts
do not feel it, and the imaginary parts grow as the integrator's errors would. Adaptive steps err
alike at every distance, which order 0 stands for.
"""

import math
import threading
from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial import legendre

from simloupe.scenes.nbody.oracle.outside import outside_pulls
from simloupe.scenes.nbody.parameters import NbodyParameters
from simloupe.scenes.oracle import Numbers

ORDERS = (2, 4, 0)  # those that are forecast
_TINY, _ROUNDING = 1e-100, 1e-14
_STEP_OVER_ENCOUNTER = 0.3
_SPARE_STEPS = 2000  # over those of the run itself
_MOST_STEPS = 50_000  # for an integrator whose own steps say nothing of how many are needed: about a minute
_LEAST_DEFLECTION = 1e-14  # a flyby that bends a path by less need not be resolved
_ROOM_FOR_VELOCITY = 10  # in a close pass, the least delay changes it greatly
MOST_GROWTH = 1e10  # of an error. Past it, float64's own rounding decides where the bodies are
_MOST_FRAMES_KEPT = 2000
_BRIEFEST = 1e-5  # of dt: the time that a jump in an outside pull is taken to last


def collocation(nodes: Numbers) -> tuple[Numbers, Numbers, Numbers, Numbers]:
    """Moved from [−1, 1] to [0, 1]: the nodes and the end, and the weights that integrate up to them, once and twice.

    Last come the weights that give their polynomial's highest Legendre coefficient.
    """
    basis, places = np.linalg.inv(legendre.legvander(nodes, len(nodes) - 1)), np.append(nodes, 1)
    once, twice = (legendre.legval(places, legendre.legint(basis, times, lbnd=-1, scl=0.5)).T for times in (1, 2))
    return (places + 1) / 2, once, twice, basis[-1]


_PLACES, _ONCE, _TWICE, _HIGHEST = collocation(legendre.leggauss(10)[0])


@dataclass(frozen=True)
class OrbitState:
    """The bodies at one time, and the extremes of their past. A pair is any body and a massive one."""

    time: float
    motion: Numbers  # complex: position and velocity, for each of ORDERS
    residue: Numbers  # what rounding has left out of it, which matters in a close pass far from the origin
    reach: Numbers  # each pair's greatest distance and greatest relative speed
    shortest: Numbers  # each body's shortest encounter: how long it lasted
    when: Numbers  # and when it was
    steps: int = 0
    encounter: float = 0.0  # the time in which the closest pair would now fall together or pass
    outside: Numbers | float = math.inf  # the time in which an outside pull on each body changes
    growth: float = 0.0  # the most that an error in the tightest pass has been magnified

    @property
    def chaotic(self) -> bool:
        return self.growth > MOST_GROWTH


class ReferenceOrbits:
    """Integrates a scene's bodies far more accurately than its own run does."""

    def __init__(self, scene: NbodyParameters) -> None:
        start, self._scene = scene.start(), scene
        self._mass = start.mass.astype(float)
        self._gm = (scene.real(scene.G) * start.mass).astype(float)
        self._sources = np.union1d(np.flatnonzero(self._gm), [self._gm.argmax()])
        self._pair_gm = self._gm[:, None] + self._gm[self._sources]
        self._unevenness = np.ones((len(ORDERS), *self._pair_gm.shape))  # or order 0 would only change G
        self._unevenness[-1] = np.random.default_rng(0).normal(size=self._pair_gm.shape)
        motion = np.stack([[start.position] * len(ORDERS), [start.velocity] * len(ORDERS)]).astype(complex)
        never = np.full(scene.bodies, np.inf)
        first = OrbitState(0.0, motion, 0 * motion, np.zeros(1), never, np.zeros(scene.bodies))
        self._first = self._noted(first)
        if scene.outside:  # which is felt out by a trial step
            with np.errstate(all="ignore"):
                trial = self._stepped(first, min(scene.dt, _STEP_OVER_ENCOUNTER * self._first.encounter))
            self._first = self._noted(replace(first, outside=trial.outside))
        self._known = {0: self._first}
        self._lock = threading.Lock()  # an export's threads share an oracle

    def at(self, index: int) -> OrbitState:
        """At a frame, or earlier if they cannot be followed so far: they turn chaotic, or all but collide."""
        scene = self._scene
        with self._lock, np.errstate(all="ignore"):
            orbits = self._known.get(index) or self._known[max(known for known in self._known if known < index)]
            end = index * scene.substeps * scene.dt
            while orbits.time < end and orbits.steps < self.most_steps(index) and not orbits.chaotic:
                until = min(orbits.time + _STEP_OVER_ENCOUNTER * orbits.encounter, end)
                if not until > orbits.time:
                    break
                orbits = self._noted(self._stepped(orbits, until))
            if len(self._known) > _MOST_FRAMES_KEPT:
                self._known = dict(sorted(self._known.items())[::2])
            self._known[index] = orbits
        return orbits

    def most_steps(self, index: int) -> float:
        scene = self._scene
        if scene.method.stages:
            return _SPARE_STEPS + index * (scene.substeps + 1)
        return math.inf if scene.judged_by == "orbits" else _MOST_STEPS + index

    def misses(self, errors: Numbers, reach: Numbers) -> Numbers:
        """For each body, the worst error of its place or velocity relative to another, over the most that has been."""
        shares = np.divide(self._lengths(errors), reach, np.zeros_like(reach), where=reach > 0)
        return np.asarray(np.maximum(shares[0], shares[1] / _ROOM_FOR_VELOCITY).max(axis=-1))

    def forecast(self, orbits: OrbitState, order: int) -> tuple[float, float]:
        """But for an integrator's own factors: the worst of its `misses` at that time, and its error in energy."""
        energy, errors = 0.0, orbits.motion[:, ORDERS.index(order)].imag / _TINY
        for one in (self._first, orbits):
            distance, times = self._encounters(self._spans(one))
            energy += ((self._scene.dt / times) ** order / distance) @ self._gm[self._sources] @ self._mass / 2
            energy += ((self._scene.dt / one.outside) ** order * one.reach[1, :, -1] ** 2) @ self._mass
        return float(self.misses(errors, orbits.reach).max()), float(energy)

    def _apart(self, vectors: Numbers) -> Numbers:
        return np.asarray(vectors[..., None, self._sources] - vectors[..., None])

    def _lengths(self, vectors: Numbers) -> Numbers:
        """Of each pair's difference. In an outside potential the origin is one more partner, and the last."""
        origin = [vectors[..., None]] * bool(self._scene.outside)
        return np.asarray(np.linalg.norm(np.concatenate([self._apart(vectors), *origin], axis=-1), axis=-3))

    def _accelerations(self, apart: Numbers) -> Numbers:
        square = np.einsum("...abs,...abs->...bs", apart, apart)
        square = np.where(square.real > 0, square + self._scene.softening_squared, 1)
        weight = 1 / (square * np.sqrt(square))
        coarseness = (self._scene.dt**2 * self._pair_gm * weight.real) ** (np.reshape(ORDERS, (-1, 1, 1)) // 2)
        weight *= self._gm[self._sources] * (1 + _TINY * 1j * coarseness * self._unevenness)
        return np.asarray(np.einsum("...abs,...bs->...ab", apart, weight))

    def _stepped(self, orbits: OrbitState, until: float) -> OrbitState:
        step, (position, velocity) = until - orbits.time, orbits.motion
        apart, coasted = self._apart(position), orbits.residue[0] + np.multiply.outer(_PLACES * step, velocity)
        fallen, change = np.zeros_like(coasted), math.inf
        while True:  # until the iteration has met rounding
            pulls = self._accelerations(apart + self._apart((coasted + fallen)[:-1]))
            if potential := self._scene.outside:
                times = orbits.time + step * _PLACES[:-1, None, None, None]
                outside = outside_pulls(potential, position + (coasted + fallen)[:-1], times)
                coarseness = (self._scene.dt / orbits.outside) ** np.reshape(ORDERS, (-1, 1, 1))
                pulls += outside * (1 + _TINY * 1j * coarseness)
            fallen, before = np.tensordot(_TWICE * step**2, pulls, 1), fallen
            change, last_change = np.abs((fallen - before).real).max(), change
            if not _ROUNDING * np.abs(fallen.real).max() < change < last_change:
                break
        if potential:
            lasts = self._time_scales(outside[:, 0].real, pulls[:, 0].real, step)
            if step > 2 * _STEP_OVER_ENCOUNTER * lasts.min():
                return self._stepped(orbits, orbits.time + step / 4)
            orbits = replace(orbits, outside=lasts)
        gain = np.stack([coasted[-1] + fallen[-1], orbits.residue[1] + np.tensordot(_ONCE[-1] * step, pulls, 1)])
        motion = orbits.motion + gain
        return replace(
            orbits, time=until, motion=motion, residue=gain - (motion - orbits.motion), steps=orbits.steps + 1
        )

    def _time_scales(self, outside: Numbers, pulls: Numbers, step: float) -> Numbers:
        """Over a step, a pull's Legendre coefficients fall by about step/(4·time scale) each. A jump has none."""
        tail = np.abs(np.tensordot(_HIGHEST, outside, 1)).max(axis=0) / (np.abs(pulls).max(axis=(0, 1)) + 1e-300)
        return np.asarray(np.fmax(step / 4 / (tail + 1e-17) ** (1 / (len(_HIGHEST) - 1)), self._scene.dt * _BRIEFEST))

    def _noted(self, orbits: OrbitState) -> OrbitState:
        """With its extremes brought up to date."""
        spans = self._spans(orbits)
        reach, times = (
            np.maximum(orbits.reach, spans),
            np.minimum(self._encounters(spans)[1].min(axis=1), orbits.outside),
        )
        tightest = self._scene.dt / min(orbits.shortest.min(), times.min())
        growth = self.misses(orbits.motion[:, 0].imag / _TINY, reach).max() / (tightest ** ORDERS[0] + 1e-300)
        if self._scene.method.adaptive:
            growth = max(growth, self.misses(orbits.motion[:, -1].imag / _TINY, reach).max())
        return replace(
            orbits,
            reach=reach,
            encounter=float(times.min()),
            shortest=np.minimum(orbits.shortest, times),
            when=np.where(times < orbits.shortest, orbits.time, orbits.when),
            growth=max(orbits.growth, growth),
        )

    def _spans(self, orbits: OrbitState) -> Numbers:
        """Each pair's distance and relative speed."""
        return self._lengths(orbits.motion[:, 0].real)

    def _encounters(self, spans: Numbers) -> tuple[Numbers, Numbers]:
        """Each pair's softened distance, and the time in which it would fall together or pass."""
        distance, speed = spans[..., : len(self._sources)]
        distance = np.where(distance > 0, np.sqrt(distance**2 + self._scene.softening_squared), np.inf)
        with np.errstate(all="ignore"):
            passing = np.where(self._pair_gm > _LEAST_DEFLECTION * distance * speed**2, distance / speed, np.inf)
            return distance, np.minimum(np.sqrt(distance**3 / self._pair_gm), passing)
