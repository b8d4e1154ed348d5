"""Numbers that a user sets from outside the text, within limits that the text states."""

import math
from dataclasses import dataclass

import numpy as np

from simloupe.scenes.expressions.intervals import enclosure
from simloupe.scenes.expressions.tree import Scalar, as_formula, in_order

_FEWEST_WHOLE_STEPS = 4


@dataclass(frozen=True, eq=False)
class Slider(Scalar):
    """A variable. Any value within its limits may be set, and a drag goes by `step`."""

    start: float = 0.0
    low: float = 0.0
    high: float = 1.0
    step: float = 0.0

    @property
    def declaration(self) -> tuple[float, ...]:
        return self.start, self.low, self.high


def usual_step(start: float, low: float, high: float) -> float:
    if high - low >= _FEWEST_WHOLE_STEPS and start % 1 == low % 1 == high % 1 == 0:
        return 1.0
    return float(f"1e{math.floor(math.log10(high - low)) - 2}")


def highest(number: Scalar) -> float:
    """The most that it can be, wherever the sliders are."""
    if not number.uses:
        return number.value
    variables = [node for node in in_order([number]) if node.operation == "variable"]
    limits = np.array([(one.low, one.high) if isinstance(one, Slider) else (-math.inf, math.inf) for one in variables])
    formula = as_formula(number, tuple(min(one.uses) for one in variables))
    return float(enclosure(formula, limits.T[:1], limits.T[1:])[1, 0])
