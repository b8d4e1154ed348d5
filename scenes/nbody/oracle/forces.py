"""Accelerations by direct sums, and the laws that a tree must keep."""

import math
import threading
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from simloupe.scenes.nbody.oracle.outside import outside_pulls, outside_sizes
from simloupe.scenes.nbody.parameters import NbodyParameters
from simloupe.scenes.oracle import Evidence, Expectation, Law, Numbers, Oracle

_LOOSEST_ABSOLUTE, _LOOSEST_RELATIVE = 5e-2, 5e-3
SINGLE_ROUNDING = 2.0**-23
_PAIRS_IN_CACHE = 1 << 15
SECONDS_FOR_A_PAIR = 5e-9
# What a tree may leave out at theta = 1: for one body, as a share of the sum of its terms' sizes; and as an RMS, a
# share of the RMS force or, where the terms cancel, of their sizes.
_TREE_WORST, _TREE_RMS, TREE_RMS_OF_SIZES = 0.1, 0.008, 0.004
_ROD_LIMIT = 0.05  # the next moment, of any part of the rod, is less than this
_USUAL_CANCELLING = 5  # the terms' sizes over a component of their sum, inside a galaxy


def accelerations(
    position: Numbers, gm: Numbers, softening2: float, targets: Numbers, precise: bool = False
) -> tuple[Numbers, Numbers]:
    """The targets' accelerations, and for each the sum of its terms' sizes, which scales its error."""
    position, gm = position.astype(float), gm.astype(float)
    norms = (position * position).sum(axis=0)
    # |a − b|² as one matrix product is several times quicker, and good enough for float32 if softening hides its error.
    by_product = not precise and softening2 > 1e-7 * norms.max()
    pulls, sizes = np.zeros((3, len(targets))), np.zeros(len(targets))
    sources = np.flatnonzero(gm)
    width, rank = min(max(len(sources), 1), 2048), np.where(gm[targets], np.searchsorted(sources, targets), -1)
    height = _PAIRS_IN_CACHE // width
    own = position[:, targets]
    left = np.vstack([-2 * own, np.ones(len(targets)), norms[targets] + softening2]).T
    for start in range(0, len(sources), width):
        some = sources[start : start + width]
        places, masses = position[:, some], gm[some]
        right = np.vstack([places, norms[some], np.ones_like(masses)])
        moments = np.vstack([places * masses, masses]).T
        for first in range(0, len(targets), height):
            rows = slice(first, first + height)
            if by_product:
                inverse = np.reciprocal(left[rows] @ right)
                among = np.flatnonzero(rank[rows] // width == start // width)
                inverse[among, rank[rows][among] % width] = 0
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
    """The direct sums for the evidence's cells."""

    expected: Expectation
    sizes: Numbers
    rounding: Numbers
    pulls: Numbers  # whole vectors, one for each body that has a cell among them


class DirectSums(Oracle[NbodyParameters]):
    """Checks forces against the sum over every pair."""

    def __init__(self, parameters: NbodyParameters) -> None:
        super().__init__(parameters)
        self._rounding = float(np.finfo(parameters.real).eps)
        self._latest = threading.local()

    def _gm(self, evidence: Evidence) -> Numbers:
        return np.asarray(self.parameters.real(self.parameters.G) * self.parameters.start().mass)

    def _forces(self, evidence: Evidence, position: Numbers, time: float | None) -> _Forces:
        """A sum is ill-conditioned if one rounding of each term could take it past the loosest tolerance."""
        axis, body = np.divmod(evidence.cells, self.parameters.bodies)
        targets, place = np.unique(body, return_inverse=True)
        pulls, sizes = accelerations(
            position, self._gm(evidence), self.parameters.softening_squared, targets, self.parameters.real is np.float64
        )
        rounding = 16 * self._rounding * (4 + math.sqrt(self.parameters.bodies / 32)) * sizes
        if (potential := self.parameters.outside) and time is not None:
            outside = outside_pulls(potential, position[:, targets], time)
            pulls += outside
            rounding += 2 * self._rounding * np.linalg.norm(outside, axis=0)
            rounding += 64 * np.finfo(float).eps * outside_sizes(potential, position[:, targets], time)
        pull, sizes, rounding = pulls[axis, place], sizes[place], rounding[place]
        loosest = _LOOSEST_ABSOLUTE + _LOOSEST_RELATIVE * np.abs(pull)
        truncation = _TREE_WORST * self.parameters.truncation * sizes * evidence.context.get("by_tree", False)
        allowed = np.minimum(loosest, rounding) + truncation
        return _Forces(Expectation.of(pull, allowed, self._rounding * sizes > loosest), sizes, rounding, pulls)

    def forces_at(self, evidence: Evidence, positions: str = "position") -> _Forces:
        """At positions that the context names. Both the cells and the laws need them, and threads share an oracle."""
        if getattr(self._latest, "evidence", None) is not evidence:
            self._latest.evidence, self._latest.forces = evidence, {}
        known: dict[str, _Forces] = self._latest.forces
        if positions not in known:
            time = evidence.context.get("time")  # a force pass alone has none, and no outside potential
            if time and positions == "earlier_position":
                time -= self.parameters.dt * self.parameters.method.last_stage
            with np.errstate(all="ignore"):
                known[positions] = self._forces(evidence, evidence.context[positions], time)
        return known[positions]

    def laws(self, evidence: Evidence) -> list[Law]:
        if not evidence.context.get("by_tree") or "acceleration" not in evidence.values:
            return []
        forces = self.forces_at(evidence)
        errors = evidence.values["acceleration"] - forces.expected.values
        force, error, sizes, rounding = map(
            np.linalg.norm, (forces.expected.values, errors, forces.sizes, forces.rounding)
        )
        force = force + 1e-150
        cancelling = min(
            TREE_RMS_OF_SIZES * sizes / force, _TREE_RMS * min(sizes / force / _USUAL_CANCELLING, 1e9) ** 2
        )
        sampling = 1 + 3 / math.sqrt(len(evidence.cells))
        limit = self.parameters.truncation * max(_TREE_RMS, cancelling) * sampling + rounding / force + SINGLE_ROUNDING
        return [Law("tree force error", float(error / force), float(limit)), _quadrupole_law(*evidence.context["rod"])]


def _quadrupole_law(position: Numbers, gm: Numbers, got: Numbers) -> Law:
    """A limit that suits every system would pass a tree with no quadrupoles. Far from a rod, they alone matter."""
    far = np.flatnonzero(gm == 0)
    true, _ = accelerations(position, gm, 0, far, precise=True)
    as_a_point = -gm.sum() * position[:, far] / np.linalg.norm(position[:, far], axis=0) ** 3
    missed = np.linalg.norm(got[:, far] - true) / np.linalg.norm(as_a_point - true)
    return Law("the share of a rod's quadrupole that the tree misses", float(missed), _ROD_LIMIT)


class ForcesOracle(DirectSums):
    """One force pass over any bodies, whose positions and G·m come as the evidence's context."""

    def _gm(self, evidence: Evidence) -> Numbers:
        return np.asarray(evidence.context["gm"])

    def seconds_for_a_cell(self, tier: str) -> float:
        return self.parameters.bodies * SECONDS_FOR_A_PAIR

    def expect(self, evidence: Evidence) -> Mapping[str, Expectation]:
        return {"acceleration": self.forces_at(evidence).expected}
