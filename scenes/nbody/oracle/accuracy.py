"""Whether a run's step is short enough."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from simloupe.scenes.nbody.mechanics.naming import label_of
from simloupe.scenes.nbody.oracle.limits import CHANGE_LIMIT, ORBIT_LIMIT, STEPS_IN_A_PASS, energy_limit
from simloupe.scenes.nbody.oracle.reference import MOST_GROWTH, ReferenceOrbits
from simloupe.scenes.nbody.oracle.remedies import Remedies
from simloupe.scenes.nbody.parameters import NbodyParameters
from simloupe.scenes.oracle import Accuracy, Evidence, Law


class AccuracyJudge:
    """Few bodies are judged by their true orbits, more by each one's steps, and a softened galaxy by its bulk."""

    def __init__(self, scene: NbodyParameters) -> None:
        self._scene, self._by, self._remedies = scene, scene.judgement(), Remedies(scene)
        self._reference = ReferenceOrbits(scene) if self._by == "orbits" else None

    def __call__(self, evidence: Evidence, typical_change: float) -> Accuracy:
        """`typical_change` is the median share by which the checked bodies' pulls changed in the last step."""
        scene, context = self._scene, evidence.context
        totals, first, time = context["totals"], context["first_energy"], evidence.index * scene.substeps * scene.dt
        scale = totals.energy_scale(first, scene.start())
        # The sums' own rounding, and the doubt in the velocities of a run that is steered along stored frames.
        noise = 8 * float(np.finfo(scene.real).eps) * (totals.kinetic - totals.potential + context["own_energy"])
        noise += 8 * context["blur"] * totals.kinetic + 8 * float(np.finfo(float).eps) * abs(totals.outside)
        limit = energy_limit(scene, scene.integrator) + noise / scale
        energy = Law("energy drift", abs(totals.energy - first) / scale if scene.drifts else 0, limit)
        beyond = self._beyond_the_reference(evidence.index, time)
        if self._reference and not beyond:
            law = self._orbit_law(self._reference, context, evidence.index, time)
            mend = partial(self._remedies.for_orbits, self._reference, evidence.index, scale)
            note = "each orbit is held to a far more exact run"
        elif self._by != "bulk":
            body, error, worst = context["worst_steps"]
            when = f"whose worst step was at t = {worst:.6g},"
            law = Law(f"the estimated error in the orbit of {self._name(body)}, {when}", error, ORBIT_LIMIT)
            mend = partial(self._remedies.for_steps, law, energy, time)
            note = "each orbit's error is estimated from its steps, leaving out chaos"
            note += " and the tree's error" * context["by_tree"] + beyond
        elif not scene.method.stages:
            body, error, worst = context["worst_steps"]
            law = Law(f"the estimated error in the step of {self._name(body)} at t = {worst:.6g}", error, ORBIT_LIMIT)
            note = "a cluster is judged by its energy and its worst step, and not by each orbit"
        else:
            law = Law("the typical change of a pull in one step", typical_change, CHANGE_LIMIT)
            mend = partial(self._remedies.for_bulk, law, energy)
            note = "a softened galaxy is judged by its bulk, and not by each orbit"
        laws = (law, energy) if scene.drifts else (law,)
        note += "; a potential that changes with time keeps no energy" * (not scene.drifts)
        if law.holds and energy.holds:
            return Accuracy(laws, note=note)
        if scene.method.stages:
            remedy, severity = mend(context["by_tree"])
        else:
            true = self._reference.at(evidence.index) if self._reference and not beyond else None
            remedy, severity = self._remedies.for_own_steps(law, energy, true)
        return Accuracy(laws, remedy, note, severity)

    def _beyond_the_reference(self, index: int, time: float) -> str:
        """Why a run of a few bodies must be judged by its steps after all, if it must."""
        scene = self._scene
        if not self._reference or scene.method.stages or scene.judged_by == "orbits":
            return ""
        if (true := self._reference.at(index)).time >= time:
            return ""
        if true.chaotic and scene.integrator == "radau15":
            return f": past t = {true.time:.6g} these orbits are too chaotic for float64, and this is one possible run"
        return f": the oracle stops following them at t = {true.time:.6g}" * (
            true.steps >= self._reference.most_steps(index)
        )

    def _orbit_law(self, reference: ReferenceOrbits, context: Mapping[str, Any], index: int, time: float) -> Law:
        true = reference.at(index)
        if true.time >= time:
            errors = np.stack([context["position"], context["velocity"]]) - true.motion[:, 0].real
            misses = reference.misses(errors, true.reach)
            body = int(np.lexsort([np.linalg.norm(errors[0], axis=0), misses])[-1])  # of a pair, the one that strayed
            when = f"at t = {time:.6g}, after its closest pass at t = {true.when[body]:.6g},"
            return Law(f"the relative error in the orbit of {self._name(body)} {when}", misses[body], ORBIT_LIMIT)
        if true.chaotic:
            return Law(f"the growth of any error by t = {true.time:.6g}", true.growth, MOST_GROWTH)
        body = int(true.shortest.argmin())
        name = f"dt over the length of the close pass of {self._name(body)} at t = {true.when[body]:.6g}"
        return Law(name, self._scene.dt / true.shortest[body], 1 / STEPS_IN_A_PASS)

    def _name(self, body: int) -> str:
        return label_of(body, self._scene.start())
