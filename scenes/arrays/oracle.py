"""Holding another program's frames to the user's own reference. Without one, no frame is confirmed."""

from collections.abc import Mapping

import numpy as np

from simloupe.scenes.arrays.parameters import ArrayParameters
from simloupe.scenes.oracle import Evidence, Expectation, Numbers, Oracle, OutOfReachError, Reference
from simloupe.scenes.script.reference import UsersReference


class ArrayOracle(Oracle[ArrayParameters]):
    """Expects whatever the user's reference gives."""

    expects_infinities = True

    def __init__(self, parameters: ArrayParameters, reference: Reference | None = None) -> None:
        super().__init__(parameters)
        self._answers = reference and UsersReference(reference)

    def expect(self, evidence: Evidence) -> Mapping[str, Expectation]:
        if not self._answers:
            raise OutOfReachError("every value is finite, but there is no --reference to check against")
        return self._answers.expect(evidence, self.parameters.shape)

    def seconds_for_a_cell(self, tier: str) -> float:
        return 0.0  # the reference gives whole frames anyway


def not_finite(parameters: ArrayParameters, frame: Numbers) -> str:
    """What can be found wrong with no reference."""
    if (finite := np.isfinite(frame)).all():
        return ""
    cell, count = int(finite.argmin()), finite.size - np.count_nonzero(finite)
    many = "1 cell is not finite:" if count == 1 else f"{count:,} cells are not finite; the first is"
    return f"{many} {frame.flat[cell]} at {parameters.describe(cell)}"
