"""Holding traced radiance to a second estimator.

Both are noisy, and a path's light has a long tail, so one pixel proves little. But each pixel's difference has a mean
of zero, and pixels are independent. So sums of differences over groups of pixels are judged, each by its own spread.
"""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from simloupe.scenes.oracle import Cells, Evidence, Expectation, Law, Numbers
from simloupe.scenes.raymarch.light.estimator import SURFACES, Estimator
from simloupe.scenes.raymarch.sculpt.oracle import SculptOracle
from simloupe.scenes.raymarch.sculpt.parameters import RADIANCE, Sculpt

_PATHS, _MOST_FOR_A_PIXEL, _AT_ONCE = 16384, 256, 32768
_RAYS_FOR_A_PATH = 4
_DEVIATIONS = 5.0
_UNSEEN = 7.0  # lucky paths that an estimator may have missed. It misses them all about once in a thousand times
_GRAIN = 2e-3  # the share by which the two may truly differ, since rays start a little off each surface
_WEAKEST, _FEWEST_PIXELS = 0.25, 64  # a check that allows a greater bias, or has fewer pixels, confirms nothing
_COLOURS, _QUARTERS = ("red", "green", "blue"), ("top left", "top right", "bottom left", "bottom right")


class _Estimate(NamedTuple):
    """The second estimator's radiance for some pixels."""

    halves: Numbers  # two independent means, each with a row for red, green and blue
    paths: int  # for each pixel, in both halves together
    seen: Cells  # which of the estimator's `SURFACES`
    brightest: float
    rarest: float

    @property
    def mean(self) -> Numbers:
        return np.asarray(self.halves.mean(axis=0))


class LitOracle(SculptOracle):
    """Adds to a sculpted frame's checks a statistical one of its radiance."""

    def __init__(self, parameters: Sculpt) -> None:
        super().__init__(parameters)
        self._estimate = lru_cache(maxsize=8)(self._estimated)

    def seconds_for_a_cell(self, tier: str) -> float:
        return super().seconds_for_a_cell(tier) * (2 * _RAYS_FOR_A_PATH if self.parameters.in_colour else 1)

    def caveat(self, tier: str, channel: str) -> str:
        if channel == RADIANCE:
            return "radiance is judged by sums over many pixels, so a few wrong pixels or a small bias can pass"
        if channel == "shade" and self.parameters.is_traced:
            return "traced light is judged only in a picture that has all its samples, by sums over many pixels"
        return super().caveat(tier, channel)

    def expect(self, evidence: Evidence) -> Mapping[str, Expectation]:
        if RADIANCE not in evidence.values:
            return super().expect(evidence)
        pixels, places = np.unique(evidence.cells // 3, return_inverse=True)
        estimate = self._estimate(evidence.index, pixels.tobytes())
        most = 2 * (self.parameters.light.bounces + 1) * estimate.brightest
        return {RADIANCE: Expectation.of(estimate.mean[evidence.cells % 3, places], most, self._is_weak(estimate))}

    def doubt(self, evidence: Evidence) -> str:
        if RADIANCE not in evidence.values:
            return super().doubt(evidence)
        return (
            f"the light is too noisy, or the pixels too few, to rule out a bias of {_WEAKEST:.0%}. "
            "Give verify more --seconds, make small glowing shapes larger and dimmer, or lower light.caustics"
        )

    def laws(self, evidence: Evidence) -> list[Law]:
        """The channel gives some colours of its pixels. A traced picture gives them all, in the context."""
        if RADIANCE in evidence.values:
            cells, values = evidence.cells, evidence.values[RADIANCE]
        elif RADIANCE in evidence.context:
            cells, values = (3 * evidence.cells[:, None] + np.arange(3)).ravel(), evidence.context[RADIANCE].ravel()
        else:
            return super().laws(evidence)
        pixels, places = np.unique(cells // 3, return_inverse=True)
        got, given = np.zeros((2, 3, len(pixels)))
        got[cells % 3, places], given[cells % 3, places] = values, 1
        impossible = Law(
            "the count of negative or undefined radiances", int(np.sum(~(values >= 0) | np.isinf(values))), 0
        )
        if not impossible.holds:
            return [impossible]
        estimate = self._estimate(evidence.index, pixels.tobytes())
        families = (
            [self._bias(name, weights * given, got, estimate) for name, weights in family]
            for family in self._groups(pixels, estimate)
        )
        return [impossible, *(max(laws, key=lambda law: law.value / law.limit) for laws in families)]

    def _estimated(self, index: int, key: bytes) -> _Estimate:
        pixels, estimator = np.frombuffer(key, np.int64), Estimator(self.parameters, index)
        half = min(max(_PATHS // (2 * len(pixels)), 1), _MOST_FOR_A_PIXEL // 2)
        starts = np.tile(pixels, 2 * half)
        with np.errstate(all="ignore"):
            samples = np.hstack(
                [estimator.radiance(starts[at : at + _AT_ONCE]) for at in range(0, len(starts), _AT_ONCE)]
            )
            seen = estimator.surfaces_seen(pixels)
        halves = samples.reshape(3, 2, half, -1).mean(axis=2).swapaxes(0, 1)
        return _Estimate(halves, 2 * half, seen, estimator.brightest(False), estimator.rarest())

    def _groups(self, pixels: Cells, estimate: _Estimate) -> Iterator[list[tuple[str, Numbers]]]:
        """Families of named weights. One for a half of the estimate never depends on that half, or on the frame."""
        scene = self.parameters
        row, column = np.divmod(pixels, scene.width)
        quarter = 2 * (2 * row // scene.height) + 2 * column // scene.width
        yield [("all light", np.ones(1))]
        yield [(name, np.eye(3)[:, [at]]) for at, name in enumerate(_COLOURS)]
        yield [(f"the light from {SURFACES[at]}", estimate.seen == at) for at in np.unique(estimate.seen)]
        yield [(f"the {_QUARTERS[at]} quarter", quarter == at) for at in np.unique(quarter)]
        others = estimate.halves[::-1]  # light that has only moved shows as less where the other half is bright
        dark = np.stack([half < np.median(half, axis=1, keepdims=True) for half in others])
        hued = others > others.mean(axis=1, keepdims=True)
        yield [("the darker pixels", dark), ("the brighter pixels", ~dark), ("the pixels' strongest colours", hued)]

    def _bias(self, name: str, weights: Numbers, got: Numbers, estimate: _Estimate) -> Law:
        weights = np.broadcast_to(weights, estimate.halves.shape)
        differences = (weights * (got - estimate.halves)).mean(axis=0).sum(axis=0)  # one for each pixel
        light = float((weights * estimate.halves).mean(axis=0).sum())
        limit = self._limit(differences, light, float(weights.sum(axis=1).max()), estimate)
        scale = light or limit
        return Law(f"the relative bias of {name}", abs(float(differences.sum())) / scale, limit / scale)

    def _limit(self, differences: Numbers, light: float, colours: float, estimate: _Estimate) -> float:
        """The spread is taken about zero, so a few large differences widen the limit more than they move the sum."""
        luck = _UNSEEN * estimate.rarest * colours * (1 / estimate.paths + 1 / self.parameters.light.samples)
        return _DEVIATIONS * float(np.linalg.norm(differences)) + luck + _GRAIN * light + 1e-30

    def _is_weak(self, estimate: _Estimate) -> bool:
        """Judged by the estimate's own noise, and by what the frame's would be with such samples."""
        first, second = estimate.halves.sum(axis=1)
        noise = (first - second) / 2 * np.sqrt(1 + estimate.paths / self.parameters.light.samples)
        light = float(estimate.mean.sum())
        unlit = estimate.brightest == 0
        return not unlit and (len(noise) < _FEWEST_PIXELS or self._limit(noise, light, 3, estimate) > _WEAKEST * light)
