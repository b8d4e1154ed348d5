"""A frame of bodies.

Orbits are chaotic, so a frame is checked by its last step: the oracle takes that step again from the state before it.
What has built up over the run is bounded by the conservation laws. A dump from another program holds positions alone,
and is compared with a whole run from the start.
"""

import math
import pkgutil
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from simloupe.scenes.nbody.oracle.accuracy import AccuracyJudge
from simloupe.scenes.nbody.oracle.forces import (
    SECONDS_FOR_A_PAIR,
    SINGLE_ROUNDING,
    TREE_RMS_OF_SIZES,
    DirectSums,
    accelerations,
)
from simloupe.scenes.nbody.parameters import NbodyParameters
from simloupe.scenes.oracle import FOREIGN, Accuracy, Evidence, Expectation, Law, Numbers

_PAIRS_FOR_A_STEP = 50  # what the rest of a body's check costs
_RUN_TOLERANCE, _RUN_FRAMES, _RUN_PAIRS = 1e-3, 120, 3e11


class NbodyOracle(DirectSums):
    """Checks a frame's forces and its last step, and then judges the run's accuracy."""

    def __init__(self, parameters: NbodyParameters) -> None:
        super().__init__(parameters)
        self._run: tuple[int, Numbers, Numbers] | None = None

    def seconds_for_a_cell(self, tier: str) -> float:
        pairs = (self.parameters.terms + _PAIRS_FOR_A_STEP) * self.parameters.method.check_passes
        return 0.0 if tier == FOREIGN else 2 / 3 * pairs * SECONDS_FOR_A_PAIR

    def expect(self, evidence: Evidence) -> Mapping[str, Expectation]:
        if self._out_of_reach(evidence):  # any number might be right, but a NaN is not
            return dict.fromkeys(evidence.values, Expectation.of(np.zeros(len(evidence.cells)), excluded=True))
        if evidence.tier == FOREIGN:
            return {"position": Expectation.of(self._integrated(evidence).ravel()[evidence.cells], _RUN_TOLERANCE)}
        with np.errstate(all="ignore"):
            expected = self._last_step(evidence)
        for channel, part in expected.items():
            # A NaN here comes from a state that has blown up, and must not be taken for an expected one.
            values, given = np.nan_to_num(part.values), evidence.values.get(channel)
            narrowed = given is not None and given.dtype != self.parameters.real  # a float64 run's stored frame
            allowed = part.allowed + SINGLE_ROUNDING * np.abs(values) * narrowed
            expected[channel] = replace(part, values=values, allowed=allowed)
        return expected

    def _out_of_reach(self, evidence: Evidence) -> str:
        if evidence.tier != FOREIGN:
            return "" if evidence.context else "bodies are checked by making the run again, as `simloupe verify` does"
        if evidence.index >= _RUN_FRAMES:
            return f"after {_RUN_FRAMES} frames, two correct runs have drifted apart"
        too_many = evidence.index * self.parameters.substeps * self.parameters.bodies**2 > _RUN_PAIRS
        return "integrating this many bodies so far on the host would take too long" * too_many

    def doubt(self, evidence: Evidence) -> str:
        return self._out_of_reach(evidence) or "most of the pulls cancel too nearly for this precision"

    def _last_step(self, evidence: Evidence) -> dict[str, Expectation]:
        scene, cells = self.parameters, evidence.cells
        after = self.forces_at(evidence).expected
        if evidence.index == 0:
            position, velocity = scene.start().position.ravel()[cells], scene.start().velocity.ravel()[cells]
            return {"acceleration": after, "position": Expectation.of(position), "velocity": Expectation.of(velocity)}
        position, velocity = pkgutil.resolve_name(f"{__package__}.{scene.method.check}")(self, evidence)
        return {"acceleration": after, "position": position, "velocity": velocity}

    def _integrated(self, evidence: Evidence) -> Numbers:
        scene, index, start = self.parameters, evidence.index, self.parameters.start()
        if self._run is None or self._run[0] > index:
            self._run = (0, start.position.astype(float), start.velocity.astype(float))
        (reached, position, velocity), dt = self._run, float(np.float32(scene.dt))
        for _ in range((index - reached) * scene.substeps):
            pull, _ = accelerations(position, self._gm(evidence), scene.softening_squared, np.arange(scene.bodies))
            velocity = velocity + pull * dt
            position = position + velocity * dt
        self._run = (index, position, velocity)
        return position

    def laws(self, evidence: Evidence) -> list[Law]:
        scene, context = self.parameters, evidence.context
        if not context:
            position, start = evidence.values.get("position"), scene.start().position
            if position is None or position.any() or scene.bodies == 1 or not start.ravel()[evidence.cells].any():
                return []
            return [Law("the share of the bodies that lie at the very origin", 1, 0.5)]
        if scene.outside:  # it need keep neither momentum
            return super().laws(evidence)
        totals, first = context["totals"], scene.start().momenta
        momentum, spin = totals.momentum.drift_from(first[0], context.get("peak", 0)), totals.spin.drift_from(first[1])
        # Only rounding moves the momenta, or a tree: its pulls are not quite mutual.
        # The window can change the tier, and with it the solver, in the middle of a run.
        ever_by_tree = context["by_tree"] or scene.uses_tree("exact", "")
        each = 1e-5 * self._rounding / SINGLE_ROUNDING + TREE_RMS_OF_SIZES * scene.truncation * ever_by_tree
        limit = each * (1 + math.sqrt(context.get("steps", evidence.index * scene.substeps)) / 10) + 4 * context["blur"]
        momenta = [Law("momentum drift", momentum, limit), Law("angular momentum drift", spin, limit)]
        return super().laws(evidence) + momenta[: scene.method.momenta_kept]

    @cached_property
    def _judge(self) -> AccuracyJudge:
        return AccuracyJudge(self.parameters)

    def accuracy(self, evidence: Evidence) -> Accuracy:
        if evidence.context.get("first_energy") is None:
            return Accuracy()
        change = 0.0
        if evidence.index and self.parameters.judgement() == "bulk" and self.parameters.method.stages:
            after, before = (self.forces_at(evidence, name).pulls for name in ("position", "earlier_position"))
            changes, sizes = np.linalg.norm([after - before, np.maximum(abs(after), abs(before))], axis=1)
            change = float(np.median(changes / (sizes + 1e-300))) / self.parameters.method.last_stage
        with np.errstate(all="ignore"):
            return self._judge(evidence, change)
