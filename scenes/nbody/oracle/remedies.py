"""Settings that would make a run of bodies accurate. Each remedy comes with the factor by which dt must shrink."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from simloupe.scenes.nbody.defaults.integration import CLUSTER_ETA
from simloupe.scenes.nbody.integrators import INTEGRATORS
from simloupe.scenes.nbody.oracle.limits import ORBIT_LIMIT, STEPS_IN_A_PASS, energy_limit
from simloupe.scenes.nbody.oracle.reference import OrbitState, ReferenceOrbits
from simloupe.scenes.nbody.parameters import MOST_SUBSTEPS, NbodyParameters
from simloupe.scenes.oracle import Law, Numbers

# By order: the most that errors were measured to be over their forecasts, on eccentric orbits and in close passes.
_OF_ORBIT_FORECAST, _OF_ENERGY_FORECAST = {2: 0.5, 4: 1.2}, {2: 0.15, 4: 0.6}
_MARGIN = 3  # a remedy aims this far under a limit
_STEPS_IN_A_SOFTENED_PASS = 4
_STEPS_TO_WAIT_FOR = 1e8
_SAMPLED = 20_000
_USUAL_ETA, _LEAST_ETA = NbodyParameters.model_fields["eta"].default, 1e-6
_SMOOTH = 0.1  # an error up to this still goes as a power of dt


class Remedies:
    """Finds the settings to suggest for a run that is not accurate."""

    def __init__(self, scene: NbodyParameters) -> None:
        self._scene, self._start = scene, scene.start()
        self._integrator = "leapfrog" if scene.integrator == "euler" else scene.integrator  # as cheap, and far better

    def for_orbits(
        self, reference: ReferenceOrbits, index: int, energy_scale: float, by_tree: bool
    ) -> tuple[str, float]:
        scene, true = self._scene, reference.at(index)
        otherwise = "judge each step alone: --set judged_by=steps" if self._start.has_a_sun else self._softer()
        if true.chaotic:
            lost = f"no step can follow these chaotic orbits past t = {true.time:.6g}"
            return f"{lost}, so end the run well before that. Or {otherwise}", math.inf

        def needed(integrator: str) -> float:
            orbit, energy = reference.forecast(true, order := INTEGRATORS[integrator].order)
            orbit *= _OF_ORBIT_FORECAST[order] / ORBIT_LIMIT
            energy *= _OF_ENERGY_FORECAST[order] / energy_scale / energy_limit(scene, integrator)
            resolving = STEPS_IN_A_PASS * scene.dt / true.shortest.min()
            return float(max((_MARGIN * max(orbit, energy)) ** (1 / order), resolving))

        exactly = {"precision": "f64"} | ({"solver": "direct"} if by_tree else {})
        factor, fewer = needed(self._integrator), needed("yoshida4")
        remedy = self._shorter(factor, exactly)
        if len(INTEGRATORS["yoshida4"].stages) * _round_up(fewer) < factor:
            remedy += f". Less work is {self._options(fewer, exactly | {'integrator': 'yoshida4'})}"
        if (steps := fewer * true.time / scene.dt) > _STEPS_TO_WAIT_FOR:
            remedy += f". That is over {steps:.0e} steps"
        return f"{remedy}. Or let the steps adapt: {self._adapting('radau15')}", factor

    def for_steps(self, orbit: Law, energy: Law, time: float, by_tree: bool) -> tuple[str, float]:
        order, dt = INTEGRATORS[self._integrator].order, self._scene.dt
        # An ejection can give any energy, which says nothing of the step that would do.
        excess = max(1, orbit.value / orbit.limit, min(energy.value / energy.limit, 1e3))
        if self._start.mass.any() and not self._start.has_a_sun:
            factor = (_MARGIN * excess) ** (1 / order)
            remedy = f"{self._softer()}. Unsoftened, they need a dt under {dt / factor:.1g}, and ever less"
            if INTEGRATORS["hermite4"].takes(self._scene.bodies, self._scene.terms):
                remedy += f". Or let the steps adapt: {self._adapting('hermite4')}"
            return remedy, factor
        # A step that leaps over a pass cannot show how close it was, but the starting orbits can.
        passes, periods = self._pericentres
        foreseen = np.nan_to_num(4 * (dt / passes) ** order * (1 + time / periods), posinf=0).max()
        factor = (_MARGIN * max(excess, float(foreseen) / ORBIT_LIMIT)) ** (1 / order)
        return self._shorter(factor, {"solver": "direct"} if by_tree else {}), factor

    def for_own_steps(self, orbit: Law, energy: Law, true: OrbitState | None) -> tuple[str, float]:
        """For the integrators that are not kicks and drifts. `true` is given if the orbits were followed."""
        scene = self._scene
        excess = float(np.fmin(np.max([1, orbit.value / orbit.limit, energy.value / energy.limit]), 1e6))
        if true and true.chaotic:
            lost = f"no step can follow these chaotic orbits past t = {true.time:.6g}, so end the run well before that"
            return f"{lost}. Or judge each step alone: {self._adapting('radau15')} --set judged_by=steps", math.inf
        factor = (_MARGIN * excess) ** (1 / min(scene.method.order, 4))
        if scene.integrator == "radau15" and scene.eta <= _USUAL_ETA:
            return f"float64 has too few digits for a pass so close. End the run sooner, or {self._softer()}", factor
        if scene.integrator == "radau15" or (true and scene.method.adaptive):
            return f"use {self._adapting('radau15')}", factor
        if scene.method.adaptive:
            eta = scene.eta / _round_up(factor**2)
            if eta < _LEAST_ETA:
                return f"their passes are too close for float64, so {self._softer()}", factor
            return f"shorten the steps: --set eta={eta:.6g}", factor
        other = "radau15" if INTEGRATORS["radau15"].takes(scene.bodies, scene.terms) else "hermite4"
        adapt = f"let the steps adapt: {self._adapting(other)}"
        if orbit.value > _SMOOTH or energy.value > _SMOOTH**2:  # a close pass, which says nothing of the step for it
            return adapt, factor
        return f"{self._shorter(factor, {})}. Or {adapt}", factor

    def _adapting(self, integrator: str) -> str:
        """With a frame as the longest step."""
        scene = self._scene
        frame = {"dt": float(f"{scene.dt * scene.substeps:.15g}"), "substeps": 1}
        settings = {"integrator": integrator, "eta": _USUAL_ETA if integrator == "radau15" else CLUSTER_ETA}
        return self._options(1, frame | settings | ({"solver": "auto"} if scene.solver == "tree" else {}))

    def for_bulk(self, change: Law, energy: Law, by_tree: bool) -> tuple[str, float]:
        heating = min(self._resolving(self._scene.softening), _MARGIN * energy.value / energy.limit)
        factor = max(heating, _MARGIN * change.value / change.limit)
        return self._shorter(factor, {"theta": min(self._scene.theta, 0.5)} if by_tree else {}), factor

    @cached_property
    def _pericentres(self) -> tuple[Numbers, Numbers]:
        """How long each body's pass of the heaviest lasts, and how often it comes."""
        start, sun = self._start, [self._start.mass.argmax()]
        position, velocity = ((part - part[:, sun]).astype(float) for part in (start.position, start.velocity))
        gm = self._scene.G * float(start.mass.max())
        binding = 2 / np.linalg.norm(position, axis=0) - (velocity**2).sum(axis=0) / gm
        latus = (np.cross(position, velocity, axis=0) ** 2).sum(axis=0) / gm
        nearest = np.hypot(latus / (1 + np.sqrt(np.abs(1 - latus * binding))), self._scene.softening)
        return np.sqrt(nearest**3 / gm / 2), math.tau / np.sqrt(gm * np.maximum(binding, 0) ** 3)

    @cached_property
    def _size_and_speed(self) -> tuple[float, float]:
        start, stride = self._start, self._scene.bodies // _SAMPLED + 1
        motion = np.stack([start.position[:, ::stride], start.velocity[:, ::stride]]).astype(float)
        size, speed = np.linalg.norm(motion - np.median(motion, 2, keepdims=True), axis=1).mean(axis=1) + 1e-100
        return float(size), max(float(speed), math.sqrt(self._scene.G * start.mass.sum(dtype=float) / size))

    def _resolving(self, softening: float) -> float:
        """The factor that is enough for any pass of softened bodies."""
        fall = math.sqrt(softening**3 / (self._scene.G * float(self._start.mass.max()) + 1e-100))
        return _STEPS_IN_A_SOFTENED_PASS * self._scene.dt / (min(fall, softening / self._size_and_speed[1]) + 1e-100)

    def _softer(self) -> str:
        spacing = self._size_and_speed[0] / self._scene.bodies ** (1 / 3)
        softening = max(float(f"{spacing / 5:.1g}"), self._scene.softening)
        factor = 1 if self._scene.method.adaptive else self._resolving(softening)
        options = self._options(factor, {"softening": softening, "judged_by": "bulk"})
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
        dt = float(f"{scene.dt / factor:.15g}") if factor > 1 else scene.dt
        step = {"dt": dt, "substeps": min(scene.substeps * factor, MOST_SUBSTEPS), "integrator": self._integrator}
        changes = {key: value for key, value in (step | settings).items() if value != getattr(scene, key)}
        return " ".join(f"--set {key}={value}" for key, value in changes.items())


def _round_up(factor: float) -> int:
    """To 1, 2 or 5 times a power of ten."""
    return next((step * 10**power for power in range(12) for step in (1, 2, 5) if step * 10**power >= factor), 10**12)
