"""Whether a run's step is short enough, and if it is not, which would be."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from simloupe.scenes.nbody.oracle.reference import MOST_GROWTH, Orbits, Reference
from simloupe.scenes.nbody.parameters import MOST_SUBSTEPS, NbodyParameters
from simloupe.scenes.oracle import Accuracy, Evidence, Law
from simloupe.scenes.settings.parameters import clamped

_ORBIT_LIMIT, _CHANGE_LIMIT = 3e-3, 0.25
_BULK_ENERGY_LIMITS = 2e-2, 5e-2
_ENERGY_LIMITS = {"euler": 1e-2, "leapfrog": 1e-3, "yoshida4": 1e-5}
_ORDERS = {"leapfrog": 2, "yoshida4": 4}
# By order: the most that errors were measured to be over their forecasts, on eccentric orbits and in close passes.
_OF_ORBIT_FORECAST, _OF_ENERGY_FORECAST = {2: 0.5, 4: 1.2}, 0.1
_MARGIN = 3  # a remedy aims this far under a limit
_STEPS_IN_AN_ENCOUNTER, _STEPS_IN_A_SOFT_ONE = 8, 4
_STEPS_TO_WAIT_FOR = 1e8
_SAMPLED = 20_000


class Judge:
    """Few bodies are judged by their true orbits, more by each one's steps, and a softened galaxy by its bulk."""

    def __init__(self, scene: NbodyParameters) -> None:
        self._scene, self._start, self._by = scene, scene.start(), scene.judgement()
        self._integrator = "leapfrog" if scene.integrator == "euler" else scene.integrator  # as cheap, and far better
        self._order = _ORDERS[self._integrator]
        self._reference = Reference(scene) if self._by == "orbits" else None

    def __call__(self, evidence: Evidence, typical_change: float) -> Accuracy:
        """`typical_change` is the median share by which the checked bodies' pulls changed in the last step."""
        scene, context = self._scene, evidence.context
        totals, first = context["totals"], context["first_energy"]
        scale = totals.energy_scale(first, self._start)
        # The sums' own rounding, and the doubt in the velocities of a run that is steered along stored frames.
        noise = 8 * float(np.finfo(scene.real).eps) * (totals.kinetic - totals.potential + context["own_energy"])
        noise += 8 * context["blur"] * totals.kinetic
        limit = self._energy_limit(scene.integrator) + noise / scale
        energy = Law("energy drift", abs(totals.energy - first) / scale, limit)
        if self._reference:
            return self._by_orbits(self._reference, evidence, energy, scale)
        if self._by == "steps":
            return self._by_steps(context, evidence.index * scene.substeps * scene.dt, energy)
        return self._by_bulk(
            context, energy, Law("the typical change of a pull in one step", typical_change, _CHANGE_LIMIT)
        )

    def _energy_limit(self, integrator: str) -> float:
        sampling_noise = clamped(self._scene.bodies**-0.5, *_BULK_ENERGY_LIMITS)  # a bulk is known no better
        return self._scene.energy_limit or (sampling_noise if self._by == "bulk" else _ENERGY_LIMITS[integrator])

    def _by_orbits(self, reference: Reference, evidence: Evidence, energy: Law, energy_scale: float) -> Accuracy:
        scene, context, true = self._scene, evidence.context, reference.at(evidence.index)
        if true.time >= evidence.index * scene.substeps * scene.dt:
            errors = np.stack([context["position"], context["velocity"]]) - true.motion[:, 0].real
            misses = reference.misses(errors, true.reach)
            body = int(np.lexsort([np.linalg.norm(errors[0], axis=0), misses])[-1])  # of a pair, the one that strayed
            when = f"at t = {true.time:.6g}, after its closest pass at t = {true.when[body]:.6g},"
            law = Law(f"the relative error in the orbit of {self._name(body)} {when}", misses[body], _ORBIT_LIMIT)
        elif true.chaotic:
            law = Law(f"the growth of any error by t = {true.time:.6g}", true.growth, MOST_GROWTH)
        else:
            body = int(true.shortest.argmin())
            name = f"dt over the length of the close pass of {self._name(body)} at t = {true.when[body]:.6g}"
            law = Law(name, scene.dt / true.shortest[body], 1 / _STEPS_IN_AN_ENCOUNTER)
        remedy, severity = self._remedy_for_orbits(reference, true, context["by_tree"], energy_scale)
        return Accuracy((law, energy), remedy, "each orbit is held to a far more exact run", severity)

    def _remedy_for_orbits(self, reference: Reference, true: Orbits, by_tree: bool, scale: float) -> tuple[str, float]:
        scene = self._scene
        if true.chaotic:
            lost = f"no step can follow these chaotic orbits past t = {true.time:.6g}"
            return f"{lost}. End the run well before that, or judge each step alone: --set judged_by=steps", math.inf

        def needed(integrator: str) -> float:
            orbit, energy = reference.forecast(true, order := _ORDERS[integrator])
            orbit *= _OF_ORBIT_FORECAST[order] / _ORBIT_LIMIT
            energy *= _OF_ENERGY_FORECAST / scale / self._energy_limit(integrator)
            resolving = _STEPS_IN_AN_ENCOUNTER * scene.dt / true.shortest.min()
            return float(max((_MARGIN * max(orbit, energy)) ** (1 / order), resolving))

        exactly = {"precision": "f64"} | ({"solver": "direct"} if by_tree else {})
        factor, fewer = needed(self._integrator), needed("yoshida4")
        remedy = self._shorter(factor, exactly)
        if 3 * _round_up(fewer) < factor:
            remedy += f". Less work is {self._options(fewer, exactly | {'integrator': 'yoshida4'})}"
        if (steps := fewer * true.time / scene.dt) > _STEPS_TO_WAIT_FOR and not self._start.has_a_sun:
            remedy += f". That is over {steps:.0e} steps, so end the run sooner. Or {self._softer()}"
        return remedy, factor

    def _by_steps(self, context: Mapping[str, Any], time: float, energy: Law) -> Accuracy:
        body, error, step = context["worst_steps"]
        when = f"whose worst step was at t = {step * self._scene.dt:.6g},"
        law = Law(f"the estimated error in the orbit of {self._name(body)}, {when}", error, _ORBIT_LIMIT)
        excess = max(error / law.limit, min(energy.value / energy.limit, 1e3))  # an ejection says nothing of the scale
        factor = (_MARGIN * max(1, excess, self._excess_at_pericentres(time))) ** (1 / self._order)
        remedy = self._shorter(factor, {"solver": "direct"} if context["by_tree"] else {})
        if not self._start.has_a_sun:
            remedy = f"{self._softer()}. Unsoftened, they need a dt under {self._scene.dt / factor:.1g}, and ever less"
        return Accuracy(
            (law, energy), remedy, "each orbit's error is estimated from its steps, leaving chaos out", factor
        )

    def _excess_at_pericentres(self, time: float) -> float:
        """A step that leaps over a pass cannot show how close it was, but the starting orbits round a sun can."""
        passes, periods = self._pericentres
        errors = 4 * (self._scene.dt / passes) ** self._order * (1 + time / periods)
        return float(np.nan_to_num(errors, posinf=0).max() / _ORBIT_LIMIT) * self._start.has_a_sun

    @cached_property
    def _pericentres(self) -> tuple[Any, Any]:
        """How long each body's pass of the heaviest lasts, and how often it comes."""
        start, sun = self._start, [self._start.mass.argmax()]
        position, velocity = ((part - part[:, sun]).astype(float) for part in (start.position, start.velocity))
        gm = self._scene.G * float(start.mass.max())
        with np.errstate(all="ignore"):
            binding = 2 / np.linalg.norm(position, axis=0) - (velocity**2).sum(axis=0) / gm
            latus = (np.cross(position, velocity, axis=0) ** 2).sum(axis=0) / gm
            nearest = np.hypot(latus / (1 + np.sqrt(np.abs(1 - latus * binding))), self._scene.softening)
            return np.sqrt(nearest**3 / gm / 2), math.tau / np.sqrt(gm * np.maximum(binding, 0) ** 3)

    def _by_bulk(self, context: Mapping[str, Any], energy: Law, change: Law) -> Accuracy:
        scene = self._scene
        resolving = scene.dt / self._resolving_step(scene.softening)
        factor = max(min(resolving, _MARGIN * energy.value / energy.limit), _MARGIN * change.value / change.limit)
        finer = {"theta": min(scene.theta, 0.5)} if context["by_tree"] else {}
        note = "a softened galaxy is judged by its bulk, and not by each orbit"
        return Accuracy((energy, change), self._shorter(factor, finer), note, factor)

    @cached_property
    def _size_and_speed(self) -> tuple[float, float]:
        start, some = self._start, slice(None, None, self._scene.bodies // _SAMPLED + 1)
        offsets = (
            part[:, some] - np.median(part[:, some], axis=1)[:, None] for part in (start.position, start.velocity)
        )
        size, speed = (float(np.linalg.norm(part.astype(float), axis=0).mean()) + 1e-100 for part in offsets)
        return size, max(speed, math.sqrt(self._scene.G * float(start.mass.sum(dtype=float)) / size))

    def _resolving_step(self, softening: float) -> float:
        """Short enough for any pass of softened bodies."""
        fall = math.sqrt(softening**3 / (self._scene.G * float(self._start.mass.max()) + 1e-100))
        return min(fall, softening / self._size_and_speed[1]) / _STEPS_IN_A_SOFT_ONE + 1e-100

    def _softer(self) -> str:
        softening = max(
            float(f"{self._size_and_speed[0] / self._scene.bodies ** (1 / 3) / 5:.1g}"), self._scene.softening
        )
        options = self._options(
            self._scene.dt / self._resolving_step(softening), {"softening": softening, "judged_by": "bulk"}
        )
        return f"soften the bodies, and judge their bulk: {options}"

    def _shorter(self, factor: float, settings: dict[str, Any]) -> str:
        if factor <= 1 and (options := self._options(1, settings)):
            return f"keep dt, and use {options}"
        factor = _round_up(max(factor, 2))
        verb = "halve" if factor == 2 else "lower"
        return f"{verb} dt: about {self._scene.dt / factor:.3g} would do, as with {self._options(factor, settings)}"

    def _options(self, factor: float, settings: dict[str, Any]) -> str:
        """For frames as long as they were."""
        scene, factor = self._scene, _round_up(factor)
        step = {
            "dt": float(f"{scene.dt / factor:.15g}") if factor > 1 else scene.dt,
            "substeps": min(scene.substeps * factor, MOST_SUBSTEPS),
        }
        settings = step | {"integrator": self._integrator} | settings
        return " ".join(f"--set {key}={value}" for key, value in settings.items() if value != getattr(scene, key))

    def _name(self, body: int) -> str:
        return f"body {body}" + "".join(f" ({name})" for name in self._start.names[body : body + 1])


def _round_up(factor: float) -> int:
    """To 1, 2 or 5 times a power of ten."""
    return next((step * 10**power for power in range(12) for step in (1, 2, 5) if step * 10**power >= factor), 10**12)
