"""Gravity in float64 NumPy, by direct sums.

Orbits are chaotic, so a frame is judged by its last step: the oracle takes that step again from the state before it.
What has built up over the run is bounded by the conservation laws. A dump from another program holds positions alone,
and is compared with a whole run from the start.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from simloupe.scenes.nbody.parameters import NbodyParameters
from simloupe.scenes.oracle import FOREIGN, Evidence, Expectation, Law, Numbers, Oracle, OutOfReachError

_LOOSEST_ABSOLUTE, _LOOSEST_RELATIVE = 5e-2, 5e-3
_SINGLE_ROUNDING = 2.0**-23
_PAIRS_IN_CACHE = 1 << 15
_SECONDS_FOR_A_PAIR = 5e-9
_RUN_TOLERANCE, _RUN_FRAMES, _RUN_PAIRS = 1e-3, 120, 3e11
# What a tree may leave out at theta = 1: for one body, as a share of the sum of its terms' sizes; and as an RMS, a
# share of the RMS force or, where the terms cancel, of their sizes.
_TREE_WORST, _TREE_RMS, _TREE_RMS_OF_SIZES = 0.1, 0.008, 0.004
_USUAL_CANCELLING = 5  # the terms' sizes over a component of their sum, inside a galaxy
_LAST_STAGE = {"euler": 1.0, "leapfrog": 1.0, "yoshida4": 1 / (2 - 2 ** (1 / 3))}


def accelerations(
    position: Numbers, gm: Numbers, softening2: float, targets: Numbers, precise: bool = False
) -> tuple[Numbers, Numbers]:
    """The targets' accelerations, and for each the sum of its terms' sizes, which scales its error."""
    position, gm = position.astype(float), gm.astype(float)
    norms = (position * position).sum(axis=0)
    # |a − b|² as one matrix product is several times quicker, and good enough for float32 if softening hides its error.
    by_product = not precise and softening2 > 1e-7 * norms.max()
    pulls, sizes = np.zeros((3, len(targets))), np.zeros(len(targets))
    width = min(len(gm), 2048)
    height = _PAIRS_IN_CACHE // width
    own = position[:, targets]
    left = np.vstack([-2 * own, np.ones(len(targets)), norms[targets] + softening2]).T
    for start in range(0, len(gm), width):
        places, masses = position[:, start : start + width], gm[start : start + width]
        right = np.vstack([places, norms[start : start + width], np.ones_like(masses)])
        moments = np.vstack([places * masses, masses]).T
        for first in range(0, len(targets), height):
            rows = slice(first, first + height)
            if by_product:
                inverse = np.reciprocal(left[rows] @ right)
                among = np.flatnonzero(targets[rows] // width == start // width)
                inverse[among, targets[rows][among] % width] = 0
                sums = (inverse * np.sqrt(inverse) @ moments).T
                pulls[:, rows] += sums[:3] - own[:, rows] * sums[3]
            else:
                apart = places[:, None] - own[:, rows, None]
                square = np.einsum("ats,ats->ts", apart, apart)
                inverse = np.reciprocal(np.where(square > 0, square + softening2, np.inf))
                pulls[:, rows] += np.einsum("ats,ts->at", apart, inverse * np.sqrt(inverse) * masses)
            sizes[rows] += inverse @ np.abs(masses)
    return pulls, sizes


@dataclass(frozen=True)
class _Forces:
    """At the evidence's cells."""

    expected: Expectation
    sizes: Numbers
    rounding: Numbers


class _DirectSums(Oracle[NbodyParameters]):
    """Checks forces against the sum over every pair."""

    def __init__(self, parameters: NbodyParameters) -> None:
        super().__init__(parameters)
        self._rounding = float(np.finfo(parameters.real).eps)
        self._truncation = max(parameters.theta**3, parameters.theta**5)
        self._latest: tuple[Evidence, _Forces] | None = None

    def _gm(self, evidence: Evidence) -> Numbers:
        return np.asarray(self.parameters.real(self.parameters.G) * self.parameters.start().mass)

    def _forces(self, evidence: Evidence, position: Numbers) -> _Forces:
        """A sum is ill-conditioned if one rounding of each term could take it past the loosest tolerance."""
        axis, body = np.divmod(evidence.cells, self.parameters.bodies)
        targets, place = np.unique(body, return_inverse=True)
        pull, sizes = accelerations(
            position, self._gm(evidence), self.parameters.softening_squared, targets, self.parameters.precision == "f64"
        )
        pull, sizes = pull[axis, place], sizes[place]
        loosest = _LOOSEST_ABSOLUTE + _LOOSEST_RELATIVE * np.abs(pull)
        rounding = 16 * self._rounding * (4 + math.sqrt(self.parameters.bodies / 32)) * sizes
        truncation = _TREE_WORST * self._truncation * sizes * evidence.context.get("by_tree", False)
        allowed = np.minimum(loosest, rounding) + truncation
        return _Forces(Expectation.of(pull, allowed, self._rounding * sizes > loosest), sizes, rounding)

    def _final_forces(self, evidence: Evidence) -> _Forces:
        """Both the cells and a law need them. Threads share an oracle, so the pair is read once."""
        latest = self._latest
        if latest is None or latest[0] is not evidence:
            with np.errstate(all="ignore"):
                self._latest = latest = evidence, self._forces(evidence, evidence.context["position"])
        return latest[1]

    def laws(self, evidence: Evidence) -> list[Law]:
        if not evidence.context.get("by_tree") or "acceleration" not in evidence.values:
            return []
        forces = self._final_forces(evidence)
        errors = evidence.values["acceleration"] - forces.expected.values
        force, error, sizes, rounding = map(
            np.linalg.norm, (forces.expected.values, errors, forces.sizes, forces.rounding)
        )
        force = force + 1e-150
        cancelling = min(
            _TREE_RMS_OF_SIZES * sizes / force, _TREE_RMS * min(sizes / force / _USUAL_CANCELLING, 1e9) ** 2
        )
        sampling = 1 + 3 / math.sqrt(len(evidence.cells))
        limit = self._truncation * max(_TREE_RMS, cancelling) * sampling + rounding / force + _SINGLE_ROUNDING
        return [Law("tree force error", float(error / force), float(limit))]


class ForcesOracle(_DirectSums):
    """One force pass over any bodies, whose positions and G·m come as the evidence's context."""

    def _gm(self, evidence: Evidence) -> Numbers:
        return np.asarray(evidence.context["gm"])

    def seconds_for_a_cell(self, tier: str) -> float:
        return self.parameters.bodies * _SECONDS_FOR_A_PAIR

    def expect(self, evidence: Evidence) -> Mapping[str, Expectation]:
        return {"acceleration": self._final_forces(evidence).expected}


class NbodyOracle(_DirectSums):
    def __init__(self, parameters: NbodyParameters) -> None:
        super().__init__(parameters)
        self._run: tuple[int, Numbers, Numbers] | None = None

    def seconds_for_a_cell(self, tier: str) -> float:
        return 0.0 if tier == FOREIGN else 2 / 3 * self.parameters.bodies * _SECONDS_FOR_A_PAIR

    def expect(self, evidence: Evidence) -> Mapping[str, Expectation]:
        if evidence.tier == FOREIGN:
            return {"position": Expectation.of(self._integrated(evidence).ravel()[evidence.cells], _RUN_TOLERANCE)}
        if not evidence.context:
            raise OutOfReachError("bodies are checked by making the run again, as `simloupe verify` does")
        with np.errstate(all="ignore"):
            expected = self._last_stage(evidence)
        for channel, part in expected.items():
            # A NaN here comes from a state that has blown up, and must not be taken for an expected one.
            values, given = np.nan_to_num(part.values), evidence.values.get(channel)
            narrowed = given is not None and given.dtype != self.parameters.real  # a float64 run's stored frame
            allowed = part.allowed + _SINGLE_ROUNDING * np.abs(values) * narrowed
            expected[channel] = replace(part, values=values, allowed=allowed)
        return expected

    def _last_stage(self, evidence: Evidence) -> dict[str, Expectation]:
        scene, context, cells = self.parameters, evidence.context, evidence.cells
        after = self._final_forces(evidence).expected
        if evidence.index == 0:
            position, velocity = scene.start().position.ravel()[cells], scene.start().velocity.ravel()[cells]
            return {"acceleration": after, "position": Expectation.of(position), "velocity": Expectation.of(velocity)}
        before = self._forces(evidence, context["earlier_position"]).expected
        position, velocity = context["earlier_position"].ravel()[cells], context["earlier_velocity"]
        dt = float(scene.real(scene.dt * _LAST_STAGE[scene.integrator]))
        first_kick = dt if scene.integrator == "euler" else dt / 2
        drifting = velocity + before.values * first_kick
        slack = (before.allowed + after.allowed) * dt + 2 * self._rounding * (np.abs(velocity) + np.abs(drifting))
        excluded = before.excluded | after.excluded
        moved = position + drifting * dt
        return {
            "acceleration": after,
            "position": Expectation.of(moved, 2 * slack * dt + self._rounding * np.abs(moved), excluded),
            "velocity": Expectation.of(drifting + after.values * (dt - first_kick), slack, excluded),
        }

    def _integrated(self, evidence: Evidence) -> Numbers:
        scene, index, start = self.parameters, evidence.index, self.parameters.start()
        if index >= _RUN_FRAMES:
            raise OutOfReachError(f"after {_RUN_FRAMES} frames, two correct runs have drifted apart")
        if index * scene.substeps * scene.bodies**2 > _RUN_PAIRS:
            raise OutOfReachError("integrating this many bodies so far on the host would take too long")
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
        if not evidence.context:
            return []
        scene, first_energy = self.parameters, evidence.context["first_energy"]
        energy, momentum, spin = evidence.context["totals"].drifts(first_energy or 0, scene.start())
        # Every integrator keeps both momenta, so only rounding moves them, or a tree: its pulls are not quite mutual.
        # The window can change the tier, and with it the solver, in the middle of a run.
        ever_by_tree = evidence.context["by_tree"] or scene.uses_tree("exact", "")
        each = 1e-5 * self._rounding / _SINGLE_ROUNDING + _TREE_RMS_OF_SIZES * self._truncation * ever_by_tree
        limit = each * (1 + math.sqrt(evidence.index * scene.substeps) / 10)
        laws = [Law("momentum drift", momentum, limit), Law("angular momentum drift", spin, limit)]
        if first_energy is not None:
            laws.insert(0, Law("energy drift", energy, scene.energy_limit))
        return super().laws(evidence) + laws
