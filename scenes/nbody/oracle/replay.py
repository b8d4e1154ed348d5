"""Taking a float64 integrator's last step again, for the checked bodies and all that pull them."""

from collections.abc import Callable

import numpy as np

from simloupe.scenes.nbody.oracle.outside import outside_pulls
from simloupe.scenes.nbody.parameters import NbodyParameters
from simloupe.scenes.oracle import Evidence, Expectation, Numbers

_TRIALS, _JITTER, _ROOM = 3, 64 * np.finfo(float).eps, 4
_PAIRS_IN_CACHE = 1 << 15


class StepReplay:
    """What an integrator's check needs to take the last step again.

    `bodies` are the massive ones, in the order given, and then the other checked ones.
    """

    def __init__(self, scene: NbodyParameters, evidence: Evidence, sources: Numbers) -> None:
        self._scene, (self._axis, checked) = scene, np.divmod(evidence.cells, scene.bodies)
        self.bodies = np.concatenate([sources, np.setdiff1d(checked, sources)])
        order = self.bodies.argsort()
        self.checked, self._place = np.unique(order[self.bodies[order].searchsorted(checked)], return_inverse=True)
        self.gm, self.time = scene.G * scene.start().mass[sources], evidence.context["time"]
        self._earlier = evidence.context["earlier_motion"][:, self.bodies].reshape(2, 3, -1)

    def pulls(self, position: Numbers, targets: Numbers | slice = slice(None)) -> Numbers:
        """Of the bodies on one another. Positions are (…, 3, bodies), and may have a tiny imaginary part."""
        own = position[..., targets]
        total, width = np.zeros_like(own), max(3 * _PAIRS_IN_CACHE // own.size, 1)
        for first in range(0, len(self.gm), width):
            gm = self.gm[first : first + width]
            apart = position[..., None, first : first + len(gm)] - own[..., None]
            square = np.einsum("...ats,...ats->...ts", apart, apart)
            square = np.where(square.real > 0, square + self._scene.softening_squared, 1)
            total += np.einsum("...ats,...ts->...at", apart, gm / (square * np.sqrt(square)))
        return total

    def outside(self, position: Numbers, time: Numbers | float) -> Numbers | float:
        return outside_pulls(self._scene.outside, position, time) if self._scene.outside else 0.0

    def expected(self, step: Callable[[Numbers, Numbers], tuple[Numbers, Numbers]]) -> tuple[Expectation, Expectation]:
        """`step` takes positions and velocities, in several trials, to those of the `checked` bodies.

        All trials but the first start off by rounding, which shows how much of that the step can magnify.
        """
        sizes = np.linalg.norm(self._earlier, axis=1)
        sizes += (sizes[:, : len(self.gm)] @ self.gm / (self.gm.sum() + 1e-300))[:, None]
        noise = np.random.default_rng(0).normal(size=(2, 1 + _TRIALS, *self._earlier.shape[1:]))
        noise[:, 0] = 0
        position, velocity = (
            Expectation.of(part[0, self._axis, self._place], self._allowed(part)[self._place])
            for part in step(*(self._earlier[:, None] + noise * _JITTER * sizes[:, None, None]))
        )
        return position, velocity

    def _allowed(self, trials: Numbers) -> Numbers:
        spread = np.linalg.norm(trials - trials[0], axis=1).max(axis=0)
        return np.asarray(_ROOM * spread + _JITTER * np.linalg.norm(trials[0], axis=0))
