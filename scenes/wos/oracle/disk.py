"""Walks in NumPy.

An exact walk must equal this float32 one bit for bit. For any other, the walk also carries the covariance of a small
perturbation made at every step. A walk that comes within a few deviations of ε could stop a step sooner or later, and
is left out. The true solution is known too, and bounds the statistics.
"""

import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from simloupe.scenes.oracle import FOREIGN, Accuracy, Cells, Evidence, Expectation, Law, Numbers, Oracle, in_blocks
from simloupe.scenes.portable import philox, uniform
from simloupe.scenes.wos.oracle.statistics import (
    STANDARD_ERRORS,
    earlier_totals,
    finished_walks,
    mean_and_variance,
    small_bias,
)
from simloupe.scenes.wos.parameters import ClassicWalks, DiskPicture, WalkParameters

_W = TypeVar("_W", bound=WalkParameters)
_LOOSEST = 1e-2
_RANGE = 2  # of the true solution
# One deviation of a step's error: the rounding of the position, and the hardware sine's error for each unit of radius.
_POSITION_NOISE, _ANGLE_NOISE = 1e-7, 4e-7
_DEVIATIONS = 8


@dataclass
class _Walks:
    """How each of some walks in the disk ended, and how sure that is."""

    value: Numbers
    steps: Numbers
    allowed: Numbers
    grazing: Numbers


def solution(x: Numbers, y: Numbers) -> Numbers:
    value: Numbers = x * x * x - 3 * x * y * y
    return value


def _walk(scene: WalkParameters, x: Numbers, y: Numbers, key: tuple[Numbers, ...], tier: str) -> _Walks:
    x, y, epsilon = x.copy(), y.copy(), np.float32(scene.epsilon)
    steps, grazing = np.zeros(len(x), np.float32), np.zeros(len(x), bool)
    spread = np.zeros((3, len(x)))  # xx, xy and yy
    spread[::2] = _POSITION_NOISE**2
    going = np.arange(len(x))
    for step in range(scene.cap):
        radius = np.sqrt(x[going] * x[going] + y[going] * y[going])
        gap = np.maximum(1 - radius, 0)
        if tier != "exact":
            outward = np.stack([x[going], y[going]]) / np.maximum(radius, 1e-12)
            pull = spread[:2, going] * outward[0] + spread[1:, going] * outward[1]
            radial = (pull * outward).sum(axis=0) + _POSITION_NOISE**2
            grazing[going] |= (gap - epsilon) ** 2 < _DEVIATIONS**2 * radial
        walking = gap > epsilon
        going, gap = going[walking], gap[walking]
        if not len(going):
            break
        word = philox((step, 0, 0, 0), (key[0][going], key[1][going]))[0]
        angle = (uniform(word) * np.float32(math.tau)).astype(np.float64)
        cosine, sine = np.cos(angle).astype(np.float32), np.sin(angle).astype(np.float32)
        x[going] += gap * cosine
        y[going] += gap * sine
        steps[going] += 1
        if tier != "exact":  # an error outwards shortens the step by as much
            (pull_x, pull_y), radial = pull[:, walking], radial[walking]
            noise = _POSITION_NOISE**2 + (_ANGLE_NOISE * gap) ** 2
            spread[0, going] += cosine * (cosine * radial - 2 * pull_x) + noise
            spread[1, going] += cosine * (sine * radial - pull_y) - sine * pull_x
            spread[2, going] += sine * (sine * radial - 2 * pull_y) + noise
    radius = np.sqrt(np.maximum(x * x + y * y, 1e-6))
    allowed = (tier != "exact") * (2e-6 + 3 * _DEVIATIONS * np.sqrt(spread[0] + spread[2]) / radius)
    grazing |= allowed > _LOOSEST
    return _Walks(solution(x / radius, y / radius), steps, np.maximum(allowed, (tier == FOREIGN) * _LOOSEST), grazing)


@dataclass
class _Errors:
    """Of some cells, against the true solution. A walk's true variance is known as well."""

    truth: Numbers
    error: Numbers
    variance: Numbers

    @property
    def rms(self) -> float:
        return math.sqrt((self.error**2).mean())

    @property
    def typical(self) -> float:
        return math.sqrt(self.variance.mean()) + 1e-12

    @property
    def most_noise(self) -> float:
        return (1 + STANDARD_ERRORS / math.sqrt(len(self.error))) * self.typical


class _WalkOracle(Oracle[_W]):
    """What the oracles of the disk share: statistics against its known solution."""

    @abstractmethod
    def _walks_from(self, evidence: Evidence) -> tuple[Numbers, Numbers, int]:
        """Where each cell's walks start, and how many it has had."""

    def _errors(self, evidence: Evidence) -> _Errors | None:
        """None if the cells are too few for statistics."""
        values = evidence.values.get("value")
        if values is None or (inside := np.isfinite(values)).sum() < 64:
            return None
        x, y, walks = self._walks_from(evidence)
        point = (x + 1j * y).astype(complex)[inside]
        truth = (point**3).real
        return _Errors(truth, values[inside] - truth, np.maximum((1 + (point**6).real) / 2 - truth**2, 0) / walks)

    def accuracy(self, evidence: Evidence) -> Accuracy:
        if not (lost := evidence.context.get("lost")):  # a stored frame of single walks does not tell
            return Accuracy()
        finished = finished_walks(self.parameters, *lost)
        if not finished.laws[0].holds or not (errors := self._errors(evidence)):
            return finished
        laws = (*finished.laws, small_bias(errors.rms, errors.most_noise, _RANGE))
        return Accuracy(laws, "lower epsilon", "judged against the known solution; the noise is in `stderr`")

    def laws(self, evidence: Evidence) -> list[Law]:
        """The errors, in standard errors."""
        if not (errors := self._errors(evidence)):
            return []
        # A walk that stops short of the boundary is biased by at most this.
        capped, _, taken = evidence.context.get("lost", (0, 0, 1))
        bias, truth = 3 * self.parameters.epsilon + 2 * capped / taken, errors.truth
        typical, weighted = errors.typical, math.sqrt((truth**2 * errors.variance).sum()) + 1e-12
        lean, lean_limit = abs((errors.error * truth).sum()), STANDARD_ERRORS * weighted + bias * np.abs(truth).sum()
        return [
            Law("RMS error, in standard errors", errors.rms / typical, (errors.most_noise + bias) / typical),
            Law("bias, in standard errors", lean / weighted, lean_limit / weighted),
        ]


class WalksOracle(_WalkOracle[ClassicWalks]):
    """Takes each of the classic single walks again."""

    def seconds_for_a_cell(self, tier: str) -> float:
        return 1e-6 if tier == "exact" else 3e-6

    def expect(self, evidence: Evidence) -> Mapping[str, Expectation]:
        def expect(cells: Cells) -> dict[str, Expectation]:
            scene = self.parameters
            x, y = scene.starts()[:, cells]
            walks = _walk(scene, x, y, philox((cells, 0, 0, 0), scene.key), evidence.tier)
            return {
                "value": Expectation.of(walks.value, walks.allowed, walks.grazing),
                "steps": Expectation.of(walks.steps, 0, walks.grazing),
            }

        return in_blocks(evidence.cells, expect)

    def _walks_from(self, evidence: Evidence) -> tuple[Numbers, Numbers, int]:
        x, y = self.parameters.starts()[:, evidence.cells]
        return x, y, 1


class DiskOracle(_WalkOracle[DiskPicture]):
    """Adds the frame's own walks to the totals that it started from."""

    def seconds_for_a_cell(self, tier: str) -> float:
        return self.parameters.walks_per_frame * (1e-6 if tier == "exact" else 3e-6)

    def _centres(self, cells: Cells) -> tuple[Numbers, Numbers, Numbers]:
        return self.parameters.centres(cells % self.parameters.width, cells // self.parameters.width)

    def expect(self, evidence: Evidence) -> Mapping[str, Expectation]:
        return in_blocks(np.arange(len(evidence.cells)), lambda among: self._expect(evidence, among))

    def _expect(self, evidence: Evidence, among: Cells) -> dict[str, Expectation]:
        scene, cells, earlier = self.parameters, evidence.cells[among], earlier_totals(evidence)[:, among]
        batch, count = scene.walks_per_frame, (evidence.index + 1) * scene.walks_per_frame
        x, y, inside = self._centres(cells)
        sums, allowed, grazing = np.zeros((3, len(cells)), np.float32), np.zeros(len(cells)), np.zeros(len(cells), bool)
        together = max(16384 // len(cells), 1)
        for first in range(count - batch, count, together):
            numbers = np.arange(first, min(first + together, count))
            key = philox((np.tile(cells, len(numbers)), numbers.repeat(len(cells)), 0, 0), scene.key)
            walks = _walk(scene, np.tile(x, len(numbers)), np.tile(y, len(numbers)), key, evidence.tier)
            terms = np.stack([walks.value, walks.value * walks.value, walks.steps]).reshape(3, len(numbers), -1)
            for term in terms.swapaxes(0, 1):
                sums += term
            allowed += walks.allowed.reshape(len(numbers), -1).sum(axis=0)
            grazing |= walks.grazing.reshape(len(numbers), -1).any(axis=0)
        _, squares, steps = totals = earlier + sums
        mean, variance = mean_and_variance(totals, count)
        stderr, pairs = np.sqrt(variance), count * max(count - 1, 1)
        rounding = (evidence.tier != "exact") * 3e-7
        stderr_allowed = np.sqrt(stderr**2 + (4 * allowed + rounding * squares) / pairs) - stderr + rounding * stderr
        return {
            channel: Expectation.of(np.where(inside, values, np.nan).astype(np.float32), tolerance, grazing & inside)
            for channel, values, tolerance in (
                ("value", mean, allowed / count + rounding * np.abs(mean)),
                ("stderr", stderr, stderr_allowed),
                ("steps", steps / count, rounding * steps / count),
            )
        }

    def _walks_from(self, evidence: Evidence) -> tuple[Numbers, Numbers, int]:
        x, y, _ = self._centres(evidence.cells)
        return x, y, (evidence.index + 1) * self.parameters.walks_per_frame
