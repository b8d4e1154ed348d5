"""Gravity in float64 NumPy.

Orbits are chaotic, so a frame is judged by its last step: the oracle takes that step again from the state before it.
What has built up over the run is bounded by the conservation laws. A dump from another program holds positions alone,
and is compared with a whole run from the start.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from simloupe.scenes.nbody.parameters import NbodyParameters
from simloupe.scenes.oracle import FOREIGN, Evidence, Expectation, Law, Numbers, Oracle, OutOfReachError

_LOOSEST_ABSOLUTE, _LOOSEST_RELATIVE = 5e-2, 5e-3
_ROUNDING = 2.0**-23
_PAIRS_IN_CACHE = 1 << 15
_SECONDS_FOR_A_PAIR = 4e-9
_RUN_TOLERANCE, _RUN_FRAMES, _RUN_PAIRS = 1e-3, 120, 3e11


def accelerations(position: Numbers, gm: Numbers, softening2: float, targets: Numbers) -> tuple[Numbers, Numbers]:
    """The targets' accelerations, and for each the sum of its terms' sizes, which scales its rounding error."""
    position, gm = position.astype(float), gm.astype(float)
    norms = (position * position).sum(axis=0)
    # |a − b|² as one matrix product is several times quicker, and accurate when the softening hides its cancellation.
    by_product = softening2 > 1e-7 * norms.max()
    left = np.vstack([-2 * position, np.ones_like(norms), norms + softening2]).T
    right = np.vstack([position, norms, np.ones_like(norms)])
    moments, weights = np.vstack([position * gm, gm]).T, np.abs(gm)
    pulls, sizes = np.zeros((len(targets), 4)), np.zeros(len(targets))
    width = min(len(gm), 2048)
    height = _PAIRS_IN_CACHE // width
    for first, start in np.ndindex(math.ceil(len(targets) / height), math.ceil(len(gm) / width)):
        rows, sources = slice(first * height, (first + 1) * height), slice(start * width, (start + 1) * width)
        if by_product:
            inverse = np.reciprocal(left[targets[rows]] @ right[:, sources])
            own = np.flatnonzero(targets[rows] // width == start)
            inverse[own, targets[rows][own] % width] = 0
        else:
            square = sum((axis[sources] - axis[targets[rows], None]) ** 2 for axis in position)
            inverse = np.reciprocal(np.where(square > 0, square + softening2, np.inf))
        sizes[rows] += inverse @ weights[sources]
        inverse *= np.sqrt(inverse)
        pulls[rows] += inverse @ moments[sources]
    return pulls[:, :3].T - position[:, targets] * pulls[:, 3], sizes


def expected_forces(position: Numbers, gm: Numbers, softening2: float, targets: Numbers) -> Expectation:
    """A sum is ill-conditioned if one rounding of each term could take it past the loosest tolerance."""
    pull, sizes = accelerations(position, gm, softening2, targets)
    loosest = _LOOSEST_ABSOLUTE + _LOOSEST_RELATIVE * np.abs(pull)
    rounding = 16 * _ROUNDING * (4 + math.sqrt(len(gm) / 32)) * sizes
    return Expectation.of(pull, np.minimum(loosest, rounding), _ROUNDING * sizes > loosest)


class NbodyOracle(Oracle[NbodyParameters]):
    def __init__(self, parameters: NbodyParameters) -> None:
        super().__init__(parameters)
        self._start = parameters.start()
        self._gm = np.float32(parameters.G) * self._start.mass
        self._dt = float(np.float32(parameters.dt))
        self._run = (0, self._start.position.astype(float), self._start.velocity.astype(float))

    def seconds_for_a_cell(self, tier: str) -> float:
        return 0.0 if tier == FOREIGN else 2 / 3 * self.parameters.bodies * _SECONDS_FOR_A_PAIR

    def expect(self, evidence: Evidence) -> Mapping[str, Expectation]:
        if evidence.tier == FOREIGN:
            return {
                "position": Expectation.of(self._integrated(evidence.index).ravel()[evidence.cells], _RUN_TOLERANCE)
            }
        if not evidence.context:
            raise OutOfReachError("bodies are checked by making the run again, as `simloupe verify` does")
        axis, body = np.divmod(evidence.cells, self.parameters.bodies)
        targets, place = np.unique(body, return_inverse=True)
        with np.errstate(all="ignore"):
            by_body = self._last_step(evidence, targets)
        # A NaN here comes from a state that has blown up, and must not be taken for an expected one.
        chosen = {channel: whole.at((axis, place)) for channel, whole in by_body.items()}
        return {channel: replace(part, values=np.nan_to_num(part.values)) for channel, part in chosen.items()}

    def _last_step(self, evidence: Evidence, targets: Numbers) -> dict[str, Expectation]:
        scene, context, dt = self.parameters, evidence.context, self._dt
        after = expected_forces(context["position"], self._gm, scene.softening_squared, targets)
        if evidence.index == 0:
            position, velocity = self._start.position[:, targets], self._start.velocity[:, targets]
            return {"acceleration": after, "position": Expectation.of(position), "velocity": Expectation.of(velocity)}
        before = expected_forces(context["earlier_position"], self._gm, scene.softening_squared, targets)
        position, velocity = context["earlier_position"][:, targets], context["earlier_velocity"][:, targets]
        first_kick = dt / 2 if scene.integrator == "leapfrog" else dt
        drifting = velocity + before.values * first_kick
        slack = (before.allowed + after.allowed) * dt + 2 * _ROUNDING * (np.abs(velocity) + np.abs(drifting))
        excluded = before.excluded | after.excluded
        moved = position + drifting * dt
        return {
            "acceleration": after,
            "position": Expectation.of(moved, 2 * slack * dt + _ROUNDING * np.abs(moved), excluded),
            "velocity": Expectation.of(drifting + after.values * (dt - first_kick), slack, excluded),
        }

    def _integrated(self, index: int) -> Numbers:
        scene = self.parameters
        if index >= _RUN_FRAMES:
            raise OutOfReachError(f"after {_RUN_FRAMES} frames, two correct runs have drifted apart")
        if index * scene.substeps * scene.bodies**2 > _RUN_PAIRS:
            raise OutOfReachError("integrating this many bodies so far on the host would take too long")
        reached, position, velocity = self._run
        if reached > index:
            reached, position, velocity = 0, self._start.position.astype(float), self._start.velocity.astype(float)
        for _ in range((index - reached) * scene.substeps):
            pull, _ = accelerations(position, self._gm, scene.softening_squared, np.arange(scene.bodies))
            velocity = velocity + pull * self._dt
            position = position + velocity * self._dt
        self._run = (index, position, velocity)
        return position

    def laws(self, evidence: Evidence) -> list[Law]:
        if not evidence.context:
            return []
        mass, context = self._start.mass.astype(float), evidence.context
        before, after = self._start.velocity * mass, context["velocity"] * mass
        spins = np.cross(self._start.position, before, axis=0), np.cross(context["position"], after, axis=0)
        # Both integrators keep these exactly, so only rounding moves them.
        limit = 1e-5 * (1 + math.sqrt(evidence.index * self.parameters.substeps) / 10)
        laws = [
            Law("momentum drift", _drift(before, after), limit),
            Law("angular momentum drift", _drift(*spins), limit),
        ]
        if "depth" in context:
            kinetic, potential = self.parameters.energies(context["velocity"], context["depth"])
            drift = abs(kinetic + potential - context["first_energy"]) / (kinetic - potential + 1e-300)
            laws.insert(0, Law("energy drift", drift, self.parameters.energy_limit))
        return laws


class ForcesOracle(Oracle[NbodyParameters]):
    """One force pass over any bodies, whose positions and G·m come as the evidence's context."""

    def seconds_for_a_cell(self, tier: str) -> float:
        return self.parameters.bodies * _SECONDS_FOR_A_PAIR

    def expect(self, evidence: Evidence) -> Mapping[str, Expectation]:
        axis, body = np.divmod(evidence.cells, self.parameters.bodies)
        context, softening2 = evidence.context, self.parameters.softening_squared
        forces = expected_forces(context["position"], context["gm"], softening2, body)
        return {"acceleration": forces.at((axis, np.arange(len(body))))}


def _drift(before: Numbers, after: Numbers) -> float:
    """The change in a sum of vectors, over the sum of their lengths."""
    scale = max(np.linalg.norm(vectors, axis=0).sum() for vectors in (before, after))
    return float(np.linalg.norm((after - before).sum(axis=1)) / (scale + 1e-300))
